"""Random edits, undo, redo, save and reload, against a plain list of what the files should hold."""

import random

import pytest
from PySide6.QtCore import QPointF, Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QComboBox, QLineEdit

from mdd_gpu import metamodel as mm
from mdd_gpu.metamodel import reflect
from mdd_gpu.metamodel.reflect import Kind
from mdd_gpu.model import layout
from mdd_gpu.model.tree import keys, walk
from mdd_gpu.ui.editing import connections, queries
from mdd_gpu.ui.editing.renaming import assign
from support.tools import slow

TEXTS = ["", "n", "x", "alpha", "n + 1", "2, n", "float64", "a b", "<&é>", "z[i] = x[i];\n", "1 / 0"]


class Monkey:
    def __init__(self, user, seed):
        self.user, self.session, self.commands = user, user.session, user.window.commands
        self.random = random.Random(seed)

    def state(self):
        return self.user.content(), layout.dumps(self.session.places, keys(self.session.application))

    def point(self):
        nodes = list(self.user.diagram.geometry.nodes.values())
        if not nodes or self.random.random() < 0.2:
            return QPointF(self.random.uniform(-400, 400), self.random.uniform(0, 800))
        node = self.random.choice(nodes)
        if node.taps and self.random.random() < 0.3:
            tap = self.random.choice(node.taps)
            return QPointF(tap.lane.axis, tap.y + self.random.choice([0, 12]))
        return QPointF(self.random.uniform(node.x, node.right), self.random.uniform(node.y, node.bottom))

    def select(self):
        everything = list(walk(self.session.application))
        self.session.select(self.random.sample(everything, min(len(everything), self.random.randint(1, 3))))

    def add(self):
        self.commands.add(
            self.random.choice(list(self.commands.entries())), self.random.choice([None, self.point()])
        )

    def drag(self):
        self.user.drag(self.point(), self.point())

    def connect(self):
        routine = self.session.routine
        sockets = (
            [socket for step in queries.steps_in(routine) for socket in queries.sockets(step)]
            if routine
            else []
        )
        if sockets and routine.buffers:
            socket, buffer = self.random.choice(sockets), self.random.choice(list(routine.buffers))
            self.session.edit("Connect", lambda edit: connections.connect(edit, socket, buffer))

    def change(self):
        element = self.random.choice(list(walk(self.session.application)))
        feature = self.random.choice([f for f in reflect.features(type(element)).values() if not f.many])
        values = {Kind.STRING: TEXTS, Kind.BOOLEAN: [True, False]}.get(feature.kind)
        if feature.kind is Kind.ENUM:
            values = list(reflect.enums()[feature.type_name].values())
        value = self.random.choice(values or [None, *queries.candidates(element, feature)])
        self.session.edit("Change", lambda edit: assign(edit, element, feature.name, value))

    def fill_in(self):
        self.select()
        self.user.window.properties.refresh()
        fields = self.user.window.properties.fields.values()
        widgets = [field.widget for field in fields if isinstance(field.widget, QLineEdit | QComboBox)]
        if not widgets:
            return
        widget = self.random.choice(widgets)
        if isinstance(widget, QLineEdit):
            widget.setText(self.random.choice(TEXTS) if widget.isEnabled() else widget.text())
        key = Qt.Key.Key_Return if isinstance(widget, QLineEdit) else Qt.Key.Key_Down
        QTest.keyClick(widget, key)

    def menu(self):
        names = ["Delete", "Cut", "Copy", "Paste", "Paste", "Duplicate", "Earlier", "Later", "Wrap in Loop"]
        names += [
            "Into Loop or Branch",
            "Out of Loop or Branch",
            "Automatic Layout",
            "Fold All",
            "Unfold All",
            "Extract Routine",
            "Inline Call",
            "Make Unique",
            "Disable or Enable",
        ]
        self.user.window.menus.actions[self.random.choice(names)].trigger()

    def fix(self):
        assert "internal" not in self.user.problems(), self.session.answer.diagnostics
        self.user.window.menus.actions[self.random.choice(["Quick Fix", "Make Transfers Explicit"])].trigger()


@pytest.mark.parametrize(
    ("seed", "example"),
    [
        (2, "sobel"),
        *slow((0, "custom_heat2d"), (1, "wave"), (3, "conjugate_gradient"), (4, "saxpy"), (5, "dot")),
    ],
)
def test_undo_redo_save_and_reload_agree_with_history(user, tmp_path, seed, example):
    user.open(example)
    monkey, stack, path = Monkey(user, seed), user.session.undo_stack, tmp_path / "m.mddgpu"
    edits = [
        monkey.select,
        monkey.add,
        monkey.drag,
        monkey.connect,
        monkey.change,
        monkey.fill_in,
        monkey.menu,
        monkey.menu,
    ] * 2
    history = [monkey.state()]
    for _ in range(300):
        roll = monkey.random.random()
        if roll < 0.15:
            stack.undo()
        elif roll < 0.22:
            stack.redo()
        elif roll < 0.24:
            assert user.window.filing.save_as(path)
            history = history[stack.index() :][:1]
            user.window.filing.open(path)
        else:
            index = stack.index()
            monkey.random.choice([*edits, monkey.fix])()
            if stack.index() != index:
                history[index + 1 :] = [monkey.state()]
        QTest.qWait(1)
        assert monkey.state() == history[stack.index()]
        routine = user.session.routine
        drawn = (
            {each for each in walk(routine) if isinstance(each, mm.Step | mm.Buffer | mm.Note)}
            if routine
            else set()
        )
        geometry = user.diagram.geometry
        assert {
            each for each in (*geometry.nodes, *geometry.card_of) if not isinstance(each, mm.Plug)
        } == drawn
        shown = [(node.look, node.box) for node in geometry.nodes.values()]
        user.canvas.refresh()  # which reads the whole model again
        assert shown == [(node.look, node.box) for node in user.diagram.nodes.values()]
    stack.setIndex(0)
    assert monkey.state() == history[0]
