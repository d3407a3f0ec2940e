"""Adding, moving and deleting elements."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from mdd_gpu import metamodel as mm
from mdd_gpu.checks.names import usable_name
from mdd_gpu.checks.routines import MAX_NESTING
from mdd_gpu.metamodel import reflect
from mdd_gpu.metamodel.reflect import Kind
from mdd_gpu.model.layout import Place
from mdd_gpu.model.libraries.uses import visible
from mdd_gpu.model.tree import children, kind_of, lineage, references, siblings, walk
from mdd_gpu.support.lexer import split_names
from mdd_gpu.ui.editing import queries, scope
from mdd_gpu.ui.editing.libraries import refuse_if_needed
from mdd_gpu.ui.editing.queries import Slot
from mdd_gpu.ui.editing.transaction import RefusedError, Transaction

_NAMES = {
    "input": ("x", "y", "w"),
    "output": ("z",),
    "inout": ("u", "v"),
    "temporary": ("t",),
    "parameter": ("a", "b", "c"),
    "shared array": ("tile",),
    "kernel": ("my_kernel",),
    "function port": ("f", "g"),
    "struct": ("Item",),
    "host task": ("task",),
}


def taken_names(owner: mm.Element) -> set[str]:
    """Those that a new member must not have, because they would clash, or hide a constant."""
    members = (member for member in children(owner) if not isinstance(member, mm.Step))
    taken = {member.name for member in members if isinstance(member, mm.Named)}
    loops = queries.steps_in(owner) if isinstance(owner, mm.Routine) else ()
    return taken | scope.counters(loops) | scope.model_constants(owner)


def free_name(kind: str, owner: mm.Element) -> str:
    """For a new member of a kind."""
    taken = taken_names(owner) | {step.name for step in children(owner) if isinstance(step, mm.Step)}
    choices = _NAMES.get(kind, (kind.replace(" ", "_"),))
    return next((name for name in choices if name not in taken), usable_name(choices[0], taken))


def add_member(edit: Transaction, owner: mm.Element, feature: str) -> mm.Element:
    """A new element at the end of any list, filled in enough to be of use."""
    element: mm.Element = reflect.concrete_classes(reflect.features(type(owner))[feature].type_name)[0]()
    if isinstance(element, mm.FunctionPort):
        element.takes = element.returns = next(
            iter(split_names(getattr(owner, "typeParameters", ""))), "float32"
        )
    if isinstance(element, mm.Named):
        element.name = free_name("input" if isinstance(element, mm.Port) else kind_of(element), owner)
    if isinstance(element, mm.Port | mm.SharedArray) and not isinstance(
        owner, mm.Elementwise | mm.Fold | mm.LibraryStep
    ):
        element.shape = "n" if isinstance(element, mm.Port) else "256"
    if isinstance(element, mm.Parameter) and isinstance(owner, mm.Routine):
        element.default = "1"
    if isinstance(element, mm.Constant):
        element.value = "1"
    if isinstance(element, mm.Edge):
        element.kind, element.value, element.sides = mm.EdgeKind.VALUE, "0", "x_low"
    if isinstance(element, mm.Struct):
        element.fields.append(mm.Field(name="x"))
    edit.add(owner, feature, element)
    for reference in reflect.features_of_kind(type(element), Kind.REFERENCE)[:1]:
        used = {getattr(other, reference.name) for other in siblings(element)}
        choices = (each for each in queries.candidates(element, reference) if each not in used)
        edit.set(element, reference.name, next(choices, None))
    if isinstance(element, mm.Parameter) and isinstance(owner, mm.Kernel):
        for launch in queries.uses_of(edit.application, owner):
            supply(edit, launch, element)
    return element


def ensure_parameter(edit: Transaction, routine: mm.Routine, name: str, type_: str, default: str) -> str:
    """The name of a routine parameter: the one called `name`, which is made if there is none."""
    if not any(parameter.name == name for parameter in routine.parameters):
        name = usable_name(name, taken_names(routine))
        edit.add(routine, "parameters", mm.Parameter(name=name, type=type_, default=default))
    return name


def ensure_value(edit: Transaction, routine: mm.Routine, name: str, type_: str, default: str) -> str:
    """The name of the constant or parameter that is called so, or else of a new parameter."""
    if any(
        constant.name == name for constant in (*routine.constants, *visible(edit.application, "constants"))
    ):
        return name
    return ensure_parameter(edit, routine, name, type_, default)


def supply(
    edit: Transaction, step: mm.Invocation, parameter: mm.Parameter, *, for_trial: bool = True
) -> None:
    """Passes what has the same name at the step, or else a new parameter of the routine.

    `for_trial` makes up a default for that, so that Run works at once.
    """
    name, routine = parameter.name, queries.routine_of(step)
    is_counter = any(isinstance(o, mm.Loop | mm.Pipeline) and o.counter == name for o in lineage(step))
    if not is_counter and not any(b.name == name and not b.shape.strip() for b in routine.buffers):
        of = (
            queries.chosen_type(step, parameter.type) or "float32"
            if queries.has_open_type(parameter)
            else parameter.type
        )
        made_up = {"bool": "true"}.get(parameter.type, "2") if for_trial else ""
        name = ensure_value(edit, routine, name, of, parameter.default or made_up)
    edit.add(step, "arguments", mm.Argument(parameter=parameter, value=name))


def add_buffer(
    edit: Transaction, routine: mm.Routine, role: mm.Role, like: mm.Array | None = None
) -> mm.Buffer:
    """One that the caller gives gets an initialiser, so that Run works at once."""
    like = like or next(iter(routine.buffers), None)
    shape = like.shape if like else ensure_parameter(edit, routine, "n", "int64", "1000")
    buffer = mm.Buffer(name=free_name(role.name, routine), role=role, shape=shape)
    buffer.type = like.type if like else buffer.type
    if role in (mm.Role.INPUT, mm.Role.INOUT):
        is_struct = any(struct.name == buffer.type for struct in visible(edit.application, "structs"))
        buffer.initializer = "{}" if is_struct else ("1", "i", "i + j")[min(queries.rank_of(buffer), 2)]
    return edit.add(routine, "buffers", buffer)


def put_step(edit: Transaction, step: mm.Step, slot: Slot) -> None:
    """Just as it is."""
    _check_depth([step], slot)
    edit.add(slot.owner, slot.feature, step, slot.position)


def add_step(edit: Transaction, step: mm.Step, slot: Slot) -> mm.Step:
    """With the arguments that it lacks."""
    put_step(edit, step, slot)
    if isinstance(step, mm.Invocation):
        extents = {each for port in queries.ports_of(step) for each in queries.split_extents(port.shape)}
        routine = queries.routine_of(step)
        given = {argument.parameter for argument in step.arguments}
        for parameter in queries.parameters_of(step):
            is_wanted = not parameter.default or any(
                each.name == parameter.name for each in routine.parameters
            )
            if is_wanted and parameter not in given and parameter.name not in extents:
                supply(edit, step, parameter)
    return step


def _check_depth(steps: Iterable[mm.Step], slot: Slot) -> None:
    def height(step: mm.Step) -> int:
        inner = (height(each) for each in children(step) if isinstance(each, mm.Step))
        return 1 + max(inner, default=0) if queries.step_lists(step) else 0

    if sum(isinstance(each, mm.Step) for each in lineage(slot.owner)) + max(map(height, steps)) > MAX_NESTING:
        raise RefusedError(f"Loops and branches nest at most {MAX_NESTING} deep.")


def move_steps(edit: Transaction, steps: Sequence[mm.Step], slot: Slot) -> None:
    if not steps or any(owner in steps for owner in lineage(slot.owner)):
        return
    _check_depth(steps, slot)
    while slot.before in steps and slot.before:
        slot = queries.slot_of(slot.before, after=True)
    for step in steps:
        edit.remove(step)
        edit.add(slot.owner, slot.feature, step, slot.position)
        edit.place(step, edit.places.get(step, Place()).unmoved)


def shift(edit: Transaction, element: mm.Element, offset: int) -> None:
    """Moves an element one place earlier or later in its list."""
    owner, feature = element.eContainer(), reflect.containing_feature(element)
    if owner and 0 <= (index := siblings(element).index(element) + offset) < len(siblings(element)):
        edit.remove(element)
        edit.add(owner, feature, element, index)


def _runs(steps: Sequence[mm.Step]) -> list[list[mm.Step]]:
    """Groups steps, which are in program order, into those that follow each other."""
    runs: list[list[mm.Step]] = []
    for step in steps:
        if runs and queries.slot_of(runs[-1][-1], after=True).before is step:
            runs[-1].append(step)
        else:
            runs.append([step])
    return runs


def _step_before(step: mm.Step) -> mm.Step | None:
    index = siblings(step).index(step)
    return siblings(step)[index - 1] if index else None


def indent(edit: Transaction, steps: Sequence[mm.Step]) -> None:
    """Moves steps into the loop or branch before them, or else after them."""
    for run in _runs(steps):
        before, after = _step_before(run[0]), queries.slot_of(run[-1], after=True).before
        if before and (arms := queries.step_lists(before)):
            move_steps(edit, run, Slot(before, arms[-1]))
        elif after and (arms := queries.step_lists(after)):
            move_steps(edit, run, Slot(after, arms[0], next(iter(getattr(after, arms[0])), None)))


def outdent(edit: Transaction, steps: Sequence[mm.Step]) -> None:
    """Moves steps behind their container or, if they lead its other steps, ahead of it."""
    for run in reversed(_runs(steps)):
        if isinstance(container := run[0].eContainer(), mm.Step):
            inside = [step for step in children(container) if isinstance(step, mm.Step)]
            leads = inside[0] is run[0] and len(inside) > len(run)
            move_steps(edit, run, queries.slot_of(container, after=not leads))


def wrap(edit: Transaction, steps: Sequence[mm.Step], container: mm.Step) -> None:
    if len(_runs(steps)) != 1:
        raise RefusedError("Select steps that follow each other.")
    add_step(edit, container, queries.slot_of(steps[0]))
    move_steps(edit, steps, Slot(container, queries.step_lists(container)[0]))


def delete(edit: Transaction, elements: Iterable[mm.Element]) -> None:
    """Also deletes what has no meaning without them, and clears the other references to them."""
    doomed = [each for each in queries.outermost(elements) if each.eContainer()]
    refuse_if_needed(edit.application, doomed)
    gone = dict.fromkeys(inner for each in doomed for inner in walk(each))
    for element in doomed:
        edit.remove(element)
    orphans = []
    # Only steps refer to anything, and nothing outside a step refers to it.
    can_be_missed = not all(
        isinstance(element, mm.Step | mm.Note | mm.Binding | mm.Argument) for element in doomed
    )
    routines = edit.application.routines if can_be_missed else ()
    for element, feature in (
        pair for routine in routines for step in routine.steps for pair in references(step)
    ):
        if getattr(element, feature.name) in gone:
            if isinstance(element, mm.Swap | mm.Assign):
                edit.set(element, feature.name, None)
            else:
                orphans.append(element)
    for kernel in dict.fromkeys(step.kernel for step in gone if isinstance(step, mm.Launch)):
        # A kernel with a body is the user's work, and stays in the palette.
        if (
            isinstance(kernel, mm.CustomKernel | mm.Elementwise | mm.Fold)
            and kernel.eContainer() is edit.application
            and not kernel.body.strip()
            and not queries.uses_of(edit.application, kernel)
        ):
            orphans.append(kernel)
    if orphans:
        delete(edit, orphans)
