"""Every way to run a model builds what `generate` would write for it."""

import shutil
from pathlib import Path

import numpy as np
import pytest

from mdd_gpu import MddError, Model
from mdd_gpu.cli import main
from mdd_gpu.model.examples import example_path
from mdd_gpu.ui.workers.messages import RunOrder
from mdd_gpu.ui.workers.runner import Runner
from support.tools import ROOT

ROUTINES = '{%% extends "cuda/routines.cu.j2" %%}{%% block routine_start %%}{{ super() }}%s\n{%% endblock %%}'


def put(name, text):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_text(text)


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    """Its templates make saxpy compute 100 x + y, and those in `more` then add 1 to the factor."""
    monkeypatch.chdir(tmp_path)
    shutil.copy(example_path("saxpy"), "m.mddgpu")
    put("mdd-gpu.toml", 'templates = ["style"]')
    put("style/cuda/routines.cu.j2", ROUTINES % "a = 100;")
    put("more/cuda/routines.cu.j2", ROUTINES % "a += 1;")


def run(*words, model="m.mddgpu"):
    assert main(["run", model, "--target", "cpu", "--set", "n=2", "--out", "z=z.npy", *words]) == 0
    return np.load("z.npy").tolist()


def test_the_command():
    assert (run(), run("--templates", "more")) == ([1, 101], [1, 102])


def test_python():
    model, given = Model.load("m.mddgpu"), {"x": np.float32([0, 1]), "y": np.float32([1, 1])}
    assert model.run(given, target="cpu")["z"].tolist() == [1, 101]
    assert model.run(given, target="cpu", templates="more")["z"].tolist() == [1, 102]
    assert model.compile(target="cpu", templates=["more"])(given)["z"].tolist() == [1, 102]


def test_the_editor(tmp_path):
    path = tmp_path / "m.mddgpu"
    order = RunOrder(path.read_bytes(), path, "cpu", "auto", "", {"n": "2"}, {})
    ((frame,),) = Runner(tmp_path).carry_out(order, tmp_path).frames.values()
    assert frame.load().tolist() == [1, 101]


@pytest.mark.parametrize("folder", ["style", "more"])
def test_verify_tune_and_stream(folder, capsys):
    put(f"{folder}/cuda/routines.cu.j2", f"{{{{ model.tags['{folder}'] }}}}")
    put("more/cuda/main.cu.j2", '{% extends "builtin/cuda/main.cu.j2" %}')
    more = ["--templates", "more"] if folder == "more" else []
    for example, command in (("saxpy", ["verify"]), ("heat2d", ["tune", "--target", "cpu"])):
        shutil.copy(example_path(example), "m.mddgpu")
        assert main([*command, "m.mddgpu", *more]) == 1
        assert f"{folder}/cuda/routines.cu.j2:1: error[template]" in capsys.readouterr().err
    shutil.copy(example_path("sobel"), "m.mddgpu")
    with pytest.raises(MddError, match=f"{folder}/cuda/routines.cu.j2:1"):
        next(Model.load("m.mddgpu").stream(target="cpu", templates=more[1:]))


def test_a_project_that_ships_only_its_library_under_other_names_runs(capsys):
    files = '[files]\n"main.cu.j2" = ""\n"routines.cu.j2" = "%s"'
    put("style/cpu/target.toml", files % "src/{stem}.cpp")
    assert run() == [1, 101]
    put("style/cpu/target.toml", files % "")
    assert main(["run", "m.mddgpu", "--target", "cpu"]) == 1
    assert "leave out routines.cpp" in capsys.readouterr().err


def test_a_model_outside_the_project_does_not_get_its_templates(tmp_path_factory):
    outside = tmp_path_factory.mktemp("outside")
    shutil.copy("m.mddgpu", outside)
    assert run(model=f"../{outside.name}/m.mddgpu") == [1, 3]


def test_the_house_style_runs_on_the_emulator():
    assert run("--target", "cuda", "--templates", str(ROOT / "examples/templates/house_style")) == [1, 3]
