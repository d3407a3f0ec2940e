"""A run that is given some inputs does not make up the others unasked."""

import os
import subprocess

import numpy as np
import pytest

from mdd_gpu import MddError, Model
from mdd_gpu.cli import main
from support.models import launch, map_, model, routine
from support.running import Runner

X = np.array([10, 20], np.int32)


def adding():
    add = map_("add", "in int32 x; in int32 y; in int32 bias; out int32 z", "z = x + y + bias;")
    inputs = "input int32 x[n] = 1; input int32 y[n] = 2; input int32 bias[n] = 100"
    application = model(routine("f", f"int64 n = 2; {inputs}; output int32 z[n]", launch(add)))
    application.routines[0].buffers[2].optional = True
    return application


def test_python():
    def run(*arguments, **options):
        return Model(adding()).run(*arguments, target="cpu", **options)["z"].tolist()

    assert run() == [103, 103]
    assert run({"x": X, "y": X}) == [120, 140]
    assert run({"x": X}, initialize=["y"]) == run({"x": X}, initialize="y") == [112, 122]
    with pytest.raises(MddError, match=r"'y' is not given, although others are; .* initialize=\[\"y\"\]"):
        run({"x": X})
    with pytest.raises(MddError, match=r"(?s)'x' is not given.*'y' is not given"):
        run({"bias": X})
    with pytest.raises(MddError, match="'x' is given, and its initialiser is asked for too"):
        run({"x": X}, initialize=["x", "y"])
    with pytest.raises(MddError, match="'n' is a parameter, and takes one number"):
        run({"n": X})
    with pytest.raises(MddError, match="no input 'bais'; did you mean 'bias'"):
        run(initialize=["bais"])


def test_the_command(tmp_path, capfd):
    Model(adding()).save(tmp_path / "m.mddgpu")
    np.save(tmp_path / "x.npy", X)
    words = ["run", str(tmp_path / "m.mddgpu"), "--target", "cpu", "--in", f"x={tmp_path / 'x.npy'}"]
    assert main(words) == 1
    assert "use --in y=FILE, or --init y" in capfd.readouterr().err
    assert main([*words, "--init", "y"]) == 0
    assert "112" in capfd.readouterr().out


@pytest.mark.parametrize("any_target", ["cpu", "pycuda"], indirect=True)
def test_a_generated_program(any_target, tmp_path):
    runner = Runner(adding(), any_target)  # which holds the program's folder
    command = runner.built.command
    np.save(tmp_path / "x.npy", X)

    def run(*more):
        words = [*command.words, "--in", "x=x.npy", "--out", "z=z.npy", *more]
        environment = {**os.environ, **command.environment}
        return subprocess.run(
            words, cwd=tmp_path, env=environment, capture_output=True, text=True, check=False
        )

    assert "'y' is not given, although others are; use --in y=FILE.npy, or --init y" in run().stderr
    assert "asked for too" in run("--init", "y", "--init", "x").stderr
    assert not (tmp_path / "z.npy").exists()
    assert run("--init", "y").returncode == 0
    assert np.load(tmp_path / "z.npy").tolist() == [112, 122]


def test_an_optional_input_needs_an_initialiser():
    application = adding()
    application.routines[0].buffers[2].initializer = ""
    assert [(found.code, found.feature) for found in Model(application).check()] == [
        ("incomplete", "optional")
    ]
