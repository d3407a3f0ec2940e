import numpy as np
import pytest

from mdd_gpu import Model
from mdd_gpu import metamodel as mm
from support.tools import need


def test_choosing_ranks_shows_the_splits_and_what_is_sent(user):
    user.open("laplace")
    user.window.run_panel.ranks.setCurrentText("4 ranks")
    user.settle()
    facts = user.window.canvas.diagram.findings.facts
    assert facts.layouts[user.find(mm.Buffer, "u")].startswith("in slabs")
    told = [insight.words for insight in facts.insights.values() if insight.is_of_ranks]
    assert any("nx bytes to each neighbour" in words for words in told)
    user.window.run_panel.ranks.setCurrentText("4 in blocks")
    user.settle()
    assert user.window.canvas.diagram.findings.facts.layouts[user.find(mm.Buffer, "u")] == "in blocks"
    user.window.run_panel.ranks.setCurrentIndex(0)
    user.settle()
    assert not user.window.canvas.diagram.findings.facts.layouts


@pytest.mark.slow
def test_the_run_panel_runs_on_ranks(user):
    need("mpi")
    user.open("heat2d")
    user.window.run_panel.target.setCurrentText("cpu")
    user.window.run_panel.ranks.setCurrentText("4 in blocks")
    assert "between 4 ranks" in user.run()
    assert np.array_equal(user.result(), Model.example("heat2d").run(target="cpu")["u"])
