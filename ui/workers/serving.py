"""The worker's end of a `RunClient`. Each line of input names a folder with an order, for its report."""

from __future__ import annotations

import os
import pickle
import queue
import signal
import sys
import threading
from collections.abc import Callable
from pathlib import Path
from typing import Any

from mdd_gpu.support import remedies
from mdd_gpu.ui.workers.messages import DONE_MARK, PROGRESS_MARK


def tell(progress: str) -> None:
    os.write(1, f"{PROGRESS_MARK}{progress}\n".encode())  # in one piece, so that it arrives as one


def _take_orders(descriptor: int, folders: queue.Queue[str]) -> None:
    """The editor closes our input to stop the run, and it closes by itself if the editor dies."""
    with os.fdopen(descriptor) as lines:
        for line in lines:
            folders.put(line.strip())
    if sys.platform == "win32":  # where a run is refused, so no program has been started
        os._exit(0)
    os.killpg(0, signal.SIGKILL)


def serve(carry_out: Callable[[Any, Path], object]) -> None:
    """`carry_out` gets an order and an empty folder, and returns the report."""
    if sys.platform != "win32":
        os.setsid()
    home, start = Path(sys.argv[1]).absolute(), Path.cwd()
    folders: queue.Queue[str] = queue.Queue()
    threading.Thread(target=_take_orders, args=[os.dup(0), folders], daemon=True).start()
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    while True:
        folder = home / folders.get()
        (folder / "run").mkdir()
        with remedies.worded_for(remedies.EDITOR):
            report = carry_out(pickle.loads((folder / "order").read_bytes()), folder / "run")
        (folder / "report").write_bytes(pickle.dumps(report))
        os.chdir(start)
        sys.stdout.flush()
        os.write(1, DONE_MARK.encode())
