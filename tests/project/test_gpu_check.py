"""The logic of scripts/gpu-check, with the emulator in the place of a GPU."""

import io
import os
import re
import shutil
import sys
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from devtools import references
from devtools.gpu_check import bundle, cases, conformance, runner, speed
from devtools.gpu_check.machine import CheckError, Command, Machine
from devtools.gpu_check.projects import run_case
from mdd_gpu.build.programs import prepare
from mdd_gpu.build.watch import Watch
from mdd_gpu.checks import check
from mdd_gpu.model.loading import load
from mdd_gpu.run.emulating import build_program
from mdd_gpu.support import tools
from support.models import merged
from support.running import Runner, generate
from support.tools import ROOT, need, need_cuda_libraries, shell

STAND_INS = Path(__file__).with_name("stand_ins")
OWN_MODELS = [name for name in cases.CASES if name not in references.CASES]


class Emulated(Machine):
    sides = (16, 4)
    sanitizer_script = '"$@" && echo SUMMARY'

    def find_gpu(self):
        self.gpu = tools.Gpu("Test card", "sm_90")
        return "the emulator"

    def sanitizer(self, tool):
        return ["sh", "-c", self.sanitizer_script, tool]

    def build(self, model, target, preamble=b""):
        project = generate(load(model), target)
        files = {**project.files, "kernels.cu": preamble + project.files["kernels.cu"]}
        command = prepare(replace(project, files=files), None, self.folder(target))
        return Command(command.words, command.environment)

    def compile(self, sources, more_flags=()):
        return build_program(
            sources,
            ["-DMDD_WITH_CUB", "-DMDD_WITH_CUBLAS", "-DMDD_WITH_CUFFT", "-DMDD_WITH_CUSPARSE"],
            Watch(),
        )


@pytest.fixture(scope="module")
def sources(tmp_path_factory):
    folder = tmp_path_factory.mktemp("bundle")
    bundle.add_sources(folder, sys.executable)
    return folder


@pytest.fixture
def machine(sources, tmp_path):
    made = Emulated(sources, tmp_path, io.StringIO())
    made.environment, made.seconds_allowed = dict(os.environ), 300  # with the tests' build cache
    return made


def test_right_results_pass_and_are_logged(machine, capsys):
    need("pycuda")
    assert runner.run_all(machine, "custom_saxpy") == 0
    output = capsys.readouterr().out
    assert re.search(r"ok +custom_saxpy, pycuda .* 3 of 3 cases; n=100003 under compute-sanitizer", output)
    assert "2 of 2 checks passed" in output
    assert re.search(r"not run: the \d+ without 'custom_saxpy'", output)
    log = machine.log.getvalue()
    assert all(line in log for line in output.splitlines())
    assert log.count("synccheck") == 2


def test_a_wrong_result_fails_and_names_the_element(machine, capsys, monkeypatch):
    case = next(cases.CASES["custom_saxpy"]())
    case.expected["z"][77] += 0.001
    monkeypatch.setitem(cases.CASES, "custom_saxpy", lambda: [case])
    assert runner.run_all(machine, "custom_saxpy, cuda") == 1
    assert "n=100003: z at [77] is" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("script", "words"),
    [
        ('"$@"; echo SUMMARY; [ "$0" != racecheck ] || { echo Race; exit 99; }', r"racecheck: .*\n +Race"),
        ('"$@"', "memcheck: it gave no summary"),
        ("echo SUMMARY", "z was not written"),
    ],
)
def test_only_a_clean_run_of_the_sanitizer_passes(machine, capsys, script, words):
    machine.sanitizer_script = script
    assert runner.run_all(machine, "custom_saxpy, cuda") == 1
    assert re.search(words, capsys.readouterr().out)


def test_what_does_not_run_does_not_pass(machine, capsys, monkeypatch):
    assert runner.run_all(machine, "no such check") == 1
    machine.build = lambda *_: 1 / 0
    assert runner.run_all(machine, "custom_saxpy, cuda") == 1
    assert "ZeroDivisionError" in capsys.readouterr().out
    monkeypatch.setattr(runner, "BUDGET_SECONDS", 0)
    assert runner.run_all(machine, "timings") == 1
    assert re.search("FAILED +timings .* out of time", capsys.readouterr().out)


def test_a_program_that_hangs_ends_with_its_children(machine):
    machine.seconds_allowed = machine.seconds + 0.5
    with pytest.raises(CheckError, match="out of time"):
        machine.execute("sh", "-c", f"(sleep 1; touch {machine.work}/alive) & wait")
    time.sleep(1)
    assert not (machine.work / "alive").exists()


def test_only_error_codes_that_are_left_open_may_differ():
    emulator = shell(build_program([bundle.CONFORMANCE / "errors.cu"], [], Watch())).stdout
    assert conformance.compare(emulator, emulator) == "as on the emulator"
    said = conformance.compare(emulator.replace("InvalidConfiguration", "Unknown", 1), emulator)
    assert said.endswith("gives cudaErrorUnknown, and on the emulator cudaErrorInvalidConfiguration")
    for on_gpu in ("line 9: a == b\n" + emulator, emulator.partition("\n")[2], ""):
        with pytest.raises(CheckError, match="differs"):
            conformance.compare(on_gpu, emulator)


def test_its_own_models_match_their_references():
    run = Runner(merged({name: load(cases.model_path(name)).application for name in OWN_MODELS}))
    for name in OWN_MODELS:
        assert check(load(cases.model_path(name))).diagnostics == (), name
        for case in cases.CASES[name]():
            outcome = run(f"{name}_first", **case.settings, **case.inputs)
            for output, expected in case.expected.items():
                assert references.difference(outcome[output], expected, case.tolerance) == "", (
                    name,
                    case.name,
                )


@pytest.mark.slow
@pytest.mark.parametrize(
    "name", ["heat2d", "heat3d", "fdtd2d", "wave", "life", "image_filter", "gray_scott", "sobel"]
)
def test_the_wide_cases_take_the_wide_path(machine, name):
    """Without that path, the result must be wrong."""
    project = generate(load(cases.model_path(name)))
    header = project.files["mdd/stencil_registers.cuh"].replace(b"take_turns<false>(start, inputs)", b"")
    command = prepare(
        replace(project, files={**project.files, "mdd/stencil_registers.cuh": header}), None, machine.work
    )
    case = next(case for case in cases.CASES[name]() if case.is_wide)
    with pytest.raises(CheckError, match=r" at \[.*\] is "):
        run_case(machine, Command(command.words, command.environment), case)


@pytest.mark.slow
@pytest.mark.parametrize("only", ["little shared", "no async"])
def test_the_paths_of_other_cards_are_checked(machine, capsys, only):
    need("pycuda")
    assert runner.run_all(machine, only) == 0
    assert "2 of 2 checks passed" in capsys.readouterr().out


def test_the_stages_of_the_timed_pipeline_can_overlap():
    routines = generate(load(ROOT / "benchmarks/gpu/speed.mdd")).files["routines.cu"].decode()
    stages = re.findall(r"pipeline\.add\(.*mdd::Work::(\w+)", routines)
    assert stages == 2 * ["host", "upload", "kernels", "download", "host"]  # for host and device arrays


def test_the_rivals_give_every_figure():
    environment = {**os.environ, "PYTHONPATH": str(STAND_INS / "cupy_on_numpy")}
    lines = shell(
        sys.executable, ROOT / "benchmarks/gpu/rivals.py", 70, 9, env=environment
    ).stdout.splitlines()
    assert [line.split()[0] for line in lines] == ["cupy_chain", "cupy_heat2d", "cupy_heat3d"]


@pytest.mark.slow
def test_each_aim_gets_a_line_and_a_wrong_kernel_fails(machine, tmp_path, monkeypatch):
    report = speed.measure(machine, speed.build(machine))
    assert report.count("not measured") == 5 + 2  # rows, and a remark each for CUB and CuPy
    monkeypatch.syspath_prepend(STAND_INS / "cupy_on_numpy")
    machine.environment["PYTHONPATH"] = str(STAND_INS / "cupy_on_numpy")
    machine.bundle = shutil.copytree(machine.bundle, tmp_path / "bundle")
    model = machine.bundle / "speed/speed.mdd"
    text = model.read_text().replace("2 * x + y", "x + 2 * y").replace("6.0f", "6.01f")
    text = text.replace("hy(0, 0) + c", "hy(0, 0) + 0.99f * c")
    model.write_text(
        text.replace("x += 1", "x += 2").replace("s * s;", "s * s + 1;").replace("* number)", ")")
    )
    with pytest.raises(CheckError) as caught:
        speed.measure(machine, speed.build(machine))
    wrong = set(re.findall(r"wrong (\w+)", str(caught.value)))
    assert wrong == {"map", "chain", "heat3d", "fdtd2d", "pipeline", "one_stream", "graph", "no_graph"}
    assert "CuPy, which" not in str(caught.value)


@pytest.mark.slow
def test_library_steps_are_compared_with_the_bare_calls(machine, tmp_path, capsys):
    need("pycuda")
    assert runner.run_all(machine, "plain kernels") == runner.run_all(machine, "library steps") == 0
    assert capsys.readouterr().out.count("the bare call of") == 4
    machine.bundle = shutil.copytree(machine.bundle, tmp_path / "bundle")
    model = machine.bundle / "speed/algebra.mdd"
    model.write_text(model.read_text().replace("product(a, b, c)", "product(b, a, c)"))
    with pytest.raises(CheckError, match="wrong gemm"):
        speed.measure_algebra(machine, speed.build_algebra(machine))


@pytest.mark.slow
@pytest.mark.parametrize("only", ["run,", "run --", "tune", "import", "compile, cuda"])
def test_the_checks_of_the_tool_pass_over_a_stand_in(machine, only):
    need("pycuda")
    machine.sides = (512, 4)
    machine.environment["PYTHONPATH"] = f"{STAND_INS / 'gpu'}:{ROOT / 'scripts'}"
    machine.environment["PATH"] = f"{STAND_INS / 'gpu'}:{os.environ['PATH']}"
    assert runner.run_all(machine, only) == 0


def test_a_run_that_falls_back_on_the_emulator_fails(machine, capsys):
    machine.environment["CUDA_VISIBLE_DEVICES"] = ""
    assert runner.run_all(machine, "run, cuda") == 1
    assert "it ran on emulator" in capsys.readouterr().out


@pytest.mark.slow
@pytest.mark.parametrize("name", ["speed", "timed algebra", *OWN_MODELS])
def test_the_timings_and_its_own_models_build_with_nvcc(sources, tmp_path, monkeypatch, name):
    need("nvcc")
    if "algebra" in name:
        need_cuda_libraries()
    monkeypatch.setattr(tools, "find_gpu", lambda: tools.Gpu("Test card", "sm_90"))
    real = Machine(sources, tmp_path, io.StringIO())
    real.find_gpu()
    real.seconds_allowed = 390
    if name == "speed":
        assert b"cub_scan" in speed.build(real).read_bytes()
    elif name == "timed algebra":
        assert b"cusparseSpMV" in speed.build_algebra(real).read_bytes()
    else:
        assert real.build(cases.model_path(name), "cuda").words[0].exists()


def test_nan_never_agrees():
    assert references.difference(np.array([np.nan]), np.array([1.0]), 1e9) == "at [0] is nan, not 1.0"


def test_the_bundle_runs_its_own_copy_of_the_tool_and_writes_a_log(sources, tmp_path):
    assert bundle.size_of(sources) < 3 << 20  # the wheels take most of what is allowed
    done = shell(sys.executable, sources / "run.py", cwd=tmp_path, env={"CUDA_VISIBLE_DEVICES": ""}, status=1)
    assert "needs an NVIDIA GPU" in done.stdout
    assert "needs an NVIDIA GPU" in (tmp_path / "gpu-check.log").read_text()


def test_a_bundle_does_not_replace_other_files(tmp_path):
    (tmp_path / "programs").mkdir()
    with pytest.raises(SystemExit, match="is no bundle"):
        bundle.add_sources(tmp_path, sys.executable)
