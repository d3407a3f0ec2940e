"""mdd-gpu templates"""

from __future__ import annotations

import argparse
import os
from pathlib import Path

from mdd_gpu.checks import check
from mdd_gpu.generate import render, runtime_files
from mdd_gpu.generate.rendering import open_templates
from mdd_gpu.generate.template_checks import blocks_of, parse
from mdd_gpu.generate.template_set import TemplateSet
from mdd_gpu.model.examples import example_paths
from mdd_gpu.model.loading import load
from mdd_gpu.passes import make_plan
from mdd_gpu.support.diagnostics import MddError, failure, suggestion
from mdd_gpu.support.files import make_folder, write_atomically
from mdd_gpu.targets import BUILT_IN, target_names, template_folders


def main(options: argparse.Namespace) -> int:
    built_in = TemplateSet()
    if options.action == "list":
        for name in built_in.names(0):
            print(f"{name:<28} {' '.join(blocks_of(parse(built_in, name)))}".rstrip())
        print(*runtime_files.built_in(), sep="\n")
    elif options.action == "eject":
        paths = {name: BUILT_IN / name for name in built_in.names(0)}
        _eject(options.names, paths | runtime_files.built_in(), options.output)
    else:
        folders = template_folders(None, [options.folder])
        templates = open_templates(folders)
        for path in example_paths().values():
            plan = make_plan(check(load(path)).require_ok())
            for target in target_names(folders):
                try:
                    render(plan, target, templates)
                except MddError as error:
                    if error.diagnostics[0].code != "not-portable":  # which is no fault of a template's
                        raise
        print(f"{options.folder}: ok")
    return 0


def _eject(names: list[str], known: dict[str, Path], folder: Path) -> None:
    for name in names:
        if name not in known:
            raise failure("template", f"there is no template '{name}'{suggestion(name, known)}")
        if os.path.lexists(folder / name):
            raise failure("file", "it exists already", folder / name)
    for name in names:
        make_folder((folder / name).parent)
        write_atomically(folder / name, known[name])
        print(folder / name)
