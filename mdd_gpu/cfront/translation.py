"""Parses one source file with libclang."""

from __future__ import annotations

import ctypes
import gc
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

from clang import cindex

from mdd_gpu.cfront.libclang import call
from mdd_gpu.cfront.syntax import Location, Parsed, Syntax
from mdd_gpu.support.diagnostics import failure

_KEEP_GOING = 0x200  # of CXTranslationUnit_Flags


@contextmanager
def many_nodes() -> Iterator[None]:
    """Pauses the garbage collector, which would search large trees again and again, and find no cycles."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


class Complaint(NamedTuple):
    """An error or a warning of clang's."""

    message: str
    location: Location
    is_in_system_header: bool
    is_error: bool
    is_fatal: bool
    notes: Iterator[Complaint]  # made only when they are read, since a failed call can have hundreds


class Translation:
    def __init__(
        self,
        file: str,
        flags: Sequence[str],
        source: str | None = None,
        *,
        notes_skipped: bool = False,
        keeps_going: bool = False,
    ) -> None:
        """With `source`, the file need not exist. `notes_skipped` makes `skipped` work, and takes time.

        `keeps_going` reads on after a header that is not found.
        """
        unsaved = [] if source is None else [(file, source.encode(errors="replace"))]
        options = cindex.TranslationUnit.PARSE_DETAILED_PROCESSING_RECORD if notes_skipped else 0
        options |= _KEEP_GOING if keeps_going else 0
        try:
            unit = cindex.Index.create().parse(
                os.fsencode(file), list(map(os.fsencode, flags)), unsaved, options
            )
        except cindex.TranslationUnitLoadError:
            raise failure("c", "libclang cannot read this file", file) from None
        self._unit, self._parsed, self._handle = unit, Parsed(unit), ctypes.cast(unit.obj, ctypes.c_void_p)
        self.root = Syntax(call.getTranslationUnitCursor(self._handle), self._parsed)

    def complaints(self) -> Iterator[Complaint]:
        return map(self._complaint, self._unit.diagnostics)

    def _complaint(self, diagnostic: Any) -> Complaint:
        return Complaint(
            diagnostic.spelling,
            self._parsed.locate(diagnostic.location),
            bool(diagnostic.location.is_in_system_header),
            is_error=diagnostic.severity >= cindex.Diagnostic.Error,
            is_fatal=diagnostic.severity >= cindex.Diagnostic.Fatal,
            notes=map(self._complaint, diagnostic.children),
        )

    def own_inclusions(self) -> Iterator[tuple[Location, str]]:
        """Where each header that is not the system's is included, and its file."""
        for inclusion in self._unit.get_includes():
            # Only what the bindings have already read of this place is valid, so `locate` cannot be used.
            place, header = inclusion.location, inclusion.include.name
            if place.file and not self._unit.get_location(header, 0).is_in_system_header:
                yield Location(place.file.name, place.line, place.column, place.offset), header

    def skipped(self) -> Iterator[tuple[Location, Location]]:
        """The start and end of each part that the preprocessor has left out."""
        found = call.getAllSkippedRanges(self._handle).contents
        for part in found.ranges[: found.count]:
            yield self._parsed.locate(call.getRangeStart(part)), self._parsed.locate(call.getRangeEnd(part))
