"""Gives a project a template folder, and writes the small template that overrides one block."""

from __future__ import annotations

import json
import os
import re
from pathlib import Path

from mdd_gpu import targets
from mdd_gpu.generate.template_set import BUILT_IN_PREFIX, TemplateSet
from mdd_gpu.model.loading import read_bytes
from mdd_gpu.support.diagnostics import failure
from mdd_gpu.support.files import make_folder, write_atomically
from mdd_gpu.support.naming import unique_name

_NO_FOLDERS = re.compile(rb"^[ \t]*templates[ \t]*=[ \t]*\[\s*\]", re.MULTILINE)
_EXTENDS = re.compile(r"\{%[-+]?\s*extends\b.*?%\}\n?")


def usual_folder(model: Path) -> Path:
    """A new one beside the project's config file, or else beside the model."""
    root = (targets.find_config(model) or model).parent
    return root / unique_name("templates", (path.name for path in root.glob("templates*")))


def use_folder(model: Path, folder: Path) -> None:
    """For a project with none. Names it in the config file, so that the command line uses it too."""
    config = targets.find_config(model) or model.with_name(targets.CONFIG)
    name = Path(os.path.relpath(folder, config.parent)).as_posix()
    setting = f"templates = [{json.dumps(name, ensure_ascii=False)}]".encode()
    old = read_bytes(config) if config.exists() else b""
    new, count = _NO_FOLDERS.subn(lambda _: setting, old)
    if not count and re.search(rb"(?m)^[^#\n]*templates", old):
        raise failure("file", 'add the folder to this file, as templates = ["FOLDER"]', config)
    make_folder(folder)
    write_atomically(config, new if count else (old.rstrip() + b"\n" + setting).lstrip() + b"\n")


def block_line(text: str, block: str) -> int | None:
    found = re.search(rf"\{{%[-+]?\s*block\s+{re.escape(block)}\b", text)
    return text.count("\n", 0, found.start()) + 1 if found else None


def with_override(templates: TemplateSet, lineage: tuple[str, ...], template: str, block: str) -> str:
    """The text of the target's template in the last folder, with the block. It still writes the same."""
    name, last = f"{lineage[0]}/{template}", len(templates.layers) - 1
    parent = templates.of_target(lineage, template)
    place = templates.locate(parent) if parent else None
    if place is None:
        raise failure("template", f"there is no template '{name}'")
    if place == (last, name):
        text = templates.get_source(templates.environment, name)[0]
    else:
        text = f'{{% extends "{BUILT_IN_PREFIX if place == (0, name) else ""}{parent}" %}}\n'
    if block_line(text, block):
        return text
    if not _EXTENDS.search(text):
        raise failure("template", f"the block '{block}' is in a template that {name} includes; edit that one")
    return f"{text.rstrip()}\n{{% block {block} %}}\n{{{{ super() -}}}}\n{{% endblock %}}\n"


def import_place(text: str) -> int:
    """Where an import can be added."""
    extends = _EXTENDS.search(text)
    return extends.end() if extends else 0
