"""Work is never lost."""

import errno
import os
import shutil
import signal
import sys

import pytest
from PySide6.QtCore import QPointF, Qt
from PySide6.QtWidgets import QMessageBox

from mdd_gpu import metamodel as mm
from mdd_gpu.model.examples import example_path
from mdd_gpu.model.layout import layout_path
from support.tools import shell

Button = QMessageBox.StandardButton


@pytest.fixture
def path(tmp_path):
    return shutil.copy(example_path("custom_saxpy"), tmp_path / "modèle.mddgpu")


@pytest.fixture
def edited(user, path):
    user.window.filing.open(path)
    user.double_click(user.title(user.find(mm.Launch)))
    user.type("// mine ")
    return user


def change_on_disk(path):
    path.write_text(path.read_text().replace("a * x", "a * a * x"))


def test_saving_includes_the_layout_and_a_field_that_is_still_being_typed(edited, path):
    x = edited.find(mm.Buffer, "x")
    edited.drag(edited.title(x), edited.title(x) + QPointF(0, -40))
    place = edited.node(x).y
    edited.press("F2")
    edited.type("renamed")
    edited.press("Ctrl+S")
    assert not edited.window.isWindowModified()
    edited.window.filing.open(path)
    assert edited.node(edited.find(mm.Buffer, "renamed")).y == place
    assert edited.find(mm.Kernel).body.startswith("// mine")


def test_escape_on_the_save_prompt_cancels(edited, path):
    asked = edited.answering(Qt.Key.Key_Escape)
    assert not edited.window.close()
    assert asked == ["Save the changes to modèle.mddgpu?"]
    assert (edited.window.isWindowModified(), path.read_bytes()) == (
        True,
        example_path("custom_saxpy").read_bytes(),
    )


def test_a_failed_save_says_so_and_keeps_both_versions(edited, path, monkeypatch):
    def full(_descriptor):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    monkeypatch.setattr(os, "fsync", full)
    said = edited.answering(Button.Ok)
    edited.press("Ctrl+S")
    assert "No space left" in said[0]
    assert (edited.window.isWindowModified(), path.read_bytes()) == (
        True,
        example_path("custom_saxpy").read_bytes(),
    )


def test_a_bad_file_is_explained_and_leaves_the_open_model(user, path):
    user.open("custom_dot")
    path.write_text("<<<<<<< HEAD\n")
    said = user.answering(Button.Ok)
    user.window.filing.open(path)
    assert ":1: error[merge-conflict]" in said[0]
    assert user.session.application.name == "dot"


def test_a_change_on_disk_is_reloaded_if_nothing_would_be_lost(user, path):
    user.window.filing.open(path)
    user.window.show_dock("Run Panel")
    user.window.run_panel.entries[user.find(mm.Parameter, "n")].setText("77")
    change_on_disk(path)
    user.wait_for(lambda: "a * a" in user.find(mm.Kernel).body)
    assert not user.window.isWindowModified()
    assert "z to CPU 308 B" in user.ghosts()


def test_a_change_on_disk_is_neither_taken_nor_overwritten_unasked(edited, path):
    change_on_disk(path)
    edited.wait_for(edited.window.banner.isVisible)
    edited.push(edited.window.banner.buttons["Keep Mine"])
    edited.answering(Qt.Key.Key_Escape)
    assert not edited.window.filing.save()
    assert "a * a" in path.read_text()
    assert "// mine" in edited.find(mm.Kernel).body


def test_a_damaged_layout_does_not_stop_the_model_and_is_kept(user, path):
    layout_path(path).write_text('{"format": 1,\n')
    user.window.filing.open(path)
    assert "layout:2: error[bad-file]" in user.window.banner.label.text()
    user.window.filing.save()
    assert path.with_name(f"{path.name}.layout.bak").read_text() == '{"format": 1,\n'


def test_work_is_recovered_after_a_kill(start_editor, path):
    script = """
import os, pathlib, sys
from PySide6.QtTest import QTest
from mdd_gpu.ui.application import create_application
from mdd_gpu.ui.window import Window
application, window = create_application(), Window()
window.filing.open(pathlib.Path(sys.argv[1]))
window.session.edit("", lambda edit: edit.set(window.session.application.kernels[0], "body", "// unsaved"))
while not window.filing.recovery.file.exists():
    QTest.qWait(20)
os.kill(os.getpid(), 9)
"""
    shell(sys.executable, "-c", script, path, status=-signal.SIGKILL)
    user, other = start_editor(), start_editor()
    user.window.filing.offer_recovery()
    other.window.filing.offer_recovery()
    assert not other.window.banner.isVisible()
    user.push(user.window.banner.buttons["Recover"])
    assert (user.find(mm.Kernel).body, user.session.path, user.window.isWindowModified()) == (
        "// unsaved",
        path,
        True,
    )
    assert user.window.filing.save()
    assert not user.window.filing.recovery.file.exists()


def test_exports(user, tmp_path):
    user.open("custom_saxpy")
    user.window.exports.export_code(tmp_path / "code")
    user.window.exports.export_diagram(tmp_path / "diagram.svg")
    assert (tmp_path / "code/kernels.cu").read_bytes() == user.session.answer.files["kernels.cu"]
    assert "z to CPU 391 KiB" in (tmp_path / "diagram.svg").read_text()


def test_edits_in_exported_code_are_offered_and_can_be_undone(user, path, tmp_path):
    user.window.filing.open(path)
    user.settle()
    user.window.exports.export_code(tmp_path / "code")
    user.window.filing.new()
    change_on_disk(tmp_path / "code/kernels.cu")
    user.window.filing.open(path)
    user.wait_for(user.window.banner.isVisible)
    user.push(user.window.banner.buttons["Bring Them In"])
    assert user.find(mm.Kernel).body == "z[i] = a * a * x[i] + y[i];"
    user.session.undo_stack.undo()
    change_on_disk(tmp_path / "code/kernels.cu")
    user.wait_for(user.window.banner.isVisible)
    assert (user.find(mm.Kernel).body, "kernel 'saxpy'" in user.window.banner.label.text()) == (
        "z[i] = a * x[i] + y[i];",
        True,
    )


def test_comments_outlast_deleting_undo_and_recovery(start_editor, path):
    text = path.read_text().replace("    <steps ", "    <!-- <steps/> -->\n    <!-- why -->\n    <steps ", 1)
    path.write_text(text)
    user = start_editor()
    filing = user.window.filing
    filing.open(path)
    user.session.select([user.find(mm.Launch)])
    user.window.menus.actions["Delete"].trigger()
    deleted = user.content().decode()
    assert "    <!-- <steps/> -->\n    <!-- why -->\n  </routines>" in deleted
    filing.autosave()
    filing.recovery.release()  # as the end of its process would
    user.session.undo_stack.undo()
    assert user.content().decode() == text
    other = start_editor()
    other.window.filing.offer_recovery()
    other.push(other.window.banner.buttons["Recover"])
    assert other.window.filing.save()
    assert path.read_text() == deleted


def test_text_is_opened_edited_and_saved_as_text(user, tmp_path):
    path, other = tmp_path / "m.mdd", tmp_path / "m.mddgpu"
    path.write_text("// kept\nmap m(inout x) { x += 1; }\nroutine f(inout x: int32[n]) { m(x); }\n")
    user.window.filing.open(path)
    routine = user.session.routine
    assert routine.steps[0] in user.diagram.nodes
    user.session.edit("Rename", lambda edit: edit.set(routine, "name", "g"))
    assert user.window.filing.save()
    assert path.read_text().splitlines()[2:6] == [
        "// kept",
        "map m(inout x: int32) { x += 1; }",
        "",
        "routine g(inout x: int32[n]) {",
    ]
    assert user.window.filing.save_as(other)
    assert "<!-- kept -->" in other.read_text()
