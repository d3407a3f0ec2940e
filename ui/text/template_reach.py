"""What a template can use at the cursor: variables with their attributes, macros and filters."""

from __future__ import annotations

import re
import typing
from contextlib import suppress
from dataclasses import dataclass, field, is_dataclass
from functools import lru_cache
from typing import NamedTuple

import jinja2
from jinja2 import nodes

from mdd_gpu.generate import context as view
from mdd_gpu.generate.template_checks import ancestors_of
from mdd_gpu.generate.template_scopes import attributes_of, scopes
from mdd_gpu.generate.template_set import VARIABLES, TemplateSet
from mdd_gpu.support.diagnostics import MddError

_PROBE = "_cursor_"
_COMMENT = re.compile(r"\{#.*?(?:#\}|\Z)", re.DOTALL)
_TAG = re.compile(r"\{%[-+]?\s*(\w+)(.*?)%\}", re.DOTALL)
_OPEN_TAG = re.compile(r"\{[{%](?:(?![%}]\}).)*\Z", re.DOTALL)
_WITH_AN_END = ("block", "call", "filter", "for", "if", "macro", "raw", "with")
_TAG_WORDS = (*_WITH_AN_END, "set", "elif", "else", "extends", "import", "include")
_OWNER = re.compile(r"([^\W\d][\w.]*(?:\[\w+\][\w.]*)*)\.\w*\Z")
_SHARED = "shared/"


class Macro(NamedTuple):
    name: str
    signature: str
    doc: str
    template: str
    line: int


@dataclass
class Reach:
    variables: dict[str, object] = field(default_factory=dict)  # each with its type, if that is known
    macros: dict[str, Macro] = field(default_factory=dict)  # by what a call spells, such as `c.banner`
    to_import: dict[str, Macro] = field(default_factory=dict)  # the same for shared ones that need an import

    def attributes(self, expression: str) -> list[str]:
        with suppress(jinja2.TemplateSyntaxError):
            output = _parse(f"{{{{ {expression} }}}}").body[0]
            return attributes_of(next(output.iter_child_nodes()), self.variables) or []
        return []


@lru_cache(maxsize=64)
def _parse(text: str) -> nodes.Template:
    return TemplateSet().environment.parse(text)


def open_tag(before: str) -> str:
    """What has been typed of the tag that the cursor is in; empty outside one."""
    found = _OPEN_TAG.search(_COMMENT.sub("", before))
    return found[0] if found else ""


def _unclosed(text: str) -> list[tuple[str, str]]:
    """The tags that have not ended, each with the rest of its words."""
    stack = []
    for word, rest in _TAG.findall(text):
        if word in _WITH_AN_END or (word == "set" and "=" not in rest):
            stack.append((word, rest))
        elif word.startswith("end") and stack:
            stack.pop()
    return stack


def block_at(before: str) -> str:
    names = [rest.split()[:1] for word, rest in _unclosed(_COMMENT.sub("", before)) if word == "block"]
    return "".join(names[-1]) if names else ""


def reach_at(templates: TemplateSet, name: str, before: str) -> Reach:
    """`before` is the template up to the cursor. What follows it may well be unfinished."""
    text = _COMMENT.sub("", before).removesuffix(open_tag(before))
    unclosed = [word for word, _ in _unclosed(text)]
    try:
        tree = _parse(f"{text} {{{{ {_PROBE} }}}}" + "".join(f"{{% end{word} %}}" for word in unclosed[::-1]))
        ancestors = ancestors_of(templates, name, tree)
    except (jinja2.TemplateSyntaxError, MddError, RecursionError):
        return Reach({"model": view.Model})
    trees = list(ancestors.values())
    probes = (scope for node, scope in scopes(tree, trees) if getattr(node, "name", "") == _PROBE)
    reach = Reach(dict(next(probes, {})))
    if "macro" in unclosed and reach.variables.get("model") and _is_imported_bare(templates, name):
        del reach.variables["model"]
    imported = set()
    for template, outer in [*reversed(ancestors.items()), (name, tree)]:
        reach.macros |= {macro.name: macro for macro in macros_of(templates, template)}
        for node in outer.body:
            if isinstance(node, nodes.Import) and isinstance(node.template, nodes.Const):
                imported.add(other := templates.resolve(str(node.template.value), template))
                reach.macros |= {f"{node.target}.{m.name}": m for m in macros_of(templates, other)}
            elif isinstance(node, nodes.Assign):
                stored = (node.target, *node.target.find_all(nodes.Name))
                for variable in (part.name for part in stored if isinstance(part, nodes.Name)):
                    reach.variables.setdefault(variable, None)
    heads = {spelled.partition(".")[0] for spelled in reach.macros}
    reach.variables = {
        variable: kind or (getattr(view, variable.capitalize(), None) if variable in VARIABLES else None)
        for variable, kind in reach.variables.items()
        if variable not in heads
    }
    for other in all_names(templates):
        alias = other.removeprefix(_SHARED).removesuffix(".j2")
        is_free = alias.isidentifier() and alias not in heads and alias not in reach.variables
        if other.startswith(_SHARED) and other != name and other not in imported and is_free:
            reach.to_import |= {f"{alias}.{macro.name}": macro for macro in macros_of(templates, other)}
    return reach


def _is_imported_bare(templates: TemplateSet, name: str) -> bool:
    """An import passes no variable on, unless it is `with context`. Those of `ops` have computed names."""
    bare = re.compile(rf'import "{re.escape(name)}" as \w+ *-?%\}}')
    with suppress(jinja2.TemplateError, MddError):
        texts = (templates.get_source(templates.environment, other)[0] for other in all_names(templates))
        return "/ops/" in name or any(map(bare.search, texts))
    return False


def all_names(templates: TemplateSet) -> list[str]:
    return sorted({name for layer in range(len(templates.layers)) for name in templates.names(layer)})


def macros_of(templates: TemplateSet, name: str) -> list[Macro]:
    """None if the template cannot be read. A macro's doc is the comment right above it."""
    try:
        text = templates.get_source(templates.environment, name)[0]
        definitions = [node for node in _parse(text).body if isinstance(node, nodes.Macro)]
    except (jinja2.TemplateError, MddError, RecursionError):
        return []
    found, lines = [], text.split("\n")
    for node in definitions:
        above = "\n".join(lines[: node.lineno - 1])
        doc = " ".join(above.rpartition("{#")[2][:-2].split()) if above.endswith("#}") else ""
        signature = f"({', '.join(argument.name for argument in node.args)})"
        found.append(Macro(node.name, signature, doc, templates.usual_name(name), node.lineno))
    return found


def completions(templates: TemplateSet, reach: Reach, before: str) -> list[str]:
    tag = open_tag(before)
    if not tag:
        return []
    if owner := _OWNER.search(tag):
        prefix = f"{owner[1]}."
        macros = [spelled.removeprefix(prefix) for spelled in reach.macros if spelled.startswith(prefix)]
        return macros or reach.attributes(owner[1])
    if re.search(r"\|\s*\w*\Z", tag):
        return sorted(templates.environment.filters)
    if re.fullmatch(r"\{%[-+]?\s*\w*", tag):
        return sorted([*_TAG_WORDS, *(f"end{word}" for word in _WITH_AN_END)])
    return [*reach.variables, *(spelled.partition(".")[0] for spelled in reach.macros), "super"]


def type_words(kind: object) -> str:
    arguments = typing.get_args(kind)
    if arguments[1:] == (...,):
        return f"list of {type_words(arguments[0])}"
    return kind.__name__ if isinstance(kind, type) else ""


def attribute_types(kind: object) -> dict[str, object]:
    return typing.get_type_hints(kind) if is_dataclass(kind) else {}
