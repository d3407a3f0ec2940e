"""Model-driven GPU programming. The supported interface is the `mdd-gpu` command."""

__version__ = "0.1.0"
