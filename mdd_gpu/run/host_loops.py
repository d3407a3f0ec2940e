"""What an imported program tells of the loops that ran on the host."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from mdd_gpu.support.diagnostics import Diagnostic
from mdd_gpu.support.durations import duration

_MOST_LISTED = 5


@dataclass(frozen=True)
class UnpaidLoop:
    """One that would have lost on the device. The times are estimates for one of its largest calls."""

    place: str
    calls: int
    host_nanoseconds: float
    device_nanoseconds: float
    copy_nanoseconds: float


def _times(count: int) -> str:
    return f"{count:,} time{'s' * (count > 1)}"


def declined_loops(entries: Iterable[tuple[str, str, int]]) -> tuple[Diagnostic, ...]:
    """An entry has FILE:LINE, a cause, and how often that held. Each loop gets one warning."""
    causes: dict[str, list[str]] = {}
    for place, cause, count in entries:
        causes.setdefault(place, []).append(f"{_times(count)}: {cause}")
    return tuple(
        Diagnostic("on-host", f"the loop at {place} ran on the host {'; and '.join(texts)}", "warning")
        for place, texts in causes.items()
    )


def unpaid_lines(loops: Sequence[UnpaidLoop]) -> Iterator[str]:
    """Those that took longest come first."""
    if not loops:
        return
    yield (
        f"{len(loops)} loop{'s' * (len(loops) > 1)} ran on the host where a kernel would not pay, "
        "by assumed costs; MDD_OFFLOAD=always runs every kernel"
    )
    for loop in sorted(loops, key=lambda loop: -loop.calls * loop.host_nanoseconds)[:_MOST_LISTED]:
        copies = f" and {duration(loop.copy_nanoseconds)} of copies" if loop.copy_nanoseconds else ""
        yield (
            f"    {loop.place}, {_times(loop.calls)}: a call of {duration(loop.host_nanoseconds)} "
            f"would take {duration(loop.device_nanoseconds)}{copies}"
        )
    if len(loops) > _MOST_LISTED:
        yield f"    and {len(loops) - _MOST_LISTED} shorter"
