"""Reports what the accesses of bodies show, and marks the out ports whose old values have to be kept."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple

from mdd_gpu import metamodel as mm
from mdd_gpu.cfront.syntax import Syntax
from mdd_gpu.checks.accesses import solving, terms
from mdd_gpu.checks.accesses.coverage import Leaves, is_overwritten, leaves_of
from mdd_gpu.checks.accesses.execution import execute
from mdd_gpu.checks.accesses.externals import likeness_of
from mdd_gpu.checks.accesses.faults import Faults, find_faults
from mdd_gpu.checks.accesses.scenes import Owner, Scene, scene_of
from mdd_gpu.checks.accesses.values import Access, Place, Trace
from mdd_gpu.checks.report import Report
from mdd_gpu.ir import expressions as ex
from mdd_gpu.ir import program as ir
from mdd_gpu.ops.own_code.external import External
from mdd_gpu.support import lexer
from mdd_gpu.support.diagnostics import Severity

_MEMORIES = {
    "local": "is a local variable",
    "element": "is one element, in a register",
    "constant": "is in constant memory",
    "shared": "is in shared memory",
}


class _Outcome(NamedTuple):
    faults: Faults = Faults()
    misuses: tuple[tuple[Place, str], ...] = ()
    overwritten: frozenset[str] = frozenset()


@lru_cache(maxsize=20_000)
def _analyze(syntax: Syntax, scene: Scene, out_ports: tuple[tuple[str, Leaves], ...] = ()) -> _Outcome:
    """The syntax of a body that has not changed is the same object, so editing one body costs only that."""
    if (trace := execute(syntax, scene)) is None:
        return _Outcome()
    faults, overwritten = _judge(scene, _essentials(trace.accesses), trace.fails, out_ports)
    if faults.found:  # whose lines may be those of another body
        faults = find_faults(scene, trace.accesses)
    return _Outcome(faults, tuple(_misuses(trace)), overwritten)


def _essentials(accesses: Sequence[Access]) -> tuple[Access, ...]:
    """Without the constants in what is written to an array in only one place, which all threads agree on."""
    writes = Counter(access.place.array for access in accesses if access.kind == "writes")
    return tuple(
        access._replace(sources=tuple(source for source in access.sources if source.varies))
        if writes[access.place.array] < 2
        else access
        for access in accesses
    )


@lru_cache(maxsize=2000)
def _judge(
    scene: Scene,
    accesses: tuple[Access, ...],
    fails: terms.Condition,
    out_ports: tuple[tuple[str, Leaves], ...],
) -> tuple[Faults, frozenset[str]]:
    """Many bodies differ in their arithmetic alone, and have the same accesses."""
    arrays = {array.name: array for array in scene.arrays()}
    whole = (
        name for name, leaves in out_ports if is_overwritten(scene, accesses, fails, arrays[name], leaves)
    )
    return find_faults(scene, accesses), frozenset(whole)


def _misuses(trace: Trace) -> Iterator[tuple[Place, str]]:
    changes = ("writes", "updates", "atomic")
    for function, place in trace.intrinsics:
        array = place.array
        allowed = "global" if function == "__ldg" else "global or shared"
        if array.space in _MEMORIES and array.space not in allowed:
            yield place, f"{function} needs {allowed} memory, but '{array.name}' {_MEMORIES[array.space]}"
        elif function == "__ldg" and any(
            a.place.array == array and a.kind in changes for a in trace.accesses
        ):
            yield (
                place,
                f"__ldg can give stale values of '{array.name}', which the kernel writes; read it plainly",
            )


@lru_cache(maxsize=2000)
def _arms_at_edges(syntax: Syntax, scene: Scene) -> tuple[tuple[int, int], ...]:
    """The lines and columns of the branches of a stencil that only cells at its fixed edges would take."""
    trace = execute(syntax, scene)
    grid = terms.both(*(terms.less(axis.position.term, axis.extent) for axis in scene.axes))
    found = []
    for arm in trace.arms if trace else ():
        possible = terms.possibly(arm.condition)
        if solving.is_refuted(terms.both(scene.threads, possible)) and solving.example(
            terms.both(grid, possible, terms.specialized(scene.threads, _twins(scene)))
        ):
            found.append((arm.line, arm.column))
    return tuple(found)


def _twins(scene: Scene) -> dict[terms.Atom, terms.Term]:
    return {
        axis.position: terms.variable(f"{axis.position.name}'", is_natural=True).term for axis in scene.axes
    }


def _code_of(owner: Owner) -> ir.Part | None:
    if isinstance(owner, ir.Pattern):
        return owner.element
    return owner.update if isinstance(owner, ir.Stencil) else owner


def _open_ports(owner: Owner, bound: Mapping[ir.Port, ir.Buffer], filled: set[ir.Buffer]) -> list[ir.Port]:
    """The out ports in which the body might leave old values.

    A stencil sets each out field to 0 first, as a pattern does with what holds nothing yet.
    """
    out_ports = [port for port in bound if not port.reads]
    if isinstance(owner, ir.Pattern):
        return [port for port in out_ports if bound[port] in filled and port not in owner.whole]
    return [] if isinstance(owner, ir.Stencil) else out_ports


def _filled_by(routine: ir.Routine, step: ir.Step) -> set[ir.Buffer]:
    """With the lengths that it changes."""
    resized = ir.resized_in([step], routine.counted) if routine.counted else ()
    return ir.written_in([step]) | {buffer.length for buffer in resized}


def _is_resolved(owner: Owner, arguments: Sequence[ex.Expr] = ()) -> bool:
    arrays = (*owner.ports, *(owner.shared if isinstance(owner, ir.CustomKernel) else ()))
    threads = owner.range if isinstance(owner, ir.CustomKernel) else ()
    return ex.is_valid(*(extent for array in arrays for extent in array.shape), *threads, *arguments)


def check_accesses(report: Report, program: ir.Program, syntax: Mapping[str, Syntax]) -> ir.Program:
    """`syntax` has the bodies without errors, by the identity of their parts."""
    checker = _Checker(report, program, syntax)
    program = replace(program, routines=tuple(map(checker.routine, program.routines)))
    for kernel in program.kernels:
        if isinstance(kernel, Owner) and _is_resolved(kernel) and (body := checker.body_of(kernel)):
            if kernel not in checker.launched:
                checker.add_outcome(kernel, _analyze(body, scene_of(program, kernel, {})))
            if isinstance(kernel, ir.Stencil):
                checker.check_edges(kernel, body)
    for function in program.functions:
        if function.role in ("", "operator") and (body := syntax.get(function.identity)):
            checker.add_outcome(function, _analyze(body, Scene()))
    return program


class _Checker:
    def __init__(self, report: Report, program: ir.Program, syntax: Mapping[str, Syntax]) -> None:
        self.report, self.program, self.syntax = report, program, syntax
        self.routines: dict[ir.Routine, ir.Routine] = {}
        self.launched: set[Owner] = set()
        self.reported: set[tuple[str, str, str]] = set()

    def body_of(self, owner: Owner) -> Syntax | None:
        code = _code_of(owner)
        return self.syntax.get(code.identity) if code else None

    def add(self, part: ir.Part, code: str, message: str, severity: Severity, line: int, column: int) -> None:
        self.report.add(
            part.key, code, message, severity=severity, feature="body", body_line=line, column=column
        )

    def add_outcome(self, part: ir.Part, outcome: _Outcome, *, is_sure: bool = True) -> None:
        for place, message in outcome.misuses:
            self.add(part, "wrong-memory", message, "error", place.line, place.column)
        for fault in outcome.faults.found:
            if (key := (part.key, fault.code, fault.array)) not in self.reported:
                self.reported.add(key)
                severity: Severity = "error" if is_sure and fault.is_certain else "warning"
                self.add(part, fault.code, fault.message, severity, fault.line, fault.column)

    def check_edges(self, stencil: ir.Stencil, body: Syntax) -> None:
        """It is an error unless the user has chosen fixed edges, and so knows of them."""
        element = self.report.elements[stencil.key]
        is_chosen = isinstance(element, mm.Stencil) and bool(element.edges.strip() or element.edgeRules)
        message = (
            "this branch is only for cells at a fixed edge, where the body does not run; "
            "give them their values beforehand, or choose other edges"
        )
        if not is_chosen:
            message += ". If the branch is not needed, remove it or set edges to fixed"
        for line, column in _arms_at_edges(body, scene_of(self.program, stencil, {})):
            self.add(stencil, "unreachable", message, "warning" if is_chosen else "error", line, column)

    def routine(self, routine: ir.Routine) -> ir.Routine:
        if routine not in self.routines:
            given = {buffer for buffer in routine.buffers if buffer.reads}
            self.routines[routine] = replace(
                routine, steps=self.block(routine, routine.steps, given, frozenset())
            )
        return self.routines[routine]

    def block(
        self, routine: ir.Routine, steps: Sequence[ir.Step], filled: set[ir.Buffer], tested: frozenset[str]
    ) -> tuple[ir.Step, ...]:
        """`filled` collects the buffers that may hold data. `tested` are the names in conditions around."""
        done = []
        for step in steps:
            made = step
            if isinstance(step, ir.Loop | ir.Branch):
                inner = tested | {name.name for name in ex.names_in(step.condition)}
                if isinstance(step, ir.Loop):
                    inner |= {name.name for name in ex.names_in(step.until)}
                    filled |= _filled_by(routine, step)
                    made = replace(step, steps=self.block(routine, step.steps, filled, inner))
                else:
                    then, otherwise = (
                        self.block(routine, a, filled, inner) for a in (step.then_steps, step.else_steps)
                    )
                    made = replace(step, then_steps=then, else_steps=otherwise)
            elif isinstance(step, ir.Call):
                made = replace(step, routine=self.routine(step.routine))
            elif isinstance(step, ir.Launch | ir.HostTask):
                made = self.invocation(routine, step, filled, tested)
            filled |= _filled_by(routine, step)
            done.append(made)
        return tuple(done)

    def invocation(
        self,
        routine: ir.Routine,
        step: ir.Launch | ir.HostTask,
        filled: set[ir.Buffer],
        tested: frozenset[str],
    ) -> ir.Step:
        owner = step.kernel if isinstance(step, ir.Launch) else step
        if not isinstance(owner, Owner | ir.OwnCode) or len(owner.ports) != len(step.buffers):
            return step
        if isinstance(owner, ir.OwnCode) or (isinstance(owner, ir.HostTask) and owner.includes):
            return self.keeping(step, self.left_by_own_code(step, owner), filled)
        bound = dict(zip(owner.ports, step.buffers, strict=True))
        open_ports = _open_ports(owner, bound, filled)
        body = self.body_of(owner)
        # An empty body is a skeleton, and is taken at its ports' word. An error should have no echo.
        if body is None or not _is_resolved(owner, step.arguments):
            return step
        self.launched.add(owner)
        arguments = {taken.name: value for taken, value in zip(owner.parameters, step.arguments, strict=True)}
        on_device = not isinstance(owner, ir.HostTask)
        constants = frozenset(port for port, buffer in bound.items() if on_device and buffer.is_constant)
        scene = scene_of(self.program, owner, arguments, constants)
        outcome = _analyze(body, scene, tuple((port.name, leaves_of(port.type)) for port in open_ports))
        if not tested.isdisjoint(name.name for name in ex.names_in(*step.arguments)):
            # The conditions around the step may keep it from the sizes that it is wrong for.
            outcome = outcome._replace(faults=Faults())
        self.add_outcome(owner, outcome)
        if outcome.faults.has_doubts:
            self.check_defaults(routine, owner, body, arguments, constants)
        kept = {bound[port] for port in open_ports if port.name not in outcome.overwritten}
        return self.keeping(step, kept, filled)

    def left_by_own_code(self, step: ir.Invocation, owner: ir.OwnCode | ir.HostTask) -> set[ir.Buffer]:
        """The buffers of the out ports in which it might leave old values."""
        if isinstance(owner, ir.HostTask | ir.DeviceTask) and not lexer.code_tokens(owner.body):
            return set()
        left = {
            port: buffer for port, buffer in zip(owner.ports, step.buffers, strict=True) if not port.reads
        }
        extents = (extent for port in owner.ports for extent in port.shape)
        if isinstance(owner, External) and ex.is_valid(*extents, *owner.range, *step.arguments):
            written = self.check_external(owner, step.arguments)
            return {buffer for port, buffer in left.items() if port.name not in written}
        return set(left.values())

    def check_external(self, kernel: External, values: Sequence[ex.Expr]) -> frozenset[str]:
        """Returns the out ports that it writes all of. Races are left to the sanitizer."""
        arguments = {taken.name: value for taken, value in zip(kernel.parameters, values, strict=True)}
        if not (likeness := likeness_of(self.program, kernel, arguments)):
            return frozenset()
        wanted = (port for port in kernel.ports if not port.reads and port in likeness.followed)
        if (trace := execute(likeness.body, likeness.scene)) is None:
            return frozenset()
        faults, overwritten = _judge(
            likeness.scene,
            tuple(trace.accesses),
            trace.fails,
            tuple((port.name, leaves_of(port.type)) for port in wanted),
        )
        in_ports = (fault for fault in faults.found if fault.array in (port.name for port in kernel.ports))
        for fault in (fault for fault in in_ports if fault.code == "out-of-bounds" and fault.is_certain):
            message = f"{kernel.includes[0].name}:{fault.line}: {fault.message}"
            self.report.add(kernel.key, fault.code, message, severity="warning")
        return overwritten

    def keeping(self, step: ir.Invocation, kept: set[ir.Buffer], filled: set[ir.Buffer]) -> ir.Step:
        for buffer, _ in step.lengths:
            if buffer in kept and buffer.length in filled:
                message = (
                    f"it may write only a part of '{buffer.name}', which may have had another length before; "
                    "write all of it, or fill it first from the same buffers, and make the port inout"
                )
                self.report.add(step.key, "data-length", message)
        accesses = (
            replace(access, reads=True, keeps=True) if access.writes and access.buffer in kept else access
            for access in step.accesses
        )
        return replace(step, accesses=tuple(accesses)) if kept else step

    def check_defaults(
        self,
        routine: ir.Routine,
        owner: Owner,
        body: Syntax,
        arguments: Mapping[str, ex.Expr],
        constants: frozenset[ir.Port],
    ) -> None:
        """What goes wrong for the routine's default parameters is worth a warning."""
        defaults = {p.name: p.fallback for p in routine.parameters if p.fallback}
        usual = {name: ex.substitute(value, defaults) for name, value in arguments.items()}
        if usual != arguments:
            self.add_outcome(
                owner, _analyze(body, scene_of(self.program, owner, usual, constants)), is_sure=False
            )
