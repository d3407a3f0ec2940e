"""The manual, in a window of the editor."""

from pathlib import Path

FOLDER = Path(__file__).resolve().parents[2] / "docs"  # beside `ui`, in a checkout and in the wheel alike
