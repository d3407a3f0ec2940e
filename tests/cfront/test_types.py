import math

import numpy as np
import pytest

from mdd_gpu.cfront import numbers
from mdd_gpu.cfront.library import prelude
from mdd_gpu.cfront.translation import Translation
from mdd_gpu.data.arrays import dtype_of
from mdd_gpu.ir.types import SCALARS, TYPES
from mdd_gpu.runtime.python.number_types import alignment_of
from support.importing import imported
from support.tools import need

every_scalar = pytest.mark.parametrize("scalar", SCALARS.values(), ids=SCALARS)


@every_scalar
def test_a_row_agrees_with_numpy(scalar):
    dtype = np.dtype(scalar.name)
    assert dtype == np.dtype(scalar.code) == np.dtype(getattr(np, scalar.numpy.removeprefix("np.")))
    assert (scalar.size, scalar.npy_descr) == (dtype.itemsize, dtype.str)
    if scalar.category == "int":
        assert scalar.bounds == (np.iinfo(dtype).min, np.iinfo(dtype).max)
    if scalar.is_narrow_real:
        values = [0.1, math.nextafter(scalar.overflow, 0), -scalar.overflow]
        with np.errstate(over="ignore"):
            assert list(map(scalar.rounded, values)) == np.array(values).astype(dtype).tolist()


@every_scalar
def test_a_row_agrees_with_libclang(scalar):
    ends = scalar.bounds if scalar.category == "int" else ()
    source = f"const {scalar.c} first{{}};" + "".join(
        f"const {scalar.c} end{index}{{{scalar.integer_literal(end)}}};" for index, end in enumerate(ends)
    )
    translation = Translation("row.cpp", [], prelude(system_headers=False) + source)
    assert not any(complaint.is_error for complaint in translation.complaints())
    first, *limits = translation.root.children[-1 - len(ends) :]
    assert first.type.scalar is scalar and first.type.size == scalar.size
    assert tuple(limit.constant for limit in limits) == ends


def test_the_further_rows_are_laid_out_as_their_headers_say():
    source = "".join(
        f"static_assert(sizeof({name}) == {row.size} && alignof({row.c}) == {row.alignment});"
        for name, row in TYPES.items()
        if row.header
    )
    text = prelude(system_headers=False) + numbers.declarations(source) + source
    complaints = Translation("rows.cpp", ["-std=c++17", "-nostdinc", *numbers.FLAGS], text).complaints()
    assert not [complaint.message for complaint in complaints if complaint.is_error]


def test_the_further_rows_agree_with_numpy():
    need("ml_dtypes")
    for row in TYPES.values():
        dtype = dtype_of(row)
        assert (dtype.itemsize, alignment_of(dtype)) == (row.size, row.alignment)
        assert np.lib.format.dtype_to_descr(dtype) == row.npy_descr


@pytest.mark.parametrize("spelling", ["__int128", "long double"])
def test_a_loop_over_a_type_with_no_row_stays_on_the_host(tmp_path, spelling):
    text = f"""float y[100];
int main(void) {{
    for (int i = 0; i < 100; i++) {{ {spelling} wide = i; y[i] = wide * wide; }}
    return y[2];
}}"""
    assert f"a kernel has no {spelling}".encode() in b"".join(imported(tmp_path, text).files.values())
