"""Keeps a model in step with its libraries: after edits, after changes to them, and in a new folder."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from mdd_gpu import metamodel as mm
from mdd_gpu.metamodel import reflect
from mdd_gpu.model.copying import Twins
from mdd_gpu.model.libraries import addresses
from mdd_gpu.model.libraries.paths import file_at, moved, path_problem, path_to, real
from mdd_gpu.model.libraries.shelf import Shelf
from mdd_gpu.model.libraries.uses import (
    Home,
    Use,
    folder_of,
    home_of,
    libraries,
    library_of,
    set_home,
    set_use,
    use_of,
    with_libraries,
)
from mdd_gpu.model.loading import open_library
from mdd_gpu.model.mending import mend
from mdd_gpu.model.tree import dangling, references
from mdd_gpu.support.diagnostics import MddError, failure


def relink(application: mm.Application, *, reread: bool = False) -> Twins:
    """Reads the libraries of new imports, or all again, and points references at what they now hold.

    A reference that finds nothing stays as it is. Returns what `mend` does.
    """
    home = home_of(application)
    folder = folder_of(application)
    shelf = Shelf() if reread else shelf_of(application)
    edited = [used for used in application.imports if (use := use_of(used)) and use.path != used.path]
    for used in application.imports:
        if home:  # undo can bring back an import from before a move
            _move_import(used, folder, folder)
        shelf.supply(used, home, folder, open_library)
    if not len(application.imports):
        return {}
    book = addresses.Addresses(application)
    for element, feature in references(application):
        target = getattr(element, feature.name)
        address = book.of(target) if target else addresses.parse(dangling(element).get(feature.name, ""))
        found = book.follow(address)
        if address and edited and not book.library_at(address.path):  # the path now says where it has gone
            found = book.follow(address._replace(path=edited[0].path))
        if isinstance(found, reflect.classes()[feature.type_name]):
            setattr(element, feature.name, found)
            dangling(element).pop(feature.name, None)
    return mend(application)


def import_for(application: mm.Application, file: Path) -> mm.Import:
    """The model's import of the file, or else a new one with its library. Raises if that cannot be read."""
    for used in application.imports:
        if (library := library_of(used)) and library.file == real(file):
            return used
    home = home_of(application) or Home(real(Path()))
    used = mm.Import(path=path_to(file, home.folder if home.file else None))
    use = shelf_of(application).supply(used, home, home.folder, open_library)
    if use.library is None:
        raise failure("library", use.problem)
    return used


def shelf_of(application: mm.Application) -> Shelf:
    """With the libraries that the model has read."""
    shelf = Shelf()
    shelf.libraries = {library.file: library for library in libraries(application)}
    return shelf


def move(application: mm.Application, path: Path | None) -> None:
    """Makes the model that of a file, or of the working folder. Its imports still name the same files."""
    _move_home(application, Home(real(path).parent, real(path)) if path else Home(real(Path())))


@contextmanager
def moving(application: mm.Application, path: Path) -> Iterator[None]:
    """For saving, which must not replace a library. Moves the model back if what is done meanwhile fails."""
    old = home_of(application)
    is_elsewhere = not old or old.file != real(path)
    if is_elsewhere and real(path) in map(real, library_files(application)):
        raise failure("library", "the model uses this file as a library; save it under another name", path)
    move(application, path)
    try:
        yield
    except MddError:
        if old:
            _move_home(application, old)
        raise


def _move_home(application: mm.Application, new: Home) -> None:
    old = home_of(application)
    if old and old.folder != new.folder:
        for used in application.imports:
            _move_import(used, old.folder, new.folder)
        for element, feature in references(application):
            if address := addresses.parse(dangling(element).get(feature.name, "")):
                there = moved(address.path, old.folder, new.folder)
                dangling(element)[feature.name] = str(address._replace(path=there))
    set_home(application, new)
    relink(application)


def _move_import(used: mm.Import, old: Path, new: Path) -> None:
    use = use_of(used)
    if use and use.path == used.path:
        old = use.folder
    if old != new:
        used.path = moved(used.path, old, new)
        set_use(used, Use(used.path, new, library_of(used)))


def library_files(application: mm.Application) -> list[Path]:
    """All that its imports name at any depth, also those that are missing or broken."""
    uses = (use_of(used) for model in with_libraries(application) for used in model.imports)
    files = (file_at(use.path, use.folder) for use in uses if use and not path_problem(use.path))
    return list(dict.fromkeys(files))
