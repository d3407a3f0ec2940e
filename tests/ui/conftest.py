import pytest

from mdd_gpu.ui.application import create_application
from mdd_gpu.ui.window import Window
from support.editor import User


@pytest.fixture(autouse=True)
def state_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("MDD_GPU_STATE", str(tmp_path / "state"))


@pytest.fixture
def start_editor(qtbot):
    create_application()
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
        window.session.undo_stack.setClean()
        window.close()
        window.deleteLater()


@pytest.fixture
def user(start_editor):
    return start_editor()
