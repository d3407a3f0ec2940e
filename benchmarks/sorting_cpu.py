"""The examples sort_pairs and select on the target cpu, beside NumPy: 2^22 elements."""

from __future__ import annotations

import time
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from timing import medians

from mdd_gpu import Model

Work = Callable[[], Sequence[Any]]


def compare(title: str, ours: Work, numpy: Work, rounds: int) -> None:
    for found, expected in zip(ours(), numpy(), strict=True):
        assert np.array_equal(found, expected), title
    taken = medians({"ours": ours, "NumPy": numpy}, rounds)
    used = medians({"ours": ours}, 3, time.process_time)["ours"]
    figures = (
        f"{taken['ours'] * 1e3:7.1f} ms ({used * 1e3:.1f} of CPU)   NumPy {taken['NumPy'] * 1e3:7.1f} ms"
    )
    print(f"{title:<24}{figures}   {taken['NumPy'] / taken['ours']:5.1f} times as fast")


def main() -> None:
    keys = np.random.default_rng(1).random(1 << 22, np.float32)
    values = np.arange(len(keys), dtype=np.int32)
    sort, select = (Model.example(name).compile(target="cpu") for name in ("sort_pairs", "select"))

    def by_numpy() -> list[Any]:
        order = np.argsort(keys, kind="stable")
        return [keys.take(order), values.take(order)]

    compare("sort_pairs", lambda: list(sort({"keys": keys, "values": values}).values()), by_numpy, 5)
    for threshold in (0.5, 0.99, 0.01):

        def ours(threshold: float = threshold) -> list[Any]:
            return [select({"x": keys, "threshold": threshold})["kept"]]

        def indexed(threshold: float = threshold) -> list[Any]:
            return [keys[keys > threshold]]

        compare(f"select, {1 - threshold:.0%} kept", ours, indexed, 25)


if __name__ == "__main__":
    main()
