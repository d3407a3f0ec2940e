"""The library steps that the palette offers."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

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
    return mm.Matmul(name="my_product", typeParameters="T", ports=_ports(a="in T", b="in T", c="out T"))


def _spmv() -> mm.LibraryStep:
    ports = _ports(a_starts="in int32", a_columns="in int32", a_values="in T", x="in T", y="out T")
    return mm.Spmv(name="my_sparse_product", typeParameters="T", ports=ports)


def _fft(source: str, result: str, *, inverse: bool = False) -> mm.LibraryStep:
    ports = _ports(x=f"in {source}", y=f"out {result}")
    return mm.Fft(name="my_inverse_fft" if inverse else "my_fft", ports=ports, inverse=inverse)


def _generic(
    kind: Callable[..., mm.LibraryStep], name: str, types: str = "T", **members: str
) -> Callable[[], mm.LibraryStep]:
    return lambda: kind(name=name, typeParameters=types, ports=_ports(**members))


def _argsort() -> mm.LibraryStep:
    ports = _ports(keys="in T", order="out int64")
    return mm.Sort(name="my_argsort", typeParameters="T", ports=ports, permutation="order")


# By title: what makes the kernel.
OFFERED: dict[str, Callable[[], mm.LibraryStep]] = {
    "Sort": _generic(mm.Sort, "my_sort", keys="in T", sorted_keys="out T"),
    "Sort by key": _generic(
        mm.Sort,
        "my_sort",
        "K, V",
        keys="in K",
        values="in V",
        sorted_keys="out K",
        sorted_values="out V",
    ),
    "Argsort": _argsort,
    "Gather": _generic(mm.Gather, "my_gather", index="in int32", table="in T", result="out T"),
    "Scatter": _generic(mm.Scatter, "my_scatter", index="in int32", values="in T", table="out T"),
    "Histogram": _generic(mm.Histogram, "my_histogram", "", bins="in int32", counts="out int64"),
    "Reduce by index": _generic(
        mm.ReduceByIndex, "my_totals", index="in int32", values="in T", totals="out T"
    ),
    "Reduce by key": _generic(
        mm.ReduceByKey,
        "my_totals",
        "K, T",
        keys="in K[n]",
        values="in T[n]",
        distinct="out K[n]",
        totals="out T[n]",
    ),
    "Reduce by segment": _generic(
        mm.ReduceBySegment, "my_totals", offsets="in int64[m + 1]", values="in T[n]", totals="out T[m]"
    ),
    "Matrix product": _matmul,
    "Sparse matrix times vector": _spmv,
    "FFT": partial(_fft, "complex64", "complex64"),
    "Inverse FFT": partial(_fft, "complex64", "complex64", inverse=True),
    "Real FFT": partial(_fft, "float32", "complex64"),
    "Inverse real FFT": partial(_fft, "complex64", "float32", inverse=True),
}
