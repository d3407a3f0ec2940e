"""Models from their text, and what they compute."""

from pathlib import Path

from mdd_gpu import Model
from mdd_gpu import metamodel as mm
from mdd_gpu.checks import check
from mdd_gpu.model.loading import Document, loads
from mdd_gpu.model.tree import find_all, label


def parsed(text, path=Path("m.mdd")):
    return loads(text.encode(), path).application


def named(root, cls, name=None):
    return next(found for found in find_all(root, cls) if name in (None, label(found)))


def diagnostics(application):
    return check(Document(application)).diagnostics


def results(application, **inputs):
    """Of its first routine, on the CPU."""
    outputs = Model(application).run(inputs, target="cpu")
    buffers = application.routines[0].buffers
    return {b.name: outputs[b.name].tolist() for b in buffers if b.role in (mm.Role.OUTPUT, mm.Role.INOUT)}
