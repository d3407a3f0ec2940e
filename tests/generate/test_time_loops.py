"""What a loop of stencils is fused with, and the memory and launches that this saves."""

import numpy as np
import pytest

from mdd_gpu.checks import check
from mdd_gpu.ir import program as ir
from mdd_gpu.ir.plan import Advance, Staged
from mdd_gpu.ir.verifier import faults_in
from mdd_gpu.passes import for_platform, make_plan
from mdd_gpu.platforms import CUDA, PLATFORMS
from support.running import Runner, parsed
from support.tools import slow

RELAX = """
stencil relax_{way}(inout u: uint32[m, n], out change: uint32[m, n - 1]) edges(clamped) {options}
    schedule {schedule} {{
    u_next = u(-1, 0) + 2 * u(1, 0) + u(0, -1) + 3 * u(0, 1);
    change = u_next ^ u(0, 0);
}}
routine {way}(inout u: uint32[m, n], out residual: uint32) {{
    temp change: uint32[m, n - 1];
    repeat 5 {{ relax_{way}(u, change); }}
    total(change, residual);
}}
"""
WAYS = {"by_cell": "direct", "by_colour": "direct", "by_tile": "tile", "by_depth": "temporal depth(3)"}
KERNELS = """
model test format 2;
reduce total(in values: uint32, out result: uint32);
reduce least(in values: float32, out result: float32) operator(min);
stencil push(inout v: uint32[n - 1], in u: uint32[n]) { v_next = v(0) + u(1) - u(0); }
stencil move(inout u: uint32[n], in v: uint32[n - 1], out speed: uint32[n]) {
    speed = v(0) - v(-1);
    u_next = u(0) + speed;
}
stencil left(inout u: uint32) edges(periodic) { u_next = 3 * u(1); }
stencil right(inout u: uint32) edges(clamped) { u_next = u(-1) + 1; }
stencil grow(inout u: uint32, in by: uint32) edges(periodic) { u_next = u(0) + by(1); }
stencil halve(inout u: float32, out half: float32) { half = u_next = u(0) / 2; }
map odd(in x: uint32, out y: uint32) { if (x % 2) y = x; }
map pluck(inout u: uint32, at: int64, by: uint32) { if (i == at) u += by; }
"""
ROUTINES = """
routine perhaps(inout u: float32[n], out residual: float32, turns: int64) {
    temp half: float32[n];
    repeat turns { halve(u, half); }
    least(half, residual);
}
routine tested(inout u: uint32[n], out sum: uint32) {
    temp v: uint32[n - 1] = 0;
    temp speed: uint32[n];
    repeat 9 { push(v, u); move(u, v, speed); total(speed, sum); } until sum % 7 == 6;
}
routine step(inout u: uint32[n], inout v: uint32[n - 1], t: int64) {
    const strength = t * t;
    temp speed: uint32[n];
    push(v, u);
    move(u, v, speed);
    pluck(u, n / 2, strength);
}
routine plucked(inout u: uint32[n]) {
    temp v: uint32[n - 1] = 0;
    repeat 19 as turn { step(u, v, turn + 1); }
}
routine afresh(in u: uint32[n], out w: uint32[n]) { odd(u, w); }
routine restarted(inout u: uint32[n], inout w: uint32[n]) { repeat 3 { left(u); afresh(u, w); } }
routine apart(inout u: uint32[n], inout w: uint32[n]) { left(u); right(w); }
routine replayed(inout u: uint32[n], inout w: uint32[n]) {
    repeat 101 graph { grow(u, w); swap u, w; left(w); }
}
routine filmed(inout u: uint32[n], out frames: uint32[shots, n], shots: int64 = 4) {
    temp v: uint32[n - 1] = 0;
    pipeline as shot count(shots) {
        repeat 3 as turn { step(u, v, 3 * shot + turn + 1); }
        put u into frames;
    }
}
"""
TEXT = KERNELS + ROUTINES
TEXT += "".join(
    RELAX.format(way=way, schedule=how, options="red_black" * (way == "by_colour"))
    for way, how in WAYS.items()
)


def steps_of(name, platform=CUDA, text=TEXT):
    plan = for_platform(make_plan(check(parsed(text)).require_ok()), platform)
    assert faults_in(plan) == []
    procedure = next(procedure for procedure in plan.procedures if procedure.routine.name == name)
    return list(ir.walk(procedure.steps))


def vibrate(u, v):
    """Returns the speed."""
    v += np.diff(u)
    u[1:-1] += np.diff(v)
    return np.diff(v)


def check_residuals(run, dice):
    for way in WAYS:
        for shape in ((70, 1100), (3, 1)):
            u = start = dice.integers(0, 1000, shape, np.uint32)
            change, places = np.zeros_like(u), np.indices(shape).sum(0)
            for has_turn in 5 * ([places % 2 == 0, places % 2 == 1] if way == "by_colour" else [True]):
                wide = np.pad(u, 1, "edge")
                new = wide[:-2, 1:-1] + 2 * wide[2:, 1:-1] + wide[1:-1, :-2] + 3 * wide[1:-1, 2:]
                u, change = np.where(has_turn, new, u), np.where(has_turn, new ^ u, change)
            outcome = run(way, u=start)
            assert np.array_equal(outcome["u"], u), way
            assert outcome["residual"] == change[:, :-1].sum(dtype=np.uint32), way
    for size, turns, least in ((9000, 3, 1), (9000, 0, 0), (0, 3, np.inf), (0, 0, np.inf)):
        assert run("perhaps", u=np.arange(size, dtype=np.float32)[::-1] + 8, turns=turns)["residual"] == least


def check_time_steps(run, start):
    u, v = start.copy(), np.zeros_like(start[1:])
    for _ in range(9):
        if (total := vibrate(u, v).sum(dtype=np.uint32)) % 7 == 6:
            break
    outcome = run("tested", u=start)
    assert (outcome["u"].tolist(), outcome["sum"]) == (u.tolist(), total)

    u, v, history = start.copy(), np.zeros_like(start[1:]), []
    for time in range(1, 20):
        vibrate(u, v)
        u[[len(u) // 2]] += time * time
        history.append(u.tolist())
    assert run("plucked", u=start)["u"].tolist() == history[-1]
    assert run("filmed", u=start)["frames"].tolist() == history[2:12:3]
    assert np.array_equal(run("restarted", u=start, w=start)["w"], 27 * np.roll(start * (start % 2), -3))

    u, w = start, start[::-1].copy()
    outcome = run("replayed", u=u, w=w)
    for _ in range(101):
        u, w = w, 3 * np.roll(u + np.roll(w, -1), -1)
    assert np.array_equal([outcome["u"], outcome["w"]], [u, w])


@pytest.mark.parametrize("any_target", ["cuda", *slow(("cpu",), ("opencl",), ("pycuda",))], indirect=True)
def test_residuals_calls_sources_snapshots_and_graphs_keep_their_meaning(any_target):
    run, dice = Runner(parsed(TEXT), any_target, sanitize=None), np.random.default_rng(1)
    start = dice.integers(0, 1000, 5000, np.uint32)
    check_residuals(run, dice)
    check_time_steps(run, start)
    if any_target == "cuda":
        assert run("apart", u=start, w=start).statistics["device_bytes_peak"] == 3 * start.nbytes
        assert run("plucked", u=start).statistics["launches"] == 3
        grid = np.zeros((256, 512), np.uint32)
        assert run("by_depth", u=grid).statistics["device_bytes_peak"] < 2.01 * grid.nbytes
        assert run("by_colour", u=grid).statistics["device_bytes_peak"] < 1.1 * grid.nbytes


@pytest.mark.parametrize("platform", PLATFORMS.values(), ids=PLATFORMS)
def test_a_time_step_is_one_kernel_and_a_snapshot_has_a_stage_of_its_own(platform):
    (advance,) = (step for step in steps_of("plucked", platform) if isinstance(step, Advance))
    assert [launch.kernel.name for launch in advance.launches] == ["push", "move", "pluck"]
    assert any(isinstance(step, Advance) and step.folding for step in steps_of("by_depth", platform))
    steps = steps_of("filmed", platform)
    (pipeline,) = (step for step in steps if isinstance(step, Staged))
    assert [type(step) for step in pipeline.stages[-1].steps] == [ir.Sink]
    assert any(isinstance(step, Advance) and len(step.launches) == 3 for step in steps)


@pytest.mark.parametrize(
    ("steps", "is_fused"),
    [
        ("halve(u, half); least(half, r);", True),
        ("repeat turns { halve(u, half); } least(half, r);", True),
        ("repeat 4 { halve(u, half); } least(half, r); halve(half, u);", False),
        ("halve(u, half); least(half, r); repeat turns { halve(u, half); } halve(half, u);", False),
        ("repeat 4 { halve(u, half); } least(u, r);", False),
        ("halve(u, half); repeat turns { halve(u, half); } least(half, r);", False),
        ("repeat 4 as outer { repeat 2 - outer { halve(u, half); } least(half, r); }", False),
    ],
)
def test_a_reduce_is_fused_only_if_nothing_else_sees_its_values(steps, is_fused):
    text = (
        f"routine f(inout u: float32[n], out r: float32, turns: int64) {{ temp half: float32[n]; {steps} }}"
    )
    assert (
        any(isinstance(step, Advance) and step.folding for step in steps_of("f", text=KERNELS + text))
        == is_fused
    )


AWKWARD = """
model test format 2;
stencil shift(inout u: int32) edges(periodic) schedule temporal depth(2) { u_next = u(0, -1) + 1; }
map odd(in u: int32, out seen: int32) { if (u % 2) seen = u; }
map take(inout u: int32, in seen: int32) { u += seen; }
reduce total(in values: int32, out result: int32);
stencil far(in u: int32, out low: int32, out high: int32) edge antisymmetric(1) { low = u(-5); high = u(4); }
routine summed(inout u: int32[m, n], out sum: int32) {
    temp seen: int32[m, n];
    repeat 3 { shift(u); odd(u, seen); }
    total(seen, sum);
}
routine turn(inout u: int32[m, n]) { temp seen: int32[m, n]; shift(u); odd(u, seen); take(u, seen); }
routine called(inout u: int32[m, n]) { repeat 3 { turn(u); } }
routine short_axis(in u: int32[n], out low: int32[n], out high: int32[n]) { far(u, low, high); }
"""


@pytest.mark.parametrize("any_target", ["cpu", *slow(("cuda",), ("opencl",), ("pycuda",))], indirect=True)
def test_maps_that_write_in_part_and_axes_shorter_than_the_reach(any_target):
    run, start = Runner(parsed(AWKWARD), any_target), np.arange(50, dtype=np.int32).reshape(5, 10) ** 2 // 3
    u, seen, called = start, np.zeros_like(start), start
    for _ in range(3):
        u, called = np.roll(u, 1, 1) + 1, np.roll(called, 1, 1) + 1
        seen, called = np.where(u % 2, u, seen), called + called * (called % 2)
    assert run("summed", u=start)["sum"] == seen.sum()
    assert np.array_equal(run("called", u=start)["u"], called)
    for n in (1, 2, 3, 9):
        u = start[1, :n]
        period = np.concatenate([u, 2 - u[::-1]])
        outcome = run("short_axis", u=u)
        assert np.array_equal(
            [outcome["low"], outcome["high"]], period[np.add.outer([-5, 4], np.arange(n)) % (2 * n)]
        )
