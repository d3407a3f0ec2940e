"""The structs and functions that kernels share, and the names within one body."""

from __future__ import annotations

from collections.abc import Callable

from mdd_gpu import metamodel as mm
from mdd_gpu.cfront.library import library_names
from mdd_gpu.cfront.reserved import name_problem
from mdd_gpu.importer.analysis.c_text import POSTFIX, Printed, number
from mdd_gpu.importer.analysis.uses import BUILT_IN, Names, device_problem
from mdd_gpu.importer.source.syntax import CType, RefusedError, Variable
from mdd_gpu.ir.types import SCALARS
from mdd_gpu.model.tree import slug

_LIBRARY = frozenset(library_names())


def free_name(wanted: str, is_taken: Callable[[str], bool]) -> str:
    """The user's own name wherever C++ allows it."""
    if name_problem(wanted) or wanted.startswith("mdd_"):
        wanted = f"{slug(wanted)[:80] or 'my'}_"
        wanted = f"my_{wanted[:-1]}" if name_problem(wanted) or wanted.startswith("mdd_") else wanted
    name, count = wanted, 1
    while is_taken(name):
        count += 1
        name = f"{wanted.rstrip('_')}_{count}"
    return name


class Definitions:
    def __init__(self, user_names: set[str]) -> None:
        """`user_names` are those of all variables, which a struct or a function would be hidden by."""
        self.user_names = user_names
        self.structs: dict[object, mm.Struct] = {}
        self.functions: dict[object, mm.Function] = {}
        self.taken: set[str] = set()
        self.used: list[mm.Struct | mm.Function] = []  # since it was last cleared

    def new_name(self, wanted: str) -> str:
        name = free_name(
            wanted,
            lambda each: each in self.taken or each in self.user_names or each in _LIBRARY or each in SCALARS,
        )
        self.taken.add(name)
        return name

    def type_name(self, of: CType) -> str:
        if problem := device_problem(of):
            raise RefusedError(problem)
        return self.struct(of) if of.kind == "struct" else of.name

    def struct(self, of: CType) -> str:
        if problem := device_problem(of):
            raise RefusedError(problem)
        fields = [
            (
                self.member(of, name),
                self.type_name(member.leaf),
                ", ".join(str(each.length) for each in member.layers[:-1]),
            )
            for name, member, _ in of.members
        ]
        return self.struct_with(of.name if of.name.isidentifier() else "Record", fields)

    def struct_with(self, name: str, fields: list[tuple[str, str, str]]) -> str:
        """Each field has a name, a type and a shape."""
        if (key := (name, *fields)) not in self.structs:
            made = [mm.Field(name=each[0], type=each[1], shape=each[2]) for each in fields]
            self.structs[key] = mm.Struct(name=self.new_name(name), fields=made)
        self.used.append(self.structs[key])
        return self.structs[key].name

    def member(self, of: CType, name: str) -> str:
        return free_name(name, lambda each: each != name and any(each == other for other, _, _ in of.members))

    def function(self, name: str, made: mm.Function) -> str:
        key = (name, made.body, *((each.name, each.type, each.passing.name) for each in made.parameters))
        if key not in self.functions:
            made.name = self.new_name(name)
            self.functions[key] = made
        self.used.append(self.functions[key])
        return self.functions[key].name


class Scope:
    """Of a kernel or a function. Variables that it declares itself can share a name, as they did."""

    def __init__(self, definitions: Definitions, names: Names) -> None:
        self.definitions, self.names = definitions, names
        self.used: dict[Variable, str] = {}
        self.taken: set[str] = set()
        self._given: dict[object, str] = {}
        self._constants: dict[tuple[str, str, str], str] = {}
        self._called = {each.name for each in names.own_nodes if each.kind == "call"}
        self._called |= {node.name for each in names.functions for node in each.nodes if node.kind == "call"}
        self._called |= {BUILT_IN[name] for name in self._called & BUILT_IN.keys()}
        self._user_names = {each.name for each in (*names.mentions, *names.inner)}

    def _take(self, wanted: str, is_taken: Callable[[str], bool]) -> str:
        name = free_name(
            wanted,
            lambda each: (
                each in self.taken or each in self.definitions.taken or each in self._called or is_taken(each)
            ),
        )
        self.taken.add(name)
        return name

    def fresh(self, wanted: str) -> str:
        """For something that the user has not named."""
        return self._take(wanted, lambda each: each in self._user_names or each in _LIBRARY)

    def name(self, variable: Variable) -> str:
        key = variable.name if variable in self.names.inner else variable
        if key not in self._given:
            own = variable.name if variable in self.names.mentions or key is not variable else ""
            self._given[key] = self._take(
                variable.name, lambda each: each != own and each in self._user_names
            )
        return self.used.setdefault(variable, self._given[key])

    def constant(self, name: str, value: float, of: CType) -> Printed:
        key = name, SCALARS[of.name].c, number(value, of)[0]
        if key not in self._constants:
            self._constants[key] = self._take(
                name, lambda each: each in _LIBRARY or (each in self._user_names and each != name)
            )
        return self._constants[key], POSTFIX

    @property
    def constant_lines(self) -> list[str]:
        return [f"const {of} {name} = {value};" for (_, of, value), name in self._constants.items()]
