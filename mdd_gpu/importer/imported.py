"""What an import gives, and writing that without the loss of any file."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from mdd_gpu.importer.report import Loop, Report
from mdd_gpu.support.diagnostics import Diagnostic, failure
from mdd_gpu.support.files import backup_path, make_folder, write_atomically


@dataclass(frozen=True)
class Imported:
    model: Path  # within the output folder, as are the `files`
    files: Mapping[Path, bytes]
    report: Report
    warnings: Sequence[Diagnostic]
    originals: Sequence[Path]
    can_run: bool = True

    @property
    def loops(self) -> Sequence[Loop]:
        return self.report.loops


def write(imported: Imported, folder: Path, *, force: bool = False) -> dict[Path, Path]:
    """Writes nothing if a file would be lost. Returns the copy that is kept of each one that it replaces."""
    replaced = []
    for name, content in imported.files.items():
        path = folder / name
        if path.resolve() in imported.originals and path.read_bytes() != content:
            raise failure("file", "the import would replace this original; choose another folder", path)
        if path.exists() and not (path.is_file() and path.read_bytes() == content):
            replaced.append(path)
    if replaced and not force:
        remedy = "choose another folder, or use --force, which keeps it as .bak"
        raise failure("file", f"this file is there already, and differs; {remedy}", replaced[0])
    backups = {path: backup_path(path) for path in replaced}
    for path, backup in backups.items():
        write_atomically(backup, path)
    for name, content in imported.files.items():
        make_folder((folder / name).parent)
        if (folder / name).resolve() not in imported.originals:
            write_atomically(folder / name, content)
    return backups
