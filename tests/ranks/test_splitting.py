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
stencil corners(inout u: uint32[n, m]) edges(periodic) { u_next = u(-1, -1) + 3 * u(1, 1) + u(0, 1) + i * j; }
stencil halves(inout u: uint32[n, m]) edges(clamped) { u_next = 1 + u(0, 0) + 1000 / u(-1, 1); }
reduce mass(in x: uint32, out y: uint32);
scan running(in x: int64, out y: int64);
select both(in x: int64, in y: int64, out xs: int64, out ys: int64, out found: int64) count(found) {
    return (x + i) % 3 != 0;
}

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
routine plate(inout u: uint32[n, n + 1] = 1 + i + j * j, out sum: uint32, n: int64) {
    repeat 5 { corners(u); }
    halves(u);
    mass(u, sum);
}
routine sifted(in x: int64[n] = i * i / 3, out sums: int64[n], out ys: int64[n], out found: int64,
               out last: int64, n: int64) {
    temp kept: int64[n];
    temp xs: int64[n];
    odd(x, kept);
    triple(kept);
    both(kept, kept, xs, ys, found);
    running(xs, sums);
    task look(in sums: int64[m], out last) { *last = m ? sums[m - 1] : -1; }
}
routine faces(in p: int32[n] = i * i, out v: int32[ends], n: int64) {
    const ends = n + 1;
    slope(p, v);
}
routine divides(inout u: int32[n] = i + 1, n: int64) { repeat 3 { ratio(u); } }
"""
TARGETS = [
    ("cpu", True),
    *slow([("cpu", False)], *([(t, b)] for t in ("cuda", "opencl", "pycuda") for b in (False, True))),
]
CASES = [(11, 4), (2, 3)]  # rows, and ranks


@pytest.fixture(scope="module", params=TARGETS, ids=str)
def run(request):
    target, in_blocks = request.param
    need("mpi", *{"opencl", "pycuda"} & {target})
    runner = Runner(parsed(MODEL), target, sanitize=target.endswith("cuda"), ranks=1, in_blocks=in_blocks)

    def running(name, n, ranks):
        runner.ranks = ranks
        outcome = runner(name, n=n)
        return {buffer: array.tolist() for buffer, array in outcome.arrays.items()}, outcome

    return running


def plate(n):
    i, j = np.indices((n, n + 1), np.uint32)
    u = 1 + i + j * j
    for _ in range(5):
        u = np.roll(u, (1, 1), (0, 1)) + 3 * np.roll(u, (-1, -1), (0, 1)) + np.roll(u, -1, 1) + i * j
    u = 1 + u + 1000 // np.pad(u, 1, "edge")[:-2, 2:]
    return {"u": u, "sum": u.sum(dtype=np.uint32)}


def sifted(n):
    x = np.arange(n) ** 2 // 3
    kept = 3 * x[x % 2 == 1] + np.arange((x % 2).sum())
    kept = kept[(kept + np.arange(len(kept))) % 3 != 0]
    return {"sums": kept.cumsum(), "ys": kept, "found": len(kept), "last": kept.sum() if len(kept) else -1}


def meaning(name, n):
    i = np.arange(n)
    if name in ("plate", "sifted"):
        return {"plate": plate, "sifted": sifted}[name](n)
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
    "name",
    ["indices", "in_order", "axes", "chosen", "items", "filmed", "faces", "divides", "plate", "sifted"],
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
    totals = 2 * 3 * 2  # of a reduction and a scan
    assert (statistics["messages"], statistics["bytes_between_ranks"]) == (totals, 8 * totals)


def test_the_report_says_what_is_gathered_and_at_what_cost():
    notes = split_program(check(parsed(MODEL)).require_ok(), CUDA).notes
    task = "'look' runs on the first rank alone, since it is a host task"
    assert f"{task}; that moves up to 8 * n bytes each time" in notes
    assert {note.split("'")[1] for note in notes} == {"look", "kept", "frames"}


def test_an_edge_is_gathered_only_if_it_might_fail():
    text = """model lid format 2;
        stencil s(inout u: int32[n, m]) edges(clamped) edge value(%s) sides(y) { u_next = u(-1, 0); }
        routine lid(inout u: int32[n, m]) { s(u); }"""
    safe, unsafe = (check(parsed(text % value)).require_ok() for value in ("i % 2 / 0.5", "9 / i"))
    assert split_program(safe, CPU).notes == ()
    (note,) = split_program(unsafe, CPU).notes
    assert note.endswith("uses 'i', which is another at the end of a slab; that rank holds all of 'u'")


def example_plan(name):
    return make_plan(check(load(example_path(name))).require_ok())


def test_a_blocked_pass_has_one_exchange_which_it_overlaps():
    plan = lower_launches(for_platform(for_ranks(example_plan("heat2d"), CPU), CPU), CPU)
    (depth,) = [launcher.code.use.tiling.depth for launcher in plan.launchers]
    _, loop, start, advance, *rest = map(str.strip, plan_text(plan).splitlines())
    assert depth > 1
    assert loop == f"repeat ceil_div(steps, {depth}) times"
    assert start == f"start to fill u_y_low, u_y_high, with halos of {depth}"
    assert advance.startswith("advance diffuse")
    assert rest.count("wait for u_y_low, u_y_high") == 1


@pytest.mark.parametrize("seed", [0, *slow(*([seed] for seed in range(1, 40)))])
def test_the_plans_of_random_models_are_sound(seed):
    plan = make_plan(
        check(random_runs.document(random_runs.random_model(seed, 12 if seed else 5)[0])).require_ok()
    )
    for platform, manner in ((CUDA, "slabs"), (CPU, "blocks")):
        ranked = for_platform(for_ranks(plan, platform, manner), platform)
        assert faults_in(lower_launches(ranked, platform)) == []


def cases(seeds):
    return slow(*itertools.product(("cpu", "cuda", "opencl"), range(seeds)))


@pytest.mark.parametrize(("target", "seed"), cases(8))
def test_random_models_keep_their_meaning(target, seed):
    need("mpi", *["opencl"] * (target == "opencl"))
    assert list(random_runs.faults_of(seed, 6, target, ranks=(2, 4, 3), in_blocks=seed % 2)) == []


@pytest.mark.parametrize(("target", "seed"), cases(8))
def test_random_stencils_give_the_bits_of_one_rank(target, seed):
    need("mpi", *["opencl"] * (target == "opencl"))
    options = {"ranks": (3, 2, 4, 1), "in_blocks": seed % 2}
    assert list(random_stencils.faults_of(seed, target, [("temporal", 3)], **options)) == []


@pytest.mark.parametrize(("target", "seed"), cases(30))
def test_random_time_steps_give_the_bits_of_one_rank(target, seed):
    need("mpi", *["opencl"] * (target == "opencl"))
    draw, sizes = random_time_steps.RandomTimeStep, random_time_steps.SIZES
    options = {"ranks": (3, 2, 4), "in_blocks": seed % 2}
    assert list(random_stencils.faults_of(seed, target, [("temporal", 2)], draw, sizes, **options)) == []


@pytest.mark.slow
@pytest.mark.parametrize("name", references.CASES)
@pytest.mark.parametrize(("target", "ranks"), [("cpu", 3), ("cpu", 4), ("cuda", 3), ("cuda", 4)])
def test_an_example_gives_its_results_on_ranks(target, ranks, name):
    need("mpi")
    runner = Runner(load(example_path(name)), target, ranks=ranks, in_blocks=ranks == 4)
    for case in itertools.islice(references.CASES[name](), 2):
        outcome = runner(**case.settings, **case.inputs)
        for buffer, expected in case.expected.items():
            assert references.difference(outcome[buffer], expected, case.tolerance) == "", (case.name, buffer)


@pytest.mark.slow
def test_nvcc_compiles_ranked_routines_without_warnings(tmp_path):
    need("mpi")
    write_files(render(make_plan(check(parsed(MODEL)).require_ok()), "cuda", ranked="slabs").files, tmp_path)
    nvcc(*mpi.require().compiling, "-c", "routines.cu", "kernels.cu", cwd=tmp_path)
