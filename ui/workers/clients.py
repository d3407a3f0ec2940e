"""The editor's ends of the worker processes."""

from __future__ import annotations

import pickle
import sys
import tempfile
from pathlib import Path

from PySide6.QtCore import QObject, QProcess, Signal

from mdd_gpu.support.diagnostics import Diagnostic
from mdd_gpu.ui.workers.messages import HEADER, PROGRESS_MARK, Answer, Question, RunOrder, RunReport, framed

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
    progressed = Signal(str)
    printed = Signal(str)
    finished = Signal(object)  # a RunReport, or None if the run was stopped

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self._folder: tempfile.TemporaryDirectory[str] | None = None
        self._stopped = False
        self.process = QProcess(self)
        self.process.setProcessChannelMode(QProcess.ProcessChannelMode.MergedChannels)
        self.process.readyRead.connect(self._read)
        self.process.finished.connect(self._end)

    @property
    def running(self) -> bool:
        return self.process.state() != QProcess.ProcessState.NotRunning

    def start(self, order: RunOrder) -> None:
        self.close()
        self._stopped = False
        self._folder = tempfile.TemporaryDirectory(prefix="mdd-gpu-", ignore_cleanup_errors=True)
        Path(self._folder.name, "order").write_bytes(pickle.dumps(order))
        _start(self.process, "runner", self._folder.name)

    def stop(self) -> None:
        self._stopped = True
        self.process.closeWriteChannel()

    def close(self) -> None:
        """Ends the run, and removes its results."""
        if self.running:
            self.stop()
            if not self.process.waitForFinished(3000):
                self.process.kill()
                self.process.waitForFinished()
        if self._folder:
            self._folder.cleanup()

    def _read(self) -> None:
        text = bytes(self.process.readAll().data()[-_MOST_OUTPUT_AT_ONCE:]).decode(errors="replace")
        lines = text.splitlines(keepends=True)
        for line in lines:
            if line.startswith(PROGRESS_MARK):
                self.progressed.emit(line[1:].strip())
        if output := "".join(line for line in lines if not line.startswith(PROGRESS_MARK)):
            self.printed.emit(output)

    def _end(self) -> None:
        assert self._folder is not None
        report = Path(self._folder.name, "report")
        if self._stopped:
            self.finished.emit(None)
        elif report.exists():
            self.finished.emit(pickle.loads(report.read_bytes()))
        else:
            self.finished.emit(
                RunReport((Diagnostic("run", "the run ended with no result; see its output"),))
            )
