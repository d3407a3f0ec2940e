"""Takes an element that is the same in all iterations, such as `size[0]` or `levels[l].n`, as a variable.

It can then be a bound, part of an index, or the target of a reduction. The call that replaces the loop
reads it, and finds at run time that nothing which the loop writes overlaps it.

That call must not read what the loop would not: `size[1]` below may not exist if `size[0]` is 0. So the
call is made only if `0 < size[0]`, which is this element's guard.

    for (i = 0; i < size[0]; i++)
        for (j = 0; j < size[1]; j++) ...
"""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

from mdd_gpu.importer.analysis.c_text import BINDING, POSTFIX, HostPrinter, Printed
from mdd_gpu.importer.analysis.liveness import Flow
from mdd_gpu.importer.analysis.uses import Names, device_problem
from mdd_gpu.importer.recognize.scalars import is_protected
from mdd_gpu.importer.recognize.updates import update_of
from mdd_gpu.importer.source.syntax import Node, Variable

_JUMPS = ("break", "continue", "return")


class _PlacePrinter(HostPrinter):
    """Prints elements and members too, and a loop's counter as its first value."""

    def __init__(self, names: Names, counter: Variable | None = None, start: Node | None = None) -> None:
        super().__init__(names)
        self.counter, self.start = counter, start

    def print(self, node: Node) -> Printed:
        variable = self.names.of(node)
        if variable and variable is self.counter and self.start:
            is_converted = self.start.type.name != variable.type.name
            start = f"({self.text(self.start)})" if self.start.children else self.text(self.start)
            return (f"({self.type(variable.type)}){start}" if is_converted else start), BINDING["*"] + 1
        if variable or node.kind not in ("index", "member"):
            return super().print(node)
        outer = node.children[0]
        if node.kind == "index":
            return f"{self.text(outer, POSTFIX)}[{self.text(node.children[1])}]", POSTFIX
        if outer.operator == "*" and not self.names.of(outer):
            return f"{self.text(outer.children[0], POSTFIX)}->{node.name}", POSTFIX
        return f"{self.text(outer, POSTFIX)}.{node.name}", POSTFIX


def take_fixed_elements(names: Names) -> None:
    """One element's guard may use another, so this goes on until it finds no more."""
    taker = _Taker(names)
    while any([taker.take_from(variable) for variable in list(names.mentions)]):  # noqa: C419
        names.note_changes()


class _Taker:
    def __init__(self, names: Names) -> None:
        self.names = names
        self.left: set[Variable] = set()  # arrays that a result goes into

    def take_from(self, whole: Variable) -> bool:
        names = self.names
        is_array = whole.type.is_address and names.is_invariant(whole)
        is_struct = whole.type.kind == "struct" and whole not in names.inner and whole not in names.changes
        if not (is_array or is_struct) or whole in self.left:
            return False
        places: dict[str, dict[Node, Node]] = {}  # for each element, the place around each mention
        others = []
        for mention in names.mentions[whole]:
            if place := self.place_around(mention):
                places.setdefault(_PlacePrinter(names).text(place), {})[mention] = place
            else:
                others.append(mention)
        if not places or not all(map(_only_reads, others)):
            return False
        groups = {text: list(group.values()) for text, group in places.items()}
        guards = {text: self.guard(group) for text, group in groups.items()}
        changed = [text for text, group in groups.items() if any(map(_is_changed, group))]
        is_read_elsewhere = bool(changed and (others or (len(changed) == 1 and len(groups) > 1)))
        if is_read_elsewhere:
            guards = {changed[0]: guards[changed[0]]}
            if len(changed) > 1 or names.element_result or not self.is_updated_in_place(groups[changed[0]]):
                return False
        if changed:
            if None in guards.values() or not self.is_result(whole, [groups[text] for text in guards]):
                return False
        elif not device_problem(whole.type.leaf):
            guards = {text: guard for text, guard in guards.items() if any(map(_steers, groups[text]))}
        taken = {text: guard for text, guard in guards.items() if guard is not None}
        for text, guard in taken.items():
            name = "_".join(re.findall(r"\w+", text))
            element = whole.derive(name, groups[text][0].type, "path", text)
            element.is_addressed = element.type.is_number  # as an element can always be
            names.replace(whole, places[text], element)
            names.guards += guard
            if is_read_elsewhere:
                names.element_result = element
                self.left.add(whole)
        return bool(taken)

    def is_fixed(self, value: Node, counter: Variable | None = None) -> bool:
        """Whether the call can work it out, whatever the loop does."""
        names = self.names
        if variable := names.of(value):
            root = variable.root or variable
            is_plain = names.is_invariant(variable) and names.program.visible(root.name, names.root) is root
            return variable is counter or (is_plain and variable.type.kind == "int")
        if value.operator in ("/", "%") and (value.children[1].value or 0) <= 0:
            return False
        is_arithmetic = value.kind in ("number", "unary", "binary", "cast") and value.type.kind == "int"
        return is_arithmetic and all(self.is_fixed(part, counter) for part in value.children)

    def place_around(self, node: Node) -> Node | None:
        """The number, or the pointer in a struct, that fixed subscripts and members lead to."""
        while (outer := node.parent) and outer.kind in ("index", "member") and outer.children[0] is node:
            if outer.kind == "index" and not self.is_fixed_index(outer.children[1]):
                return None
            if outer.operator == "bits" or (outer.kind == "member" and not outer.name):
                return None
            if outer.kind == "member" and node.type.kind != "struct":
                return None
            if outer.type.is_number or (outer.kind == "member" and outer.type.kind == "pointer"):
                is_lent = outer.parent and outer.parent.kind == "address"
                return None if is_lent or (outer.type.is_address and _is_changed(outer)) else outer
            node = outer
        return None

    def is_fixed_index(self, index: Node) -> bool:
        """The call's arguments use it, before anything has come back from the device."""
        used = (variable for node in index.walk() if (variable := self.names.of(node)))
        return self.is_fixed(index) and not any(variable.may_be_aliased for variable in used)

    def is_updated_in_place(self, places: Sequence[Node]) -> bool:
        """Whether all iterations update it. If only one does, as under `if (j == i)`, it is no reduction."""
        names = self.names
        tests = [
            outer.children[0]
            for place in places
            for _, outer in _steps_out(place, names.root)
            if outer.kind == "if"
        ]
        return (
            all(place.kind == "index" and not self.has_members(place) for place in places)
            and all(any(place.is_within(test) for place in places) for test in tests)
            and not any(pragma.family != "mdd" for node in names.own_nodes for pragma in node.pragmas)
        )

    def has_members(self, place: Node) -> bool:
        return not self.names.of(place) and (place.kind == "member" or self.has_members(place.children[0]))

    def is_result(self, whole: Variable, groups: Sequence[Sequence[Node]]) -> bool:
        """Whether elements that the loop changes are better off as reductions than as an array."""
        names = self.names
        places = {place: Variable("element", place.type) for place, *_ in groups}
        elements = {place: places[group[0]] for group in groups for place in group}
        changes = [place.parent for place in elements if place.parent and _is_changed(place)]
        pragmas = [pragma for node in names.own_nodes for pragma in node.pragmas if pragma.family != "mdd"]
        if not all(place.is_within(names.root.children[3]) for place in elements):
            return False
        if pragmas:
            clauses = ("private", "firstprivate", "lastprivate", "reduction")
            operators = {update and update.operator for update in map(update_of, changes)}
            return (
                len(changes) == len(elements) == len(groups)
                and None not in operators
                and all(map(is_protected, changes))
                and not any((whole.root or whole).name in pragma.names(*clauses) for pragma in pragmas)
            )
        flow = Flow(elements.get, names.root.children[3])
        return any(element in flow.exposed or not flow.assigns(element) for element in places.values())

    def guard(self, places: Sequence[Node]) -> list[str] | None:
        """Conditions in C under which the element exists, if any are known."""
        found = [self.guard_by_type(places[0]), *map(self.guard_by_use, places)]
        return min((guard for guard in found if guard is not None), key=len, default=None)

    def guard_by_type(self, place: Node) -> list[str] | None:
        """A subscript lies in its array. Of a pointer that is not null, the first element exists."""
        printer, found = _PlacePrinter(self.names), list[str]()
        while not self.names.of(place):
            outer, index = place.children[0], place.children[-1]
            length = outer.type.length
            if place.kind == "member" or (
                length and index.kind == "number" and 0 <= (index.value or 0) < length
            ):
                pass
            elif length:
                found.append(f"(unsigned long long)({printer.text(index)}) < {length}")
            elif outer.type.kind == "pointer" and index.value == 0:
                text = printer.text(outer, POSTFIX)
                if outer.type.cpp == "vector":
                    found.append(f"!{text}.empty()")
                elif not outer.variable or outer.variable.may_be_null:
                    found.append(text)
            else:
                return None
            place = outer
        return found[::-1]

    def guard_by_use(self, place: Node) -> list[str] | None:
        """The loop reads it for sure, if the loops around it run at all."""
        found: list[str] = []
        if not place.is_within(self.names.root):
            return None
        for inner, outer in _steps_out(place, self.names.root):
            position = outer.children.index(inner) if inner in outer.children else 0  # a call's new argument
            if outer.kind == "for" and position == 3:
                if not (test := self.first_test(outer)):
                    return None
                found.append(test)
            elif outer.kind == "block":
                earlier = (node for statement in outer.children[:position] for node in statement.walk())
                if any(node.kind in _JUMPS for node in earlier):
                    return None
            elif outer.kind in ("if", "choice", "while", "switch", "for") or outer.operator in ("&&", "||"):
                if position > (outer.kind == "for"):
                    return None
            elif outer.kind == "do":
                return None
        return found[::-1]

    def first_test(self, loop: Node) -> str:
        """In C: whether a loop has any iteration. Empty if that cannot be told ahead."""
        first, test = loop.children[:2]
        if first.kind == "declarations" and len(first.children) == 1:
            counter, start = first.children[0].variable, first.children[0].children[-1:]
        elif first.operator == "=":
            counter, start = self.names.of(first.children[0]), first.children[1:]
        else:
            return ""
        if not (counter and counter.type.kind == "int" and start and self.is_fixed(start[0])):
            return ""
        if not self.is_fixed(test, counter):
            return ""
        return _PlacePrinter(self.names, counter, start[0]).text(test, BINDING["&&"])


def _steps_out(node: Node, root: Node | None = None) -> Iterator[tuple[Node, Node]]:
    while node is not root and node.parent:
        yield node, node.parent
        node = node.parent


def _is_changed(place: Node) -> bool:
    return bool(place.parent and place.parent.is_change and place.parent.children[0] is place)


def _only_reads(node: Node) -> bool:
    """Whether a mention of an array or a struct cannot lead to a change of it."""
    while node.parent and node.parent.kind in ("index", "member") and node.parent.children[0] is node:
        node = node.parent
    if node.parent and node.parent.kind == "address":
        node = node.parent
    return node.used_as.leaf.is_const if node.type.is_address else not _is_changed(node)


def _steers(place: Node) -> bool:
    """Whether an element can decide which others are used. If not, it had best stay on the device."""
    if place.type.kind != "int":
        return False
    for inner, outer in _steps_out(place):
        if outer.kind == "for":
            return inner is not outer.children[3]
        if outer.kind == "index" or outer.type.is_address or outer.function:
            return True
        if outer.kind == "declare" or outer.operator == "=":
            target = outer.variable or outer.children[0].variable
            return bool(target and target.type.kind == "int")
        if outer.kind not in ("unary", "binary", "cast", "choice"):
            return False
    return False
