"""Seeing a run's data in the editor, with mouse and keys."""

import numpy as np
import pytest
from PIL import Image
from PySide6.QtCore import QPoint, QPointF, Qt
from PySide6.QtGui import QWheelEvent
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QFileDialog, QMessageBox

from mdd_gpu import Model
from mdd_gpu import metamodel as mm
from mdd_gpu.cli import main
from mdd_gpu.data.frames import Frame
from mdd_gpu.ui.data.colouring import NAN
from mdd_gpu.ui.data.measures import difference
from mdd_gpu.ui.data.saving import COLOURED, LEVELS, STRETCHED
from mdd_gpu.ui.data.viewer import Viewer
from mdd_gpu.ui.session import Probe

GROW = """
model grow format 2;
map scale(in x: float32, out y: float32, by: float32) { y = by * x; }
map add(in x: float32, inout y: float32) { y += x; }
routine grow(in x: float32[4, 5] = 5 * i + j, out u: float32[4, 5] = 0, by: float32 = 2, steps: int64 = 3) {
    temp scaled: float32[4, 5];
    scale(x, scaled, by);
    repeat steps as t { first: twice(scaled, u); }
    if steps < 0 { last: twice(x, u); }
    other: twice(x, u);
}
routine twice(in x: float32[4, 5], inout u: float32[4, 5]) { repeat 2 as k { add(x, u); } }
"""
X = np.arange(20, dtype=np.float32).reshape(4, 5)


@pytest.fixture
def grower(user):
    user.open(Model.parse(GROW).application)
    user.window.run_panel.target.setCurrentText("cpu")
    return user


def finish(user):
    """Returns what the run has built."""
    said = []
    client = user.window.run_panel.client
    client.progressed.connect(said.append)
    user.wait_for(lambda: not client.running)
    client.progressed.disconnect(said.append)
    QTest.qWait(1)
    return [words for words in said if words.startswith("building")]


def look(user, buffer, after):
    user.canvas.fit()
    user.click(user.handle(user.find(mm.Buffer, buffer), after and user.find(mm.Step, after)))
    return finish(user)


def enter(widget, text):
    widget.setFocus()
    widget.selectAll()
    QTest.keyClicks(widget, text)
    QTest.keyClick(widget, Qt.Key.Key_Return)


def choose(choice, text):
    choice.setFocus()
    for _ in range(choice.count()):
        QTest.keyClick(choice, Qt.Key.Key_Up)
    for _ in range(choice.findText(text)):
        QTest.keyClick(choice, Qt.Key.Key_Down)
    assert choice.currentText() == text


def test_one_build_shows_every_lane_at_every_step_and_iteration(grower):
    data, runs = grower.window.data, grower.window.run_panel.runs
    grower.click(grower.title(grower.find(mm.Launch, "scale")))
    grower.press("F4")
    assert finish(grower)
    assert (data.buffer.currentText(), data.where.text()) == ("scaled", "after scale")
    assert np.array_equal(grower.result(), 2 * X)
    assert not look(grower, "scaled", None)
    assert data.message.text() == "scaled holds nothing here."
    assert not look(grower, "u", "last")
    assert (data.message.text(), data.viewer.isVisible()) == ("The run never gets here.", False)

    grower.session.run_entries[grower.find(mm.Parameter, "steps")] = "3000"
    assert not look(grower, "u", "first")
    assert data.playback.count.text() == "751 of 3,000"
    assert np.array_equal(grower.result(), 4 * 3000 * X)
    (box,) = data.playback.boxes.values()
    enter(box, "8")
    assert not runs.client.running
    assert np.array_equal(grower.result(), 4 * 9 * X)
    enter(box, "1001")
    assert not finish(grower)
    assert np.array_equal(grower.result(), 4 * 1002 * X)
    enter(box, "5000")
    finish(grower)
    assert (data.remark.text(), box.value()) == ("The run never gets here in that iteration.", 2999)
    enter(box, "1001")
    assert not data.remark.isVisible()
    assert not look(grower, "x", "first")
    assert not look(grower, "u", "first")
    assert (box.value(), grower.result()[0, 1]) == (1001, 4 * 1002)
    enter(box, "2999")

    grower.push(data.playback.play_button)
    grower.wait_for(lambda: 8 < box.value() < 2999)
    grower.push(data.playback.play_button)
    assert np.array_equal(grower.result(), 4 * (box.value() + 1) * X)
    iteration = box.value()
    choose(data.buffer, "scaled")
    finish(grower)
    assert (grower.session.probe.buffer.name, box.value()) == ("scaled", iteration)
    assert np.array_equal(grower.result(), 2 * X)


def test_a_called_routine_is_run_by_its_caller_and_seen_in_that_call(grower):
    window, add = grower.window, grower.find(mm.Launch, "add")
    inner_u = add.bindings[1].buffer
    window.activate(grower.find(mm.Call, "other"))
    assert grower.run().startswith("Done")
    assert window.run_panel.caller.text() == "Runs grow, which calls twice."
    assert np.array_equal(grower.result(), 14 * X)
    grower.session.look_at(Probe(inner_u, add))
    finish(grower)
    assert [frame.load()[0, 1] for frame in window.data.playback.frames] == [13, 14]

    window.go_back()
    window.activate(grower.find(mm.Call, "first"))
    grower.session.select([add])
    grower.press("Shift+F4")
    outer, inner = window.running.dialog.boxes.values()
    outer.setValue(1)
    enter(inner, "0")
    finish(grower)
    assert window.data.where.text() == "after add, in first"
    assert [frame.iterations for frame in window.data.playback.frames] == [(1, 0)]
    assert np.array_equal(grower.result(), 6 * X)
    grower.push(list(window.data.playback.pins.values())[1])
    assert not finish(grower)
    assert [frame.iterations for frame in window.data.playback.frames] == [(1, 0), (1, 1)]

    grower.session.select([add])
    grower.window.commands.delete()
    assert (grower.session.probe, window.data.where.text()) == (None, "at the end")


def test_a_slider_runs_again_without_a_build_and_edits_make_results_stale(grower):
    panel, data, by = grower.window.run_panel, grower.window.data, grower.session.routine.parameters[0]
    assert "ms of wall time" in grower.run()
    assert not data.viewer.difference_button.isEnabled()
    slider = panel.form.sliders[by].slider
    middle = slider.rect().center()
    QTest.mousePress(slider, Qt.MouseButton.LeftButton, pos=middle)
    for x in (middle.x() + 20, slider.width()):
        QTest.mouseMove(slider, QPoint(x, middle.y()))
    QTest.mouseRelease(slider, Qt.MouseButton.LeftButton, pos=QPoint(slider.width(), middle.y()))
    assert not finish(grower)
    assert (panel.entries[by].text(), data.stale.isVisible()) == ("4", False)
    assert np.array_equal(grower.result(), 26 * X)

    panel.entries[by].setFocus()
    panel.entries[by].setText("5")
    assert data.stale.isVisible()
    grower.push(data.again_button)
    finish(grower)
    grower.push(data.viewer.difference_button)
    assert np.array_equal(data.viewer.values, 6 * X)
    assert "19 changed by 0 to 114" in data.viewer.figures.text()

    grower.session.edit("Edit", lambda edit: edit.set(grower.find(mm.Kernel, "add"), "body", "y -= x;"))
    grower.settle()
    assert data.stale.isVisible()
    grower.session.undo_stack.undo()
    grower.settle()
    assert not data.stale.isVisible()

    look(grower, "scaled", "scale")
    grower.push(data.viewer.difference_button)  # which has nothing to compare here
    assert not data.viewer.difference_button.isChecked()


def test_a_changed_input_or_c_file_makes_results_stale(user, tmp_path):
    (header := tmp_path / "by.h").write_text("#define BY 10\n")
    (table := tmp_path / "x.csv").write_text("1\n2\n")
    (path := tmp_path / "m.mdd").write_text(
        "routine m(in x: int32[2], out y: int32) { task t(in x, out y) { *y = BY * x[1]; } }"
    )
    user.window.filing.open(path)
    user.session.application.hostSources.append(header.name)
    user.session.reread_libraries()
    user.window.run_panel.target.setCurrentText("cpu")
    user.session.run_entries[user.find(mm.Buffer, "x")] = table.name
    stale = user.window.data.stale
    for file, text, before in ((table, "1\n30\n", 20), (header, "#define BY 100\n", 300)):
        user.run()
        assert (user.result(), stale.isVisible()) == (before, False)
        file.write_text(text)
        user.wait_for(stale.isVisible)


def test_many_parameters_scroll_and_leave_the_status_in_view(user):
    parameters = ", ".join(f"p{number}: int32 = 1" for number in range(30))
    text = f"model m format 2; routine m(out y: int32, {parameters}) {{ y = p0; }}"
    user.open(Model.parse(text).application)
    panel = user.window.run_panel
    panel.target.setCurrentText("cpu")
    user.run()
    QTest.qWait(50)
    assert user.window.data.isVisible()
    assert panel.status.visibleRegion().boundingRect() == panel.status.rect()
    assert 3 * panel.run_button.height() < panel.form.visibleRegion().boundingRect().height()


def test_run_settings_survive_renames_and_reopening(start_editor, tmp_path):
    first, path = start_editor(), tmp_path / "grow.mdd"
    path.write_text(GROW)
    first.window.filing.open(path)
    first.window.show_dock("Run Panel")
    panel, routine = first.window.run_panel, first.session.routine
    by, x = routine.parameters[0], routine.buffers[0]
    choose(panel.target, "cpu")
    QTest.keyClicks(panel.entries[by], "7")
    QTest.keyClicks(panel.entries[x], "x.npy")
    slider = panel.form.sliders[by]
    first.push(slider.range_button)
    for end, text in zip(slider.ends, ("-1", "9"), strict=True):
        enter(end, text)
    for element, name in ((by, "factor"), (routine, "renamed")):
        first.session.edit("Rename", lambda edit, element=element, name=name: edit.set(element, "name", name))
    assert panel.order().settings == {"factor": "7"}

    def reopened():
        other = start_editor()
        other.window.filing.open(path)
        order = other.window.run_panel.order()
        assert (order.target, order.inputs) == ("cpu", {"x": tmp_path / "x.npy"})
        assert list(other.window.run_panel.form.ranges.values()) == [(-1, 9)]
        other.window.close()
        return order.settings

    assert reopened() == {"by": "7"}
    first.window.filing.save()
    assert reopened() == {"factor": "7"}
    for damaged in ("", "[]", '{"entries": 3}', '{"entries": {}, "ranges": {"routine.renamed": [1]}}'):
        (name,) = (key for key in first.window.settings.allKeys() if key.startswith("runs/"))
        first.window.settings.setValue(name, damaged)
        first.window.filing.open(path)
        assert panel.order().settings == {}


def test_a_library_s_routine_is_seen_and_a_changed_host_source_is_built_again(user, tmp_path):
    (tmp_path / "parts.mdd").write_text(
        "model parts format 2; routine count(inout n: int32) { temp old: int32; old = n; n = old + 1; }"
    )
    (header := tmp_path / "start.h").write_text("#define START 10\n")
    (path := tmp_path / "main.mdd").write_text(
        'model main format 2; use "parts.mdd";'
        "routine main(out n: int32) { task start(out n) { *n = START; } repeat 3 { count(n); } }"
    )
    user.window.filing.open(path)
    user.session.application.hostSources.append("start.h")
    user.session.reread_libraries()
    user.window.run_panel.target.setCurrentText("cpu")
    user.window.activate(user.find(mm.Call))
    count = user.session.routine
    for start in (10, 200):
        header.write_text(f"#define START {start}\n")
        user.session.look_at(Probe(count.buffers[1], count.steps[0]))
        assert finish(user)
        assert user.window.data.viewer.shown.plane.tolist() == [start, start + 1, start + 2]


@pytest.mark.parametrize("target", ["cpu", pytest.param("cuda", marks=pytest.mark.slow)])
def test_an_imported_program_s_array_is_seen_in_each_call(user, tmp_path, target):
    (source := tmp_path / "steps.c").write_text(
        """#include <stdio.h>
        static void grow(int *a, int n, int by) {
            for (int i = 0; i < n; i++) a[i] += by * i;
        }
        int main(void) {
            int a[4] = {0};
            for (int by = 1; by < 4; by++) { grow(a, 4, by); printf("%d\\n", a[3]); }
        }
        """
    )
    assert main(["import", str(source), "-o", str(tmp_path / "gpu")]) == 0
    user.window.filing.open(tmp_path / "gpu/steps.mddgpu")
    user.window.run_panel.target.setCurrentText(target)
    user.session.look_at(Probe(user.find(mm.Buffer, "a"), user.find(mm.Launch)))
    finish(user)
    playback = user.window.data.playback
    assert [frame.load().tolist() for frame in playback.frames] == [
        [0, 1, 2, 3],
        [0, 3, 6, 9],
        [0, 6, 12, 18],
    ]
    ((box, pin),) = zip(playback.boxes.values(), playback.pins.values(), strict=True)
    enter(box, "1")
    user.push(pin)
    assert not finish(user)
    assert (box.accessibleName(), [frame.iterations for frame in playback.frames]) == ("call", [(1,)])


def test_a_run_ends_at_the_point_unless_that_would_cut_a_file_short(user, tmp_path):
    text = "model m format 2; routine m(out u: int32) { u = 5; task later(in u) { %s } }"
    writing = f'FILE *file = fopen("{tmp_path}/log", "w"); fprintf(file, "%d", *u); fclose(file);'
    for body in ("for (volatile int never = 1; never;) {}", writing):
        user.open(Model.parse(text % body).application)
        user.window.run_panel.target.setCurrentText("cpu")
        user.session.look_at(Probe(user.find(mm.Buffer), user.find(mm.Assign)))
        finish(user)
        assert user.result() == 5
    assert (tmp_path / "log").read_text() == "5"


def test_frames_up_to_a_crash_are_shown(user):
    text = """
    model crash format 2;
    routine crash(out u: int32 = 0) { repeat 9 { u = u + 1; task stop(in u) { if (*u == 4) abort(); } } }
    """
    user.open(Model.parse(text).application)
    user.window.run_panel.target.setCurrentText("cpu")
    user.session.look_at(Probe(user.find(mm.Buffer), user.find(mm.Assign)))
    finish(user)
    data = user.window.data
    assert data.remark.text().startswith("The run failed later")
    assert (data.viewer.view.currentText(), data.viewer.shown.plane.tolist()) == ("History", [1, 2, 3, 4])


@pytest.fixture
def show(qtbot, no_unanswered_dialog, tmp_path):
    qtbot.addWidget(viewer := Viewer())
    viewer.resize(500, 500)
    viewer.show()

    def show_array(array, extents=()):
        np.save(path := tmp_path / f"{len(list(tmp_path.iterdir()))}.npy", array)
        frame = Frame.of_result(path)
        viewer.show_frame(frame, [frame], [], object(), extents)
        QTest.qWait(1)
        viewer.grab()
        return viewer

    return show_array


def point_at(plot, x, y):
    at = plot.view.mapFromScene(plot.box.mapViewToScene(QPointF(x, y)))
    QTest.qWait(20)  # pyqtgraph drops moves that come quickly
    QTest.mouseMove(plot.view.viewport(), at)
    return at


def turn_wheel(plot, at, notches):
    port, plain = plot.view.viewport(), (Qt.MouseButton.NoButton, Qt.KeyboardModifier.NoModifier)
    turn = QPoint(), QPoint(0, 120 * notches)
    event = QWheelEvent(at, port.mapToGlobal(at), *turn, *plain, Qt.ScrollPhase.NoScrollPhase, False)
    QApplication.sendEvent(port, event)


def test_a_colour_picture_is_shown_read_zoomed_and_saved_pixel_for_pixel(show, qtbot, tmp_path):
    picture = np.random.default_rng(1).integers(0, 256, (120, 160, 3), np.uint8)
    viewer = show(picture)
    assert viewer.view.currentText() == "Colour"
    assert np.array_equal(viewer.image.image.image, picture)
    at = point_at(viewer.image, 100, 30)
    assert viewer.readout.text() == f"[30, 100] = {', '.join(map(str, picture[30, 100]))}"
    turn_wheel(viewer.image, at, 10)
    assert viewer.image.image.image.shape[1] < 20
    with qtbot.waitSignal(viewer.said):
        viewer.save(tmp_path / "out.png", COLOURED)
    assert np.array_equal(Image.open(tmp_path / "out.png"), picture)
    QTest.mouseDClick(viewer.image.view.viewport(), Qt.MouseButton.LeftButton, pos=at)
    assert viewer.image.image.image.shape == picture.shape


def test_a_matrix_is_saved_in_each_format(show, qtbot, tmp_path):
    viewer = show(X)
    choose(viewer.view, "Table")
    assert viewer.table.model().index(3, 4).data() == "19"
    for name, kind in (("out.npy", ""), ("out.csv", ""), ("levels.png", LEVELS), ("wide.png", STRETCHED)):
        with qtbot.waitSignal(viewer.said):
            viewer.save(tmp_path / name, kind)
    assert np.array_equal(np.load(tmp_path / "out.npy"), X)
    assert np.array_equal(np.loadtxt(tmp_path / "out.csv", delimiter=","), X)
    assert np.array_equal(Image.open(tmp_path / "levels.png"), X)
    assert np.array_equal(Image.open(tmp_path / "wide.png"), np.rint(X * 255 / 19))
    with qtbot.waitSignal(show(X[0]).failed):
        viewer.save(tmp_path / "line.png")


def test_slices_of_a_field_with_nan_and_infinity(show):
    cells = np.zeros((2, 6, 7, 8), [("id", "i4"), ("state", [("heat", "f8")])])
    heat = cells["state"]["heat"]
    heat[...] = np.arange(heat.size).reshape(heat.shape)
    heat[1, 4, 2, 3], heat[0, 0, 0, 1] = np.nan, np.inf
    viewer = show(cells, ["2", "nz", "ny", "nx"])
    choose(viewer.field, "state.heat")
    assert viewer.figures.text().endswith("0 to 671, mean 335.6, 1 NaN, 1 infinite")
    for axis, position in ((0, "1"), (1, "4")):
        enter(viewer.slicer.boxes[axis], position)
    assert tuple(viewer.image.image.image[2, 3]) == NAN
    point_at(viewer.image, 5, 2)
    assert viewer.readout.text() == f"[1, 4, 2, 5] = {heat[1, 4, 2, 5]:.0f}"
    choose(viewer.slicer.axes, "nz × nx")
    enter(viewer.slicer.boxes[2], "6")
    assert np.array_equal(viewer.shown.plane, heat[1, :, 6, :])


def test_the_difference_of_structs_has_every_field(show, qtbot, tmp_path):
    old = np.zeros(3, [("x", "f4"), ("id", "u8"), ("v", "f4", 2)])
    new = old.copy()
    old["id"], new["v"] = 5, 2
    viewer = show(old)
    np.save(path := tmp_path / "new.npy", new)
    frame, previous = Frame.of_result(path), Frame.of_result(tmp_path / "0.npy")
    viewer.show_frame(frame, [frame], [previous], object(), ())
    QTest.mouseClick(viewer.difference_button, Qt.MouseButton.LeftButton)
    assert viewer.figures.text() == "struct[3] · x: as in the last run"
    assert viewer.table.model().index(2, 1).data() == "-5"
    with qtbot.waitSignal(viewer.said):
        viewer.save(tmp_path / "out.npy")
    saved = np.load(tmp_path / "out.npy")
    assert [saved[name].tolist() for name in ("x", "id", "v")] == [[0] * 3, [-5] * 3, [[2, 2]] * 3]


def test_a_name_with_no_ending_replaces_no_file_unasked(show, user, tmp_path, monkeypatch):
    (kept := tmp_path / "kept.csv").write_text("mine")
    monkeypatch.setattr(QFileDialog, "getSaveFileName", lambda *_: (str(tmp_path / "kept"), "Table (*.csv)"))
    viewer = show(X)
    asked = user.answering(QMessageBox.StandardButton.No)
    viewer.ask_and_save("x")
    assert (asked, kept.read_text()) == ([f"Replace {kept}?"], "mine")


def test_the_labels_of_a_small_image_do_not_touch(show):
    axis = show(np.zeros((96, 104))).image.axes[1]
    for pixels in (60, 300, 900):
        ((step, _),) = axis.tickValues(-100, 200, pixels)
        assert 20 < step * pixels / 300 < 120


def test_a_long_line_keeps_its_spikes(show):
    values = np.zeros(3_000_000, np.float32)
    values[1_234_567], values[2_000_001] = 9, np.nan
    line = show(values).line
    x, y = line.line.getData()
    assert (len(x), np.nanmax(y), len(line.odd.data)) == (2000, 9, 1)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "array",
    [
        np.zeros((0, 3)),
        np.zeros((3, 0, 3), np.uint8),
        np.float32(np.nan),
        np.full((5, 5), np.nan),
        np.full(20, -np.inf),
        np.full((5, 5), 1e-320),
        np.resize([1, 1 + 2e-16, 1e-320], (9, 3))[:, :2],
        np.resize([0, 1e-320], (5, 5)),
        np.resize([-1.7e308, 1.7e308], (5, 5)),
        np.resize(np.float32([-3e38, 3e38]), (5, 5, 4)),
        np.resize(np.uint64([0, 2**64 - 1]), (1, 40)),
        np.resize([True, False], (1, 1, 1, 30, 3)),
        np.zeros((), [("a", "f4", (2, 30)), ("b", "?")]),
        np.zeros(30, [("a", "f4", 3), ("b", "?")]),
    ],
    ids=lambda array: f"{array.dtype.name}{array.shape}",
)
def test_every_view_takes_odd_arrays(show, array):
    viewer = show(array)
    for view in [viewer.view.itemText(index) for index in range(viewer.view.count())]:
        viewer.view.setCurrentText(view)
        for _ in range(2):
            viewer.log_button.click()
            viewer.grab()
            for notches in (-30, 60):
                for _ in range(10):
                    turn_wheel(viewer.line if view == "Plot" else viewer.image, QPoint(200, 99), notches)
                viewer.grab()
        low, high = viewer.shown.levels
        assert 0 < high - low < np.inf
    assert viewer.array.tobytes() == array.tobytes()


def test_differences_are_exact_for_large_integers_and_zero_for_equal_nans():
    assert difference(np.uint64([2**64 - 1, 0]), np.uint64([2**64 - 2, 3])).tolist() == [1, -3]
    assert difference(np.int8([-128, 127]), np.int8([127, -128])).tolist() == [-255, 255]
    assert difference(np.float32([np.nan, np.inf, 1]), np.float32([np.nan, np.inf, 3])).tolist() == [0, 0, -2]
