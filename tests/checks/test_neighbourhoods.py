import pytest

from mdd_gpu import MddError
from mdd_gpu.checks import check
from mdd_gpu.ops.stencil.traits import traits_of
from mdd_gpu.passes import make_plan
from mdd_gpu.passes.stencils import stencil_uses
from mdd_gpu.platforms import CUDA
from support.models import document, function, launch, loop, model, problems, routine, stencil, task

GRID = "int64 n; int64 steps; inout int32 u[n, n]"


def repeating(body, members="inout int32 u", *more, **features):
    return routine("f", GRID, loop(launch(stencil("s", members, body, **features)), *more, count="steps"))


def program_of(*parts):
    return check(document(model(*parts))).require_ok()


@pytest.mark.parametrize(
    ("body", "offsets"),
    [
        ("u_next = u(0, -1) + u(+2, 1 - 1);", {(0, -1), (2, 0)}),
        ("#define R 2\nfor (int d = -R; d < R; d += 2) u_next += u(d, -d);", {(-2, 2), (0, 0)}),
        (
            "int d; for (d = 1; d >= 0; d--) u_next += u(0, d);\nfor (d = 5; d < 6; d++) u_next += u(d, 0);",
            {(0, 1), (0, 0), (5, 0)},
        ),
        (
            "for (int a = 0; a < 2; ++a) for (int b = a; b < 2; ++b) { int c = a - b; u_next += u(a, c); }",
            {(0, 0), (0, -1), (1, 0)},
        ),
        ("for (int d = -3; d <= 3; ++d) if (abs(d) == 1) u_next += u(d, 0);", {(-1, 0), (1, 0)}),
        (
            "const int c[2][2] = {{0, 1}, {-1, 0}};\n"
            "for (int q = 0; q < 2; ++q) u_next += u(c[q][0], c[q][1]);",
            {(0, 1), (-1, 0)},
        ),
        ("u_next = u(0, u(0, 0) > 0 ? -1 : 1);", {(0, 0), (0, -1), (0, 1)}),
        ("for (unsigned d = 0; d < 2; ++d) u_next += u(d - 1, 0);", {(-1, 0), (0, 0)}),
    ],
)
def test_the_offsets_are_read_off_the_body(body, offsets):
    program = program_of(repeating(body))
    assert program.facts_of(program.kernels[0].update).neighbourhood.offsets == {"u": offsets}


@pytest.mark.parametrize(
    "body",
    [
        "u_next = u(0, i);",
        "int d = 1; d += j;\nu_next = u(0, d);",
        "int d = 1; int &r = d; r = 7;\nu_next = u(0, d);",
        "for (int d = 0; d < 2; ++d) { d += j;\nu_next += u(0, d); }",
        "for (int d = 0; d < j; ++d)\nu_next += u(0, d);",
        "int d; for (d = 0; d < 2; ++d) { for (d = 4; d < 9; ++d) {}\nu_next += u(0, d); }",
        "int d; for (d = 0; d < 2; ++d) {}\nu_next += u(0, d);",
        "int c[] = {1}; c[0] = j;\nu_next = u(0, c[0]);",
        "const int c[3] = {1};\nu_next = u(0, c[j]);",
        "u_next = u(0, u(0, 0));",
    ],
)
def test_an_offset_that_is_not_known_is_refused_on_its_line(body):
    (problem,) = (each for each in problems(repeating(body)) if each.severity == "error")
    assert ("the offsets of 'u' must be" in problem.message, problem.body_line) == (
        True,
        body.count("\n") + 1,
    )


@pytest.mark.parametrize(
    ("body", "features", "words"),
    [
        ("u = u(0, 1);", {}, "u(0, 0) is the old value"),
        ("u(0, 0) = 1;", {}, "write u_next = ...;"),
        ("u_next = u[1];", {}, "read at an offset"),
        ("u_next = 2 * u;", {}, "read at an offset"),
        ("u_next = u(1);", {}, "an offset along each axis"),
        ("auto other = u; u_next = other(9, 9);", {}, "can only be called"),
        ("u_next = u(300, 300);", {}, "spans more than"),
        ("", {"edges": "perodic"}, "did you mean 'periodic'"),
        ("", {"edges": "fixed, fixed, fixed"}, "2 axes, but edges names 3"),
        ("", {"edges": "constant", "outside": "0.5"}, "'0.5' is float64, but 'u' is int32"),
        ("", {"strategy": "temporal", "depth": 0}, "the depth must be 1 to 64"),
    ],
)
def test_mistakes_are_explained(body, features, words):
    assert (
        words
        in next(each for each in problems(repeating(body, **features)) if each.severity == "error").message
    )


@pytest.mark.parametrize(
    ("body", "is_harmless"),
    [
        (
            "const int w[] = {1, 2}; for (int d = 0; d < 2; ++d) u_next += w[d] * u(d, 0) / 3 + twice(d);",
            True,
        ),
        ("u_next = 7 / u(0, 1);", False),
        ("const int w[] = {1, 2}; u_next = w[u(0, 1)];", False),
        ("while (u_next != 1) u_next = u_next / 2 + u(0, 1);", False),
        ("assert(u(0, 1) > 0);", False),
        ("u_next = inverse(u(0, 1));", False),
    ],
)
def test_a_body_that_could_fail_is_never_run_on_cells_that_mean_nothing(body, is_harmless):
    helpers = [
        function(name, "int32", "int32 v", f"return 2 {sign} v;")
        for name, sign in (("twice", "*"), ("inverse", "/"))
    ]
    program = program_of(repeating(body), *helpers)
    ((_, use),) = stencil_uses(make_plan(program), CUDA)
    assert traits_of(program, use.time_step).is_harmless == is_harmless


CROSS = "u_next = u(-1, 0) + u(1, 0) + u(0, -1) + u(0, 1);"


@pytest.mark.parametrize(
    ("make", "depth", "words"),
    [
        (lambda: repeating(CROSS), 12, "About 0.78 bytes an update"),
        (lambda: repeating(CROSS, strategy="temporal", depth=5), 5, "Set in the model"),
        (lambda: repeating(CROSS, strategy="temporal", depth=64), 12, "does not fit the chip"),
        (
            lambda: repeating(CROSS, "inout int32 u", task("show", "in int32 u[a, b]")),
            1,
            "its loop has other steps",
        ),
        (lambda: repeating(CROSS + 'printf("x");'), 1, "effects that must not be repeated"),
        (
            lambda: repeating("u_next = sinf(u(-9, 0)) + cosf(u(0, 9)) + tanf(u(5, 5));"),
            1,
            "more work than they save",
        ),
    ],
)
def test_the_strategy_comes_with_its_reason(make, depth, words):
    ((_, use),) = stencil_uses(make_plan(program_of(make())), CUDA)
    assert (use.tiling.depth, words in use.tiling.reason) == (depth, True), use.tiling


def test_a_fraction_is_no_offset():
    with pytest.raises(MddError, match="the offsets of 'u' must be integers"):
        program_of(repeating("u_next = u(0.5, 0);"))


@pytest.mark.parametrize("half", ["_Float", "__fp", "__bf"])
def test_half_precision_from_a_macro_is_read_like_any_real(half):
    declared = f"#define JOIN(a, b) a##b\nJOIN({half}, 16) h = 1;\n"
    (found,) = problems(repeating(declared + "u_next = u(h, 0);"))
    assert (found.message.endswith("the offsets of 'u' must be integers"), found.body_line) == (True, 3)
