"""The runtime of a module that mdd-gpu generates."""

from itertools import count

from .arguments import Array, Shape, require_equal, scalar, within_room
from .arithmetic import (
    cast,
    ceil_div,
    divide,
    finite,
    ratio,
    remainder,
    rounded,
    shift_left,
    shift_right,
    sqrt,
)
from .buffers import DeviceBuffer, as_bytes, byte_count, host_array, put_row, send, swap_contents, take_row
from .calls import Call
from .context import Context, Streams
from .device_arrays import DeviceArray
from .host_code import HostCode
from .launches import Kernels, divisor, record, shared_bytes_up_to
from .libraries import has_library
from .number_types import bfloat16, exact, placed, vector

__all__ = [
    "Array", "Call", "Context", "DeviceArray", "DeviceBuffer", "HostCode", "Kernels", "Shape", "Streams",
    "as_bytes", "bfloat16", "byte_count", "cast", "ceil_div", "count", "divide", "divisor", "exact",
    "finite", "has_library", "host_array", "placed", "put_row", "ratio", "record", "remainder",
    "require_equal", "rounded", "scalar", "send", "shared_bytes_up_to", "shift_left", "shift_right", "sqrt",
    "swap_contents", "take_row", "vector", "within_room",
]  # fmt: skip
