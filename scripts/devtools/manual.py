"""The examples in the manual: models in ```mdd fences, and ```console sessions that use them."""

from __future__ import annotations

import re
from pathlib import Path

from devtools import ROOT

DOCS = ROOT / "docs"
PICTURES = DOCS / "pictures"
PAGES = [ROOT / "README.md", *sorted(DOCS.glob("*.md"))]


def fences(page: Path, language: str) -> list[str]:
    return re.findall(
        rf"^```{language}\n(.*?)^```$", page.read_text(encoding="utf-8"), re.MULTILINE | re.DOTALL
    )


def models_in(page: Path) -> dict[str, str]:
    """By the name of the file that the page's commands call it. One with no `model` line gets a number."""
    found = {}
    for number, text in enumerate(fences(page, "mdd")):
        named = re.search(r"^model (\w+)", text, re.MULTILINE)
        found[f"{named[1] if named else f'model{number}'}.mdd"] = text
    return found


def write_models(page: Path, folder: Path) -> list[Path]:
    """With the CUDA files that they need, each of which starts with its name in a comment."""
    for text in fences(page, "cuda"):
        if named := re.match(r"// (\w+\.cuh?)\n", text):
            (folder / named[1]).write_text(text, encoding="utf-8")
    for name, text in models_in(page).items():
        (folder / name).write_text(text, encoding="utf-8")
    return [folder / name for name in models_in(page)]


def commands_in(page: Path) -> list[tuple[str, str]]:
    """Those on the page's own models, each with what it prints."""
    sessions = (
        re.findall(r"^\$ mdd-gpu (.*)\n((?:[^$].*\n)*)", text, re.MULTILINE)
        for text in fences(page, "console")
    )
    return [pair for session in sessions for pair in session if models_in(page).keys() & pair[0].split()]


def pictures_in(page: Path) -> list[str]:
    """The stems of those in `pictures`."""
    return re.findall(r"pictures/([\w-]+)\.png\)", page.read_text(encoding="utf-8"))
