"""Where an imported program runs each loop, and what it copies."""

import re

import pytest

from mdd_gpu.cli import main
from mdd_gpu.support.diagnostics import MddError
from support.importing import PROGRAMS, Ported, as_one_program, imported, wrong_verdicts
from support.random_host_code import host_code_program
from support.tools import slow

CELLS = 8 * 200_000  # the bytes of an array in choices.c
SHIFTS = PROGRAMS / "cost/shifts.c"


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    folder = tmp_path_factory.mktemp("costs")
    (folder / "host_code.c").write_text(host_code_program(range(6)))
    paths = [*sorted((PROGRAMS / "cost").glob("*.c")), folder / "host_code.c"]
    return Ported(as_one_program(paths, tmp_path_factory.mktemp("all")), folder, "cuda", regroup=True)


def figures(program, name, offload, *, case=None):
    found, wanted, result = program.run(name, *filter(None, [case]), offload=offload)
    assert wanted
    assert (found, result.findings) == (wanted, ())
    return result.statistics, result.unpaid


def test_short_sums_in_a_factorisation_stay_on_the_host_and_tell_why(program):
    statistics, unpaid = figures(program, "choices", "auto", case="factorise")
    assert statistics["launches"] == statistics["bytes_to_device"] == 0
    sums = max(unpaid, key=lambda loop: loop.calls)
    assert sums.calls > 1000
    assert sums.host_nanoseconds < sums.device_nanoseconds
    assert sums.copy_nanoseconds > 0


def test_a_light_loop_pays_once_enough_steps_have_shared_its_copies(program):
    assert figures(program, "choices", "auto", case="once")[0]["launches"] == 0
    statistics, _ = figures(program, "choices", "auto", case="probed")
    assert statistics["launches"] > 20
    assert CELLS <= statistics["bytes_to_device"] < 2.1 * CELLS
    assert statistics["bytes_to_host"] < 1.1 * CELLS
    assert figures(program, "choices", "never", case="probed")[0]["launches"] == 0


def test_an_array_that_is_shorter_than_its_grid_stays_on_the_device_too(program):
    statistics, _ = figures(program, "choices", "always", case="slopes")
    assert statistics["launches"] == 8
    assert statistics["bytes_to_device"] < 2.1 * CELLS


def test_arrays_stay_on_the_device_through_a_switch(program):
    statistics, _ = figures(program, "switches", "always")
    assert statistics["launches"] >= 12
    assert statistics["bytes_to_device"] + statistics["bytes_to_host"] < 2.1 * 8 * 5000


def test_it_never_pays_if_the_host_takes_the_array_in_every_step(program):
    assert figures(program, "choices", "auto", case="taken")[0]["launches"] == 0


def test_an_array_comes_back_when_short_loops_have_lost_what_that_costs(program):
    statistics, _ = figures(program, "choices", "auto", case="phases")
    assert 20 < statistics["launches"] < 200
    assert statistics["bytes_to_device"] < 2.1 * CELLS


@pytest.mark.parametrize("offload", ["always", "mixed"])
@pytest.mark.parametrize("name", ["cuts", "host_code", "lifetimes"])
def test_arrays_are_right_wherever_a_loop_runs_and_none_falls_back(program, name, offload):
    assert figures(program, name, offload)[0]["launches"] > 5


@pytest.mark.parametrize("offload", ["always", "mixed"])
def test_a_pointer_before_its_array_is_not_taken_for_one_into_another(program, offload):
    found, wanted, result = program.run("offsets", offload=offload)
    assert found == wanted
    assert {finding.code for finding in result.findings} <= {"on-host"}
    assert result.statistics["launches"] > 5


@pytest.mark.parametrize("offload", ["always", "mixed"])
def test_offsets_that_are_negative_only_in_the_run_leave_loops_on_the_device(program, offload):
    found, wanted, result = program.run("shifts", offload=offload)
    assert found == wanted
    assert wrong_verdicts(SHIFTS, [loop for loop in program.imported.loops if "shifts" in loop.file]) == []
    assert all("not known which 'a' is for" in finding.message for finding in result.findings)
    assert len(result.findings) <= 1  # the gather, when its indices are negative too
    assert result.statistics["launches"] > 50


def test_a_fallback_tells_its_own_cause(program):
    found, wanted, result = program.run("causes", offload="always")
    assert found == wanted
    lines = (PROGRAMS / "cost/causes.c").read_text().splitlines()
    told = {int(re.search(r"\.c:(\d+)", each.message)[1]): each.message for each in result.findings}
    causes = {n: found[1] for n, line in enumerate(lines, 1) if (found := re.search(r"// (.*)", line))}
    assert told.keys() == causes.keys()
    assert [told[line] for line, cause in causes.items() if not re.search(cause, told[line])] == []


MOVED_UNSEEN = {
    "macro.c": "#define WORK(p, k) work(p + k, -k)\nint main(int argc, char **v) { START WORK(y, shift); }",
    "lambda.cpp": "int main(int argc, char **) { START work([&] { return y + shift; }(), -shift); }",
}


@pytest.mark.parametrize("name", ["macro.c", *slow(["lambda.cpp"])])
def test_a_move_that_cannot_be_told_makes_the_run_careful(tmp_path, name):
    (tmp_path / name).write_text(
        """#include <stdio.h>
        #include <stdlib.h>
        #define START double *x = (double *)calloc(99, 8), *y = (double *)calloc(99, 8); \\
            int shift = -40 * argc; printf("%g ", x[argc]);
        static void work(double *a, int first) {
            for (int t = 0; t < 3; t++) {
                for (int i = first; i < first + 99; i++) if (i % 2) a[i] += i;
                for (int i = first; i < first + 2; i++) printf("%g ", a[i]);
            }
        }\n"""
        + MOVED_UNSEEN[name]
    )
    found, wanted, result = Ported([tmp_path / name], tmp_path, "cuda").run(offload="always")
    assert (found, result.findings, result.statistics["launches"]) == (wanted, (), 3)


def test_a_result_goes_where_the_directives_put_it_and_does_not_wrap(program):
    assert figures(program, "copies", "always")[0]["launches"] >= 4


@pytest.mark.parametrize("any_target", slow(("cuda",), ("opencl",), ("cpu",)), indirect=True)
def test_more_random_host_code(tmp_path, any_target):
    (tmp_path / "random.c").write_text(host_code_program(range(6, 60)))
    program = Ported([tmp_path / "random.c"], tmp_path, any_target, sanitize=any_target == "cuda")
    for offload in ("always", "mixed"):
        found, wanted, result = program.run(offload=offload)
        assert (found.splitlines(), result.findings) == (wanted.splitlines(), ())


def test_an_unknown_choice_is_an_error(program):
    with pytest.raises(MddError, match="MDD_OFFLOAD is 'yes'; it can be auto, always"):
        program.run("cuts", offload="yes")


def test_an_edited_kernel_runs_although_it_does_not_pay(tmp_path, monkeypatch, capfd):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("MDD_OFFLOAD")
    (tmp_path / "two.c").write_text(
        """#include <stdio.h>
        int a[20], b[20];
        int main(void) {
            for (int i = 0; i < 20; i++) a[i] = 3 * i;
            for (int i = 0; i < 20; i++) b[i] = a[i] + 1;
            printf("%d", b[10]);
        }"""
    )
    assert main(["import", "two.c", "-o", "out"]) == 0
    model = tmp_path / "out/two.mddgpu"
    assert main(["run", str(model), "--target", "cpu"]) == 0
    assert "sanitizer" not in capfd.readouterr().err  # which is the emulator's
    model.write_text(model.read_text().replace("3 * i", "5 * i"))
    capfd.readouterr()
    assert main(["run", str(model), "--target", "cpu"]) == 0
    printed = capfd.readouterr()
    assert printed.out == "51"
    assert "1 loop ran on the host where a kernel would not pay" in printed.err
    assert "two.c:5, 1 time: a call of" in printed.err


def loops_of(folder, body):
    return imported(folder, f"double a[9999], b[9999]; int n, m;\nvoid work(void) {{\n{body}\n}}").loops


def test_the_report_gives_the_work_of_a_triangle(tmp_path):
    loop, _ = loops_of(tmp_path, "for (int i = 0; i < n; i++) for (int j = 0; j < i; j++) a[i] += b[j];")
    assert loop.worth.operations == "n x (1 + ((n - 1) / 2) x 4)"
    assert loop.worth.can_pay


def test_a_few_iterations_in_an_inner_loop_are_not_even_asked_about(tmp_path):
    short = "for (int k = 0; k < 3; k++) a[k] = b[k];"
    alone, _, inner = loops_of(
        tmp_path, f"{short}\nfor (int i = 0; i < n; i++) {{ b[1] = a[0] + i; {short} }}"
    )
    assert (alone.verdict, inner.verdict, inner.legal) == ("kernel", "host", True)
    assert "too short ever to pay" in inner.reason


def test_while_and_do_loops_are_in_the_report(tmp_path):
    body = """while (m < n) { a[m] = 0; m++; }
        do for (int i = 0; i < n; i++) { int k = i; while (k % 2) k /= 2; a[i] = k; } while (a[0] < 1);
        do m = 1; while (0);"""
    loops = loops_of(tmp_path, body)
    assert [(loop.line, loop.verdict) for loop in loops] == [
        (3, "host"),
        (4, "host"),
        (4, "kernel"),
        (4, "serial"),
    ]
    assert [("while loop" in loop.reason, bool(loop.advice)) for loop in loops[:2]] == [
        (True, True),
        (False, False),
    ]


@pytest.mark.parametrize("step", ["p = p > {k} ? p - m : p + n;", "p = p * q + {k}; q = q * p + n;"])
def test_analysis_ends_when_a_loop_has_used_its_budget(tmp_path, monkeypatch, step):
    monkeypatch.setattr("mdd_gpu.importer.analysis.budget._MOST_STEPS", 50_000)
    monkeypatch.setattr("mdd_gpu.importer.analysis.budget._MOST_ISL_OPERATIONS", 50_000)
    steps = "".join(step.format(k=k) for k in range(60))
    hard, easy = loops_of(
        tmp_path,
        f"for (int i = 0; i < n; i++) {{ int p = i, q = m + i; {steps} a[p] = b[i]; }}\n"
        "for (int i = 0; i < n; i++) a[2 * i] = a[2 * i + 1];",
    )
    assert (hard.verdict, hard.legal, easy.verdict) == ("host", None, "kernel")
    assert "time budget" in hard.reason
