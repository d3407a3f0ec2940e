"""The code editors' keys, and the Body panel."""

import pytest
from PySide6.QtCore import QEvent, Qt
from PySide6.QtGui import QKeyEvent
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication

from mdd_gpu import metamodel as mm
from mdd_gpu.model.loading import loads
from mdd_gpu.ui.text import colouring, definitions
from support.editor import LEFT, PLAIN

MODEL = """
const gain = 2.0;
struct Point { x: float32; y: float32; }
function twice(v: float32) -> float32 { return 2 * v; }
map scale(in points: Point, out z: float32, a: float32) {
    float t = points.x;  // 😀 t
    t += twice(a) * gain;
    z = t;
}
routine main(in points: Point[n], out z: float32[n]) {
    scale(points, z, 1);
    scale(points, z, 2);
}
"""
BODY = "float t = points.x;  // 😀 t\nt += twice(a) * gain;\nz = t;"


@pytest.fixture
def body(user):
    user.session.open(loads(MODEL.encode()).application, {}, None)
    user.session.select([user.find(mm.Launch)])
    user.press("Ctrl+7")
    return user.window.body


def click_on(text, line, column, modifier=PLAIN):
    text.go_to(line, column)
    at = text.cursorRect().center()
    text.go_to(1)
    QTest.mouseClick(text.viewport(), LEFT, modifier, at)


def test_find_steps_through_the_matches_and_replace_all_is_one_undo(user, body):
    kernel = user.find(mm.Kernel)
    user.press("Ctrl+F")
    user.type("t")
    assert body.text.find_bar.count.text() == "1 of 7"
    user.push(body.text.find_bar.whole_words)
    user.press("Return", "Return")
    assert (body.text.find_bar.count.text(), body.text.textCursor().blockNumber()) == ("3 of 4", 1)
    assert body.text.textCursor().selectedText() == "t"
    user.press("Ctrl+H", "Tab")
    user.type(r"s\1")
    user.press("Ctrl+Return")
    assert kernel.body == "float s\\1 = points.x;  // 😀 s\\1\ns\\1 += twice(a) * gain;\nz = s\\1;"
    user.press("Esc", "Ctrl+Z")
    assert (kernel.body, body.text.code, body.text.find_bar.isVisible()) == (BODY, BODY, False)
    user.press("Ctrl+Home", "Ctrl+H", "Return", "Tab", "Ctrl+A")
    user.type("u")
    user.press("Return")
    assert kernel.body == BODY.replace("float t", "float u")


def test_lines_are_commented_moved_and_duplicated(user, body):
    kernel, (first, second, third) = user.find(mm.Kernel), BODY.split("\n")
    user.press("Down", "Shift+Down", "Shift+End", "Ctrl+/")
    assert kernel.body == f"{first}\n// {second}\n// {third}"
    user.press("Ctrl+/", "Alt+Up")
    assert kernel.body == f"{second}\n{third}\n{first}"
    user.press("Ctrl+End", "Alt+Down", "Ctrl+D")
    assert kernel.body == f"{second}\n{third}\n{first}\n{first}"
    user.press("Ctrl+L", "Tab", "Tab", "Shift+Tab")
    assert kernel.body == f"{second}\n{third}\n{first}\n    {first}"


@pytest.mark.parametrize(("panel", "is_finding"), [("Body", False), ("Body", True), ("Code", False)])
def test_no_shortcut_of_the_diagram_acts_while_code_has_the_focus(user, body, panel, is_finding):
    window, kernel = user.window, user.find(mm.Kernel)
    user.settle()
    window.show_dock(panel, focus=True)
    user.settle()
    user.press(*["Ctrl+F"] * is_finding)
    focus, selection, before = user.focus(), user.session.selection, user.content()
    zoom, triggered = user.canvas.transform(), []
    allowed = {"Undo", "Redo", "Quick Fix", "Run", "Stop", "Diagram", *window.docks}
    menus = [bar.menu() for bar in window.menuBar().actions() if bar.text() in ("&Edit", "&Model", "&View")]
    titles = {action: title for title, action in window.menus.actions.items() if title not in allowed}
    for action in (action for menu in menus for action in menu.actions() if action in titles):
        action.triggered.connect(lambda _=False, title=titles[action]: triggered.append(title))
        for keys in action.shortcuts():
            focus.setFocus()
            user.press(keys.toString())
    assert triggered == []
    user.session.edit("", lambda edit: edit.set(kernel, "body", BODY))
    assert (user.content(), user.session.selection, user.canvas.transform()) == (before, selection, zoom)


def test_go_to_definition_reaches_each_kind_of_name_and_comes_back(user, body):
    launch = user.session.selection
    for line, column, wanted in (
        (1, 12, user.find(mm.Port, "points")),
        (1, 18, user.find(mm.Field, "x")),
        (2, 7, user.find(mm.Function)),
        (2, 12, user.find(mm.Parameter, "a")),
        (2, 18, user.find(mm.Constant)),
    ):
        click_on(body.text, line, column, Qt.KeyboardModifier.ControlModifier)
        assert user.session.selection == [wanted]
        assert body.element is (wanted if isinstance(wanted, mm.Function) else user.find(mm.Kernel))
        user.press("Alt+Left")
        assert (user.session.selection, body.text.textCursor().blockNumber() + 1) == (launch, line)
    click_on(body.text, 3, 5)
    user.press("F12")
    assert body.text.textCursor().position() == len("float ")
    user.push(body.back_button)
    assert (body.text.textCursor().blockNumber(), body.back_button.isVisible()) == (2, False)


def test_a_key_of_any_alphabet_is_typed(user, body):
    QApplication.sendEvent(body.text, QKeyEvent(QEvent.Type.KeyPress, ord("Ж"), PLAIN, "ж"))
    assert user.find(mm.Kernel).body == f"ж{BODY}"


@pytest.mark.parametrize(
    "code",
    [
        "int a = 1, ^v = f(a, 2); $v;",
        "float *p, *^v; $v;",
        "int ^v; { int v; } $v;",
        "int v; { const Point &^v = p; $v; }",
        "int ^v; for (int v = 0; v < 2; v++) { v; } $v;",
        "int v; for (int ^v = 0; v < 2; v++) { f(); $v; }",
        "int ^v; x = a * v; f(a, v); return v + $v;",
        "#define ^v 3\n$v",
        "x = a * v; /* int v; */ $v; int v;",
    ],
)
def test_a_local_is_found_by_its_scope(code):
    plain = code.replace("^", "").replace("$", "")
    name = definitions.name_at(plain, code.replace("^", "").index("$"))
    assert definitions.local_declaration(plain, name) == (code.index("^") if "^" in code else None)


def test_a_shared_kernel_says_so_and_can_be_made_unique(user, body):
    first, second = user.session.routine.steps
    assert body.sharing.isVisible()
    assert "2 launches" in body.sharing.text()
    user.push(body.unique_button)
    assert not body.sharing.isVisible()
    user.press("Ctrl+7", "Ctrl+End")
    user.type(";")
    assert (first.kernel.body, second.kernel.body) == (f"{BODY};", BODY)


@pytest.mark.parametrize(
    ("language", "line", "wanted"),
    [
        (colouring.C, "if (threadIdx) 1; // x", "if:keyword threadIdx:device 1:literal // x:faint"),
        (colouring.NOTATION, "temp t: int64;", "temp:keyword int64:device"),
        (
            colouring.JINJA,
            "if {% set a|b %}{# c #}",
            "{%:host set:keyword a:accent |:text b:device %}:host {# c #}:faint",
        ),
    ],
)
def test_colours(language, line, wanted):
    assert " ".join(f"{line[start:end]}:{role}" for start, end, role in language.spans(line)) == wanted
