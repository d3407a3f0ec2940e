"""Writing model files. XMI has one canonical form: an element a line, features in metamodel order."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cache
from itertools import chain, islice
from pathlib import Path

from mdd_gpu import metamodel as mm
from mdd_gpu.metamodel import reflect
from mdd_gpu.metamodel.reflect import Feature, Kind
from mdd_gpu.model import xml_text
from mdd_gpu.model.comments import Comment, Text, comments_of, contents
from mdd_gpu.model.libraries.addresses import Addresses
from mdd_gpu.model.libraries.guesses import guessed_sizes, missing_libraries
from mdd_gpu.model.libraries.paths import followed
from mdd_gpu.model.libraries.uses import libraries
from mdd_gpu.model.loading import SUFFIX, TEXT_SUFFIX, XMI, XSI, Document, loads
from mdd_gpu.model.notation.writing import write
from mdd_gpu.model.relinking import move, moving
from mdd_gpu.model.tree import dangling, enclosing, keys, references, xmi_attributes
from mdd_gpu.model.xml_comments import spelled
from mdd_gpu.support.diagnostics import MddError, failure
from mdd_gpu.support.files import write_atomically

_ROOT_ATTRIBUTES = (
    f' xmi:version="2.0" xmlns:xmi="{XMI}" xmlns:xsi="{XSI}" xmlns:{reflect.PREFIX}="{reflect.NAMESPACE}"'
)


def save(application: mm.Application, path: Path) -> None:
    with moving(application, path):
        write_atomically(path, dumps_as(application, is_text=is_text_path(path), path=path))


def save_changes(document: Document, changed: Iterable[mm.Element]) -> list[Path]:
    """Saves the files that hold these elements: the model's, or its libraries'. Returns their paths."""
    roots = {enclosing(element, mm.Application) for element in changed}
    documents = [document, *(library.document for library in libraries(document.application))]
    contents = {
        each.path: dumps_as(each.application, is_text=is_text_path(each.path), path=each.path)
        for each in documents
        if each.application in roots and each.path
    }
    for path, content in contents.items():
        write_atomically(path, content)
    return list(contents)


def is_text_path(path: Path | None) -> bool:
    return path is not None and path.suffix.lower() == TEXT_SUFFIX


def dumps_as(application: mm.Application, *, is_text: bool, path: Path | None = None) -> bytes:
    """Moves the model to the path. A text leaves much to be inferred, so it is read again as a test."""
    move(application, path)
    if not is_text:
        if (missing := missing_libraries(application)) and (sizes := guessed_sizes(application)):
            message = (
                f"XMI must say whether '{sizes[0].name}' in a shape is a parameter or a library's constant, "
                f"and '{missing[0]}' cannot be read; restore it, or save the model as {TEXT_SUFFIX}"
            )
            raise failure("library", message, path or "")
        return dumps(application)
    text = write(application).encode()
    with suppress(MddError):
        if dumps(loads(text, path and followed(path).with_suffix(TEXT_SUFFIX)).application) == dumps(
            application
        ):
            return text
    raise failure("file", f"the text notation cannot hold this model; save it as {SUFFIX}", path or "")


def dumps(application: mm.Application, ids: dict[mm.Element, str] | None = None) -> bytes:
    """As XMI. A caller that has the model's keys at hand can pass them as `ids`."""
    return "".join(f"{line}\n" for line in xmi_lines(application, ids)).encode()


def xmi_lines(application: mm.Application, ids: dict[mm.Element, str] | None = None) -> Iterator[str]:
    """Each is made when it is asked for."""
    ids, book = dict(ids or keys(application)), Addresses(application)
    for element, feature in references(application):
        target = getattr(element, feature.name)
        if address := book.of(target):
            ids[target] = str(address)
    own = comments_of(application)
    yield '<?xml version="1.0" encoding="UTF-8"?>'
    yield from map(spelled, own.before)
    yield from _lines(application, f"{reflect.PREFIX}:Application", _ROOT_ATTRIBUTES, "", ids)
    yield from map(spelled, own.after)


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


def _head(element: mm.Element, ids: dict[mm.Element, str]) -> str:
    attributes = {"xmi:id": ids[element]} if _can_be_referred_to(type(element).__name__) else {}
    attributes |= xmi_attributes(element)
    for name, feature in reflect.features(type(element)).items():
        has_own_lines = feature.kind is Kind.CHILDREN or feature.many or feature.multiline
        if not has_own_lines and (value := _attribute_value(element, feature, ids)) is not None:
            attributes[name] = value
    return "".join(f' {name}="{xml_text.attribute(value)}"' for name, value in attributes.items())


def _on_the_line(comments: list[Comment]) -> str:
    return "".join(f" {spelled(comment)}" for comment in comments)


def _text_line(text: Text, feature: Feature, indent: str) -> str:
    markup = [(offset, spelled(comment)) for offset, comment in text.inside]
    if feature.many:
        written = xml_text.line_content(text.value, markup)
    else:
        written = xml_text.content(text.value, indent, markup)
    return f"{indent}<{feature.name}>{written}</{feature.name}>"


def _inner_lines(element: mm.Element, indent: str, ids: dict[mm.Element, str]) -> Iterator[str]:
    features = reflect.features(type(element))
    for entry in contents(element, ids):
        if isinstance(entry, Comment):
            yield indent + spelled(entry)
        elif isinstance(entry, Text):
            yield from (indent + spelled(comment) for comment in entry.before)
            yield _text_line(entry, features[entry.feature], indent) + _on_the_line(entry.after)
        else:
            own, name, cls = comments_of(entry), reflect.containing_feature(entry), type(entry).__name__
            typed = "" if cls == features[name].type_name else f' xsi:type="{reflect.PREFIX}:{cls}"'
            yield from (indent + spelled(comment) for comment in own.before)
            yield from _lines(entry, name, typed, indent, ids, _on_the_line(own.after))


def _lines(
    element: mm.Element, tag: str, head: str, indent: str, ids: dict[mm.Element, str], after: str = ""
) -> Iterator[str]:
    start, opening = f"{indent}<{tag}{head}{_head(element, ids)}", comments_of(element).opening
    inner = _inner_lines(element, indent + "  ", ids)
    first = list(islice(inner, 1))
    if first or opening:
        yield f"{start}>{_on_the_line(opening)}"
        yield from chain(first, inner)
        yield f"{indent}</{tag}>{after}"
    else:
        yield f"{start}/>{after}"
