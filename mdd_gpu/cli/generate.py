"""mdd-gpu generate"""

from __future__ import annotations

import argparse
import os
from collections.abc import Iterator, Mapping
from functools import cache
from pathlib import Path

from mdd_gpu.cli.common import load_checked, model_paths, say
from mdd_gpu.cli.progress import progress_bar
from mdd_gpu.generate import render
from mdd_gpu.generate.output import pending_changes, write_files
from mdd_gpu.generate.rendering import open_templates
from mdd_gpu.ir.program import Program
from mdd_gpu.ir.splits import manner_of
from mdd_gpu.model.relinking import library_files
from mdd_gpu.passes import make_plan
from mdd_gpu.passes.stretches import in_stretches
from mdd_gpu.support.diagnostics import Diagnostic, MddError, failure
from mdd_gpu.support.files import write_atomically
from mdd_gpu.targets import DEFAULT_TARGET, find_config, template_folders


def main(options: argparse.Namespace) -> int:
    paths = model_paths(options.models)
    several = len(paths) > 1 or any(path.is_dir() for path in options.models)
    targets = list(dict.fromkeys(options.target or [DEFAULT_TARGET]))
    manner = manner_of(on_ranks=options.mpi or options.checkpoints, in_blocks=options.blocks)
    opened = cache(open_templates)
    sources: dict[str, Path] = {}
    read: list[Path] = []
    status = 0
    for done, path in enumerate(paths):
        folder = options.output / path.stem if several else options.output
        try:
            if (first := sources.setdefault(path.stem.lower(), path)) is not path:
                raise failure("file", f"it would be written to {folder}, and so is {first}", path)
            if several and not path.stem.strip("."):
                raise failure("file", "its name cannot be the name of a folder", path)
            with progress_bar(done, len(paths), path.name):
                templates = opened(template_folders(path, options.templates))
                document, program = load_checked(path)
                plan = make_plan(in_stretches(program) if options.checkpoints else program)
                projects = [render(plan, target, templates, ranked=manner) for target in targets]
            for note in dict.fromkeys(note for project in projects for note in project.model.rank_notes):
                say(f"{path}: {note}")
            if options.depends:
                read += _ingredients(path, plan.program, templates.folders)
                read += library_files(document.application)
            for project in projects:
                _write(path, project.files, folder / project.target if len(targets) > 1 else folder, options)
        except MddError as error:
            say(error)
            status = 1
    if options.depends and not status:
        names = dict.fromkeys(os.fsencode(path.absolute()) + b"\n" for path in read)
        if options.depends.exists() and any(map(options.depends.samefile, read)):
            raise failure("file", "cannot write: the code is made from it", options.depends)
        write_atomically(options.depends, b"".join(names))
    return status


def _ingredients(model: Path, program: Program, templates: tuple[Path, ...]) -> Iterator[Path]:
    """With the templates' folders, which change when a file is added."""
    yield from filter(None, [model, find_config(model)])
    yield from (each.path for each in program.user_files)
    for folder in templates:
        found = {*folder.glob("*/target.toml"), *folder.rglob("*.j2")}
        yield from sorted({folder, *found, *(path.parent for path in found)})


def _write(path: Path, files: Mapping[str, bytes], folder: Path, options: argparse.Namespace) -> None:
    changes = (
        pending_changes(files, folder) if options.check else write_files(files, folder, force=options.force)
    )
    names = (*changes.written, *changes.removed)
    if options.check and names:
        raise MddError(
            *(Diagnostic("out-of-date", f"it does not match {path}", file=str(folder / n)) for n in names)
        )
    counts = {
        "written": len(changes.written),
        "removed": len(changes.removed),
        "backed up": len(changes.edited),
    }
    print(f"{folder}: {', '.join(f'{n} {word}' for word, n in counts.items() if n) or 'up to date'}")
