"""Template folders and the targets that they define. Loads no template engine.

A target is a subfolder with a `target.toml`. Each folder overrides those before it.
"""

from __future__ import annotations

import os
import tomllib
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from mdd_gpu import templates
from mdd_gpu.platforms import CUDA, PLATFORMS, Platform
from mdd_gpu.support.diagnostics import failure, os_failure, suggestion

BUILT_IN = Path(templates.__file__).parent
DEFAULT_TARGET = "cuda"
CONFIG = "mdd-gpu.toml"
_MANIFEST = "target.toml"
_FORMS: dict[type, str] = {
    str: "a string",
    list: "a list of strings",
    dict: "a table of quoted names and strings",
}


@dataclass(frozen=True)
class Target:
    language: str
    platform: Platform  # where its kernels run
    lineage: tuple[str, ...]  # its name, then the targets whose templates it falls back on
    files: dict[str, tuple[str, Path]]  # by template: the name of its output, and the manifest that says so


def _read_toml(path: Path, kinds: dict[str, type]) -> dict[str, Any]:
    try:
        table = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise os_failure("read", path, error) from None
    except ValueError as error:
        raise failure("bad-file", f"this is not UTF-8 TOML: {error}", path) from None
    for name, value in table.items():
        if name not in kinds:
            raise failure("bad-file", f"unknown setting '{name}'{suggestion(name, kinds)}", path)
        members = value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
        if not isinstance(value, kinds[name]) or not all(isinstance(each, str) for each in members):
            raise failure("bad-file", f"'{name}' must be {_FORMS[kinds[name]]}", path)
    return table


def find_config(model: Path | None) -> Path | None:
    """In the model's folder, or the nearest above it."""
    folders = Path(os.path.normpath(model.absolute())).parents if model else ()
    return next((folder / CONFIG for folder in folders if (folder / CONFIG).is_file()), None)


def template_folders(model: Path | None, given: Iterable[Path] = ()) -> tuple[Path, ...]:
    """Those of the model's project, and then the `given` ones."""
    config = find_config(model)
    names = _read_toml(config, {"templates": list}).get("templates", []) if config else []
    folders = (*(config.parent / name for name in names if config), *given)
    for folder in folders:
        if not folder.is_dir():
            raise failure("file", "there is no such template folder", folder)
    return folders


def target_names(folders: Iterable[Path] = ()) -> list[str]:
    """The default comes first."""
    names = {path.parent.name for each in (BUILT_IN, *folders) for path in each.glob(f"*/{_MANIFEST}")}
    return sorted(names, key=lambda name: (name != DEFAULT_TARGET, name))


def load_target(name: str, folders: tuple[Path, ...] = (), _derived: tuple[str, ...] = ()) -> Target:
    if name not in (known := target_names(folders)):
        raise failure("unknown-target", f"there is no target '{name}'{suggestion(name, known)}")
    target = Target("c++", CUDA, (name,), {})
    for path in (folder / name / _MANIFEST for folder in (BUILT_IN, *folders)):
        table = (
            _read_toml(path, {"base": str, "language": str, "platform": str, "files": dict})
            if path.exists()
            else {}
        )
        if base := table.get("base"):
            if base in (name, *_derived) or base not in known:
                others = [each for each in known if each not in (name, *_derived)]
                cause = "leads back to it" if base in known else f"is no target{suggestion(base, others)}"
                raise failure("bad-file", f"its base '{base}' {cause}", path)
            parent = load_target(base, folders, (name, *_derived))
            target = Target(
                parent.language, parent.platform, (name, *parent.lineage), parent.files | target.files
            )
        if (language := table.get("language", target.language)) not in ("c++", "python"):
            raise failure("bad-file", "language must be 'c++' or 'python'", path)
        if (platform := table.get("platform", target.platform.name)) not in PLATFORMS:
            *others, last = map(repr, PLATFORMS)
            raise failure("bad-file", f"platform must be {', '.join(others)} or {last}", path)
        for template, output in table.get("files", {}).items():
            if not output and template not in target.files:
                raise failure(
                    "bad-file",
                    f"there is no '{template}' to leave out{suggestion(template, target.files)}",
                    path,
                )
        files = target.files | {
            template: (output, path) for template, output in table.get("files", {}).items()
        }
        target = Target(
            language,
            PLATFORMS[platform],
            target.lineage,
            {template: file for template, file in files.items() if file[0]},
        )
    return target


def built_in_base(name: str, folders: tuple[Path, ...]) -> str | None:
    """The built-in target whose way of building suits this one, if there is one. Only then can it run."""
    target = load_target(name, folders)
    base = next((ancestor for ancestor in target.lineage if ancestor in target_names()), None)
    if base is None or base == name:
        return base
    usual = load_target(base)
    return base if (usual.language, usual.platform) == (target.language, target.platform) else None


def require_built_in_base(name: str, folders: tuple[Path, ...]) -> str:
    if base := built_in_base(name, folders):
        return base
    cause = "it needs a built-in target as its base, with the same language and platform"
    raise failure("bad-input", f"the target {name} can be generated but not run: {cause}")
