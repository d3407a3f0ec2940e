"""Writing model files in their one canonical form: an element a line, features in metamodel order."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cache
from pathlib import Path

from mdd_gpu import metamodel as mm
from mdd_gpu.metamodel import reflect
from mdd_gpu.metamodel.reflect import Feature, Kind
from mdd_gpu.model import xml_text
from mdd_gpu.model.files import write_atomically
from mdd_gpu.model.loading import XMI, XSI
from mdd_gpu.model.tree import dangling, keys

_ROOT_ATTRIBUTES = (
    f' xmi:version="2.0" xmlns:xmi="{XMI}" xmlns:xsi="{XSI}" xmlns:{reflect.PREFIX}="{reflect.NAMESPACE}"'
)


def save(application: mm.Application, path: Path) -> None:
    write_atomically(path, dumps(application))


def dumps(application: mm.Application, ids: dict[mm.Element, str] | None = None) -> bytes:
    """The file's bytes. A caller that has the model's keys at hand can pass them as `ids`."""
    root = _lines(
        application, f"{reflect.PREFIX}:Application", _ROOT_ATTRIBUTES, "", ids or keys(application)
    )
    return "\n".join(['<?xml version="1.0" encoding="UTF-8"?>', *root, ""]).encode()


@cache
def _can_be_referred_to(class_name: str) -> bool:
    classes = reflect.classes()
    return any(
        issubclass(classes[class_name], classes[feature.type_name])
        for other in classes.values()
        for feature in reflect.features_of_kind(other, Kind.REFERENCE)
    )


def _attribute_value(element: mm.Element, feature: Feature, ids: dict[mm.Element, str]) -> str | None:
    value = getattr(element, feature.name)
    if feature.kind is Kind.REFERENCE:
        return ids.get(value) or dangling(element).get(feature.name)
    if value == feature.default and not (feature.required and value):
        return None
    if feature.kind is Kind.BOOLEAN:
        return str(value).lower()
    return str(value.name if feature.kind is Kind.ENUM else value)


def _lines(
    element: mm.Element, tag: str, head: str, indent: str, ids: dict[mm.Element, str]
) -> Iterator[str]:
    if _can_be_referred_to(type(element).__name__):
        head += f' xmi:id="{ids[element]}"'
    inner: list[str] = []
    deeper = indent + "  "
    for name, feature in reflect.features(type(element)).items():
        if feature.kind is Kind.CHILDREN:
            for child in getattr(element, name):
                cls = type(child).__name__
                typed = "" if cls == feature.type_name else f' xsi:type="{reflect.PREFIX}:{cls}"'
                inner += _lines(child, name, typed, deeper, ids)
        elif feature.many:
            inner += [
                f"{deeper}<{name}>{xml_text.attribute(each)}</{name}>" for each in getattr(element, name)
            ]
        elif (value := _attribute_value(element, feature, ids)) is None:
            continue
        elif feature.multiline:
            inner.append(f"{deeper}<{name}>{xml_text.content(value, deeper)}</{name}>")
        else:
            head += f' {name}="{xml_text.attribute(value)}"'
    if inner:
        yield f"{indent}<{tag}{head}>"
        yield from inner
        yield f"{indent}</{tag}>"
    else:
        yield f"{indent}<{tag}{head}/>"
