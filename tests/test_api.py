import re
import sys

import numpy as np
import pytest

import mdd_gpu
from mdd_gpu import MddError, Model
from mdd_gpu import metamodel as mm
from support.tools import ROOT, shell


def test_the_manuals_examples_run(tmp_path):
    blocks = re.findall(
        r"```python\n(.*?)```",
        "".join((ROOT / "docs" / name).read_text(encoding="utf-8") for name in ("python.md", "pipelines.md")),
        re.DOTALL,
    )
    shell(sys.executable, "-c", "\n".join(blocks), cwd=tmp_path)
    assert Model.load(tmp_path / "squares.mddgpu").check() == []


def test_the_surface_is_what_the_manual_says():
    assert mdd_gpu.__all__ == ["Diagnostic", "MddError", "Model"]
    assert [name for name in dir(Model) if name[0] != "_"] == [
        "check",
        "compile",
        "example",
        "generate",
        "load",
        "parse",
        "run",
        "save",
        "stream",
        "text",
        "use",
    ]


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ({"x": np.zeros(3)}, "is float64"),
        ({"w": [1]}, "no input 'w'"),
        ({"x": ["a"]}, "'x' is no array"),
        ({"n": 1.5}, "not an integer"),
    ],
)
def test_bad_arguments(arguments, words):
    with pytest.raises(MddError, match=words):
        Model.example("saxpy").run(arguments)


def test_a_notebook_gets_the_diagram():
    assert "x, y to GPU 781 KiB" in Model.example("saxpy")._repr_svg_()


def test_a_misspelt_feature_is_refused():
    with pytest.raises(TypeError, match="Port has no feature 'shpe'"):
        mm.Port(shpe="n")
