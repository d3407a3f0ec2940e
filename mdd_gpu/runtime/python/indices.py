"""Fails a step whose indices or offsets are out of range."""

import numpy as np

from .buffers import DeviceBuffer
from .context import Context


def _found(fault: DeviceBuffer, is_unsigned: bool, step: str, array: str) -> str:
    """Waits for the kernels that can write `fault`. The result is empty, or the start of a message."""
    words = np.zeros(3, np.uint64 if is_unsigned else np.int64)
    fault.download(words)
    is_found, number, position = words.tolist()
    return f"step '{step}': element {position} of '{array}' is {number}" if is_found else ""


def require_inside(
    _context: Context, fault: DeviceBuffer, is_unsigned: bool, step: str, array: str, table: str, size: int
) -> None:
    if start := _found(fault, is_unsigned, step, array):
        raise ValueError(f"{start}, which is no index of '{table}', whose length is {size}")


def require_ascending(
    _context: Context, fault: DeviceBuffer, is_unsigned: bool, step: str, array: str, values: str, count: int
) -> None:
    if start := _found(fault, is_unsigned, step, array):
        raise ValueError(
            f"{start}, but offsets must not fall, and lie from 0 to {count}, the length of '{values}'"
        )


def require_at_most(_context: Context, step: str, count: int, most: int) -> None:
    if count > most:
        raise ValueError(f"step '{step}' can number {most} elements, not {count}")
