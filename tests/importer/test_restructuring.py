"""Restructured nests and time loops: their kernels, and that they print the same bits as gcc's build."""

import re
import sys
from pathlib import Path

import pytest

from mdd_gpu import metamodel as mm
from mdd_gpu.importer.finder import Finder
from mdd_gpu.importer.source.sources import Options, read_program
from support.importing import PROGRAMS, Ported, as_one_program, imported
from support.random_nests import nest_program
from support.random_time_loops import time_loop_program
from support.tools import shell, slow

SPLIT = PROGRAMS / "restructured/split_nests.c"
TIME_LOOPS = PROGRAMS / "restructured/time_loops.c"
CLAMPS = PROGRAMS / "restructured/clamps.c"
PRODUCTS = PROGRAMS / "restructured/products.c"


def comments_of(path):
    """For each line with a loop, what the comment after it says."""
    lines = enumerate(path.read_text().splitlines(), 1)
    return {number: found[1] for number, line in lines if (found := re.search(r"for \(.*/\* (.*) \*/", line))}


def finder_of(path, **options):
    finder = Finder(read_program([path], Options(**options)), Options(**options), {})
    finder.find()
    return finder


def test_time_loops_repeat_as_many_kernels_as_comments_give():
    loops, wanted = finder_of(TIME_LOOPS).time_loops, comments_of(TIME_LOOPS)
    found = {loop.line: str(len(offload.made[0].kernels)) for loop, offload in loops.items()}
    assert {line: found.get(line, "host") for line in wanted} == wanted


def test_a_team_makes_one_call_for_the_time_loop_that_is_its_region(tmp_path):
    files = imported(tmp_path, TIME_LOOPS.read_text()).files
    assert re.search(rb"t = 0 \+ MDD_FOR_TEAM\(mdd_in_run_line", files[Path("host/program.c")])


def products_in(finder):
    kernels = {loop.line: offload.made[0].kernels for loop, offload in finder.offloads.items()}
    return {line: sum(isinstance(kernel, mm.Matmul) for kernel in own) for line, own in kernels.items()}


def test_products_become_as_many_library_steps_as_comments_give():
    found, wanted = products_in(finder_of(PRODUCTS, regroup=True)), comments_of(PRODUCTS)
    assert {line: str(found[line]) for line in wanted} == wanted


def test_a_product_keeps_its_order_unless_that_is_freed(tmp_path):
    finder = finder_of(PRODUCTS)
    assert not any(products_in(finder).values())
    advised = {loop.line for loop, verdict in finder.verdicts.items() if "--regroup" in str(verdict.advice)}
    assert advised == {line for line, count in comments_of(PRODUCTS).items() if count != "0"}
    text = PRODUCTS.read_text().replace(
        "float sum = 0;", "float sum = 0;\n#pragma omp simd reduction(+: sum)"
    )
    (tmp_path / "freed.c").write_text(text)
    assert sum(products_in(finder_of(tmp_path / "freed.c")).values()) == 1


@pytest.mark.parametrize("any_target", ["cpu", *slow(("cuda",), ("opencl",))], indirect=True)
def test_products_print_what_the_original_prints(tmp_path, any_target):
    program = Ported([PRODUCTS], tmp_path, any_target, sanitize=any_target == "cuda", regroup=True)
    found, wanted, result = program.run()
    assert found == wanted
    assert not result.findings
    if any_target == "cpu" and sys.platform == "linux":  # each would slow the start of a run that needs none
        assert not re.search(r"blas|libstdc", shell("ldd", *program.built.command.words).stdout)


def test_nests_with_clamped_indices_are_stencils():
    verdicts = {loop.line: verdict.kind for loop, verdict in finder_of(CLAMPS).verdicts.items()}
    wanted = comments_of(CLAMPS)
    assert {line: verdicts[line] for line in wanted} == wanted


def test_kernels_have_the_threads_that_comments_give():
    finder = finder_of(SPLIT)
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


@pytest.mark.slow
@pytest.mark.parametrize("any_target", ["cuda", "opencl", "cpu"], indirect=True)
def test_they_print_the_same_bits(tmp_path, any_target):
    paths = [SPLIT, CLAMPS, TIME_LOOPS]
    program = Ported(as_one_program(paths, tmp_path), tmp_path, any_target, sanitize=any_target == "cuda")
    for path in paths:
        found, wanted, result = program.run(path.stem)
        assert found == wanted
        assert not result.findings


@pytest.mark.parametrize(
    ("any_target", "seeds"),
    [("cpu", range(1)), *slow(("cuda", range(24)), ("cpu", range(24, 48)))],
    indirect=["any_target"],
)
def test_random_time_loops_print_what_gcc_makes_of_them(tmp_path, any_target, seeds):
    (tmp_path / "steps.c").write_text(time_loop_program(seeds))
    program = Ported([tmp_path / "steps.c"], tmp_path, any_target, sanitize=any_target == "cuda")
    found, wanted, result = program.run()
    assert found.splitlines() == wanted.splitlines()
    assert {finding.code for finding in result.findings} <= {"on-host"}
    assert program.run(offload="mixed")[0] == wanted
    assert sum("time loop" in loop.reason for loop in program.imported.loops) >= len(seeds) / 2


@pytest.mark.parametrize("seeds", [range(8), *slow((range(8, 150),))])
def test_random_nests_print_what_gcc_makes_of_them_and_never_race(tmp_path, seeds):
    (tmp_path / "nests.c").write_text(nest_program(seeds))
    program = Ported([tmp_path / "nests.c"], tmp_path, "cuda", sanitize=True)
    found, wanted, result = program.run()
    assert found.splitlines() == wanted.splitlines()
    assert {finding.code for finding in result.findings} <= {"on-host"}
    assert program.run(offload="mixed")[0] == wanted
    assert sum("restructured" in loop.reason for loop in program.imported.loops) > len(seeds) / 4
