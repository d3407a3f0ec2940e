"""A profile as text."""

from __future__ import annotations

from collections.abc import Sequence

from mdd_gpu.ir.types import format_bytes
from mdd_gpu.run.profiles import KernelProfile, Profile, TransferProfile


def _ratio(sectors: int, requests: int) -> str:
    return f"{sectors / requests:.1f}" if requests else "-"


def _time(seconds: float) -> str:
    return f"{seconds * 1e3:,.3f} ms"


def kernel_figures(kernel: KernelProfile) -> dict[str, str]:
    figures = {"launches": f"{kernel.launches:,}"}
    if counters := kernel.counters:
        figures |= {
            "read": format_bytes(counters.bytes_read),
            "written": format_bytes(counters.bytes_written),
            "sectors/read": _ratio(counters.read_sectors, counters.read_requests),
            "sectors/write": _ratio(counters.write_sectors, counters.write_requests),
            "bank conflicts": f"{counters.bank_conflicts:,}",
            "barriers": f"{counters.barriers:,}",
        }
    if kernel.seconds is not None:
        figures |= {"GPU time": _time(kernel.seconds), "each": _time(kernel.seconds / kernel.launches)}
    return figures


def transfer_figures(transfer: TransferProfile) -> dict[str, str]:
    figures = {
        "direction": transfer.direction,
        "copies": f"{transfer.copies:,}",
        "bytes": format_bytes(transfer.bytes),
    }
    return figures if transfer.seconds is None else {**figures, "GPU time": _time(transfer.seconds)}


def kernel_summary(kernel: KernelProfile) -> tuple[tuple[str, str], ...]:
    """Labels and values for a node of the diagram. What does not apply is left out."""
    figures = kernel_figures(kernel)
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
    time = "" if transfer.seconds is None else f", {_time(transfer.seconds)}"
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
    kernels = _table([{"kernel": each.name, **kernel_figures(each)} for each in profile.kernels])
    transfers = _table([{"transfer": each.name, **transfer_figures(each)} for each in profile.transfers])
    return "\n".join([title, *kernels, *transfers])
