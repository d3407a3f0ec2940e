"""Spells a routine's names anew, all at once, in a copy of its parts."""

from __future__ import annotations

from collections.abc import Mapping

from mdd_gpu import metamodel as mm
from mdd_gpu.model.tree import enclosing, find_all
from mdd_gpu.model.usage import texts
from mdd_gpu.ui.editing.queries import respelled


def respell(root: mm.Element, scalars: Mapping[str, str], buffers: Mapping[str, str]) -> None:
    """`scalars` are parameters, constants and counters. Only the expressions of steps see `buffers`."""
    for owner, feature in texts(root, "Expression", "ExpressionList", "Code"):
        spellings = dict(scalars)
        if task := enclosing(owner, mm.HostTask):
            for port in task.ports:
                spellings.pop(port.name, None)
        elif not isinstance(owner, mm.Array | mm.Constant):
            spellings |= buffers
        setattr(owner, feature, respelled(getattr(owner, feature), spellings))
    for step in find_all(root, mm.Step):
        if isinstance(step, mm.Loop | mm.Pipeline):
            step.counter = scalars.get(step.counter.strip(), step.counter)
