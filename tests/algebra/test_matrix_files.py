"""Sparse matrices from files and from SciPy, as a run takes them."""

import gzip

import numpy as np
import pytest
from scipy import sparse

from mdd_gpu.checks import check
from mdd_gpu.run.arguments import resolve_arguments
from mdd_gpu.support.diagnostics import MddError
from support.running import parsed

MODEL = """
spmv product(in starts, in columns, in values, in x, out y);
routine r(in a_starts: int32[m + 1], in a_columns: int32[e], in a_values: TYPE[e], in x: TYPE[n] = 1,
          out y: TYPE[m]) {
    product(a_starts, a_columns, a_values, x, y);
}
"""
DENSE = np.array([[5.0, 0, 7, 0], [0, 0, 0, 0]])


def resolved(inputs, of="float32", **settings):
    routine = check(parsed(MODEL.replace("TYPE", of))).require_ok().routines[0]
    return resolve_arguments(routine, "m.mdd", settings, inputs)


def taken(source, of="float32"):
    arguments = resolved({"a": source}, of)
    starts, columns, values = (array for array, _ in arguments.arrays.values())
    assert (starts.dtype, columns.dtype, values.dtype) == ("int32", "int32", of)
    return (
        sparse.csr_array((values, columns, starts), (arguments.values["m"], arguments.values["n"]))
        .toarray()
        .tolist()
    )


def market(folder, text, name="a.mtx"):
    (folder / name).write_bytes(text if isinstance(text, bytes) else f"%%MatrixMarket matrix {text}".encode())
    return folder / name


@pytest.mark.parametrize("form", ["csr", "csc", "coo", "bsr", "dia"])
def test_each_form_of_scipy(form, tmp_path):
    matrix = sparse.coo_array(DENSE).asformat(form)
    sparse.save_npz(tmp_path / "a.npz", matrix)
    assert taken(tmp_path / "a.npz") == taken(matrix) == taken(sparse.lil_matrix(matrix)) == DENSE.tolist()


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("coordinate real general\n% a remark\n\n2 2 3\n2 1 +1.5D+01\n\n1 2 .5\n2 1 1", [[0, 0.5], [16, 0]]),
        ("coordinate pattern symmetric\r\n2 2 2\r\n1 1\r\n2\t1 \r\n", [[1, 1], [1, 0]]),
        ("coordinate integer skew-symmetric\n2 2 1\n2 1 3\n", [[0, -3], [3, 0]]),
        ("coordinate complex hermitian\n2 2 1\n2 1 1 2\n", [[0, 1 - 2j], [1 + 2j, 0]]),
        ("array real general\n2 2\n1\n2\n0\n4\n", [[1, 0], [2, 4]]),
        ("coordinate real general\n1 2 0\n", [[0, 0]]),
        ("coordinate real symmetric\n2 2 4\n1 1 1\n1 1 2\n2 1 1\n2 1 4\n", [[3, 5], [5, 0]]),
        (f"coordinate integer general\n1 1 2\n1 1 {3 << 61}\n1 1 {3 << 61}\n", [[3 << 62]]),
        ("array real symmetric\n2 2\n1\n2\n3\n", [[1, 2], [2, 3]]),
        ("array complex skew-symmetric\n2 2\n1 2\n", [[0, -1 - 2j], [1 + 2j, 0]]),
        ("array real general\n0 2\n", []),
    ],
)
def test_matrix_market(text, expected, tmp_path):
    path = market(tmp_path, text)
    packed = market(tmp_path, gzip.compress(b"\xef\xbb\xbf" + path.read_bytes()), "a.mtx.gz")
    assert taken(path, "complex64") == taken(packed, "complex64") == expected


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("coordinate real general\n2 2 1\n1 3 1\n", "Line 3: Column index out of bounds"),
        ("coordinate real general\n2 2 1\n0 1 1\n", "Line 3: Row index out of bounds"),
        ("coordinate real general\n2 2 2\n1 1 1\n", "Truncated"),
        ("coordinate real general\n2 2 1\n1 1 1\n2 2 1\n", "Too many lines"),
        ("coordinate real general\n%\n2 2 2\n1 1 1\n2 2 1,5\n", "line 5 is '2 2 1,5'"),
        ("coordinate real general\n2 2 1\n1 1 1 2\n", "line 3 is '1 1 1 2'"),
        ("coordinate integer general\n2 2 1\n1 1 1.5\n", "line 3 is '1 1 1.5'"),
        ("coordinate real symmetric\n2 2 2\n1 2 1\n2 1 1\n", "in both triangles"),
        ("coordinate real symmetric\n2 3 1\n2 1 1\n", "has 2 rows and 3 columns"),
        ("coordinate real skew-symmetric\n2 2 1\n1 1 1\n", "diagonal is not zero"),
        ("coordinate complex hermitian\n2 2 1\n1 1 1 2\n", "diagonal is not real"),
        ("array real symmetric\n2 2\n1\n2\n", "has 2 entries, but its sizes ask for 3"),
        ("coordinate complex general\n2 2 1\n1 1 1 2\n", "complex128, but 'a_values' is float32"),
        ("coordinate real general\n2 2 1\n1 1 1e300\n", "cannot hold 1e\\+300"),
        (b"1 1 1\n", "Not a Matrix Market file"),
    ],
)
def test_a_malformed_file_is_refused(text, words, tmp_path):
    with pytest.raises(MddError, match=f"a.mtx.*{words}"):
        taken(market(tmp_path, text))


@pytest.mark.parametrize(
    ("parts", "words"),
    [
        ({"indices": [0, 1 << 30], "indptr": [0, 1, 2]}, "malformed: indices must be < 2"),
        ({"indices": [0, 1], "indptr": [0, 9, 0]}, "malformed: indptr must not fall"),
        ({"indices": [0, 1]}, "cannot read the matrix.*indptr"),
    ],
)
def test_a_malformed_archive_is_refused_before_it_is_converted(parts, words, tmp_path):
    np.savez(tmp_path / "a.npz", format="csc", shape=(2, 2), data=[1.0, 2.0], **parts)
    with pytest.raises(MddError, match=words):
        taken(tmp_path / "a.npz")


def test_the_matrix_has_to_fit_the_other_arguments(tmp_path):
    matrix, x = sparse.csr_array(DENSE), market(tmp_path, "array real general\n3 1\n1\n2\n3\n")
    np.savez(tmp_path / "dense.npz", a=DENSE)
    for inputs, settings, words in [
        ({"a": matrix, "x": x}, {}, r"shape \(3,\), but 'x' is \[n\] with n = 4"),
        ({"a": matrix}, {"n": "3"}, "the matrix has 4 columns"),
        ({"a_values": matrix}, {}, "give it as 'a'"),
        ({"a": tmp_path / "dense.npz"}, {}, "holds no sparse matrix"),
        ({"a": matrix, "a_values": matrix.data}, {}, "and so is all of 'a'"),
        ({}, {"m": "2", "n": "2", "e": "2"}, "input 'a' has no data"),
    ]:
        with pytest.raises(MddError, match=words):
            resolved(inputs, **settings)


@pytest.mark.parametrize("name", ["x.npz", "x.mtx"])
def test_a_numpy_file_is_read_under_these_names_too(name, tmp_path):
    with (tmp_path / name).open("wb") as file:
        np.save(file, np.float32([1, 2, 3, 4]))
    arguments = resolved({"a": sparse.csr_array(DENSE), "x": tmp_path / name})
    assert [array.tolist() for array, _ in arguments.arrays.values()][-1] == [1, 2, 3, 4]
