import numpy as np
import pytest
from PySide6.QtCore import QPointF, Qt
from PySide6.QtWidgets import QToolButton

from mdd_gpu import metamodel as mm
from mdd_gpu.model.tree import find_all
from mdd_gpu.ui.editing.patterns import palette
from support.models import function, launch, map_, model, routine, scan


@pytest.mark.parametrize("title", [title for title, _, _ in palette() if "Stencil" not in title])
def test_a_palette_pattern_needs_only_its_buffers(user, title):
    user.push(user.window.start_page.new_button)
    user.add(title)
    steps = list(user.session.routine.steps)
    for step, port, side in ((steps[0], 0, -120), (steps[-1], 1, -120)):
        user.canvas.fit()
        start = user.port(step, step.kernel.ports[port].name)
        user.drag(start, start + QPointF(side, 0))
    if title == "Apply a function":
        assert user.problems() == ["unbound-port"]
        start = user.port(steps[0], "f")
        user.drag(start, start + QPointF(-200, 150))
    assert user.problems() == []


def test_a_host_task_sees_the_length_of_a_selection(user):
    user.open("select")
    user.add("host")
    user.canvas.fit()
    user.drag(user.handle(user.find(mm.Buffer, "kept")), user.title(user.find(mm.HostTask)))
    assert user.problems() == []
    assert user.run().startswith("Done on")
    assert len(user.result()) == 33336


def test_a_function_is_dragged_to_another_kernel(user):
    twice = function("twice", "float32", "float32 v", "return 2 * v;")
    apply = map_("apply", "in float32 x; out float32 y", "y = f(x);", takes="float32 f(float32)")
    members = "input float32 x[3] = i; temporary float32 t[3]; output float32 y[3]"
    user.open(model(routine("r", members, launch(apply, y="t", f=twice), launch(apply, x="t"))))
    first, second = user.session.routine.steps
    assert user.problems() == ["unbound-port"]
    user.opened(first)
    user.drag(user.title(first.plugs[0]), user.port(second, "f"))
    assert user.problems() == []
    assert user.run().startswith("Done on")
    assert user.result().tolist() == [0, 4, 8]
    user.canvas.setFocus()
    user.press("Ctrl+Z")
    assert not second.plugs


def test_the_diagram_says_what_is_fused_and_why_not(user):
    double = map_("double_it", "in float32 x; out float32 y", "y = 2 * x;")
    members = "input float32 x[3] = i; temporary float32 s[3]; output float32 t[3]; output float32 y[3]"
    members += "; input float32 w[3] = i"
    steps = launch(double, y="s"), launch(double, x="s", y="t"), launch(scan("total", "float32"), x="w")
    user.open(model(routine("r", members, *steps)))
    first, second, third = (
        user.diagram.findings.facts.insights.get(step) for step in user.session.routine.steps
    )
    assert (first, second.title, third.title) == (None, "fused", "not fused")
    assert third.words == "It scans something else."
    assert "never stores 's'" in " ".join(second.words.split())


@pytest.mark.parametrize("rank", [1, 2, 3])
def test_a_stencil_from_the_palette_is_complete_and_shows_its_neighbourhood(user, rank):
    user.push(user.window.start_page.new_button)
    user.add(f"Stencil {rank}D")
    assert user.problems() == []
    insight = user.diagram.findings.facts.insights[user.find(mm.Launch)]
    assert (len(insight.cells), insight.title.endswith("steps a pass")) == (2 * rank, True)


def test_a_stencils_field_is_renamed_and_its_schedule_is_followed(user):
    user.open("heat2d")
    step = user.find(mm.Launch)
    user.click(user.title(step))
    user.enter(step.kernel.ports[0], "name", "t")
    assert step.kernel.body.endswith("t_next = t(0, 0) + alpha * (around - 4.0f * t(0, 0));")
    user.session.edit("Add", lambda edit: edit.add(step.kernel, "schedules", mm.Schedule(depth="3")))
    assert user.problems() == []
    assert user.diagram.findings.facts.insights[step].title == "cuda: 3 steps a pass"


def test_a_pipeline_from_the_palette_has_a_planned_timeline(user):
    user.push(user.window.start_page.new_button)
    user.add("Pipeline")
    assert [type(each) for each in user.find(mm.Pipeline).steps] == [mm.Source, mm.Launch, mm.Sink]
    assert user.problems() == []
    user.session.undo_stack.setClean()
    user.open("sobel")
    user.window.show_dock("Timeline")
    user.settle()
    timeline = user.window.timeline.chart.timeline
    assert not timeline.is_measured
    assert len({each.lane for each in timeline.spans}) >= 3


def test_the_tutorial_can_be_followed(user):
    user.push(user.window.start_page.new_button)
    user.add("Map")
    (step,) = user.session.routine.steps
    for port, side in (("x", -120), ("y", -120)):
        user.canvas.fit()
        user.drag(user.port(step, port), user.port(step, port) + QPointF(side, 0))
    user.click(user.title(step))
    user.qtbot.mouseClick(user.window.body.text.viewport(), Qt.MouseButton.LeftButton)
    user.press("Ctrl+A")
    user.type("y = x * x;")
    assert user.problems() == []
    assert user.run().startswith("Done on")
    assert user.result()[:4].tolist() == [0, 1, 4, 9]


def test_an_edge_is_added_to_a_stencil_with_snapshots_and_drawn(user):
    user.push(user.window.start_page.new_button)
    user.add("snapshots")
    launch, properties = user.find(mm.Launch), user.window.properties
    user.settle()
    user.press("Ctrl+4")
    buttons = properties.page.findChildren(QToolButton)
    user.push(next(button for button in buttons if button.accessibleName() == "Add to edge rules"))
    (edge,) = launch.kernel.edgeRules
    user.enter(edge, "value", "8")
    user.enter(edge, "sides", " ")
    assert [row.words for row in user.node(launch).look.edges] == ["all sides: value(8)"]
    user.window.run_panel.target.setCurrentText("cpu")
    assert user.run().startswith("Done on")
    u = np.zeros((256, 256), np.float32)
    u[0] = 100
    for _ in range(80):
        wide = np.pad(u, 1, constant_values=8)
        u = (wide[:-2, 1:-1] + wide[2:, 1:-1] + wide[1:-1, :-2] + wide[1:-1, 2:]) / 4
    assert np.array_equal(user.result(), u)


def test_a_fused_time_step_and_its_residual_are_drawn_as_such(user):
    user.open("cavity")
    findings, (first, second, reduce) = user.diagram.findings, find_all(user.session.routine, mm.Launch)
    insights = findings.facts.insights
    assert (insights[first].joins, insights[second].joins, insights[reduce].title) == (False, True, "fused")
    assert insights[second].cells == {(0, 0), (0, 1), (1, 0)}
    assert findings.remark_on(user.node(user.find(mm.Buffer, "change"))) == "never stored"
