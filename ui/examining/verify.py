"""The Verify panel."""

from __future__ import annotations

from PySide6.QtWidgets import QTreeWidgetItem

from mdd_gpu.support.diagnostics import has_errors
from mdd_gpu.ui.examining.panel import ExaminationPanel
from mdd_gpu.ui.session import Session
from mdd_gpu.ui.theme import icon, plain_tip
from mdd_gpu.ui.workers.messages import RunReport

_PURPOSE = (
    "Runs the routine at awkward sizes on every target of this machine, optimised and not, under the "
    "sanitizer, and compares the results.\n\nParameters and files in the Run panel are used as they are."
)


class VerifyPanel(ExaminationPanel):
    def __init__(self, session: Session) -> None:
        super().__init__(session, "verify", _PURPOSE, ["Sizes", "Result"])

    def show_row(self, cells: list[str]) -> None:
        item = QTreeWidgetItem(self.table, cells)
        is_plain = cells[1].endswith(("agree", "the same"))
        item.setIcon(0, icon("fine" if is_plain else "warning"))
        item.setToolTip(1, plain_tip(cells[1]))
        self.table.show()

    def show_outcome(self) -> None:
        outcome = self.outcome
        self.table.clear()
        for cells in outcome.sizes:
            self.show_row(list(cells))
        if has_errors(outcome.diagnostics):
            self.status.setText("Not verified.")
        elif outcome.has_doubts:
            self.status.setText(
                "No run differs, and the sanitizer found no error, with the integers named below."
            )
        else:
            self.status.setText("No run differs, and the sanitizer found no error.")
        if outcome.diagnostics and not self.is_stale:
            self.session.report_run(RunReport(outcome.diagnostics))
