"""The Python interface. Import these names from `mdd_gpu`, and the elements from `mdd_gpu.metamodel`."""

from __future__ import annotations

import os
import subprocess
import sys
import tempfile
from collections.abc import Generator, Iterable, Mapping
from pathlib import Path
from typing import Any, Literal

import numpy as np
import numpy.typing as npt

from mdd_gpu import metamodel as mm
from mdd_gpu.build.watch import Watch
from mdd_gpu.checks import check
from mdd_gpu.generate import render
from mdd_gpu.generate.output import write_files
from mdd_gpu.generate.rendering import open_templates
from mdd_gpu.ir.splits import manner_of
from mdd_gpu.model import layout, loading, saving
from mdd_gpu.model.examples import example_path
from mdd_gpu.model.libraries.paths import file_at, path_problem
from mdd_gpu.model.libraries.uses import library_of
from mdd_gpu.model.relinking import import_for, move, relink
from mdd_gpu.passes import make_plan
from mdd_gpu.passes.stretches import in_stretches
from mdd_gpu.run.arguments import settings_and_inputs
from mdd_gpu.run.in_process import CompiledRoutine
from mdd_gpu.run.iterating import iterate
from mdd_gpu.run.ranks import Checkpoints
from mdd_gpu.run.runner import Request, choose_routine, run
from mdd_gpu.runtime.python.number_types import as_saved
from mdd_gpu.support.diagnostics import Diagnostic, failure
from mdd_gpu.targets import DEFAULT_TARGET, template_folders

_Path = str | os.PathLike[str]


def _folders(given: _Path | Iterable[_Path]) -> list[Path]:
    return [Path(each).absolute() for each in ([given] if isinstance(given, str | os.PathLike) else given)]


def _path(given: _Path | None) -> Path | None:
    return None if given is None else Path(given)


def _names(given: str | Iterable[str]) -> list[str]:
    return [given] if isinstance(given, str) else list(given)


class Model:
    """An application, and the file that it belongs to. `application` can be changed at any time."""

    def __init__(self, application: mm.Application) -> None:
        if not isinstance(application, mm.Application):
            raise TypeError("Model takes an Application; Model.load opens a file")
        self.application = application
        self._path: Path | None = None
        # A text that has been typed by hand, and what it was as XMI.
        self._as_read, self._bytes_as_read = b"", b""

    @classmethod
    def load(cls, path: _Path) -> Model:
        return cls._of(loading.read_bytes(Path(path)), Path(path))

    @classmethod
    def parse(cls, text: str) -> Model:
        """From the text notation. Paths in it start at the working folder."""
        return cls._of(text.encode(errors="replace"), None)

    @classmethod
    def _of(cls, content: bytes, path: Path | None) -> Model:
        document = loading.loads(content, path)
        model = cls(document.application)
        model._path = path and path.absolute()
        if document.is_text:
            model._as_read, model._bytes_as_read = content, saving.dumps(document.application)
        return model

    @classmethod
    def example(cls, name: str) -> Model:
        return cls(loading.load(example_path(name)).application)

    def save(self, path: _Path) -> None:
        saving.save(self.application, Path(path))
        self._path, self._as_read = Path(path).absolute(), b""

    def use(self, path: _Path) -> mm.Application:
        """Makes a file a library of this model, and returns the library, for steps to refer to.

        The path starts at the working folder, or is `mdd-gpu:patterns.mdd`. The library is read-only.
        """
        name = Path(path).as_posix()
        if problem := path_problem(name):
            raise failure("library", problem, name)
        move(self.application, self._path)
        used = import_for(self.application, file_at(name, Path()))
        if used.eContainer() is None:
            self.application.imports.append(used)
            relink(self.application)
        library = library_of(used)
        assert library is not None
        return library.application

    def text(self) -> str:
        """In the text notation."""
        return saving.dumps_as(self.application, is_text=True, path=self._path).decode()

    def _document(self) -> loading.Document:
        return loading.loads(self._content(), self._path)

    def _content(self) -> bytes:
        """As it was typed or as saving would write it, so that diagnostics have lines."""
        move(self.application, self._path)
        if self._as_read and saving.dumps(self.application) == self._bytes_as_read:
            return self._as_read
        is_text = bool(self._as_read) or saving.is_text_path(self._path)
        return saving.dumps_as(self.application, is_text=is_text, path=self._path)

    def check(self) -> list[Diagnostic]:
        """Every error and warning."""
        return list(check(self._document()).diagnostics)

    def generate(
        self,
        folder: _Path,
        *,
        target: str = DEFAULT_TARGET,
        templates: _Path | Iterable[_Path] = (),
        force: bool = False,
        mpi: bool = False,
        blocks: bool = False,
        checkpoints: bool = False,
    ) -> list[Path]:
        """As `mdd-gpu generate`. Returns the paths of all the project's files."""
        chosen = open_templates(template_folders(self._path, _folders(templates)))
        program = check(self._document()).require_ok()
        plan = make_plan(in_stretches(program) if checkpoints else program)
        files = render(
            plan, target, chosen, ranked=manner_of(on_ranks=mpi or checkpoints, in_blocks=blocks)
        ).files
        write_files(files, Path(folder), force=force)
        return [Path(folder, name) for name in files]

    def run(
        self,
        arguments: Mapping[str, npt.ArrayLike] | None = None,
        *,
        routine: str = "",
        target: str = DEFAULT_TARGET,
        device: Literal["auto", "gpu", "emulator"] = "auto",
        initialize: str | Iterable[str] = (),
        sanitize: bool | None = None,
        templates: _Path | Iterable[_Path] = (),
        also: str | Iterable[str] = (),
        after: str = "",
        iterations: int | Iterable[int] = (),
        ranks: int | None = None,
        blocks: bool = False,
        checkpoint: _Path | None = None,
        checkpoint_every: int | None = None,
        resume: _Path | None = None,
    ) -> dict[str, npt.NDArray[Any]]:
        """Runs a routine. Takes inputs and parameters by name, and returns the outputs by name.

        `initialize` names inputs to take from their initialisers, although others are given.
        `sanitize` watches all of the run, or none. By default the emulator watches as much as is quick.
        `also` names further buffers to return, such as temporaries. With `after`, the name of a step, it
        returns those or all buffers as they are after that step, in these `iterations` or the last.
        `ranks` splits the work over so many processes, through MPI, in slabs or `blocks`. They can save a
        `checkpoint` after every so many turns of the time loop, and `resume` from one.
        """
        document = self._document()
        program = check(document).require_ok()
        chosen = choose_routine(program, routine, document.file)
        settings, inputs = settings_and_inputs(chosen, arguments or {})
        request = Request(
            target,
            device,
            chosen.name,
            settings,
            inputs,
            initialize=_names(initialize),
            templates=_folders(templates),
            watch=Watch.asked(sanitize),
            also=_names(also),
            after=after,
            iterations=list(iterations) if isinstance(iterations, Iterable) else [iterations],
            ranks=ranks,
            in_blocks=blocks,
            checkpoints=Checkpoints(_path(checkpoint), checkpoint_every, _path(resume)),
        )
        with tempfile.TemporaryDirectory(prefix="mdd-gpu-") as scratch:
            result = run(document, program, request, Path(scratch))
            result.require_clean()
            return {buffer.name: as_saved(np.load(path)) for buffer, path in result.files.items()}

    def stream(
        self,
        items: Iterable[npt.ArrayLike | Mapping[str, npt.ArrayLike]] | None = None,
        arguments: Mapping[str, npt.ArrayLike] | None = None,
        *,
        routine: str = "",
        target: str = DEFAULT_TARGET,
        device: Literal["auto", "gpu", "emulator"] = "auto",
        initialize: str | Iterable[str] = (),
        sanitize: bool | None = None,
        templates: _Path | Iterable[_Path] = (),
    ) -> Generator[dict[str, npt.NDArray[Any]], None, dict[str, npt.NDArray[Any]]]:
        """Feeds `items` to a pipeline, and yields what its sinks get, by name. Returns the other outputs."""
        document = self._document()
        request = Request(
            target,
            device,
            routine,
            initialize=_names(initialize),
            templates=_folders(templates),
            watch=Watch.asked(sanitize),
        )
        return iterate(document, check(document).require_ok(), request, items, arguments or {})

    def compile(
        self,
        *,
        routine: str = "",
        target: str = DEFAULT_TARGET,
        device: Literal["auto", "gpu", "emulator"] = "auto",
        sanitize: bool = True,
        templates: _Path | Iterable[_Path] = (),
    ) -> CompiledRoutine:
        """The routine as it is now, to be called in this process. Each choice of types and functions is
        compiled on its first call. With `sanitize`, the emulator watches as much as is quick."""
        request = Request(
            target, device, routine, templates=_folders(templates), watch=Watch(sample=sanitize)
        )
        return CompiledRoutine(self._content(), self._path, request)

    def _repr_svg_(self) -> str | None:
        """The diagram, for notebooks. Another process draws it, so that Qt stays out of this one."""
        with tempfile.TemporaryDirectory(prefix="mdd-gpu-") as scratch:
            model, picture = Path(scratch, "model.mddgpu"), Path(scratch, "diagram.svg")
            saving.save(self._document().application, model)  # a copy, since saving moves it
            if self._path and layout.layout_path(self._path).is_file():
                layout.layout_path(model).write_bytes(layout.layout_path(self._path).read_bytes())
            command = [sys.executable, "-P", "-m", "mdd_gpu", "diagram", str(model), "-o", str(picture)]
            subprocess.run(command, capture_output=True, check=False)
            return picture.read_text(encoding="utf-8") if picture.exists() else None
