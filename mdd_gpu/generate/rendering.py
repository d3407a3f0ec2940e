"""Renders a target's templates."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

from mdd_gpu.generate import context as view
from mdd_gpu.generate import runtime_files, source_map, stamps
from mdd_gpu.generate.building import build_context
from mdd_gpu.generate.languages import LANGUAGES
from mdd_gpu.generate.manifest import MANIFEST
from mdd_gpu.generate.own_code import require_cuda, stand_ins
from mdd_gpu.generate.regions import HOST_SOURCES_FOLDER, SUFFIXES
from mdd_gpu.generate.template_checks import check_templates
from mdd_gpu.generate.template_set import TemplateSet
from mdd_gpu.ir.plan import Plan
from mdd_gpu.ir.splits import Manner
from mdd_gpu.passes import for_platform, lower_launches, with_device_routines
from mdd_gpu.passes.order import replanned
from mdd_gpu.passes.ranks import split_program
from mdd_gpu.platforms import Platform
from mdd_gpu.support.diagnostics import MddError, failure
from mdd_gpu.targets import DEFAULT_TARGET, Target, load_target, require_built_in_base, template_folders

_SEGMENT = re.compile(r"[\w .+-]+")
_UNIT = "{unit}"  # in the name of a file that is written once for each unit
_ESSENTIAL = ("kernels.c", "routines.", "module.")


@dataclass(frozen=True)
class Project:
    """The generated files, by relative path."""

    target: str
    platform: Platform
    is_python: bool  # its host code
    model: view.Model
    files: Mapping[str, bytes]
    spans: Mapping[str, tuple[source_map.Span, ...]]
    outputs: Mapping[str, str]  # by template, the file that it makes


@cache
def _built_in() -> TemplateSet:
    return TemplateSet()


def open_templates(folders: tuple[Path, ...], drafts: Mapping[Path, str] | None = None) -> TemplateSet:
    """Raises if the user's templates have a mistake."""
    if not folders:
        return _built_in()
    templates = TemplateSet(folders, drafts)
    if problems := check_templates(templates):
        raise MddError(*problems)
    return templates


def _output_name(pattern: str, model: view.Model, manifest: Path) -> str:
    name = pattern.replace("{library}", model.library).replace("{stem}", model.stem)
    name = name.replace(_UNIT, model.unit.name) if model.unit else name
    if not all(_SEGMENT.fullmatch(part) and part.strip(". ") for part in name.split("/")) or name == MANIFEST:
        message = (
            f"'{pattern}' must be a plain path inside the output folder; it can use {{library}} and {{stem}}"
        )
        raise failure("template", message, manifest)
    return name


def render(
    plan: Plan,
    target: str = DEFAULT_TARGET,
    templates: TemplateSet | None = None,
    *,
    ranked: Manner | None = None,
) -> Project:
    templates = templates or _built_in()
    project = _render(plan, load_target(target, templates.folders), templates, embedded=True, ranked=ranked)
    files = dict(project.files)
    templated = {name: template for template, name in project.outputs.items()}
    for name in project.spans:
        if name.endswith(SUFFIXES) or templated.get(name, "").removesuffix(".j2").endswith(SUFFIXES):
            files[name] = stamps.stamped(files[name], name)
    return replace(project, files=files)


def render_to_run(
    plan: Plan,
    target: str,
    model: Path | None,
    given: Iterable[Path] = (),
    *,
    traced: bool = False,
    embedded: bool = False,
    ranked: Manner | None = None,
    drafts: Mapping[Path, str] | None = None,
) -> Project:
    """What `generate` writes for the model in that file, under the names that a run builds.

    A project that ships only the library gets the program back. `traced` code calls a probe, which is not
    among its files. The routines for a caller's device memory are left out, unless it is `embedded`.
    The project of a user's own target passes for one of its built-in base.
    """
    templates = open_templates(template_folders(model, given), drafts)
    base = require_built_in_base(target, templates.folders)
    usual = load_target(base).files
    chosen = load_target(target, templates.folders)
    files, taken = dict(chosen.files), {name for name, _ in chosen.files.values()}
    for template, (name, manifest) in usual.items():
        if template in files or (template.startswith("main.") and name not in taken):
            files[template] = name, manifest
        elif template.startswith(_ESSENTIAL) and name not in taken:
            message = f"the templates of the target {target} leave out {name}, which a run needs"
            raise failure("template", message, model or "")
    project = _render(
        plan, replace(chosen, files=files), templates, traced=traced, embedded=embedded, ranked=ranked
    )
    return replace(project, target=base)


def _renderings(chosen: Target, model: view.Model) -> Iterator[tuple[str, str, Path, view.Model]]:
    for template, (pattern, manifest) in chosen.files.items():
        for seen in [replace(model, unit=unit) for unit in model.units] if _UNIT in pattern else [model]:
            yield template, pattern, manifest, seen


def _render(
    plan: Plan,
    chosen: Target,
    templates: TemplateSet,
    *,
    embedded: bool,
    ranked: Manner | None,
    traced: bool = False,
) -> Project:
    target = chosen.lineage[0]
    require_cuda(plan.program, chosen.platform)
    notes: tuple[str, ...] = ()
    if ranked:
        splitting = split_program(plan.program, chosen.platform, ranked)
        plan, notes = replanned(plan, splitting.program), splitting.notes
        notes += tuple(routine.stretches.note for routine in plan.program.routines if routine.stretches)
    plan = for_platform(plan, chosen.platform)
    # In Python one function takes both kinds of array.
    if (embedded or chosen.language == "python") and not ranked:
        plan = with_device_routines(plan, chosen.platform)
    model = build_context(
        lower_launches(plan, chosen.platform),
        LANGUAGES[chosen.language],
        chosen.platform,
        traced=traced,
    )
    model = replace(model, rank_notes=notes)
    files: dict[str, bytes] = {}
    spans, outputs = {}, {}
    for template, pattern, manifest, seen in _renderings(chosen, model):
        found = templates.of_target(chosen.lineage, template)
        name = outputs[template] = _output_name(pattern, seen, manifest)
        if found is None or name in files:
            cause = (
                f"there is no template {target}/{template}"
                if found is None
                else f"two templates write {name}"
            )
            raise failure("template", cause, manifest)
        if (
            rendered := templates.render(found, seen)
        ).strip():  # a template with nothing to say makes no file
            text, spans[name] = source_map.extract(rendered)
            files[name] = text.encode(errors="replace")
    files |= stand_ins(plan.program, chosen.platform)
    for name, content in runtime_files.needed_by(files, chosen.platform, templates.folders).items():
        files.setdefault(name, content)
    program = plan.program
    own = (*program.program_sources, *program.program_headers) if model.program_sources else ()
    files |= {
        f"{HOST_SOURCES_FOLDER}/{each.name}": each.content()
        for each in (*program.host_sources, *own, *program.own.files)
    }
    return Project(target, chosen.platform, chosen.language == "python", model, files, spans, outputs)
