"""Fails a step whose sparse matrix is malformed. sparse_faults.h is the same in C++."""

import numpy as np

from .buffers import DeviceBuffer
from .context import Context


def require_none(
    _context: Context, faults: DeviceBuffer, step: str, starts: str, columns: str, width: int, entries: int
) -> None:
    marks = np.zeros(2, np.int32)
    faults.download(marks)
    if not (mark := int(marks[0] or marks[1])):
        return
    place = f"kernel '{step}': element {mark - 1}{' or a later one' if mark == 2**31 - 1 else ''}"
    if marks[0]:
        rule = f"the starts begin at 0, never fall, and end at the number of entries, {entries}"
        raise ValueError(f"{place} of '{starts}' is wrong; {rule}")
    rule = f"a column counts from 0, and is less than the length of the vector, {width}"
    raise ValueError(f"{place} of '{columns}' is out of range; {rule}")
