"""A profile as text."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from mdd_gpu.ir.types import format_bytes
from mdd_gpu.run.profiles import Counters, KernelProfile, Profile, TransferProfile


class Cell(NamedTuple):
    text: str
    number: float | None = None  # what it is sorted by


def _count(number: int) -> Cell:
    return Cell(f"{number:,}", number)


def _size(size: int) -> Cell:
    return Cell(format_bytes(size), size)


def _ratio(sectors: int, requests: int) -> Cell:
    return Cell(f"{sectors / requests:.1f}", sectors / requests) if requests else Cell("-", 0)


def _time(seconds: float) -> Cell:
    return Cell(f"{seconds * 1e3:,.3f} ms", seconds)


def counter_cells(counters: Counters) -> dict[str, Cell]:
    return {
        "read": _size(counters.bytes_read),
        "written": _size(counters.bytes_written),
        "sectors/read": _ratio(counters.read_sectors, counters.read_requests),
        "sectors/write": _ratio(counters.write_sectors, counters.write_requests),
        "bank conflicts": _count(counters.bank_conflicts),
    }


def kernel_cells(kernel: KernelProfile) -> dict[str, Cell]:
    cells = {"launches": _count(kernel.launches)}
    if counters := kernel.counters:
        cells |= {**counter_cells(counters), "barriers": _count(counters.barriers)}
    if kernel.seconds is not None:
        cells |= {"GPU time": _time(kernel.seconds), "each": _time(kernel.seconds / kernel.launches)}
    return cells


def transfer_cells(transfer: TransferProfile) -> dict[str, Cell]:
    cells = {
        "direction": Cell(transfer.direction),
        "copies": _count(transfer.copies),
        "bytes": _size(transfer.bytes),
    }
    return cells if transfer.seconds is None else {**cells, "GPU time": _time(transfer.seconds)}


def _texts(cells: dict[str, Cell]) -> dict[str, str]:
    return {name: cell.text for name, cell in cells.items()}


def kernel_summary(kernel: KernelProfile) -> tuple[tuple[str, str], ...]:
    """Labels and values for a node of the diagram. What does not apply is left out."""
    figures = _texts(kernel_cells(kernel))
    if not (counters := kernel.counters):
        return tuple(figures.items())
    rows = {
        "launches": figures["launches"],
        "read · written": f"{figures['read']} · {figures['written']}",
        "sectors a request": f"{figures['sectors/read']} · {figures['sectors/write']}",
        "bank conflicts": figures["bank conflicts"] * bool(counters.shared_requests),
        "barriers": figures["barriers"] * bool(counters.barriers),
    }
    return tuple(row for row in rows.items() if row[1])


def transfer_summary(transfer: TransferProfile) -> str:
    time = "" if transfer.seconds is None else f", {_time(transfer.seconds).text}"
    times = f"{transfer.copies:,} × " * (transfer.copies > 1)
    return f"{times}{format_bytes(transfer.bytes / transfer.copies)}{time}"


def _table(rows: Sequence[dict[str, str]]) -> list[str]:
    if not rows:
        return []
    lines = [list(rows[0]), *(list(row.values()) for row in rows)]
    first, *widths = (max(map(len, column)) for column in zip(*lines, strict=True))
    return ["", *("  ".join([line[0].ljust(first), *map(str.rjust, line[1:], widths)]) for line in lines)]


def profile_text(profile: Profile) -> str:
    title = (
        "Counted on the emulator, which cannot tell a GPU's time."
        if profile.is_counted
        else "Timed on the GPU."
    )
    kernels = _table([{"kernel": each.name, **_texts(kernel_cells(each))} for each in profile.kernels])
    transfers = _table(
        [{"transfer": each.name, **_texts(transfer_cells(each))} for each in profile.transfers]
    )
    return "\n".join([title, *kernels, *transfers])


def line_summary(counters: Counters) -> str:
    """For the margin beside a line of a body."""
    words = []
    if counters.bytes_read:
        words.append(f"{format_bytes(counters.bytes_read)} read")
    if counters.bytes_written:
        words.append(f"{format_bytes(counters.bytes_written)} written")
    if requests := counters.read_requests + counters.write_requests:
        words.append(f"{_ratio(counters.read_sectors + counters.write_sectors, requests).text} sectors")
    if counters.shared_requests:
        words.append(f"{counters.bank_conflicts:,} bank conflicts")
    return " · ".join(words)
