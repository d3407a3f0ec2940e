"""The runtime's moves, and generated routines that are called with a communicator of the caller's."""

import os
from pathlib import Path

import pytest

from mdd_gpu.build import mpi
from mdd_gpu.build.emulated import Unit, build_emulated
from mdd_gpu.build.watch import Watch
from mdd_gpu.checks import check
from mdd_gpu.generate import render, runtime_files
from mdd_gpu.generate.output import write_files
from mdd_gpu.passes import make_plan
from mdd_gpu.platforms import CPU, CUDA
from mdd_gpu.support.tools import require_cxx
from support.running import parsed
from support.tools import need, shell

COUNTING = """
model counting format 2;
map fill(out x: uint8) { x = i >= 2147483648 ? 3 : 0; }
reduce largest(in x: uint8, out y: uint8) operator(max);
stencil spread(inout u: int64[n]) edges(clamped) { u_next = u(-1) + i; }
routine counting(out top: uint8, n: int64) { temp x: uint8[n]; fill(x); largest(x, top); }
routine spreading(inout u: int64[n]) { spread(u); }
"""
CALLER = """
#include <cstdio>
#include <vector>

#include "counting_gpu.h"

int main(int argc, char **argv) {
    MPI_Init(&argc, &argv);
    int rank = 0, size = 0;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    unsigned char below = 9, beyond = 9;
    counting_gpu::counting(MPI_COMM_WORLD, &below, 1LL << 31);
    counting_gpu::counting(MPI_COMM_WORLD, &beyond, (1LL << 31) + 1);
    const mdd::Portion rows = mdd::part_of(mdd::slabs(4), rank, size)[0];
    std::vector<long long> u(rows.count);
    for (long long row = 0; row < rows.count; ++row) u[row] = 10 * (rows.first + row);
    counting_gpu::spreading(MPI_COMM_WORLD, u.data(), 4);
    std::printf("%d %d %lld %lld\\n", below, beyond, u[0], u[1]);
    MPI_Finalize();
}
"""


def printed(folder, sources, ranks, *flags):
    need("mpi")
    found = mpi.require()
    warnings = "-Wall", "-Wextra", "-Werror"
    words = "-std=c++17", *warnings, *flags, *found.compiling, *sources, *found.linking
    shell("g++", *words, "-o", "program", cwd=folder)
    return sorted(shell(found.launcher, "-n", ranks, folder / "program").stdout.splitlines())


def test_cells_move_between_any_two_splits(tmp_path):
    files = {"moves.cpp": Path(__file__).with_name("moves.cpp").read_bytes()}
    write_files(files | runtime_files.needed_by(files, CPU, ()), tmp_path)
    assert printed(tmp_path, ["moves.cpp"], 5) == ["0 faults"] * 5


@pytest.mark.slow
@pytest.mark.parametrize("is_aware", [False, True])
def test_cells_move_between_devices_through_pinned_memory_or_straight(tmp_path, is_aware):
    need("mpi")
    names = "moves.cpp", *["aware_mpi.cpp"] * is_aware
    files = {"moves.cu": b"".join(Path(__file__).with_name(name).read_bytes() for name in names)}
    write_files(files | runtime_files.needed_by(files, CUDA, ()), tmp_path)
    found, watch = mpi.require(), Watch(sanitize=True)
    unit = Unit(tmp_path, Path("moves.cu"), found.compiling)
    program = build_emulated(require_cxx(), [unit], watch=watch, link_flags=found.linking)
    environment = {**os.environ, **watch.environment, "MDD_CUDA_AWARE_MPI": str(int(is_aware))}
    done = shell(found.launcher, "-n", 5, program, env=environment)
    assert (done.stdout, done.stderr) == ("0 faults\n" * 5, "")


@pytest.mark.slow
def test_a_caller_gives_its_communicator_and_parts_and_counts_are_wide(tmp_path):
    project = render(make_plan(check(parsed(COUNTING)).require_ok()), "cpu", ranked="slabs")
    assert b"u is split as slabs(n)." in project.files["counting_gpu.h"]
    write_files({**project.files, "caller.cpp": CALLER.encode()}, tmp_path)
    sources = ["caller.cpp", "routines.cpp", "kernels.cpp"]
    assert printed(tmp_path, sources, 2, "-O2", "-fopenmp") == ["0 3 0 1", "0 3 12 23"]
