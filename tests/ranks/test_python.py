"""The target pycuda on ranks, whose runtime is written in Python."""

import itertools
import os
import sys

import numpy as np
import pytest

from mdd_gpu import Model
from mdd_gpu.build import mpi
from mdd_gpu.runtime.python import parts
from mdd_gpu.runtime.python.parts import Cut
from mdd_gpu.runtime.python.routes import Routes, Way
from mdd_gpu.support.diagnostics import MddError
from support.running import Runner, parsed
from support.tools import need, shell

MODEL = """model pond format 2;
stencil mix(inout u: int32[n, m]) edges(periodic) { u_next = (u(-1, 1) + 3 * u(1, 0) + j) % 1009; }
select high(in u: int32, out kept: int32) { return u > 500; }
routine pond(inout u: int32[n, m] = i * m + j, n: int64 = 19, m: int64 = 18, steps: int64 = 10,
             tone: float32 = 0.1, trouble: bool = false) {
    repeat steps { mix(u); }
    task troubled() { if (trouble) mdd_fail("it has gone wrong"); }
}
routine peaks(in u: int32[n], out kept: int32[n]) { high(u, kept); }
"""
CALLER = """
import numpy as np
from mpi4py import MPI
import pond_gpu

ranks, world = pond_gpu.mdd.ranks, MPI.COMM_WORLD
rows = ranks.part_of(ranks.slabs(7), world.rank, world.size)[0]
own = np.arange(rows.first, rows.first + rows.count, dtype=np.int32)
kept = world.gather(pond_gpu.peaks(world, 1000 - 90 * own, n=7).tolist())
if kept:
    print(kept)
"""


def numbers_in(part, shape):
    """In the whole, of the cells that a rank holds; and whether each is its own."""
    along = [*part.portions, *(parts.Portion(0, n, 0, n) for n in shape[len(part.portions) :])]
    places = np.indices([portion.held for portion in along])
    indices = [(place + portion.origin) % n for place, portion, n in zip(places, along, shape, strict=True)]
    is_own = [(at >= p.before) & (at < p.before + p.count) for at, p in zip(places, along, strict=True)]
    return np.ravel_multi_index(indices, shape).astype(np.uint8), np.all(is_own, 0)


def cells(array, box):
    return np.ndarray(box.shape, np.uint8, array, box.offset, box.strides)


@pytest.mark.parametrize(("shape", "size"), [((7, 6, 2), 4), ((2, 5, 6), 6), ((2, 1, 1), 3)])
def test_routes_bring_every_rank_the_cells_that_it_holds(shape, size):
    halos = parts.halo(2), parts.periodic_halo(5), parts.halo(1)
    owning = [
        *(
            parts.slabs(shape[0], Cut.staggered | Cut.even),
            parts.copies(shape[0]),
            parts.on_first_rank(shape[0]),
        ),
        *(parts.blocks(shape[:2]), parts.blocks(shape, (Cut.padded, Cut.preceded, Cut.staggered))),
    ]
    rims = [parts.blocks(shape).low_rim(axis, halos) for axis in range(3)]
    for splits in itertools.product(owning, owning + rims):
        ways = [
            Way(*(parts.part_of(split, rank, size) for split in splits), shape, 1) for rank in range(size)
        ]
        sources = [
            np.where(is_own, numbers, 255) for numbers, is_own in (numbers_in(w.had, shape) for w in ways)
        ]
        routes = [Routes((way,), False, rank, size) for rank, way in enumerate(ways)]
        for rank, own in enumerate(routes):
            wanted = numbers_in(ways[rank].wanted, shape)[0]
            target = np.full_like(wanted, 255)
            for _, start, to in own.kept:
                cells(target, to)[...] = cells(sources[rank], start)
            for parcel in own.received:
                (sent,) = (other for other in routes[parcel.peer].sent if other.peer == rank)
                for (_, start), (_, to) in zip(sent.pieces, parcel.pieces, strict=True):
                    cells(target, to)[...] = cells(sources[parcel.peer], start)
            assert np.array_equal(target, wanted), splits


@pytest.mark.slow
def test_checkpoints_go_to_and_from_cpp_and_a_failure_is_told_once(tmp_path):
    need("mpi", "pycuda")
    run, state = Model.parse(MODEL).run, tmp_path / "state"
    given = {"u": np.arange(17 * 23, dtype=np.int32).reshape(17, 23) ** 2 % 1000}
    expected = run(given, target="cpu")
    for first, second in ("pycuda", "cpu"), ("cpu", "pycuda"):
        saved = run(given, target=first, ranks=4, blocks=True, checkpoint=state, checkpoint_every=6)
        np.testing.assert_equal(saved, expected)
        np.testing.assert_equal(run({"n": 17, "m": 23}, target=second, ranks=3, resume=state), expected)
    with pytest.raises(MddError, match="rank 0: it has gone wrong") as raised:
        run({"trouble": True}, target="pycuda", ranks=2)
    assert len(raised.value.diagnostics) == 1


@pytest.mark.slow
def test_the_program_prints_and_a_caller_gives_its_communicator_and_parts():
    need("mpi", "pycuda")
    command = (runner := Runner(parsed(MODEL), "pycuda", ranks=2)).built.command
    folder = os.fspath(runner.built.command.words[-1]).removesuffix("main.py")

    def printed(*words):
        launcher = mpi.require().launcher, "-n", 2
        return shell(*launcher, *words, env={**os.environ, **command.environment}, cwd=folder).stdout

    assert printed(*command.words, "--set", "n=3", "--set", "steps=0") == (
        "u(3, 18) = 0 1 2 3 4 5 6 7 ... (--out saves it)\n"
    )
    assert printed(sys.executable, "-c", CALLER) == "[[1000, 910, 820, 730], [640, 550]]\n"
