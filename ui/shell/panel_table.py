"""Every panel of the window. Each rail shows its panels in this order."""

from __future__ import annotations

from typing import TYPE_CHECKING

from mdd_gpu.ui.shell.panels import BOTTOM, LEFT, RIGHT, Panel

if TYPE_CHECKING:
    from mdd_gpu.ui.window import Window


def panel_table(w: Window) -> list[Panel]:
    return [
        Panel("Palette", w.palette_list, LEFT, "shape-plus-outline", w.palette_list.search, "Ctrl+2"),
        Panel("Model", w.outline, LEFT, "file-tree-outline", w.outline, "Ctrl+3"),
        Panel("Properties", w.properties, RIGHT, "tune-variant", w.properties.scroller, "Ctrl+4"),
        Panel(
            "Text",
            w.texts.model_text,
            RIGHT,
            "text-box-edit-outline",
            w.texts.model_text.text,
            "Ctrl+Shift+T",
            0.4,
        ),
        Panel("Code", w.code, RIGHT, "code-braces", w.code.text, "Ctrl+5", share=0.4),
        Panel("Run Panel", w.run_panel, RIGHT, "play-box-outline", w.run_panel.run_button, "Ctrl+6", 0.23),
        Panel("Data", w.data, RIGHT, "chart-bell-curve", w.data.buffer, "Ctrl+Shift+D", share=0.3),
        Panel(
            "Verify Panel", w.verify, RIGHT, "check-decagram-outline", w.verify.start_button, "Shift+F6", 0.3
        ),
        Panel("Tune Panel", w.tune, RIGHT, "timer-outline", w.tune.start_button, "Shift+F7", 0.3),
        Panel("Body", w.body, BOTTOM, "function-variant", w.body.text, "Ctrl+7"),
        Panel("Problems", w.problems, BOTTOM, "alert-circle-outline", w.problems.list, "Ctrl+8", share=0.22),
        Panel("Profile", w.texts.profile, BOTTOM, "speedometer", w.texts.profile.table, "Ctrl+Shift+P"),
        Panel("Timeline", w.timeline, BOTTOM, "chart-gantt", w.timeline.scroller, "Ctrl+9", share=0.22),
        Panel("Porting Report", w.report, RIGHT, "file-swap-outline", w.report.list, "Ctrl+Shift+I", 0.38),
    ]
