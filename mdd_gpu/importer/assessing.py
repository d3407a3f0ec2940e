"""Says for each loop what became of it, why, and whether the device is worth it."""

from __future__ import annotations

from mdd_gpu.importer.finder import Finder
from mdd_gpu.importer.report import Loop
from mdd_gpu.importer.source.syntax import LOOPS, Node
from mdd_gpu.importer.worth import worth_of


def _runs_once(loop: Node) -> bool:
    """As the `do { ... } while (0)` of a macro."""
    return loop.kind == "do" and loop.children[1].kind == "number" and not loop.children[1].value


def loops_of(finder: Finder) -> list[Loop]:
    found: dict[tuple[object, int], Loop] = {}
    order = {file: number for number, file in enumerate(finder.program.files.values())}
    for node, verdict in sorted(
        finder.verdicts.items(), key=lambda pair: (order[pair[0].file], pair[0].start)
    ):
        if _runs_once(node):
            continue
        offload = finder.offloads.get(node)
        worth, advice = worth_of(offload) if offload else (None, [])
        owner = offload or finder.time_loops.get(node)
        reason = verdict.reason + ", if a check at run time finds its arrays apart" * bool(
            offload and offload.may_refuse
        )
        arguments = node.file.instance and node.file.instance.arguments
        reason += f" (for {arguments})" if arguments else ""
        loop = Loop(
            node.file.label,
            node.line,
            verdict.kind,
            reason,
            verdict.is_legal,
            owner.made[0].routine.name if owner else "",
            worth,
            verdict.advice + advice,
            [words for _, words in verdict.warnings],
        )
        # A header is read once for each source file, and a macro can make several loops in one place.
        depth = sum(each.kind in LOOPS and each.start == node.start for each in node.ancestors())
        found.setdefault(((node.file, depth), node.start), loop)
    return list(found.values())
