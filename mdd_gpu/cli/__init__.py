"""The `mdd-gpu` command."""

from mdd_gpu.cli.parser import main

__all__ = ["main"]
