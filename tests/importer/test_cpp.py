"""C++: which loops go to the device, and what the whole programs print."""

import re

import pytest

from mdd_gpu.cli import main
from mdd_gpu.importer.importing import import_program
from mdd_gpu.importer.source.sources import Options
from support.importing import PROGRAMS, Ported, as_one_program, wrong_verdicts
from support.random_cpp import cpp_program
from support.tools import cuda_build_environment, need, shell, slow

PLAIN = [PROGRAMS / "cpp/containers.cpp", PROGRAMS / "cpp/templates.cpp", PROGRAMS / "cpp/copies.cpp"]
OBJECTS = PROGRAMS / "cpp/objects.cpp"


def loops_in(program, path):
    return [loop for loop in program.imported.loops if loop.file.endswith(path.name)]


@pytest.mark.parametrize("any_target", ["cpu", *slow(["cuda"], ["opencl"])], indirect=True)
def test_containers_and_templates_with_a_main_in_c(tmp_path, any_target):
    program = Ported(as_one_program(PLAIN, tmp_path), tmp_path, any_target)
    for path in PLAIN:
        assert wrong_verdicts(path, loops_in(program, path)) == []
        found, wanted, result = program.run(path.stem)
        assert found == wanted
        assert not result.findings
    reasons = [loop.reason for loop in program.imported.loops]
    assert sum("is the time loop" in reason for reason in reasons) == 1
    assert sum(bool(re.search(r"independent.*for T = (int|double)", reason)) for reason in reasons) == 2


@pytest.mark.parametrize("any_target", ["cuda", *slow(["opencl"], ["cpu"])], indirect=True)
def test_hidden_calls_and_exceptions_see_what_the_loops_left(tmp_path, any_target):
    program = Ported([OBJECTS], tmp_path, any_target)
    assert wrong_verdicts(OBJECTS, program.imported.loops) == []
    found, wanted, result = program.run()
    assert found == wanted
    lines = enumerate(OBJECTS.read_text().splitlines(), 1)
    declined = {int(re.search(r"\.cpp:(\d+)", finding.message)[1]) for finding in result.findings}
    assert declined == {number for number, line in lines if "/* declines */" in line}


@pytest.mark.parametrize("any_target", ["cuda", *slow(["opencl"], ["cpu"])], indirect=True)
def test_promotions_constructors_and_captures_mean_what_they_did(tmp_path, any_target):
    path = PROGRAMS / "cpp/implied.cpp"
    program = Ported([path], tmp_path, any_target)
    assert wrong_verdicts(path, program.imported.loops) == []
    assert not any(loop.warnings for loop in program.imported.loops)
    found, wanted, _ = program.run()
    assert found == wanted


@pytest.mark.slow
@pytest.mark.parametrize("seeds", [range(16), range(16, 80)], ids=["few", "many"])
def test_random_programs_print_what_gcc_makes_of_them_and_never_race(tmp_path, seeds):
    (tmp_path / "random.cpp").write_text(cpp_program(seeds))
    program = Ported([tmp_path / "random.cpp"], tmp_path, "cuda", sanitize=True)
    found, wanted, result = program.run()
    assert found.splitlines() == wanted.splitlines()
    assert {finding.code for finding in result.findings} == {"on-host"}
    assert program.run(offload="mixed")[0] == wanted
    assert result.statistics["launches"] > len(seeds)


def test_a_call_that_would_name_a_private_member_is_not_written(tmp_path):
    (tmp_path / "safe.cc").write_text(
        """class Safe { int code = 7, key = 2; friend int scaled(int), keyed(int); } *safe;
        int keyed(int k) { return k * safe->key; }
        int scaled(int k) { return k * safe->code; }
        void fill(int *to) {
            for (int i = 0; i < 99; i++) to[i] = scaled(i);
            for (int i = 0; i < 99; i++) to[i] += i;
            for (int i = 0; i < 99; i++) to[i] += keyed(i);
        }"""
    )
    first, second, third = import_program([tmp_path / "safe.cc"], Options()).loops
    assert (first.verdict, second.verdict) == ("host", "kernel")
    assert "code' is private" in first.reason
    assert "key' is private" in third.reason


@pytest.mark.parametrize(("parameters", "verdict"), [("", "host"), ("int mask", "kernel")])
def test_a_program_with_its_own_address_operator_stays_on_the_host(tmp_path, parameters, verdict):
    (tmp_path / "odd.cpp").write_text(
        f"""struct Odd {{ int value; void *operator&({parameters}); }};
        void fill(Odd *to) {{ for (int i = 0; i < 99; i++) to[i].value = i; }}"""
    )
    assert [loop.verdict for loop in import_program([tmp_path / "odd.cpp"], Options()).loops] == [verdict]


def test_a_program_with_vectors_and_no_kernel_compiles(tmp_path):
    (tmp_path / "few.cpp").write_text("#include <vector>\nint main() { return std::vector<int>(2)[1]; }")
    assert main(["import", str(tmp_path / "few.cpp"), "-o", str(tmp_path / "out")]) == 0
    code = tmp_path / "code"
    assert main(["generate", str(tmp_path / "out/few.mddgpu"), "--target", "cpu", "-o", str(code)]) == 0
    shell("g++", "-fsyntax-only", "-I", code, tmp_path / "out/host/few.cpp")


@pytest.mark.slow
@pytest.mark.parametrize("target", ["cuda", "opencl", "cpu"])
def test_the_generated_project_builds_by_itself(tmp_path, target):
    need("cmake", {"cuda": "nvcc", "opencl": "opencl"}.get(target, "cmake"))
    sources = as_one_program([*PLAIN, OBJECTS], tmp_path)
    assert main(["import", *map(str, sources), "-o", str(tmp_path / "out")]) == 0
    code, build = tmp_path / "code", tmp_path / "build"
    assert main(["generate", str(tmp_path / "out/all.mddgpu"), "--target", target, "-o", str(code)]) == 0
    environment = cuda_build_environment() if target == "cuda" else None
    shell("cmake", "-S", code, "-B", build, "-DCMAKE_BUILD_TYPE=Debug", env=environment)
    warnings = shell("cmake", "--build", build, env=environment).stderr
    assert not re.search(r"mdd_\w+\.\w+:\d+:\d+: warning", warnings)
    if target != "cuda":
        shell("gcc", "-fopenmp", *sources, "-o", tmp_path / "original", "-lm", "-lstdc++")
        for name in ("containers", "templates", "copies", "objects"):
            assert shell(build / "run_all", name).stdout == shell(tmp_path / "original", name).stdout


@pytest.mark.slow
def test_moves_of_pointers_are_told_from_constructors_methods_and_templates(tmp_path):
    program = Ported([PROGRAMS / "cpp/shifts.cpp"], tmp_path, "cuda")
    assert not any(b"mdd_lose_track" in content for content in program.imported.files.values())
    found, wanted, result = program.run()
    assert (found, result.findings) == (wanted, ())
    assert program.run(offload="mixed")[0] == wanted
