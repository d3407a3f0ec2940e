"""From a generated line to its template, and on to a run."""

from pathlib import Path

import numpy as np
import pytest
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QFileDialog, QMessageBox

from mdd_gpu import targets
from mdd_gpu.checks import check
from mdd_gpu.generate import render
from mdd_gpu.generate.rendering import open_templates
from mdd_gpu.generate.template_set import TemplateSet
from mdd_gpu.model.examples import example_path
from mdd_gpu.model.loading import load
from mdd_gpu.model.saving import save
from mdd_gpu.passes import make_plan
from mdd_gpu.ui.text import overriding, template_reach
from mdd_gpu.ui.workers.origins import origins_of
from support.editor import LEFT, PLAIN, User
from support.tools import mdd_gpu

Button = QMessageBox.StandardButton


@pytest.fixture
def path(tmp_path):
    save(load(example_path("custom_saxpy")).application, tmp_path / "m.mddgpu")
    return tmp_path / "m.mddgpu"


def click_line(text, words):
    text.go_to(next(number for number, line in enumerate(text.code.split("\n"), 1) if words in line))
    at = text.cursorRect().center()
    QTest.mouseClick(text.viewport(), LEFT, PLAIN, at)


def show_code(user, target):
    user.session.choose_target(target)
    user.press("Ctrl+5")
    user.settle()
    return user.window.code


def in_editor(user):
    """A user of the template editor's window."""
    editor = user.window.texts.template_editor
    user.wait_for(editor.isActiveWindow)
    typist = User(user.window)
    typist.focus = editor.focusWidget
    return editor, typist


def test_a_generated_line_leads_to_its_template_and_on_to_the_macros(user):
    user.window.filing.open_example("custom_saxpy")
    code = show_code(user, "cuda")
    click_line(code.text, "mdd::check_launch")
    assert code.override_button.text() == "Override Block launcher"
    user.push(code.open_button)
    editor, typist = in_editor(user)
    assert (editor.choice.currentText(), editor.text.isReadOnly()) == ("cuda/kernels.cu.j2", True)
    assert "mdd::check_launch" in editor.text.textCursor().block().text()
    user.wait_for(
        lambda: len(editor.preview.text.marked_lines) == 1 and editor.reach.groups["Macros"].childCount()
    )
    assert (
        "mdd::check_launch"
        in editor.preview.text.code.split("\n")[editor.preview.text.marked_lines[0][0] - 1]
    )
    typist.press("Ctrl+F")
    typist.type("device.kernel")
    typist.press("Esc", "F12")
    assert editor.choice.currentText() == "shared/device.j2"
    assert "macro kernel(" in editor.text.textCursor().block().text()


def test_a_block_is_overridden_completed_run_and_saved(user, tmp_path, monkeypatch):
    user.window.filing.open_example("custom_saxpy")
    monkeypatch.setattr(QFileDialog, "getSaveFileName", lambda *_: (str(tmp_path / "m.mddgpu"), ""))
    code = show_code(user, "cpu")
    click_line(code.text, "z[i] = a * x[i] + y[i];")
    user.push(code.override_button)
    editor, typist = in_editor(user)
    assert editor.text.code == (
        '{% extends "builtin/cpu/kernels.cpp.j2" %}\n{% block kernel %}\n{{ super() -}}\n{% endblock %}\n'
    )
    typist.press("Return", "Up")
    typist.type("// {{ kernel.lable }}")
    assert user.problems() == ["template"]
    assert [problem.line for problem in editor.text.problems] == [3]
    typist.press("Ctrl+L")
    typist.type("// {{ ker")
    typist.press("Tab")
    typist.type(".lab")
    typist.press("Tab")
    typist.type(" }}")
    typist.press("Down", "Ctrl+L")
    typist.type('{{ super() | replace("] + y", "] - y") -}}')
    assert user.problems() == [], editor.text.code
    assert "\n// saxpy\n" in editor.preview.text.code
    editor.activateWindow()  # off screen, a list of completions takes that away
    QTest.qWait(1)
    typist.press("F5")
    user.wait_for(lambda: user.window.run_panel.status.text().startswith(("Done", "Failed")))
    assert user.result().tolist() == [2 * i - 1 for i in range(len(user.result()))]
    assert user.window.isWindowModified()
    user.answering(Button.Save)
    editor.reject()
    mdd_gpu("generate", tmp_path / "m.mddgpu", "--target", "cpu", "-o", tmp_path / "out")
    assert "\n// saxpy\n" in (tmp_path / "out/kernels.cpp").read_text()
    assert not user.window.isWindowModified()


def test_a_map_s_line_is_overridden_and_results_follow_the_template_on_disk(user, tmp_path):
    save(load(example_path("saxpy")).application, tmp_path / "m.mddgpu")
    user.window.filing.open(tmp_path / "m.mddgpu")
    code = show_code(user, "cpu")
    code.file.setCurrentText("functions.h")
    click_line(code.text, "a * x + y")
    user.push(code.override_button)
    editor, _ = in_editor(user)
    editor.text.insertPlainText("// one\n")
    editor.run_requested.emit()
    user.wait_for(lambda: user.window.run_panel.status.text().startswith("Done"))
    stale, file = user.window.data.stale, tmp_path / "templates/cpu/functions.h.j2"
    for typed, is_stale in (("", False), ("// two\n", True)):
        editor.text.insertPlainText(typed)
        user.push(editor.save_button)
        user.settle()
        assert stale.isVisible() == is_stale

    file.write_text(file.read_text().replace("// two\n", ""))
    user.wait_for(
        lambda: not stale.isVisible() and "// two" not in editor.text.code + editor.preview.text.code
    )
    editor.text.insertPlainText("{# mine #}")
    file.write_text(theirs := file.read_text().replace("one", "theirs"))
    asked = user.answering(Button.Yes)
    user.push(editor.save_button)
    assert "has changed on disk" in asked[0]
    assert file.read_text() == editor.text.code == theirs


def test_unsaved_templates_are_recovered_and_a_shared_macro_brings_its_import(start_editor, path):
    user = start_editor()
    user.window.filing.open(path)
    user.window.texts.template_editor.override("main.cu.j2", "banner")
    editor, typist = in_editor(user)
    shared = editor.reach.groups["Shared macros"]
    user.wait_for(shared.childCount)
    item = next(
        shared.child(n) for n in range(shared.childCount()) if "device.kernel(" in shared.child(n).text(0)
    )
    editor.reach.setCurrentItem(item)
    editor.reach.setFocus()
    typist.press("Return")
    typed = editor.text.code
    assert '%}\n{% import "shared/device.j2" as device %}\n{% block banner %}\n{{ device.kernel(' in typed
    user.wait_for(lambda: (draft := user.window.filing.recovery.read()) and typed in draft.templates.values())
    user.window.filing.recovery.release()  # as the end of its process would
    user.session.template_drafts.clear()
    editor.reject()

    after_crash = start_editor()
    after_crash.window.filing.offer_recovery()
    after_crash.push(after_crash.window.banner.buttons["Recover"])
    assert after_crash.window.texts.template_editor.text.code == typed
    after_crash.answering(Button.Save)
    assert after_crash.window.close()
    assert (path.parent / "templates/cuda/main.cu.j2").read_text() == typed


@pytest.mark.slow
def test_a_target_of_the_projects_own_runs(user, path):
    (own := path.parent / "style/mine").mkdir(parents=True)
    (own / "target.toml").write_text('base = "cpu"\n')
    override = '{% block kernel %}\n{{ super() | replace("] + y", "] - y") -}}\n{% endblock %}\n'
    (own / "kernels.cpp.j2").write_text('{% extends "cpu/kernels.cpp.j2" %}\n' + override)
    (own.with_name("notes")).mkdir()
    (own.with_name("notes") / "target.toml").write_text("")
    overriding.use_folder(path, own.parent)
    user.window.filing.open(path)
    user.session.choose_target("mine")
    assert user.run().startswith("Done")
    assert user.result().tolist() == [2 * i - 1 for i in range(len(user.result()))]
    mdd_gpu("run", path, "--target", "mine", "--out", f"z={path.with_name('z.npy')}")
    assert np.load(path.with_name("z.npy")).tolist() == user.result().tolist()
    user.session.choose_target("notes")
    assert "the target notes can be generated but not run" in user.run()


@pytest.mark.parametrize("target", targets.target_names())
def test_every_line_has_its_template_line_and_every_fresh_override_changes_nothing(target, tmp_path):
    plan = make_plan(check(load(example_path("heat2d"))).require_ok())
    built_in, lineage = open_templates(()), targets.load_target(target).lineage
    project = render(plan, target, built_in)
    origins, drafts = origins_of(project, built_in), {}
    templates = TemplateSet((tmp_path,), drafts)
    assert origins.keys() == project.spans.keys()
    for template, file in project.outputs.items():
        for line, origin in zip(
            project.files.get(file, b"").decode().split("\n"), origins.get(file, ()), strict=False
        ):
            if line.strip() and "mdd:stamp" not in line and "mdd-gpu sync" not in line:
                source = (targets.BUILT_IN / origin[-1].template).read_text().split("\n")[origin[-1].line - 1]
                is_filled_in = "{{" in source or "}}" in source  # an expression can take several lines
                assert is_filled_in or line.strip().startswith(source.partition("{%")[0].strip() or "{")
        for block in {place.block for origin in origins.get(file, ()) for place in origin} - {""}:
            drafts[tmp_path / target / template] = overriding.with_override(
                templates, lineage, template, block
            )
    assert len(drafts) >= 4
    assert render(plan, target, open_templates((tmp_path,), drafts)).files == project.files


@pytest.mark.parametrize(
    ("before", "offered", "absent"),
    [
        ("{% block kernel %}{{ ", {"model", "kernel", "c", "launcher", "stream"}, {"pattern"}),
        ("{% block banner %}{{ ", {"model", "c"}, {"kernel"}),
        ("{% block banner %}{% for k in model.kernels %}{% if k.", {"label", "launcher"}, {"library"}),
        ("{% block banner %}{{ model.kernels[0].launcher.", {"operations"}, {"library"}),
        ("{% block banner %}{{ c.", {"banner"}, {"kernel"}),
        ("{% block banner %}{{ model.label | co", {"comment"}, {"model"}),
        ("{% block banner %}{{ model }} text.", set(), {"model"}),
    ],
)
def test_completion_knows_what_is_in_reach(before, offered, absent):
    before = '{% extends "builtin/cuda/kernels.cu.j2" %}\n' + before
    reach = template_reach.reach_at(TemplateSet(), "mine/kernels.cu.j2", before)
    names = set(template_reach.completions(TemplateSet(), reach, before))
    assert (offered - names, absent & names) == (set(), set())


@pytest.mark.parametrize("config", ["# ours\n", "# ours\ntemplates = []\n"])
def test_a_new_folder_joins_the_projects_config_and_takes_no_other_folder(tmp_path, config):
    (tmp_path / targets.CONFIG).write_text(config)
    (tmp_path / "templates").mkdir()
    model = tmp_path / "models/m.mdd"
    overriding.use_folder(model, overriding.usual_folder(model))
    assert targets.template_folders(model) == (Path(tmp_path, "templates2"),)
    assert (tmp_path / targets.CONFIG).read_text().startswith("# ours\n")
