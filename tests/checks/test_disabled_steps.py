"""A disabled step is as if absent."""

from pathlib import Path

import numpy as np
import pytest

from mdd_gpu import Model
from mdd_gpu import metamodel as mm
from mdd_gpu.checks import check
from mdd_gpu.checks.renaming import rename
from mdd_gpu.model.comparison import compare
from mdd_gpu.model.loading import loads
from mdd_gpu.model.merging.models import merge
from mdd_gpu.model.saving import dumps, dumps_as
from mdd_gpu.model.tree import find_all

TEXT = """model m format 2;

map twice(inout x) { x *= 2; }

map broken(inout x: float32) { x = nonsense; }

routine r(inout x: float32[4], k: int64 = 3) {
    twice(x);
    %s
}
"""
BROKEN = [
    "broken(x) disabled;",
    "missing(x) disabled; broken(x) disabled;",
    "repeat oops disabled { r(x); broken(x); }",
    "if k > 0 { broken(x) disabled; } else if 1 + disabled_ disabled { x = 1; }",
    "task print(in x) disabled { no C at all } broken(x) disabled;",
    "pipeline disabled { broken(x); }",
]


def read(text):
    return loads(text.encode(), Path("m.mdd"))


@pytest.mark.parametrize("steps", BROKEN)
def test_its_mistakes_and_those_of_its_kernel_are_not_reported(steps):
    document = read(TEXT % steps)
    before = dumps(document.application)
    checked = check(document)
    assert checked.diagnostics == ()
    assert [kernel.name for kernel in checked.program.kernels] == ["twice"]
    assert dumps(document.application) == before
    assert not check(read((TEXT % steps).replace(" disabled;", ";").replace(" disabled {", " {"))).ok
    assert dumps(loads(dumps_as(document.application, is_text=True, path=None), None).application) == before


def test_a_librarys_routine_that_only_it_calls_is_left_out(tmp_path):
    (tmp_path / "parts.mdd").write_text(TEXT.replace("routine r", "routine part") % "broken(x);")
    text = 'use "parts.mdd"; routine r(inout x: float32[4]) { twice(x); part(x) disabled; }'
    assert check(loads(text.encode(), tmp_path / "m.mdd")).diagnostics == ()


def test_what_only_it_wrote_is_reported_as_unset():
    text = """map copy(in x, out y) { y = x; }
    routine r(in x: float32[4], out y: float32[4]) {
        temp t: float32[4];
        copy(x, t) disabled;
        copy(t, y);
    }"""
    assert [(found.code, found.line) for found in check(read(text)).diagnostics] == [("read-before-write", 5)]


def test_it_does_not_run():
    model = Model(read(TEXT % "twice(x); broken(x) disabled;").application)
    model.application.routines[0].steps[0].disabled = True
    result = model.run({"x": np.arange(4, dtype=np.float32)}, target="cpu")
    assert result["x"].tolist() == [0, 2, 4, 6]


def test_renaming_reaches_it():
    application = read(TEXT % "task t(inout x: float32[4]) disabled { x[0] = k; }").application
    rename(application, application.routines[0].parameters[0], "name", "turns")
    assert find_all(application, mm.HostTask)[0].body == "x[0] = turns;"


def test_disabling_is_compared_and_merged():
    base, ours, theirs = (
        read(TEXT % steps).application
        for steps in ("repeat 2 { twice(x); }", "repeat 2 disabled { twice(x); }", "repeat 3 { twice(x); }")
    )
    (line,) = compare(base, ours)
    assert "disabled" in line
    (loop,) = find_all(merge(base, ours, theirs, rename), mm.Loop)
    assert (loop.count, loop.disabled) == ("3", True)
