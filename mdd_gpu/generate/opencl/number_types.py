"""Halves, complex numbers and vectors in OpenCL C, which has no classes and no overloading.

Each conversion, operator and function that a model uses becomes a function of its own, named after its types.
They compute what half.h, complex_numbers.h and vector_math.h do, step for step.

    z * 2.0f        mdd_multiply_complex64_float32(z, 2.0f)
"""

from __future__ import annotations

import re
from collections.abc import Collection, Sequence

from mdd_gpu.cfront.types import CType
from mdd_gpu.ir.types import BOOL, COMPLEX64, COMPLEX128, FLOAT16, FLOAT32, FLOAT64, SCALARS, TYPES, Scalar
from mdd_gpu.platforms.opencl.library import counterpart

_BY_CLANG = {row.clang: row for row in TYPES.values()}
SIGNS = {
    **{"+": "add", "-": "subtract", "*": "multiply", "/": "divide", "%": "modulo", "~": "invert", "!": "not"},
    **{"&": "and", "|": "or", "^": "xor", "<<": "shift_left", ">>": "shift_right", "==": "equal"},
    **{"!=": "unequal", "<": "less", "<=": "at_most", ">": "greater", ">=": "at_least"},
}
# What CUDA's functions for halves come to. The others have no counterpart.
_INTRINSICS = {
    **dict.fromkeys(("__float2half", "__float2half_rn", "__double2half", "__half2float"), "+"),
    **dict.fromkeys(
        ("__float2bfloat16", "__float2bfloat16_rn", "__double2bfloat16", "__bfloat162float"), "+"
    ),
    **{"__hadd": "+", "__hsub": "-", "__hmul": "*", "__hdiv": "/", "__hneg": "-", "__habs": "fabs"},
    **{"__hadd_rn": "+", "__hsub_rn": "-", "__hmul_rn": "*", "__hmin": "fmin", "__hmax": "fmax"},
    **{"__heq": "==", "__hlt": "<", "__hle": "<=", "__hgt": ">", "__hge": ">=", "__hisnan": "isnan"},
    **{
        f"h{name}": name for name in ("ceil", "floor", "rint", "trunc", "sqrt", "rsqrt", "sin", "cos", "tanh")
    },
    **{f"h{name}{base}": name + base for name in ("exp", "log") for base in ("", "2", "10")},
}

# The bodies. T is the type of a lane, and Z(...) makes a value of its lanes. `$name` is another of these.
# Complex operands are a and b. For a real one, there is a body whose name says on which side it stands.
_COMPLEX = {
    "real": "return a.x;",
    "imag": "return a.y;",
    "abs": "return hypot(a.x, a.y);",
    "arg": "return atan2(a.y, a.x);",
    "norm": "return a.x * a.x + a.y * a.y;",
    "conj": "return Z(a.x, -a.y);",
    "isnan": "return isnan(a.x) || isnan(a.y);",
    "isinf": "return isinf(a.x) || isinf(a.y);",
    "isfinite": "return isfinite(a.x) && isfinite(a.y);",
    "unary +": "return a;",
    "unary -": "return Z(-a.x, -a.y);",
    "==": "return a.x == b.x && a.y == b.y;",
    "!=": "return a.x != b.x || a.y != b.y;",
    "+": "return Z(a.x + b.x, a.y + b.y);",
    "-": "return Z(a.x - b.x, a.y - b.y);",
    "*": "return Z(a.x * b.x - a.y * b.y, a.x * b.y + a.y * b.x);",
    "+ real": "return Z(a.x + b.x, a.y);",
    "- real": "return Z(a.x - b.x, a.y);",
    "* real": "return Z(a.x * b.x, a.y * b.x);",
    "/ real": "return Z(a.x / b.x, a.y / b.x);",
    "real +": "return Z(a.x + b.x, b.y);",
    "real -": "return Z(a.x - b.x, -b.y);",
    "real *": "return Z(a.x * b.x, a.x * b.y);",
    "/": """if (b.y == 0) return Z(a.x / b.x, a.y / b.x);
    if (fabs(b.x) < fabs(b.y)) a = Z(a.y, -a.x), b = Z(b.y, -b.x);
    const T ratio = b.y / b.x, size = b.x + b.y * ratio;
    return Z((a.x + a.y * ratio) / size, (a.y - a.x * ratio) / size);""",
    "polar": "return Z(a.x * cos(b.x), a.x * sin(b.x));",
    "exp": "return a.y == 0 ? Z(exp(a.x), a.y) : Z(exp(a.x) * cos(a.y), exp(a.x) * sin(a.y));",
    "log": "return Z(log(hypot(a.x, a.y)), atan2(a.y, a.x));",
    "log10": "return Z(log10(hypot(a.x, a.y)), atan2(a.y, a.x) / log((T)10));",
    "sqrt": """if (a.x == 0 && a.y == 0) return Z(0, a.y);
    const T large = sqrt(fabs(a.x) / 2 + hypot(a.x / 2, a.y / 2)), small = fabs(a.y) / large / 2;
    return a.x < 0 ? Z(small, copysign(large, a.y)) : Z(large, copysign(small, a.y));""",
    "pow": """if (b.y != 0 || b.x != floor(b.x) || fabs(b.x) > 100) {
        return a.x == 0 && a.y == 0 && b.x > 0 ? a : $exp($multiply(b, $log(a)));
    }
    Z result = Z(1, 0);
    for (int rest = fabs(b.x); rest; rest /= 2, a = $multiply(a, a)) {
        if (rest % 2) result = $multiply(result, a);
    }
    return b.x < 0 ? $divide(Z(1, 0), result) : result;""",
    "sinh": "return Z(sinh(a.x) * cos(a.y), cosh(a.x) * sin(a.y));",
    "cosh": "return Z(cosh(a.x) * cos(a.y), sinh(a.x) * sin(a.y));",
    "tanh": """const T s = tanh(a.x), t = tan(a.y), c = 1 / cosh(a.x), size = 1 + s * s * t * t;
    return Z(s * (1 + t * t) / size, t * c * c / size);""",
    "sin": "return a = $sinh(Z(a.y, a.x)), Z(a.y, a.x);",
    "cos": "return $cosh(Z(-a.y, a.x));",
    "tan": "return a = $tanh(Z(a.y, a.x)), Z(a.y, a.x);",
}
# What each lane of the result is. Here a, b and c stand for that lane of the operands.
_LESSER, _GREATER = "b < a || a != a ? b : a", "b > a || a != a ? b : a"
_BY_LANE = {
    **{"min": _LESSER, "fminf": _LESSER, "max": _GREATER, "fmaxf": _GREATER, "lerp": "a + c * (b - a)"},
    **{name: f"{name}(a)" for name in ("fabs", "sqrt", "floor", "ceil", "rint")},
    **{"flux": "a + c * b", "antisymmetric": "2 * b - a"},
}
_GEOMETRY = {
    "clamp": "return $min($max(a, b), c);",
    "length": "return sqrt($dot(a, a));",
    "distance": "return $length($subtract(a, b));",
    "normalize": "return $divide(a, ALL($length(a)));",
    "reflect": "return $subtract(a, $multiply(ALL(2 * $dot(b, a)), b));",
    "cross": "return Z(a.y * b.z - a.z * b.y, a.z * b.x - a.x * b.z, a.x * b.y - a.y * b.x);",
}
_BINARY_HELPERS = {"multiply": "*", "divide": "/", "subtract": "-", "min": "min", "max": "max", "dot": "dot"}
_WIDENING = {
    "float16": "return vload_half(0, (const half *)&a.bits);",
    "bfloat16": "return as_float((uint)a.bits << 16);",
}
_NARROWING = {
    "float16": "Z result;\n    vstore_half_rte(a, 0, (half *)&result.bits);\n    return result;",
    "bfloat16": "return Z(isnan(a) ? 0x7fff : (as_uint(a) + 0x7fff + (as_uint(a) >> 16 & 1)) >> 16);",
}


class NoCounterpartError(Exception):
    pass


def row_of(of: CType) -> Scalar | None:
    """Of a value, or of what a reference refers to."""
    of = of.target if of.category == "reference" and of.target else of
    return of.scalar or _BY_CLANG.get(of.unqualified)


def zero(of: Scalar) -> str:
    return f"({of.opencl}){{0}}" if of.header else "0"


def type_definitions(words: Collection[str]) -> list[str]:
    """Of the types among the words that C lacks."""
    found = []
    for row in (row for row in TYPES.values() if row.header and row.opencl in words):
        names = ", ".join(member.name for member in row.members)
        members = f"{row.lane.opencl} {names};" if row.lane else "ushort bits;"
        is_raised = row.lane and row.alignment > row.lane.alignment
        aligned = f" __attribute__((aligned({row.alignment})))" if is_raised else ""
        found.append(f"typedef struct{aligned} {{ {members} }} {row.opencl};")
    return found


def _value(of: Scalar) -> str:
    return "bool" if of is BOOL else of.opencl


def _with_literals(body: str, of: Scalar) -> str:
    """Spells `Z(x, y)`, `Z` and `T`."""
    while (start := body.rfind("Z(")) >= 0:
        end, depth = start + 1, 1
        while depth:
            end += 1
            depth += {"(": 1, ")": -1}.get(body[end], 0)
        body = f"{body[:start]}({of.opencl}){{{body[start + 2 : end]}}}{body[end + 1 :]}"
    return re.sub(r"\bT\b", (of.lane or of).opencl, re.sub(r"\bZ\b", of.opencl, body))


class Helpers:
    """Each method gives the name of a function, or a call of it. `definitions` has callees first."""

    def __init__(self, definitions: dict[str, None]) -> None:
        self.definitions = definitions

    def _define(self, name: str, result: Scalar, taken: Sequence[Scalar], body: str, of: Scalar) -> str:
        parameters = ", ".join(f"{_value(row)} {letter}" for row, letter in zip(taken, "abc", strict=False))
        self.definitions[f"{_value(result)} {name}({parameters}) {{\n    {_with_literals(body, of)}\n}}"] = (
            None
        )
        return name

    def converted(self, value: str, source: Scalar, to: Scalar) -> str:
        if source is to:
            return value
        is_built_in = not (source.header or to.header)
        return f"({_value(to)})({value})" if is_built_in else f"{self.conversion(source, to)}({value})"

    def conversion(self, source: Scalar, to: Scalar) -> str:
        if to.lane and source.lane:
            body = f"return Z({', '.join(f'a.{member.name}' for member in to.members)});"
        elif to.lane:
            lane = self.converted("a", source, to.lane)
            body = f"return Z({', '.join([lane, '0'] if to.category == 'complex' else [lane] * to.lanes)});"
        elif source.is_half and to is FLOAT32:
            body = _WIDENING[source.name]
        elif source.is_half:
            wide = self.converted("a", source, FLOAT32)
            value = (
                f"convert_{to.opencl}_sat({wide})"
                if to.category == "int"
                else self.converted(wide, FLOAT32, to)
            )
            body = f"return {value};"
        elif source is FLOAT32:
            body = _NARROWING[to.name]
        elif source.size <= 2 or (
            to is FLOAT16 and source.category == "int"
        ):  # exact in a float, or too large
            body = f"return {self.converted('a', FLOAT32, to)};"
        else:
            odd = f"as_float(as_uint(cut) | (({source.opencl})cut != a))"
            body = "const float cut = convert_float_rtz(a);  // with an odd last digit, it rounds as a does\n"
            body += f"    return {self.converted(odd, FLOAT32, to)};"
        return self._define(f"mdd_{source.name}_to_{to.name}", to, [source], body, to)

    def construction(self, taken: Sequence[Scalar], result: Scalar) -> str:
        if len(taken) == 1:
            return self.conversion(taken[0], result)
        assert result.lane
        lanes = ", ".join(
            self.converted(name, row, result.lane) for name, row in zip("ab", taken, strict=True)
        )
        name = "_".join([result.opencl, "of", *(row.name for row in taken)])
        return self._define(name, result, taken, f"return Z({lanes});", result)

    def operation(self, what: str, taken: Sequence[Scalar], result: Scalar) -> str:
        """`what` is a sign or the name of a function."""
        what = _INTRINSICS.get(what, what)
        stem = {"+": "as_" + result.name, "-": "negate"}.get(what) if len(taken) == 1 else None
        name = "_".join(["mdd", stem or SIGNS.get(what, what), *dict.fromkeys(row.name for row in taken)])
        name += f"_{taken[-1].name}" if len(taken) > 2 else ""
        of = next((row for row in (result, *taken) if row.lane), None)
        if of is None:
            return self._define(name, result, taken, self._with_halves(what, taken, result), result)
        if of.category == "complex":
            of = COMPLEX128 if FLOAT64 in (row.lane or row for row in (result, *taken)) else COMPLEX64
        body = self._by_parts(what, taken, of)
        return self._define(name, result, taken, body, of)

    def _with_halves(self, what: str, taken: Sequence[Scalar], result: Scalar) -> str:
        if what == "+" and len(taken) == 1:
            return f"return {self.converted('a', taken[0], result)};"
        working = FLOAT64 if FLOAT64 in taken else FLOAT32
        values = [self.converted(name, row, working) for name, row in zip("abc", taken, strict=False)]
        if what in SIGNS:
            value = f" {what} ".join(values) if values[1:] else what + values[0]
        elif what == "flux":
            value = f"{values[0]} + {values[2]} * {values[1]}"
        elif what == "antisymmetric":
            value = f"2 * {values[1]} - {values[0]}"
        elif found := counterpart(what, working.opencl):
            self.definitions.update(dict.fromkeys(found.definitions))
            value = f"{found.name}({', '.join(values)})"
        else:
            raise NoCounterpartError(what)
        return f"return {self.converted(value, working, result) if result.is_half else value};"

    def _by_parts(self, what: str, taken: Sequence[Scalar], of: Scalar) -> str:
        """The operands first become values of the one type."""
        is_complex = of.category == "complex" and what not in ("flux", "antisymmetric")
        body = self._complex(what, taken) if is_complex else self._vector(what, len(taken), of)
        body = re.sub(r"\$(\w+)", lambda call: self._sibling(call[1], of), body)
        if "ALL(" in body and of.lane:
            body = body.replace("ALL(", f"{self.conversion(of.lane, of)}(")
        lines = []
        for name, row in zip("abc", taken, strict=False):
            if row is not of:
                is_factor = what == "flux" and name == "c" and of.category == "complex"
                value = "Z(c, c)" if is_factor else self.converted(name, row, of)
                lines.append(f"Z {name}_ = {value};")
                body = re.sub(rf"\b{name}\b", f"{name}_", body)
        return "\n    ".join([*lines, body])

    def _sibling(self, word: str, of: Scalar) -> str:
        assert of.lane
        taken = [of, of] if word in _BINARY_HELPERS else [of]
        return self.operation(
            _BINARY_HELPERS.get(word, word), taken, of.lane if word in ("dot", "length") else of
        )

    def _complex(self, what: str, taken: Sequence[Scalar]) -> str:
        forms = [f"unary {what}"] if len(taken) == 1 else []
        forms += [f"{what} real"] if not taken[-1].lane else [f"real {what}"] if not taken[0].lane else []
        if body := next((_COMPLEX[form] for form in (*forms, what) if form in _COMPLEX), ""):
            return body
        raise NoCounterpartError(what)

    def _vector(self, what: str, count: int, of: Scalar) -> str:
        assert of.lane

        def lanes(formula: str) -> list[str]:
            return [re.sub(r"\b[abc]\b", rf"\g<0>.{member.name}", formula) for member in of.members]

        if what in ("==", "!="):
            return f"return {(' && ' if what == '==' else ' || ').join(lanes(f'a {what} b'))};"
        if what == "dot":
            return f"return {' + '.join(lanes('a * b'))};"
        if what in _GEOMETRY:
            return _GEOMETRY[what]
        if what in SIGNS:
            formula = f"a {what} b" if count == 2 else f"{what}a"
        elif what == "abs":
            formula = "fabs(a)" if of.lane.category == "float" else "abs(a)"
        elif not (formula := _BY_LANE.get(what, "")):
            raise NoCounterpartError(what)
        return f"return Z({', '.join(lanes(formula))});"

    def edge(self, rule: str, of: Scalar) -> str:
        """Of the inner value, the given one and the distance."""
        return self.operation(rule, [of, of, SCALARS["int32"]], of)

    def update(self, sign: str, left: Scalar, right: Scalar, space: str, *, gives_old: bool = False) -> str:
        """As `a += b`. It takes the address of a."""
        if left.category == "complex":
            working = COMPLEX128 if FLOAT64 in (left.lane, right.lane or right) else left
        elif left.lane or left is right:
            working = left
        else:
            working = FLOAT64 if FLOAT64 in (left, right) else FLOAT32
        value = self.converted(f"{self.operation(sign, [left, right], working)}(old, b)", working, left)
        place = space.strip("_") or "private"
        name = f"mdd_{SIGNS[sign]}_{right.name}_to_{place}_{left.name}" + "_afterwards" * gives_old
        head = f"{_value(left)} {name}({f'{space} {left.opencl}'.lstrip()} *a, {_value(right)} b)"
        ending = f"return *a = {value}, old;" if gives_old else f"return *a = {value};"
        self.definitions[f"{head} {{\n    const {_value(left)} old = *a;\n    {ending}\n}}"] = None
        return name
