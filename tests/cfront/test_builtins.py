"""The checks, the emulator, the CPU, OpenCL and nvcc agree on every built-in function."""

import math
import re
import zlib
from functools import cache

import generate_builtins
import numpy as np
import pytest

from mdd_gpu.cfront import library
from mdd_gpu.cfront.builtins import BUILTINS
from mdd_gpu.cfront.builtins.rows import Builtin
from mdd_gpu.platforms.opencl.library import counterpart
from mdd_gpu.support.diagnostics import MddError
from support.models import kernel, launch, model, problems, routine, task
from support.running import generate, run_model
from support.tools import need, nvcc

NUMBERS = {
    **{"float": np.float32, "double": np.float64, "int": np.int32, "unsigned": np.uint32},
    **{
        f"{u}{long}": np.uint64 if u else np.int64
        for u in ("", "unsigned ")
        for long in ("long", "long long")
    },
    "unsigned short": np.uint16,
}
COUNT = 48
TARGETS = ["cuda", *(pytest.param(name, marks=pytest.mark.slow) for name in ("cpu", "opencl"))]


def types_of(row):
    """Of its parameters."""
    name_or_default = r"(?<=[ *])(?!(?:char|short|int|long|unsigned)$)[a-z_]+$| =.*"
    return [re.sub(name_or_default, "", given).strip() for given in row.parameters]


def test_the_emulators_header_is_the_tables():
    assert generate_builtins.TARGET.read_text() == generate_builtins.header(), (
        "run scripts/generate_builtins.py"
    )


def _call(row):
    """That is never made, and whose result has to have the row's type."""
    special = {"const char *": '"%%"', "size_t": "4", "...": None}
    values = (special.get(of, f"({of})p" if "*" in of else f"*({of} *)p") for of in types_of(row))
    call = f"{row.name}({', '.join(filter(None, values))})"
    if row.name == "__ldg":  # which is for memory that nothing writes
        call = call.replace(")p", ")fixed")
    if row.returns.endswith(("void", "bool")) or row.name == "printf":
        return f"if (*p) {call};"
    return f"if (*p) {{ auto got = {call}; {row.returns} *typed = &got; memcpy(p, typed, sizeof got); }}"


@cache
def calls_of_all():
    makers = [Builtin(text) for text in library.DEVICE_DECLARATIONS if " make_" in text]
    of_host = [Builtin(text) for text in library.HOST_DECLARATIONS if "(*)" not in text]
    on_device = kernel("all", "inout int64 p; in int64 fixed", "\n".join(map(_call, [*BUILTINS, *makers])))
    mixed = "\n".join(
        f"if (*p) *p = {name}({', '.join(['*p'] * count)});" for name, count in library.MIXING.items()
    )
    on_host = task("all", "inout int64 p", "\n".join(map(_call, of_host)))
    steps = launch(on_device), launch(kernel("mixed", "inout int64 p", mixed)), on_host
    return model(routine("f", "inout int64 p = 0; input int64 fixed = 0", *steps))


@pytest.mark.parametrize("target", ["cuda", pytest.param("cpu", marks=pytest.mark.slow)])
def test_every_row_exists_with_its_type(target):
    assert run_model(calls_of_all(), target)["p"] == 0


def test_nvcc_has_every_row_with_its_type(tmp_path):
    generate(calls_of_all(), "cuda", tmp_path)
    nvcc("-w", "-arch=sm_90", "-ptx", "-G", "kernels.cu", cwd=tmp_path)


def arguments(row, position, of):
    random = np.random.default_rng(zlib.crc32(f"{row.name} {position}".encode()))
    if (row.name == "__fns" and position) or (row.name[:2] in ("jn", "yn") and not position):
        return random.integers(-3 if position == 2 else 0, 4 if position != 1 else 32, COUNT).astype(of)
    if np.issubdtype(of, np.integer):
        parts = random.choice(
            np.array([0, 1, 0x7F, 0x80, 0xFF, *random.integers(0, 256, 4)], np.uint8), 8 * COUNT
        )
        values = parts.view(np.uint64).astype(of)
        values[:4] = 0, 33, np.iinfo(of).max, np.iinfo(of).min
        return values
    widest = math.log10(np.finfo(of).max) - 1
    spans = [random.uniform(-1, 2, 16), random.uniform(-30, 30, 16), 10 ** random.uniform(-widest, widest, 6)]
    edges = [*-(10 ** random.uniform(0, 20, 3)), 0.5, -2.5, 1, 1 - 2.0**-20, 19.9, 2.0**31, 2.0**63]
    return random.permutation(np.concatenate([*spans, edges])).astype(of)


def as_words(values):
    return values.view(f"u{values.itemsize}").astype(np.uint64)


def results(rows, target):
    """Of each row, for its arguments. All values travel as 64-bit words."""
    into = {"float": "__uint_as_float({})", "double": "__longlong_as_double({})"}
    out_of = {"float": "__float_as_uint({})", "double": "__double_as_longlong({})"}
    given, lines = [], []
    for number, row in enumerate(rows):
        values = []
        for position, of in enumerate(types_of(row)):
            values.append(into.get(of, f"({of}){{}}").format(f"x[{len(given) * COUNT} + i]"))
            given.append(as_words(arguments(row, position, NUMBERS[of])))
        call = f"{row.name}({', '.join(values)})"
        lines.append(f"y[{number * COUNT} + i] = {out_of.get(row.returns, '{}').format(call)};")
    size = len(rows) * COUNT
    work = kernel("work", f"in uint64 x[n]; out uint64 y[{size}]", "\n".join(lines), range=str(COUNT))
    made = model(routine("f", f"int64 n; input uint64 x[n]; output uint64 y[{size}]", launch(work)))
    words = run_model(made, target, x=np.concatenate(given))["y"].reshape(-1, COUNT)
    for row, own in zip(rows, words, strict=True):
        of = NUMBERS[row.returns]
        yield own.astype(f"u{np.dtype(of).itemsize}").view(of)


@cache
def expected(row):
    """Its values, and by how many units in the last place they may be missed."""
    references = pytest.importorskip("support.builtin_references")
    of = NUMBERS[row.returns]
    columns = [
        arguments(row, position, NUMBERS[given]).tolist() for position, given in enumerate(types_of(row))
    ]
    if real := references.real_reference(row.name):
        return np.array(list(map(real, *columns))).astype(of), 6 if of is np.float64 else 4
    values = list(map(references.exact_reference(row.name, of), *columns))
    if np.issubdtype(of, np.integer):
        values = np.array([int(value) % 2**64 for value in values], np.uint64)
    return np.array(values).astype(of), 0


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.filterwarnings("ignore:overflow", "ignore:invalid")
def test_every_function_of_numbers_is_right(target):
    rows = [row for row in BUILTINS if row.body and {row.returns, *types_of(row)} <= NUMBERS.keys()]
    if target == "opencl":
        need("opencl")
        rows = [row for row in rows if counterpart(row.name, "")]
    wrong = []
    for row, found in zip(rows, results(rows, target), strict=True):
        wanted, ulps = expected(row)
        is_right = (found == wanted) | ((found != found) & (wanted != wanted))
        if ulps or (target == "opencl" and "sqrt" in row.name):
            is_right |= abs(found - wanted) <= (16 if target == "opencl" else ulps) * np.spacing(abs(wanted))
        if not is_right.all():
            at = np.argmin(is_right)
            given = [arguments(row, position, NUMBERS[of])[at] for position, of in enumerate(types_of(row))]
            wrong.append(f"{row.declaration} of {given} gives {found[at]!r}, not {wanted[at]!r}")
    assert not wrong, "\n".join(wrong)


OTHERS = {
    "norm(2, sides)": 5,
    "rnormf(1, &four)": 0.25,
    "(sincospif(0.5f, &sine, &cosine), sine - cosine)": 1,
    "__vibmax_s32(-1, -2, &high) + 10 * high": 9,
    "__vibmin_u16x2(0x00010005, 0x00020004, &high, &low) + 16 * high + 32 * low": 0x10014,
    "__dp4a(make_char4(-1, 2, 3, 4), make_char4(5, 6, 7, 8), 1)": 61,
    "__dp2a_hi(make_ushort2(1000, 2), make_uchar4(5, 6, 7, 8), 1u)": 7017,
    "(remquo(7.0, 2.0, &quotient), quotient)": 4,
    "scalbln(3.0, 2)": 12,
    "erfinv(1)": math.inf,
    "normcdfinvf(0)": -math.inf,
    "erfcx(-INFINITY)": math.inf,
    "cyl_bessel_i1(-HUGE_VAL)": -math.inf,
    "sinpi(1e22) + cospi(0.5)": 0,
    "__float2int_rn(NAN)": 0,
    "__double2int_rz(NAN)": -(2**31),
    "(__stcg(y, 2.5), __ldcg(y))": 2.5,
}


@pytest.mark.parametrize("target", TARGETS)
def test_pointers_vectors_and_limits(target):
    if target == "opencl":
        need("opencl")
    body = "double sides[] = {3, 4}; float four = 4, sine, cosine; bool high, low; int quotient;\n"
    for number, text in reversed(list(enumerate(OTHERS))):
        call, plus, rest = text.partition(" + ")  # the rest reads what the call writes
        body += f"y[{number}] = {call};" + (f" y[{number}] += {rest};\n" if plus else "\n")
    work = kernel("work", f"inout float64 y[{len(OTHERS)}]", body, range="1")
    found = run_model(model(routine("f", f"inout float64 y[{len(OTHERS)}] = 0", launch(work))), target)["y"]
    assert dict(zip(OTHERS, found.tolist(), strict=True)) == OTHERS


@pytest.mark.parametrize("call", ["j0(1.0)", "__fadd_ru(1, 2)"])
def test_opencl_says_what_it_lacks(call):
    work = kernel("work", "out float64 y", f"*y = {call};")
    with pytest.raises(MddError, match=f"no counterpart of '{call.partition('(')[0]}'"):
        generate(model(routine("f", "output float64 y", launch(work))), "opencl")


@pytest.mark.parametrize("value", ["y0", "2 * norm", "x + j1", "sqrt(y1)"])
def test_a_functions_name_as_a_value_is_a_missing_parameter(value):
    (problem,) = problems(kernel("work", "out float64 y; float64 x", f"*y = {value};"))
    assert "Add the parameter" in str(problem.fix)
