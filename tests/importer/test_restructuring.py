"""Nests that are split or interchanged: their kernels, and that they print the same bits as gcc's build."""

import re

import pytest

from mdd_gpu.importer.finder import Finder
from mdd_gpu.importer.source.sources import Options, read_program
from support.importing import PROGRAMS, Ported, imported
from support.random_nests import nest_program
from support.tools import slow

SPLIT = PROGRAMS / "restructured/split_nests.c"


def comments_of(path):
    """For each line with a loop, what the comment after it says."""
    lines = enumerate(path.read_text().splitlines(), 1)
    return {number: found[1] for number, line in lines if (found := re.search(r"for \(.*/\* (.*) \*/", line))}


def test_kernels_have_the_threads_that_comments_give():
    finder = Finder(read_program([SPLIT], Options()), Options(), {})
    finder.find()
    found = {
        loop.line: "; ".join(nest.parallel_size for nest in offload.pieces or [offload.nest])
        for loop, offload in finder.offloads.items()
    }
    wanted = comments_of(SPLIT)
    assert {line: found.get(line, "host") for line in wanted} == wanted


def test_the_report_tells_which_loops_became_axes(tmp_path):
    text = """void f(int n, double a[n][n], double b[n][n], double c[n][n]) {
        for (int k = 0; k < n; k++)
            for (int i = 0; i < n; i++)
                for (int j = 0; j < n; j++) c[i][j] += a[i][k] * b[k][j];
    }"""
    outer, middle, inner = imported(tmp_path, text).loops
    assert (outer.verdict, outer.legal, middle.verdict, inner.verdict) == (
        "serial",
        False,
        "kernel",
        "kernel",
    )
    assert (outer.worth.parallel_size, outer.worth.is_coalesced) == ("n x n", True)


@pytest.mark.parametrize("any_target", ["cuda", *slow(("cpu",), ("opencl",))], indirect=True)
def test_split_nests_print_the_same_bits(tmp_path, any_target):
    found, wanted, result = Ported([SPLIT], tmp_path, any_target, sanitize=any_target == "cuda").run()
    assert found == wanted
    assert not result.findings


@pytest.mark.parametrize("seeds", [range(16), *slow((range(16, 150),))])
def test_random_nests_print_what_gcc_makes_of_them_and_never_race(tmp_path, seeds):
    (tmp_path / "nests.c").write_text(nest_program(seeds))
    program = Ported([tmp_path / "nests.c"], tmp_path, "cuda", sanitize=True)
    found, wanted, result = program.run()
    assert found.splitlines() == wanted.splitlines()
    assert {finding.code for finding in result.findings} <= {"on-host"}
    assert sum("restructured" in loop.reason for loop in program.imported.loops) > len(seeds) / 4
