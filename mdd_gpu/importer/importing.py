"""The whole way from C and C++ files to a model, its host files and the report."""

from __future__ import annotations

import sys
from collections.abc import Mapping, Sequence
from pathlib import Path

from mdd_gpu import metamodel as mm
from mdd_gpu.checks import check
from mdd_gpu.checks.imported_calls import SOURCE
from mdd_gpu.checks.imported_edits import mark_as_imported
from mdd_gpu.importer import report
from mdd_gpu.importer.analysis.targets import lower_targets
from mdd_gpu.importer.assessing import loops_of
from mdd_gpu.importer.cuda.importing import import_cuda
from mdd_gpu.importer.emit.offloads import Offload
from mdd_gpu.importer.emit.places import ALLOCATION, FOLDER
from mdd_gpu.importer.finder import Finder
from mdd_gpu.importer.host_checking import rejected_calls
from mdd_gpu.importer.imported import Imported
from mdd_gpu.importer.rewriting import Rewriter
from mdd_gpu.importer.source.files import readable
from mdd_gpu.importer.source.sources import Options, read_program
from mdd_gpu.importer.source.syntax import Node
from mdd_gpu.model import loading, saving
from mdd_gpu.model.own_files import CUDA_SUFFIXES
from mdd_gpu.model.tree import keys, lineage
from mdd_gpu.support.diagnostics import Diagnostic, failure

_DEEPEST = 20_000  # of Python's calls; a long sum is as deep as it is long


def import_program(paths: Sequence[Path], options: Options) -> Imported:
    limit = sys.getrecursionlimit()
    sys.setrecursionlimit(max(limit, _DEEPEST))
    try:
        return (import_cuda if any(path.suffix in CUDA_SUFFIXES for path in paths) else _imported)(
            paths, options
        )
    except RecursionError:
        raise failure("c", "an expression or statement is nested too deeply", paths[0]) from None
    finally:
        sys.setrecursionlimit(limit)


def _imported(paths: Sequence[Path], options: Options) -> Imported:
    program, setbacks = read_program(paths, options), dict[tuple[Node, bool], str]()
    lower_targets(program)
    while True:
        finder = Finder(program, options, setbacks)
        finder.find()
        application, owners = _application(paths[0].stem, finder)
        if not (more := _setbacks(application, owners)):
            rewriter = Rewriter(finder)
            files = rewriter.files()
            rejected = rejected_calls(files, rewriter.offloads)
            more = {
                (each.loop, bool(each.grid or each.pieces)): message for each, message in rejected.items()
            }
            if not more:
                break
        setbacks |= more
    loops = loops_of(finder)
    lines = {f"{file}:{each.line}" for each in loops for file in ("", Path(each.file).name)}
    for place in options.kept_on_host:
        if f"{Path(place.rpartition(':')[0]).name}:{place.rpartition(':')[2]}" not in lines:
            raise failure("bad-input", f"there is no loop at {place} to keep on the host", paths[0])
    mark_as_imported(application)
    compiled = [*(place for file, place in rewriter.places.items() if file.is_compiled), Path(FOLDER, SOURCE)]
    compiled += [ALLOCATION] if ALLOCATION in files else []
    application.programSources.extend([each.as_posix() for each in compiled])
    application.programHeaders.extend([each.as_posix() for each in files if each not in compiled])
    model = Path(paths[0].stem + loading.SUFFIX)
    with_loops = {each.file for each in loops}
    texts = {each.label: readable(each.text) for each in program.files.values() if each.label in with_loops}
    files[model] = saving.dumps(application)
    files[report.path_beside(model)] = report.dumps(
        found := report.Report(loops, texts, report.summary(loops))
    )
    warnings = [
        Diagnostic(code, words, "warning", node.file.label, node.line)
        for node, verdict in finder.verdicts.items()
        for code, words in verdict.warnings
    ]
    return Imported(
        model, files, found, sorted(warnings, key=lambda each: (each.file, each.line)), list(program.files)
    )


def _application(name: str, finder: Finder) -> tuple[mm.Application, dict[mm.Element, list[Offload]]]:
    application, owners = mm.Application(name=name), dict[mm.Element, list[Offload]]()
    offloads = sorted(
        (*finder.offloads.values(), *finder.time_loops.values()),
        key=lambda each: (each.loop.file.label, each.loop.start),
    )
    for offload in offloads:
        for part in (
            *offload.definitions,
            *(each for made in offload.made for each in (*made.kernels, made.routine)),
        ):
            owners.setdefault(part, []).append(offload)
    for element in owners:
        kinds = (
            (mm.Struct, "structs"),
            (mm.Function, "functions"),
            (mm.Kernel, "kernels"),
            (mm.Routine, "routines"),
        )
        getattr(application, next(feature for kind, feature in kinds if isinstance(element, kind))).append(
            element
        )
    return application, owners


def _setbacks(
    application: mm.Application, owners: Mapping[mm.Element, Sequence[Offload]]
) -> dict[tuple[Node, bool], str]:
    """The model's own checks have the last word, so that what is written always builds."""
    document = loading.Document(application)
    errors = [each for each in check(document).diagnostics if each.severity == "error"]
    elements = {key: element for element, key in keys(application).items()} if errors else {}
    return {
        (offload.loop, bool(offload.grid or offload.pieces)): error.message
        for error in reversed(errors)
        for element in lineage(elements[error.element])
        for offload in owners.get(element, ())
    }
