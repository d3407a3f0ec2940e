"""Which libraries a model has, and what their names stand for in it."""

from __future__ import annotations

import hashlib
import os
import posixpath
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, cast

from mdd_gpu import metamodel as mm
from mdd_gpu.model.document import Document
from mdd_gpu.model.libraries.paths import SHIPPED, file_at, is_shipped, path_to, real
from mdd_gpu.model.tree import enclosing, keyed, slug

# The lists of a model whose members compete for a name.
IN_STEPS = ("kernels", "routines")
IN_CODE = ("constants", "structs", "functions")


class Home(NamedTuple):
    """Where a model's paths start, and its own file. Both are real paths."""

    folder: Path
    file: Path | None = None


@dataclass(frozen=True, eq=False)
class Library:
    file: Path  # its real path
    document: Document

    @property
    def application(self) -> mm.Application:
        return self.document.application

    def __deepcopy__(self, memo: object) -> Library:
        """The steps of a copied model still refer to this one's elements."""
        return self


class Use(NamedTuple):
    """What came of an import, when it had this path and its model was in this folder."""

    path: str
    folder: Path
    library: Library | None = None
    problem: str = ""


def home_of(application: mm.Application) -> Home | None:
    """None for a model that has been neither read nor written."""
    return cast("Home | None", vars(application).get("_home"))


def folder_of(application: mm.Application) -> Path:
    """Where the paths of its imports start."""
    home = home_of(application)
    return home.folder if home else real(Path())


def set_home(application: mm.Application, home: Home) -> None:
    vars(application)["_home"] = home


def use_of(used: mm.Import) -> Use | None:
    return cast("Use | None", vars(used).get("_use"))


def set_use(used: mm.Import, use: Use) -> None:
    vars(used)["_use"] = use


def library_of(used: mm.Import) -> Library | None:
    use = use_of(used)
    return use.library if use else None


def foreign_file(element: mm.Element | None, application: mm.Application) -> Path | None:
    """The file that holds the element, if that is another model's."""
    root = enclosing(element, mm.Application)
    home = home_of(root) if root and root is not application else None
    return home.file if home else None


def libraries(application: mm.Application) -> dict[Library, str]:
    """At any depth, the nearest first, each with its path from the model's folder."""
    found: dict[Library, str] = {}
    users, start = [(application, "")], folder_of(application)
    for user, folder in users:
        for used in user.imports:
            if (library := library_of(used)) and library not in found:
                is_fixed = used.path.startswith(SHIPPED)
                path = used.path if is_fixed else posixpath.normpath(posixpath.join(folder, used.path))
                if user is not application and real(file_at(path, start)) != library.file:  # past a link
                    path = path_to(library.file, start)
                found[library] = path
                users.append((library.application, posixpath.dirname(path)))
    return found


def with_libraries(application: mm.Application) -> list[mm.Application]:
    return [application, *(library.application for library in libraries(application))]


def brought_by(used: mm.Import) -> list[mm.Application]:
    library = library_of(used)
    return with_libraries(library.application) if library else []


def definitions(
    application: mm.Application, lists: tuple[str, ...] = (*IN_CODE, *IN_STEPS)
) -> Iterator[mm.Named]:
    for feature in lists:
        yield from getattr(application, feature)


def meanings(application: mm.Application, lists: tuple[str, ...]) -> dict[str, list[mm.Named]]:
    """By name: the model's own definitions, or else all that the name means in its libraries."""
    known: dict[mm.Application, dict[str, list[mm.Named]]] = {}

    def table(model: mm.Application) -> dict[str, list[mm.Named]]:
        if model not in known:
            own: dict[str, list[mm.Named]] = {}
            for definition in definitions(model, lists):
                own.setdefault(definition.name, []).append(definition)
            theirs: dict[str, list[mm.Named]] = {}
            for library in filter(None, map(library_of, model.imports)):
                for name, meant in table(library.application).items():
                    theirs[name] = list(dict.fromkeys([*theirs.get(name, ()), *meant]))
            known[model] = theirs | own
        return known[model]

    return table(application)


def is_ambiguous(meant: list[mm.Named]) -> bool:
    return len({definition.eContainer() for definition in meant}) > 1


def visible(application: mm.Application, feature: str) -> list[mm.Named]:
    """The members of one of a model's lists, and those of its libraries that a plain name reaches."""
    table = meanings(application, IN_STEPS if feature in IN_STEPS else IN_CODE)
    return [
        definition
        for model in with_libraries(application)
        for definition in definitions(model, (feature,))
        if definition in table[definition.name] and not is_ambiguous(table[definition.name])
    ]


def _file_key(file: Path, folder: Path) -> str:
    """It follows from where the file is, and from nothing else that the model uses."""
    stem = slug(file.stem) or "library"
    if is_shipped(file):
        return stem
    return f"{stem}-{hashlib.sha256(os.fsencode(path_to(file, folder))).hexdigest()[:8]}"


def all_keys(application: mm.Application) -> dict[mm.Element, str]:
    """With those of its libraries' elements, which also name the file: `kernel.patterns/sum.values`."""
    return dict(all_keyed(application))


def all_keyed(application: mm.Application) -> Iterator[tuple[mm.Element, str]]:
    yield from keyed(application)
    for library in libraries(application):
        stem = _file_key(library.file, folder_of(application))
        for element, key in keyed(library.application):
            kind, _, rest = key.partition(".")
            yield element, f"{kind}.{stem}/{rest}"
