"""What the card of a sort or an indexed step shows in place of a body."""

from __future__ import annotations

from mdd_gpu import metamodel as mm

_SIGNS = {"sum": "+=", "product": "*=", "bitAnd": "&=", "bitOr": "|=", "bitXor": "^="}


def indexed_lines(kernel: mm.Element | None) -> list[str]:
    """In the names of its ports. None for another kind, or while it lacks some."""
    names = [port.name for port in kernel.ports] if isinstance(kernel, mm.Kernel) else []
    skipping = "  // if in range" if getattr(kernel, "skipOutside", False) else ""
    match kernel, names:
        case mm.Sort() as sort, [keys, *_]:
            order = f", order in {sort.permutation.strip()}" if sort.permutation.strip() else ""
            return [f"// {'descending' if sort.descending else 'ascending'} by {keys}{order}"]
        case mm.Gather(), [index, table, result]:
            return [f"{result} = {table}[{index}]{skipping}"]
        case mm.Scatter(), [index, values, table]:
            return [f"{table}[{index}] = {values}{skipping}"]
        case mm.Histogram(), [bins, counts]:
            return [f"{counts}[{bins}] += 1{skipping}"]
        case mm.ReduceByIndex() as step, [index, values, totals]:
            total, operator = f"{totals}[{index}]", step.operator.name
            change = (
                f"{_SIGNS[operator]} {values}" if operator in _SIGNS else f"= {operator}({total}, {values})"
            )
            return [f"{total} {change}{skipping}"]
        case mm.ReduceByKey() as step, [keys, values, _, totals]:
            return [f"{totals} = {step.operator.name}({values}) for each of {keys}"]
        case mm.ReduceBySegment() as step, [offsets, values, totals]:
            return [f"{totals}[i] = {step.operator.name}({values}[{offsets}[i] : {offsets}[i + 1]])"]
    return []
