"""Model-driven GPU programming. These names and `mdd_gpu.metamodel` are the Python interface."""

import importlib
from typing import TYPE_CHECKING

__version__ = "0.1.0"
__all__ = ["Diagnostic", "MddError", "Model"]

if TYPE_CHECKING:
    from mdd_gpu.api import Model
    from mdd_gpu.support.diagnostics import Diagnostic, MddError
else:

    def __getattr__(name: str) -> object:
        """Late, so that a command loads only what it needs."""
        if name not in __all__:
            raise AttributeError(f"module 'mdd_gpu' has no attribute '{name}'")
        return getattr(
            importlib.import_module("mdd_gpu.api" if name == "Model" else "mdd_gpu.support.diagnostics"), name
        )
