"""A run on the emulator is checked unless the user says otherwise, and what it passes fits a GPU."""

import numpy as np
import pytest

from mdd_gpu import MddError, Model
from mdd_gpu.cli import main
from support.models import function, kernel, launch, model, routine, task
from support.running import Runner

PLACES = np.arange(100, dtype=np.int32)
COLLIDING, TOO_FAR = PLACES // 2, PLACES + 1


@pytest.fixture
def scatter():
    placed = kernel("place", "in int32 at[n]; inout int32 z[n]", "z[at[i]] += 1;")
    return Model(model(routine("f", "int64 n; input int32 at[n]; output int32 z[n] = 0", launch(placed))))


def code_of(call, *arguments, **options):
    with pytest.raises(MddError) as caught:
        call(*arguments, **options)
    (found,) = caught.value.diagnostics
    return found.code, found.body_line


def test_the_command_reports_a_race_and_shows_no_result(scatter, target, tmp_path, capfd):
    scatter.save(tmp_path / "m.mddgpu")
    np.save(tmp_path / "at.npy", COLLIDING)
    words = ["run", str(tmp_path / "m.mddgpu"), "--target", target, "--device", "emulator"]
    assert main([*words, "--in", f"at={tmp_path / 'at.npy'}"]) == 1
    printed, said = capfd.readouterr()
    assert (printed, "error[race]" in said) == ("", True)
    assert said.endswith("the sanitizer watched every block of 1 launch\n")
    assert main([*words, "--in", f"at={tmp_path / 'at.npy'}", "--no-sanitize"]) == 0
    assert "sanitizer" not in capfd.readouterr().err


def test_a_faulty_run_replaces_no_older_result(scatter, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    scatter.save("m.mddgpu")
    np.save("at.npy", COLLIDING)
    assert main(["run", "m.mddgpu", "--device", "emulator", "--in", "at=at.npy", "--out", "z=at.npy"]) == 1
    assert np.array_equal(np.load("at.npy"), COLLIDING)
    assert np.load("at.faulty.npy").sum() == 100


def test_python_raises(scatter):
    assert code_of(scatter.run, {"at": COLLIDING}, device="emulator") == ("race", 1)
    assert scatter.run({"at": COLLIDING}, device="emulator", sanitize=False)["z"].sum() == 100


def test_a_compiled_routine_raises_each_time_and_goes_on_working(scatter):
    call = scatter.compile(device="emulator")
    for places, code in [(COLLIDING, "race"), (COLLIDING, "race"), (TOO_FAR, "out-of-bounds")]:
        assert code_of(call, {"at": places}) == (code, 1)
        assert call({"at": PLACES})["z"].tolist() == [1] * 100


def test_a_host_task_that_leaves_its_port():
    peek = task("peek", "in int32 at[n]; inout int32 z[n]", "z[0] = 1;\nz[at[n - 1]] = 2;")
    peeking = Model(model(routine("f", "int64 n; input int32 at[n]; output int32 z[n] = 0", peek)))
    assert code_of(peeking.run, {"at": TOO_FAR}, device="emulator") == ("out-of-bounds", 2)


def test_fixed_and_sized_shared_memory_count_together(target):
    body = """__shared__ int own[2048];
own[i] = fixed[i] = sized[m - 1 - i] = i;
__syncthreads();
z[i] = own[31 - i] + fixed[31 - i] + sized[m - 32 + i];"""
    ports = "out int32 z[32]; int64 m; shared int32 fixed[8192]; shared int32 sized[m]"
    turn = kernel("turn", ports, body, block="32")
    run = Runner(
        model(routine("f", "int64 m; output int32 z[32]", launch(turn, m="m"))), target, sanitize=True
    )
    for length in (32, 2049, 40_000):
        assert run(m=length)["z"].tolist() == [3 * (31 - i) for i in range(32)]
    with pytest.raises(MddError, match="needs 240960 bytes of shared memory, and a block of this device has"):
        run(m=50_000)


def test_recursion_gets_a_larger_stack_and_must_fit_it(target):
    total = function("total", "int64", "int64 k", "return k ? total(k - 1) + k : 0;")
    add = kernel("add", "out int64 z; int64 depth", "*z = total(depth);")
    recursing = Model(model(total, routine("f", "int64 depth; output int64 z", launch(add, depth="depth"))))
    assert recursing.run({"depth": 400}, target=target, device="emulator")["z"] == 400 * 401 // 2
    assert code_of(recursing.run, {"depth": 1000}, target=target, device="emulator") == ("stack-overflow", 1)
