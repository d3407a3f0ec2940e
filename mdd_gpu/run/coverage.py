"""How much of a run the emulator's sanitizer saw."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, fields

from mdd_gpu.run.reports import Record


def _counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}" if count == 1 else f"{count:,} {noun}{'es' if noun.endswith('h') else 's'}"


@dataclass(frozen=True)
class Coverage:
    blocks: int
    watched_blocks: int  # to their end
    cut_blocks: int  # only at their start
    launches: int
    watched_launches: int
    kernels: int
    watched_kernels: int

    @classmethod
    def of(cls, records: Iterable[Record]) -> Coverage | None:
        """Each rank has a record. They run the same kernels, and their own blocks and launches."""
        found = [record for record in records if record["kind"] == "coverage"]
        if not found:
            return None
        combine = {field.name: max if field.name.endswith("kernels") else sum for field in fields(cls)}
        return cls(*(how(record[name] for record in found) for name, how in combine.items()))

    @property
    def is_whole(self) -> bool:
        return self.watched_blocks == self.blocks

    def __str__(self) -> str:
        """Follows "watched"."""
        if self.is_whole:
            return f"every block of {_counted(self.launches, 'launch')}"
        blocks = f"{self.watched_blocks:,} of {_counted(self.blocks, 'block')}"
        if self.cut_blocks:
            blocks += f" and the start of {self.cut_blocks:,} more"
        launches = f"{self.watched_launches:,} of {_counted(self.launches, 'launch')}"
        return f"{blocks}, in {launches} and {self.watched_kernels:,} of {_counted(self.kernels, 'kernel')}"


def verdict(coverage: Coverage | None, *, is_clean: bool) -> str:
    """Oclgrind and compute-sanitizer tell no coverage."""
    if is_clean:
        return "the sanitizer found nothing" + (f"; it watched {coverage}" if coverage else "")
    return f"the sanitizer watched {coverage}" if coverage else ""
