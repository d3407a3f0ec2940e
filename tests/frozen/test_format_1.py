"""Files as commit 1239f90 saved them must always open whole and give the same results.

Never make the archive again. A change of format comes with a migration that passes these tests.
"""

import json

import pytest

from devtools.references import CASES, difference
from mdd_gpu.model import layout
from mdd_gpu.model.examples import example_paths
from mdd_gpu.model.loading import load
from mdd_gpu.model.tree import keys
from support.frozen import assert_opens_whole, assert_report_opens_whole, sync_an_edit, unpack
from support.models import merged
from support.running import Runner, run_model
from support.tools import mdd_gpu, shell, slow


@pytest.fixture(scope="module")
def frozen(tmp_path_factory):
    return unpack(1, tmp_path_factory.mktemp("format-1"))


def test_every_model_opens_whole_and_has_no_error(frozen):
    paths = sorted(frozen.rglob("*.mddgpu"))
    assert len(paths) == 27
    for path in paths:
        assert_opens_whole(path)


@pytest.mark.parametrize("any_target", ["cpu", *slow(("cuda",))], indirect=True)
def test_the_examples_match_their_references(frozen, any_target):
    """In the order of today's examples, so that the build cache serves both while they are the same."""
    paths = {name: frozen / f"examples/{name}.mddgpu" for name in example_paths()}
    applications = {name: load(path).application for name, path in paths.items() if path.exists()}
    assert len(applications) == 24
    run = Runner(merged(applications), any_target)
    for name in applications:
        case = next(CASES[name]())
        outcome = run(f"{name}_first", **case.settings, **case.inputs)
        for output, expected in case.expected.items():
            assert difference(outcome[output], expected, case.tolerance) == "", name


def test_the_layout_keeps_every_place(frozen):
    path = frozen / "arranged/custom_heat2d.mddgpu"
    application = load(path).application
    names = keys(application)
    assert {names[element]: place[:3] for element, place in layout.load(path, application).items()} == {
        "routine.heat2d.u": (-320, 48, True),
        "routine.heat2d.next": (1, 0, False),
        "routine.heat2d.diffuse": (24, -16, True),
    }


def test_a_generated_project_gives_its_edits_back_and_is_generated_over(frozen, tmp_path):
    model, project = sync_an_edit(frozen, "examples/custom_saxpy.mddgpu", tmp_path)
    assert not list(project.rglob("*.bak"))
    given = next(CASES["custom_saxpy"]()).inputs
    outcome = run_model(load(model), "cpu", a=2, **given)
    assert difference(outcome["z"], 2 * given["x"] - given["y"], 0) == ""


@pytest.mark.parametrize("name", ["plate_heat", "power_method"])
def test_a_porting_report_opens_whole(frozen, name):
    assert_report_opens_whole(frozen / f"imported/{name}/{name}.report.json")


@pytest.mark.parametrize(
    ("name", "target"),
    [("plate_heat", "cuda"), ("power_method", "cpu"), *slow(("plate_heat", "cpu"), ("power_method", "cuda"))],
)
def test_an_imported_project_prints_what_its_original_prints(frozen, tmp_path, name, target):
    shell("gcc", "-O1", frozen / f"imported/{name}.c", "-o", tmp_path / "original", "-lm")
    model, statistics = frozen / f"imported/{name}/{name}.mddgpu", tmp_path / "stats.json"
    done = mdd_gpu("run", model, "--target", target, "--device", "emulator", "--stats", statistics)
    assert done.stdout == shell(tmp_path / "original").stdout
    assert json.loads(statistics.read_text())["launches"] > 0
