"""Renders a target's templates."""

from __future__ import annotations

import tomllib
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache

import jinja2

from mdd_gpu.generate import context as view
from mdd_gpu.generate import source_map
from mdd_gpu.generate.building import HOST_SOURCES_FOLDER, build_context
from mdd_gpu.generate.filters import FILTERS
from mdd_gpu.generate.languages import LANGUAGES
from mdd_gpu.model.diagnostics import failure, os_failure, suggestion
from mdd_gpu.plan import Plan
from mdd_gpu.targets import DEFAULT_TARGET, TEMPLATES, target_names


@dataclass(frozen=True)
class Project:
    """The generated files, by relative path."""

    target: str
    model: view.Model
    files: Mapping[str, bytes]
    spans: Mapping[str, tuple[source_map.Span, ...]]


@cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(TEMPLATES),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
        extensions=["jinja2.ext.do"],
    )
    environment.filters.update(FILTERS)
    return environment


def render(plan: Plan, target: str = DEFAULT_TARGET) -> Project:
    if target not in target_names():
        raise failure("unknown-target", f"there is no target '{target}'{suggestion(target, target_names())}")
    manifest = tomllib.loads((TEMPLATES / target / "target.toml").read_text(encoding="utf-8"))
    model = build_context(plan, LANGUAGES[manifest["language"]])
    files, spans = {}, {}
    for template, pattern in manifest["files"].items():
        rendered = _environment().get_template(f"{target}/{template}").render(model=model)
        if rendered.strip():  # a template with nothing to say makes no file
            name = pattern.format(library=model.library)
            text, spans[name] = source_map.extract(rendered)
            files[name] = text.encode(errors="replace")
    for source in plan.program.host_sources:
        try:
            files[f"{HOST_SOURCES_FOLDER}/{source.name}"] = source.path.read_bytes()
        except OSError as error:
            raise os_failure("read", source.path, error) from None
    return Project(target, model, files, spans)
