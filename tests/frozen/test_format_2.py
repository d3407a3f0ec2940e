"""Files as the first release of format 2 saved them must always open whole and give the same results.

Never make the archive again. A change of format comes with a migration that passes these tests.
"""

import json

import numpy as np
import pytest

from devtools.references import CASES, difference
from mdd_gpu.model import layout
from mdd_gpu.model.loading import load
from mdd_gpu.model.tree import keys
from support.frozen import assert_opens_whole, assert_report_opens_whole, sync_an_edit, unpack
from support.running import run_model
from support.tools import mdd_gpu, need, slow


@pytest.fixture(scope="module")
def frozen(tmp_path_factory):
    return unpack(2, tmp_path_factory.mktemp("format-2"))


def test_every_model_opens_whole_and_has_no_error(frozen):
    paths, texts = sorted(frozen.rglob("*.mddgpu")), sorted(frozen.glob("models/*.mdd"))
    assert (len(paths), len(texts)) == (27, 23)
    for path in paths:
        assert_opens_whole(path)
    for path in texts:
        assert_opens_whole(path, path.with_suffix(".mddgpu"))


@pytest.mark.parametrize("name", ["channel", *slow(("fdtd2d",), ("select",), ("sort_pairs",), ("poisson",))])
def test_an_example_matches_its_reference(frozen, name):
    case = next(CASES[name]())
    outcome = run_model(load(frozen / f"models/{name}.mdd"), "cpu", **case.settings, **case.inputs)
    for output, expected in case.expected.items():
        assert difference(outcome[output], expected, case.tolerance) == ""


def test_the_layout_keeps_its_places_and_folds(frozen):
    path = frozen / "models/custom_heat2d.mddgpu"
    application = load(path).application
    names, places = keys(application), layout.load(path, application)
    saved = json.loads(layout.layout_path(path).read_text())["places"]
    assert {names[element]: place for element, place in places.items()} == {
        key: layout.Place(*place) for key, place in saved.items()
    }
    assert sum(place.folded for place in places.values()) == 1


def test_a_generated_project_gives_its_edits_back_and_is_generated_over(frozen, tmp_path):
    model, _ = sync_an_edit(frozen, "models/custom_saxpy.mdd", tmp_path)
    assert "a * x[i] - y[i]" in model.read_text()


def test_every_porting_report_opens_whole(frozen):
    paths = list(frozen.glob("imported/*/*.report.json"))
    assert len(paths) == 4
    for path in paths:
        assert_report_opens_whole(path)


@pytest.mark.parametrize(
    ("name", "target"),
    [
        ("teams", "cpu"),
        *slow(("teams", "cuda"), ("containers", "cuda"), ("cuts", "cuda"), ("jacobi", "cuda")),
    ],
)
def test_an_imported_project_prints_what_its_original_printed(frozen, monkeypatch, name, target):
    monkeypatch.setenv("MDD_OFFLOAD", "always")
    done = mdd_gpu(
        "run", frozen / f"imported/{name}/{name}.mddgpu", "--target", target, "--device", "emulator"
    )
    assert done.stdout == (frozen / f"imported/{name}.txt").read_text()


def test_a_checkpoint_resumes(frozen, tmp_path):
    """It is from turn 20 of 30. The input gives only the shape."""
    need("mpi")
    model, start = frozen / "models/heat2d.mddgpu", np.load(frozen / "checkpoint/start.npy")
    np.save(tmp_path / "u.npy", np.zeros_like(start))
    files = (
        "--in",
        f"u={tmp_path}/u.npy",
        "--out",
        f"u={tmp_path}/u.npy",
        "--resume",
        frozen / "checkpoint/state",
    )
    mdd_gpu("run", model, "--target", "cpu", "--ranks", 2, "--set", "steps=30", *files)
    u = start.astype(float)
    for _ in range(30):
        u[1:-1, 1:-1] += 0.2 * (u[:-2, 1:-1] + u[2:, 1:-1] + u[1:-1, :-2] + u[1:-1, 2:] - 4 * u[1:-1, 1:-1])
    np.testing.assert_allclose(np.load(tmp_path / "u.npy"), u, atol=1e-5)
