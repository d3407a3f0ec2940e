"""The visual comparison of two versions."""

from PySide6.QtCore import Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QFileDialog, QInputDialog

from mdd_gpu import metamodel as mm
from mdd_gpu.model.examples import example_path
from mdd_gpu.model.tree import label
from support.editor import LEFT, PLAIN
from support.tools import need, shell


def compare(user):
    user.press("Ctrl+K")
    return user.window.compare.view


def marks(view):
    return {label(element) or type(element).__name__: kinds for element, kinds in view.marks.items()}


def rows(view):
    return [view.list.item(row).text() for row in range(view.list.count())]


def test_changes_since_saving_are_marked_listed_and_lead_to_the_model(user, tmp_path):
    user.open("conjugate_gradient")
    user.window.filing.save_as(tmp_path / "m.mdd")
    advance, total = user.find(mm.Kernel, "advance"), user.find(mm.Kernel, "total")
    user.session.edit("Edit", lambda edit: edit.set(advance, "body", advance.body.replace("+=", "-=")))
    user.session.edit("Edit", lambda edit: edit.set(total, "doc", "Another text."))
    user.session.edit("Edit", lambda edit: edit.remove(user.find(mm.Launch, "start")))
    user.click(user.title(user.find(mm.Launch, "turn")))
    user.press("Alt+Left")
    user.session.select([])
    user.add("swap")
    view = compare(user)
    user.wait_for(lambda: view.is_complete)
    both = {"advance": {"changed"}, "turn": {"moved"}}
    assert marks(view.old_view) == {**both, "start": {"removed"}}
    assert marks(view.new_view) == {**both, "Swap": {"added"}}
    assert view.old_view.diagram.pills  # the copies of that version

    (node,) = (element for element in view.new_view.marks if label(element) == "advance")
    user.click_row(view.list, rows(view).index("kernel 'total'"))
    assert view.routine.currentText() == "dot"
    user.click_row(view.list, rows(view).index("launch 'start' in routine 'solve'"))
    assert [label(element) for element in view.old_view.current] == ["start"]
    point = view.new_view.mapFromScene(view.new_view.box(node).center())
    QTest.mouseClick(view.new_view.viewport(), LEFT, PLAIN, point)
    assert view.list.currentItem().text() == "kernel 'advance'"
    signed = [line[10:] for line in view.lines.toPlainText().splitlines() if line[10] != " "]
    assert signed == ["− x[i] += alpha * p[i];", "+ x[i] -= alpha * p[i];"]
    QTest.keyClick(view.list, Qt.Key.Key_Return)
    assert user.session.selection == [advance]


def test_other_files_and_git_revisions(user, tmp_path, monkeypatch):
    need("git")
    user.open("saxpy")
    assert "no file yet" in compare(user).list.empty
    view = user.window.compare.view
    (tmp_path / "bad.mdd").write_text("model ;")
    for file, words in ((example_path("saxpy"), "are the same"), (tmp_path / "bad.mdd", "bad.mdd:1")):
        monkeypatch.setattr(QFileDialog, "getOpenFileName", lambda *_, file=file: (str(file), ""))
        user.push(view.file_button)
        assert (words in view.list.empty, rows(view)) == (True, [])
    view.close()

    git = ["git", "-C", tmp_path, "-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    shell(*git, "init")
    (tmp_path / "deep").mkdir()
    for name in ("first", "second"):
        user.session.edit("Edit", lambda edit, name=name: edit.set(user.session.routine, "name", name))
        user.window.filing.save_as(tmp_path / "deep/m [1].mdd")
        shell(*git, "add", "deep")
        shell(*git, "commit", "-m", f"<b>{name}")
    user.window.menus.actions["Compare Versions"].trigger()
    assert view.version.currentText().endswith("<b>second")
    assert rows(view) == []
    QTest.keyClick(view.version, Qt.Key.Key_Down)
    assert [change.words for change in view.comparison.changes] == ["routine 'second': renamed from 'first'"]
    for revision, count, words in (("HEAD~1", 1, ""), ("--nowhere", 0, "git says")):
        monkeypatch.setattr(QInputDialog, "getText", lambda *_, revision=revision: (revision, True))
        user.push(view.revision_button)
        assert (len(rows(view)), words in view.list.empty) == (count, True)
