"""Verify and Tune in the editor."""

import pytest
from PySide6.QtTest import QTest

from mdd_gpu import metamodel as mm
from support.editor import LEFT, PLAIN
from support.models import kernel, launch, model, routine, stencil


def stepping(body):
    return model(
        routine(
            "f", "int64 n = 256; inout float32 z[n] = i", launch(kernel("step", "inout float32 z[n]", body))
        )
    )


def smoothing():
    smooth = stencil("smooth", "in float32 x; out float32 y", "y = x(-1) + x(1);")
    return model(routine("f", "int64 n = 9; input float32 x[n] = i; output float32 y[n]", launch(smooth)))


def finish(user, panel):
    user.wait_for(lambda: not panel.client.running)
    return panel.status.text()


def enter_size(user, text):
    user.press("Ctrl+6")
    QTest.keyClicks(user.window.run_panel.form.entries[user.find(mm.Parameter, "n")], text)


def test_a_model_with_errors_is_refused_and_stop_stops(user):
    user.open(stepping("z[i] = nothing;"))
    verify, stop = user.window.verify, user.window.menus.actions["Stop"]
    user.press("F6")
    assert finish(user, verify) == "Not verified."
    user.click_row(verify.findings, 0)
    assert user.window.body.isVisible()
    assert user.window.body.element.name == "step"
    user.session.edit("Edit", lambda edit: edit.set(user.find(mm.Kernel), "body", "z[i] = 2;"))
    assert verify.is_stale
    user.session.undo_stack.undo()
    user.settle()
    assert not verify.is_stale
    user.open(stepping("z[i] = 1;"))
    user.push(verify.start_button)
    assert stop.isEnabled()
    user.press("Shift+F5")
    assert (finish(user, verify), stop.isEnabled()) == ("Stopped.", False)
    user.press("F7")
    assert finish(user, user.window.tune) == "Not tuned."
    assert "runs no stencil" in user.window.tune.findings.item(0).text()


@pytest.mark.slow
def test_verify_finds_what_the_default_size_hides_and_takes_the_run_panel_s_size(user):
    user.open(stepping("if (i % 2 == 0) z[i] += z[i + 1];"))
    verify = user.window.verify
    user.press("F6")
    assert finish(user, verify) == "Not verified."
    assert "with n=1" in verify.findings.item(0).text()
    assert "out-of-bounds" in user.problems()
    enter_size(user, "8")
    user.press("F6")
    assert finish(user, verify) == "No run differs, and the sanitizer found no error."
    assert verify.table.topLevelItemCount() == 1
    assert verify.table.topLevelItem(0).text(1).endswith("runs agree")
    assert "holds n fixed" in verify.remarks.text()
    user.add("note")
    assert verify.is_stale


def test_tune_stores_the_fastest_as_one_edit_and_any_other_row_on_request(user):
    user.open(smoothing())
    tune, smooth, before = user.window.tune, user.find(mm.Stencil), user.content()
    user.session.choose_target("cpu")
    enter_size(user, "999")
    user.press("F7")
    assert finish(user, tune).startswith("On cpu, smooth now uses")
    (race,) = tune.outcome.races
    fastest, _ = min(race.timings, key=lambda timing: timing[1])
    (schedule,) = (schedule for schedule in smooth.schedules if schedule.platform is mm.Platform.CPU)
    assert (schedule.strategy.name, schedule.doc) == (fastest.strategy, "Tuned on the CPU with n = 999.")
    user.press("Ctrl+Z")
    assert user.content() == before
    direct = tune.table.topLevelItem(0).child(0)
    assert (direct.text(0), direct.text(2)) == ("direct", "1.00 ×")
    QTest.mouseClick(tune.table.viewport(), LEFT, PLAIN, tune.table.visualItemRect(direct).center())
    user.push(tune.use_button)
    assert (smooth.schedules[-1].platform, smooth.schedules[-1].strategy) == (
        mm.Platform.CPU,
        mm.Strategy.DIRECT,
    )
    user.press("Ctrl+Z", "F7")
    user.session.edit("Edit", lambda edit: edit.set(smooth, "doc", "meanwhile"))
    assert finish(user, tune).startswith("Nothing is stored yet")
    assert user.session.undo_stack.undoText() == "Edit"
