"""The files that generated programs read and write, when they run by themselves."""

import os
import resource
import subprocess
from functools import cache

import numpy as np
import pytest

from mdd_gpu.support.diagnostics import MddError
from support.models import call, launch, map_, model, pipeline, routine, sink, source
from support.running import Runner

ROWS = np.arange(40 * 500, dtype=np.int32).reshape(40, 500)


@cache
def runner(target):
    add = map_("add", "in int32 x; in int32 y; out int32 z", "z = x + y;")
    ends = "int64 n; int64 m; int64 w = 4; input int32 xs[n, w]; input int32 ys[m, w]; output int32 zs[n, w]"
    items = "temporary int32 x[w]; temporary int32 y[w]; temporary int32 z[w]"
    steps = source("xs", "x"), source("ys", "y"), launch(add), sink("z", "zs")
    pairs = routine("pairs", f"{ends}; {items}", pipeline(*steps, batch="1"))
    whole = routine("whole", "int64 n; int64 w; inout int32 xs[n, w]")
    return Runner(model(pairs, whole, routine("caller", ends, call(pairs))), target)


@pytest.fixture
def program(any_target, tmp_path, monkeypatch):
    """Runs it beside x.npy, and returns its complaints."""
    command = runner(any_target).built.command
    monkeypatch.chdir(tmp_path)
    np.save("x.npy", ROWS)

    def run(words, status=0, room=None):
        done = subprocess.run(
            [*command.words, *words.split()],
            env={**os.environ, **command.environment},
            preexec_fn=room and (lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (room, room))),
            restore_signals=False,  # so that a write beyond the limit fails as on a full disk
            capture_output=True,
            text=True,
            check=False,
        )
        assert done.returncode == status, done.stderr
        return done.stderr

    return run


def test_streams_of_unequal_length_fail_and_spare_the_older_file(program, any_target):
    np.save("short.npy", ROWS[:3])
    said = program("--in xs=x.npy --in ys=short.npy --out zs=x.npy", 1)
    assert "item 3, read xs, read ys: 'ys' has ended, but 'xs' has more items" in said
    assert "x.partial.npy" in said
    assert "'xs' has ended, but 'ys'" in program("--in xs=short.npy --in ys=x.npy --out zs=x.npy", 1)
    assert np.array_equal(np.load("x.npy"), ROWS)
    assert np.array_equal([np.load("x.partial.npy"), np.load("x.partial2.npy")], [2 * ROWS[:3]] * 2)
    with pytest.raises(MddError, match="'ys' has ended"):
        runner(any_target)("caller", xs=ROWS, ys=ROWS[:3])


def test_an_output_takes_the_place_of_its_input_with_its_link_and_permissions(program, tmp_path):
    (tmp_path / "link.npy").symlink_to("x.npy")
    (tmp_path / "x.npy").chmod(0o600)
    program("--in xs=x.npy --in ys=x.npy --out zs=link.npy")
    assert np.array_equal(np.load("x.npy"), 2 * ROWS)
    assert (tmp_path / "x.npy").stat().st_mode & 0o777 == 0o600
    assert sorted(each.name for each in tmp_path.iterdir()) == ["link.npy", "x.npy"]


@pytest.mark.parametrize("any_target", ["cpu", "pycuda"], indirect=True)
def test_a_full_disk_harms_nothing(program, tmp_path):
    program("--routine whole --in xs=x.npy --out xs=x.BIN")
    assert (tmp_path / "x.BIN").read_bytes() == ROWS.tobytes()
    assert "cannot write x.npy" in program("--routine whole --in xs=x.npy --out xs=x.npy", 1, room=9000)
    assert "cannot write x.BIN" in program("--in xs=x.npy --in ys=x.npy --out zs=x.BIN", 1, room=9000)
    assert np.array_equal(np.load("x.npy"), ROWS)
    assert (tmp_path / "x.BIN").read_bytes() == ROWS.tobytes()
    assert (tmp_path / "x.partial.BIN").read_bytes() == (2 * ROWS[:4]).tobytes()
    assert len(list(tmp_path.iterdir())) == 3


@pytest.mark.parametrize("any_target", ["cpu", "pycuda"], indirect=True)
def test_what_would_be_a_guess_is_refused(program, tmp_path):
    ROWS.tofile("x.dat")
    (tmp_path / "text.dat").write_text("1.5\n" * 500)
    for words, cause in (
        ("--in xs=x.dat --in ys=x.dat", "have no shape; give it with --set w=VALUE"),
        ("--in xs=text.dat --in ys=x.npy", "text.dat looks like text"),
        ("--out zs=z.json", "cannot write z.json: the name must end in .npy"),
        ("--out zs=no/z.npy", "cannot write no/z.npy"),
        ("--in xs=x.npy --in ys=x.npy --stats x.npy", "cannot write x.npy: it is also an input"),
        ("--out zs=z --stats ./z", "also the file for another result"),
    ):
        assert cause in program(f"--set n=40 --set m=40 {words}", 1)
    program("--in xs=x.dat --in ys=x.npy --out zs=z.npy")
    np.save("none.npy", ROWS[:0])
    assert "the stream had no items" in program("--in xs=none.npy --in ys=none.npy --out zs=z.npy", 1)
    assert np.array_equal(np.load("z.npy"), 2 * ROWS)
