"""Random routines give what doing their steps one after another gives."""

from dataclasses import replace

import numpy as np
import pytest

from mdd_gpu.checks import check
from mdd_gpu.ir.plan import Copy
from mdd_gpu.passes import PASSES, make_plan
from mdd_gpu.passes.order import Pass
from mdd_gpu.run import runner
from support.models import document, model
from support.plan_interpreter import A, B, TwoMemories
from support.random_models import (
    Generator,
    with_explicit_transfers,
)
from support.random_runs import faults_of
from support.tools import slow


@pytest.mark.parametrize("form", ["optimised", "plain", "explicit"])
@pytest.mark.parametrize("seed", range(2))
def test_plans_keep_the_meaning(seed, form):
    generator = Generator(seed)
    made = [generator.make(f"r{number}") for number in range(12 if form == "explicit" else 80)]
    application = model(*(routine for routine, _ in made))
    opened = document(with_explicit_transfers(application) if form == "explicit" else application)
    whole = make_plan(check(opened).require_ok(), () if form == "plain" else PASSES)
    for procedure, (_, meaning) in zip([p for p in whole.procedures if p.is_public], made, strict=False):
        a, b, c = ((buffer, "host") for buffer in procedure.routine.interface)
        for p in (0, 1, 3):
            memory = TwoMemories(whole, procedure, {a: A, b: B, c: None}, p=p, q=6).memory
            assert np.array_equal([memory[b], memory[c]], meaning(A, B, p)), (procedure.routine.name, p)


@pytest.mark.parametrize(
    ("seed", "any_target"),
    [(0, "cuda"), (2, "cuda"), (4, "opencl"), (6, "cpu"), *slow((1, "cuda"), (3, "pycuda"))],
    indirect=["any_target"],
)
def test_generated_code_keeps_the_meaning_and_is_clean(seed, any_target):
    assert list(faults_of(seed, 16 if any_target in ("cuda", "cpu") else 3, any_target)) == []


def test_a_missing_copy_would_be_noticed(monkeypatch):
    def forgetful(procedure):
        steps = tuple(
            step for step in procedure.steps if not (isinstance(step, Copy) and step.to == "device")
        )
        return replace(procedure, steps=steps)

    dropping = Pass("drop", lambda made: replace(made, procedures=tuple(map(forgetful, made.procedures))))
    monkeypatch.setattr(runner, "PASSES", (dropping,))
    assert any("uninitialized" in fault for fault in faults_of(0, 4, "cuda"))
