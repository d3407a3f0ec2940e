"""What `--profile` found, and advice from it."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict, dataclass
from typing import Any

from mdd_gpu.run.reports import Locator, Record
from mdd_gpu.support.diagnostics import Diagnostic

# Advice is for a line that needs this many times the least, and for this share of its kernel's work.
_BAD_RATIO, _NOTABLE_SHARE = 2, 0.1


@dataclass(frozen=True)
class Counters:
    """A request is one access by one warp. Atomics count as reads and as writes."""

    threads: int = 0
    bytes_read: int = 0
    bytes_written: int = 0
    read_requests: int = 0
    read_sectors: int = 0
    write_requests: int = 0
    write_sectors: int = 0
    shared_requests: int = 0
    bank_conflicts: int = 0  # passes beyond the least that a request needs
    barriers: int = 0  # once for a block

    @property
    def work(self) -> int:
        """The sectors of global memory and the passes over shared memory."""
        return self.read_sectors + self.write_sectors + self.shared_requests + self.bank_conflicts


@dataclass(frozen=True)
class KernelProfile:
    name: str
    key: str
    launches: int
    counters: Counters | None = None  # on the emulator
    seconds: float | None = None  # on a GPU


@dataclass(frozen=True)
class TransferProfile:
    name: str
    key: str
    direction: str
    copies: int
    bytes: int
    seconds: float | None = None  # on a GPU


@dataclass(frozen=True)
class LineProfile:
    """The accesses of one line of a body, over all the kernels that run it."""

    key: str  # of the kernel or function
    line: int
    counters: Counters


@dataclass(frozen=True)
class Profile:
    kernels: tuple[KernelProfile, ...]
    transfers: tuple[TransferProfile, ...]
    advice: tuple[Diagnostic, ...] = ()
    is_counted: bool = True  # by the emulator, or else timed on a GPU
    lines: tuple[LineProfile, ...] = ()

    def statistics(self) -> dict[str, Any]:
        """What it adds to `--stats`."""
        counted = [kernel.counters for kernel in self.kernels if kernel.counters]
        totals = {
            "global_bytes_read": sum(each.bytes_read for each in counted),
            "global_bytes_written": sum(each.bytes_written for each in counted),
        }
        lists = {"kernels": list(map(_flat, self.kernels)), "transfers": list(map(_flat, self.transfers))}
        return {**totals, **lists} if self.is_counted else lists


def _flat(part: KernelProfile | TransferProfile) -> dict[str, object]:
    fields = asdict(part)
    fields |= fields.pop("counters", None) or {}
    return {name: value for name, value in fields.items() if value is not None and name != "key"}


def counted(records: Sequence[Record], locator: Locator) -> Profile:
    """From the emulator. Python's copies are told apart only by the probe, whose times are dropped here."""
    totals: dict[tuple[str, str], Counter[str]] = defaultdict(Counter)
    accesses: dict[tuple[str, str], list[Record]] = defaultdict(list)
    for record in records:
        if record["kind"] == "kernel":
            name, key = locator.kernel(record["name"])
            kernel = (name + _template_arguments(record["signature"]), key)
            totals[kernel].update({field: record[field] for field in ("launches", "threads", "barriers")})
        elif record["kind"] == "access":
            totals[kernel].update(_counts(record))
            accesses[kernel].append(record)
    kernels = tuple(
        KernelProfile(*each, sums.pop("launches"), Counters(**sums)) for each, sums in totals.items()
    )
    copies = [each for each in records if each["kind"] == "timing" and each.get("direction")]
    copies = copies or [each for each in records if each["kind"] == "transfer"]
    # The kernels that stand for Thrust's are the emulator's, and a GPU runs others.
    own = (found for (name, _), found in accesses.items() if not name.startswith("thrust::"))
    advice = (each for found in own for each in _advice(found, locator))
    transfers = _transfers(copies, locator, is_timed=False)
    return Profile(kernels, transfers, tuple(dict.fromkeys(advice)), lines=_lines(records, locator))


def _lines(records: Iterable[Record], locator: Locator) -> tuple[LineProfile, ...]:
    totals: dict[tuple[str, int], Counter[str]] = defaultdict(Counter)
    for record in records:
        if record["kind"] == "access":
            place = locator.locate(record["places"], Diagnostic("", ""))
            if place.body_line:
                totals[place.element, place.body_line].update(_counts(record))
    return tuple(LineProfile(key, line, Counters(**sums)) for (key, line), sums in sorted(totals.items()))


def timed(records: Iterable[Record], locator: Locator) -> Profile:
    timings = [each for each in records if each["kind"] == "timing"]
    totals: dict[tuple[str, str], Counter[str]] = defaultdict(Counter)
    for each in timings:
        if each.get("kernel"):
            totals[locator.kernel(each["kernel"])].update(calls=each["calls"], time=each["nanoseconds"])
    kernels = (KernelProfile(*each, sums["calls"], None, sums["time"] / 1e9) for each, sums in totals.items())
    copies = _transfers((each for each in timings if each.get("direction")), locator, is_timed=True)
    return Profile(tuple(kernels), copies, is_counted=False)


def _template_arguments(signature: str) -> str:
    """gcc ends a signature with `[with T = int; int N = 4]`, and clang with `[T = int, N = 4]`."""
    match = re.search(r" \[(with )?(.* = .*)\]$", signature)
    if not match:
        return ""
    bindings = [
        each for each in match[2].split("; " if match[1] else ", ") if not each.startswith("size_t = ")
    ]
    return f"<{', '.join(each.rpartition(' = ')[2] for each in bindings)}>" if bindings else ""


def _counts(access: Record) -> dict[str, int]:
    if access["is_shared"]:
        return {"shared_requests": access["requests"], "bank_conflicts": access["conflicts"]}
    counts = {}
    for flag, total, prefix in (("reads", "bytes_read", "read"), ("writes", "bytes_written", "write")):
        if access[flag]:
            counts[total] = access["bytes"]
            counts |= {f"{prefix}_{field}": access[field] for field in ("requests", "sectors")}
    return counts


def _transfers(records: Iterable[Record], locator: Locator, *, is_timed: bool) -> tuple[TransferProfile, ...]:
    totals: dict[tuple[str, str, str], Counter[str]] = defaultdict(Counter)
    for each in records:
        key = locator.locate(each["places"], Diagnostic("", "")).element
        sums = totals[locator.name(each["places"]), key, each["direction"]]
        sums.update({field: each.get(field, 0) for field in ("calls", "bytes", "nanoseconds")})
    return tuple(
        TransferProfile(*label, sums["calls"], sums["bytes"], sums["nanoseconds"] / 1e9 if is_timed else None)
        for label, sums in totals.items()
    )


def _advice(accesses: Sequence[Record], locator: Locator) -> Iterator[Diagnostic]:
    """An array that a line uses both well and badly is judged by the bad use."""
    work = Counter[bool]()
    bad: dict[tuple[str, str, bool, bool], list[Record]] = defaultdict(list)
    for each in accesses:
        each["least"] = each["passes"] + each["least_sectors"]
        each["cost"] = each["passes"] + each["conflicts"] + each["sectors"]
        work[each["is_shared"]] += each["cost"]
        if each["is_texture"]:  # its cache is made for reads that are scattered nearby
            continue
        if each["cost"] >= _BAD_RATIO * each["least"] and (
            each["is_shared"] or each["cost"] > 2 * each["requests"]
        ):
            bad[locator.name(each["places"]), each["name"], each["is_shared"], each["writes"]].append(each)
    for (_, name, is_shared, writes), group in bad.items():
        cost, least, requests = (
            sum(each[field] for each in group) for field in ("cost", "least", "requests")
        )
        if cost < _NOTABLE_SHARE * work[is_shared]:
            continue
        subject = ("writes to " if writes else "reads of ") + (
            name or f"{'shared' if is_shared else 'global'} memory"
        )
        if is_shared:
            code = "bank-conflict"
            message = (
                f"{subject} have {cost / least:.3g}-way bank conflicts. Let neighbouring threads use "
                "neighbouring words, or give each row one more element"
            )
        else:
            code = "uncoalesced"
            message = (
                f"{subject} are not coalesced: a warp touches {cost / requests:.3g} sectors where "
                f"{least / requests:.3g} would do. Let threads that are neighbours in x use neighbouring "
                "elements, or reorder them in shared memory"
            )
        yield locator.locate(group[0]["places"], Diagnostic(code, message, "warning"))
