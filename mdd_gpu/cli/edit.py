"""mdd-gpu edit"""

from __future__ import annotations

import argparse
import importlib
from types import ModuleType

from mdd_gpu.run.doctor import window_problem
from mdd_gpu.support.diagnostics import failure


def import_qt_module(name: str) -> ModuleType:
    try:
        return importlib.import_module(name)
    except ImportError as error:
        raise failure("missing-tool", f"Qt cannot be loaded ({error}); see mdd-gpu doctor") from None


def main(options: argparse.Namespace) -> int:
    if problem := window_problem():
        raise failure(
            "missing-tool", f"the editor cannot start: {problem}. The other commands work without it"
        )
    return int(import_qt_module("mdd_gpu.ui.application").run_editor(options.model))
