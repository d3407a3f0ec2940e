"""Limits the analysis of one loop. It counts steps, not seconds, so all machines get the same result."""

from __future__ import annotations

import math
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import islpy

from mdd_gpu.importer.source.syntax import PassedOverError

isl: Any = islpy
ISL_CONTEXT = isl.Context()
# Either takes a few seconds.
_MOST_STEPS, _MOST_ISL_OPERATIONS = 1_200_000, 1_500_000
_USUAL_DIMENSIONS = 16


class _Account:
    steps_left = math.inf


class _SpentError(Exception):
    """No RefusedError, which the analysis would answer by trying something else."""


def spend(steps: int) -> None:
    _Account.steps_left -= steps
    if _Account.steps_left < 0:
        raise _SpentError


def allow_for(dimensions: int) -> None:
    """An operation on a set takes longer the more dimensions it has, so isl then gets fewer."""
    if dimensions > _USUAL_DIMENSIONS and (most := ISL_CONTEXT.get_max_operations()):
        fewer = int(_MOST_ISL_OPERATIONS * (_USUAL_DIMENSIONS / dimensions) ** 3)
        ISL_CONTEXT.set_max_operations(min(most, fewer + 1))


@contextmanager
def budget() -> Iterator[None]:
    """Refuses the loop when it is used up. One inside another is for an attempt that may fail by itself."""
    outer = _Account.steps_left, ISL_CONTEXT.get_max_operations()
    _Account.steps_left = _MOST_STEPS
    ISL_CONTEXT.set_max_operations(_MOST_ISL_OPERATIONS)
    ISL_CONTEXT.reset_operations()
    try:
        yield
    except (_SpentError, isl.Error) as error:
        if isinstance(error, isl.Error) and _isl_goes_on():
            raise
        raise PassedOverError(
            "its analysis has used up the time budget of a loop",
            None,
            "split it into simpler loops, or simplify its indices",
        ) from None
    finally:
        _Account.steps_left = outer[0]
        ISL_CONTEXT.set_max_operations(outer[1])
        ISL_CONTEXT.reset_operations()


def _isl_goes_on() -> bool:
    """Its error does not tell: a set that it may no longer read has a syntax error."""
    try:
        isl.Set("{ [] }", ISL_CONTEXT)
    except isl.Error:
        return False
    return True
