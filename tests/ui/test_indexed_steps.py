import pytest

from mdd_gpu.ui.diagram.indexed import indexed_lines
from mdd_gpu.ui.editing import connections, queries
from mdd_gpu.ui.editing.library_steps import OFFERED

TITLES = [title for title, make in OFFERED.items() if indexed_lines(make())]


def test_each_kind_is_offered_and_has_a_line_for_its_card():
    assert len({type(OFFERED[title]()) for title in TITLES}) == 7


@pytest.mark.parametrize("title", TITLES)
def test_a_step_from_the_palette_needs_only_its_buffers(user, title):
    user.push(user.window.start_page.new_button)
    user.add(title)
    (step,) = user.session.routine.steps
    for socket in queries.sockets(step):
        user.session.edit("Connect", lambda edit, socket=socket: connections.connect_new_buffer(edit, socket))
    assert user.problems() == []
