"""Turns a flat subscript, such as `y * nx + x`, into affine ones along an array's axes."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from mdd_gpu.checks.accesses import terms
from mdd_gpu.checks.accesses.scenes import Scene
from mdd_gpu.checks.accesses.terms import ZERO, Term
from mdd_gpu.checks.accesses.values import Access


def subscripts_of(offset: Term, shape: Sequence[Term]) -> tuple[Term, ...] | None:
    """They add up to the offset in row-major order, but need not each lie within their axis."""
    parts = []
    for extent in reversed(shape[1:]):
        if extent == ZERO:
            return None
        offset, rest = offset.split(extent)
        parts.append(rest)
    parts.append(offset)
    return tuple(reversed(parts)) if all(part.is_affine for part in parts) else None


def in_first_round(scene: Scene, access: Access) -> Access:
    """Of a loop that steps by the number of threads, the round in which the counter is the thread's index."""
    if not access.strided:
        return access
    values = dict.fromkeys(access.strided, scene.axes[0].position.term)
    place = access.place
    offset = place.offset and terms.substituted(place.offset, values)
    return access._replace(
        place=replace(place, offset=offset, inner=terms.substituted(place.inner, values)),
        when=terms.specialized(access.when, values),
        lockstep=terms.specialized(access.lockstep, values),
        counters=tuple((name, terms.substituted(value, values)) for name, value in access.counters),
        sources=tuple(terms.substituted(source, values) for source in access.sources),
        strided=(),
    )


def as_strided(scene: Scene, access: Access) -> Access:
    """Some thread takes each value of such a counter, which is enough unless it matters which."""
    used = (
        terms.atoms_in(access.when, access.place.offset or ZERO, access.place.inner) if access.strided else {}
    )
    return in_first_round(scene, access) if used and scene.axes[0].position in used else access
