"""What the diagram says about the thing under the pointer."""

from __future__ import annotations

from PySide6.QtCore import QPointF

from mdd_gpu.ir.types import format_bytes
from mdd_gpu.model.tree import describe
from mdd_gpu.ui.diagram.findings import Copies
from mdd_gpu.ui.diagram.geometry import GAP, Card, Lane, Node, Tap
from mdd_gpu.ui.diagram.scene import Diagram
from mdd_gpu.ui.diagram.statements import port_name
from mdd_gpu.ui.editing import queries


def tip_at(diagram: Diagram, point: QPointF) -> str:
    if copies := diagram.copies_at(point):
        lines = _of_copies(diagram, copies)
    elif row := diagram.host_row_at(point):
        lines = [row.text, row.place, f"Double-click to open {row.routine}." if row.routine else ""]
    elif tap := diagram.tap_at(point):
        lines = _of_tap(tap)
    elif node := diagram.node_at(point):
        lines = _of_node(diagram, node)
    elif lane := diagram.lane_at(point):
        lines = [*_of_node(diagram, lane), "Click to see its values here."]
    else:  # the gap above a step can hold the start of a reason
        below = diagram.node_at(point + QPointF(0, GAP))
        insight = diagram.findings.facts.insights.get(below.element) if below else None
        lines = [insight.words] if insight else []
    return "\n".join(filter(None, lines))


def _of_copies(diagram: Diagram, copies: Copies) -> list[str]:
    sizes = diagram.findings.facts.sizes
    return [
        "The planner adds these copies inside." if copies.is_hidden else "The planner adds these copies.",
        *(
            lane.look.title + (f": {format_bytes(sizes[lane.element])}" if lane.element in sizes else "")
            for lane in copies.lanes
        ),
        "Model › Make Transfers Explicit turns them into steps.",
    ]


def _of_tap(tap: Tap) -> list[str]:
    verb = "reads and writes" if tap.reads and tap.writes else "reads" if tap.reads else "writes"
    words = f"Step {tap.step.number} {verb} {tap.lane.look.title}"
    if tap.socket is None:
        return [f"{words}."]
    return [f"{words}, as {port_name(tap.socket)}.", "Drag it to another lane to connect that instead."]


def _of_node(diagram: Diagram, node: Node) -> list[str]:
    element, findings = node.element, diagram.findings
    lines = [describe(element), element.doc or getattr(queries.definition(element), "doc", "")]
    if isinstance(node, Lane):
        lines[0] = ", ".join(filter(None, (lines[0], node.look.remark, findings.remark_on(node))))
    if isinstance(node, Card):
        if node.uses > 1:
            lines.append(f"{node.uses} steps launch this kernel, and an edit to it changes them all.")
        if insight := findings.facts.insights.get(element):
            lines.append(insight.words)
        figures = findings.facts.figures.get(node.reading.kernel, ()) if node.reading.kernel else ()
        lines += (f"{label}: {value}" for label, value in figures)
    return lines + [problem.message for problem in findings.problems.get(element, ())]
