"""Walking a model, and naming its elements."""

from __future__ import annotations

import re
import unicodedata
from collections import Counter
from collections.abc import Iterator
from functools import lru_cache
from typing import TypeVar, cast

from mdd_gpu import metamodel as mm
from mdd_gpu.metamodel import reflect
from mdd_gpu.metamodel.reflect import Feature, Kind

E = TypeVar("E", bound=mm.Element)


def children(element: mm.Element) -> Iterator[mm.Element]:
    for feature in reflect.features_of_kind(type(element), Kind.CHILDREN):
        yield from getattr(element, feature.name)


def walk(element: mm.Element) -> Iterator[mm.Element]:
    """An element and all that it contains, in file order."""
    yield element
    for child in children(element):
        yield from walk(child)


def find_all(root: mm.Element, cls: type[E]) -> list[E]:
    return [element for element in walk(root) if isinstance(element, cls)]


def references(root: mm.Element) -> Iterator[tuple[mm.Element, Feature]]:
    """Every feature at or under `root` that can point at an element."""
    for element in walk(root):
        for feature in reflect.features_of_kind(type(element), Kind.REFERENCE):
            yield element, feature


def lineage(element: mm.Element | None) -> Iterator[mm.Element]:
    """An element, its container, and so on up to the root."""
    while element is not None:
        yield element
        element = element.eContainer()


def enclosing(element: mm.Element | None, cls: type[E]) -> E | None:
    return next((each for each in lineage(element) if isinstance(each, cls)), None)


def path_of(element: mm.Element, application: mm.Application) -> str:
    """As Eclipse spells it, such as `//@kernels.0/@ports.1`. Empty for an element of another model."""
    *inner, root = lineage(element)
    steps = (f"/@{reflect.containing_feature(each)}.{siblings(each).index(each)}" for each in reversed(inner))
    return "/" + "".join(steps) if root is application else ""


def at_path(application: mm.Application, path: str) -> mm.Element | None:
    element: mm.Element = application
    for segment in path.removeprefix("//").split("/"):
        step = re.fullmatch(r"@(\w+)\.([0-9]{1,9})", segment)
        feature = reflect.features(type(element)).get(step[1]) if step and path.startswith("//") else None
        if not step or not feature or feature.kind is not Kind.CHILDREN:
            return None
        members = getattr(element, feature.name)
        if int(step[2]) >= len(members):
            return None
        element = members[int(step[2])]
    return element


def siblings(element: E) -> mm.Many[E]:
    """The list that holds an element."""
    return cast("mm.Many[E]", getattr(element.eContainer(), reflect.containing_feature(element)))


def code_feature(element: mm.Element) -> Feature | None:
    return next((f for f in reflect.features(type(element)).values() if f.type_name == "Code"), None)


def dangling(element: mm.Element) -> dict[str, str]:
    """By feature, the IDs that the file gave for an element's references and that named nothing.

    They are saved again while the reference is unset, so that a broken merge can still be repaired.
    """
    return cast("dict[str, str]", vars(element).setdefault("_dangling", {}))


def xmi_attributes(element: mm.Element) -> dict[str, str]:
    """Those of its file that mean nothing here, such as `xsi:schemaLocation`. They are saved again."""
    return cast("dict[str, str]", vars(element).setdefault("_xmi_attributes", {}))


@lru_cache(maxsize=8192)
def slug(name: str) -> str:
    """A name in ASCII letters, digits and single underscores. May be empty."""
    if not name.isascii():
        name = unicodedata.normalize("NFKD", name.replace("ß", "ss")).encode("ascii", "ignore").decode()
    return re.sub(r"[^A-Za-z0-9]+", "_", name).strip("_")[:100]


def kind_of(element: mm.Element) -> str:
    """What the user calls the element's class."""
    if isinstance(element, mm.Kernel):
        return "kernel"
    return "parameter" if isinstance(element, mm.FunctionParameter) else reflect.words(type(element).__name__)


def label(element: mm.Element) -> str:
    """The element's name, or for one without a name the name of what it refers to."""
    if isinstance(element, mm.Named) and element.name:
        return element.name
    if isinstance(element, mm.Import):
        return element.path
    for feature in reflect.features_of_kind(type(element), Kind.REFERENCE):
        if target := getattr(element, feature.name):
            return str(target.name)
    return ""


def describe(element: mm.Element) -> str:
    """Words for a message, such as "port 'x' of kernel 'saxpy'"."""
    name = label(element)
    words = f"{kind_of(element)} '{name}'" if name else kind_of(element)
    owner = element.eContainer()
    if owner is None or isinstance(owner, mm.Application) or isinstance(element, mm.Step | mm.Buffer):
        return words
    return f"{words} of {describe(owner)}"


def keys(application: mm.Application) -> dict[mm.Element, str]:
    """A unique, readable key for each element, such as `kernel.saxpy.x`.

    Keys are the IDs in model files, and how diagnostics, layouts and generated code refer to elements.
    They follow from the names, so equal models have equal keys.
    """
    return dict(keyed(application))


def keyed(application: mm.Application) -> Iterator[tuple[mm.Element, str]]:
    """The items of `keys`, one at a time."""
    seen: Counter[str] = Counter()

    def visit(element: mm.Element, prefix: str) -> Iterator[tuple[mm.Element, str]]:
        name = label(element)
        if isinstance(element, mm.Import):  # whose key stays when the model moves
            name = name.rpartition("/")[2]
        key = f"{prefix}.{slug(name) or slug(kind_of(element))}"
        seen[key] += 1
        if seen[key] > 1:
            key = f"{key}-{seen[key]}"
        yield element, key
        for child in children(element):
            yield from visit(child, prefix if isinstance(element, mm.Loop | mm.Pipeline | mm.Branch) else key)

    yield application, "application"
    for definition in children(application):
        yield from visit(definition, kind_of(definition))
