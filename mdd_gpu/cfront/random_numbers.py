"""The random numbers of bodies, on the host and the device. runtime/common/random.h defines them."""

from __future__ import annotations

from collections.abc import Container

_COUNTERS = "unsigned long long seed, unsigned long long counter"
# The type of each one's result, and the parameters that it must be given.
_SIGNATURES = {
    "random_bits": ("uint64_t", _COUNTERS),
    "random_uniform": ("double", _COUNTERS),
    "random_uniformf": ("float", _COUNTERS),
    "random_normal": ("double", _COUNTERS),
    "random_normalf": ("float", _COUNTERS),
    "random_integer": ("int64_t", f"long long low, long long high, {_COUNTERS}"),
}
RANDOM_FUNCTIONS = frozenset(_SIGNATURES)
_IF_ANY_IS_REAL = "template <class... A, class = char[(__is_floating_point(A) || ...) ? 1 : -1]>"


def takes_draw(name: str, arguments: int) -> bool:
    """Whether a call gives the last counter, which may be left out."""
    return arguments > _SIGNATURES[name][1].count(",") + 1


def random_declarations(taken: Container[str] = ()) -> str:
    """Without the names that the user's own headers have taken.

    A real number is refused, and not converted: `random_uniform(-1.0, 1.0)` means a range.
    """
    lines = []
    for name, (result, required) in _SIGNATURES.items():
        if name not in taken:
            words = ", ".join(parameter.split()[-1] for parameter in required.split(","))
            refusal = f'__attribute__((unavailable("it takes integers, as {name}({words})")))'
            lines += [
                f"{result} {name}({required});",
                f"{result} {name}({required}, unsigned long long draw);",
                f"{_IF_ANY_IS_REAL} {result} {name}(A...) {refusal};",
            ]
    return " ".join(lines) + "\n"
