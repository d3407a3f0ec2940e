"""What the pass makes of each kind of step, run on ranks and compared with NumPy."""

import functools
import itertools

import numpy as np
import pytest

from devtools import references
from mdd_gpu.build import mpi
from mdd_gpu.checks import check
from mdd_gpu.generate import render
from mdd_gpu.generate.output import write_files
from mdd_gpu.ir.printer import plan_text
from mdd_gpu.ir.verifier import faults_in
from mdd_gpu.model.examples import example_path
from mdd_gpu.model.loading import load
from mdd_gpu.passes import for_platform, lower_launches, make_plan
from mdd_gpu.passes.ranks import for_ranks, split_program
from mdd_gpu.platforms import CPU, CUDA
from mdd_gpu.support.diagnostics import MddError
from support import random_runs, random_stencils, random_time_steps
from support.running import Runner, parsed
from support.tools import need, nvcc, slow

MODEL = """
model kinds format 2;

struct Affine { a: uint32; b: uint32; }

map place(out y: int64[n, m], in column: int64[m], in row: int64) indices(i, j) whole(column) {
    y = 1000 * n + 10 * i + column[j] + row;
}
map noisy(out y: float32, seed: uint64) { y = random_uniform(seed, i); }
reduce compose(in x: Affine, out y: Affine) identity(Affine{1, 0}) { return {b.a * a.a, b.a * a.b + b.b}; }
scan composing(in x: Affine, out y: Affine) identity(Affine{1, 0}) { return {b.a * a.a, b.a * a.b + b.b}; }
map affine(out f: Affine) { f.a = 2 * i + 3; f.b = i + 1; }
map offset(in f: Affine, out b: uint32) { b = f.b; }
reduce down(in x: int64, out y: int64) axis(0);
reduce across(in x: int64, out y: int64) axis(1) operator(max);
reduce total(in x: int64, out y: int64);
scan downwards(in x: int64, out y: int64) axis(0) exclusive;
select odd(in x: int64, out kept: int64) { return x % 2 == 1; }
map triple(inout x: int64) { x = 3 * x + i; }
stencil ratio(inout u: int32[n]) edges(constant) outside(0) { u_next = i == 0 ? 7 : 1 + 1000 / u(-1); }
stencil slope(in p: int32[n], out v: int32[n + 1]) edges(antisymmetric) { v = p(0) - p(-1); }
stencil ring(inout u: uint32[n]) edges(periodic) { u_next = u(-2) + 3 * u(1) + i + n; }

routine indices(out y: int64[n, 3], in column: int64[3] = 100 * i, in rows: int64[n, 1] = i * i, n: int64) {
    place(y, column, rows);
}
routine numbers(out y: float32[n], in drawn: int32[n] = rand(), out kept: int32[n] = rand(), n: int64) {
    noisy(y, seed = 5);
}
routine in_order(out last: uint32, out each: uint32[n], n: int64) {
    temp f: Affine[n];
    temp all: Affine;
    temp so_far: Affine[n];
    affine(f);
    compose(f, all);
    composing(f, so_far);
    offset(all, last);
    offset(so_far, each);
}
routine axes(in x: int64[n, 3] = i * i - 5 * j, out columns: int64[3], out rows: int64[n], out sum: int64,
             out before: int64[n, 3], n: int64) {
    down(x, columns);
    across(x, rows);
    total(x, sum);
    downwards(x, before);
}
routine chosen(inout x: int64[n] = i * i / 3, out kept: int64[n], out sum: int64, n: int64) {
    triple(x);
    odd(x, kept);
    total(kept, sum);
}
routine items(in rows: int64[n, 4] = i * j, out sums: int64[n], n: int64) {
    temp row: int64[4];
    temp sum: int64;
    pipeline { take row from rows; triple(row); total(row, sum); put sum into sums; }
}
routine filmed(inout u: uint32[n] = i, out frames: uint32[3, n], n: int64) {
    pipeline count(3) { repeat 20 { ring(u); } put u into frames; }
}
routine faces(in p: int32[n] = i * i, out v: int32[n + 1], n: int64) { slope(p, v); }
routine divides(inout u: int32[n] = i + 1, n: int64) { repeat 3 { ratio(u); } }
"""
TARGETS = [pytest.param("cpu"), *slow(["cuda"], ["opencl"])]
CASES = [(11, 3), (2, 3)]  # rows, and ranks


@pytest.fixture(scope="module", params=TARGETS)
def run(request):
    need("mpi", *["opencl"] * (request.param == "opencl"))
    runner = Runner(parsed(MODEL), request.param, sanitize=request.param == "cuda", ranks=1)

    def running(name, n, ranks):
        runner.ranks = ranks
        outcome = runner(name, n=n)
        return {buffer: array.tolist() for buffer, array in outcome.arrays.items()}, outcome

    return running


def meaning(name, n):
    i = np.arange(n)
    if name == "indices":
        return {"y": 1000 * n + (10 * i + i * i)[:, None] + 100 * np.arange(3)}
    if name == "in_order":
        each = functools.reduce(lambda b, k: [*b, ((2 * k + 3) * b[-1] + k + 1) % 2**32], range(n), [0])
        return {"last": each[-1], "each": each[1:]}
    if name == "axes":
        x = (i * i)[:, None] - 5 * np.arange(3)
        return {"columns": x.sum(0), "rows": x.max(1), "sum": x.sum(), "before": x.cumsum(0) - x}
    if name == "chosen":
        x = 3 * (i * i // 3) + i
        return {"x": x, "kept": x[x % 2 == 1], "sum": x[x % 2 == 1].sum()}
    if name == "items":
        return {"sums": (3 * np.outer(i, range(4)) + range(4)).sum(1)}
    if name == "filmed":
        states = [i.astype(np.uint32)]
        for _ in range(60):
            states.append((np.roll(states[-1], 2) + 3 * np.roll(states[-1], -1) + i + n).astype(np.uint32))
        return {"u": states[-1], "frames": states[20::20]}
    if name == "faces":
        return {"v": np.diff([0, *(i * i), -((n - 1) ** 2)])}
    u = i + 1
    for _ in range(3):
        u = np.array([7, *(1 + 1000 // u[:-1])])
    return {"u": u}


@pytest.mark.parametrize(
    "name", ["indices", "in_order", "axes", "chosen", "items", "filmed", "faces", "divides"]
)
def test_a_kind_of_step_gives_its_meaning(run, name):
    for n, ranks in CASES:
        expected = {buffer: np.asarray(values).tolist() for buffer, values in meaning(name, n).items()}
        assert run(name, n, ranks)[0] == expected


def test_random_numbers_do_not_depend_on_the_ranks(run):
    alone = run("numbers", 11, 1)[0]
    assert len({*alone["y"]}) == len({*alone["kept"]}) == 11
    assert run("numbers", 11, 3)[0] == alone


def test_dealt_items_need_no_message_and_a_reduction_one_for_each_pair(run):
    assert run("items", 11, 3)[1].statistics["messages"] == 0
    statistics = run("in_order", 11, 3)[1].statistics
    totals, halos = 2 * 3 * 2, 4  # of a reduction and a scan; and a row to each neighbour for the scan
    assert (statistics["messages"], statistics["bytes_between_ranks"]) == (
        totals + halos,
        8 * (totals + halos),
    )


def test_the_report_says_what_is_gathered_and_at_what_cost():
    notes = split_program(check(parsed(MODEL)).require_ok(), CUDA).notes
    selection = "'odd' runs on the first rank alone, since the length of 'kept' depends on the data"
    assert f"{selection}; that moves up to 8 * n bytes each time" in notes
    assert not [note for note in notes if "'ring'" in note or "'ratio'" in note or "'compos" in note]


def example_plan(name):
    return make_plan(check(load(example_path(name))).require_ok())


def test_a_blocked_pass_has_one_exchange():
    plan = lower_launches(for_platform(for_ranks(example_plan("heat2d"), CPU), CPU), CPU)
    (depth,) = {launcher.code.use.tiling.depth for launcher in plan.launchers}
    _, loop, exchange, advance = map(str.strip, plan_text(plan).splitlines()[:4])
    assert depth > 1
    assert loop == f"repeat ceil_div(steps, {depth}) times"
    assert exchange == f"exchange halos of {depth} rows of u"
    assert advance.startswith("advance diffuse")


def test_pycuda_refuses_ranks():
    with pytest.raises(MddError, match="the target pycuda cannot run on several ranks"):
        render(example_plan("saxpy"), "pycuda", ranked=True)


@pytest.mark.parametrize("seed", [0, *slow(*([seed] for seed in range(1, 40)))])
def test_the_plans_of_random_models_are_sound(seed):
    plan = make_plan(
        check(random_runs.document(random_runs.random_model(seed, 12 if seed else 5)[0])).require_ok()
    )
    for platform in (CUDA, CPU):
        assert faults_in(lower_launches(for_platform(for_ranks(plan, platform), platform), platform)) == []


def cases(seeds):
    return slow(*itertools.product(("cpu", "cuda", "opencl"), range(seeds)))


@pytest.mark.parametrize(("target", "seed"), cases(8))
def test_random_models_keep_their_meaning(target, seed):
    need("mpi", *["opencl"] * (target == "opencl"))
    assert list(random_runs.faults_of(seed, 6, target, ranks=(2, 4, 3))) == []


@pytest.mark.parametrize(("target", "seed"), cases(8))
def test_random_stencils_give_the_bits_of_one_rank(target, seed):
    need("mpi", *["opencl"] * (target == "opencl"))
    assert list(random_stencils.faults_of(seed, target, [("temporal", 3)], ranks=(3, 2, 4, 1))) == []


@pytest.mark.parametrize(("target", "seed"), cases(30))
def test_random_time_steps_give_the_bits_of_one_rank(target, seed):
    need("mpi", *["opencl"] * (target == "opencl"))
    draw, sizes = random_time_steps.RandomTimeStep, random_time_steps.SIZES
    assert (
        list(random_stencils.faults_of(seed, target, [("temporal", 2)], draw, sizes, ranks=(3, 2, 4))) == []
    )


@pytest.mark.slow
@pytest.mark.parametrize("name", references.CASES)
@pytest.mark.parametrize("target", ["cpu", "cuda"])
def test_an_example_gives_its_results_on_ranks(target, name):
    need("mpi")
    runner = Runner(load(example_path(name)), target, ranks=3)
    for case in itertools.islice(references.CASES[name](), 2):
        outcome = runner(**case.settings, **case.inputs)
        for buffer, expected in case.expected.items():
            assert references.difference(outcome[buffer], expected, case.tolerance) == "", (case.name, buffer)


@pytest.mark.slow
def test_nvcc_compiles_ranked_routines_without_warnings(tmp_path):
    need("mpi")
    write_files(render(make_plan(check(parsed(MODEL)).require_ok()), "cuda", ranked=True).files, tmp_path)
    nvcc(*mpi.require().compiling, "-c", "routines.cu", "kernels.cu", cwd=tmp_path)
