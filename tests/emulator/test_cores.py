"""Unwatched blocks run on several cores, and give what they give on one."""

import re
import tempfile
from functools import cache
from pathlib import Path

import pytest

from mdd_gpu.build.emulated import Unit, needs_watching
from mdd_gpu.build.watch import Watch
from mdd_gpu.run.emulating import build_program, run_program
from mdd_gpu.support.tools import require_cxx
from support.models import launch, model, routine, scan
from support.running import generate

SOURCE = Path(__file__).with_name("many_cores.cu")
FAULTS = ("write", "trap", "assert")


@cache
def program():
    return build_program([SOURCE], [], Watch())


@pytest.mark.parametrize("case", ["apart", "host_threads", "sum", "talk", "chain", "indirect", *FAULTS])
def test_any_number_of_cores_gives_the_same(case, tmp_path, capfd, monkeypatch):
    def run(cores):
        monkeypatch.setenv("MDD_EMULATOR_CORES", str(cores))
        outcome = run_program(program(), SOURCE, [case], Watch(), Path(tempfile.mkdtemp(dir=tmp_path)))
        out, err = capfd.readouterr()
        errors, helped = re.fullmatch(r"(.*)helped with (\d+)\n", err, re.DOTALL).groups()
        return (outcome.diagnostics, out, errors), int(helped)

    alone, helped = run(1)
    assert helped == 0
    assert ["block (400, 0, 0), thread (1, 0, 0)" in found.message for found in alone[0]] == [True] * (
        case in FAULTS
    )
    runs = [run(cores) for cores in (2, 3, 8)]
    assert [result for result, _ in runs] == [alone] * 3
    assert any(helped for _, helped in runs)


def test_a_bad_number_of_cores(tmp_path, monkeypatch):
    monkeypatch.setenv("MDD_EMULATOR_CORES", "two")
    (problem,) = run_program(program(), SOURCE, ["sum"], Watch(), tmp_path).diagnostics
    assert "MDD_EMULATOR_CORES must be a number from 1 on, and is 'two'" in problem.message


def test_a_scan_does_not_need_a_watched_build(tmp_path):
    steps = routine(
        "f", "input int32 x[9] = i; output int32 y[9]", launch(scan("sums", "int32", operator="sum"))
    )
    generate(model(steps), "cuda", tmp_path)
    assert "look_back.cuh" in {path.name for path in tmp_path.glob("mdd/*")}
    assert not needs_watching(require_cxx(), Unit(tmp_path, Path("kernels.cu"), ("-I.",)))
