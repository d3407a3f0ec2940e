"""Which variables a loop nest uses, and in what way, in its own text and in the functions that it calls."""

from __future__ import annotations

import re
from collections.abc import Collection, Mapping

from mdd_gpu.cfront.library import ON_BOTH_SIDES
from mdd_gpu.importer.analysis.objects import check_objects
from mdd_gpu.importer.analysis.statements import is_assertion, live_callees
from mdd_gpu.importer.analysis.struct_parameters import StructParameters
from mdd_gpu.importer.analysis.time_levels import planes_of
from mdd_gpu.importer.source.sources import Program
from mdd_gpu.importer.source.syntax import (
    LONG,
    CType,
    Node,
    PassedOverError,
    RefusedError,
    Variable,
    callees,
    preamble_of,
)

# What math.h's macros become.
BUILT_IN = {
    **{f"__builtin_{name}": "INFINITY" for name in ("huge_val", "huge_valf", "inf", "inff")},
    **{f"__builtin_{name}": "NAN" for name in ("nan", "nanf")},
    **{f"__builtin_{name}": name for name in ("isnan", "isfinite", "signbit")},
    "__builtin_isinf_sign": "isinf",
}
_OF_COMPLEX = "real imag abs arg exp log sqrt pow sin cos tan sinh cosh tanh"
BUILT_IN |= {f"c{name}{suffix}": name for name in _OF_COMPLEX.split() for suffix in ("", "f")}
BUILT_IN |= {"conj": "conj", "conjf": "conj", "__builtin_complex": ""}
PURE = (
    ON_BOTH_SIDES
    - {"printf", "memcpy", "memset", "__assert", "min", "max", "frexp", "frexpf", "modf", "modff"}
    - {"remquo", "remquof", "nan", "nanf"}
) | BUILT_IN.keys()
_FLOATING_CONTROL = re.compile(r"fe(setround|setenv|testexcept|getexceptflag|enableexcept)|_mm_setcsr")
_ERRNO = ("__errno_location", "__error")  # what the macro calls


def _is_star(node: Node) -> bool:
    return node.kind == "index" and node.operator == "*"


class Names:
    """A struct or pointer from outside that is only used as `s.x`, `p->x` or `*p` gives way to those."""

    def __init__(self, program: Program, root: Node) -> None:
        self.program, self.root = program, root
        self.functions, self.structs = live_callees(root), StructParameters()
        self.preamble = preamble_of(root)
        done_before = {node for each in self.preamble for node in each.walk()}
        self.own_nodes = [each for each in self.structs.nodes(root) if each not in done_before]
        self.called_nodes = {each: list(self.structs.nodes(each.body)) for each in self.functions}
        self.nodes = nodes = self.own_nodes + [node for each in self.called_nodes.values() for node in each]
        self.inner = {node.variable for node in nodes if node.kind == "declare" and node.variable}
        self.inner.update(parameter for each in self.functions for parameter in each.parameters)
        self.inner.update(parameter for each in self.functions for parameter in self.structs.parameters(each))
        self.paths: dict[Node, Variable] = dict(self.structs.members)
        self.guards: list[str] = []  # in C; under which the paths exist
        self.element_result: Variable | None = None  # see `recognize.element_results`
        self.mentions: dict[Variable, list[Node]] = {}
        found: dict[Variable, list[Node]] = {}
        for node in nodes:
            if node.kind == "name" and node.variable:
                found.setdefault(node.variable, []).append(node)
        for variable, mentions in found.items():
            planes = {} if variable in self.inner else planes_of(variable, mentions, root, self.inner)
            self.paths |= {node: plane for plane, nodes in planes.items() for node in nodes}
            for each, its_mentions in (planes or {variable: mentions}).items():
                self._settle(each, its_mentions)
        self.note_changes()

    def replace(self, whole: Variable, places: Mapping[Node, Node], path: Variable) -> None:
        """Each of some mentions gives way to a place around it."""
        self.mentions[whole] = [mention for mention in self.mentions[whole] if mention not in places]
        if not self.mentions[whole]:
            del self.mentions[whole]
        self.paths |= dict.fromkeys(places.values(), path)
        self._settle(path, list(places.values()))

    def note_changes(self) -> None:
        self.changes: dict[Variable, list[Node]] = {}
        self.addressed: set[Variable] = set()
        for node in self.nodes:
            if (node.is_change or node.kind == "address") and (held := self.holder(node.children[0])):
                if node.is_change:
                    self.changes.setdefault(held, []).append(node)
                else:
                    self.addressed.add(held)

    def _settle(self, variable: Variable, mentions: list[Node]) -> None:
        steps = list(map(self._step, mentions))
        if variable in self.inner or not all(steps) or self._is_reduced_as_array(variable):
            self.mentions[variable] = mentions
            return
        if variable.root and variable.may_be_null:
            self.guards.append(variable.spelled)
        by_path: dict[Variable, list[Node]] = {}
        for node in filter(None, steps):
            if node.kind == "member":
                text = f"{variable.spelled}{'->' if variable.type.target else '.'}{node.name}"
                path = variable.derive(f"{variable.name}_{node.name}", node.type, "path", text)
            else:
                path = variable.derive(variable.name, node.type, "path", f"(*{variable.spelled})")
            self.paths[node] = path
            by_path.setdefault(path, []).append(node)
        for path, nodes in by_path.items():
            self._settle(path, nodes)

    def _is_reduced_as_array(self, variable: Variable) -> bool:
        """Under `reduction(+: c[:1])`, `*c` is an element of the section."""
        pragmas = (pragma for node in (self.root, *self.root.ancestors()) for pragma in node.pragmas)
        return any(
            name == variable.name and section for pragma in pragmas for _, name, section in pragma.reductions
        )

    def _step(self, node: Node) -> Node | None:
        """The longer path that a mention is part of."""
        outer = node.parent
        if outer and _is_star(outer) and node.type.kind == "pointer":
            if outer.type.is_number and not (outer.parent and outer.parent.kind == "address"):
                return outer
            outer = outer.parent
        elif node.type.kind != "struct":
            return None
        return outer if outer and outer.kind == "member" and outer.operator != "bits" and outer.name else None

    def of(self, node: Node) -> Variable | None:
        return self.paths.get(node) or (node.variable if node.kind == "name" else None)

    def holder(self, place: Node) -> Variable | None:
        """The variable that a place is, or is a member of. An element of an array has none."""
        while not self.of(place) and place.kind == "member":
            place = place.children[0]
        return self.of(place)

    def array_of(self, node: Node) -> Variable | None:
        """The array or pointer that an element is plainly reached through."""
        while not self.of(node) and node.kind in ("index", "member"):
            node = node.children[0]
        return self.of(node)

    def is_invariant(self, variable: Variable) -> bool:
        return not (variable in self.inner or variable in self.changes or variable in self.addressed)

    def extent(self, variable: Variable, layer: int) -> int | Variable:
        """The length of `variable.type.layers[layer]`, which is an array or a row behind a pointer."""
        of = variable.type.layers[layer]
        if of.length is not None:
            return of.length
        if of.kind == "pointer":
            if of.target and of.target.kind == "pointer":
                return variable.derive(f"{variable.name}_rows", LONG, "pitch", f"tables[{layer - 1}].pitch")
            return variable.derive(f"{variable.name}_pitch", LONG, "pitch", "pitch")
        owner = next(
            (
                each
                for each in (self.program.function_of(self.root), *self.functions)
                if variable in each.variables
            ),
            None,
        )
        named = [each for each in owner.variables if each.name == of.length_text] if owner else []
        if len(named) == 1 and not named[0].is_changed and named[0].type.kind == "int":
            return named[0] if named[0].constant is None else int(named[0].constant)
        if variable in self.inner:
            raise RefusedError(
                f"the length {of.length_text} in the type of '{variable.name}' is not a plain variable"
            )
        row = variable.spelled + "[0]" * layer
        return variable.derive(
            f"{variable.name}_extent{layer}", LONG, "expression", f"sizeof {row} / sizeof {row}[0]"
        )

    def check_reach(self, variables: Collection[Variable]) -> None:
        """The call that replaces the loop has to name them."""
        for variable in variables:
            root = variable.root or variable
            if (
                root.storage not in ("expression", "pitch")
                and self.program.visible(root.name, self.root) is not root
            ):
                if any(node.variable is root for node in self.own_nodes):  # as C++ allows
                    raise RefusedError(
                        f"it uses '{root.spelled}', whose plain name does not tell which it is"
                    )
                raise RefusedError(
                    f"a function that it calls uses '{root.name}', which cannot be named at the loop"
                )
            if any(each.is_volatile for each in variable.type.layers):
                raise RefusedError(f"'{variable.spelled}' is volatile")


def has_cleanup(program: Program, node: Node) -> bool:
    """Whether it declares a variable at whose end a function is called."""
    if node.kind == "declare" and node.operator == "object":  # of C++, with a destructor
        return True
    if not (node.kind == "declare" and node.variable and node.variable.is_read_aside):
        return False
    start = node.parent.start if node.parent else node.start
    texts = program.with_macros(node.file.text[start : node.file.statement_end(start)])
    return any("cleanup" in text for text in texts)


def _is_taken_as_truth(value: Node) -> bool:
    user = value.parent
    if user is None or value.used_as.kind == "bool" or user.operator in ("!", "&&", "||"):
        return True
    if user.operator in ("==", "!="):
        return any(side.kind == "number" and side.value == 0 for side in user.children)
    return user.kind in ("if", "while", "choice") and user.children[0] is value


def check_calls(names: Names) -> None:
    """Refuses what no kernel can do."""
    check_objects(names)
    for function in (None, *names.functions):
        where = f" in {function.name}" if function else ""
        if function and (function.is_variadic or function in callees(function.body)):
            raise RefusedError(
                f"it calls {function.name}, which is {'variadic' if function.is_variadic else 'recursive'}"
            )
        nodes = names.called_nodes[function] if function else names.own_nodes
        for node in nodes:
            is_known = node.name in PURE or is_assertion(node) or (node.fills_memory and node.is_statement)
            if node.kind == "call" and not node.function and not is_known:
                raise RefusedError(
                    f"it calls {node.name or 'a function through a pointer'}{where}, {_why_not(node.name)}",
                    node,
                    _remedy(node.name),
                )
            if node.kind == "call" and node.function and len(node.children) != len(node.function.parameters):
                raise RefusedError(f"it calls {node.name} with the wrong number of arguments", node)
            if node.kind == "call" and node.function:
                _check_struct_arguments(names, node)
        for node in nodes:
            if any(each.kind == "call" for length in node.lengths for each in length.walk()):
                raise RefusedError(f"the length of an array{where} calls a function", node)
            if has_cleanup(names.program, node):
                raise RefusedError(f"a variable{where} has a cleanup function or a destructor", node)
            if node.name == "__builtin_isinf_sign" and not _is_taken_as_truth(node):
                raise RefusedError(f"it uses the sign of isinf{where}, which a device does not give", node)
            if node.name == "__builtin_signbit" and not _is_taken_as_truth(node):
                reason = f"it uses signbit as a number{where}, which differs on a device"
                raise RefusedError(reason, node, "write !!signbit(x)")
            if node.kind in ("goto", "label", "other") or (
                node.kind == "string" and not (node.parent and node.parent.name in BUILT_IN)
            ):
                what = {"other": "C that the importer does not translate", "string": "a string"}.get(
                    node.kind, f"a {node.kind}"
                )
                raise RefusedError(f"it has {what}{where}", node)
            if (
                node.kind == "declare"
                and node.variable
                and node.variable.is_lasting
                and not node.variable.type.leaf.is_const
            ):
                raise RefusedError(
                    f"'{node.variable.name}'{where} is static, and so shared by all iterations", node
                )
            if (
                function
                and node.is_change
                and (held := names.holder(node.children[0]))
                and held not in names.inner
            ):
                raise RefusedError(f"it calls {function.name}, which changes a global variable", node)


def _check_struct_arguments(names: Names, call: Node) -> None:
    """Each is worked out once for each member, and the flow of values does not see those being read."""
    for position, argument in enumerate(call.children):
        if names.structs.is_taken_apart(call, position):
            wholes = {node.variable for node in argument.walk() if node.variable and node.type.leaf.members}
            if argument.has_effects() or any((each.root or each) in wholes for each in names.changes):
                raise RefusedError(f"it changes a struct with pointers that it passes to {call.name}", call)


def check_environment(names: Names) -> None:
    """A device has no errno, no flags for floating-point exceptions, and one way to round."""
    nodes = names.nodes
    controls = sorted(filter(_FLOATING_CONTROL.fullmatch, names.program.library_calls))
    if controls and any(each.type.kind == "float" for each in nodes):
        raise PassedOverError(f"the program calls {controls[0]}, which has no effect on a device")
    if call := next((each for each in nodes if each.name in PURE and each.kind == "call"), None):
        around = names.program.function_of(names.root).nodes
        if any(each.name in _ERRNO and each.start > names.root.start for each in around):
            raise PassedOverError(f"its function looks at errno, which {call.name} may set", call)


def _why_not(name: str) -> str:
    if name.startswith(("omp_", "pthread_")):
        return "which is about the host's threads or devices"
    if re.search(r"rand|strtok", name):
        return "whose results depend on the order of the calls"
    if re.search(r"print|scan|put|get[cs]|read|write|open|close|flush", name):
        return "which does input or output"
    return (
        "which can end the program" if re.search(r"exit|abort|assert", name) else "which a kernel cannot call"
    )


def _remedy(name: str) -> str:
    if "rand" in name:
        return "draw the numbers into an array first, or work them out from the index"
    return "move that call into a loop of its own" if name else ""


def device_problem(of: CType) -> str:
    """Why values of this type cannot be on the device; empty if they can."""
    if of.is_number:
        return ""
    if of.kind == "array" and of.target and of.length:
        return device_problem(of.target)
    if of.cpp in ("vector", "object"):
        return f"a kernel has no {of.name}, which is more than plain data"
    if of.kind != "struct" or not of.members:
        return f"a kernel has no {'pointers in its data' if of.kind == 'pointer' else of.name}"
    end, widest = 0, 1
    for name, member, offset in of.members:
        if problem := device_problem(member):
            return f"{problem}, which '{name}' of {of.name} needs"
        alignment = _alignment(member)
        end, widest = -(-end // alignment) * alignment, max(widest, alignment)
        if offset != 8 * end or not name:
            return f"{of.name} is packed, or has bit fields or unnamed members"
        end += member.size
    return "" if of.size == -(-end // widest) * widest else f"{of.name} has an alignment of its own"


def _alignment(of: CType) -> int:
    return max((_alignment(each) for _, each, _ in of.leaf.members), default=of.leaf.size)
