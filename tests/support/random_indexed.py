"""The sorts and indexed steps of random routines, and what they give in NumPy."""

import numpy as np

from devtools import philox
from mdd_gpu import metamodel as mm
from support.models import map_

# The kind, the ports with their directions, and the options.
_STEPS = {
    "sort": (mm.Sort, {"x": "in", "y": "out"}, {}),
    "arrange": (mm.Sort, {"x": "in", "y": "inout"}, {"descending": True}),
    "take": (mm.Gather, {"at": "in", "x": "in", "y": "out"}, {}),
    "take_some": (mm.Gather, {"at": "in", "x": "in", "y": "out"}, {"skipOutside": True}),
    "put": (mm.Scatter, {"at": "in", "x": "in", "y": "inout"}, {}),
    "count": (mm.Histogram, {"at": "in", "y": "inout"}, {}),
    "add_at": (mm.ReduceByIndex, {"at": "in", "x": "in", "y": "inout"}, {}),
    "add_by": (mm.ReduceByKey, {"at": "in", "x": "in", "distinct": "out", "y": "out"}, {}),
    "add_between": (mm.ReduceBySegment, {"at": "in", "x": "in", "y": "out"}, {}),
}


def indexed_kernels():
    """With `places`, which makes random indices of any values."""
    made = {"places": map_("places", "in uint32 x[n]; out uint32 y[n]", "y = random_integer(0, n, 7, x, i);")}
    for name, (kind, directions, options) in _STEPS.items():
        ports = [
            mm.Port(name=port, type="uint32", direction=getattr(mm.Direction, direction.upper()))
            for port, direction in directions.items()
        ]
        made[name] = kind(name=name, ports=ports, **options)
    return made


def _put(at, x, y):
    y = y.copy()
    for place, value in zip(at, x, strict=True):
        y[place] = value
    return y


def _add_at(at, x, y):
    y = y.copy()
    np.add.at(y, at, x)
    return y


def _add_by(at, x, _distinct, _y):
    distinct, groups = np.unique(at, return_inverse=True)
    return distinct, _add_at(groups, x, np.zeros_like(distinct))


# Each gives its last port's new value, or a tuple for its last ones.
INDEXED = {
    "places": lambda x, y: philox.integer(0, len(x), 7, x, np.arange(len(x))).astype(np.uint32),
    "sort": lambda x, y: np.sort(x),
    "arrange": lambda x, y: y[np.argsort(~x, kind="stable")],
    "take": lambda at, x, y: x[at],
    "take_some": lambda at, x, y: np.append(x, np.uint32(0))[np.minimum(at, len(x))],
    "put": _put,
    "count": lambda at, y: _add_at(at, 1, y),
    "add_at": _add_at,
    "add_by": _add_by,
    "add_between": lambda at, x, y: np.diff(np.append(0, x).cumsum()[at]).astype(np.uint32),
}


def store(memory, places, result):
    results = result if isinstance(result, tuple) else (result,)
    for place, value in zip(places[-len(results) :], results, strict=True):
        memory[place] = value
