"""Sparse matrices, from SciPy's .npz files, Matrix Market files and SciPy's objects."""

from __future__ import annotations

import gzip
import importlib
import io
import re
import sys
import zipfile
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from mdd_gpu.data.arrays import Array, dtype_of
from mdd_gpu.ir import program as ir
from mdd_gpu.support.diagnostics import MddError, failure, os_failure

_MARKET_ENDINGS = (".mtx", ".mtx.gz", ".mm")
_HEAD = re.compile(rb"\A(?:[ \t]*(?:%.*)?\n)*.*\n?")  # up to the line with the sizes
_COMMENTS = re.compile(rb"^[ \t]*%.*", re.MULTILINE)
_WHOLE = rb"[+-]?\d++"
_REAL = rb"[+-]?(?:(?:\d++\.?\d*+|\.\d++)(?:e[+-]?\d++)?|inf(?:inity)?|nan)"
_VALUES = {"pattern": [], "integer": [_WHOLE], "unsigned-integer": [_WHOLE], "complex": [_REAL, _REAL]}


def _is_one_array(path: Path) -> bool:
    """A .npy file is read under any name."""
    with suppress(OSError), path.open("rb") as stream:
        return stream.read(6) == np.lib.format.MAGIC_PREFIX
    return False


def is_market(path: Path) -> bool:
    return path.name.lower().endswith(_MARKET_ENDINGS) and not _is_one_array(path)


def is_archive(path: Path) -> bool:
    return path.suffix.lower() == ".npz" and not _is_one_array(path)


def is_sparse(value: object) -> bool:
    """Nobody has such an object without having imported SciPy."""
    return "scipy.sparse" in sys.modules and bool(sys.modules["scipy.sparse"].issparse(value))


def _sparse() -> Any:
    """It takes a third of a second to import."""
    return importlib.import_module("scipy.sparse")


def _entries(content: bytes, count: int, words: list[bytes], path: Path, first_line: int) -> bytes:
    """SciPy reads a number up to the first character that is out of place, and drops the rest of a line."""
    text = _COMMENTS.sub(b"", content) if b"%" in content else content
    text = text.lower().replace(b"d", b"e")  # Fortran's exponent
    line = rb"[ \t]*+(?:" + rb"[ \t]++".join(words) + rb"[ \t]*+)?\n"
    text += b"\n"
    good = re.match(rb"(?:" + line + rb")*+", text)
    assert good
    if good.end() < len(text):
        number = text.count(b"\n", 0, good.end())
        found = content.split(b"\n")[number].strip().decode(errors="replace")[:60]
        indices = "a row, a column" if count else ""
        values = ["", "a value", "two values"][len(words) - count]
        wanted = " and ".join(filter(None, [indices, values])) + ", with spaces between and decimal points"
        raise failure(
            "bad-input", f"line {first_line + number} is '{found}', but an entry has {wanted}", path
        )
    return re.sub(rb"(?<![e])\+", b"", text) if b"+" in text else text


def _as_general(head: bytes) -> bytes:
    return re.sub(rb"(?i)(skew-)?symmetric|hermitian", b"general", head, count=1)


def _check_triangles(listed: Any, symmetry: str) -> None:
    """Of the entries as the file lists them, each of which also stands for its mirror image."""
    places = _sparse().csr_array((np.ones(listed.nnz, bool), (listed.row, listed.col)), listed.shape)
    if _sparse().triu(places, 1).multiply(places.T).nnz:
        raise ValueError(
            f"it is {symmetry}, but has an entry in both triangles; call it general if it is whole"
        )
    if symmetry == "skew-symmetric" and listed.diagonal().any():
        raise ValueError("it is skew-symmetric, but its diagonal is not zero")


def _summable(matrix: Any) -> Any:
    """Entries at one place are summed, which must not wrap around."""
    if matrix.dtype.kind not in "iu":
        return matrix
    rough = _sparse().csr_array(matrix.astype(np.float64))
    limits = np.iinfo(matrix.dtype)
    return rough if ((rough.data > limits.max) | (rough.data < limits.min)).any() else matrix


def _read_market(content: bytes, path: Path) -> Any:
    """A sparse matrix or an array, as the file has it."""
    io_of_scipy = importlib.import_module("scipy.io")
    content = gzip.decompress(content) if content.startswith(b"\x1f\x8b") else content
    is_wide = content.startswith((b"\xff\xfe", b"\xfe\xff"))
    content = content.decode("utf-16").encode() if is_wide else content.removeprefix(b"\xef\xbb\xbf")
    content = content.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    head = _HEAD.match(content)
    assert head
    rows, columns, _, layout, field, symmetry = io_of_scipy.mminfo(io.BytesIO(head[0]))
    if symmetry != "general" and rows != columns:
        raise ValueError(f"it is {symmetry}, but has {rows} rows and {columns} columns")
    indices = [_WHOLE, _WHOLE] if layout == "coordinate" else []
    words = indices + _VALUES.get(field, [_REAL])
    body = _entries(content[head.end() :], len(indices), words, path, head[0].count(b"\n") + 1)
    if not indices:
        # SciPy fills a triangle that is cut short with zeros, and divides by the number of rows.
        triangle = rows * (rows - 1 if symmetry == "skew-symmetric" else rows + 1) // 2
        wanted, found = rows * columns if symmetry == "general" else triangle, len(body.split()) // len(words)
        if found != wanted:
            raise ValueError(f"it has {found} entries, but its sizes ask for {wanted}")
        if not wanted:
            return np.zeros((rows, columns))
    matrix = io_of_scipy.mmread(io.BytesIO(head[0] + body))
    if symmetry != "general":
        if indices:
            _check_triangles(io_of_scipy.mmread(io.BytesIO(_as_general(head[0]) + body)), symmetry)
        if symmetry == "hermitian" and matrix.diagonal().imag.any():
            raise ValueError("it is hermitian, but its diagonal is not real")
    return matrix


def _read(path: Path) -> Any:
    try:
        content = path.read_bytes()
    except OSError as error:
        raise os_failure("read", path, error) from None
    try:
        if not content.startswith(b"PK") and is_market(path):
            return _read_market(content, path)
        if not zipfile.is_zipfile(io.BytesIO(content)):
            raise ValueError("it is no .npz file, or is cut short")
        return _sparse().load_npz(io.BytesIO(content))
    except MddError:
        raise
    except MemoryError:
        raise failure(
            "bad-input", "cannot read the matrix: its sizes are more than the memory", path
        ) from None
    except Exception as error:  # SciPy lets through those of zipfile, zlib, NumPy and its parser
        cause = str(error)
        if "does not contain a sparse" in cause:
            cause = "it holds no sparse matrix; write it with scipy.sparse.save_npz"
        raise failure("bad-input", f"cannot read the matrix: {cause}", path) from None


def _converted(values: Array, buffer: ir.Buffer, path: Path) -> Array:
    """Real numbers may be rounded, and nothing else is lost."""
    wanted = dtype_of(buffer.type)
    if wanted.names or (values.dtype.kind == "c" and wanted.kind != "c"):
        message = f"the matrix is {values.dtype.name}, but '{buffer.name}' is {buffer.type.name}"
        raise failure("bad-input", message, path)
    with np.errstate(all="ignore"):
        converted: Array = values.astype(wanted, copy=False)
        is_lost = converted != values if wanted.kind in "biu" else np.isinf(converted) != np.isinf(values)
    if is_lost.any():
        message = f"'{buffer.name}' is {buffer.type.name}, which cannot hold {values[is_lost][0]}"
        raise failure("bad-input", message, path)
    return converted


def read_csr(source: Any, buffers: tuple[ir.Buffer, ...], path: Path) -> tuple[list[Array], int]:
    """Of a file or of SciPy's object: the starts, columns and values, and the number of columns.

    Each row is sorted, and entries at one place are summed.
    """
    matrix = _read(source) if isinstance(source, Path) else source.copy()
    try:
        if matrix.ndim != 2:
            raise ValueError(f"it has the shape {matrix.shape}")
        # SciPy's conversions trust the indices.
        if hasattr(matrix, "indptr"):
            if (np.diff(matrix.indptr) < 0).any():
                raise ValueError("indptr must not fall")
            matrix.check_format(full_check=True)
        elif hasattr(matrix, "row"):
            matrix = _sparse().coo_array((matrix.data, (matrix.row, matrix.col)), matrix.shape)
        csr = _sparse().csr_array(_summable(matrix))
        csr.sum_duplicates()
    except ValueError as error:
        raise failure("bad-input", f"the matrix is malformed: {error}", path) from None
    except MemoryError:
        raise failure(
            "bad-input", f"a matrix of shape {matrix.shape} is more than the memory", path
        ) from None
    parts = zip((csr.indptr, csr.indices, csr.data), buffers, strict=True)
    return [_converted(part, buffer, path) for part, buffer in parts], int(csr.shape[1])


def read_dense(buffer: ir.Buffer, path: Path) -> Array:
    """Of a Matrix Market file, in which a vector is one column or one row."""
    matrix = _read(path)
    try:
        array: Array = _summable(matrix).toarray() if is_sparse(matrix) else matrix
    except MemoryError:
        raise failure(
            "bad-input", f"with its zeros, a matrix of shape {matrix.shape} is more than the memory", path
        ) from None
    return _converted(array.ravel() if len(buffer.shape) == 1 and 1 in array.shape else array, buffer, path)
