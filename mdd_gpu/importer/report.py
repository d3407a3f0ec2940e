"""The porting report: what it holds, how it reads, and its file beside the model."""

from __future__ import annotations

import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from mdd_gpu.model.loading import read_bytes
from mdd_gpu.support.diagnostics import failure

_FORMAT = 2  # which added the summary, and the verdicts for CUDA
REGROUP = "--regroup"  # starts the advice for a loop that only its order keeps on the host


@dataclass(frozen=True)
class Worth:
    parallel_size: str
    operations_per_byte: float | None  # None if loops inside the kernel make it more
    is_coalesced: bool
    operations: str = ""  # of one call; a number, or a formula
    # By the costs that are assumed of a GPU, with the arrays already there:
    pays_from: int | None = None  # operations; None if it has too few threads ever to pay
    can_pay: bool = True  # False if it is too small at any size that it can have


@dataclass(frozen=True)
class Loop:
    file: str
    line: int
    verdict: str
    reason: str
    legal: bool | None = None
    routine: str = ""  # of the model
    worth: Worth | None = None
    advice: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Report:
    loops: Sequence[Loop]
    sources: Mapping[str, str]  # as they were imported, so that the lines still fit after an edit
    summary: str = ""


def path_beside(model: Path) -> Path:
    return model.with_suffix(".report.json")


def as_json(loops: Sequence[Loop], **more: object) -> str:
    return json.dumps({"loops": [asdict(each) for each in loops], **more}, indent=2) + "\n"


def dumps(report: Report) -> bytes:
    return as_json(report.loops, format=_FORMAT, sources=report.sources, summary=report.summary).encode()


def load(path: Path) -> Report:
    try:
        content = json.loads(read_bytes(path))
        if content["format"] not in range(1, _FORMAT + 1):
            raise failure("file", "another version of mdd-gpu wrote this report", path)
        sources = {name: _typed(text, str) for name, text in content["sources"].items()}
        loops = [_loop(each) for each in _typed(content["loops"], list)]
        return Report(loops, sources, _typed(content.get("summary") or summary(loops), str))
    except json.JSONDecodeError as error:
        raise failure("file", f"the report is not JSON: {error.msg}", path, error.lineno) from None
    except (AttributeError, KeyError, RecursionError, TypeError, ValueError):
        raise failure("file", "this is no porting report; import the program again", path) from None


def _typed(value: Any, *kinds: type) -> Any:
    if not isinstance(value, kinds):
        raise TypeError(value)
    return value


def _loop(entry: dict[str, Any]) -> Loop:
    loop = Loop(**{**entry, "worth": Worth(**entry["worth"]) if entry["worth"] else None})
    remarks = _typed(loop.advice, list) + _typed(loop.warnings, list)
    for text in (loop.file, loop.verdict, loop.reason, loop.routine, *remarks):
        _typed(text, str)
    _typed(loop.line, int)
    _typed(loop.worth and loop.worth.operations_per_byte, float, int, type(None))
    _typed(loop.worth and loop.worth.pays_from, int, type(None))
    return loop


def describe(loop: Loop) -> Iterator[str]:
    """What follows the reason."""
    if worth := loop.worth:
        intensity = worth.operations_per_byte
        work = "" if intensity is None else f", {intensity:g} operations a byte copied"
        yield f"{worth.parallel_size} in parallel{work}, {'not ' * (not worth.is_coalesced)}coalesced"
        if worth.can_pay and worth.pays_from is not None:
            least = f"a GPU pays from {worth.pays_from:,} (assumed costs)"
            yield f"about {worth.operations} operations a call; {least}"
    yield from (f"advice: {each}" for each in loop.advice)


def summary(loops: Sequence[Loop]) -> str:
    parallel = sum(each.verdict in ("kernel", "stencil") for each in loops)
    text = f"{parallel} of {len(loops)} loops run in parallel on the device"
    if small := sum(bool(each.worth and not each.worth.can_pay) for each in loops):
        text += f"; {small} of their kernels would not pay, and {'is' if small == 1 else 'are'} left out"
    if ordered := sum(any(text.startswith(REGROUP) for text in each.advice) for each in loops):
        text += f"; {ordered} more could with {REGROUP}, which changes the rounding of sums"
    return text


def as_text(report: Report) -> str:
    lines = []
    for loop in report.loops:
        lines.append(f"{loop.file}:{loop.line}: {loop.verdict}: {loop.reason}")
        lines += (f"    {each}" for each in describe(loop))
    return "\n".join([*lines, report.summary])
