"""The small language of shapes, counts, conditions and arguments. Parsed into trees, never `eval`ed."""

from mdd_gpu.ir.expressions.algebra import difference, is_multiple
from mdd_gpu.ir.expressions.divisions import is_nearly_always_zero, with_real_divisions
from mdd_gpu.ir.expressions.evaluation import constant, evaluate
from mdd_gpu.ir.expressions.functions import CASTS, ELEMENTARY, FUNCTIONS, MAKERS
from mdd_gpu.ir.expressions.nodes import (
    INVALID,
    Apply,
    Convert,
    Expr,
    ExpressionError,
    Literal,
    Name,
    Operation,
    is_loaded,
    is_valid,
    lanes_of,
    names_in,
    parts_of,
    product,
    substitute,
)
from mdd_gpu.ir.expressions.parsing import end_of_c_cast, parse, parse_list
from mdd_gpu.ir.expressions.printing import Printer, show, show_list
from mdd_gpu.ir.expressions.typing import (
    UnknownNameError,
    can_fail,
    convert,
    is_rounding,
    may_overflow,
    resolve,
    simplify,
    type_of,
    with_meanings,
)

__all__ = [
    "CASTS",
    "ELEMENTARY",
    "FUNCTIONS",
    "INVALID",
    "MAKERS",
    "Apply",
    "Convert",
    "Expr",
    "ExpressionError",
    "Literal",
    "Name",
    "Operation",
    "Printer",
    "UnknownNameError",
    "can_fail",
    "constant",
    "convert",
    "difference",
    "end_of_c_cast",
    "evaluate",
    "is_loaded",
    "is_multiple",
    "is_nearly_always_zero",
    "is_rounding",
    "is_valid",
    "lanes_of",
    "may_overflow",
    "names_in",
    "parse",
    "parse_list",
    "parts_of",
    "product",
    "resolve",
    "show",
    "show_list",
    "simplify",
    "substitute",
    "type_of",
    "with_meanings",
    "with_real_divisions",
]
