"""A stencil's body that is edited in generated code never reads cells that its kernel does not hold."""

from dataclasses import replace

import numpy as np
import pytest

from mdd_gpu import MddError
from mdd_gpu.run import runner
from support.models import launch, loop, model, routine, stencil
from support.running import Runner, generate
from support.tools import mdd_gpu, slow

BODY = "u_next = u(-1, 0) + u(0, 1) + k(0, 0);"
GRID = np.arange(72, dtype=np.int32).reshape(6, 12) % 7
WORDS = "offset that its kernel was not generated for"


@pytest.fixture
def run(monkeypatch):
    render = runner.render_to_run

    def edited(target, strategy, new, body=BODY):
        def changed(*arguments, **options):
            project = render(*arguments, **options)
            files = {name: text.replace(b"k(0, 0)", new.encode()) for name, text in project.files.items()}
            return replace(project, files=files)

        monkeypatch.setattr(runner, "render_to_run", changed)
        depth = 2 if strategy == "temporal" else ""
        update = stencil("update", "inout int32 u; in int32 k", body, strategy, depth, edges="periodic")
        members = "int64 ny; int64 nx; inout int32 u[ny, nx]; input int32 k[ny, nx]"
        made = model(routine("f", members, loop(launch(update), count="1")))
        return Runner(made, target)(u=GRID, k=GRID)["u"]

    return edited


@pytest.mark.parametrize(
    ("any_target", "strategy", "read"),
    [
        ("cuda", "temporal", "u(0, 2)"),
        ("cuda", "streaming", "u(-1, 1)"),
        ("cpu", "direct", "u(1, 0)"),
        ("cpu", "temporal", "k(0, 1)"),
        *slow(
            ("cuda", "tile", "u(-2, 0)"), ("cuda", "direct", "u(0, -1)"), ("pycuda", "temporal", "u(0, 2)")
        ),
    ],
    indirect=["any_target"],
)
def test_reaching_further_does_not_build(run, any_target, strategy, read):
    with pytest.raises(MddError, match=WORDS) as caught:
        run(any_target, strategy, read)
    assert {each.code for each in caught.value.diagnostics} == {"build"}


@pytest.mark.parametrize("any_target", ["cpu", "cuda"], indirect=True)
def test_an_offset_that_only_the_run_knows_stops_it(run, any_target, capfd):
    with pytest.raises(MddError) as caught:
        run(any_target, "tile", "u(0, k(0, 0))")
    assert WORDS in f"{caught.value}{capfd.readouterr()}"


def test_an_edit_within_reach_is_right_and_a_dead_read_is_no_fault(run):
    found = run("cpu", "temporal", "u(0, k(0, 0) % 2)", f"{BODY}\nif (1 > 2) u_next = u(0, 5);")
    right = np.roll(GRID, -1, 1)
    assert np.array_equal(found, np.roll(GRID, 1, 0) + right + np.where(GRID % 2, right, GRID))


def test_offsets_that_only_an_optimiser_calls_constant_build(run):
    body = """#define UP -1, 0
    const int d[2] = {0, 1};
    const auto above = [=] { return u(UP); };
    u_next = above();
    for (int m = 0; m < 2; ++m) u_next += u(m - m, d[m]);"""
    assert np.array_equal(run("cpu", "direct", "", body), np.roll(GRID, 1, 0) + GRID + np.roll(GRID, -1, 1))


def test_emulate_takes_a_generated_stencil_until_it_is_edited(tmp_path):
    update = stencil("update", "inout int32 u", "u_next = u(1);", "direct")
    generate(model(routine("f", "int64 n; inout int32 u[n]", launch(update))), folder=tmp_path)
    (tmp_path / "mine.cu").write_text("int main() {}")
    mdd_gpu("emulate", "mine.cu", "kernels.cu", "--no-sanitize", cwd=tmp_path)
    (code := tmp_path / "functions.h").write_text(code.read_text().replace("u(1)", "u(2)"))
    assert (
        WORDS in mdd_gpu("emulate", "mine.cu", "kernels.cu", "--no-sanitize", cwd=tmp_path, status=1).stderr
    )
