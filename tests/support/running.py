"""Runs models on the emulator, with arrays in and out."""

import shutil
import tempfile
import weakref
from pathlib import Path
from typing import NamedTuple

import numpy as np

from mdd_gpu import Model
from mdd_gpu.build.watch import Watch
from mdd_gpu.checks import check
from mdd_gpu.generate import render
from mdd_gpu.generate.output import write_files
from mdd_gpu.model.loading import Document
from mdd_gpu.passes import make_plan
from mdd_gpu.run.arguments import resolve_arguments
from mdd_gpu.run.runner import Request, build_model, choose_routine, run_built
from mdd_gpu.runtime.python.number_types import as_saved
from support.models import document


class Outcome(NamedTuple):
    arrays: dict
    statistics: dict
    timeline: object

    def __getitem__(self, name):
        return self.arrays[name]


def _opened(model):
    return model if isinstance(model, Document) else document(model)


class Runner:
    """Builds a model once, for any number of runs."""

    def __init__(
        self, model, target="cuda", *, optimize=True, sanitize=False, trace=False, ranks=None, in_blocks=False
    ):
        self._scratch = Path(tempfile.mkdtemp())
        weakref.finalize(self, shutil.rmtree, self._scratch)
        self._opened = _opened(model)
        self.program = check(self._opened).require_ok()
        self._request = Request(
            target,
            "emulator",
            optimize=optimize,
            watch=Watch.asked(sanitize, trace=trace),
            ranks=ranks,
            in_blocks=in_blocks,
        )
        self.ranks = ranks  # whose number may change from run to run
        self._built = None

    @property
    def built(self):
        self._built = self._built or build_model(self._opened, self.program, self._request, self._scratch)
        return self._built

    def __call__(self, routine="", /, **given):
        """Arrays and paths are inputs; everything else is a parameter."""
        chosen = choose_routine(self.program, routine, self._opened.file)
        with tempfile.TemporaryDirectory() as scratch:
            folder = Path(scratch)
            inputs = {
                name: folder / f"{name}.npy" for name, value in given.items() if isinstance(value, np.ndarray)
            }
            for name, path in inputs.items():
                np.save(path, given[name])
            inputs |= {name: value for name, value in given.items() if isinstance(value, Path)}
            settings = {name: str(value) for name, value in given.items() if name not in inputs}
            arguments = resolve_arguments(chosen, self._opened.file, settings, inputs)
            result = run_built(self.built, chosen, arguments, folder, Request(ranks=self.ranks))
            assert result.findings == (), result.findings
            arrays = {buffer.name: as_saved(np.load(path)) for buffer, path in result.files.items()}
            return Outcome(arrays, result.statistics, result.timeline)


def run_model(model, target="cuda", /, *, routine="", optimize=True, sanitize=False, **given):
    return Runner(model, target, optimize=optimize, sanitize=sanitize)(routine, **given)


def generate(model, target="cuda", folder=None):
    project = render(make_plan(check(_opened(model)).require_ok()), target)
    if folder:
        write_files(project.files, folder)
    return project


def parsed(text):
    """The document that a text in the notation is."""
    return document(Model.parse(text).application)
