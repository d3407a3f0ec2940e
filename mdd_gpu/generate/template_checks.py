"""Finds the mistakes in the user's templates that Jinja passes over, or meets only in a branch that runs."""

from __future__ import annotations

import dataclasses
from collections.abc import Iterator
from functools import cache

import jinja2
from jinja2 import meta, nodes
from jinja2.runtime import LoopContext

from mdd_gpu.generate import context as view
from mdd_gpu.generate import runtime_files
from mdd_gpu.generate.template_scopes import attributes_of, scopes
from mdd_gpu.generate.template_set import VARIABLES, TemplateSet
from mdd_gpu.support.diagnostics import Diagnostic, MddError, suggestion
from mdd_gpu.targets import load_target, target_names


def parse(templates: TemplateSet, name: str) -> nodes.Template:
    try:
        text, file, _ = templates.get_source(templates.environment, name)
        return templates.environment.parse(text, name, file)
    except jinja2.TemplateError as error:
        raise templates.blame(error) from None


def blocks_of(tree: nodes.Template) -> list[str]:
    return [block.name for block in tree.find_all(nodes.Block)]


@cache
def _context_attributes() -> set[str]:
    classes = [each for each in vars(view).values() if dataclasses.is_dataclass(each)]
    return {name for cls in classes for name in (*dir(cls), *cls.__dataclass_fields__)}


def ancestors_of(templates: TemplateSet, name: str, tree: nodes.Template) -> dict[str, nodes.Template]:
    """What it extends, the nearest first."""
    found: dict[str, nodes.Template] = {}
    while (extends := tree.find(nodes.Extends)) and isinstance(extends.template, nodes.Const):
        name = templates.usual_name(templates.resolve(extends.template.value, name))
        if templates.locate(name) is None or name in found:
            break
        tree = found[name] = parse(templates, name)
    return found


def _bound_names(tree: nodes.Template) -> set[str]:
    names = {each.name for each in tree.find_all(nodes.Name) if each.ctx != "load"}
    names |= {each.name for each in tree.find_all(nodes.Macro)} | {
        each.target for each in tree.find_all(nodes.Import)
    }
    imported = (name for each in tree.find_all(nodes.FromImport) for name in each.names)
    return names | {name if isinstance(name, str) else name[1] for name in imported}


def _optional_names(tree: nodes.Template) -> set[str]:
    """Those that the template is prepared to find undefined."""
    guards: list[nodes.Test | nodes.Filter] = [*tree.find_all(nodes.Test), *tree.find_all(nodes.Filter)]
    guarded = (each.node for each in guards if each.name in ("defined", "undefined", "default", "d"))
    return {each.name for each in guarded if isinstance(each, nodes.Name)}


def _is_unknown(access: nodes.Getattr) -> bool:
    """Whether it starts at one of the context's variables, and nothing in the context has that attribute."""
    owner = access.node
    while isinstance(owner, nodes.Getattr | nodes.Getitem):
        owner = owner.node
    is_open = any(f"'{name}'" in str(access.node) for name in ("tags", "internals"))
    is_context = isinstance(owner, nodes.Name) and owner.name in VARIABLES and not is_open
    return (
        is_context
        and access.attr not in _context_attributes()
        and not any(hasattr(cls, access.attr) for cls in (str, tuple, dict, LoopContext))
    )


def _mistakes(
    templates: TemplateSet, name: str, tree: nodes.Template, shared: set[str]
) -> Iterator[tuple[int, str]]:
    ancestors = list(ancestors_of(templates, name, tree).values())
    inherited = [block for ancestor in ancestors for block in blocks_of(ancestor)]
    for block in tree.body if ancestors else ():
        if isinstance(block, nodes.Block) and block.name not in inherited:
            yield (
                block.lineno,
                f"what it extends has no block '{block.name}'{suggestion(block.name, inherited)}",
            )
        elif isinstance(block, nodes.Macro) and not inherited:
            yield (
                block.lineno,
                "extending cannot replace a macro; import the original, and call it from yours",
            )
        elif isinstance(block, nodes.Output) and any(
            not isinstance(n, nodes.TemplateData) or n.data.strip() for n in block.nodes
        ):
            yield block.lineno, "in a template that extends another, text outside a block is never written"
    variables = {
        *VARIABLES,
        *templates.environment.globals,
        "super",
        "self",
        "loop",
        "caller",
        "varargs",
        "kwargs",
    }
    variables = variables.union(shared, _optional_names(tree), *map(_bound_names, [tree, *ancestors]))
    for node, scope in scopes(tree, ancestors):
        if isinstance(node, nodes.Name) and node.name not in variables:
            yield node.lineno, f"'{node.name}' is not defined{suggestion(node.name, sorted(scope))}"
        elif isinstance(node, nodes.Getattr) and _is_unknown(node):
            yield (
                node.lineno,
                f"there is no '{node.attr}'{suggestion(node.attr, attributes_of(node.node, scope) or ())}",
            )
    for use in tree.find_all(nodes.Filter):
        if use.name not in templates.environment.filters:
            yield (
                use.lineno,
                f"there is no filter '{use.name}'{suggestion(use.name, templates.environment.filters)}",
            )


def _stray_runtime_files(templates: TemplateSet) -> Iterator[Diagnostic]:
    known = runtime_files.built_in()
    for folder in templates.folders:
        for path in sorted((folder / "runtime").rglob("*")):
            name = path.relative_to(folder).as_posix()
            if path.suffix in (".h", ".cuh", ".cu", ".cpp", ".py") and name not in known:
                message = f"it replaces no file of the runtime{suggestion(name, known)}"
                yield Diagnostic("template", message, file=str(path))


def check_templates(templates: TemplateSet) -> list[Diagnostic]:
    problems: list[Diagnostic] = []
    targets = [load_target(name, templates.folders) for name in target_names(templates.folders)]
    in_use = {f"{folder}/{name}" for target in targets for folder in target.lineage for name in target.files}
    in_use |= set(templates.names(0))
    files = [(layer, name) for layer in range(1, len(templates.layers)) for name in templates.names(layer)]
    trees = {}
    for layer, name in files:
        try:
            trees[layer, name] = parse(templates, f"{layer}:{name}")
        except MddError as error:
            problems += error.diagnostics
    if problems:
        return problems
    # An include sees the variables of whoever includes it, and a base those of its child.
    shared = {each for tree in trees.values() for each in _bound_names(tree)}
    references = {
        (name, other) for (_, name), tree in trees.items() for other in meta.find_referenced_templates(tree)
    }
    in_use |= {other for name, other in references if other and other != name}
    any_is_computed = any(other is None for _, other in references)
    for (layer, name), tree in trees.items():
        found = sorted(_mistakes(templates, f"{layer}:{name}", tree, shared))
        if name not in in_use and not any_is_computed:
            known = [*templates.names(0), *runtime_files.built_in()]
            found.append((0, f"it overrides nothing, and nothing uses it{suggestion(name, known)}"))
        file = str(templates.layers[layer] / name)
        problems += [Diagnostic("template", message, file=file, line=line) for line, message in found]
    for path in (
        folder / name.removesuffix(".j2") for folder in templates.folders for name in templates.names(0)
    ):
        if path.is_file() and path.suffix != ".j2":
            problems.append(
                Diagnostic("template", "to override a template, its name must end in .j2", file=str(path))
            )
    problems += _stray_runtime_files(templates)
    return list(dict.fromkeys(problems))
