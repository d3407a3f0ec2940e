"""Streams from files, pipes, folders and iterators."""

import itertools
import json
import resource
import signal
import subprocess
import sys
import time
from functools import partial

import numpy as np
import pytest
from PIL import Image

from devtools.references import CASES
from mdd_gpu import MddError, Model
from mdd_gpu.analysis.trials import size_trials
from mdd_gpu.checks import check
from mdd_gpu.model.examples import example_path
from support.models import document, model, pipeline, routine, sink, source, task
from support.tools import mdd_gpu

CASE = next(CASES["sobel"]())
FRAMES, EDGES = CASE.inputs["frames"], CASE.expected["edges"]
SOBEL = example_path("sobel")
SHAPE = ["--set", f"height={FRAMES.shape[1]}", "--set", f"width={FRAMES.shape[2]}"]


def start(*words, **options):
    """A shell's background jobs ignore Ctrl-C, and pass that on."""
    options["preexec_fn"] = lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)
    command = [sys.executable, "-m", "mdd_gpu", "run", SOBEL, *SHAPE, "--in", "frames=-", *words]
    return subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.PIPE, **options
    )


def test_a_pipe_with_a_cut_off_item_keeps_the_whole_ones(target):
    output, errors = (process := start("--out", "edges=-", "--target", target)).communicate(
        FRAMES.tobytes()[:-10]
    )
    assert output == EDGES[:-1].tobytes()
    assert process.returncode == 1
    assert (
        b"item 12, read frames: standard input is cut short: it has 5540 of this item's 5550 bytes" in errors
    )


def test_an_empty_stream_replaces_nothing(tmp_path):
    np.save(tmp_path / "edges.npy", EDGES)
    errors = (process := start("--out", "edges=edges.npy", cwd=tmp_path)).communicate(b"")[1]
    assert (process.returncode, b"the stream had no items" in errors) == (1, True)
    assert np.array_equal(np.load(tmp_path / "edges.npy"), EDGES)


@pytest.mark.parametrize(
    ("target", "ending"),
    [("cuda", signal.SIGINT), ("pycuda", signal.SIGINT), ("cuda", signal.SIGTERM)],
    indirect=["target"],
)
def test_ctrl_c_keeps_what_was_finished(target, ending, tmp_path):
    with start("--out", "edges=edges.npy", "--target", target, cwd=tmp_path) as process:
        process.stdin.write(FRAMES[:3].tobytes())
        process.stdin.flush()
        while sum(each.stat().st_size for each in tmp_path.iterdir()) < FRAMES[:3].nbytes:
            assert process.poll() is None, process.stderr.read()
            time.sleep(0.05)
        process.send_signal(ending)
        assert b"interrupted before item 3" in process.stderr.read()
    assert process.returncode == 1
    assert np.array_equal(np.load(tmp_path / "edges.npy"), EDGES[:3])
    assert len(list(tmp_path.iterdir())) == 1


def test_a_failed_run_replaces_nothing(tmp_path):
    np.save(tmp_path / "frames.npy", FRAMES)
    whole = (tmp_path / "frames.npy").read_bytes()
    for size, output, message in (
        (len(whole) - 1, "edges.npy", "it has the 12 items that were finished"),
        (200, "edges.npy", "item 0, read frames: frames.npy is cut"),
        (len(whole) // 2, "frames.npy", "it is unchanged; frames.partial.npy has the 6 items"),
    ):
        (tmp_path / "frames.npy").write_bytes(whole[:size])
        words = ["run", SOBEL, "--in", "frames=frames.npy", "--out", f"edges={output}"]
        assert message in mdd_gpu(*words, cwd=tmp_path, status=1).stderr
        assert np.array_equal(np.load(tmp_path / "edges.npy"), EDGES[:12])
        assert (tmp_path / "frames.npy").read_bytes() == whole[:size]
    assert np.array_equal(np.load(tmp_path / "frames.partial.npy"), EDGES[:6])
    assert len(list(tmp_path.iterdir())) == 3


@pytest.mark.parametrize("ending", ["exit(0)", "abort()"])
def test_neither_does_a_program_that_ends_early(ending, tmp_path):
    members = "int64 n; input int32 xs[n]; temporary int32 x; output int32 ys[n]"
    steps = source("xs", "x"), sink("x", "ys"), task("end", "in int32 x", f"if (*x == 2) {ending};")
    Model(model(routine("f", members, pipeline(*steps, batch="1")))).save(tmp_path / "m.mddgpu")
    np.save(tmp_path / "x.npy", np.arange(99, dtype=np.int32))
    mdd_gpu(
        "run", "m.mddgpu", "--target", "cpu", "--in", "xs=x.npy", "--out", "ys=x.npy", cwd=tmp_path, status=1
    )
    assert np.load(tmp_path / "x.npy").tolist() == list(range(99))
    assert np.load(tmp_path / "x.partial.npy").tolist()[:3] == [0, 1, 2]
    assert len(list(tmp_path.iterdir())) == 3


def test_a_full_disk_leaves_only_whole_raw_items(tmp_path):
    np.save(tmp_path / "frames.npy", FRAMES)
    words = ["run", SOBEL, "--in", "frames=frames.npy", "--out", "edges=edges.raw"]
    mdd_gpu(*words, cwd=tmp_path)
    limit = partial(resource.setrlimit, resource.RLIMIT_FSIZE, (68_000, 68_000))
    mdd_gpu(*words, cwd=tmp_path, status=1, preexec_fn=limit)
    assert (tmp_path / "edges.raw").read_bytes() == EDGES.tobytes()
    assert (tmp_path / "edges.partial.raw").read_bytes() == EDGES[:12].tobytes()


def test_a_folder_never_mixes_the_pictures_of_two_runs(tmp_path):
    def run(name, status):
        words = [*SHAPE, "--in", f"frames={name}", "--out", "edges=out/"]
        return mdd_gpu("run", SOBEL, *words, cwd=tmp_path, status=status).stderr

    def pictures(folder):
        return [np.asarray(Image.open(each)) for each in sorted((tmp_path / folder).iterdir())]

    FRAMES[:4].tofile(tmp_path / "four.raw")
    FRAMES[4:9].tofile(tmp_path / "five.raw")
    np.save(tmp_path / "four.npy", FRAMES[:4])
    (tmp_path / "cut.raw").write_bytes(FRAMES[:7].tobytes()[:-1])
    run("four.raw", 0), run("five.raw", 0)
    assert "000004.png would be left among the new pictures" in run("four.npy", 1)
    assert not (tmp_path / "out.partial").exists()
    assert "000004.png would be left among the new pictures" in run("four.raw", 1)
    assert "it is unchanged; the 6 new pictures are in" in run("cut.raw", 1)
    assert np.array_equal(pictures("out"), EDGES[4:9])
    assert np.array_equal(pictures("out.partial"), EDGES[:4])
    assert np.array_equal(pictures("out.partial2"), EDGES[:6])


def test_inputs_that_would_be_misread_are_refused_before_the_run(tmp_path):
    FRAMES.tofile(tmp_path / "frames.raw")
    (tmp_path / "frames.dat").write_text("1 2 3\n")
    (tmp_path / "in").mkdir()
    for name in ("0.png", "1.jpg"):
        Image.fromarray(FRAMES[0]).save(tmp_path / "in" / name)
    for name, cause in (
        ("frames.raw", "give it with --set height=VALUE and --set width=VALUE"),
        ("frames.dat", "looks like text"),
        ("in", "1.jpg: error[bad-input]: only .png files are read"),
    ):
        said = mdd_gpu("run", SOBEL, "--in", f"frames={name}", cwd=tmp_path, status=1).stderr
        assert (cause in said, "building" in said) == (True, False)


def test_python_drops_no_item_of_a_longer_stream():
    ends = "int64 n; int64 m; input int32 xs[n]; input int32 ys[m]; output int32 us[n]; output int32 vs[m]"
    members = f"{ends}; temporary int32 x; temporary int32 y"
    paired = pipeline(source("xs", "x"), source("ys", "y"), sink("x", "us"), sink("y", "vs"))
    apart = pipeline(source("xs", "x"), sink("x", "us")), pipeline(source("ys", "y"), sink("y", "vs"))
    made = Model(model(routine("paired", members, paired), routine("apart", members, *apart)))
    sizes = size_trials(check(document(made.application)).require_ok().routines[0], ())
    assert {each["n"] - each["m"] for each in sizes} == {0}  # which verify tries
    with pytest.raises(MddError, match="'xs' has 1 and 'ys' has 2 items"):
        made.run({"xs": [1], "ys": [2, 3]}, target="cpu")
    with pytest.raises(MddError, match="'xs' has ended, but 'ys' has more"):
        list(made.stream([1], {"ys": [2, 3]}, target="cpu"))
    assert list(made.stream([1], {"ys": [2, 3]}, routine="apart", target="cpu")) == [
        {"us": 1, "vs": 2},
        {"vs": 3},
    ]


def test_memory_on_the_device_does_not_grow_and_the_trace_names_its_basis(tmp_path):
    peaks = []
    for count in (6, 60):
        (tmp_path / "in.raw").write_bytes(FRAMES[0].tobytes() * count)
        words = [
            *SHAPE,
            "--in",
            "frames=in.raw",
            "--out",
            "edges=out.raw",
            "--stats",
            "stats",
            "--trace",
            "trace",
        ]
        mdd_gpu("run", SOBEL, "--device", "emulator", *words, cwd=tmp_path)
        assert (tmp_path / "out.raw").read_bytes() == EDGES[0].tobytes() * count
        peaks.append(json.loads((tmp_path / "stats").read_text())["device_bytes_peak"])
    assert peaks == [2 * 5 * FRAMES[0].size] * 2
    events = json.loads((tmp_path / "trace").read_text())["traceEvents"]
    assert "emulator" in events[0]["args"]["name"]
    assert sum(each["ph"] == "X" for each in events) == 5 * 60


def test_a_folder_of_pictures(tmp_path):
    (tmp_path / "in").mkdir()
    for number, frame in enumerate(FRAMES):
        Image.fromarray(frame[: 5 if number == 11 else None]).save(tmp_path / f"in/shot{number}.png")
    done = mdd_gpu("run", SOBEL, "--in", "frames=in", "--out", "edges=out/", cwd=tmp_path, status=1)
    assert (
        "shot11.png: error[bad-input]: item 11 has shape (5, 150), but shot0.png has (37, 150)" in done.stderr
    )
    assert len(list((tmp_path / "out").iterdir())) == 11
    assert np.array_equal(
        [Image.open(tmp_path / f"out/shot{number}.png") for number in range(11)], EDGES[:11]
    )
    assert (
        "also the folder of an input"
        in mdd_gpu("run", SOBEL, "--in", "frames=in", "--out", "edges=in", cwd=tmp_path, status=1).stderr
    )


def test_only_a_stream_can_be_a_pipe():
    assert "'x' is no stream" in mdd_gpu("run", example_path("saxpy"), "--in", "x=-", status=1).stderr


def test_an_endless_iterator_is_taken_only_as_needed():
    taken = itertools.count()
    results = Model.example("sobel").stream(FRAMES[number % 13] for number in taken)
    assert np.array_equal([each["edges"] for each in itertools.islice(results, 20)], [*EDGES, *EDGES[:7]])
    time.sleep(0.2)
    results.close()
    assert next(taken) < 100


def test_an_iterators_error_comes_after_the_finished_items():
    results = Model.example("sobel").stream([FRAMES[0], {"frames": FRAMES[1]}, FRAMES[2].astype(float)])
    assert np.array_equal([next(results)["edges"], next(results)["edges"]], EDGES[:2])
    with pytest.raises(MddError, match=r"<item 2>.*the array is float64"):
        next(results)
    assert list(Model.example("sobel").stream([])) == []


def test_a_stream_ends_at_its_last_item_and_an_array_is_filled_up():
    members = "input int32 xs[4]; temporary int32 x; output int32 ys[4]"
    made = Model(model(routine("f", members, pipeline(source("xs", "x"), sink("x", "ys"), count="2"))))
    assert made.run({"xs": [5, 6, 7, 8]}, target="cpu")["ys"].tolist() == [5, 6]
    assert made.compile(target="cpu")({"xs": [5, 6, 7, 8]})["ys"].tolist() == [5, 6, 0, 0]
