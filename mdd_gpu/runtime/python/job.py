"""The processes that a launcher has started for one run, and how they end. Only main.py needs this."""

import os
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from .ranks import MPI


def _is_done_within(seconds: float, request: Any) -> bool:
    end = time.monotonic() + seconds
    while not (is_done := bool(request.Test())) and time.monotonic() < end:
        time.sleep(0.001)
    return is_done


class Job:
    """Its messages never meet those of a routine."""

    def __init__(self) -> None:
        self.communicator, self._failures = MPI.COMM_WORLD.Dup(), MPI.COMM_WORLD.Dup()
        self.rank: int = self.communicator.rank
        self.size: int = self.communicator.size
        self.place_on_node: int = self.communicator.Split_type(MPI.COMM_TYPE_SHARED, self.rank).rank

    @contextmanager
    def together(self, failure: str = "") -> Iterator[None]:
        """If it raises on one rank, this raises on all. `failure` says what an error of MPI's means."""
        message = None
        try:
            yield
        except MPI.Exception as error:
            message = f"{failure or 'MPI failed'}: {MPI.Get_error_string(error.Get_error_class())}"
        except Exception as error:
            message = str(error)
        first = self.communicator.allreduce(self.size if message is None else self.rank, MPI.MIN)
        if first < self.size:
            raise RuntimeError(self.communicator.bcast(message, first))

    def report_failure(self, message: str) -> None:
        """One of the ranks that have failed prints its message. Unless all have, this ends the job."""
        if _is_done_within(0.5, self._failures.Ibarrier()):
            if self.rank == 0:
                print(f"error: {message}", file=sys.stderr)
            return
        # The lowest rank that has failed speaks, and tells those above it to keep silent.
        for higher in range(self.rank + 1, self.size):
            self._failures.Isend(b"", higher).Free()
        if _is_done_within(0.5, self._failures.Irecv(bytearray())):
            time.sleep(10)
        sys.stdout.flush()
        print(f"error: rank {self.rank}: {message}", file=sys.stderr, flush=True)
        time.sleep(0.1)  # a launcher drops what it has not passed on yet
        os.close(2)  # and MPI would add a message of its own
        MPI.COMM_WORLD.Abort(1)
