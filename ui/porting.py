"""File → Import. The command does the work, in a process of its own."""

from __future__ import annotations

import shlex
import sys
from pathlib import Path

from PySide6.QtCore import QObject, QProcess
from PySide6.QtWidgets import QCheckBox, QDialog, QDialogButtonBox, QFileDialog, QFormLayout, QLineEdit

from mdd_gpu.model.loading import SUFFIX
from mdd_gpu.model.own_files import CPP_SUFFIXES, CUDA_SUFFIXES
from mdd_gpu.ui.filing import Filing
from mdd_gpu.ui.widgets import column, flat_button, row, text_label

_Button = QDialogButtonBox.StandardButton


class ImportDialog(QDialog):
    """It stays open until the import has worked, so a mistake can be put right."""

    def __init__(self, filing: Filing, files: list[Path]) -> None:
        super().__init__(filing.window)
        is_cuda = any(file.suffix in CUDA_SUFFIXES for file in files)
        language = "C++" if any(file.suffix in CPP_SUFFIXES for file in files) else "C"
        self.setWindowTitle(f"Import {'CUDA' if is_cuda else language}")
        self.files = files
        self.folder = QLineEdit(f"{files[0].stem}_gpu")
        self.flags = QLineEdit(placeholderText="-I include -D N=1000")
        self.only_annotated = QCheckBox("Only loops that have a pragma")
        self.regroup = QCheckBox("Regroup floating-point sums and products, which changes their rounding")
        self.force = QCheckBox("Replace the files of an earlier import, and keep each as .bak")
        self.status = text_label(wrap=True)
        self.buttons = QDialogButtonBox(_Button.Ok | _Button.Cancel)
        self.buttons.button(_Button.Ok).setText("Import")
        form = QFormLayout()
        form.addRow("Sources", text_label(", ".join(each.name for each in files), wrap=True))
        form.addRow("Write to", row(self.folder, flat_button("…", "Choose a folder", self._browse)))
        form.addRow("Flags", self.flags)
        self.folder.setAccessibleName("Write to")
        hint = text_label(f"Paths start from {files[0].parent}", faint=True, wrap=True)
        self._boxes = {
            "--only-annotated": self.only_annotated,
            "--regroup": self.regroup,
            "--force": self.force,
        }
        parts = (form, hint, self.only_annotated, self.regroup, self.force, self.status, None, self.buttons)
        self.setLayout(column(*parts, margin=12))
        self.only_annotated.setHidden(is_cuda)
        self.regroup.setHidden(is_cuda)
        self.resize(620, 240 if is_cuda else 300)
        self.process = QProcess(self)
        self.process.setWorkingDirectory(str(files[0].parent))
        self.process.setStandardOutputFile(QProcess.nullDevice())
        self.process.finished.connect(self._end)
        self.process.errorOccurred.connect(lambda _: self._fail(self.process.errorString()))
        self.buttons.accepted.connect(self._start)
        self.buttons.rejected.connect(self.reject)

    @property
    def output(self) -> Path:
        return self.files[0].parent / Path(self.folder.text().strip()).expanduser()

    def _browse(self) -> None:
        if name := QFileDialog.getExistingDirectory(self, "Write to", str(self.files[0].parent)):
            self.folder.setText(name)

    def _start(self) -> None:
        here = self.files[0].parent
        names = [f"./{each.name}" if each.parent == here else str(each) for each in self.files]
        try:
            words = [*names, *shlex.split(self.flags.text()), "-o", str(self.output)]
        except (RuntimeError, ValueError) as error:
            self._fail(str(error))
            return
        words += (option for option, box in self._boxes.items() if box.isChecked())
        self.status.setText("Importing…")
        self.buttons.button(_Button.Ok).setEnabled(False)
        self.process.start(sys.executable, ["-P", "-m", "mdd_gpu", "import", *words])

    def _end(self, status: int, how: QProcess.ExitStatus) -> None:
        said = bytes(self.process.readAllStandardError().data()).decode(errors="replace").strip().splitlines()
        if status or how != QProcess.ExitStatus.NormalExit:
            self._fail(
                "\n".join([each[:300] for each in said if "error" in each][:6]) or "The import failed."
            )
        else:
            self.accept()

    def _fail(self, text: str) -> None:
        for option, box in self._boxes.items():
            text = text.replace(option, f'"{box.text().partition(",")[0]}"')
        self.status.setText(text)
        self.buttons.button(_Button.Ok).setEnabled(True)

    def reject(self) -> None:
        self.process.kill()
        self.process.waitForFinished()
        super().reject()


class Porting(QObject):
    def __init__(self, filing: Filing) -> None:
        super().__init__(filing)
        self.filing = filing
        self.dialog: ImportDialog | None = None

    def ask_and_import(self) -> None:
        filing, kinds = self.filing, "C, C++ and CUDA (*.c *.cpp *.cc *.cxx *.cu *.cuh)"
        if names := QFileDialog.getOpenFileNames(filing.window, "Import C or CUDA", filing.folder(), kinds)[
            0
        ]:
            self.start([Path(each) for each in names])

    def start(self, files: list[Path]) -> None:
        dialog = self.dialog = ImportDialog(self.filing, files)
        dialog.accepted.connect(lambda: self.filing.open(dialog.output / (files[0].stem + SUFFIX)))
        dialog.open()
