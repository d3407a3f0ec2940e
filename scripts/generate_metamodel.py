"""Writes the typed classes and the reference page that follow from `metamodel/mddgpu.ecore`."""

from __future__ import annotations

import importlib.util
import sys
from pathlib import Path
from typing import Any

from devtools import ROOT

NOTICE = "Generated from mddgpu.ecore by scripts/generate_metamodel.py. Do not edit."


def load_reflect() -> Any:
    """Loads the module by its path, because the package around it is what this script repairs."""
    spec = importlib.util.spec_from_file_location("metamodel_reflect", ROOT / "metamodel/reflect.py")
    assert spec and spec.loader
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


reflect = load_reflect()


def module_text() -> str:
    lines = [f'"""{NOTICE}"""', "", "from mdd_gpu.metamodel import reflect", ""]
    lines += [f'{name} = reflect.python_class("{name}")' for name in reflect.classes()]
    for name, literals in reflect.enums().items():
        lines += ["", "", f"class {name}:"]
        lines += [f'    {each.upper()} = reflect.enums()["{name}"]["{each}"]' for each in literals]
    return "\n".join(lines) + "\n"


def annotation(feature: Any) -> str:
    single = {"STRING": "str", "BOOLEAN": "bool"}.get(feature.kind.name, feature.type_name)
    if feature.many:
        return f"Many[{single}]"
    return f"{single} | None" if feature.kind.name == "REFERENCE" else str(single)


STUB_HEAD = """from collections.abc import Iterable, Iterator
from typing import ClassVar, Generic, TypeVar, type_check_only

_T = TypeVar("_T")

# pyecore's `pop` and `del` corrupt a collection, so they are left out.
@type_check_only
class Many(Generic[_T]):
    def __len__(self) -> int: ...
    def __iter__(self) -> Iterator[_T]: ...
    def __contains__(self, item: object) -> bool: ...
    def __getitem__(self, index: int) -> _T: ...
    def index(self, item: _T) -> int: ...
    def append(self, item: _T) -> None: ...
    def extend(self, items: Iterable[_T]) -> None: ...
    def insert(self, index: int, item: _T) -> None: ...
    def remove(self, item: _T) -> None: ..."""


def stub_text() -> str:
    lines = [f"# {NOTICE}", STUB_HEAD]
    for name, literals in reflect.enums().items():
        lines += ["", f"class {name}:", "    name: str"]
        lines += [f"    {each.upper()}: ClassVar[{name}]" for each in literals]
    for name, cls in reflect.classes().items():
        parent = reflect.supertype(cls)
        features = reflect.features(cls).values()
        own = [f for f in features if not parent or f.name not in reflect.features(parent)]
        members = [f"    {feature.name}: {annotation(feature)}" for feature in own]
        if not parent:
            members.append("    def eContainer(self) -> Element | None: ...")
        if not reflect.is_abstract(cls):
            members += ["    def __init__(", "        self,", "        *,"]
            members += [
                f"        {f.name}: {annotation(f).replace('Many', 'Iterable')} = ...," for f in features
            ]
            members.append("    ) -> None: ...")
        head = f"class {name}({parent.__name__}):" if parent else f"class {name}:"
        lines += ["", head, *members] if members else ["", f"{head} ..."]
    return "\n".join(lines) + "\n"


def reference_text() -> str:
    lines = [f"<!-- {NOTICE} -->", "# Metamodel reference", "", f"Namespace: `{reflect.NAMESPACE}`."]
    lines.append("Every element has `doc` and [`tags`](templates.md#tags), and most have a `name`.")
    for name, cls in reflect.classes().items():
        if reflect.is_abstract(cls):
            continue
        lines += ["", f"## {name}", "", reflect.doc(name), "", "| Feature | Type | Meaning |"]
        lines.append("| --- | --- | --- |")
        for feature in reflect.features(cls).values():
            if feature.name not in ("doc", "tags", "name"):
                kind = f"list of {feature.type_name}" if feature.many else feature.type_name
                lines.append(f"| `{feature.name}` | {kind} | {feature.doc} |")
    for name, literals in reflect.enums().items():
        lines += ["", f"## {name}", "", reflect.doc(name), "", "| Value | Meaning |", "| --- | --- |"]
        lines += [f"| `{each}` | {reflect.literal_doc(literal)} |" for each, literal in literals.items()]
    return "\n".join(lines) + "\n"


def outputs() -> dict[Path, str]:
    return {
        ROOT / "metamodel/__init__.py": module_text(),
        ROOT / "metamodel/__init__.pyi": stub_text(),
        ROOT / "docs/metamodel.md": reference_text(),
    }


if __name__ == "__main__":
    for path, text in outputs().items():
        path.write_text(text, encoding="utf-8")
