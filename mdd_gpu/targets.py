"""The built-in targets. A target is a template folder with a `target.toml`. Loads no template engine."""

from __future__ import annotations

from pathlib import Path

from mdd_gpu import templates

TEMPLATES = Path(templates.__file__).parent
DEFAULT_TARGET = "cuda"


def target_names() -> list[str]:
    return sorted(path.parent.name for path in TEMPLATES.glob("*/target.toml"))
