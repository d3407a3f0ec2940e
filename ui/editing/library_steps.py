"""The library steps that the palette offers."""

from __future__ import annotations

from collections.abc import Callable

from mdd_gpu import metamodel as mm


def _ports(**members: str) -> list[mm.Port]:
    """Each is given as in the text notation: "out T[m, n]"."""
    ports = []
    for name, words in members.items():
        direction, _, rest = words.partition(" ")
        of, _, shape = rest.removesuffix("]").partition("[")
        ports.append(
            mm.Port(name=name, type=of, shape=shape, direction=getattr(mm.Direction, direction.upper()))
        )
    return ports


def _matmul() -> mm.LibraryStep:
    return mm.Matmul(
        name="my_product", typeParameters="T", ports=_ports(a="in T[m, k]", b="in T[k, n]", c="out T[m, n]")
    )


# By title: what makes the kernel.
OFFERED: dict[str, Callable[[], mm.LibraryStep]] = {
    "Matrix product": _matmul,
}
