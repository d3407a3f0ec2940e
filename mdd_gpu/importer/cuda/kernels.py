"""Makes an external kernel: for one launch in the host code, or for a function that nothing drawn starts."""

from __future__ import annotations

from collections.abc import Iterator, Mapping

from mdd_gpu import metamodel as mm
from mdd_gpu.cfront.cuda_files import CudaFile, body_of, reached_from
from mdd_gpu.cfront.effects import Effects, Uses
from mdd_gpu.cfront.layouts import innermost, row_of
from mdd_gpu.cfront.syntax import Syntax
from mdd_gpu.checks.names import usable_name
from mdd_gpu.importer.cuda import sketch
from mdd_gpu.importer.cuda.calls import launch_name
from mdd_gpu.importer.cuda.model_types import ModelTypes, scalar_of
from mdd_gpu.importer.cuda.sketch import ONE, ZERO, Array, Given, Place, UndrawableError
from mdd_gpu.ir import expressions as ex
from mdd_gpu.ir.types import INT64, Scalar
from mdd_gpu.metamodel import reflect
from mdd_gpu.ops.launchers import formula
from mdd_gpu.ops.own_code.arguments import can_be_listed, pointee
from mdd_gpu.ops.own_code.resolving import dynamic_shared
from mdd_gpu.ops.own_code.signatures import plain_type, template_parameters

_DIRECTIONS = reflect.enums()["Direction"]


def shown(value: ex.Expr, of: Scalar) -> str:
    """For a parameter of that type, which rounds it as a cast would."""
    if isinstance(value, ex.Apply) and value.function == of.name and of.category == "float":
        value = value.operands[0]
    is_real = isinstance(value, ex.Literal) and of.category == "float"
    return ex.show(
        ex.Literal(of.shortest(float(value.value))) if is_real and isinstance(value, ex.Literal) else value
    )


def _covered(blocks: ex.Expr, threads: ex.Expr) -> ex.Expr | None:
    """The n of `(n + threads - 1) / threads`."""
    if not (isinstance(blocks, ex.Operation) and blocks.operator == "/" and blocks.operands[1] == threads):
        return None
    rest = formula("top - threads + 1", top=blocks.operands[0], threads=threads)
    return next((part for part in ex.parts_of(blocks.operands[0]) if ex.difference(part, rest) == 0), None)


class _Maker:
    def __init__(self, file: CudaFile, function: Syntax, spelled: str, source: str) -> None:
        self.file = file
        self.function = function.definition or function
        self.parameters = self.function.arguments or self.function.parameters
        self.body = body_of(function)
        self.uses = Uses(filter(None, [self.body]))
        name = usable_name(function.name) if not function.name.isascii() else function.name
        self.kernel = mm.External(name=name, source=source, function=spelled)
        self.taken: set[str] = set()
        self.is_by_name = True  # whether all arguments have the names that the function gives them

    def name_for(self, wanted: str) -> str:
        name = usable_name(wanted or "unnamed", self.taken)
        self.taken.add(name)
        return name

    def parameter(self, wanted: str, of: str) -> mm.Parameter:
        self.kernel.parameters.append(made := mm.Parameter(name=self.name_for(wanted), type=of))
        return made

    def effects_of(self, taken: Syntax) -> Effects:
        """A pointer in a struct is not followed, and code that could not be read may do anything."""
        data = pointee(taken.type)
        if taken.kind == "FIELD_DECL" or not self.body or self.file.has_unread_device_code:
            return Effects(reads=True, escapes=not (data and innermost(data).is_const))
        return self.uses.through(taken)

    def listed(self, taken: Syntax, text: str) -> str:
        self.is_by_name &= text == taken.name
        return text

    def finish(self, arguments: list[str]) -> mm.External:
        self.kernel.arguments = "" if self.is_by_name else ", ".join(arguments)
        return self.kernel


class LaunchedKernel(_Maker):
    """Its shapes are in its own parameters where the launch passes what they depend on."""

    def __init__(self, file: CudaFile, launch: sketch.Launch, source: str) -> None:
        super().__init__(file, launch.function, launch.spelled, source)
        self.launch = launch
        self.ports: dict[Array, tuple[mm.Port, Effects]] = {}
        self.values: dict[mm.Parameter, str] = {}  # what the step gives them
        self._meanings: dict[ex.Expr, ex.Expr] = {}  # a parameter for an expression of the routine's

    def build(self) -> mm.External:
        arguments = list(map(self._passed, self.parameters, self.launch.arguments))
        for array, (port, effects) in self.ports.items():
            own = self._own(array.length or ONE)
            is_known = array.length and all(name in self._meanings.values() for name in ex.names_in(own))
            port.shape = (
                ex.show(own)
                if is_known and not isinstance(own, ex.Literal)
                else self.name_for(f"{port.name}_length")
            )
            port.direction = _DIRECTIONS[effects.direction]
        launch = self.launch
        rank = 1 + max(
            axis for axis in range(3) if axis == 0 or launch.grid[axis] != ONE or launch.block[axis] != ONE
        )
        covered = list(map(_covered, launch.grid[:rank], launch.block))
        feature, sizes = (
            ("range", filter(None, covered)) if all(covered) else ("grid", iter(launch.grid[:rank]))
        )
        setattr(self.kernel, feature, ex.show_list(map(self._supplied, reversed(list(sizes)))))
        self.kernel.block = ex.show_list(map(self._supplied, reversed(launch.block[:rank])))
        if launch.shared_bytes != ZERO or (self.body and dynamic_shared(self.body)):
            self.kernel.sharedBytes = ex.show(self._supplied(launch.shared_bytes))
        return self.finish(arguments)

    def _passed(self, taken: Syntax, given: Given) -> str:
        if given is None:
            return self.listed(taken, "nullptr")
        if isinstance(given, Place):
            if given.array not in self.ports:
                self.kernel.ports.append(mm.Port(name=self.name_for(taken.name), type=given.array.type.name))
                self.ports[given.array] = self.kernel.ports[-1], Effects()
            (port, known), found = self.ports[given.array], self.effects_of(taken)
            known.reads, known.writes = known.reads or found.may_read, known.writes or found.may_write
            return self.listed(taken, port.name)
        if isinstance(given, list):
            return f"{{{', '.join(map(self._passed, taken.fields_of(taken.type), given))}}}"
        if not (scalar := scalar_of(taken.type)):
            raise UndrawableError(taken, f"a parameter cannot be of the type '{taken.written_type}'")
        parameter = self.parameter(taken.name, scalar.name)
        self.values[parameter] = shown(given, scalar)
        if scalar.category == "int" and not isinstance(given, ex.Literal):
            self._meanings.setdefault(given, ex.Name(parameter.name, scalar, is_on_device=True))
        return self.listed(taken, parameter.name)

    def _own(self, expression: ex.Expr) -> ex.Expr:
        """The kernel's names are marked as on the device, to tell them from the routine's."""
        if expression in self._meanings or not isinstance(expression, ex.Operation | ex.Apply):
            return self._meanings.get(expression, expression)
        operands = tuple(map(self._own, expression.operands))
        return (
            ex.Operation(expression.operator, operands)
            if isinstance(expression, ex.Operation)
            else ex.Apply(expression.function, operands)
        )

    def _supplied(self, expression: ex.Expr) -> ex.Expr:
        """With a new parameter for each name that it lacks."""
        for name in ex.names_in(self._own(expression)):
            if not name.is_on_device:
                parameter = self.parameter(name.name, name.type.name)
                self.values[parameter] = name.name
                self._meanings[name] = ex.Name(parameter.name, name.type, is_on_device=True)
        return self._own(expression)


class UnlaunchedKernel(_Maker):
    """How to launch it is left to its parameters, which each launch then has to give."""

    def __init__(self, file: CudaFile, types: ModelTypes, function: Syntax, source: str) -> None:
        super().__init__(file, function, launch_name(function), source)
        self.types = types
        self.generic = [taken.name for taken in template_parameters(function)]

    def build(self, *, has_launch_shape: bool = False) -> mm.External:
        told = {plain_type(taken) for taken in self.parameters if pointee(taken.type)}
        for taken in template_parameters(self.function):
            if "=" in taken.words(20) and taken.name not in told:
                self.generic.remove(taken.name)
            elif taken.name not in told:
                example = f"{self.kernel.function}<...>"
                raise UndrawableError(
                    taken, f"only you can choose '{taken.name}'; add a kernel whose function is {example}"
                )
        self.kernel.typeParameters = ", ".join(self.generic)
        self.taken.update(self.generic)
        arguments = list(map(self._passed, self.parameters))
        for variable in self._variables():
            effects = self.uses.on(variable)
            direction = "inout" if effects.may_write else "in"
            shape = str(variable.type.elements) if variable.type.rank else ""
            of = self.types.of(variable, variable.type).name
            self.kernel.ports.append(
                mm.Port(
                    name=self.name_for(variable.name), type=of, shape=shape, direction=_DIRECTIONS[direction]
                )
            )
        if not has_launch_shape:
            self._launch_shape()
        return self.finish(arguments)

    def _nodes(self) -> Iterator[Syntax]:
        return reached_from(self.body) if self.body else iter(())

    def _variables(self) -> list[Syntax]:
        """The file's that it uses, and that get their values from the host."""
        named = {node.variable for node in self._nodes() if node.kind == "DECL_REF_EXPR"}
        found: Mapping[str, Syntax] = self.file.variables
        return [
            v
            for v in found.values()
            if v.identity in named and not v.has_initializer and v.type.category != "pointer"
        ]

    def _passed(self, taken: Syntax) -> str:
        of, generic = taken.type, plain_type(taken) if plain_type(taken) in self.generic else ""
        if data := pointee(of):
            name, direction = self.name_for(taken.name), _DIRECTIONS[self.effects_of(taken).direction]
            element = generic or self.types.of(taken, data).name
            self.kernel.ports.append(
                mm.Port(name=name, type=element, shape=self.name_for(f"{name}_length"), direction=direction)
            )
            return self.listed(taken, name)
        if number := generic or getattr(row_of(of), "name", ""):
            return self.listed(taken, self.parameter(taken.name, number).name)
        if of.category == "record" and can_be_listed(taken, of):
            return f"{{{', '.join(map(self._passed, taken.fields_of(of)))}}}"
        raise UndrawableError(
            taken, f"only C++ can give it '{taken.written_type} {taken.name}'; start it in a device task"
        )

    def _launch_shape(self) -> None:
        letters = {
            node.name
            for node in self._nodes()
            if node.kind == "MEMBER_REF_EXPR"
            and node.children
            and node.children[0].bare.name in ("threadIdx", "blockIdx")
        }
        axes = "zyx" if "z" in letters else "yx" if "y" in letters else "x"
        for feature, word in (("grid", "blocks"), ("block", "threads")):
            names = (
                self.parameter(f"{word}_{axis}" if axes != "x" else word, INT64.name).name for axis in axes
            )
            setattr(self.kernel, feature, ", ".join(names))
        if self.body and dynamic_shared(self.body):
            self.kernel.sharedBytes = self.parameter("shared_bytes", INT64.name).name
