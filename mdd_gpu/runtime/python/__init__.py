"""The runtime of a module that mdd-gpu generates."""

from itertools import count

from .arguments import Array, Shape, as_input, require_equal, require_shape, scalar, within_room
from .arithmetic import ceil_div, divide, ratio, remainder, sqrt
from .buffers import DeviceBuffer, as_bytes, byte_count, host_array, swap_contents
from .context import Context, Streams
from .host_code import HostCode
from .launches import Kernels, record

__all__ = [
    "Array", "Context", "DeviceBuffer", "HostCode", "Kernels", "Shape", "Streams", "as_bytes", "as_input",
    "byte_count", "ceil_div", "count", "divide", "host_array", "ratio", "record", "remainder",
    "require_equal", "require_shape", "scalar", "sqrt", "swap_contents", "within_room",
]  # fmt: skip
