"""Files that hold nothing but the values' bytes."""

from __future__ import annotations

import codecs
import re
from pathlib import Path

import numpy as np

from mdd_gpu.data.arrays import Array, dtype_of
from mdd_gpu.ir import program as ir
from mdd_gpu.support.diagnostics import failure

ENDINGS = (".bin", ".raw", ".dat")
SAMPLE_BYTES = 4096


def refuse_text(start: bytes, path: Path) -> None:
    """Text goes by .dat too. It has no control characters, and lines with digits or nothing but numbers."""
    if start.startswith(codecs.BOM_UTF16_LE):
        start = start.replace(b"\0", b"")
    if path.suffix.lower() != ".dat" or re.search(rb"[^\t\n\r -\xff]", start) or not re.search(rb"\d", start):
        return
    if re.search(rb"[\n\r]", start) or re.fullmatch(rb"[-+.,;eE\d \t]*", start):
        message = "this looks like text; name it .txt to read it as a table, or .bin to read its bytes"
        raise failure("bad-input", message, path)


def read(content: bytes, buffer: ir.Buffer, path: Path) -> Array:
    """As one row, because it has no shape of its own."""
    refuse_text(content[:SAMPLE_BYTES], path)
    dtype = dtype_of(buffer.type)
    if len(content) % dtype.itemsize:
        message = (
            f"{len(content):,} bytes are no whole number of {buffer.type.name}, which has {dtype.itemsize}"
        )
        raise failure("bad-input", message, path)
    if dtype.kind == "b" and content.translate(None, b"\0\1"):
        raise failure("bad-input", f"'{buffer.name}' is bool, so each byte must be 0 or 1", path)
    return np.frombuffer(content, dtype)
