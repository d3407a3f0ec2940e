import json
import os
import shutil
import sys

import numpy as np
import pytest

from mdd_gpu.build.programs import prepare
from mdd_gpu.cli import main
from mdd_gpu.model.examples import example_path
from mdd_gpu.model.loading import load
from support.running import generate
from support.tools import mdd_gpu, shell

SAXPY, HEAT = str(example_path("custom_saxpy")), str(example_path("heat2d"))


@pytest.fixture
def command(tmp_path, monkeypatch, capfd):
    monkeypatch.chdir(tmp_path)

    def invoke(*words, status=0):
        try:
            found = main([str(word) for word in words])
        except SystemExit as exit_:
            found = exit_.code
        captured = capfd.readouterr()
        assert found == status, captured.err
        return captured

    return invoke


def test_new_check_generate_run(command, tmp_path):
    assert command("new", "sub/modèle", "--from", "saxpy").out == "sub/modèle.mddgpu\n"
    assert "exists already" in command("new", "sub/modèle", status=1).err
    assert command("check", "sub/modèle.mddgpu").out == "sub/modèle.mddgpu: ok\n"
    command("generate", "sub/modèle.mddgpu", "-o", "out")
    assert (tmp_path / "out/modele_gpu.h").exists()
    done = command("run", "sub/modèle.mddgpu", "--set", "n=3", "--set", "a=0.5", "--device", "emulator")
    assert done.out == "z: float32[3] = [1, 1.5, 2]\n"
    assert "on the emulator" in done.err


def test_a_new_model_is_valid(command):
    command("new", "blank")
    assert command("check", "blank.mddgpu").err == ""


def test_check_reports_every_model_as_text_or_json(command, tmp_path):
    (tmp_path / "empty.mddgpu").touch()
    (tmp_path / "typo.mddgpu").write_text(example_path("custom_saxpy").read_text().replace("x[i]", "w[i]"))
    models = ["empty.mddgpu", "typo.mddgpu", "missing.mddgpu", SAXPY]
    assert [line.split(": ")[:2] for line in command("check", *models, status=1).err.splitlines()] == [
        ["empty.mddgpu:1", "error[bad-file]"],
        ["typo.mddgpu:10", "error[body]"],
        ["missing.mddgpu", "error[file]"],
    ]
    entry = json.loads(command("check", *models, "--json", status=1).out)["diagnostics"][1]
    assert (entry["code"], entry["element"], entry["body_line"]) == ("body", "kernel.saxpy", 1)


def test_generate_goes_on_after_a_bad_model_and_check_sees_changes(command, tmp_path):
    (tmp_path / "models").mkdir()
    (tmp_path / "models/bad.mddgpu").write_text("<")
    shutil.copy(SAXPY, tmp_path / "models")
    command("generate", "models", "-o", "out", status=1)
    assert [path.name for path in (tmp_path / "out").iterdir()] == ["custom_saxpy"]
    command("generate", SAXPY, "-o", "out/custom_saxpy", "--check")
    assert (
        "out-of-date"
        in command("generate", SAXPY, "-o", "out/custom_saxpy", "--check", "--target", "pycuda", status=1).err
    )


@pytest.mark.parametrize(
    "words",
    [["chekc"], ["run"], ["run", SAXPY, "--set", "n"], ["generate", SAXPY], ["run", SAXPY, "--target", "x"]],
)
def test_wrong_usage_is_status_2(command, words):
    assert "usage:" in command(*words, status=2).err


@pytest.mark.parametrize(
    "form", [np.asfortranarray, lambda u: u.astype(">f4")], ids=["Fortran order", "big-endian"]
)
def test_inputs_in_any_layout(command, form):
    u = np.arange(12, dtype=np.float32).reshape(3, 4)
    np.save("u.npy", form(u))
    command("run", HEAT, "--in", "u=u.npy", "--out", "u=u.npy", "--set", "steps=0", "--stats", "stats.json")
    assert np.array_equal(np.load("u.npy"), u)
    with open("stats.json") as stream:  # noqa: PTH123
        assert json.load(stream)["bytes_to_host"] == 48


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["--in", "x=f64.npy"], "f64.npy: error[bad-input]: the array is float64, but 'x' is float32"),
        (["--in", "x=square.npy"], "shape (2, 2), but 'x' is [n]"),
        (
            ["--in", "x=three.npy", "--in", "y=four.npy"],
            "shape (4,), but 'y' is [n] with n = 3 from three.npy",
        ),
        (["--in", "x=three.npy", "--set", "n=5"], "with n = 5 as set"),
        (["--in", "x=cut.npy"], "cut short"),
        (["--in", "x=objects.npy"], "cannot read the array"),
        (["--in", f"x={SAXPY}"], "not a .npy file"),
        (["--in", "x=nowhere.npy"], "No such file"),
        (["--in", "z=three.npy"], "has no input 'z'"),
        (["--out", "w=w.npy"], "has no buffer 'w'"),
        (["--out", "z=no/folder.npy"], "there is no folder"),
        (["--out", f"z={SAXPY}"], "it is also the model"),
        (["--set", "N=1"], "did you mean 'n'"),
        (["--set", "n=1.5"], "not an integer"),
        (["--set", "n=-1"], "cannot be negative"),
        (["--set", "a=1,5"], "not a number"),
        (["--routine", "other"], "no routine 'other'"),
    ],
)
def test_bad_arguments_are_refused_before_anything_is_built(command, tmp_path, words, message):
    for name, shape in {"square": (2, 2), "three": 3, "four": 4}.items():
        np.save(name, np.zeros(shape, np.float32))
    np.save("f64", np.zeros(3))
    np.save("objects", np.array([None]))
    (tmp_path / "cut.npy").write_bytes((tmp_path / "four.npy").read_bytes()[:-2])
    error = command("run", SAXPY, *words, status=1).err
    assert message in error
    assert "building" not in error


def test_the_generated_program_stands_alone(tmp_path):
    program = prepare(generate(load(example_path("custom_saxpy"))), None, tmp_path).words
    program += ("--init", "y")
    np.save(tmp_path / "x", np.array([1, 2], np.float32))
    np.save(tmp_path / "wide", np.zeros(2))
    assert shell(*program, "--in", "x=x.npy", "--set", "a=10", cwd=tmp_path).stdout == "z(2,) = 11 21\n"
    assert "holds '<f8'" in shell(*program, "--in", "x=wide.npy", cwd=tmp_path, status=1).stderr
    assert "needs (3,)" in shell(*program, "--in", "x=x.npy", "--set", "n=3", cwd=tmp_path, status=1).stderr
    assert "no parameter 'b'" in shell(*program, "--set", "b=1", status=1).stderr
    assert "see --help" in shell(*program, "--bogus", status=2).stderr


def test_doctor_says_how_to_get_what_is_missing():
    assert "found    C++ compiler" in mdd_gpu("doctor").stdout
    assert (
        "apt install g++" in mdd_gpu("doctor", env={**os.environ, "CXX": "no-such-compiler"}, status=1).stdout
    )


def test_the_editor_without_a_display_says_so():
    environment = {
        name: value for name, value in os.environ.items() if "DISPLAY" not in name and "QT_" not in name
    }
    if sys.platform == "linux":
        assert "the editor cannot start" in mdd_gpu(env=environment, status=1).stderr


def test_batch_commands_never_import_qt(tmp_path):
    script = f"""
import sys
from mdd_gpu.cli import main
model = {SAXPY!r}
for words in (["new", "a"], ["check", model], ["generate", model, "-o", "o"], ["run", model], ["doctor"]):
    assert main(words) == 0
print([name for name in sys.modules if name.startswith(("PySide6", "shiboken6"))])
"""
    assert shell(sys.executable, "-c", script, cwd=tmp_path).stdout.endswith("\n[]\n")


def test_statistics_can_go_to_a_pipe():
    done = mdd_gpu("run", SAXPY, "--out", "z=/dev/null", "--stats", "/dev/stdout")
    assert json.loads(done.stdout)["launches"] == 1
