"""Moving, cutting and deleting steps changes no more than was asked for."""

import pytest

from mdd_gpu import metamodel as mm
from mdd_gpu.ui.editing import structure
from mdd_gpu.ui.editing.transaction import Transaction
from support.texts import diagnostics, parsed, results

STEPS = (
    "routine r(inout x: int64 = 1) { a: x = 2; b: x = x + 1; l: repeat 2 { c: x = x * 3; } d: x = x - 1; }"
)


def choose(user, *names):
    user.session.select([user.find(mm.Step, name) for name in names])
    user.canvas.setFocus()


def test_steps_keep_their_order(user):
    user.open(parsed(STEPS))
    loop, before = user.find(mm.Loop), user.content()
    choose(user, "a", "b")
    user.press("Alt+Right")
    assert user.order(loop) == ["a", "b", "c"]
    user.press("Alt+Left")
    assert user.content() == before
    for name in "abc":
        choose(user, name)
        user.press("Ctrl+X", "Ctrl+V")
        assert user.content() == before
    choose(user, "a", "d")
    user.press("Ctrl+L")
    assert user.content() == before
    assert "follow each other" in user.window.statusBar().currentMessage()
    choose(user, "l", "d")
    user.press("Ctrl+L")
    assert user.order(user.session.routine.steps[2]) == ["l", "d"]


@pytest.mark.parametrize(
    ("kernel", "buffers"),
    [
        ("stencil k(in u, out v) { v = u(1, 0); }", "x, y"),
        ("map k(out y) { y = i + j; }", "y"),
        ("map k(out y) indices(row, column) { y = row; }", "y"),
        ("reduce k(in x, out sums) axis(1) identity(0) { return a + b; }", "x, z"),
    ],
)
def test_a_kernel_that_took_its_axes_from_a_deleted_launch_has_no_errors(kernel, buffers):
    head = "routine r(in x: float32[4, 4], inout y: float32[4, 4], inout z: float32[4])"
    application = parsed(f"{kernel} {head} {{ k({buffers}); }}")
    structure.delete(Transaction(application, {}), list(application.routines[0].steps))
    assert (len(application.kernels), diagnostics(application)) == (1, ())


def test_explicit_transfers_keep_the_zeros_of_what_may_never_be_written(user):
    user.open(
        parsed(
            """reduce add_up(in values, out total);
            map add(inout x: float32, by: float32) { x += by; }
            routine r(inout x: float32[3] = i, out total: float32, turns: int64 = 0) {
                repeat turns { add_up(x, total); }
                add(x, by = total + 1);
                task show(in total) { printf("%f", *total); }
            }"""
        )
    )
    user.press("Ctrl+T")
    assert user.session.routine.transfers is mm.TransferMode.EXPLICIT
    assert user.problems() == []
    assert results(user.session.application) == {"x": [1, 2, 3], "total": 0}


def test_a_panel_that_opens_does_not_push_the_diagram_out_of_a_view_with_room(user):
    user.open("saxpy")
    user.canvas.zoom(0.8)
    user.press("Ctrl+3")
    user.window.resize(1250, 900)
    user.settle()
    shown = user.canvas.mapFromScene(user.diagram.bounds()).boundingRect()
    assert 0 <= shown.left() < shown.right() <= user.canvas.viewport().width()


def test_paste_after_a_cut_that_took_the_next_step_along(user):
    user.open(parsed("map k(inout x: int64) { ++x; } routine r(inout x: int64[2]) { a: repeat 2 {} k(x); }"))
    user.session.select([user.find(mm.Loop), user.find(mm.Map)])
    user.canvas.setFocus()
    user.press("Ctrl+X", "Ctrl+V")
    assert user.order() == ["a"]
