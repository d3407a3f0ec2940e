"""Brings edits that were made between the markers of generated files back into the model."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

from mdd_gpu import metamodel as mm
from mdd_gpu.generate import regions
from mdd_gpu.generate.manifest import (
    MANIFEST,
    Manifest,
    file_digest,
    read_if_there,
    read_manifest,
    write_manifest,
)
from mdd_gpu.model.diagnostics import Diagnostic, MddError, failure
from mdd_gpu.model.tree import code_feature, describe, keys


@dataclass(frozen=True)
class BodyEdit:
    element: mm.Element
    feature: str
    text: str


@dataclass(frozen=True)
class Incoming:
    folder: Path
    edits: tuple[BodyEdit, ...]
    warnings: tuple[Diagnostic, ...]
    manifest: Manifest  # as it is to be once the model has the edits

    def acknowledge(self) -> None:
        """Notes that the model has taken the edits, so that later ones on either side are no conflict."""
        write_manifest(self.folder, self.manifest)


def find_edits(application: mm.Application, folder: Path) -> Incoming:
    """Raises if a body has changed on both sides. Formatting alone is no change."""
    manifest = read_manifest(folder)
    if not manifest.files:
        raise failure("file", f"mdd-gpu has generated nothing here: there is no {MANIFEST}", folder)
    found: dict[str, list[tuple[Path, regions.Region]]] = {}
    warnings = []
    for name, frame in manifest.frames.items():
        content = read_if_there(folder / name)
        if content is None or (file_digest(content) in manifest.files[name] and not manifest.synced):
            continue
        outside, inside = regions.split(content, str(folder / name))
        for region in inside:
            if region.key in manifest.synced or regions.digest(region.text) != manifest.bodies.get(
                region.key
            ):
                found.setdefault(region.key, []).append((folder / name, region))
        if regions.digest(outside) != frame:
            message = "it is also edited outside the markers, and the model has no place for that"
            warnings.append(Diagnostic("edited-file", message, "warning", str(folder / name)))
    edits = _reconcile(application, found, manifest) if found else ()
    return Incoming(folder, edits, tuple(warnings), manifest)


def _reconcile(
    application: mm.Application, found: dict[str, list[tuple[Path, regions.Region]]], manifest: Manifest
) -> tuple[BodyEdit, ...]:
    elements = {key: element for element, key in keys(application).items()}
    edits, conflicts = [], []
    for key, ((path, region), *copies) in found.items():
        element, theirs = elements.get(key), regions.digest(region.text)
        feature = code_feature(element) if element else None
        ours = regions.digest(getattr(element, feature.name)) if feature else None
        generated, synced = manifest.bodies.get(key), manifest.synced.get(key)
        if theirs == synced and ours != generated:
            continue  # taken before, and the model has it or has moved on
        if element is None or feature is None:
            problem = f"this was edited, but the model has no {key} now; if you renamed it, undo that"
        elif any(regions.digest(copy.text) != theirs for _, copy in copies):
            problem = (
                f"{describe(element)} is generated more than once, and the copies were edited differently"
            )
        elif ours not in (theirs, generated, synced):
            problem = f"{describe(element)} has changed both here and in the model; make the two agree"
        else:
            edits += [BodyEdit(element, feature.name, region.text)] * (ours != theirs)
            manifest.synced[key] = theirs
            continue
        conflicts.append(Diagnostic("sync-conflict", problem, file=str(path), line=region.line, element=key))
    if conflicts:
        raise MddError(*conflicts)
    return tuple(edits)
