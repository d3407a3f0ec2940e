"""Sees a buffer in the middle of a run: `taps` adds steps that save it, and `recording` reads those."""
