"""A beginner's mistake gets one message, in plain words, and no fix that would hide it."""

import pytest

from support.texts import diagnostics, parsed

ROUTINE = "routine r(in x: float32[m, n], out y: float32[m, n], in s: float32) { k(%s); }"
MODELS = {
    "map": "map k(in x, out y) {\nBODY\n}" + ROUTINE % "x, y",
    "kernel": "kernel k(in x: float32[m, n], out y: float32[m, n], in s) {\nBODY\n}" + ROUTINE % "x, y, s",
    "stencil": "stencil k(inout u: float32[m, n]) {\nBODY\n}",
    "select": "select k(in x: float32, out y: float32) {\nBODY\n}",
    "reduce": "reduce k(in x: float32, out y: float32) identity(0) {\nBODY\n}",
    "task": "routine r(inout x: float32[n], inout s: float32) { task t(inout x) {\nBODY\n} }",
}


@pytest.mark.parametrize(
    ("kind", "body", "words"),
    [
        ("map", "y[i] = x[i];", "in a map, 'y' is already one element; write y, with no index"),
        ("map", "y = x(-1);", "use a stencil or name x in whole"),
        ("map", "y = x ** 2;", "write x * x, or pow"),
        ("map", "y = x ^ 2;", "no ^ for a power"),
        ("map", "y = x % 2;", "fmod"),
        ("map", "y = np.sqrt(x);", "no np.sqrt; write sqrt"),
        ("map", "y = math.pi;", "write M_PI"),
        ("map", "y = True;", "write true"),
        ("map", "float32 t = x; y = t;", "write float"),
        ("map", "y = x", "';' is missing"),
        ("map", "y = 2x;", "write 2 * x"),
        ("map", "y = x \N{MINUS SIGN} 1;", "minus sign"),
        ("map", "y = x if x > 0 else 0;", "test ? a : b"),
        ("map", "if x > 0:\n    y = x", "if (x > 0) {"),
        ("map", "for k in range(3): y = x;", "for (int k = 0"),
        ("map", "if (x = 0) y = 1; else y = 2;", "to compare, write '=='"),
        ("map", "# double it\ny = 2 * x;", "a comment starts with //"),
        ("map", "y = 2 * x; # double it", "a comment starts with //"),
        ("map", "y = 0 < x < 1;", "< x && x <"),
        ("map", "return 2 * x;", "as in y = ...;"),
        ("map", "x = y;", "it writes to 'x', which is an in port"),
        ("map", "y = x;\nt = x;", "as in float t = ...;"),
        ("map", "y = x + threshold[0];", "undeclared identifier 'threshold'"),
        ("stencil", "u_next = u[i][j];", "u(0, 0) is this cell, u(-1, 0) a neighbour; it has no subscripts"),
        ("stencil", "u_next = u(i - 1, j);", "with no index, as in u(-1, 0)"),
        ("stencil", "u_next = u(1);", "an offset along each axis"),
        ("stencil", "u(0, 0) = u(1, 0);", "u(0, 0) is the old value, and stays; write u_next = ...;"),
        ("stencil", "u_next(0, 0) = u(1, 0);", "takes no index"),
        ("stencil", "u_new = u(1, 0);", "did you mean 'u_next'?"),
        ("kernel", "y[i * n + j] = 2 * x;", "for a number write x[i * n + j]"),
        ("kernel", "y[i * n + j] = sqrtf(x);", "for a number write x[i * n + j]"),
        ("kernel", "y[i * n + j] = 2 * s;", "for a number write *s"),
        ("kernel", "y[i][j] = x[i][j];", "takes one subscript; write y[i * n + j]"),
        ("kernel", "y[i, j] = x[i, j];", "takes one subscript"),
        ("kernel", "y[:] = 0;", "no slices"),
        ("kernel", "y[k] = 0;", "here i and j"),
        ("select", "y = x > 0;", "returns whether to keep"),
        ("reduce", "a += b;", "as in return a + b;"),
        ("reduce", "return a + x;", "combines two values"),
        ("task", "x[i] = 1;", "a loop of its own"),
        ("task", "x[0] = s;", "add a port for it"),
    ],
)
def test_it_gets_plain_words(kind, body, words):
    (problem,) = diagnostics(parsed(MODELS[kind].replace("BODY", body)))
    assert words in problem.message
    assert problem.fix is None
    assert problem.body_line


@pytest.mark.parametrize(
    ("condition", "words"),
    [("n > 1 and n < 3", "write &&"), ("n = 3", "write =="), ("x[0] > 1", "no array's elements")],
)
def test_a_condition_gets_plain_words_too(condition, words):
    application = parsed("routine r(inout x: float32[n]) { if n > 0 {} }")
    application.routines[0].steps[0].condition = condition
    (problem,) = diagnostics(application)
    assert words in problem.message


@pytest.mark.parametrize(
    "body",
    [
        "y = x > 0 and not (x > 1);",
        "int k = 3; y = (k << k << 1) + (k ^ 2) + (0 < k << 1);",
        "const float *p = &x; y = x * *p; /* x[i] ** 2 */",
        "float t[2] = {x, x}; y = t[min(0, 1)];",
    ],
)
def test_c_that_looks_like_a_slip_is_left_alone(body):
    assert diagnostics(parsed(MODELS["map"].replace("BODY", body))) == ()
