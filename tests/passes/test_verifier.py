"""The plan is sound after every pass, and a pass that breaks it is named."""

from dataclasses import replace
from functools import cache

import pytest

from mdd_gpu.checks import check
from mdd_gpu.cli import main
from mdd_gpu.ir import host
from mdd_gpu.ir.plan import Copy, StreamStep
from mdd_gpu.ir.printer import plan_text
from mdd_gpu.ir.verifier import faults_in
from mdd_gpu.model.examples import example_path, example_paths
from mdd_gpu.model.loading import load
from mdd_gpu.passes import PASSES, for_platform, lower_launches, make_plan
from mdd_gpu.platforms import CPU, CUDA, PLATFORMS
from support.models import document, model
from support.random_models import Generator, with_explicit_transfers


@cache
def example(name):
    return check(load(example_path(name))).require_ok()


def require_sound(program):
    for count in range(len(PASSES) + 1):
        plan = make_plan(program, PASSES[:count])
        for form in (plan, for_platform(plan, CPU)):
            assert faults_in(form) == [], ([step.name for step in form.passes], plan_text(form))
            assert plan_text(form).count("\nroutine ") == len(form.procedures) - 1
    for platform in PLATFORMS.values():
        lowered = lower_launches(for_platform(plan, platform), platform)
        assert faults_in(lowered) == [], plan_text(lowered)
        assert plan_text(lowered).count("\nlauncher ") == len(lowered.launchers)


def test_the_examples():
    for name in example_paths():
        require_sound(example(name))


@pytest.mark.parametrize("is_explicit", [False, True])
def test_random_routines(is_explicit):
    generator = Generator(5)
    application = model(*(generator.make(f"r{number}")[0] for number in range(12 if is_explicit else 60)))
    require_sound(
        check(document(with_explicit_transfers(application) if is_explicit else application)).require_ok()
    )


def broken(name, change):
    plan = make_plan(example(name))
    return faults_in(replace(plan, procedures=(change(plan.procedures[0]),)))


def test_a_launcher_that_has_lost_its_scratch_memory():
    plan = lower_launches(make_plan(example("heat2d")), CUDA)
    (launcher,) = plan.launchers
    kept = tuple(operation for operation in launcher.operations if not isinstance(operation, host.Allocate))
    faults = faults_in(replace(plan, launchers=(replace(launcher, operations=kept),)))
    assert "diffuse: 'swap u and u_next' uses u_next, which is not declared" in faults


def test_a_missing_copy():
    def without(side):
        def is_kept(step):
            return not (isinstance(step, Copy) and step.to == side)

        return lambda procedure: replace(procedure, steps=tuple(filter(is_kept, procedure.steps)))

    assert "reads u on the device, where it may be out of date" in broken("heat2d", without("device"))[0]
    assert broken("heat2d", without("host")) == [
        "heat2d: the caller reads u on the host, where it may be out of date"
    ]


def test_memory_that_is_shared_too_soon():
    def sharing(procedure):
        x, y, _ = procedure.routine.buffers
        return replace(procedure, owners={y: x})

    (fault,) = broken("saxpy", sharing)
    assert "reads x on the device" in fault


def test_streams_out_of_order():
    steps = tuple(StreamStep("", "", "", (), action, 7) for action in ("use", "wait"))
    assert broken("heat2d", lambda procedure: replace(procedure, steps=procedure.steps + steps)) == [
        "heat2d: event 7 is awaited before it is recorded",
        "heat2d: a list of steps ends in stream 7",
    ]


def test_the_command_prints_the_plan_after_any_pass(capfd):
    def steps(*words, status=0):
        assert main(["plan", str(example_path("heat2d")), *words]) == status
        printed, said = capfd.readouterr()
        return printed.splitlines()[1:] or said

    assert "    allocate u_next: float32[ny, nx]" in steps()
    assert steps("--after", "use-streams") == [
        "    copy u to the device",
        "    advance diffuse(u, ny, nx, alpha) by steps  # 8 steps a pass",
        "    copy u to the host",
    ]
    assert steps("--after", "place-copies")[:2] == ["    repeat steps times", "        copy u to the device"]
    assert steps("--after", "hoist-copies")[:2] == ["    copy u to the device", "    repeat steps times"]
    assert "copy" not in "".join(steps("--target", "cpu"))
    assert "did you mean 'fuse'" in steps("--after", "fusion", status=1)
