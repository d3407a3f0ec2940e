import pytest

from mdd_gpu import metamodel as mm
from mdd_gpu.model.libraries.paths import PATTERNS
from mdd_gpu.model.loading import load
from mdd_gpu.model.saving import dumps
from support.libraries import FILES, write_files


@pytest.fixture
def app(user, tmp_path):
    write_files(tmp_path, FILES)
    user.window.filing.open(tmp_path / "app.mdd")
    user.settle()
    user.canvas.fit()
    return user


def act(user, title):
    user.window.menus.actions[title].trigger()


def paths(user):
    return [used.path for used in user.session.application.imports]


def test_a_library_is_added_launched_saved_and_removed(user, tmp_path):
    write_files(tmp_path, FILES)
    user.push(user.window.start_page.new_button)
    user.window.libraries.use(tmp_path / "lib/steps.mdd")
    user.add("Call twice")
    assert user.problems() == ["unbound-port"] * 2
    assert user.window.filing.save_as(tmp_path / "new.mdd")
    assert paths(user) == ["lib/steps.mdd"]
    assert user.problems() == ["unbound-port"] * 2
    for cls, left in ((mm.Import, 1), (mm.Call, 1), (mm.Import, 0)):
        user.session.select([user.find(cls)])
        act(user, "Delete")
        assert len(paths(user)) == left
    assert user.window.filing.save_as(tmp_path / "lib/new.mddgpu")
    act(user, "Undo")
    act(user, "Undo")
    assert paths(user) == ["steps.mdd"]
    assert user.problems() == ["unbound-port"] * 2


def test_a_librarys_definitions_are_read_only_until_they_are_copied(app):
    step = app.find(mm.Launch, "scale")
    theirs, before = step.kernel, app.content()
    app.click(app.title(step))
    assert app.window.body.text.isReadOnly()
    assert not app.window.properties.fields[theirs, "name"].widget.isEnabled()
    app.session.edit("Type", lambda edit: edit.set(theirs, "body", ""))
    app.session.select([theirs])
    act(app, "Delete")
    assert theirs.body and theirs.eContainer()
    app.session.select([step])
    act(app, "Copy into Model")
    assert list(app.session.application.kernels) == [step.kernel]
    assert not app.window.body.text.isReadOnly()
    assert app.problems() == []
    act(app, "Undo")
    assert app.content() == before
    app.window.activate(app.find(mm.Call))
    app.add("Loop")
    assert (app.session.routine.name, app.order()) == ("twice", ["shift"])


def test_changes_to_a_library_are_followed(app, tmp_path):
    app.session.edit("Type", lambda edit: edit.set(app.session.application, "doc", "unsaved"))
    before = app.content()
    app.settle()
    (tmp_path / "lib").rename(tmp_path / "away")
    app.wait_for(lambda: "library" in app.problems())
    assert app.content() == before
    (tmp_path / "away").rename(tmp_path / "lib")
    app.wait_for(lambda: app.problems() == [])
    write_files(tmp_path, {"lib/scaling.mdd": FILES["lib/scaling.mdd"].replace("a * sq", "b * sq")})
    app.wait_for(lambda: app.problems() == ["body"])
    app.window.problems.chosen.emit(app.session.answer.diagnostics[0])
    assert app.window.body.text.toPlainText() == "y = b * square(x);"


def test_a_new_path_takes_the_steps_along(app, tmp_path):
    (tmp_path / "lib/scaling.mdd").rename(tmp_path / "lib/renamed.mdd")
    app.session.edit("Change", lambda edit: edit.set(app.find(mm.Import), "path", "lib/renamed.mdd"))
    assert app.problems() == []


def test_a_model_that_opened_without_its_library_finds_it(user, tmp_path):
    write_files(tmp_path, {"app.mdd": FILES["app.mdd"]})
    user.window.filing.open(tmp_path / "app.mdd")
    user.session.edit("Type", lambda edit: edit.set(user.session.application, "doc", "unsaved"))
    assert "library" in user.problems()
    write_files(tmp_path, FILES)
    user.wait_for(lambda: user.problems() == [])
    assert user.window.filing.is_modified
    assert user.find(mm.Call).routine.name == "twice"


def test_a_pasted_step_brings_its_library(app, tmp_path):
    app.session.select([app.find(mm.Launch, "scale"), app.find(mm.Launch, "sum")])
    act(app, "Copy")
    write_files(tmp_path, {"other/b.mdd": "routine r() {}"})
    app.window.filing.open(tmp_path / "other/b.mdd")
    act(app, "Paste")
    act(app, "Paste")
    assert paths(app) == ["../lib/scaling.mdd", PATTERNS]
    assert not app.session.application.kernels
    assert "dangling-reference" not in app.problems()
    assert app.window.filing.save()
    assert dumps(load(tmp_path / "other/b.mdd").application) == app.content()


def test_a_recovered_draft_has_its_libraries(app, start_editor):
    app.session.edit("Type", lambda edit: edit.set(app.session.application, "doc", "unsaved"))
    app.window.filing.autosave()
    second = start_editor()
    app.window.filing.recovery.release()  # only now, as the next autosave would claim it again
    second.window.filing.offer_recovery()
    second.push(second.window.banner.buttons["Recover"])
    assert second.content() == app.content()
    assert second.problems() == []
