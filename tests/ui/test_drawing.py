"""What the automatic layout promises, and the exported files."""

import json
import os
from itertools import combinations
from xml.etree import ElementTree

import pytest
from PySide6.QtCore import QRectF
from PySide6.QtGui import QImage

from mdd_gpu import Model
from mdd_gpu import metamodel as mm
from mdd_gpu.importer.outline import Outline
from mdd_gpu.importer.report import Loop, Report
from mdd_gpu.model import layout
from mdd_gpu.model.examples import example_path, example_paths
from mdd_gpu.model.loading import Document, load
from mdd_gpu.model.tree import lineage
from mdd_gpu.ui.diagram import lettering
from mdd_gpu.ui.diagram.export import draw, export
from mdd_gpu.ui.diagram.findings import FUSED
from mdd_gpu.ui.diagram.geometry import Card, Choices, Geometry
from mdd_gpu.ui.diagram.readings import Readings
from mdd_gpu.ui.diagram.statements import listing
from support.frozen import unpack
from support.models import model
from support.random_models import Generator
from support.tools import mdd_gpu

pytestmark = pytest.mark.usefixtures("qapp")


def random_model():
    generator = Generator(5)
    return model(*(generator.make(f"r{number}")[0] for number in range(40)))


def drawn(name):
    document = load(example_path(name))
    return draw(document, document.application.routines[0], {})


@pytest.mark.parametrize("opens_all", [False, True])
@pytest.mark.parametrize("name", [*example_paths(), "random"])
def test_nothing_overlaps_and_no_lane_passes_a_node(name, opens_all):
    application = random_model() if name == "random" else load(example_path(name)).application
    for routine in application.routines:
        geometry = Geometry(routine, {}, Readings(editable=True), Choices(opens_all=opens_all))
        for a, b in combinations(geometry.nodes.values(), 2):
            is_nested = isinstance(a, Card) and a.element in lineage(b.element)
            assert a.box.contains(b.box) if is_nested else not a.box.intersects(b.box)
        lines = {
            lane: QRectF(lane.axis - 1, lane.start, 2, lane.end - lane.start)
            for lane in geometry.lanes.values()
        }
        assert not any(a.intersects(b) for a, b in combinations(lines.values(), 2))
        for lane, line in lines.items():
            assert not any(node.box.intersects(line) for node in geometry.nodes.values() if node is not lane)
            assert all(lane.start <= tap.y <= lane.end for tap in lane.taps)


@pytest.mark.parametrize("name", example_paths())
def test_no_label_of_an_example_is_cut_short(name, tmp_path, monkeypatch):
    elided = []
    monkeypatch.setattr(lettering, "elided", lambda text, *_: elided.append(text) or text)
    document = load(example_path(name))
    for routine in document.application.routines:
        export(draw(document, routine, {}), tmp_path / "diagram.svg")
        assert elided == []
        assert routine.buffers[0].name in set(
            ElementTree.parse(tmp_path / "diagram.svg").getroot().itertext()
        )


def test_every_example_opens_readable_and_whole(user):
    for name in example_paths():
        user.window.filing.open_example(name)
        view = user.canvas.mapToScene(user.canvas.viewport().rect()).boundingRect()
        assert user.canvas.transform().m11() >= 0.75, name
        assert view.contains(user.diagram.bounds()) or len(user.diagram.geometry.cards) > 10, name


def test_steps_say_what_they_do():
    assert list(listing(Model.example("conjugate_gradient").application.routines[0])) == [
        "r, p = start(b)",
        "rr = dot(r, r)",
        "repeat max_iterations times, while sqrt(rr) > tolerance",
        "    q = apply_matrix(p, shift)",
        "    pq = dot(p, q)",
        "    x, r = advance(p, q, rr, pq, x, r)",
        "    rr_next = dot(r, r)",
        "    p = turn(r, rr_next, rr, p)",
        "    swap rr, rr_next",
        "    iterations = iterations + 1",
    ]


def test_a_fused_buffer_is_not_drawn_as_stored_and_a_selection_has_no_size():
    diagram = drawn("dot")
    lanes = {lane.look.title: lane for lane in diagram.geometry.lanes.values()}
    assert set().union(*(segment.sides for segment in diagram.findings.segments(lanes["products"]))) == {
        FUSED
    }
    assert diagram.findings.remark_on(lanes["products"]) == "never stored"
    diagram = drawn("select")
    remarks = [diagram.findings.remark_on(lane) for lane in diagram.geometry.lanes.values()]
    assert remarks == ["391 KiB", "its length depends on the data"]


def test_the_first_release_s_layout_keeps_its_order_and_offsets():
    application = Model.example("custom_heat2d").application
    entries = {"u": [320, 48, True], "next": [-1, 0, False], "diffuse": [24, 16, True]}
    routine = application.routines[0]
    content = json.dumps(
        {"format": 1, "places": {f"routine.{routine.name}.{k}": v for k, v in entries.items()}}
    )
    plain, placed = (
        draw(Document(application), routine, places).geometry
        for places in ({}, layout.loads(content.encode(), application, ""))
    )
    assert [lane.look.title for lane in sorted(placed.lanes.values(), key=lambda lane: lane.axis)] == [
        "next",
        "u",
    ]
    assert (placed.cards[1].x - plain.cards[1].x, placed.cards[1].y - plain.cards[1].y) == (24, 16)


def test_an_imported_routine_stands_in_its_host_code(user, tmp_path):
    unpack(1, tmp_path)
    user.window.filing.open(tmp_path / "imported/power_method/power_method.mddgpu")
    row = next(row for row in user.diagram.host_rows if row.routine == "main_line34")
    user.double_click(row.box.center())
    assert user.session.routine is user.find(mm.Routine, "main_line34")
    frames = [row for row in user.diagram.host_rows if row.frame]
    assert [row.text for row in frames] == [
        "int main()",
        "for (it = 0; it < ROUNDS; it++)",
        "for (i = 0; i < DIM; i++)",
    ]
    assert frames[-1].frame.contains(user.diagram.geometry.area)


HOST_CODE = """#define TWICE(x) { x; \\
    x; }
struct point { int x; } origin = { 0 };
static void relax(double *u) {
    for (int i = 0; i < 9; ++i) u[i] = 0; /* } */
    if (u[0]) relax(u);
}
int main(void) {
    struct point p = (struct point){ 1 };
    switch (p.x) {
    case 1:
        do { puts("}"); EACH(k) { relax(0); } } while (p.x--);
    }
    if (p.x) return 1;
    else if (p.x > 1) for (;;) {}
}
"""


def test_the_outline_follows_calls_through_all_kinds_of_statement():
    loops = [Loop("a.c", 5, "kernel", "", routine="inner"), Loop("a.c", 15, "kernel", "", routine="late")]
    outline = Outline(Report(loops, {"a.c": HOST_CODE}))
    assert [part.text for part in outline.path_to("inner")] == [
        "int main(void)",
        "switch (p.x)",
        "do … while (p.x--);",
        "EACH(k)",
        "relax(0);",
        "for (int i = 0; i < 9; ++i)",
    ]
    assert [part.place for part in outline.path_to("late")] == ["a.c:8", "a.c:15", "a.c:15"]
    assert outline.path_to("other") == []


def test_the_diagram_command_needs_no_display(tmp_path):
    environment = {
        name: value for name, value in os.environ.items() if "DISPLAY" not in name and "QT_" not in name
    }
    for name in ("a.png", "a.pdf"):
        mdd_gpu("diagram", example_path("heat2d"), "-o", tmp_path / name, "--theme", "dark", env=environment)
    assert QImage(str(tmp_path / "a.png")).pixelColor(1, 1).lightness() < 60
    assert (tmp_path / "a.pdf").read_bytes().startswith(b"%PDF")
    assert (
        ".svg, .png, .pdf"
        in mdd_gpu("diagram", example_path("custom_dot"), "-o", tmp_path / "a.jpg", status=1).stderr
    )
