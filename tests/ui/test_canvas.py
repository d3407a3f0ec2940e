import os
import sys

import pytest
from PySide6.QtCore import QPointF, Qt
from PySide6.QtGui import QDragEnterEvent, QDropEvent
from PySide6.QtWidgets import QApplication

from mdd_gpu import metamodel as mm
from mdd_gpu.model.examples import blank_application
from mdd_gpu.model.tree import label
from mdd_gpu.ui.editing import queries
from mdd_gpu.ui.editing.renaming import assign
from support.editor import LEFT, PLAIN
from support.models import branch, kernel, launch, loop, model, routine, task
from support.tools import ROOT, need, shell


def test_saxpy_from_an_empty_window(user):
    user.draw_saxpy()
    assert user.ghosts() == ["x, y to GPU 7.81 KiB", "z to CPU 3.91 KiB"]
    while user.session.undo_stack.canUndo():
        user.press("Ctrl+Z")
    assert (user.session.application.kernels, user.window.isWindowModified()) == ([], False)


@pytest.mark.parametrize("scale", ["1", "1.5"])
def test_saxpy_in_a_real_window(scale):
    need("xvfb-run")
    script = """
from mdd_gpu.ui.application import create_application
from mdd_gpu.ui.window import Window
from support.editor import User
application, window = create_application(), Window()
window.show()
window.activateWindow()
user = User(window)
user.wait_for(window.isActiveWindow)
user.draw_saxpy()
window.session.undo_stack.setClean()
print(application.platformName(), window.grab().width() / window.width(), window.close())
"""
    environment = {
        **os.environ,
        "QT_QPA_PLATFORM": "xcb",
        "QT_SCALE_FACTOR": scale,
        "PYTHONPATH": str(ROOT / "tests"),
    }
    done = shell(
        "xvfb-run", "-a", "-s", "-screen 0 2400x1500x24", sys.executable, "-c", script, env=environment
    )
    assert (done.stdout, "Traceback" in done.stderr) == (f"xcb {float(scale)} True\n", False)


def two_steps():
    """The consumer comes first, and nothing joins them."""
    consume = kernel("consume", "in float32 t[n]; out float32 z[n]")
    produce = kernel("produce", "in float32 x[n]; out float32 t[n]")
    members = "int64 n = 8; input float32 x[n] = i; input int32 k[n] = i; output float32 z[n]"
    return model(routine("f", members, launch(consume, t=None), launch(produce, t=None)))


def test_connecting_a_producer_to_a_consumer_puts_them_in_order(user):
    user.open(two_steps())
    consume, produce = user.session.routine.steps
    lit = []
    user.drag(
        user.port(produce, "t"),
        user.port(consume, "t"),
        lambda: lit.append(user.diagram.lit[consume]),
    )
    assert lit == [{0}]
    assert (user.order(), user.problems()) == (["produce", "consume"], [])
    assert user.find(mm.Buffer, "t").role is mm.Role.TEMPORARY


def test_only_buffers_that_fit_light_up_and_escape_cancels(user):
    user.open(two_steps())
    before, lit = user.content(), []

    def look_and_cancel():
        lit.extend(each.name for each in user.session.routine.buffers if each in user.diagram.lit)
        user.press("Esc")

    user.drag(user.port(user.find(mm.Launch), "t"), user.title(user.find(mm.Buffer, "x")), look_and_cancel)
    assert (lit, user.content()) == (["x"], before)


def test_dropping_a_connection_on_empty_canvas_makes_a_matching_buffer(user):
    grow = kernel("grow", "in int16 a[rows]; out int16 b[2 * rows, columns]")
    user.open(model(routine("f", "int64 n = 4; input int16 a[n + 1] = 0", launch(grow, b=None))))
    step = user.find(mm.Launch)
    user.drag(user.port(step, "b"), user.port(step, "b") + QPointF(-120, 0))
    made = user.find(mm.Buffer, "b")
    assert (made.type, made.shape, made.role) == ("int16", "2 * (n + 1), columns", mm.Role.OUTPUT)
    assert user.problems() == []


def test_dragging_a_buffer_to_a_kernel_gives_it_a_port_and_a_connection_can_be_deleted(user):
    user.open(two_steps())
    step = user.find(mm.Launch)
    user.drag(user.handle(user.find(mm.Buffer, "k")), user.title(step))
    assert [(port.name, port.type) for port in step.kernel.ports][-1] == ("k", "int32")
    user.click(user.tap(step, user.find(mm.Buffer, "k")))
    user.press("Del")
    assert queries.sockets(step)[-1].buffer is None


def test_steps_are_reordered_and_nested_by_mouse_and_keys(user):
    user.open(model(routine("f", "", task("a", ""), task("b", ""), loop(count="2"))))
    a, _, repeat = user.session.routine.steps
    user.drag(user.title(a), user.title(repeat) + QPointF(0, 30))
    assert (user.order(), user.order(repeat)) == (["b", "Loop"], ["a"])
    user.press("Alt+Left", "Alt+Up", "Alt+Up")
    assert user.order() == ["a", "b", "Loop"]
    assert [user.node(step).number for step in user.session.routine.steps] == [1, 2, 3]
    user.press("Down", "Alt+Right", "Ctrl+L")
    assert (user.order(repeat), user.order(repeat.steps[0])) == (["Loop"], ["b"])


def test_a_palette_entry_lands_where_it_is_dropped(user):
    user.open("custom_heat2d")
    user.press("Ctrl+2")
    palette = user.window.palette_list.list
    data = palette.mimeData(palette.findItems("Host task", Qt.MatchFlag.MatchExactly))
    at = user.canvas.mapFromScene(user.title(user.find(mm.Swap)) - QPointF(0, 20))
    for event in (QDragEnterEvent, QDropEvent):
        QApplication.sendEvent(
            user.canvas.viewport(), event(QPointF(at), Qt.DropAction.CopyAction, data, LEFT, PLAIN)
        )
    assert [type(step) for step in user.find(mm.Loop).steps] == [mm.Launch, mm.HostTask, mm.Swap]


def lane_order(user):
    return [
        lane.look.title for lane in sorted(user.diagram.geometry.lanes.values(), key=lambda lane: lane.axis)
    ]


def test_steps_and_lanes_are_moved_and_automatic_layout_undoes_both(user):
    user.open("custom_saxpy")
    step, z = user.find(mm.Launch), user.find(mm.Buffer, "z")
    home = user.node(step).box
    user.drag(user.title(step), user.title(step) + QPointF(21, 11))
    assert (user.node(step).x - home.x(), user.node(step).y - home.y()) == (24, 8)
    user.drag(user.title(z), user.title(z) - QPointF(0, 28))
    assert (lane_order(user), user.window.isWindowModified()) == (["x", "z", "y"], True)
    user.press("Ctrl+Shift+L")
    assert (user.node(step).box, lane_order(user)) == (home, ["x", "y", "z"])


def test_a_tap_is_dragged_to_another_lane(user):
    user.open("custom_saxpy")
    step, x, y = user.find(mm.Launch), user.find(mm.Buffer, "x"), user.find(mm.Buffer, "y")
    before = user.content()
    user.drag(user.tap(step, x), user.tap(step, x) - QPointF(80, 0))
    assert user.content() == before
    user.drag(user.tap(step, x), user.handle(y))
    assert user.node(step).look.statement == ("z = saxpy(y, y, a)",)


def test_a_click_on_a_lane_asks_for_its_values_at_that_step(user):
    user.open("conjugate_gradient")
    user.session.probed.disconnect()  # or each click would start a run
    start, _, repeat = user.session.routine.steps
    p = user.find(mm.Buffer, "p")
    for after in (None, start, repeat.steps[2], repeat):
        user.click(user.handle(p, after))
        assert user.session.probe == (p, after)


def test_nothing_moves_during_edits(user):
    user.open("conjugate_gradient")

    def on_screen():
        user.settle()
        corners = {
            node.element: QPointF(getattr(node, "axis", node.x), node.y)
            for node in user.diagram.nodes.values()
        }
        return {element: user.canvas.mapFromScene(corner) for element, corner in corners.items()}

    before, q, advance = on_screen(), user.find(mm.Buffer, "q"), user.find(mm.Launch, "advance")
    user.session.edit(
        "", lambda edit: assign(edit, user.find(mm.Buffer, "iterations"), "name", "a_much_longer_name")
    )
    user.session.edit("", lambda edit: edit.set(q, "type", "no_type"))
    assert user.problems()
    user.session.edit("", lambda edit: edit.set(q, "role", mm.Role.OUTPUT))
    user.drag(user.tap(advance, q), user.handle(user.find(mm.Buffer, "b")))
    user.session.edit("", lambda edit: edit.add(user.session.routine, "buffers", mm.Buffer(name="more"), 0))
    after = on_screen()
    del before[advance], after[user.find(mm.Buffer, "more")]  # the step says which buffer its port means
    moved = {label(element) for element in before if before[element] != after[element]}
    assert moved <= {label(step) for step in user.find(mm.Loop).steps[3:]}
    assert all(before[element].x() == after[element].x() for element in before)


def test_a_loop_is_folded_by_mouse_and_keys_and_stays_so_in_its_file(user, tmp_path):
    user.open("conjugate_gradient")
    repeat = user.find(mm.Loop)
    user.click(user.chevron(repeat))
    assert [card.number for card in user.diagram.geometry.cards] == [1, 2, 3]
    written = {tap.lane.look.title for tap in user.node(repeat).taps if tap.writes}
    assert written == {"x", "iterations", "r", "p", "q", "pq", "rr", "rr_next"}
    assert user.window.filing.save_as(tmp_path / "m.mddgpu")
    user.window.filing.open(tmp_path / "m.mddgpu")
    user.click(user.title(user.find(mm.Loop)))
    assert len(user.diagram.geometry.cards) == 3
    user.press("Right")
    assert len(user.diagram.geometry.cards) == 10


def test_a_call_unfolds_to_its_ports_and_steps_without_changing_the_file(user):
    user.open("conjugate_gradient")
    look = user.opened(user.find(mm.Call)).look
    assert [row.name for row in look.rows] == ["x", "y", "result"]
    assert look.lines == ("partial = partial_dots(x, y)", "result = total(partial)")
    assert not user.window.isWindowModified()


def test_in_a_long_routine_lanes_keep_their_names_and_a_pasted_step_comes_into_view(user):
    copy = kernel("copy", "in float32 x[n]; out float32 y[n]")
    members = "int64 n = 4; input float32 b0[n] = i; " + "; ".join(
        f"temporary float32 b{k}[n]" for k in range(1, 31)
    )
    user.open(model(routine("f", members, *(launch(copy, x=f"b{k}", y=f"b{k + 1}") for k in range(30)))))
    user.canvas.fit(readable=True)
    assert (
        user.canvas.transform().m11(),
        len({lane.axis for lane in user.diagram.geometry.lanes.values()}),
    ) == (1, 3)
    user.click(user.title(user.session.routine.steps[0]))
    user.press("Ctrl+C", "Esc", "Ctrl+V")
    last = user.session.routine.steps[-1]
    assert user.canvas.viewport().rect().contains(user.canvas.mapFromScene(user.title(last)))
    first = user.find(mm.Buffer, "b0")
    top = user.canvas.mapFromScene(user.handle(first))
    user.click(user.canvas.mapToScene(top.x() + 4, 14))
    assert user.session.selection == [first]


def test_a_rectangle_selects_and_paste_brings_the_kernel_to_another_model(user):
    user.open("custom_dot")
    first = user.node(user.find(mm.Launch))
    user.drag(QPointF(first.right - 40, first.y - 10), QPointF(first.right - 20, first.y + 10))
    user.press("Ctrl+C")
    user.open(blank_application("other"))
    user.canvas.setFocus()
    user.press("Ctrl+V")
    application = user.session.application
    assert [each.name for each in (*application.kernels, *application.functions)] == [
        "partial_dots",
        "block_sum",
    ]
    assert ([each.name for each in user.session.routine.buffers], user.problems()) == (
        ["x", "y", "partial"],
        [],
    )
    user.press("Ctrl+D")
    assert (user.order(), len(application.kernels)) == (["partial_dots"] * 2, 1)


def test_a_call_opens_its_routine_and_breadcrumbs_lead_back(user):
    user.open("conjugate_gradient")
    user.double_click(user.title(user.find(mm.Call)))
    crumbs = user.window.breadcrumbs
    assert [button.text() for button in crumbs.buttons] == ["solve", "dot"]
    user.push(crumbs.buttons[0])
    assert user.session.routine.name == "solve"


def test_one_action_makes_the_inferred_copies_explicit(user):
    user.open("custom_heat2d")
    assert user.ghosts() == ["u to GPU 192 KiB", "u to CPU 192 KiB"]
    user.press("Ctrl+T")
    assert [type(step) for step in user.session.routine.steps] == [mm.Transfer, mm.Loop, mm.Transfer]
    assert (user.ghosts(), user.problems()) == ([], [])


def test_find_searches_code_and_notes(user):
    user.open("conjugate_gradient")
    user.press("Ctrl+F")
    user.type("iterations + 1")
    user.press("Return")
    assert user.session.selection == [user.find(mm.Assign)]
    user.window.activateWindow()
    user.add("note")
    assert isinstance(user.session.selection[0], mm.Note)


def test_the_minimap_shows_when_needed_and_moves_the_view(user):
    user.open("conjugate_gradient")
    minimap = user.canvas.minimap
    assert not minimap.isVisible()
    user.press(*["Ctrl+="] * 5)
    before = user.canvas.mapToScene(0, 0)
    user.qtbot.mouseClick(minimap, LEFT, pos=minimap.rect().bottomRight() * 0.9)
    assert minimap.isVisible()
    assert user.canvas.mapToScene(0, 0).y() > before.y() + 100


def test_making_a_called_routine_explicit_asks_first(user):
    user.open("conjugate_gradient")
    user.double_click(user.title(user.find(mm.Call)))
    user.settle()
    user.press("Ctrl+T")
    assert not user.window.isWindowModified()
    user.push(user.window.banner.buttons["Make Explicit"])
    assert user.session.routine.transfers is mm.TransferMode.EXPLICIT


def test_the_line_shows_where_a_buffer_is_in_each_arm_of_a_branch(user):
    steps = branch("n > 1", [launch(kernel("k", "inout int8 u[n]"))], [task("t", "inout int8 u[n]")])
    user.open(model(routine("f", "int64 n = 2; inout int8 u[n] = 0", steps)))
    segments = user.diagram.findings.segments(user.node(user.find(mm.Buffer)))

    def sides_above(step):
        return next(sides for top, bottom, sides in segments if top < user.node(step).y < bottom)

    assert sides_above(user.find(mm.Launch)) == {"host", "device"}
    assert sides_above(user.find(mm.HostTask)) == {"host"}


def test_an_assignment_is_added_connected_and_renamed(user):
    user.open(model(routine("f", "output int64 count = 0; input int64 row[2] = i")))
    user.add("assign")
    step, count = user.find(mm.Assign), user.find(mm.Buffer, "count")
    assert user.problems() == ["incomplete"]
    user.drag(user.port(step, "buffer"), user.title(count))
    user.click(user.title(step))
    user.enter(step, "value", "count + 1")
    assert user.problems() == []
    user.click(user.title(count))
    user.enter(count, "name", "turns")
    assert user.node(step).look.statement == ("turns = turns + 1",)
    assert [(tap.reads, tap.writes) for tap in user.node(step).taps] == [(True, True)]
    user.click(user.title(count))
    user.press("Del")
    assert (user.order(), step.buffer) == (["Assign"], None)
