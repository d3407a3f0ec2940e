"""Extracting and inlining in random routines keep what those mean in NumPy."""

import random
from collections import Counter

import numpy as np
import pytest

from mdd_gpu import Model
from mdd_gpu import metamodel as mm
from mdd_gpu.checks import check
from mdd_gpu.ir import expressions as ex
from mdd_gpu.model.disabling import is_disabled
from mdd_gpu.model.saving import dumps
from mdd_gpu.model.tree import find_all, siblings
from mdd_gpu.passes import make_plan
from mdd_gpu.ui.editing.routines.extracting import extract
from mdd_gpu.ui.editing.routines.inlining import inline
from mdd_gpu.ui.editing.transaction import RefusedError, Transaction
from support import random_models
from support.models import document, model
from support.plan_interpreter import A, B, TwoMemories
from support.random_models import Generator, with_explicit_transfers
from support.tools import slow


@pytest.fixture(autouse=True)
def _plain_initializers(monkeypatch):
    """One that is host code forbids inlining, and most routines would have one."""
    monkeypatch.delitem(random_models.STARTS, 'atoi("5")')


class Interpreter(TwoMemories):
    """Knows buffers under any name, and the kernels that inlining adds."""

    def __init__(self, made, procedure, given, **parameters):
        self.constants = procedure.routine.constants
        super().__init__(made, procedure, given, **parameters)

    def value(self, expression, side="host"):
        if isinstance(expression, ex.Name) and expression.name.startswith("length("):
            return 0  # NumPy's arrays know their own
        if isinstance(expression, ex.Name) and expression.name.startswith("k"):
            return 0  # a pipeline's counter, which the bodies that mention it do not use
        return super().value(expression, side)

    def shape(self, buffer):
        return [extent.value if isinstance(extent, ex.Literal) else 0 for extent in buffer.shape] or [1]

    def start(self, buffer, side):
        names = {constant.name: ex.evaluate(constant.value, self.parameters) for constant in self.constants}
        names |= {**self.parameters, "i": np.indices(self.shape(buffer))[0]}
        first = 0 if buffer.starts_as_zero else eval(buffer.initializer or "0", {}, names)
        self.memory[buffer, side] = (0 * names["i"] + first).astype(buffer.type.name)

    def operate(self, name, step, side):
        last = step.buffers[-1]
        if name == "clear":
            self.memory[last, side] = np.zeros(self.shape(last), last.type.name)
        elif name == "restore":
            self.memory[last, side] = self.memory[step.buffers[0], side].copy()
        else:
            super().operate(name, step, side)


def restructured(seed, edits, outcomes):
    """A model after random extractions and inlinings, and the meaning of each routine that it had before."""
    generator, chance = Generator(seed), random.Random(seed)
    made = [generator.make(f"r{number}") for number in range(3)]
    application = model(*(routine for routine, _ in made))
    with_explicit_transfers(application, [routine for routine, _ in made if chance.random() < 0.25])
    for _ in range(edits):
        steps = [step for step in find_all(application, mm.Step) if not is_disabled(step)]
        calls = [step for step in steps if isinstance(step, mm.Call)]
        edit, before = Transaction(application, {}), dumps(application)
        try:
            if calls and chance.random() < 0.5:
                inline(edit, chance.choice(calls), None)
                outcomes["inlined"] += 1
            else:
                first = chance.choice(steps)
                following = list(siblings(first))[siblings(first).index(first) :]
                extract(edit, following[: chance.randint(1, 4)], None)
                outcomes["extracted"] += 1
        except RefusedError as refusal:
            edit.roll_back()
            assert dumps(application) == before
            outcomes[str(refusal)] += 1
    return application, {routine.name: meaning for routine, meaning in made}


@pytest.mark.parametrize("seed", [*range(4), *slow(*((seed,) for seed in range(4, 60)))])
def test_plans_keep_the_meaning(seed):
    outcomes = Counter()
    application, meanings = restructured(seed, 8, outcomes)
    assert outcomes["extracted"] + outcomes["inlined"] > 0, outcomes
    plan = make_plan(check(document(application)).require_ok())
    for name, meaning in meanings.items():
        procedure = next(found for found in plan.procedures if found.is_public and found.routine.name == name)
        a, b, c = ((buffer, "host") for buffer in procedure.routine.interface)
        for p in (0, 1, 3):
            memory = Interpreter(plan, procedure, {a: A, b: B, c: None}, p=p, q=6).memory
            assert np.array_equal([memory[b], memory[c]], meaning(A, B, p)), (name, p)


@pytest.mark.parametrize("seed", slow(*((seed,) for seed in range(100, 106))))
def test_generated_code_keeps_the_meaning(seed):
    application, meanings = restructured(seed, 12, Counter())
    for name, meaning in meanings.items():
        routine = Model(application).compile(routine=name, target="cpu")
        for p in (0, 1, 3):
            result = routine({"a": A, "b": B.copy(), "p": p})
            assert np.array_equal([result["b"], result["c"]], meaning(A, B, p)), (name, p)
