"""Reads the declarations, statements and expressions of a C++ file."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import partial

from mdd_gpu.cfront import types
from mdd_gpu.cfront.library import ON_BOTH_SIDES
from mdd_gpu.cfront.syntax import CASTS, VARIABLES, Syntax
from mdd_gpu.cfront.translation import Translation, many_nodes
from mdd_gpu.importer.source.cpp import templates
from mdd_gpu.importer.source.cpp.calls import Call, function_name
from mdd_gpu.importer.source.cpp.classes import (
    CLASS_TEMPLATES,
    FUNCTIONS,
    METHODS,
    RECORDS,
    Classes,
    qualified_name,
)
from mdd_gpu.importer.source.cpp.constructors import filling, only_fills
from mdd_gpu.importer.source.cpp.library import Library
from mdd_gpu.importer.source.cpp.nodes import (
    PLACES,
    SELECTS,
    address_of,
    adopt,
    copy_of,
    hidden_call,
    is_bound,
    is_indirect,
    made,
    mention,
    number,
    other,
    places_in,
    pointer_to,
)
from mdd_gpu.importer.source.cpp.range_for import range_for
from mdd_gpu.importer.source.cpp.unread import skim, takes_member_address, with_hidden_start
from mdd_gpu.importer.source.files import File
from mdd_gpu.importer.source.reading import Reader, Symbols, as_const, parts_of, with_span
from mdd_gpu.importer.source.syntax import BOOL, INT, VOID, CType, Function, Node, Variable, root_of
from mdd_gpu.ir.types import SCALARS

_GROUPS = ("NAMESPACE", "LINKAGE_SPEC", "UNEXPOSED_DECL", "FRIEND_DECL", *RECORDS)
_TEMPLATES = ("FUNCTION_TEMPLATE", *CLASS_TEMPLATES)
_TRUTHS = ("<", ">", "<=", ">=", "==", "!=", "&&", "||", "!")
_OPERANDS = (*PLACES, "literal", "function", "string", "call", "other")  # of an assignment, or of &
# The library and the compiler call these by themselves, as they do operators and constructors.
_EXPECTED = re.compile(
    r"c?r?(begin|end)|swap|size|empty|data|get|min|max|(try_|un)?lock\w*|(push|pop|emplace)\w*|insert|front|back"
    r"|(de)?allocate|construct|destroy|seed|generate|compare"
)
_TESTS = {"if": 0, "while": 0, "choice": 0, "do": 1, "for": 1}  # which child that is
_WORDS = {"CXX_THROW_EXPR": "a throw", "CXX_NULL_PTR_LITERAL_EXPR": "a null pointer"}
_WORDS["GNU_NULL_EXPR"] = _WORDS["CXX_NULL_PTR_LITERAL_EXPR"]


class CppReader(Reader):
    def __init__(
        self, translation: Translation, source: File, own: Mapping[str, File], symbols: Symbols
    ) -> None:
        super().__init__(translation, source, own, symbols)
        self.classes, self.library = Classes(translation.root), Library(source, symbols, self.fresh)
        self.words = {word for file in own.values() for word in re.findall(r"\w+", file.text)}
        self.instances: dict[str, Syntax] = {}  # that are called, by their signatures
        self.patterns: list[Syntax] = []
        self.object: Variable | None = None  # `this`, of the method at hand
        self.bound: dict[int, Node] = {}  # in an accessor: the arguments, and the object under the key 0
        self.depth = 0  # of those
        self.result = types.VOID  # of the function at hand

    def fresh(self, name: str) -> str:
        while name in self.words:
            name += "_"
        return name

    # Declarations

    @many_nodes()
    def read(self) -> None:
        kinds = (*_GROUPS, *_TEMPLATES, *FUNCTIONS, "VAR_DECL")
        for declared in self.translation.root.children_of_kind(*kinds):
            self.declared(declared)
        done, skimmed = dict[str, Syntax](), set[int]()
        while True:
            if name := next((name for name in self.instances if name not in done), ""):
                done[name] = self.instances[name]
                self.instance(done[name])
            elif pattern := next(self.unseen(skimmed), None):
                skimmed.add(pattern.identity)
                self.file = self.own[pattern.start.file]
                obstacle = "its template has no instance that the program calls by name"
                skim(self, pattern, obstacle, lists_loops=not self.has_instance(pattern))
            else:
                break

    def has_instance(self, pattern: Syntax) -> bool:
        end = pattern.end
        return any(instance.end == end for instance in self.instances.values())

    def unseen(self, skimmed: set[int]) -> Iterator[Syntax]:
        """The templates that may have instances which no call shows."""
        for pattern in self.patterns:
            is_hidden = pattern.kind != "FUNCTION_TEMPLATE" or pattern.name.startswith("operator")
            is_hidden |= pattern.name in self.symbols.named_in_templates or not self.has_instance(pattern)
            if is_hidden and pattern.identity not in skimmed:
                yield pattern

    def declared(self, declared: Syntax, *, is_generic: bool = False) -> None:
        if declared.is_in_system_header or (start := declared.start).file not in self.own:
            return
        self.file, kind, owner = self.own[start.file], declared.kind, declared.owner
        is_generic |= bool(owner and owner.kind in CLASS_TEMPLATES)
        if declared.name == "operator&" and len(declared.parameters) + (kind == "CXX_METHOD") == 1:
            self.symbols.overloads_address = True
        if kind == "FIELD_DECL":
            self.symbols.member_names.add(declared.name)
        if kind == "UNEXPOSED_DECL" and declared.name.startswith("["):  # a structured binding
            skim(self, declared, "it stands in an initialiser")
        elif kind in (*_GROUPS, *CLASS_TEMPLATES):
            for inner in declared.children:
                self.declared(inner, is_generic=is_generic or kind in CLASS_TEMPLATES)
        elif kind in (*FUNCTIONS, "FUNCTION_TEMPLATE") and (is_generic or kind == "FUNCTION_TEMPLATE"):
            self.patterns += [declared] if declared.is_definition else []
        elif kind in FUNCTIONS:
            for parameter in declared.parameters:
                self.skim_value(parameter)
            if declared.is_definition:
                self.function(declared)
        elif kind == "FIELD_DECL" or (kind == "VAR_DECL" and is_generic):
            self.skim_value(declared)
        elif kind == "VAR_DECL":
            node = self.node(declared)
            variable = self.variable(declared)
            if declared.is_public and not (owner and owner.pattern):
                variable.declared_at.setdefault(self.source, start.offset if self.file is self.source else 0)
            self.symbols.initializers.append(node)

    def skim_value(self, declared: Syntax) -> None:
        """A default value, which is worked out where the text shows nothing of it."""
        values = [child for child in declared.children if child.is_code]
        parts = (part for value in values for part in value.walk())
        if any(part.kind == "DECL_REF_EXPR" or takes_member_address(part) for part in parts):
            skim(self, declared, "it stands in an initialiser")

    def instance(self, function: Syntax) -> None:
        body, outer = function.children[-1], self.own
        if (name := body.start.file) in outer:
            self.file = templates.file_for(function, body, outer[name])
            self.symbols.instances.append(self.file)
            self.own = {**outer, name: self.file}
            self.function(function)
            self.own = outer

    def function(self, declared: Syntax) -> None:
        *before, body = parts_of(declared) or [declared]
        if body.kind not in ("COMPOUND_STMT", "CXX_TRY_STMT"):
            return
        outer, owner = (self.object, self.result), declared.owner
        self.object, self.result = None, declared.result_type
        if owner and only_fills(self.classes, declared):
            self.object = own = Variable(self.fresh("made"), self.type(owner.type))
            given, node = (
                [*map(self.variable, declared.parameters)],
                filling(self, declared, own, self.node(body)),
            )
            name, start = f"make_{function_name(declared)}", declared.start.offset
            self.symbols.functions[self.key(declared)] = Function(
                name, own.type, given, node, self.source, start, False, True
            )
            self.object, self.result = outer
            return
        if owner and declared.kind in METHODS and not declared.is_static_method:
            of = self.type(owner.type)
            of = pointer_to(as_const(of) if declared.is_const_method else of)
            self.object = Variable(self.fresh("self"), of, "parameter", "this", is_reference=True)
        parameters = [*filter(None, [self.object]), *map(self.variable, declared.parameters)]
        name, start = function_name(declared), declared.start.offset
        node = self.node(body)
        if first := [part for part in before if part.is_code and declared.kind == "CONSTRUCTOR"]:
            values = other("initialisers", node, *map(self.node, first))
            node = made("block", VOID, node, values, node, operator="implied")
        function = Function(name, self.type(self.result), parameters, node, self.source, start, False)
        function.is_variadic = declared.is_variadic
        is_special = name != declared.name or declared.kind == "CONSTRUCTOR" or declared.is_virtual
        function.is_addressed = is_special or bool(_EXPECTED.fullmatch(name))
        if "constexpr" in re.findall(r"\w+", self.file.text[start : declared.location.offset]):
            function.obstacle = "its function is constexpr"
        elif self.file.instance and self.file.is_included and not self.file.instance.original.is_included:
            function.obstacle = (
                "its template's body has a label, or comes from a macro"
                if self.file.instance.test
                else "its template has parameters or arguments by which its instances cannot be told apart"
            )
        if declared.kind in ("CONSTRUCTOR", "DESTRUCTOR"):
            self.symbols.makers.append(function)
        self.symbols.functions[self.key(declared)] = function
        self.object, self.result = outer

    def key(self, declaration: Syntax) -> tuple[File | None, str]:
        home, name = super().key(declaration)
        if declaration.kind in VARIABLES:
            return home, qualified_name(declaration) if self.is_shared(declaration) else declaration.signature
        return home, declaration.signature if "#" in declaration.signature and name != "main" else name

    def is_shared(self, variable: Syntax) -> bool:
        """Whether its name means no other variable, as it can in a template."""
        owner = variable.owner
        return not (variable.pattern or (owner and owner.kind in RECORDS and owner.pattern))

    def refer(self, node: Node, function: Syntax, *, is_defined: bool) -> None:
        self.symbols.references.append((node, self.key(function)))
        definition = function.definition if is_defined and not function.is_in_system_header else None
        if definition and definition.children and templates.is_instance(definition):
            self.instances.setdefault(definition.signature, definition)

    def variable(self, declaration: Syntax) -> Variable:
        if declaration.identity in self.variables:
            return self.variables[declaration.identity]
        variable, of = super().variable(declaration), declaration.type
        name = qualified_name(declaration) if declaration.linkage else declaration.name
        if name != declaration.name:
            variable.text = f"::{name}"
            self.symbols.namesakes.setdefault(declaration.name, []).append(variable)
        if of.category == "reference" and of.target and not self.type(of.target).is_address:
            if not variable.is_reference:
                variable.is_reference, variable.text = True, f"(&{variable.spelled})"
        elif self.type(of).cpp == "array":
            variable.type = self.type(of)
        variable.is_changed |= variable.type.cpp in ("vector", "reference")
        variable.is_addressed |= _may_point_to_itself(variable.type)
        return variable

    # Types

    def new_type(self, of: types.CType) -> CType:
        if of.category == "reference" and of.target:
            inner = self.type(of.target)
            if inner.kind == "pointer":
                return replace(inner, cpp=inner.cpp or "reference")
            if inner.kind == "array":
                return replace(inner, kind="pointer", size=8)
            return pointer_to(inner)
        if of.category == "record":
            return self.record(of)
        found = super().new_type(of)
        if found.kind == "int" and (of.category == "enum" or found.spelling.endswith("_t")):
            found.cpp, found.spelling = "enum", SCALARS[found.name].c
        elif found.kind == "bool":
            found.spelling = BOOL.spelling
        return found

    def record(self, of: types.CType) -> CType:
        words = re.sub(r"^(const |volatile )+", "", of.spelling)
        found = CType("other", words, of.size, words, is_const=of.is_const, is_volatile=of.is_volatile)
        declared = self.translation.root.declaration_of(of)
        if container := self.classes.container(of):
            found.cpp, element = "array" if container[0] == "array" else "vector", self.type(container[1])
            found.kind, found.target = (
                "pointer",
                as_const(element) if of.is_const and container[0] != "unique_ptr" else element,
            )
            if found.cpp == "array":
                found.kind, found.length = "array", of.size // container[1].size
            return found
        is_struct = declared.kind != "UNION_DECL" and not words.startswith(("std::", "(lambda"))
        if is_struct and (of.is_plain_old_data or not declared.is_in_system_header):
            found.kind, found.read_members = "struct", partial(self.fields, of)
        found.cpp = "" if self.classes.is_plain(of) else "object"
        found.is_constructed = not of.is_plain_old_data
        return found

    def fields(self, of: types.CType) -> list[tuple[str, CType, int]]:
        return [
            (member.name, self.type(member.type), -1 if member.is_bit_field else member.bit_offset)
            for member in self.translation.root.fields_of(of)
        ]

    # Any node

    def blank(self, syntax: Syntax, of: CType | None = None) -> Node:
        place = syntax.start
        file = self.own.get(place.file, self.file)
        return Node("other", of or self.type(syntax.type), file, place.line, place.offset)

    def nodes(self, syntax: Syntax) -> list[Node]:
        return [self.node(part) for part in parts_of(syntax)]

    def node(self, syntax: Syntax) -> Node:
        if syntax.kind in CASTS:
            return with_span(self.cast(syntax), syntax)
        if read := getattr(self, f"read_{syntax.kind.lower()}", None):
            node: Node = with_span(read(syntax), syntax)
        else:
            node = super().node(syntax)
        if node.kind == "other" and not node.name:
            what = _WORDS.get(syntax.kind, "C++ that the importer does not translate")
            return other(what, node, *node.children, runs_code=bool(node.children))
        if node.kind == "binary" and not node.operator:  # .* or ->*
            return other("a pointer to a member", node, *node.children)
        return self.as_in_c(node)

    def as_in_c(self, node: Node) -> Node:
        """In C a test is any number, and a comparison gives an int."""
        if node.kind in ("binary", "unary") and node.operator in _TRUTHS and node.type.kind == "bool":
            node.type, node.converted = INT, node.converted or BOOL
        tests = node.children if node.operator in ("!", "&&", "||") else []
        for test in node.children[_TESTS[node.kind] :][:1] if node.kind in _TESTS else tests:
            if test.used_as.kind == "bool" and test.type.is_number:
                test.converted = test.type
        takes_place = node.is_change or node.kind == "address"
        place = node.children[0] if takes_place else None
        if place and (place.kind not in _OPERANDS or place.operator == SELECTS or is_indirect(place)):
            return other("an expression that is used as a place", node, *node.children)
        return node

    def given(self, value: Node, to: types.CType) -> Node:
        """For a variable or a result of that type."""
        if to.category != "reference":
            return value
        of = self.type(to)
        if of.cpp == "reference" and not of.is_const:
            for variable in filter(None, (root_of(place).variable for place in places_in(value))):
                variable.is_addressed = variable.is_changed = True
        if to.target and self.type(to.target).is_address:
            value.converted = None
            return value
        return address_of(value)

    def this(self, at: Node) -> Node:
        if 0 in self.bound:
            return address_of(copy_of(self.bound[0]))
        if self.object and self.object.type.kind == "struct":
            return address_of(mention(self.object, at))
        return mention(self.object, at) if self.object else other("this", at)

    # Expressions

    def read_unexposed_expr(self, syntax: Syntax) -> Node:
        parts, at = parts_of(syntax), self.blank(syntax)
        if len(parts) == 1 and (at.type is not VOID or (parts[0].type is types.VOID and parts[0].is_code)):
            node = _promoted(self.node(parts[0]), at.type)
            if node.kind != "block":
                node.converted = at.type
            return node
        if not parts and at.type.is_number and syntax.constant is not None:  # such as T()
            return number(syntax.constant, at.type, at)
        return adopt(at, self.nodes(syntax))

    def read_cxx_bool_literal_expr(self, syntax: Syntax) -> Node:
        return number(syntax.constant or 0, BOOL, self.blank(syntax))

    def read_cxx_this_expr(self, syntax: Syntax) -> Node:
        return self.this(self.blank(syntax))

    def read_call_expr(self, syntax: Syntax) -> Node:
        return Call(self, syntax).read()

    def read_cxx_new_expr(self, syntax: Syntax) -> Node:
        at, given = self.blank(syntax), self.nodes(syntax)
        if self.classes.has_own_code(syntax.type) and at.type.leaf.cpp == "object":
            given.append(hidden_call(at))
        return made("call", at.type, at, *given, name="operator new")

    def read_cxx_delete_expr(self, syntax: Syntax) -> Node:
        at, given = self.blank(syntax), self.nodes(syntax)
        if given[0].type.leaf.cpp == "object":
            given.append(hidden_call(at))
        return made("call", VOID, at, *given, name="operator delete")

    def read_lambda_expr(self, syntax: Syntax) -> Node:
        at, captured = self.blank(syntax), skim(self, syntax, "it stands in a lambda")
        held = [self.dereferenced(self.this(at))] if self.object else []
        return other("a lambda", at, *held, *(mention(variable, at) for variable in captured))

    def read_decl_ref_expr(self, syntax: Syntax) -> Node:
        at, target = self.blank(syntax), syntax.target
        if target is None or target.kind == "TEMPLATE_NON_TYPE_PARAMETER":
            is_known = at.type.is_number and syntax.constant is not None
            return number(syntax.constant or 0, at.type, at) if is_known else adopt(at, self.nodes(syntax))
        if target.identity in self.bound:
            return copy_of(self.bound[target.identity])
        owner = target.owner
        if target.kind == "ENUM_CONSTANT_DECL" and owner:
            node = number(syntax.constant or 0, at.type, at)
            is_plain = not owner.is_scoped_enum and qualified_name(target) == target.name
            node.name = target.name if is_plain and at.type.is_number else ""
            return node
        if target.kind in FUNCTIONS:
            node = made("function", at.type, at, name=function_name(target))
            self.refer(node, target, is_defined=True)
            return node
        is_member = (
            target.is_in_system_header or target.kind not in VARIABLES or (owner and owner.kind in RECORDS)
        )
        if is_member and at.type.is_const and at.type.is_number and syntax.constant is not None:
            return number(syntax.constant, at.type, at)
        if target.kind == "FIELD_DECL":  # for a pointer to it
            self.symbols.lent_members.add(target.name)
        if target.kind not in VARIABLES:
            return other(f"'{target.name}', which is no plain variable", at, runs_code=False)
        node = mention(self.variable(target), at)
        if not self.variable(target).is_reference:
            return node
        return self.dereferenced(node)

    def read_member_ref_expr(self, syntax: Syntax) -> Node:
        at, target = self.blank(syntax), syntax.target
        [held] = self.nodes(syntax)[:1] or [self.this(at)]
        if target is None or target.kind != "FIELD_DECL":
            static = [self.read_decl_ref_expr(syntax)] if target else []
            return other("a static member that is reached through an object", at, held, *static)
        held = self.dereferenced(held) if held.type.target else held
        of = at.type
        if of.kind == "array" and is_indirect(held):
            return other(
                f"'{target.name}', an array in a copy or a choice of structs", at, held, runs_code=False
            )
        is_inherited = target.owner and self.type(target.owner.type).name != held.type.name
        is_hidden = is_inherited and any(name == target.name for name, _, _ in held.type.members)
        if is_hidden or (target.type.category == "reference" and of.cpp != "vector"):
            what = "a member that another hides" if is_hidden else "a member that is a reference"
            return other(f"'{target.name}', {what}", at, held, runs_code=False)
        return made("member", of, at, held, operator="bits" if target.is_bit_field else "", name=target.name)

    def read_init_list_expr(self, syntax: Syntax) -> Node:
        """libclang shows a list as it is written, without the conversions of its values."""
        at, values = self.blank(syntax), self.nodes(syntax)
        if at.type.is_number or (at.type.kind == "pointer" and not at.type.cpp and values):
            node = values[0] if values else number(0, at.type, at)
            return made("cast", at.type, at, node) if node.type.name != at.type.name else node
        if at.type.cpp == "array" and len(values) == 1 and values[0].type.length == at.type.length:
            return values[0]
        is_data = syntax.type.is_plain_old_data or _is_complete(at.type, values)
        wanted = {of.name for of in (at.type.leaf, *(member.leaf for _, member, _ in at.type.leaf.members))}
        if (is_data and at.type.kind in ("array", "struct")) and (
            self.classes.is_plain(syntax.type)
            and all(v.type.kind not in ("struct", "other") or v.type.name in wanted for v in values)
        ):
            return made("list", at.type, at, *values)
        return other(f"an object of {at.type.name}", at, *values)

    def cast(self, syntax: Syntax) -> Node:
        at, value = self.blank(syntax), self.nodes(syntax)[-1]
        if value.kind == "list":
            return made("literal", at.type, at, value)
        if at.type.kind in ("struct", "other") or at.type.cpp in ("vector", "array"):
            is_array_copy = at.type.kind == "array" and syntax.children[-1].kind == "INIT_LIST_EXPR"
            if value.used_as.name == at.type.name and not is_array_copy:
                return value
        elif at.type is VOID or syntax.children[-1].kind == "INIT_LIST_EXPR" or not _is_place(value):
            node = made("cast", at.type, at, value)
            if value.type.kind == "other" and at.type.kind == "float" and syntax.constant is not None:
                return number(syntax.constant, at.type, at)  # as gcc spells DBL_MAX
            return node
        self.symbols.puns.append((value.type, at.type))
        return other(f"a cast to {at.type.name} or a reference", at, value)

    # Statements

    def finish_declare(self, node: Node, syntax: Syntax) -> None:
        super().finish_declare(node, syntax)
        assert node.variable
        of = node.variable.type
        value = syntax.initializer
        # The call of a default constructor spans just the name, unless it is `{}`, which also zeroes.
        is_implied = value and node.file.text[value.start.offset : value.end.offset] == syntax.name
        if value and is_implied and not value.children and syntax.type.is_plain_old_data:
            node.children = []
        elif node.children:
            node.children = [self.given(node.children[0], syntax.type)]
        if node.variable.storage == "static" and not all(map(_is_always_the_same, node.walk())):
            what = f"a static '{node.variable.name}' that keeps what its first call worked out"
            node.children = [other(what, node, *node.children, runs_code=False)]
        is_made = node.children and node.children[0].kind == "other" and _held_struct(of)
        node.variable.is_addressed |= bool(is_made)  # by a constructor, which can keep its `this`
        is_reference = syntax.type.category == "reference"
        held = syntax.type.target if is_reference and syntax.type.target else syntax.type
        keeps_a_temporary = any(part.kind in ("literal", "call", "other") for part in node.walk())
        if not self.classes.is_plain(held) and (keeps_a_temporary or not is_reference):
            node.operator = "object"
            if self.classes.has_own_code(syntax.type):
                ended = [mention(node.variable, node)] if self.classes.has_destructor(held) else []
                node.children = [other(f"an object of {of.leaf.name}", node, *node.children, *ended)]

    def finish_declarations(self, node: Node, syntax: Syntax) -> None:
        super().finish_declarations(node, syntax)
        file = self.file
        for declared in syntax.children:
            if declared.kind in RECORDS:
                self.declared(declared)
            elif declared.kind == "UNEXPOSED_DECL":
                bound = (mention(each, node) for each in skim(self, declared, "it stands in an initialiser"))
                node.children.append(other("a structured binding", node, *bound))
        self.file = file

    def finish_return(self, node: Node, _syntax: Syntax) -> None:
        node.children = [self.given(value, self.result) for value in node.children]

    def finish_if(self, node: Node, _syntax: Syntax) -> None:
        """C++ can declare a variable, or do more, before the test."""
        file, parts = node.file, node.children
        at = file.token_index(node.start)
        if file.word(at) == node.kind:
            opening = at + 1 + (file.word(at + 1) == "constexpr")
            count = sum(part.start < file.tokens[file.after_brackets(opening) - 1].start for part in parts)
        else:  # a macro makes it
            wanted = "int" if node.kind == "switch" else "bool"
            count = 1 + next(
                (n for n, part in enumerate(parts) if part.kind != "declare" and part.used_as.kind == wanted),
                0,
            )
        if count > 1:
            head = made("other", VOID, parts[0], *parts[:count], name="a declaration in a condition")
            node.children = [head, *parts[count:]]
        if len(node.children) == 1:
            node.children.append(made("empty", VOID, node))

    finish_while = finish_if

    def finish_switch(self, node: Node, syntax: Syntax) -> None:
        self.finish_if(node, syntax)
        node.children[0] = with_hidden_start(self, node)

    def finish_for(self, node: Node, syntax: Syntax) -> None:
        *parts, body = node.children
        if any(part.kind == "declare" for part in parts):
            head = made("other", VOID, node, *parts, name="a declaration in a condition")
            node.children = [made("empty", VOID, node), head, made("empty", VOID, node), body]
        super().finish_for(node, syntax)

    def read_cxx_try_stmt(self, syntax: Syntax) -> Node:
        """A handler can follow any part of the block, and so no value that it or the rest reads is dead."""
        at, known = self.blank(syntax), list(self.variables.values())
        block, *handlers = syntax.children
        arms = [self.node(block)]
        for variable in {part.variable for part in arms[0].walk()}.intersection(known):
            variable.is_read_aside = True  # type: ignore[union-attr]
        caught = [made("other", VOID, self.blank(part), *self.nodes(part)) for part in handlers]
        self.symbols.catches = True
        rest = made("other", VOID, caught[0], *caught, name="a catch")
        return made("if", VOID, at, made("other", VOID, at, name="a try block"), *arms, rest)

    def read_cxx_for_range_stmt(self, syntax: Syntax) -> Node:
        return range_for(self, syntax)


def _is_always_the_same(part: Node) -> bool:
    """Of an initialiser."""
    if part.kind == "name" and part.variable:
        return part.type.is_const and part.type.is_number and part.variable.is_lasting
    return part.kind != "call" or part.name in ON_BOTH_SIDES


def _held_struct(of: CType) -> CType | None:
    """The struct that a variable is, or is an array of."""
    is_held = of.leaf.kind == "struct" and all(layer.kind == "array" for layer in of.layers[:-1])
    return of.leaf if is_held else None


def _may_point_to_itself(of: CType) -> bool:
    """As after `Field() : cells(storage + 1)`, though nothing in sight takes the object's address."""

    def has_pointers(part: CType) -> bool:
        is_pointer = any(layer.kind == "pointer" and layer.cpp != "vector" for layer in part.layers)
        held = _held_struct(part)
        return is_pointer or bool(held and any(has_pointers(member) for _, member, _ in held.members))

    return bool((held := _held_struct(of)) and held.is_constructed and has_pointers(held))


def _promoted(value: Node, to: CType) -> Node:
    """An enum with no negative value is stored as an unsigned integer, and yet calculates as a signed one."""
    of = value.type
    if not (of.cpp == "enum" and of.is_unsigned and to.kind == "int" and of.name == f"u{to.name}"):
        return value
    value.converted = None
    if value.kind == "number" and 0 <= (value.value or 0) < 1 << (8 * to.size - 1):
        value.type = to
        return value
    return made("cast", to, value, value)


def _is_complete(of: CType, values: list[Node]) -> bool:
    """Whether a list has a value for each element or member, and so leaves nothing to a constructor."""
    parts = [of.target] * (of.length or 0) if of.target else [member for _, member, _ in of.members]
    return len(parts) == len(values) and all(
        part.name == value.type.name or (part.is_number and value.type.is_number) or value.kind == "list"
        for part, value in zip(parts, values, strict=True)
    )


def _is_place(value: Node) -> bool:
    """A cast of a place to a reference does not read it."""
    is_read = value.converted or value.is_copy or value.kind == "cast" or value.type.kind == "array"
    return not is_read and is_bound(value)
