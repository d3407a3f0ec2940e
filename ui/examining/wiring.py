"""Gives Verify and Tune their actions, and the Run panel's settings."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING

from mdd_gpu.ui.examining.panel import ExaminationPanel

if TYPE_CHECKING:
    from mdd_gpu.ui.window import Window


def connect_examinations(window: Window) -> None:
    stop, panels = window.menus.actions["Stop"], (window.verify, window.tune)

    def start(panel: ExaminationPanel, name: str) -> None:
        window.show_dock(name)
        panel.start(window.run_panel.order)

    def follow_running() -> None:
        stop.setEnabled(any(panel.client.running for panel in (window.run_panel, *panels)))

    window.menus.menus["Run"].addSeparator()
    for panel, title, key in zip(panels, ("&Verify", "&Tune"), ("F6", "F7"), strict=True):
        name = f"{title[1:]} Panel"
        action = window.menus.add(
            "Run", title, partial(start, panel, name), key, icon=window.docks[name].panel.icon
        )
        panel.start_requested.connect(action.trigger)
        panel.place_chosen.connect(window.go_to_finding)
        panel.running_changed.connect(follow_running)
        stop.triggered.connect(panel.client.stop)
    window.run_panel.running_changed.connect(follow_running)
