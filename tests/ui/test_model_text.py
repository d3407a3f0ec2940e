"""The Text panel."""

import pytest
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QMessageBox

from mdd_gpu import metamodel as mm
from mdd_gpu.model.layout import Place
from mdd_gpu.model.loading import load, loads
from mdd_gpu.model.notation.writing import write
from mdd_gpu.model.saving import dumps, save
from mdd_gpu.model.tree import walk
from mdd_gpu.ui.editing.renaming import rename
from mdd_gpu.ui.editing.transaction import Transaction
from mdd_gpu.ui.panels import model_text
from mdd_gpu.ui.text.applying import apply_text
from mdd_gpu.ui.text.reading import read, written_out
from support.editor import LEFT, PLAIN
from support.wild_models import wild_model

Button = QMessageBox.StandardButton
MODEL = """model m format 2;

use "mdd-gpu:patterns.mdd";

map scale(in x: float32, out y: float32, a: float32) { y = a * x; }

routine main(in u: float32[n], out v: float32[n]) {
    temp w: float32[n];
    // why
    scale(u, w, 2) tags("by=ada");
    scale(w, v, 3);
}
"""


@pytest.fixture
def path(tmp_path):
    save(loads(MODEL.encode()).application, tmp_path / "m.mddgpu")
    return tmp_path / "m.mddgpu"


class Typist:
    def __init__(self, user):
        self.user, self.session, self.panel = user, user.session, user.window.texts.model_text
        self.text = self.panel.text

    def select(self, words):
        self.text.setFocus()
        self.user.press("Ctrl+Home", "Ctrl+F")
        self.user.type(words)
        self.user.press("Esc")
        assert self.text.textCursor().selectedText() == words

    def type_over(self, words, new):
        self.select(words)
        self.user.type(new)
        self.text.completion.choices.hide()
        self.user.window.activateWindow()  # off screen, a list of completions takes that away
        QTest.qWait(1)

    def pause(self):
        self.user.wait_for(lambda: not self.session.text_draft or self.panel.notice.isVisible())

    def marked(self):
        lines = self.text.code.split("\n")
        return [lines[number - 1].strip() for marked in self.text.marked_lines for number in marked]


@pytest.fixture
def typist(user, path):
    user.window.filing.open(path)
    user.press("Ctrl+Shift+T")
    yield Typist(user)
    user.window.filing.save()


def test_an_edit_changes_only_what_differs_and_is_one_undo(user, typist):
    session, before = user.session, user.content()
    elements, first = list(walk(session.application)), session.routine.steps[0]
    assert typist.text.code == MODEL
    typist.type_over("w, 2)", "w, 5)")
    typist.pause()
    assert (list(walk(session.application)), session.selection) == (elements, [first])
    assert session.touched == {first.arguments[0]}
    assert user.content() == before.replace(b'value="2"', b'value="5"')
    user.press("Ctrl+Z")
    user.wait_for(lambda: typist.text.code == MODEL)
    assert (user.content(), user.window.isWindowModified()) == (before, False)


def test_the_text_and_the_selection_follow_the_diagram_and_the_other_way(user, typist):
    first, second = user.session.routine.steps
    user.click(user.title(second))
    assert typist.marked() == ["scale(w, v, 3);"]
    user.press("Alt+Up")
    user.wait_for(lambda: "scale(w, v, 3);\n    // why" in typist.text.code)
    assert typist.marked() == ["scale(w, v, 3);"]
    for line, wanted in ((11, first), (8, user.find(mm.Buffer, "w")), (5, user.find(mm.Kernel))):
        block = typist.text.document().findBlockByNumber(line - 1)
        at = typist.text.blockBoundingGeometry(block).translated(typist.text.contentOffset()).center()
        QTest.mouseClick(typist.text.viewport(), LEFT, PLAIN, at.toPoint())
        assert user.session.selection == [wanted]


def test_elements_outlast_a_rename_in_steps_and_a_cut_and_paste(user, typist):
    session, buffer, (first, second) = user.session, user.find(mm.Buffer, "w"), user.session.routine.steps
    session.edit("Move", lambda edit: edit.place(second, Place(40, 0)))
    for old, new in (("temp w", "temp t"), ("u, w", "u, t"), ("(w, v", "(t, v")):
        typist.type_over(old, new)
        typist.panel.commit()
    assert (buffer.name, user.problems()) == ("t", [])
    user.press("Home", "Shift+Down", "Ctrl+X")
    typist.pause()
    assert list(session.routine.steps) == [first]
    user.press("Up", "Up", "Ctrl+V")
    typist.pause()
    assert (list(session.routine.steps), session.places[second]) == ([second, first], Place(40, 0))
    assert second.bindings[0].buffer is buffer


def test_a_library_can_be_named_and_used_in_one_edit(user, typist, path):
    path.with_name("lib.mdd").write_text("map halve(in x: float32, out y: float32) { y = x / 2; }")
    before = user.content()
    QApplication.clipboard().setText(
        MODEL.replace("mdd-gpu:patterns.mdd", "lib.mdd").replace("scale(w, v, 3)", "halve(w, v)")
    )
    user.press("Ctrl+A", "Ctrl+V")
    typist.pause()
    kernel = user.session.routine.steps[1].kernel
    assert (kernel.body, user.session.holds(kernel)) == ("y = x / 2;", True)
    assert "dangling-reference" not in user.problems()
    user.press("Ctrl+Z")
    assert user.content() == before


def test_mistakes_of_both_kinds_are_shown_in_place(user, typist):
    typist.type_over("a * x", "a * q")
    typist.pause()
    user.settle()
    assert [mark.cursor.selectedText() for mark in typist.text.extraSelections()] == ["q"]
    before = user.content()
    typist.type_over("temp w", "tmep w")
    typist.pause()
    assert [mark.cursor.selectedText() for mark in typist.text.extraSelections()] == ["tmep"]
    assert "did you mean 'temp'" in typist.text.problems[0].message
    assert user.content() == before
    user.press("Ctrl+4")
    user.push(user.window.texts.stuck_button)
    user.push(typist.panel.notice.buttons["Discard"])
    assert not user.window.texts.stuck_button.isVisible()
    assert "temp w" in typist.text.code
    user.press("Ctrl+Z")
    assert "tmep w" in typist.text.code


def test_text_with_a_mistake_stays_through_diagram_edits_and_is_merged_with_them(user, typist):
    session, buffer = user.session, user.find(mm.Buffer, "w")
    typist.type_over("v, 3);", "v, 3); scale(w, v, 7;")
    user.canvas.setFocus()
    session.edit("Rename", lambda edit: rename(edit, buffer, "half"))
    QTest.qWait(20)
    assert "scale(w, v, 7;" in typist.text.code
    typist.type_over("7;", "7);")
    typist.panel.commit()
    assert "    scale(half, v, 3);\n    scale(half, v, 7);\n" in typist.text.code
    assert session.routine.steps[2].bindings[0].buffer is buffer


def test_a_conflict_with_the_diagram_keeps_both_values(user, typist):
    argument = user.session.routine.steps[1].arguments[0]
    typist.type_over("v, 3);", "v, 44;")
    user.session.edit("Set", lambda edit: edit.set(argument, "value", "55"))
    typist.type_over("44;", "44);")
    typist.panel.commit()
    assert "merge-conflict" in user.problems()
    assert "44" in typist.text.code
    assert "55" in typist.text.code


def test_text_with_a_mistake_outlasts_a_crash_a_close_and_a_reload(start_editor, path):
    user = start_editor()
    user.window.filing.open(path)
    user.press("Ctrl+Shift+T")
    Typist(user).type_over("v, 3);", "v, 9;")
    assert user.window.isWindowModified()
    user.wait_for(user.window.filing.recovery.file.exists)
    user.window.filing.recovery.release()  # as the end of its process would
    user.session.text_draft = None

    after_crash = start_editor()
    after_crash.window.filing.offer_recovery()
    after_crash.push(after_crash.window.banner.buttons["Recover"])
    assert "v, 9;" in Typist(after_crash).text.code
    after_crash.answering(Button.Save)
    assert after_crash.window.close()
    assert write(load(path).application) == MODEL

    typist = Typist(reopened := start_editor())
    reopened.window.filing.open(path)
    assert (typist.panel.notice.isVisible(), reopened.window.isWindowModified()) == (True, False)
    save(loads(MODEL.replace("w, 2", "w, 8").encode()).application, path)
    reopened.wait_for(lambda: b'value="8"' in reopened.content())
    typist.type_over("9;", "9);")
    reopened.press("Ctrl+S")
    assert write(load(path).application) == MODEL.replace("w, 2", "w, 8").replace("v, 3", "v, 9")
    assert [file.name for file in path.parent.glob("m.*")] == ["m.mddgpu"]


@pytest.mark.parametrize("content", [b"{", b"[]", b'{"text": 1, "base": ""}', b"\xff"])
def test_a_draft_that_cannot_be_read_is_named_and_kept(user, path, content):
    path.with_name("m.mddgpu.draft").write_bytes(content)
    user.window.filing.open(path)
    assert "m.mddgpu.draft" in user.window.banner.label.text()
    user.press("Ctrl+S")
    assert path.with_name("m.mddgpu.draft.bak").read_bytes() == content


def test_the_hidden_panel_does_no_work(user, path, monkeypatch):
    monkeypatch.setattr(model_text, "written_out", None)
    user.window.filing.open(path)
    user.click(user.title(user.session.routine.steps[1]))
    user.press("Del")
    QTest.qWait(20)
    monkeypatch.undo()
    user.press("Ctrl+Shift+T")
    assert Typist(user).text.code == MODEL.replace("    scale(w, v, 3);\n", "")


@pytest.mark.parametrize("seed", range(8))
def test_any_model_becomes_any_text_and_undo_gives_it_back(seed):
    application = wild_model(seed)
    edit, before = Transaction(application, {}), dumps(application)
    history = [written_out(application, None)]
    apply_text(edit, read(history[0].text, application, None), history)
    assert edit.operations == []
    for text in (write(wild_model(seed + 100)), history[0].text):
        wanted = read(text, application, None)
        apply_text(edit, wanted, history)
        assert dumps(application) == dumps(wanted.document.application)
        history.insert(0, wanted)
    edit.roll_back()
    assert dumps(application) == before
