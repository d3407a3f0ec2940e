"""The arrangement of the panels, the lists among them, and the manual."""

import re

import pytest
from PySide6.QtCore import QPoint, QSettings, Qt, QUrl
from PySide6.QtGui import QColor, QImage, QTextDocument
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QDockWidget, QMainWindow

from mdd_gpu import metamodel as mm
from mdd_gpu.model.tree import children, label
from mdd_gpu.support.folders import state_folder
from mdd_gpu.ui.manual import FOLDER, pages
from mdd_gpu.ui.panels.message_list import DETAILS
from mdd_gpu.ui.theme import THEMES
from support.editor import LEFT, PLAIN
from support.models import kernel, launch, model, routine


def open_panels(user):
    return [name for name, dock in user.window.docks.items() if dock.isVisible()]


def test_the_canvas_has_most_of_the_window_whatever_an_older_version_saved(start_editor):
    older = QMainWindow()
    for name in ("Palette", "Body", "Code"):
        older.addDockWidget(Qt.DockWidgetArea.LeftDockWidgetArea, QDockWidget(objectName=name))
    settings = QSettings(str(state_folder() / "editor.ini"), QSettings.Format.IniFormat)
    settings.setValue("panels", older.saveState())
    settings.sync()
    user = start_editor()
    user.open("conjugate_gradient")
    port = user.canvas.viewport()
    assert open_panels(user) == ["Properties"]
    assert port.width() * port.height() >= 0.55 * 1440 * 900


def test_a_side_shows_one_panel_and_those_that_are_pinned(user):
    user.push(user.window.start_page.new_button)
    buttons = user.window.panels.buttons
    assert open_panels(user) == ["Palette", "Properties"]
    user.push(buttons["Model"])
    assert open_panels(user) == ["Model", "Properties"]
    user.push(user.window.docks["Model"].pin)
    user.press("Ctrl+2", "Ctrl+8")
    assert open_panels(user) == ["Palette", "Model", "Properties", "Problems"]
    assert [name for name, button in buttons.items() if button.isChecked()] == open_panels(user)
    user.push(user.window.docks["Problems"].fold_button)
    assert user.focus() is user.canvas
    user.window.menus.actions["Reset Panels"].trigger()
    assert open_panels(user) == ["Properties"]


def test_a_dragged_size_outlasts_a_small_window_and_a_restart(start_editor):
    user = start_editor()
    user.open("saxpy")
    window, dock = user.window, user.window.docks["Properties"]
    wanted, line = dock.width() + 150, QPoint(dock.x() - 2, 400)
    QTest.mousePress(window, LEFT, PLAIN, line)
    QTest.mouseMove(window, line - QPoint(150, 0))
    user.wait_for(lambda: dock.width() == wanted)
    QTest.mouseRelease(window, LEFT, PLAIN, line - QPoint(150, 0))
    for name in window.docks:
        window.show_dock(name)
        QTest.qWait(1)
        assert window.minimumSizeHint().width() <= 800, name
        assert window.minimumSizeHint().height() <= 500, name
    user.press("Ctrl+4")
    for size in ((640, 420), (1440, 900)):
        window.resize(*size)
        QTest.qWait(20)
    assert dock.width() == wanted
    window.close()
    second = start_editor()
    second.open("saxpy")
    assert second.window.docks["Properties"].width() == wanted


def test_no_two_actions_share_a_shortcut(user):
    keys = [key.toString() for action in user.window.menus.actions.values() for key in action.shortcuts()]
    assert [key for key in keys if key and keys.count(key) > 1] == []


@pytest.mark.parametrize("name", THEMES)
def test_text_and_controls_stand_out_from_their_background(name):
    def contrast(*colours):
        def brightness(colour):
            parts = [
                p / 12.92 if p <= 0.04045 else ((p + 0.055) / 1.055) ** 2.4 for p in QColor(colour).getRgbF()
            ]
            return 0.2126 * parts[0] + 0.7152 * parts[1] + 0.0722 * parts[2] + 0.05

        darker, lighter = sorted(map(brightness, colours))
        return lighter / darker

    colours = THEMES[name]
    for ground in (colours.window, colours.surface):
        assert min(contrast(ground, ink) for ink in (colours.text, colours.faint, colours.accent)) >= 4.5
        assert min(contrast(ground, ink) for ink in (colours.edge, colours.disabled)) >= 1.9
    assert contrast(colours.chosen, colours.text) >= 4.5


def test_a_problem_names_its_place_and_is_fixed_from_its_row(user):
    broken = kernel("k", "inout float32 x[n]", "x[i] *= a;\nx[i] += b;")
    user.open(model(routine("f", "inout float32 x[4] = 0", launch(broken))))
    rows = user.window.problems.list
    assert (user.window.verdict.text(), rows.count()) == ("2 errors", 0)  # it rests while it is folded
    user.push(user.window.panels.buttons["Problems"])
    assert rows.item(1).data(DETAILS) == "Error · kernel 'k', body line 2 · body"
    assert "kernel 'k'" not in rows.item(1).text()
    QTest.mouseClick(rows.viewport(), LEFT, PLAIN, rows.offer_box(1).center())
    assert user.problems() == ["body"]
    assert [parameter.name for parameter in broken.parameters] == ["b"]


def test_the_model_tree_follows_edits_and_keeps_its_other_rows(user):
    def shown(row):
        return [(child.text(0), shown(child)) for child in map(row.child, range(row.childCount()))]

    def expected(element):
        is_open = isinstance(element, mm.Loop) or element is solve
        return [(label(child) or "note", expected(child)) for child in children(element) if is_open]

    user.open("conjugate_gradient")
    tree, solve, turn = user.window.outline, user.session.routine, user.find(mm.Launch, "turn")
    user.press("Ctrl+3")
    user.click(user.title(turn))
    untouched = tree.rows[solve.buffers[0]]
    for keys in (["Alt+Up"], ["Alt+Left"], ["Ctrl+D"], ["Del"], ["Ctrl+Z"] * 3):
        user.press(*keys)
        assert shown(tree.rows[solve]) == expected(solve)
    user.session.edit("Rename", lambda edit: edit.set(turn.kernel, "name", "veer"))
    assert tree.rows[turn].text(0) == "veer"
    user.push(user.window.panels.buttons["Model"])
    user.session.select([turn])
    user.press("Alt+Left")
    user.press("Ctrl+3")
    assert shown(tree.rows[solve]) == expected(solve)
    assert tree.selectedItems() == [tree.rows[turn]]
    assert tree.rows[solve.buffers[0]] is untouched


def test_help_opens_the_manual_with_its_links_pictures_and_search(user):
    user.press("F1")
    manual = user.window.manual
    browser = manual.browser
    assert browser.toPlainText().startswith("The editor")
    picture = browser.document().resource(QTextDocument.ResourceType.ImageResource, QUrl("editor.png"))
    assert picture.size() == QImage(FOLDER / "editor.png").size()
    browser.anchorClicked.emit(QUrl("sanitizer.md#verify"))
    assert browser.toPlainText().startswith("Sanitizer")
    assert browser.verticalScrollBar().value() > 0
    user.push(manual.back)
    assert browser.toPlainText().startswith("The editor")
    QTest.keyClicks(manual.search, "tuning\r")
    assert (browser.source().fileName(), browser.source().fragment()) == ("stencils.md", "tuning")
    browser.anchorClicked.emit(QUrl("../metamodel/mddgpu.ecore"))
    assert "EPackage" in browser.toPlainText()


def test_every_link_between_pages_of_the_manual_arrives():
    names = [name for names in pages.contents().values() for name in names]
    assert {file.stem for file in FOLDER.glob("*.md")} - set(names) == {"index", "changelog"}
    for name in names:
        for target, anchor in re.findall(r'href="(?:([\w-]+)\.md)?#([^"]+)"', pages.page(name).html):
            assert anchor in [section.anchor for section in pages.page(target or name).sections], (
                name,
                target,
            )
