"""Lambdas, and templates with unknown arguments: what they may touch and call, and where their loops are."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

from mdd_gpu.cfront.syntax import CASTS, VARIABLES, Syntax
from mdd_gpu.importer.source.cpp.calls import function_name
from mdd_gpu.importer.source.cpp.classes import FUNCTIONS, qualified_name
from mdd_gpu.importer.source.cpp.library import STARTS_THREADS
from mdd_gpu.importer.source.cpp.nodes import adopt, hidden_call, made, mention, other, pointer_to
from mdd_gpu.importer.source.syntax import VOID, Function, Node, Variable

if TYPE_CHECKING:
    from mdd_gpu.importer.source.cpp.reading import CppReader


def skim(reader: CppReader, syntax: Syntax, obstacle: str, *, lists_loops: bool = True) -> list[Variable]:
    """Adds a function that anything may call, and that may change each variable that it names.

    Gives the local variables among those, for the place where it is written to lend them.
    """
    at = reader.blank(syntax, VOID)
    text = at.file.text[at.start : syntax.end.offset]
    reader.symbols.named_in_templates.update(re.findall(r"(?:\.|->|::)\s*(?:template\s+)?(\w+)\s*[(<]", text))
    skimmer = _Skimmer(reader, lists_loops=lists_loops)
    inner = skimmer.node(syntax)
    if lists_loops and skimmer.passes_pointers:  # else its instances are read
        reader.symbols.unread_moves += skimmer.moves
    body = made("block", VOID, at, inner, hidden_call(at), operator="implied")
    function = Function("unnamed", VOID, [], body, reader.source, at.start, False, True, obstacle)
    reader.symbols.functions[reader.source, f"#{len(reader.symbols.functions)}"] = function
    return list(skimmer.locals)


def with_hidden_start(reader: CppReader, switch: Node) -> Node:
    """The test of a switch. libclang does not show a statement before it, which may use all that it names."""
    file, test = switch.file, switch.children[0]
    first = at = file.token_index(switch.start) + 2
    end = file.after_brackets(first - 1) - 1 if file.word(first - 2) == "switch" else first
    while at < end and file.word(at) != ";":
        at = file.after_brackets(at)
    if at >= end:
        return test
    words, pending = set[str](), [file.word(index) for index in range(first, at)]
    while pending:
        if (word := pending.pop()) not in words:
            words.add(word)
            pending += re.findall(r"\w+", reader.macros.get(word, (False, ""))[1])
    reader.symbols.named_in_templates.update(words)
    reader.symbols.implied_calls.update(words)
    named = (variable for variable in reader.variables.values() if variable.name in words)
    lent = [made("address", pointer_to(each.type), test, mention(each, test)) for each in named]
    return other("a declaration in a condition", test, *lent, test)


def takes_member_address(syntax: Syntax) -> bool:
    is_address = syntax.kind == "UNARY_OPERATOR" and syntax.sign == "address"
    return is_address and syntax.children[0].bare.kind == "MEMBER_REF_EXPR"


class _Skimmer:
    def __init__(self, reader: CppReader, *, lists_loops: bool) -> None:
        self.reader, self.lists_loops = reader, lists_loops
        self.moves: list[Node] = []
        self.passes_pointers = False
        self.locals: dict[Variable, None] = {}

    def note_conversion(self, syntax: Syntax) -> None:
        """Of a pointer or a reference, by which memory comes to be used as another type."""
        to, of = syntax.type, syntax.children[-1].type
        is_erased = to.category == "pointer" and to.target and to.target.category == "void"
        is_cast = syntax.kind in CASTS and (
            to.category in ("pointer", "record") or "REINTERPRET" in syntax.kind
        )
        if is_cast or (syntax.kind == "UNEXPOSED_EXPR" and is_erased):
            self.reader.symbols.puns.append((self.reader.type(of), self.reader.type(to)))

    def note_pointers(self, syntax: Syntax) -> None:
        kind, parts = syntax.kind, syntax.children
        is_own_call = kind == "CALL_EXPR" and not (syntax.target and syntax.target.is_in_system_header)
        if is_own_call or kind == "RETURN_STMT":
            self.passes_pointers |= any(part.type.category == "pointer" for part in parts)
        elif kind.endswith(("ARY_OPERATOR", "ASSIGNMENT_OPERATOR")) and syntax.type.category == "pointer":
            self.passes_pointers |= syntax.sign in ("=", "+=", "-=", "--")
            is_element = syntax.sign == "address" and parts[0].bare.kind != "DECL_REF_EXPR"
            if is_element or syntax.sign in ("+", "-", "+=", "-=", "--"):
                self.moves.append(self.reader.blank(syntax))

    def node(self, syntax: Syntax) -> Node:
        reader, node = self.reader, self.reader.blank(syntax, VOID)
        parts, symbols = syntax.children, reader.symbols
        target = syntax.target if syntax.kind in ("DECL_REF_EXPR", "CALL_EXPR", "VARIABLE_REF") else None
        self.note_pointers(syntax)
        if takes_member_address(syntax):
            symbols.lent_members.add(parts[0].bare.name)
        if parts and self.lists_loops:
            self.note_conversion(syntax)
        symbols.catches |= syntax.kind == "CXX_TRY_STMT"
        if syntax.kind == "OVERLOADED_DECL_REF":
            symbols.named_in_templates.add(syntax.literal)
            symbols.implied_calls.add(syntax.literal)
        if "thread" in syntax.type.spelling or (target and STARTS_THREADS.fullmatch(qualified_name(target))):
            symbols.implied_calls.add("pthread_create")
        if target and target.kind in FUNCTIONS:
            is_call = syntax.kind == "CALL_EXPR"
            callee = made("function", VOID, node, name=function_name(target))
            reader.refer(callee, target, is_defined=bool(target.definition))
            if not is_call:
                return callee
            callee.parent = made("call", VOID, node, name=callee.name)
            parts = parts[1:] if syntax.callee else parts
            return adopt(node, [callee.parent, *map(self.node, parts)])
        if target and target.kind in VARIABLES and (target.linkage or target.identity in reader.variables):
            variable = reader.variable(target)
            if variable.type.is_const and variable.type.is_number:
                return adopt(node, [mention(variable, node)])
            if not variable.is_lasting:
                self.locals[variable] = None
            return adopt(node, [made("address", pointer_to(variable.type), node, mention(variable, node))])
        inner = [self.node(part) for part in parts]
        if syntax.kind in ("FOR_STMT", "CXX_FOR_RANGE_STMT") and self.lists_loops:
            head, step = made("other", VOID, node, *inner[:-1]), made("other", VOID, node)
            return made("for", VOID, node, made("empty", VOID, node), head, step, inner[-1])
        return adopt(node, inner)
