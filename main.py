#!/usr/bin/env python3
"""Starts mdd-gpu from a checkout: the editor, or the command that is given. Sets up `.venv` first."""

import importlib
import sys
from pathlib import Path

OLDEST_PYTHON = (3, 11)

if __name__ == "__main__":
    if sys.version_info < OLDEST_PYTHON:
        sys.exit("error: mdd-gpu needs Python 3.11 or newer; this is " + sys.version.split()[0])
    sys.path[0] = str(Path(__file__).resolve().parent / "scripts")
    importlib.import_module("devtools.environment").enter(__file__)
    sys.exit(importlib.import_module("mdd_gpu.cli").main())
