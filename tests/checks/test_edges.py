"""Mistakes in a stencil's edges, mask and staggering, and the names in them."""

import pytest

from mdd_gpu import MddError, Model
from mdd_gpu.checks.renaming import rename

ONE = "inout u: float32[n]"
MASKED = f"{ONE}, in k: bool[n]"


def made(options, ports=ONE, body="u_next = u(-1) + u(1);"):
    names = ", ".join(port.split(":")[0].split()[-1] for port in ports.split(", "))
    return Model.parse(
        f"model m format 2;\nstencil s({ports}) {options} {{ {body} }}\nroutine f({ports}) {{ s({names}); }}"
    )


@pytest.mark.parametrize(
    ("options", "ports", "words"),
    [
        ("edge flux", ONE, "it needs a value, as in flux(1)"),
        ("edge clamped(1)", ONE, "a clamped edge takes no value"),
        ("edges(flux)", ONE, "takes an edge of its own"),
        ("edge value(q)", ONE, "undeclared identifier 'q'"),
        ("edge value(u(0))", ONE, "the cell inside the edge is inner"),
        ("edge value(1, 2)", ONE, "an edge has one value"),
        ("edge value(1 / 2)", ONE, "this divides integers"),
        ("edge value(inner)", f"{ONE}, inner: float32", "rename the other"),
        ("edge value(1) sides(y_low)", ONE, "there are x_low, x_high, x and mask"),
        ("edge value(1) fields(w)", ONE, "'w' is no field"),
        ("edge value(1) fields(w)", f"{ONE}, out w: float32[n]", "'w' is only written"),
        ("edge periodic sides(x_low)", ONE, "'u' has another edge at x_high"),
        ("edge value(1) sides(mask)", ONE, "the stencil has no mask"),
        ("mask(u)", ONE, "cannot be the mask, because it is written"),
        ("mask(k) edge mirrored sides(mask)", MASKED, "the wall of an obstacle cannot be mirrored"),
        ("edge flux(1) fields(k)", MASKED, "'k' is bool, so its edge cannot be flux"),
        ("", f"{ONE}, in k: bool[n + 2]", "shorter by at most one"),
        ("edges(periodic)", f"{ONE}, in k: bool[n + 1]", "as many faces as cells"),
    ],
)
def test_a_mistake_is_named_with_its_line(options, ports, words):
    assert any(words in str(problem) and ":2:" in str(problem) for problem in made(options, ports).check())


def test_fixed_edges_that_would_surprise_are_refused():
    (problem,) = made("edge clamped fields(u)", MASKED, "u_next = k(1);").check()
    assert "edge clamped fields(k)" in problem.message
    (problem,) = made("", f"{ONE}, inout v: float32[n + 1]", "u_next = v(1); v_next = u(-1);").check()
    assert "Set edges to constant" in problem.message


def test_an_option_after_an_edge_is_explained():
    with pytest.raises(MddError, match="an edge has no option 'mask'; the stencil's own options come before"):
        made("edge flux(1) mask(k)", MASKED)


def test_a_rename_reaches_the_mask_and_the_fields_and_values_of_edges():
    options = "whole(table) mask(k) edge value(table[0] * g + inner) sides(x, mask) fields(x)"
    ports = "inout x: float32[n], in k: bool[n], in table: float32[2], g: float32"
    model = made(options, ports, "x_next = x(1);")
    (stencil,) = model.application.kernels
    for named in (*stencil.ports, *stencil.parameters):
        rename(model.application, named, "name", f"my_{named.name}")
    (edge,) = stencil.edgeRules
    assert (stencil.mask, edge.fields, edge.sides) == ("my_k", "my_x", "x, mask")
    assert edge.value == "my_table[0] * my_g + inner"
    assert model.check() == []


def test_a_value_that_is_never_read_is_doubted():
    (problem,) = made("edge value(9) sides(x_high)", body="u_next = u(-1);").check()
    assert (problem.severity, "never reads beyond it" in problem.message) == ("warning", True)
    assert not made("edge value(9) sides(x_low)", body="u_next = u(-1);").check()


def test_a_later_edge_frees_a_bool_field_of_the_sign():
    body = "u_next = u(1) + k(1);"
    assert "has no other sign" in str(made("edges(antisymmetric)", MASKED, body).check()[0])
    assert not made("edges(antisymmetric) edge symmetric fields(k)", MASKED, body).check()
