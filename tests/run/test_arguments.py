"""What Python gives a run."""

import array

import numpy as np
import pytest

from mdd_gpu import MddError, Model
from support.models import model, routine, struct


def passing(of):
    return Model(model(struct("Pair", "uint8 a; float32 b[2]"), routine("f", f"int64 n; inout {of} x[n]")))


@pytest.mark.parametrize(
    ("of", "value", "words"),
    [
        ("uint8", [np.array(300)], "300"),
        ("uint64", [np.array(-1)], "-1"),
        ("int32", [1, 2.5], "int32 cannot hold 2.5"),
        ("bool", [2], "bool cannot hold 2"),
        ("float32", [1e300], "float32 cannot hold 1e+300"),
        ("Pair", [(1.5, (0, 0))], "uint8 cannot hold 1.5"),
        ("float32", array.array("d", [0.1]), "the array is float64"),
        ("float32", np.ma.array([1, 2], np.float32, mask=[0, 1]), "'x' has masked values"),
        ("float32", [1, np.ma.masked], "'x' has masked values"),
        ("float32", [1, None], "'x' has None"),
        ("float32", np.array([1j]), "the type complex64"),
        ("uint8", np.array([300]), "if all its values fit that type, convert it"),
        ("int32", [[1], [2, 3]], "'x' is no array"),
        ("int32", np.zeros((2, 2), np.int32), "<x>: error[bad-input]: the array has shape (2, 2)"),
    ],
)
def test_values_that_do_not_fit_are_refused(of, value, words):
    with pytest.raises(MddError) as raised:
        passing(of).run({"x": value}, target="cpu")
    assert words in str(raised.value)


def test_errors_name_pythons_own_remedy():
    for options, remedy in (
        ({}, 'give it with arguments={"n": VALUE}'),
        ({"arguments": {"n": 1}}, 'use arguments={"x": ARRAY}'),
        ({"arguments": {"x": [1]}, "target": "cpu", "device": "gpu"}, 'use target="cuda"'),
        ({"arguments": {"x": [1]}, "target": "cpu", "sanitize": True}, "sanitize=True does not work"),
    ):
        with pytest.raises(MddError) as raised:
            passing("int32").run(**options)
        assert remedy in str(raised.value)


@pytest.mark.parametrize(
    ("of", "value"), [("uint64", [2**64 - 1, 2.0, True]), ("float32", [0.1, 1e-60, np.inf, np.nan])]
)
def test_a_list_that_fits_is_converted(of, value):
    np.testing.assert_array_equal(passing(of).run({"x": value}, target="cpu")["x"], np.array(value, of))
