"""The editor's ends of the worker processes."""

from __future__ import annotations

import pickle
import shutil
import sys
import tempfile
from collections.abc import Collection
from itertools import count
from pathlib import Path

from PySide6.QtCore import QObject, QProcess, Signal

from mdd_gpu.support.diagnostics import Diagnostic
from mdd_gpu.ui.workers.messages import DONE_MARK, HEADER, PROGRESS_MARK, Answer, Question, RunReport, framed

_MOST_OUTPUT_AT_ONCE = 20_000


def _start(process: QProcess, module: str, *arguments: str) -> None:
    # -P keeps the user's own files in the current folder from standing in for modules.
    process.start(sys.executable, ["-P", "-m", f"mdd_gpu.ui.workers.{module}", *arguments])


class AnalystClient(QObject):
    """Asks one question at a time, and starts the process again if it has died."""

    answered = Signal(object)

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.busy = False
        self._received = bytearray()
        self.process = QProcess(self)
        self.process.readyReadStandardOutput.connect(self._read)
        self.process.finished.connect(self._died)

    def ask(self, question: Question) -> None:
        if self.process.state() == QProcess.ProcessState.NotRunning:
            self._received.clear()
            _start(self.process, "analyst")
        self.busy = True
        self.process.write(framed(question))

    def close(self) -> None:
        self.busy = False
        self.process.kill()
        self.process.waitForFinished()

    def _read(self) -> None:
        self._received += self.process.readAllStandardOutput().data()
        if self.busy and len(self._received) >= HEADER.size:
            (length,) = HEADER.unpack_from(self._received)
            if len(self._received) >= HEADER.size + length:
                answer = pickle.loads(self._received[HEADER.size :])
                self._received.clear()
                self.busy = False
                self.answered.emit(answer)

    def _died(self) -> None:
        if self.busy:
            self.busy = False
            last_words = bytes(self.process.readAllStandardError().data()).decode(errors="replace").strip()
            message = f"the checks stopped, and start again with the next edit. {last_words[-300:]}"
            self.answered.emit(Answer((Diagnostic("internal", message),)))


class RunClient(QObject):
    """Gives one order at a time to a process that stays, so that the next is quick. Stopping ends it."""

    progressed = Signal(str)
    printed = Signal(str)
    finished = Signal(object)  # the report, or None if the run was stopped

    def __init__(self, parent: QObject, worker: str = "runner") -> None:
        super().__init__(parent)
        self.running = False
        self._worker = worker
        self._home: tempfile.TemporaryDirectory[str] | None = None
        self._folders: list[Path] = []  # one for each order, the latest last
        self._numbers = count()
        self._stopped = False
        self.process = QProcess(self)
        self.process.setProcessChannelMode(QProcess.ProcessChannelMode.MergedChannels)
        self.process.readyRead.connect(self._read)
        self.process.finished.connect(self._died)

    def start(self, order: object, keep: Collection[Path] = ()) -> None:
        """Removes the results of earlier orders, except those that a file in `keep` belongs to."""
        self._end_run()
        if self._home is None:
            self._home = tempfile.TemporaryDirectory(prefix="mdd-gpu-", ignore_cleanup_errors=True)
        for folder in list(self._folders):
            if not any(file.is_relative_to(folder) for file in keep):
                shutil.rmtree(folder, ignore_errors=True)
                self._folders.remove(folder)
        folder = Path(self._home.name, str(next(self._numbers)))
        folder.mkdir()
        self._folders.append(folder)
        (folder / "order").write_bytes(pickle.dumps(order))
        if self.process.state() == QProcess.ProcessState.NotRunning:
            _start(self.process, self._worker, self._home.name)
        self.running, self._stopped = True, False
        self.process.write(f"{folder.name}\n".encode())

    def stop(self) -> None:
        if self.running:
            self._stopped = True
            self.process.closeWriteChannel()

    def close(self) -> None:
        """Ends the process, and removes all results."""
        self._end_run()
        self._end_process()
        if self._home:
            self._home.cleanup()
        self._home, self._folders = None, []

    def _end_run(self) -> None:
        if self.running:
            self.stop()
            self._end_process()

    def _end_process(self) -> None:
        if self.process.state() != QProcess.ProcessState.NotRunning:
            self.process.closeWriteChannel()
            if not self.process.waitForFinished(3000):
                self.process.kill()
                self.process.waitForFinished()

    def _read(self) -> None:
        text = bytes(self.process.readAll().data()[-_MOST_OUTPUT_AT_ONCE:]).decode(errors="replace")
        is_done = self.running and text.endswith(DONE_MARK) and (self._folders[-1] / "report").exists()
        lines = text.removesuffix(DONE_MARK).splitlines(keepends=True)
        for line in lines:
            if line.startswith(PROGRESS_MARK):
                self.progressed.emit(line[1:].strip())
        if output := "".join(line for line in lines if not line.startswith(PROGRESS_MARK)):
            self.printed.emit(output)
        if is_done and not self._stopped:
            self.running = False
            self.finished.emit(pickle.loads((self._folders[-1] / "report").read_bytes()))

    def _died(self) -> None:
        if self.running:
            self.running = False
            failure = RunReport((Diagnostic("run", "the run ended with no result; see its output"),))
            self.finished.emit(None if self._stopped else failure)
