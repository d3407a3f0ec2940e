"""Starts the ranks of a generated program on this machine, and waits for them.

Each rank runs under a shell, which keeps what it prints and its exit status in files. So the first rank
that fails can be named, and the launcher's own account of that stays out of the output.
"""

from __future__ import annotations

import os
import shlex
import signal
import subprocess
import sys
import time
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, fields
from pathlib import Path

from mdd_gpu.build import mpi
from mdd_gpu.ir import program as ir
from mdd_gpu.run.processes import ERROR_PREFIX, Process
from mdd_gpu.support.diagnostics import failure, os_failure

MOST_RANKS = 256  # on one machine
# $1 is the start of the rank's files' names. $2 is a pipe, which ends when this process closes it or dies.
# After a failure the shell waits for that, so that the launcher sees none.
_SHELL = """
MDD_REPORT="$1.report" OCLGRIND_LOG="$1.oclgrind" {program} > "$1.out" 2> "$1.err" &
program=$!
(read nothing < "$2"; [ -e "$1.status" ] || kill -9 $program) > /dev/null 2>&1 &
watcher=$!
wait $program
status=$?
echo $status > "$1.status"
[ $status = 0 ] && kill $watcher
wait
exit $status
"""
_SECONDS_TO_SPEAK = 0.3  # for the other ranks, after one has failed


@dataclass(frozen=True)
class Checkpoints:
    file: Path | None = None  # to save them in
    every: int | None = None  # so many turns of the time loop
    resume: Path | None = None

    def words(self) -> list[str]:
        """For the program."""
        if (self.file is None) != (self.every is None) or (self.every is not None and self.every < 1):
            raise failure("bad-input", "checkpoints need both a file and a number of turns, of at least 1")
        options = {"--checkpoint": self.file, "--checkpoint-every": self.every, "--resume": self.resume}
        return [word for option, value in options.items() if value for word in (option, str(value))]


class _Unstreamed(ir.Routine):
    @property
    def streamed(self) -> tuple[ir.Buffer, ...]:
        return ()


def without_streams(routine: ir.Routine) -> ir.Routine:
    """As a run's arguments are to see it: ranks take the buffers of sources and sinks as arrays."""
    return _Unstreamed(**{field.name: getattr(routine, field.name) for field in fields(routine)})


@dataclass
class _Rank:
    number: int
    folder: Path
    bytes_shown: int = 0
    lines_shown: int = 0

    def file(self, ending: str) -> Path:
        return self.folder / f"rank-{self.number}{ending}"

    def read(self, ending: str, start: int = 0) -> bytes:
        with suppress(FileNotFoundError), self.file(ending).open("rb") as stream:
            stream.seek(start)
            return stream.read()
        return b""

    @property
    def status(self) -> int | None:
        """Negative for a signal."""
        if not (text := self.read(".status")):
            return None
        return 128 - int(text) if int(text) - 128 in signal.valid_signals() else int(text)

    def said(self, *, has_ended: bool) -> tuple[list[str], str]:
        """The lines of its standard error before it reports an error, and the rest."""
        text = self.read(".err").decode(errors="replace")
        lines = (text if has_ended else text[: text.rfind("\n") + 1]).splitlines(keepends=True)
        first = next((n for n, line in enumerate(lines) if line.startswith(ERROR_PREFIX)), len(lines))
        return lines[:first], "".join(lines[first:])

    def pass_on(self, *, with_output: bool, has_ended: bool = False) -> None:
        printed = self.read(".out", self.bytes_shown) if with_output else b""
        printed = printed if has_ended else printed[: printed.rfind(b"\n") + 1]
        self.bytes_shown += len(printed)
        while printed:
            printed = printed[os.write(1, printed) :]
        lines = self.said(has_ended=has_ended)[0]
        print("".join(lines[self.lines_shown :]), end="", file=sys.stderr, flush=True)
        self.lines_shown = len(lines)


class RankedProcess:
    """So many copies of a process."""

    def __init__(self, process: Process, count: int, folder: Path) -> None:
        self._process, self._log = process, folder.absolute() / "launcher.log"
        self._lifeline = folder.absolute() / "lifeline"
        self._ranks = [_Rank(number, folder.absolute()) for number in range(count)]
        self.culprit: int | None = None  # the rank whose status `run` has returned

    def files(self, ending: str) -> list[Path]:
        return [rank.file(ending) for rank in self._ranks]

    def _words(self) -> Iterator[str]:
        installed = mpi.require()
        yield str(installed.launcher)
        if installed.is_open_mpi:
            yield from ("--oversubscribe", "--bind-to", "none")
        # The launcher would take a colon among the program's words for its own.
        script = self._log.with_name("rank.sh")
        script.write_text(_SHELL.format(program=shlex.join(self._process.words)))
        for rank in self._ranks:
            if rank.number:
                yield ":"
            yield from ("-n", "1", "/bin/sh", str(script), str(rank.file("")), str(self._lifeline))

    def run(self, settings: Mapping[str, str]) -> tuple[int, str]:
        """As `Process.run`."""
        sys.stdout.flush()
        os.mkfifo(self._lifeline)
        with self._lifeline.open("r+b", buffering=0) as lifeline:
            launcher = self._start(settings)
            try:
                self._wait(launcher)
                return self._outcome(launcher)
            finally:
                lifeline.close()
                self._end(launcher)
                self._pass_on(has_ended=True)

    def _start(self, settings: Mapping[str, str]) -> subprocess.Popen[bytes]:
        words = list(self._words())
        try:
            with self._log.open("wb") as log:
                return subprocess.Popen(
                    words,
                    env={**self._process.environment, **settings},
                    stdin=subprocess.DEVNULL,
                    stdout=log,
                    stderr=log,
                )
        except OSError as error:
            raise os_failure("start the launcher", words[0], error) from None

    def _pass_on(self, *, has_ended: bool = False) -> None:
        for rank in self._ranks:
            rank.pass_on(with_output=self._process.output is None, has_ended=has_ended)

    def _wait(self, launcher: subprocess.Popen[bytes]) -> None:
        while launcher.poll() is None and not self._process.stop.wait(0.02):
            if failed := [rank.number for rank in self._ranks if rank.status]:
                self.culprit = failed[0]
                time.sleep(_SECONDS_TO_SPEAK)
                return
            self._pass_on()

    def _outcome(self, launcher: subprocess.Popen[bytes]) -> tuple[int, str]:
        complaint = next(filter(None, (rank.said(has_ended=True)[1] for rank in self._ranks)), "")
        if self.culprit is not None:
            return self._ranks[self.culprit].status or 1, complaint
        if launcher.returncode is None:  # it was told to stop
            return -signal.SIGTERM, ""
        if launcher.returncode and not complaint:
            if early := [rank.number for rank in self._ranks if rank.status == 0]:
                return 1, f"host code ended rank {early[0]} before the routine was done"
            return 1, f"the launcher failed: {self._log.read_text(errors='replace').strip()[-1500:]}"
        return int(bool(launcher.returncode)), complaint

    def _end(self, launcher: subprocess.Popen[bytes]) -> None:
        launcher.terminate()
        try:
            launcher.wait(5)
        except subprocess.TimeoutExpired:
            launcher.kill()
            launcher.wait()
