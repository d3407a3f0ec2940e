"""The example models that ship with the package, and the model that a new file starts as."""

from __future__ import annotations

from pathlib import Path

from mdd_gpu import examples as _package
from mdd_gpu import metamodel as mm
from mdd_gpu.model.loading import SUFFIX
from mdd_gpu.support.diagnostics import failure


def example_paths() -> dict[str, Path]:
    return {path.stem: path for path in sorted(Path(_package.__file__).parent.glob(f"*{SUFFIX}"))}


def example_path(name: str) -> Path:
    paths = example_paths()
    name = name.removesuffix(SUFFIX)
    if name not in paths:
        raise failure("unknown-example", f"there is no example '{name}'; choose from {', '.join(paths)}")
    return paths[name]


def blank_application(name: str) -> mm.Application:
    size = mm.Parameter(name="n", type="int64", default="1000")
    return mm.Application(name=name, routines=[mm.Routine(name="compute", parameters=[size])])
