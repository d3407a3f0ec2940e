import pytest

from mdd_gpu.ir import expressions as ex
from mdd_gpu.ir.types import INT64

SCOPE = {name: ex.Name(name, INT64) for name in "mn"}


def resolved(text):
    return ex.resolve(ex.parse(text), SCOPE)


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("1 + 2 * 3", 7),
        ("-7 / 2", -3),
        ("-7 % 2", -1),
        ("7 / 2.0", 3.5),
        ("0x10 - 1e1", 6.0),
        ("0 ? 1 : 0 ? 2 : 3", 3),
    ],
)
def test_constants_are_worked_out_as_in_c(text, value):
    assert resolved(text) == ex.Literal(value)


@pytest.mark.parametrize(
    "text", ["m - (n - 1)", "(m + n) * 2", "-(-m)", "(m < n) == (n < 3)", "min(m, n / 2)"]
)
def test_printing_keeps_the_needed_parentheses(text):
    assert ex.show(resolved(text)) == text


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("n +", "ends where"),
        ("(n", "')' is missing"),
        ("n n", "unexpected 'n'"),
        ("010", "not a number"),
        ("__import__('os')", "unknown function"),
        ("n / 0", "division by zero"),
        ("n % 2.0", "needs integers"),
        ("1 < n < 3", "truth value"),
        ("4000000000 * 4000000000", "does not fit"),
        ("(" * 5000, "limit"),
    ],
)
def test_mistakes(text, words):
    with pytest.raises(ex.ExpressionError) as caught:
        resolved(text)
    assert words in str(caught.value)


@pytest.mark.parametrize(
    ("a", "b", "gap"),
    [("(m + 1) * n", "n + n * m", 0), ("n / 2 + 1", "n / 2", 1), ("n / 2 * 2", "n", None), ("m", "n", None)],
)
def test_difference(a, b, gap):
    assert ex.difference(resolved(a), resolved(b)) == gap
