"""Estimated times, in words."""


def duration(nanoseconds: float) -> str:
    """To two digits."""
    rounded = float(f"{nanoseconds:.2g}")
    size, unit = next(
        ((size, unit) for size, unit in ((1e9, "s"), (1e6, "ms"), (1e3, "µs")) if rounded >= size), (1, "ns")
    )
    return f"{rounded / size:g} {unit}"
