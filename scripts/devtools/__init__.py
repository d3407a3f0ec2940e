"""What the scripts of this folder share. Not part of the installed package."""

from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
