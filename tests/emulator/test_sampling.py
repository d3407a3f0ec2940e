"""By default a long run is watched in part. That finds the usual faults, and invents none."""

import re
from pathlib import Path

import pytest

from mdd_gpu.build.watch import Watch
from mdd_gpu.run.emulating import build_program, run_program

SOURCE, SAMPLE = Path(__file__).with_name("long_run.cu"), Watch(sample=True)


def run(fault, folder):
    return run_program(build_program([SOURCE], [], SAMPLE), SOURCE, [fault], SAMPLE, folder)


def test_a_right_program_is_silent_and_both_builds_share_its_data(tmp_path, capfd):
    outcome = run("none", tmp_path)
    assert outcome.diagnostics == ()
    assert capfd.readouterr().out == f"made once\n{2 * (4096 * 4096 - 3) + 512} 100000\n"
    seen = outcome.coverage
    assert (seen.blocks, seen.launches) == (65536 + 1000 + 1 + 100_000, 103)
    assert (seen.kernels, seen.watched_kernels, seen.cut_blocks) == (4, 4, 1)
    assert 0 < seen.watched_blocks < seen.blocks / 2


def test_a_fence_that_was_not_watched_still_orders_blocks(tmp_path):
    outcome = run("fenced", tmp_path)
    assert (outcome.diagnostics, outcome.coverage.cut_blocks) == ((), 3)


@pytest.mark.parametrize(
    ("fault", "code"),
    [
        ("last_thread", "out-of-bounds"),
        ("unwatched_block", "out-of-bounds"),
        ("tail", "uninitialized"),
        ("not_cleared", "uninitialized"),
        ("between_blocks", "race"),
        ("late_launch", "race"),
        ("cut_blocks", "race"),
        ("lone_float", "uninitialized"),
    ],
)
def test_faults_are_found_after_the_allowance_is_spent(fault, code, tmp_path):
    lines = enumerate(SOURCE.read_text().splitlines(), 1)
    (line,) = (number for number, text in lines if re.search(rf"; +// .*{fault}", text))
    assert [(found.code, found.line) for found in run(fault, tmp_path).diagnostics] == [(code, line)]
