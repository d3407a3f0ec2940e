import pytest
from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QApplication, QLabel

from mdd_gpu.ui.application import create_application
from mdd_gpu.ui.window import Window
from support.editor import User


@pytest.fixture(autouse=True)
def state_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("MDD_GPU_STATE", str(tmp_path / "state"))


@pytest.fixture
def no_unanswered_dialog(qtbot):
    """Closes a modal dialog that is open at two looks in a row, and fails the test instead of hanging."""
    create_application()
    unanswered = []

    def look():
        if (box := QApplication.activeModalWidget()) is None:
            return
        if box.property("seen"):
            unanswered.append(" ".join(each.text() for each in box.findChildren(QLabel)))
            box.close()
        box.setProperty("seen", True)

    timer = QTimer(interval=20_000, timeout=look)
    timer.start()
    yield
    timer.stop()
    assert not unanswered


@pytest.fixture
def start_editor(qtbot, no_unanswered_dialog):
    windows = []

    def start():
        windows.append(window := Window())
        window.resize(1440, 900)
        window.show()
        with qtbot.waitActive(window):
            window.activateWindow()
        return User(window, qtbot)

    yield start
    for window in windows:
        window.properties.commit()
        window.texts.model_text.commit()
        window.session.text_draft = window.filing._saved_text
        window.session.undo_stack.setClean()
        window.session.template_drafts.clear()
        window.close()
        window.deleteLater()


@pytest.fixture
def user(start_editor):
    return start_editor()
