import pytest

from mdd_gpu.ops import operation_of
from mdd_gpu.ops.indexed import INDEXED_OPERATIONS
from mdd_gpu.ui.editing import connections, queries
from mdd_gpu.ui.editing.library_steps import OFFERED

TITLES = [title for title, make in OFFERED.items() if operation_of(make()) in INDEXED_OPERATIONS]


def test_each_kind_is_offered_and_has_a_line_for_its_card():
    kernels = [OFFERED[title]() for title in TITLES]
    assert set(map(operation_of, kernels)) == set(INDEXED_OPERATIONS)
    assert all(kernel.ports[0].name in operation_of(kernel).summary(kernel) for kernel in kernels)


@pytest.mark.parametrize("title", TITLES)
def test_a_step_from_the_palette_needs_only_its_buffers(user, title):
    user.push(user.window.start_page.new_button)
    user.add(title)
    (step,) = user.session.routine.steps
    for socket in queries.sockets(step):
        user.session.edit("Connect", lambda edit, socket=socket: connections.connect_new_buffer(edit, socket))
    assert user.problems() == []
