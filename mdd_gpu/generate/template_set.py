"""The built-in templates, with the user's folders laid over them."""

from __future__ import annotations

import pickle
import traceback
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path

import jinja2
from jinja2.sandbox import SandboxedEnvironment

from mdd_gpu import __version__
from mdd_gpu.generate import context as view
from mdd_gpu.generate.filters import FILTERS
from mdd_gpu.support.diagnostics import MddError, failure, os_failure, suggestion
from mdd_gpu.support.folders import cache_folder
from mdd_gpu.targets import BUILT_IN

BUILT_IN_PREFIX = "builtin/"
# `model` is everywhere; the others are in the blocks that repeat.
VARIABLES = ("model", "kernel", "pattern", "stencil", "procedure", "routine")


class _Undefined(jinja2.StrictUndefined):
    @property
    def _undefined_message(self) -> str:
        name, owner = str(self._undefined_name), self._undefined_obj
        if self._undefined_hint:
            return self._undefined_hint
        if owner is jinja2.utils.missing:
            return f"'{name}' is not defined here"
        known = owner if isinstance(owner, dict) else [each for each in dir(owner) if each[0] != "_"]
        return f"{type(owner).__name__} has no '{name}'{suggestion(name, known)}"


class _CompiledTemplates(jinja2.FileSystemBytecodeCache):
    """Compiling the built-in templates would be a third of the time for a small model. It may fail."""

    def __init__(self) -> None:
        super().__init__(str(cache_folder() / "templates"), f"{__version__}-{jinja2.__version__}-%s")

    def load_bytecode(self, bucket: jinja2.bccache.Bucket) -> None:
        with suppress(OSError, EOFError, pickle.UnpicklingError):
            super().load_bytecode(bucket)

    def dump_bytecode(self, bucket: jinja2.bccache.Bucket) -> None:
        with suppress(OSError):
            Path(self.directory).mkdir(parents=True, exist_ok=True)
            super().dump_bytecode(bucket)


class TemplateSet(jinja2.BaseLoader):
    """`drafts` are texts that stand in for files of these folders, for a preview of unsaved edits."""

    def __init__(self, folders: tuple[Path, ...] = (), drafts: Mapping[Path, str] | None = None) -> None:
        self.folders = folders
        self.layers = (BUILT_IN, *folders)
        self.drafts = {} if drafts is None else drafts
        # The sandbox slows rendering down, and the built-in templates need none.
        self.environment = (SandboxedEnvironment if folders else jinja2.Environment)(
            loader=self,
            bytecode_cache=None if folders else _CompiledTemplates(),
            undefined=_Undefined,
            trim_blocks=True,
            lstrip_blocks=True,
            keep_trailing_newline=True,
            extensions=["jinja2.ext.do"],
        )
        self.environment.filters.update(FILTERS)
        del self.environment.filters["random"], self.environment.globals["lipsum"]  # output must repeat
        self.environment.join_path = self.resolve  # type: ignore[method-assign, assignment]

    def names(self, layer: int) -> list[str]:
        folder = self.layers[layer]
        paths = {*folder.rglob("*.j2"), *(path for path in self.drafts if path.is_relative_to(folder))}
        return sorted(path.relative_to(folder).as_posix() for path in paths)

    def locate(self, name: str) -> tuple[int, str] | None:
        """The layer that a name leads to, and the name there. `2:name` looks in layers 2 to 0."""
        top, colon, rest = name.replace(BUILT_IN_PREFIX, "0:", name.startswith(BUILT_IN_PREFIX)).partition(
            ":"
        )
        highest, plain = (int(top), rest) if colon and top.isdecimal() else (len(self.layers) - 1, name)
        if plain.startswith("/") or ".." in plain.split("/") or "\\" in plain or not plain.endswith(".j2"):
            return None
        for layer in range(min(highest, len(self.layers) - 1), -1, -1):
            if (path := self.layers[layer] / plain) in self.drafts or path.is_file():
                return layer, plain
        return None

    def usual_name(self, name: str) -> str:
        """The shortest that leads to the same file."""
        place = self.locate(name)
        if place is None or self.locate(place[1]) == place:
            return place[1] if place else name
        return f"{place[0]}:{place[1]}" if place[0] else BUILT_IN_PREFIX + place[1]

    def of_target(self, lineage: tuple[str, ...], template: str) -> str | None:
        """The name of what renders a file of a target, which may be a template of its base."""
        return next((name for target in lineage if self.locate(name := f"{target}/{template}")), None)

    def resolve(self, name: str, user: str) -> str:
        """A template that names itself means the one that it overrides."""
        place = self.locate(user)
        return f"{place[0] - 1}:{name}" if place and place[0] and place[1] == name else name

    def get_source(
        self, _environment: jinja2.Environment, template: str
    ) -> tuple[str, str, Callable[[], bool]]:
        if (place := self.locate(template)) is None:
            plain = template.removeprefix(BUILT_IN_PREFIX).rpartition(":")[2]
            names = (name for layer in range(len(self.layers)) for name in self.names(layer))
            known = [name for name in names if self.locate(template.removesuffix(plain) + name)]
            raise jinja2.TemplateNotFound(
                template, f"there is no template '{plain}'{suggestion(plain, known)}"
            )
        path = self.layers[place[0]] / place[1]
        try:
            text = self.drafts[path] if path in self.drafts else path.read_text(encoding="utf-8-sig")
        except UnicodeDecodeError:
            raise failure("template", "this is not UTF-8 text", path) from None
        except OSError as error:
            raise os_failure("read", path, error) from None
        return text, str(path), lambda: True

    def render(self, name: str, model: view.Model) -> str:
        try:
            return self.environment.get_template(name).render(model=model)
        except MddError:
            raise
        except Exception as error:  # a template can fail in any way that Python can
            raise self.blame(error) from None

    def blame(self, error: Exception) -> MddError:
        """Names the innermost place in the user's templates, or else in the built-in ones."""
        if isinstance(error, jinja2.TemplateSyntaxError):
            return failure("template", str(error.message), error.filename, error.lineno)
        frames = [
            frame for frame in traceback.extract_tb(error.__traceback__) if frame.filename.endswith(".j2")
        ]
        frames = [frame for frame in frames if not Path(frame.filename).is_relative_to(BUILT_IN)] or frames
        message = (
            str(error) if isinstance(error, jinja2.TemplateError) else f"{type(error).__name__}: {error}"
        )
        return failure(
            "template", message, *((frames[-1].filename, frames[-1].lineno or 0) if frames else ("", 0))
        )
