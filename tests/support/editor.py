"""Works the editor with mouse and key events."""

from PySide6.QtCore import QPointF, Qt, QTimer
from PySide6.QtGui import QKeySequence
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication

from mdd_gpu import metamodel as mm
from mdd_gpu.model.saving import dumps
from mdd_gpu.model.tree import label, walk
from mdd_gpu.ui.diagram import looks

LEFT, PLAIN = Qt.MouseButton.LeftButton, Qt.KeyboardModifier.NoModifier


class User:
    def __init__(self, window, qtbot=None):
        self.window, self.qtbot = window, qtbot
        self.session, self.canvas, self.diagram = window.session, window.canvas, window.canvas.diagram

    def wait_for(self, condition):
        for _ in range(12_000):
            if condition():
                return
            QTest.qWait(10)
        raise AssertionError("waited two minutes")

    def settle(self):
        self.wait_for(lambda: self.session.is_current)
        QTest.qWait(1)

    def open(self, model):
        if isinstance(model, str):
            self.window.filing.open_example(model)
        else:
            self.session.open(model, {}, None)
        self.settle()
        self.canvas.fit()

    def find(self, cls, name=None):
        found = walk(self.session.application)
        return next(each for each in found if isinstance(each, cls) and name in (None, label(each)))

    def content(self):
        return dumps(self.session.application)

    def problems(self):
        self.settle()
        return [each.code for each in self.session.answer.diagnostics]

    def order(self, owner=None):
        return [label(step) or type(step).__name__ for step in (owner or self.session.routine).steps]

    # Places on the canvas

    def node(self, element):
        return self.diagram.geometry.nodes[element]

    def title(self, element):
        node = self.node(element)
        return QPointF(node.middle, node.y + min(12, (node.bottom - node.y) / 2))

    def chevron(self, step):
        return QPointF(self.node(step).x + 12, self.node(step).y + 12)

    def opened(self, step):
        """Its node, once a click has shown its ports. That moves the steps below it."""
        if not self.node(step).look.is_open:
            self.click(self.chevron(step))
        return self.node(step)

    def port(self, step, name):
        node = self.opened(step)
        return QPointF(
            node.x, node.y + node.look.row_centre([row.name for row in node.look.rows].index(name))
        )

    def footer(self, step, *, output):
        node = self.opened(step)
        along = looks.TEXT_X + 20 + looks.OFFER_WIDTH * output
        return QPointF(node.x + along, node.y + node.look.row_centre(len(node.look.rows)))

    def handle(self, buffer, after=None):
        """A point on its lane: at the start, or after a step."""
        return QPointF(self.node(buffer).axis, self.node(after).bottom + 6 if after else 3)

    def tap(self, step, buffer):
        return next(
            QPointF(tap.lane.axis, tap.y) for tap in self.node(step).taps if tap.lane.element is buffer
        )

    def ghosts(self):
        self.settle()
        return [copies.text for copies in self.diagram.findings.copies]

    def badges(self, element):
        return [problem.severity for problem in self.diagram.findings.problems.get(element, ())]

    # Input

    def click(self, point, modifier=PLAIN):
        QTest.mouseClick(self.canvas.viewport(), LEFT, modifier, self.canvas.mapFromScene(point))
        QTest.qWait(1)

    def double_click(self, point):
        QTest.mouseDClick(self.canvas.viewport(), LEFT, PLAIN, self.canvas.mapFromScene(point))

    def drag(self, start, end, meanwhile=lambda: None):
        port, (first, last) = self.canvas.viewport(), map(self.canvas.mapFromScene, (start, end))
        QTest.mousePress(port, LEFT, PLAIN, first)
        QTest.mouseMove(port, (first + last) / 2)
        QTest.mouseMove(port, last)
        port.repaint()
        meanwhile()
        QTest.mouseRelease(port, LEFT, PLAIN, last)
        QTest.qWait(1)

    def press(self, *shortcuts):
        for shortcut in shortcuts:
            combination = QKeySequence(shortcut)[0]
            QTest.keyClick(self.focus(), combination.key(), combination.keyboardModifiers())
            QTest.qWait(1)

    def focus(self):
        return self.window.picker.search if self.window.picker.isVisible() else self.window.focusWidget()

    def type(self, text):
        QTest.keyClicks(self.focus(), text)

    def push(self, button):
        QTest.mouseClick(button, LEFT)
        QTest.qWait(1)

    def click_row(self, view, row):
        QTest.mouseClick(view.viewport(), LEFT, PLAIN, view.visualItemRect(view.item(row)).center())

    def enter(self, element, feature, text):
        widget = self.window.properties.fields[element, feature].widget
        widget.setFocus()
        self.press("Ctrl+A")
        self.type(text)
        self.press("Return")

    def add(self, name):
        self.canvas.setFocus()
        self.press("Space")
        self.type(name)
        self.press("Return")
        self.window.activateWindow()
        self.wait_for(self.window.isActiveWindow)

    def answering(self, answer):
        """Answers the next dialog, with a key or a standard button. Returns a list that gets its text."""
        seen = []

        def respond():
            if (box := QApplication.activeModalWidget()) is None:
                QTimer.singleShot(10, self.window, respond)
                return
            seen.append(box.text())
            if isinstance(answer, Qt.Key):
                QTest.keyClick(box, answer)
            else:
                QTest.mouseClick(box.button(answer), LEFT)

        QTimer.singleShot(0, self.window, respond)
        return seen

    def run(self):
        self.press("F5")
        self.wait_for(lambda: not self.window.run_panel.client.running)
        QTest.qWait(1)
        return self.window.run_panel.status.text()

    def result(self):
        """The array that is shown."""
        return self.window.data.viewer.array

    def draw_saxpy(self):
        """As a custom kernel."""
        self.push(self.window.start_page.new_button)
        self.add("kernel")
        self.press("F2")
        self.type("saxpy")
        self.press("Return")
        launch = self.find(mm.Launch, "saxpy")
        for output in (False, False, True):
            self.click(self.footer(launch, output=output))
        self.press("Ctrl+7")
        self.type("z[i] = a * x[i] + y[i];")
        assert self.problems() == ["body"]
        self.press("Ctrl+8")
        assert self.window.problems.fix_button.text() == "Fix: Add the parameter a"
        self.push(self.window.problems.fix_button)
        assert self.problems() == []
        self.session.select([])
        self.press("Ctrl+4")
        self.enter(self.session.routine.parameters[-1], "default", "2")
        assert self.run().startswith("Done on")
        assert self.result().tolist() == [3 * i for i in range(1000)]
