"""No edit makes a name mean something else, where a value can hide a model's constant."""

import pytest

from mdd_gpu import metamodel as mm
from mdd_gpu.model.tree import keys
from mdd_gpu.ui.editing import clipboard, connections, queries, structure
from mdd_gpu.ui.editing.queries import Slot
from mdd_gpu.ui.editing.renaming import assign
from mdd_gpu.ui.editing.transaction import RefusedError, Transaction
from support.texts import diagnostics, parsed, results

SCALE = "map scale(inout x: float32, by: float32 = 3) { x *= by; }"
CONSTANT = "const g = 2.0;"


def model(steps, members="", before=""):
    return parsed(f"{before} {SCALE} routine r(inout x: float32[1] = 1{members}) {{ {steps} }}")


def with_constant():
    return model("scale(x, g);", before=CONSTANT), 2


def with_parameter():
    return model("scale(x, g);", ", g: float32 = 7"), 7


def with_single_value():
    return model("temp g: float32 = 5; scale(x, g);"), 5


def with_counter():
    return model("repeat 3 as g { scale(x, g + 1); }"), 6


def with_default():
    return model("scale(x);"), 3


def with_namesake_of_the_default():
    return model("scale(x, by);", ", by: float32 = 11"), 11


def test_pasted_steps_and_those_that_were_there_keep_their_values():
    pairs = [
        (with_constant, with_parameter),
        (with_parameter, with_constant),
        (with_constant, with_single_value),
        (with_single_value, with_constant),
        (with_counter, with_parameter),
        (with_parameter, with_counter),
        (with_default, with_namesake_of_the_default),
    ]
    for make_source, make_target in pairs:
        (source, pasted), (target, kept) = make_source(), make_target()
        content = clipboard.copy(source, source.routines[0], list(source.routines[0].steps))
        clipboard.paste(Transaction(target, {}), content, Slot(target.routines[0], "steps"))
        assert results(target) == {"x": [pasted * kept]}, (make_source, make_target)


def test_a_loop_can_be_pasted_into_itself():
    application, _ = with_counter()
    routine = application.routines[0]
    content = clipboard.copy(application, routine, list(routine.steps))
    clipboard.paste(Transaction(application, {}), content, Slot(routine.steps[0], "steps"))
    assert results(application) == {"x": [6**4]}


def test_a_copy_in_the_same_routine_shares_a_constant_that_only_its_kernel_sees():
    application = parsed(
        CONSTANT
        + """map k(inout x: float32, by: float32) { x = x * g + by; }
        routine r(inout x: float32[1] = 1, g: float32 = 7) { k(x, g); }"""
    )
    routine = application.routines[0]
    content = clipboard.copy(application, routine, list(routine.steps))
    clipboard.paste(Transaction(application, {}), content, Slot(routine, "steps"))
    assert [len(application.constants), len(application.kernels), len(routine.parameters)] == [1, 1, 1]


RENAMED = """const g = 2.0;
    const h = 3.0;
    map k(inout x: float32, by: float32, spare: float32 = 0) { x *= h + by; }
    routine r(inout x: float32[1] = first, first: float32 = 1, other: float32 = 7) {
        temp one: float32 = 1;
        repeat 2 as t { k(x, g); }
    }"""


@pytest.mark.parametrize(
    ("old", "new"),
    [
        *[("other", "g"), ("one", "g"), ("t", "g"), ("spare", "h")],
        *[("g", "other"), ("g", "one"), ("g", "t"), ("h", "spare"), ("h", "i"), ("first", "i")],
    ],
)
def test_a_rename_is_refused_if_it_would_hide_a_name_or_be_hidden(old, new):
    application = parsed(RENAMED)
    feature = "counter" if old == "t" else "name"
    element = next(each for each in keys(application) if getattr(each, feature, "") == old)
    with pytest.raises(RefusedError, match=f"'{new}'"):
        assign(Transaction(application, {}), element, feature, new)


def test_a_rename_may_hide_a_constant_where_nothing_uses_it():
    application = parsed(RENAMED)
    assign(Transaction(application, {}), application.routines[0].parameters[1], "name", "h")
    assert not diagnostics(application)


def test_new_members_get_names_that_hide_no_constant():
    application = parsed(
        """const a = 2.0;
        const n = 3;
        const total = 5.0;
        map k(inout x: float32, by: float32) { x *= by * a; }
        reduce add_up(in values: float32, out total: float32);
        routine r(inout x: float32[n] = 1) { k(x, a * total); add_up(x); }"""
    )
    edit, routine = Transaction(application, {}), application.routines[0]
    structure.add_member(edit, routine, "parameters")
    structure.add_member(edit, application.kernels[0], "parameters")
    structure.ensure_parameter(edit, routine, "n", "int64", "1000")
    total = connections.connect_new_buffer(edit, queries.sockets(routine.steps[1])[1], mm.Role.OUTPUT)
    assert results(application) == {"x": [20, 20, 20], total.name: 60}
