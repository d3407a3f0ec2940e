"""What the checks say of sorts and indexed steps."""

import pytest

from mdd_gpu.checks import check
from support.running import Runner, parsed

BUFFERS = "in i: int32[n], in x: float32[n], inout y: float32[n], inout c: int32[9], in t: float32[n, 3]"


def messages(kernel, steps):
    text = f"struct P {{ x: int32; }} {kernel}; routine r({BUFFERS}) {{ {steps} }}"
    return " | ".join(found.message for found in check(parsed(text)).diagnostics)


@pytest.mark.parametrize(
    ("kernel", "steps", "message"),
    [
        ("sort k(in a)", "k(x);", "a sort needs the keys and then any values"),
        ("sort k(inout a, in b)", "k(y, x);", "a sort needs the keys and then any values"),
        ("sort k(in a, out b)", "k(i, y);", "it is float32, but it gets elements of 'a', which is int32"),
        ("sort k(inout a: P[n])", "", "it is P, but keys are real numbers or integers"),
        ("sort k(in a, out order) permutation(oder)", "k(x, c);", "no out port; did you mean 'order'?"),
        ("sort k(in a, out b) permutation(b)", "k(x, y);", "positions are integers of 32 or 64 bits"),
        ("sort k(in a: int32[n], out b: int32[9])", "", "it is [9], but the sort needs [n]"),
        ("gather k(in a, in b, out c)", "k(x, x, y);", "it is float32, but indices are integers"),
        ("gather k(in a, out c)", "k(i, y);", "the indices (in), the table (in), the result (out)"),
        ("gather k(in a, in b, out c)", "k(i, t, y);", "buffer 'y' has rank 1"),
        ("scatter k(in a, in b, inout c)", "k(i, y, y);", "is bound to both 'b' and 'c'"),
        ("histogram k(in a, out b)", "k(x, c);", "bins, which a map can work out, are integers"),
        (
            "reduce_by_index k(in a, in b, out c) operator(bitOr)",
            "k(i, x, y);",
            "bitOr does not combine float32",
        ),
        ("reduce_by_segment k(in a, in b, out c)", "k(i, x, y);", "'y' is n, but port 'c' needs n - 1"),
        (
            "gather k(in a, in b, out c)",
            "repeat 99 graph { k(i, x, y); }",
            "the host waits in 'k' for the check of its indices",
        ),
    ],
)
def test_a_mistake_is_named(kernel, steps, message):
    assert message in messages(kernel, steps)


def test_what_skips_can_be_in_a_graph():
    assert "graph" not in messages(
        "gather k(in a, in b, out c) skip_outside", "repeat 99 graph { k(i, x, y); }"
    )


@pytest.mark.slow
def test_a_struct_can_have_the_name_of_a_kernels_parameter(any_target):
    text = """struct source { x: int32; } struct order { x: int32; }
    sort by(in keys, inout a, inout b);
    gather take(in index, in table, out taken);
    routine r(in keys: int32[3] = 2 - i, inout a: source[3] = {int(i)}, inout b: order[3] = {int(i)},
              out c: source[3]) {
        by(keys, a, b);
        take(keys, a, c);
    }"""
    found = Runner(parsed(text), any_target)()
    assert [found[name]["x"].tolist() for name in "abc"] == [[2, 1, 0], [2, 1, 0], [0, 1, 2]]
