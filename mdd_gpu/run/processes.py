"""Starts a generated program, and waits for it."""

from __future__ import annotations

import signal
import subprocess
import sys
import threading
from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from pathlib import Path

from mdd_gpu.run.streams import Connections
from mdd_gpu.support.diagnostics import os_failure

ERROR_PREFIX = "error: "


@dataclass(frozen=True)
class Process:
    words: Sequence[str]
    environment: Mapping[str, str]
    connections: Connections
    stop: threading.Event
    output: Path | None  # for what it prints, if that is not passed on

    def run(self, settings: Mapping[str, str]) -> tuple[int, str]:
        """The exit status, and all from the line on where it reports an error. The rest is passed on."""
        sys.stdout.flush()
        try:
            with self.output.open("wb") if self.output else nullcontext() as output:
                process = subprocess.Popen(
                    self.words,
                    env={**self.environment, **settings},
                    stdout=output,
                    stderr=subprocess.PIPE,
                    pass_fds=self.connections.descriptors,
                    text=True,
                    errors="replace",
                )
        except OSError as error:
            raise os_failure("start the program", self.words[0], error) from None
        held: list[str] = []
        with process:
            heard_all = threading.Event()
            threading.Thread(target=_listen, args=[process, held, heard_all], daemon=True).start()
            try:
                return self._wait(process, heard_all), self.connections.in_own_words("".join(held))
            finally:
                process.kill()

    def _wait(self, process: subprocess.Popen[str], heard_all: threading.Event) -> int:
        """After Ctrl-C a pipeline finishes the items under way and says where it stopped."""
        try:
            while not heard_all.wait(0.1):
                if self.stop.is_set():
                    process.kill()
        except KeyboardInterrupt:
            process.send_signal(signal.SIGINT)
            if process.wait() != 1:
                raise
            heard_all.wait()
        return process.wait()


def _listen(process: subprocess.Popen[str], held: list[str], heard_all: threading.Event) -> None:
    try:
        for line in process.stderr or ():
            if held or line.startswith(ERROR_PREFIX):
                held.append(line)
            else:
                print(line, end="", file=sys.stderr, flush=True)
    finally:
        heard_all.set()
