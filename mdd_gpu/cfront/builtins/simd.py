"""The intrinsics that work on the bytes or halves of a word, and the three-way minima and maxima."""

from __future__ import annotations

from collections.abc import Iterator

from mdd_gpu.cfront.builtins.rows import Builtin

_PART_TYPES = {
    (8, "s"): "signed char",
    (8, "u"): "unsigned char",
    (16, "s"): "short",
    (16, "u"): "unsigned short",
}
_COMPARISONS = {"ge": ">=", "gt": ">", "le": "<=", "lt": "<"}


def _by_parts(name: str, bits: int, sign: str, value: str, *, is_sum: bool = False) -> Builtin:
    """In `value`, x, y and z are the parts of the arguments a, b and c."""
    words = {word: part for word, part in zip("abc", "xyz", strict=True) if part in value.replace("max", "")}
    parts = ", ".join(f"{part} = ({_PART_TYPES[bits, sign]})({word} >> bit)" for word, part in words.items())
    step = f"result += {value};" if is_sum else f"result |= (({value}) & {2**bits - 1:#x}u) << bit;"
    body = f"""unsigned result = 0;
for (int bit = 0; bit < 32; bit += {bits}) {{
    const int {parts};
    {step}
}}
return result;"""
    return Builtin(f"unsigned {name}({', '.join(f'unsigned {word}' for word in words)})", body)


def _simd(bits: int) -> Iterator[Builtin]:
    def row(name: str, sign: str, value: str) -> Builtin:
        return _by_parts(f"__v{name}{32 // bits}", bits, sign, value, is_sum=name.startswith("sad"))

    half = 2 ** (bits - 1)
    for name, value in {"abs": "x < 0 ? -x : x", "neg": "-x", "add": "x + y", "sub": "x - y"}.items():
        yield row(name, "s", value)
        yield row(f"{name}ss", "s", f"min(max({value}, {-half}), {half - 1})")
    yield row("addus", "u", f"min(x + y, {2 * half - 1})")
    yield row("subus", "u", "max(x - y, 0)")
    yield row("haddu", "u", "(x + y) >> 1")
    for name, test in {"eq": "==", "ne": "!="}.items():
        yield row(f"cmp{name}", "u", f"-(x {test} y)")
        yield row(f"set{name}", "u", f"x {test} y")
    for sign in "su":
        yield row(f"avg{sign}", sign, "(x + y + (x + y >= 0)) >> 1")
        yield row(f"max{sign}", sign, "max(x, y)")
        yield row(f"min{sign}", sign, "min(x, y)")
        yield row(f"absdiff{sign}", sign, "max(x - y, y - x)")
        yield row(f"sad{sign}", sign, "max(x - y, y - x)")
        for name, test in _COMPARISONS.items():
            yield row(f"cmp{name}{sign}", sign, f"-(x {test} y)")
            yield row(f"set{name}{sign}", sign, f"x {test} y")


def _for_words_and_halves(stem: str, sign: str, value: str, ending: str = "") -> Iterator[Builtin]:
    """`P` in the value is the type of a part."""
    of = "int" if sign == "s" else "unsigned"
    parameters = ", ".join(f"{of} {part}" for part in "xyz" if part in value.replace("max", ""))
    yield Builtin(f"{of} __vi{stem}_{sign}32{ending}({parameters})", value.replace("P", of))
    yield _by_parts(
        f"__vi{stem}_{sign}16x2{ending}", 16, sign, value.replace("(P)", f"(int)({_PART_TYPES[16, sign]})")
    )


def _extremes(name: str, test: str) -> Iterator[Builtin]:
    of_three = {f"{name}3": f"{name}({name}(x, y), z)", f"add{name}": f"{name}((P)((unsigned)x + y), z)"}
    for stem, value in {name: f"{name}(x, y)", **of_three}.items():
        yield from _for_words_and_halves(stem, "s", f"max({value}, 0)", "_relu")
    for sign, of in {"s": "int", "u": "unsigned"}.items():
        for stem, value in of_three.items():
            yield from _for_words_and_halves(stem, sign, value)
        body = f"*is_a = a {test} b;\nreturn {name}(a, b);"
        yield Builtin(f"{of} __vib{name}_{sign}32({of} a, {of} b, bool *is_a)", body)
        half = _PART_TYPES[16, sign]
        yield Builtin(
            f"unsigned __vib{name}_{sign}16x2(unsigned a, unsigned b, bool *high_is_a, bool *low_is_a)",
            f"*high_is_a = ({half})(a >> 16) {test} ({half})(b >> 16);\n"
            f"*low_is_a = ({half})a {test} ({half})b;\nreturn __v{name}{sign}2(a, b);",
        )


def _dot_product(name: str, bits: int, b_lanes: str) -> Iterator[Builtin]:
    """Of the parts of a, which have so many bits, with some bytes of b."""
    for sign, of, u in (("s", "int", ""), ("u", "unsigned", "u")):
        packed, of_vectors = [], []
        for position, lane in enumerate(b_lanes):
            part = f"({_PART_TYPES[bits, sign]})(a >> {bits * position})"
            packed.append(f"{part} * ({_PART_TYPES[8, sign]})(b >> {8 * 'xyzw'.index(lane)})")
            of_vectors.append(f"a.{'xyzw'[position]} * b.{lane}")
        vector = f"{u}char4" if bits == 8 else f"{u}short2"
        for operands, products in ((f"{of} a, {of} b", packed), (f"{vector} a, {u}char4 b", of_vectors)):
            body = f"({of})((unsigned)c + {' + '.join(products)})"
            yield Builtin(f"{of} {name}({operands}, {of} c)", body)


ROWS = [
    *_simd(8),
    *_simd(16),
    *_extremes("max", ">="),
    *_extremes("min", "<="),
    *_dot_product("__dp4a", 8, "xyzw"),
    *_dot_product("__dp2a_lo", 16, "xy"),
    *_dot_product("__dp2a_hi", 16, "zw"),
]
