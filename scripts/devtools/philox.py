"""The random numbers of bodies in NumPy, as docs/random.md defines them."""

from __future__ import annotations

from typing import Any

import numpy as np
import numpy.typing as npt

Array = npt.NDArray[Any]
_LOW = 0xFFFFFFFF


def words(key: int, low: npt.ArrayLike, high: npt.ArrayLike = 0) -> list[Array]:
    """The four results of Philox 4x32-10, each as uint64."""
    first, second = np.broadcast_arrays(*(np.asarray(half).astype(np.uint64) for half in (low, high)))
    state = [first & _LOW, first >> 32, second & _LOW, second >> 32]
    keys = [key & _LOW, key >> 32 & _LOW]
    for _ in range(10):
        left, right = state[0] * 0xD2511F53, state[2] * 0xCD9E8D57
        state = [right >> 32 ^ state[1] ^ keys[0], right & _LOW, left >> 32 ^ state[3] ^ keys[1], left & _LOW]
        keys = [keys[0] + 0x9E3779B9 & _LOW, keys[1] + 0xBB67AE85 & _LOW]
    return state


def bits(seed: int, counter: npt.ArrayLike, draw: npt.ArrayLike = 0) -> Array:
    x, y, _, _ = words(seed, counter, draw)
    return np.asarray(x << 32 | y)


def uniform(seed: int, counter: npt.ArrayLike, draw: npt.ArrayLike = 0) -> Array:
    return ((bits(seed, counter, draw) >> 12) + 0.5) / 2**52


def uniformf(seed: int, counter: npt.ArrayLike, draw: npt.ArrayLike = 0) -> Array:
    return (((bits(seed, counter, draw) >> 41) + 0.5) / 2**23).astype(np.float32)


def normal(seed: int, counter: npt.ArrayLike, draw: npt.ArrayLike = 0) -> Array:
    x, y, z, w = words(seed ^ 0x3C6EF372FE94F82B, counter, draw)
    u, turn = ((x << 32 | y) + 0.5) / 2.0**64, ((z << 32 | w).astype(np.int64) + 0.5) / 2.0**63
    return np.asarray(np.sqrt(-2 * np.log(u)) * np.sin(np.pi / 2 * turn))


def integer(low: int, high: int, seed: int, counter: npt.ArrayLike, draw: npt.ArrayLike = 0) -> Array:
    x, y, z, w = (word.astype(object) for word in words(seed ^ 0xA54FF53A5F1D36F1, counter, draw))
    return np.array(low + ((x << 96 | y << 64 | z << 32 | w) * max(high - low, 0) >> 128), np.int64)
