import os

import numpy as np
import pytest
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QLabel

from mdd_gpu import metamodel as mm
from mdd_gpu.data.formats.tables import encode as as_csv
from mdd_gpu.metamodel import reflect
from mdd_gpu.metamodel.reflect import Kind
from mdd_gpu.model.tree import walk
from mdd_gpu.ui.theme import plain_tip
from mdd_gpu.ui.workers.resources import occupancy
from support import showcase
from support.editor import LEFT
from support.models import kernel, launch, model, routine


def test_every_feature_of_every_element_has_a_field_with_help_from_the_metamodel(user):
    user.window.properties.is_unfolded = True
    for make in (showcase.particles, showcase.control):
        user.open(make())
        for element in {type(each): each for each in walk(user.session.application)}.values():
            user.session.select([element])
            user.window.properties.refresh()
            for feature in reflect.features(type(element)).values():
                if feature.type_name == "Code":
                    assert (user.window.body.element, user.window.body.feature) == (element, feature.name)
                elif feature.kind is not Kind.CHILDREN:
                    assert user.window.properties.fields[element, feature.name].widget.toolTip() == plain_tip(
                        feature.doc
                    )
        assert not user.window.isWindowModified()


def test_renaming_in_the_form_updates_the_body_and_a_bad_name_is_put_back(user):
    user.open("custom_saxpy")
    user.click(user.title(user.find(mm.Launch)))
    port = user.find(mm.Port, "x")
    user.enter(port, "name", "source")
    assert user.window.body.text.toPlainText() == "z[i] = a * source[i] + y[i];"
    user.enter(port, "name", "class")
    assert (port.name, user.focus().text()) == ("source", "source")
    assert "C++ keyword" in user.window.statusBar().currentMessage()
    user.press("Ctrl+Z")
    assert user.window.body.text.toPlainText() == "z[i] = a * x[i] + y[i];"


def test_the_body_completes_indents_underlines_and_undoes(user):
    user.open("heat2d")
    before = user.content()
    user.double_click(user.title(user.find(mm.Launch)))
    user.press("Ctrl+End", "Return")
    user.type("if (alp")
    user.press("Tab")
    user.type(" < 0) {")
    user.press("Return")
    user.type("oops;")
    user.press("Return")
    user.type("}")
    assert user.find(mm.Kernel).body.endswith("\nif (alpha < 0) {\n    oops;\n}")
    assert user.problems() == ["body"]
    assert [mark.cursor.selectedText() for mark in user.window.body.text.extraSelections()] == ["oops"]
    while user.session.undo_stack.canUndo():
        user.press("Ctrl+Z")
    assert user.content() == before
    assert user.window.body.text.toPlainText() == user.find(mm.Kernel).body


def test_a_problem_is_a_badge_and_a_click_goes_to_its_line(user):
    broken = kernel("k", "in float32 x[n]", "\nx[i] = 1;")
    user.open(model(routine("f", "inout float32 x[4] = 0", launch(broken))))
    assert user.badges(user.find(mm.Launch)).count("error") == 1
    user.press("Ctrl+8")
    user.click_row(user.window.problems.list, 0)
    assert (user.window.body.element, user.window.body.text.textCursor().blockNumber()) == (broken, 1)
    user.press("Ctrl+.")
    assert (user.problems(), user.badges(user.find(mm.Launch))) == ([], [])


def test_generated_code_and_the_selection_follow_each_other(user):
    user.open("custom_heat2d")
    user.window.show_dock("Code")
    code = user.window.code
    user.click(user.title(user.find(mm.Swap)))
    lines = code.text.code.split("\n")
    assert [lines[number - 1].strip() for marked in code.text.marked_lines for number in marked] == [
        "d_u.swap(d_next);"
    ] * 2  # for host arrays, and for device memory
    line = code.text.document().find("launch_diffuse")
    user.qtbot.mouseClick(code.text.viewport(), LEFT, pos=code.text.cursorRect(line).center())
    assert user.session.selection == [user.find(mm.Launch)]
    code.target.setCurrentText("pycuda")
    user.settle()
    assert code.file.findText("heat2d_gpu.py") >= 0
    assert user.window.run_panel.target.currentText() == "pycuda"


def test_nvrtc_tells_what_a_kernel_uses(user):
    if not os.environ.get("CI"):
        pytest.importorskip("cuda.bindings.nvrtc")
    user.open("matmul")
    user.double_click(user.title(user.find(mm.Launch)))
    user.settle()
    assert " registers · 2 KiB shared · no spills · " in user.window.body.resources.text()


@pytest.mark.parametrize(
    ("threads", "registers", "shared", "warps"),
    [
        (256, 32, 0, 64),
        (256, 33, 0, 48),
        (1024, 64, 0, 32),
        (32, 16, 0, 32),
        (128, 16, 48 * 1024, 16),
        (96, 255, 0, 6),
    ],
)
def test_occupancy(threads, registers, shared, warps):
    assert occupancy(threads, registers, shared) == warps / 64


def test_structs_are_saved_as_columns():
    assert as_csv(np.array([(1, (0.1, 2))], [("a", "u8"), ("b", "f4", 2)])) == b"1,0.1,2\n"


def running(body):
    return model(routine("f", "output float32 z[64]", launch(kernel("k", "out float32 z[n]", body))))


def test_a_forgotten_input_is_refused_until_its_initialiser_is_asked_for(user, tmp_path):
    user.window.filing.open_example("saxpy")
    user.window.show_dock("Run Panel")
    panel = user.window.run_panel
    panel.target.setCurrentText("cpu")
    np.save(tmp_path / "x.npy", np.zeros(3, np.float32))
    panel.entries[user.find(mm.Buffer, "x")].setText(str(tmp_path / "x.npy"))
    assert (
        "'y' is not given, although others are; use a file in the Run panel's field y, or Init" in user.run()
    )
    panel.init_boxes[user.find(mm.Buffer, "y")].click()
    assert user.run().startswith("Done")


def test_a_crashing_kernel_becomes_a_problem_on_its_line(user):
    user.open(running("z[i] = 0;\nz[i + n + int(z[i])] = 1;"))
    assert user.run().startswith(
        "Failed: kernel 'k', body line 2: block (0, 0, 0), thread (0, 0, 0) of k: a write to z[64]"
    )
    assert user.badges(user.find(mm.Launch)).count("error") == 1
    user.press("Ctrl+8")
    user.click_row(user.window.problems.list, 0)
    assert user.window.body.text.textCursor().blockNumber() == 1


def test_stop_ends_a_kernel_that_never_would(user):
    user.open(running("for (;;) ((volatile float *)z)[i] = 0;"))
    panel = user.window.run_panel
    user.press("F5")
    user.wait_for(lambda: panel.status.text().startswith("Running"))
    user.push(panel.stop_button)
    user.wait_for(lambda: not panel.client.running)
    assert (panel.status.text(), panel.run_button.isEnabled()) == ("Stopped.", True)


def test_the_checks_start_again_after_their_process_dies(user):
    user.open("custom_saxpy")
    user.session.analyst.process.kill()
    user.session.analyst.process.waitForFinished()
    user.click(user.title(user.find(mm.Launch)))
    user.press("Del")
    assert user.problems() == ["never-written"]


def test_names_and_notes_are_never_markup(user):
    markup = "<b>bold</b><img src=x>"
    made = model(routine("f", "", launch(kernel(markup, "", doc=markup))), name=markup)
    user.open(made)
    user.click(user.title(user.find(mm.Launch)))
    user.run()
    labels = [label for label in user.window.findChildren(QLabel) if "<b>" in label.text()]
    assert labels
    assert all(label.textFormat() == Qt.TextFormat.PlainText for label in labels)
    user.window.show_dock("Problems")
    assert "<b>" not in user.window.problems.list.item(0).toolTip() + plain_tip(markup)


def test_the_start_page_opens_examples_and_the_window_remembers(start_editor, tmp_path):
    first = start_editor()
    first.click_row(first.window.start_page.examples, 0)
    assert first.session.application.name == "prefix_sum"  # the shortest
    first.window.menus.actions["Dark"].trigger()
    first.push(first.window.panels.buttons["Code"])
    first.window.filing.save_as(tmp_path / "mine.mddgpu")
    first.window.close()
    second = start_editor()
    second.click_row(second.window.start_page.recent, 0)
    assert second.session.path == tmp_path / "mine.mddgpu"
    assert second.window.palette().window().color().lightness() < 80
    assert [name for name, dock in second.window.docks.items() if dock.isVisible()] == ["Code"]


def test_a_new_note_takes_what_is_typed_at_once_and_escape_takes_a_name_back(user):
    user.open("custom_saxpy")
    user.add("note")
    user.type("hello there")
    assert (user.find(mm.Note).doc, user.session.undo_stack.count()) == ("hello there", 2)
    user.click(user.title(user.find(mm.Launch)))
    user.press("F2")
    user.type("oops")
    user.press("Esc", "Tab")
    assert user.find(mm.Kernel).name == "saxpy"


def test_findings_are_problems_and_a_profile_is_drawn_until_the_next_edit(user):
    user.open("custom_saxpy")
    session, panel, diagram = user.window.session, user.window.run_panel, user.window.canvas.diagram
    saxpy = user.find(mm.CustomKernel, "saxpy")
    session.edit(
        "Edit",
        lambda edit: edit.set(
            saxpy, "body", "z[i] = x[i * 64 % n];\nconst float v = y[i]; z[v != v] = v + i;"
        ),
    )
    user.window.show_dock("Run Panel")
    panel.profile.click()
    assert "The sanitizer found 1 error; see Problems. It watched every block" in user.run()
    user.wait_for(lambda: session.is_current)
    found = [(each.code, each.body_line) for each in user.window.problems.shown if each.body_line]
    assert ("race", 2) in found
    assert ("uncoalesced", 1) in found
    kernel = user.find(mm.Kernel)
    assert dict(diagram.findings.facts.figures[kernel])["read · written"] == "781 KiB · 781 KiB"
    assert "z to CPU 391 KiB" in user.ghosts()
    session.undo_stack.undo()
    user.wait_for(lambda: session.is_current)
    assert not diagram.findings.facts.figures
    assert not user.window.problems.shown
