"""Where the copies go, for the shapes of routine that people draw."""

import pytest

from mdd_gpu.checks import check
from mdd_gpu.ir import plan
from mdd_gpu.ir import program as ir
from mdd_gpu.passes import make_plan
from support.models import branch, call, document, kernel, launch, loop, model, routine, swap, task, transfer

MEMBERS = "int64 n; input float32 w[n]; inout float32 u[n]; temporary float32 v[n]; temporary float32 t[n]"


def outline(steps):
    words = []
    for step in steps:
        if isinstance(step, plan.Copy):
            words.append(step.buffer.name + ("↑" if step.to == "device" else "↓"))
        elif isinstance(step, ir.Loop):
            words.append(f"loop({outline(step.steps)})")
        elif isinstance(step, ir.Branch):
            words.append(f"if({outline(step.then_steps)} | {outline(step.else_steps)})")
        elif isinstance(step, ir.Swap):
            words.append("swap:" + "+".join(step.sides))
        else:
            words.append({ir.Launch: "gpu", ir.HostTask: "cpu"}.get(type(step), type(step).__name__.lower()))
    return " ".join(words)


def planned(*steps, members=MEMBERS, **options):
    program = check(document(model(routine("f", members, *steps, **options)))).require_ok()
    return outline(make_plan(program).procedures[0].steps)


@pytest.fixture
def gpu():
    count = iter(range(99))
    return lambda ports: launch(kernel(f"k{next(count)}", ports))


UPDATE = "inout float32 u[n]"
WEIGH = "in float32 w[n]; inout float32 u[n]"
STEP = "in float32 u[n]; out float32 v[n]"


def test_data_stays_on_the_device_between_launches(gpu):
    assert planned(gpu(WEIGH), gpu(WEIGH)) == "w↑ u↑ gpu gpu u↓"


def test_an_out_port_needs_no_upload(gpu):
    assert planned(gpu("out float32 u[n]")) == "gpu u↓"


def test_copies_leave_nested_loops(gpu):
    assert planned(loop(loop(gpu(WEIGH), count="n"), count="n")) == "w↑ u↑ loop(loop(gpu)) u↓"


def test_three_buffers_rotate_on_the_device(gpu):
    steps = (gpu("in float32 u[n]; in float32 v[n]; out float32 t[n]"), swap("v", "u"), swap("u", "t"))
    assert planned(gpu(STEP), loop(*steps, count="n")) == "u↑ gpu loop(gpu swap:device swap:device) u↓"


def test_an_occasional_look_copies_only_when_it_happens(gpu):
    look = branch("step % 10 == 0", [task("show", "in float32 u[n]")])
    assert planned(loop(gpu(UPDATE), look, count="n", counter="step")) == "u↑ loop(gpu if(u↓ cpu | )) u↓"


def test_an_occasional_change_on_the_host_copies_only_when_it_happens(gpu):
    change = branch("step == 5", [task("stir", "out float32 v[n]")])
    steps = loop(change, gpu("in float32 v[n]; inout float32 u[n]"), count="n", counter="step")
    assert planned(task("start", "out float32 v[n]"), steps) == "cpu v↑ u↑ loop(if(cpu v↑ | ) gpu) u↓"


def test_what_a_branch_in_a_loop_only_reads_is_copied_once(gpu):
    assert planned(loop(branch("n > 1", [gpu(WEIGH)]), count="n")) == "w↑ u↑ loop(if(gpu | )) u↓"


def test_host_and_device_taking_turns_copy_once_each_way(gpu):
    assert planned(loop(gpu(UPDATE), task("fix", UPDATE), count="n")) == "loop(u↑ gpu u↓ cpu)"


def test_a_called_routine_leaves_data_on_the_device(gpu):
    inner = routine("inner", "int64 n; inout float32 u[n]", gpu(UPDATE))
    assert planned(loop(call(inner), count="n")) == "u↑ loop(call) u↓"


def test_a_drawn_transfer_moves_an_inferred_copy_earlier(gpu):
    assert planned(transfer("w", "device"), task("idle", ""), gpu(WEIGH)) == "w↑ cpu u↑ gpu u↓"


def test_explicit_transfers_are_done_as_drawn(gpu):
    steps = (transfer("u", "device"), loop(gpu(STEP), swap("u", "v"), count="n"), transfer("u", "host"))
    assert planned(*steps, explicit=True) == "u↑ loop(gpu swap:device) u↓"


def test_a_routine_waits_for_its_last_kernel(gpu):
    assert planned(gpu("in float32 w[n]")) == "w↑ gpu synchronize"


def test_an_output_that_a_path_leaves_unwritten_is_cleared(gpu):
    steps = loop(gpu("out float32 z[n]"), count="n")
    assert planned(steps, members="int64 n; output float32 z[n]") == "initialize loop(gpu) z↓"
