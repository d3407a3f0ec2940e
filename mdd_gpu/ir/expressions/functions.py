"""The functions that expressions can call, by how they behave."""

from __future__ import annotations

import math

from mdd_gpu.ir.types import TYPES

# C's, in float64. A result that is not finite is an error. Their last bits differ between libraries, so only
# the host works them out.
ELEMENTARY = {
    **dict.fromkeys(("exp", "exp2", "expm1", "log", "log2", "log10", "log1p", "cbrt", "erf", "erfc"), 1),
    **dict.fromkeys(("sin", "cos", "tan", "asin", "acos", "atan"), 1),
    **dict.fromkeys(("sinh", "cosh", "tanh", "asinh", "acosh", "atanh"), 1),
    **dict.fromkeys(("pow", "atan2", "hypot"), 2),
}
ROUNDINGS = ("floor", "ceil", "round", "trunc")
CASTS = {name: row for name, row in TYPES.items() if not row.lane}
MAKERS = {name: row for name, row in TYPES.items() if row.lane}  # they take a value for each lane
# How many values each takes.
FUNCTIONS = {
    **{"min": 2, "max": 2, "abs": 1, "ceil_div": 2, "sqrt": 1},
    **ELEMENTARY,
    **dict.fromkeys((*ROUNDINGS, *CASTS), 1),
    **{name: row.lanes for name, row in MAKERS.items()},
}
# Any other thing of the same name hides one of these.
NUMBERS = {"pi": math.pi}
