"""The CUDA context, streams and events, and the figures behind --stats."""

import importlib
from dataclasses import dataclass
from typing import Any

import pycuda.driver as cuda


@dataclass
class Statistics:
    """What has been done through a context."""

    launches: int = 0
    bytes_to_device: int = 0
    bytes_to_host: int = 0
    device_allocations: int = 0  # the calls that took memory from the device
    device_bytes: int = 0
    device_bytes_peak: int = 0


def start_cuda() -> None:
    """Uses the caller's context if there is one, and else the first device's primary context."""
    cuda.init()
    if cuda.Context.get_current() is None:
        importlib.import_module("pycuda.autoprimaryctx")


def new_stream() -> Any:
    start_cuda()
    return cuda.Stream(1)  # which does not wait for the default stream


def new_event() -> Any:
    start_cuda()
    return cuda.Event(cuda.event_flags.DISABLE_TIMING)
