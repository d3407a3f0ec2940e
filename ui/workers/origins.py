"""Which lines of which templates have written each generated line.

The templates are rendered once more, changed so that every output puts its place at the start of each of
its lines. A line that a macro wrote so gets the macro's place, and before it those of all its callers.
"""

from __future__ import annotations

import re
from collections.abc import MutableMapping, Sequence
from difflib import SequenceMatcher
from functools import lru_cache
from pathlib import Path
from typing import Any

import jinja2
from jinja2 import nodes
from jinja2.visitor import NodeTransformer

from mdd_gpu.generate import source_map
from mdd_gpu.generate.rendering import Project
from mdd_gpu.generate.template_set import TemplateSet
from mdd_gpu.support.diagnostics import MddError
from mdd_gpu.targets import load_target
from mdd_gpu.ui.workers.messages import Origin, TemplateLine

_OPEN, _CLOSE = "\ufdd0", "\ufdd1"  # no characters, so no text has them
_MARKS = re.compile(f"(?:{_OPEN}[0-9]+{_CLOSE})+")
_LINE_START = re.compile(rf"^[ \t]*(?=[^\s{source_map.MARK}])", re.MULTILINE)


def _mark(value: object, number: int) -> str:
    return _LINE_START.sub(rf"\g<0>{_OPEN}{number}{_CLOSE}", str(value))


class _Marking(NodeTransformer):
    def __init__(self, template: str, places: list[TemplateLine]) -> None:
        self.places = places
        self.around = TemplateLine(template, 0)

    def _number(self, line: int) -> int:
        self.places.append(self.around._replace(line=line))
        return len(self.places) - 1

    def _marked(self, value: nodes.Expr | None, line: int) -> nodes.Filter:
        return nodes.Filter(value, "mark", [nodes.Const(self._number(line))], [], None, None, lineno=line)

    def _within(self, node: nodes.Node, inner: TemplateLine) -> nodes.Node:
        outer, self.around = self.around, inner
        self.generic_visit(node)
        self.around = outer
        return node

    def visit_Block(self, node: nodes.Block) -> nodes.Node:
        return self._within(node, self.around._replace(block=node.name))

    def visit_Macro(self, node: nodes.Macro) -> nodes.Node:
        return self._within(node, self.around._replace(macro=node.name))

    def visit_Output(self, node: nodes.Output) -> nodes.Node:
        for index, part in enumerate(node.nodes):
            if isinstance(part, nodes.TemplateData):
                lines = enumerate(part.data.split("\n"), part.lineno)
                part.data = "\n".join(_mark(text, self._number(line)) for line, text in lines)
            else:
                node.nodes[index] = self._marked(part, part.lineno)
        return node

    def visit_CallBlock(self, node: nodes.CallBlock | nodes.Include) -> nodes.Node:
        return nodes.FilterBlock(
            [self.generic_visit(node)], self._marked(None, node.lineno), lineno=node.lineno
        )

    visit_Include = visit_CallBlock


class _MarkingTemplates(TemplateSet):
    def __init__(self, folders: tuple[Path, ...] = (), drafts: dict[Path, str] | None = None) -> None:
        super().__init__(folders, drafts)
        self.places: list[TemplateLine] = []
        self.environment.filters["mark"] = _mark

    def load(
        self, environment: jinja2.Environment, name: str, globals: MutableMapping[str, Any] | None = None
    ) -> jinja2.Template:
        text, file, _ = self.get_source(environment, name)
        tree = _Marking(self.usual_name(name), self.places).visit(environment.parse(text, name, file))
        code = environment.compile(tree.set_environment(environment), name, file)
        return environment.template_class.from_code(environment, code, globals or {})

    def origins(self, rendered: str) -> list[Origin]:
        """An empty line has the origin of the one before it."""
        found: list[Origin] = []
        known: dict[str, Origin] = {}
        for line in rendered.split("\n"):
            if marks := _MARKS.search(line):
                if marks[0] not in known:
                    numbers = map(int, re.findall("[0-9]+", marks[0]))
                    known[marks[0]] = tuple(self.places[n] for n in numbers if n < len(self.places))
                found.append(known[marks[0]])
            else:
                found.append(found[-1] if found else ())
        return found


@lru_cache(maxsize=1)
def _built_in() -> _MarkingTemplates:
    return _MarkingTemplates()


def origins_of(project: Project, templates: TemplateSet) -> dict[str, tuple[Origin, ...]]:
    """By file, for each of its lines. A file of the runtime has no entry."""
    marking = (
        _MarkingTemplates(templates.folders, dict(templates.drafts)) if templates.folders else _built_in()
    )
    lineage = load_target(project.target, templates.folders).lineage
    found = {}
    for template, file in project.outputs.items():
        name = templates.of_target(lineage, template)
        if name is None or file not in project.spans:
            continue
        try:
            rendered = source_map.extract(marking.render(name, project.model))[0]
        except MddError:  # it computes with what a macro has written
            continue
        real = project.files[file].decode(errors="replace").split("\n")
        found[file] = _aligned(marking.origins(rendered), _MARKS.sub("", rendered).split("\n"), real)
    return found


def _aligned(origins: Sequence[Origin], lines: list[str], real: list[str]) -> tuple[Origin, ...]:
    """Marks can change where a filter wraps a line, and the real file ends in a stamp."""
    if lines == real[: len(lines)]:
        return (*origins, *[()] * (len(real) - len(lines)))
    aligned: list[Origin] = []
    for _, start, end, real_start, real_end in SequenceMatcher(None, lines, real).get_opcodes():
        aligned += (origins[max(min(start + n, end - 1), 0)] for n in range(real_end - real_start))
    return tuple(aligned)
