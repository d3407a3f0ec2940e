"""`verify`, and `run --sanitize`."""

import re
from dataclasses import replace

import numpy as np
import pytest

from mdd_gpu import Model
from mdd_gpu.analysis import verifying
from mdd_gpu.analysis.verifying import Variant, first_difference
from mdd_gpu.cli import main
from mdd_gpu.ir import program as ir
from mdd_gpu.model.saving import save
from mdd_gpu.passes.order import Pass
from mdd_gpu.run import runner
from mdd_gpu.support.diagnostics import MddError
from support.models import kernel, launch, model, routine

STEP = "inout float32 z[n]"


def stepping(body, times=1, members="int64 n = 256; inout float32 z[n] = i"):
    step = kernel("step", STEP, body)
    return model(routine("f", members, *(launch(step) for _ in range(times))))


def command(name, application, folder, capfd, *more, status):
    save(application, folder / "m.mddgpu")
    assert main([name, str(folder / "m.mddgpu"), *more]) == status
    return capfd.readouterr()


@pytest.fixture
def cuda_only(monkeypatch):
    variants = [Variant("cuda", "emulator", optimize) for optimize in (False, True)]
    monkeypatch.setattr(verifying, "available_variants", lambda: (variants, []))


def test_a_race_in_a_model_names_both_lines_and_keeps_the_result(target, tmp_path, capfd):
    racy = stepping("const float next = z[(i + 1) % n];\nz[i] = next;")
    words = ["--sanitize", "--device", "emulator", "--target", target, "--out", f"z={tmp_path}/z.npy"]
    said = command("run", racy, tmp_path, capfd, *words, status=1).err
    assert (
        "error[race]: kernel 'step', body line 2: block (0, 0, 0), thread (1, 0, 0) of step: a write to z[1] "
        "(global memory) races with a read at body line 1 by thread (0, 0, 0) of the same block\n"
    ) in said
    assert np.load(tmp_path / "z.npy").shape == (256,)
    with pytest.raises(MddError, match="races with"):
        Model(racy).run(target=target, device="emulator", sanitize=True)


def test_an_output_that_is_written_in_part_is_zero_elsewhere(tmp_path, capfd):
    short = kernel("short_of_one", "out float32 z[n]", "if (i + 1 < n) z[i] = 1;")
    application = model(routine("f", "output float32 z[10]", launch(short)))
    words = ["--sanitize", "--device", "emulator", "--out", f"z={tmp_path}/z.npy"]
    command("run", application, tmp_path, capfd, *words, status=0)
    assert np.load(tmp_path / "z.npy").tolist() == [1] * 9 + [0]


def test_a_right_model_passes_in_every_variant(tmp_path, capfd):
    members = "int64 m = 9; inout float32 z[m - 2]"
    lines = command(
        "verify", stepping("z[i] *= 2;", members=members), tmp_path, capfd, status=0
    ).out.splitlines()
    assert lines[0] == f"m=2: {len(verifying.available_variants()[0])} runs agree"  # 1 gives no shape
    assert "no run differs" in lines[-1]


@pytest.mark.usefixtures("cuda_only")
def test_a_fault_that_the_default_size_hides(tmp_path, capfd):
    pairs = stepping("if (i % 2 == 0) z[i] += z[i + 1];")
    said = command("verify", pairs, tmp_path, capfd, status=1).err
    assert "error[out-of-bounds]: kernel 'step', body line 1" in said
    assert "(with n=1; cuda on the emulator, not optimised)" in said
    command("verify", pairs, tmp_path, capfd, "--set", "n=8", "--keep", "z", status=0)
    assert "did you mean 'z'" in command("verify", pairs, tmp_path, capfd, "--keep", "Z", status=1).err


@pytest.mark.usefixtures("cuda_only")
def test_a_wrong_optimisation_is_reported_with_the_first_element(tmp_path, capfd, monkeypatch):
    def skip_a_launch(plan):
        (only,) = plan.procedures
        first = next(step for step in only.steps if isinstance(step, ir.Launch))
        return replace(
            plan, procedures=(replace(only, steps=tuple(s for s in only.steps if s is not first)),)
        )

    monkeypatch.setattr(runner, "PASSES", (Pass("wrong", skip_a_launch),))
    said = command("verify", stepping("if (i > 32) z[i] += 1;", 2), tmp_path, capfd, status=1).err
    assert "error[differs]: buffer 'z': with n=256, z[33] is 1." in said
    assert "(223 of 256 differ): cuda on the emulator, optimised, against" in said


CSR = "in int32 starts[rows + 1]; in int32 columns[nnz]; in float32 values[nnz]; in float32 x[m]"
ROW = "for (int j = starts[i]; j < starts[i + 1]; ++j)"
# Each with its ports and its body.
SPARSE = {
    "gather": ("in int32 places[n]; in float32 x[m]; out float32 y[n]", "y[i] = x[places[i]];"),
    "gather16": ("in int16 places[n]; in float32 x[m]; out float32 y[n]", "y[i] = x[places[i]];"),
    "from_one": ("in int32 places[n]; in float32 x[m]; out float32 y[n]", "y[i] = x[places[i] - 1];"),
    "product": (
        f"{CSR}; out float32 y[rows]",
        f"float sum = 0;\n{ROW} sum += values[j] * x[columns[j]];\ny[i] = sum;",
    ),
    "scatter": ("in int32 places[n]; in float32 x[n]; out float32 y[n]", "y[places[i]] = x[i];"),
    "spread": ("in int32 places[n]; in float32 x[n]; inout float32 y[m]", "y[places[i]] = x[i];"),
    "add_at": ("in int32 places[n]; in float32 x[n]; inout float32 y[n]", "y[places[i]] += x[i];"),
    "segments": ("in int32 starts[rows + 1]; out float32 y[nnz]", f"{ROW} y[j] = i;"),
    "reordered": (
        "in int32 starts[rows + 1]; in int32 order[nnz]; inout float32 y[nnz]",
        f"{ROW} y[order[j]] += i;",
    ),
    "histogram": ("in int32 bins[n]; inout int32 counts[m]", "counts[bins[i]] += 1;"),
    "transposed": (f"{CSR}; inout float32 y[m]", f"{ROW} y[columns[j]] += values[j];"),
    "overrun": ("in int32 places[n]; in float32 x[m]; out float32 y[n]", "y[i] = x[places[i] + 1];"),
}


@pytest.fixture
def verify_sparse(tmp_path, capfd, monkeypatch):
    """All are routines of one model, which is built once."""
    routines = []
    for name, (ports, body) in SPARSE.items():
        sizes = [size for size in ("rows", "nnz", "n", "m") if re.search(rf"\b{size}\b", ports)]
        buffers = re.sub(r"\b(in|out) ", r"\1put ", ports)
        members = "".join(f"int64 {size} = 4; " for size in sizes) + buffers
        own = ports.replace("rows", "count") + "; int64 count"
        step = launch(kernel(f"{name}_kernel", own, body, range="count"), count=sizes[0])
        routines.append(routine(name, members, step))
    application = model(*routines)
    monkeypatch.setattr(verifying, "available_variants", lambda: ([Variant("cuda", "emulator", True)], []))

    def verify(name, *more, status):
        return command("verify", application, tmp_path, capfd, "--routine", name, *more, status=status)

    return verify


@pytest.mark.parametrize(
    ("name", "line"),
    [
        ("gather", "n=256, m=128: 1 runs agree\n"),
        ("product", "rows=256, nnz=128, m=64: 1 runs agree\n"),
        ("gather16", "agree, with 'places' random below 128\n"),
        ("from_one", "agree, with 'places' random below 128, plus 1\n"),
        ("scatter", "n=257: 1 runs agree, with 'places' a permutation\n"),
        ("add_at", "n=257: 1 runs agree, with 'places' a permutation\n"),
        ("spread", "n=256, m=128: not established: it needs indices that never repeat"),
        ("segments", "rows=31, nnz=33: 1 runs agree, with 'starts' ascending from 0 to 33\n"),
        ("reordered", "with 'starts' ascending from 0 to 1027 and 'order' a permutation\n"),
    ],
)
def test_a_right_sparse_kernel_is_not_blamed_for_invented_indices(verify_sparse, name, line):
    said = verify_sparse(name, status=0)
    assert line in said.out
    assert "error[" not in said.err
    assert ("not established for other integers" in said.err) == (name not in ("gather", "product"))


@pytest.mark.parametrize(
    ("name", "more", "code"),
    [
        ("histogram", [], "race"),
        ("histogram", ["--set", "n=40", "--set", "m=100"], "race"),
        ("transposed", [], "race"),
        ("overrun", [], "out-of-bounds"),
    ],
)
def test_a_wrong_sparse_kernel_is_still_blamed(verify_sparse, name, more, code):
    said = verify_sparse(name, *more, status=1).err
    assert f"error[{code}]: kernel '{name}_kernel', body line 1" in said
    assert "--in BUFFER=FILE" in said


def test_real_inputs_decide(verify_sparse, tmp_path):
    def scatter(places, *more, status):
        np.save(tmp_path / "places.npy", np.array(places, np.int32))
        return verify_sparse("spread", "--in", f"places={tmp_path}/places.npy", *more, status=status)

    said = scatter([8, 0, 5], "--set", "m=9", status=0)
    assert said.out.startswith("the given sizes: 1 runs agree\n")
    assert "not established" not in said.err
    assert "error[race]" in scatter([3, 0, 3], status=1).err
    assert "both --in and --keep" in scatter([0], "--keep", "places", status=1).err
    assert "did you mean 'places'" in verify_sparse("spread", "--in", "place=x.npy", status=1).err
    assert "needs a file" in verify_sparse("spread", "--in", "places=-", status=1).err


def test_a_routine_that_no_size_establishes_does_not_pass(verify_sparse):
    said = verify_sparse("spread", "--set", "n=9", "--set", "m=5", status=1).err
    assert "error[bad-input]: no invented integers suit this routine" in said


def test_differences():
    values = np.array([1, np.nan, np.inf], np.float32)
    assert first_difference(values, values, exactly=True) == ""
    assert first_difference(values * np.float32(1.00001), values, exactly=False) == ""
    assert first_difference(np.array(2), np.array(3), exactly=False) == " is 2, not 3"
    pairs = np.zeros(2, [("a", "i4"), ("b", "f8")])
    assert first_difference(np.array([(0, 0), (0, 1)], pairs.dtype), pairs, exactly=False).startswith(
        ".b[1] is 1"
    )
