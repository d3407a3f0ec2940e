import numpy as np
import pytest
from PySide6.QtCore import QPointF
from scipy import io, sparse

from mdd_gpu import metamodel as mm


def added(user, title):
    user.push(user.window.start_page.new_button)
    user.add(title)
    (step,) = user.session.routine.steps
    for port in step.kernel.ports:
        user.canvas.fit()
        start = user.port(step, port.name)
        user.drag(start, start + QPointF(-400, 0))
    return user.session.routine.buffers


@pytest.mark.parametrize(
    ("title", "shapes"),
    [
        ("Matrix product", ["m, k", "k, n", "m, n"]),
        ("FFT", ["n", "n"]),
        ("Real FFT", ["n", "n / 2 + 1"]),
        ("Inverse real FFT", ["n / 2 + 1", "n"]),
    ],
)
def test_a_step_needs_only_its_buffers(user, title, shapes):
    assert [buffer.shape for buffer in added(user, title)] == shapes
    assert user.problems() == []


def test_a_new_shape_spreads_through_a_product(user):
    a, b, c = added(user, "Matrix product")
    user.click(user.title(a))
    user.enter(a, "shape", "7, n")
    assert (b.shape, c.shape) == ("n, n", "7, n")
    user.enter(a, "shape", "3, 7, n")
    assert (b.shape, c.shape, user.problems()) == ("n, n", "3, 7, n", [])


def test_the_run_panel_takes_a_sparse_matrix_as_one_file(user, tmp_path):
    starts, *_, x, _ = added(user, "Sparse matrix times vector")
    user.window.show_dock("Run Panel")
    panel = user.window.run_panel
    panel.target.setCurrentText("cpu")
    assert [entry.accessibleName() for key, entry in panel.entries.items() if isinstance(key, mm.Buffer)] == [
        "a",
        "x",
    ]
    io.mmwrite(tmp_path / "a.mtx", sparse.coo_array([[1, 0, 2], [0, 3, 0]]))
    np.save(tmp_path / "x.npy", np.float32([1, 10, 100]))
    panel.entries[starts].setText(str(tmp_path / "a.mtx"))
    panel.entries[x].setText(str(tmp_path / "x.npy"))
    assert user.run().startswith("Done")
    assert user.result().tolist() == [201, 30]
