"""Starting ranks, their files, and how a job ends. What ranks work out is in test_splitting.py."""

import json
import os
import re
import signal
import subprocess
import sys
import threading
import time
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import pytest

from mdd_gpu import Model
from mdd_gpu.build import mpi
from mdd_gpu.build.programs import prepare
from mdd_gpu.checks import check
from mdd_gpu.generate import render
from mdd_gpu.model.loading import load
from mdd_gpu.passes import make_plan
from mdd_gpu.passes.stretches import in_stretches
from mdd_gpu.run import runner
from mdd_gpu.run.ranks import Checkpoints
from mdd_gpu.support.diagnostics import MddError
from mdd_gpu.support.tools import Gpu
from support.tools import cuda_build_environment, mdd_gpu, need, shell

MODEL = """model ring format 2;

stencil mix(inout u: int32[n, m]) edges(periodic) { u_next = (u(-1, 0) + 3 * u(1, 0) + u(0, 1)) % 1009; }
map add(inout u: int32[n, m], in gain: int32[n, m], t: int32) { u = (u + gain * t) % 1009; }
reduce total(in values: int32, out result: int32);
map prepare(out gain: int32[n, m]) { gain = i + 2 * j; }

routine ring(inout u: int32[n, m] = i * m + j, out sum: int32, n: int64 = 11, m: int64 = 5, steps: int64 = 10,
             trouble: int64 = 0) {
    temp gain: int32[n, m];
    prepare(gain);
    repeat steps as t {
        mix(u);
        add(u, gain, t = t);
    }
    task troubled(in u) {
        if (trouble == 1) mdd_fail("it has gone wrong");
        if (trouble == 2) abort();
        if (trouble == 3) exit(0);
        if (trouble == 4) printf("u begins with %d\\n", u[0]);
    }
    total(u, sum);
}
"""
START = np.arange(55, dtype=np.int32).reshape(11, 5)
OLDER = b"an older result"


def expected(u=START, steps=10):
    rows, columns = np.indices(u.shape)
    for t in range(steps):
        u = (np.roll(u, 1, 0) + 3 * np.roll(u, -1, 0) + np.roll(u, -1, 1)) % 1009
        u = (u + (rows + 2 * columns) * t) % 1009
    return u


class Ring:
    """One build serves all tests that need no other."""

    def __init__(self, folder):
        self.path = folder / "ring.mdd"
        self.path.write_text(MODEL)
        self.document = load(self.path)
        self.program = check(self.document).require_ok()
        self.request = runner.Request("cpu", ranks=1)
        resuming = replace(self.request, checkpoints=Checkpoints(resume=Path("any")))
        self.built = runner.build_model(self.document, self.program, resuming, folder / "source")

    def run(self, folder, **changes):
        request, routine = replace(self.request, **changes), self.program.routines[0]
        arguments = runner.arguments_for(routine, self.document.file, request, print)
        return runner.run_built(self.built, routine, arguments, folder, request)

    def words(self, ranks, *arguments):
        return [mpi.require().launcher, "-n", str(ranks), *self.built.command.words, *map(str, arguments)]

    def launch(self, ranks, *arguments, **options):
        return shell(*self.words(ranks, *arguments), **options)


@pytest.fixture(scope="module")
def ring(tmp_path_factory):
    need("mpi")
    return Ring(tmp_path_factory.mktemp("ring"))


def processes_of(mark):
    """The generated programs with this among its arguments."""
    found = []
    for folder in Path("/proc").glob("[0-9]*"):
        try:
            words = (folder / "cmdline").read_bytes().decode(errors="replace").split("\0")
        except OSError:
            continue
        if "/built/" in words[0] and any(str(mark) in word for word in words):
            found.append(int(folder.name))
    return found


def wait_for(condition):
    end = time.monotonic() + 120
    while not (found := condition()):
        assert time.monotonic() < end
        time.sleep(0.05)
    return found


def test_a_run_gives_the_outputs_what_tasks_print_and_the_figures_of_all_ranks(ring, tmp_path, capfd):
    given = np.arange(14, dtype=np.int32).reshape(7, 2) ** 2
    result = ring.run(tmp_path, ranks=3, inputs={"u": given}, settings={"trouble": "4"})
    u, total = map(np.load, result.files.values())
    assert np.array_equal(u, expected(given))
    assert total == u.sum()
    assert capfd.readouterr() == (f"u begins with {u[0, 0]}\n", "")
    figures = result.statistics
    assert figures["ranks"] == 3
    assert figures["bytes_between_ranks"] > 4 * figures["messages"] > 0


def test_the_program_writes_npy_and_raw_files_and_prints_other_outputs(ring, tmp_path):
    given = START[:2, :3].copy()  # so a rank has no row
    np.save(tmp_path / "a:b.npy", given)
    done = ring.launch(3, "--in", "u=a:b.npy", "--out", "sum=sum.raw", cwd=tmp_path)
    assert done.stdout == f"u(2, 3) = {' '.join(map(str, expected(given).flat))}\n"
    assert np.fromfile(tmp_path / "sum.raw", np.int32) == [expected(given).sum()]
    assert sorted(path.name for path in tmp_path.iterdir()) == ["a:b.npy", "sum.raw"]


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        ("--set n=x", 1, "'n' must be an integer, not 'x'"),
        ("--in u=short.npy", 1, "short.npy is cut short"),
        ("--set trouble=1", 1, "rank 0: it has gone wrong"),
        *(
            pytest.param(*case, marks=pytest.mark.slow)
            for case in [
                ("--bad", 2, "cannot use '--bad'; see --help"),
                ("--in u=u.csv", 1, "u.csv is not a .npy file"),
                ("--out sum=/dev/null", 1, "cannot write /dev/null: ranks write only to plain files"),
                ("--out sum=no/s.npy", 1, "cannot write no/s.npy: No such file or directory"),
            ]
        ),
    ],
)
def test_an_error_is_told_once_and_spares_older_outputs(ring, tmp_path, arguments, status, message):
    np.save(tmp_path / "short.npy", START)
    os.truncate(tmp_path / "short.npy", (tmp_path / "short.npy").stat().st_size - 4)
    (tmp_path / "u.csv").write_text("1,2,3\n4,5,6\n")
    (tmp_path / "u.npy").write_bytes(OLDER)
    done = ring.launch(2, "--out", "u=u.npy", *arguments.split(), cwd=tmp_path, status=status)
    assert done.stderr == f"error: {message}\n"
    assert (tmp_path / "u.npy").read_bytes() == OLDER
    assert len(list(tmp_path.iterdir())) == 3


@pytest.mark.parametrize(
    ("trouble", "message"),
    [
        pytest.param(1, "rank 0: it has gone wrong", marks=pytest.mark.slow),
        (2, r"a failed assertion, or abort\(\) \(on rank 0\)"),
        pytest.param(3, "host code ended", marks=pytest.mark.slow),
    ],
)
def test_a_run_reports_the_failure_of_one_rank(ring, tmp_path, capfd, trouble, message):
    with pytest.raises(MddError, match=message) as raised:
        ring.run(tmp_path, ranks=2, settings={"trouble": str(trouble)})
    assert len(raised.value.diagnostics) == 1
    assert capfd.readouterr() == ("", "")
    wait_for(lambda: not processes_of(tmp_path))


@pytest.mark.slow
def test_of_several_ranks_that_fail_while_another_goes_on_one_speaks(ring):
    launcher, _, _, *program = ring.words(1, "--set", "n=30000", "--set", "m=30000")
    limited = ["sh", "-c", 'ulimit -v 1000000; exec "$@"', "sh", *program]
    done = shell(launcher, "-n", 1, *program, ":", "-n", 2, *limited, status=1)
    assert re.fullmatch(r"error: rank 1: the host has no room for the \d+ bytes of 'u'\n", done.stderr)


@pytest.mark.slow
def test_nvcc_builds_what_a_run_on_a_gpu_starts(ring, tmp_path):
    need("nvcc")
    command = prepare(
        render(make_plan(ring.program), "cuda", ranked="slabs"), Gpu("Test card", "sm_90"), tmp_path
    )
    assert "inputs: u" in shell(mpi.require().launcher, "-n", 2, *command.words, "--help").stdout


def test_a_killed_rank_ends_the_others(ring, tmp_path, capfd):
    def kill_one():
        wait_for(lambda: len(processes_of(tmp_path)) == 2)
        os.kill(processes_of(tmp_path)[0], signal.SIGKILL)

    threading.Thread(target=kill_one).start()
    with pytest.raises(MddError, match=r"rank \d was killed"):
        ring.run(tmp_path, ranks=2, settings={"steps": str(10**9)})
    assert capfd.readouterr() == ("", "")
    wait_for(lambda: not processes_of(tmp_path))


@pytest.mark.slow
def test_ranks_do_not_outlive_a_killed_run(ring):
    steps = f"steps={10**9 + os.getpid()}"
    words = ["-m", "mdd_gpu", "run", ring.path, "--target", "cpu", "--ranks", "2", "--set", steps]
    with subprocess.Popen([sys.executable, *words], start_new_session=True) as command:
        try:
            wait_for(lambda: len(processes_of(steps)) == 2)
        finally:
            os.killpg(command.pid, signal.SIGKILL)
    wait_for(lambda: not processes_of(steps))


def test_a_checkpoint_resumes_on_another_number_of_ranks(ring, tmp_path):
    state, given = tmp_path / "state", START[::-1].copy()
    np.save(tmp_path / "in.npy", given)
    saving = ["--checkpoint", state, "--checkpoint-every", 4]
    ring.launch(2, "--in", "u=in.npy", "--out", "u=u.npy", *saving, cwd=tmp_path)
    assert np.array_equal(np.load(tmp_path / "u.npy"), expected(given))
    with state.open("rb") as arrays:
        assert np.load(arrays).tobytes().startswith(b"turn = 8\n")
        assert np.array_equal(np.load(arrays), expected(given, 8))
    result = ring.run(tmp_path, ranks=3, checkpoints=Checkpoints(resume=state))  # with no input
    assert np.array_equal(np.load(next(iter(result.files.values()))), expected(given))

    def refusal(*arguments):
        return ring.launch(1, *arguments, cwd=tmp_path, status=1).stderr

    assert "with steps = 10, but this run has steps = 12" in refusal("--resume", state, "--set", "steps=12")
    assert "u.npy is not a checkpoint" in refusal("--checkpoint", "u.npy", "--checkpoint-every", 1)
    assert "it is also the checkpoint" in refusal("--resume", "u.npy", "--out", "u=u.npy")
    whole = state.read_bytes()
    state.write_bytes(whole[:-1])
    assert "is cut short" in refusal("--resume", state)
    state.write_bytes(re.sub(rb"model = .", b"model = x", whole))
    assert "is a checkpoint of another model" in refusal("--resume", state)


@pytest.mark.slow
def test_a_job_that_is_killed_while_it_saves_leaves_a_whole_checkpoint(ring, tmp_path):
    state, sizes = tmp_path / "state", ["--set", "n=300", "--set", "m=300", "--set", "steps=200"]
    with subprocess.Popen(ring.words(2, *sizes, "--checkpoint", state, "--checkpoint-every", 1)) as job:
        wait_for(state.exists)
        os.kill(processes_of(state)[0], signal.SIGKILL)
        assert job.wait(20) != 0
    ring.launch(1, *sizes, "--resume", state, "--out", "u=u.npy", cwd=tmp_path)
    start = np.arange(300 * 300).reshape(300, 300)
    assert np.array_equal(np.load(tmp_path / "u.npy"), expected(start, 200))


def test_checkpoints_are_for_the_loop_that_may_go_on_the_longest():
    spun_up = MODEL.replace("prepare(gain);", "prepare(gain); repeat 2 { mix(u); mix(u); mix(u); }")
    (routine,) = in_stretches(check(Model.parse(spun_up)._document()).require_ok()).routines
    assert routine.stretches.note == "'ring' saves checkpoints in its loop 'repeat steps times'"


def test_a_fingerprint_follows_what_a_model_does_and_not_how_it_is_saved(tmp_path):
    def fingerprint(model):
        return in_stretches(check(model._document()).require_ok()).routines[0].stretches.fingerprint

    model = Model.parse(MODEL)
    model.save(tmp_path / "ring.mddgpu")
    assert fingerprint(Model.parse(MODEL)) == fingerprint(Model.load(tmp_path / "ring.mddgpu"))
    assert fingerprint(model) != fingerprint(Model.parse(MODEL.replace("3 * u", "4 * u")))
    with pytest.raises(MddError, match="checkpoints need a loop"):
        fingerprint(Model.example("saxpy"))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "target", "arguments", "every"),
    [
        ("heat2d", "cpu", {"steps": 90}, 37),
        ("laplace", "cpu", {}, 2),
        ("molecular_dynamics", "cpu", {"steps": 7}, 3),
        ("nbody", "cuda", {"steps": 5}, 2),
        ("cavity", "cpu", {"n": 8}, 2),
    ],
)
def test_examples_give_the_same_bits_with_checkpoints(tmp_path, name, target, arguments, every):
    need("mpi")
    run, state = partial(Model.example(name).run, arguments, target=target), tmp_path / "state"
    plain = run(ranks=2)
    for other in (run(ranks=2, checkpoint=state, checkpoint_every=every), run(ranks=2, resume=state)):
        np.testing.assert_equal(other, plain)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"ranks": 0}, "a run takes 1 to 256 ranks, not 0"),
        ({"watch": runner.Watch(trace=True)}, "watches one process"),
        ({"ranks": None, "checkpoints": Checkpoints(resume=Path("any"))}, "need a number of ranks"),
        ({"ranks": None, "in_blocks": True}, "blocks need a number of ranks"),
        ({"checkpoints": Checkpoints(Path("any"))}, "both a file and a number of turns"),
        ({"outputs": {"u": Path("-")}}, "no streams or folders"),
    ],
)
def test_what_ranks_cannot_do_is_refused(ring, tmp_path, changes, message):
    with pytest.raises(MddError, match=message):
        runner.run(ring.document, ring.program, replace(ring.request, **changes), tmp_path)


def test_without_an_mpi_the_error_names_the_extra(monkeypatch):
    monkeypatch.setattr(mpi, "find", lambda: None)
    with pytest.raises(MddError, match="extra 'mpi'"):
        Model.parse(MODEL).run(target="cpu", ranks=2)


def test_generate_tells_what_is_gathered_and_sync_takes_edits(ring, tmp_path):
    model = tmp_path / "ring.mdd"
    model.write_text(MODEL)
    done = mdd_gpu("generate", model, "--mpi", "-o", tmp_path / "out")
    assert "'troubled' runs on the first rank alone" in done.stderr
    assert "srun --kill-on-bad-exit=1 build/run_ring" in (tmp_path / "out/job.slurm").read_text()
    functions = tmp_path / "out/functions.h"
    functions.write_text(functions.read_text().replace("i + 2 * j", "i + 7 * j"))
    mdd_gpu("sync", model, tmp_path / "out")
    assert "i + 7 * j" in model.read_text()


@pytest.mark.slow
@pytest.mark.parametrize("target", ["cpu", "cuda", "opencl"])
def test_the_command_line_converts_formats_and_saves_temporaries(ring, tmp_path, target):
    need(*(["opencl"] if target == "opencl" else []))
    np.savetxt(tmp_path / "in.csv", START[::-1], "%d", ",")
    files = ["--in", "u=in.csv", "--out", "u=u.csv", "--out", "gain=gain.npy", "--stats", "stats.json"]
    mdd_gpu("run", ring.path, "--target", target, "--ranks", 2, *files, cwd=tmp_path)
    assert np.array_equal(np.loadtxt(tmp_path / "u.csv", delimiter=","), expected(START[::-1]))
    assert np.array_equal(np.load(tmp_path / "gain.npy"), np.arange(11)[:, None] + 2 * np.arange(5))
    assert json.loads((tmp_path / "stats.json").read_text())["messages"] > 0


@pytest.mark.slow
@pytest.mark.parametrize("target", ["cpu", "cuda", "opencl"])
def test_cmake_builds_the_project_without_warnings(ring, tmp_path, target):
    need("cmake", *{"cuda": ["nvcc"], "opencl": ["opencl"]}.get(target, []))
    Model.parse(MODEL).generate(tmp_path, target=target, mpi=True, checkpoints=target != "opencl")
    launcher = mpi.require().launcher
    environment = cuda_build_environment() | {"PATH": f"{launcher.parent}{os.pathsep}{os.environ['PATH']}"}
    shell("cmake", "-B", "build", cwd=tmp_path, env=environment)
    assert "warning" not in shell("cmake", "--build", "build", cwd=tmp_path).stderr
    if target != "cuda":
        shell(launcher, "-n", 3, "build/run_ring", "--out", "u=u.npy", cwd=tmp_path)
        assert np.array_equal(np.load(tmp_path / "u.npy"), expected())


@pytest.mark.slow
def test_the_sanitizer_reports_what_only_the_last_rank_does():
    need("mpi")
    model = Model.parse("""model late format 2;
        map look(out y: int32[n], in table: int32[4]) whole(table) { y = table[i == n - 1 ? place(i) : 0]; }
        function place(i: int64) -> int64 { return i - 4; }
        routine late(out y: int32[9], in table: int32[4] = i) { look(y, table); }""")
    with pytest.raises(MddError, match=r"out-of-bounds.*\(on rank 1\)"):
        model.run(device="emulator", sanitize=True, ranks=2)


@pytest.mark.slow
def test_files_and_parts_have_more_elements_than_an_int_counts(tmp_path):
    need("mpi")
    count = 2**31 + 10
    (tmp_path / "long.mdd").write_text("""model long_row format 2;
        map bump(inout x: uint8[n]) { x += i % 251; }
        routine long_row(inout x: uint8[n]) { bump(x); }""")
    given = np.lib.format.open_memmap(tmp_path / "in.npy", "w+", np.uint8, (count,))
    given[-3:] = 1
    given.flush()
    places = np.array([0, 2**30 + 7, 2**31 - 1, 2**31, count - 1])
    for ranks in (1, 2):
        files = ["--in", "x=in.npy", "--out", "x=out.npy"]
        mdd_gpu("run", "long.mdd", "--target", "cpu", "--ranks", ranks, *files, cwd=tmp_path)
        assert np.array_equal(np.load(tmp_path / "out.npy", "r")[places], places % 251 + given[places])
        (tmp_path / "out.npy").unlink()


@pytest.mark.slow
@pytest.mark.parametrize("name", ["select", "sobel", "bright_spots"])
def test_streams_and_shortened_outputs_come_back_as_from_one_process(name):
    need("mpi")
    run = partial(Model.example(name).run, target="cpu")
    np.testing.assert_equal(run(ranks=3), run())
