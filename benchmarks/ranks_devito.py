"""One rank of Devito's heat2d, for ranks_counts.py. Takes the side, the steps, and numbers of ranks."""

from __future__ import annotations

import ctypes
import importlib
import os
import sys
import time
from typing import Any

os.environ |= {"DEVITO_MPI": "basic", "DEVITO_LOGGING": "ERROR"}
MPI, devito = (importlib.import_module(name) for name in ("mpi4py.MPI", "devito"))  # the first starts MPI


def sent_by_heat2d(side: int, steps: int, ranks: Any) -> list[int]:
    grid = devito.Grid((side, side), extent=(side - 1.0, side - 1.0), comm=ranks)
    # The halo is as narrow as the stencil allows.
    field = devito.TimeFunction(name="u", grid=grid, space_order=(2, 1, 1))
    update = devito.Eq(field.forward, field + 0.2 * field.laplace, subdomain=grid.interior)
    operator = devito.Operator(update, subs=grid.spacing_map)
    sent = (ctypes.c_longlong * 2).in_dll(ctypes.CDLL(None), "sent")
    sent[:] = [0, 0]
    operator.apply(time_M=steps - 1)
    return [ranks.allreduce(count) for count in list(sent)]


def main() -> None:
    side, steps, *counts = map(int, sys.argv[1:])
    world = MPI.COMM_WORLD
    for count in counts:
        ranks = world.Split(int(world.rank >= count))
        if world.rank < count:
            sent = sent_by_heat2d(side, steps, ranks)
        if world.rank == 0:
            print(count, *sent, flush=True)
        all_are_here = world.Ibarrier()
        while not all_are_here.Test():  # without spinning, as there may be few cores
            time.sleep(0.1)


if __name__ == "__main__":
    main()
