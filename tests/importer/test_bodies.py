"""What a loop's head and body may hold: verdicts, and what the programs print on every target."""

import re

import pytest

from mdd_gpu.importer.importing import import_program
from mdd_gpu.importer.source.sources import Options
from mdd_gpu.support.diagnostics import MddError
from support.importing import PROGRAMS, Ported, as_one_program, imported
from support.random_bodies import KINDS, body_program
from support.tools import slow

SOURCES = sorted((PROGRAMS / "bodies").glob("*.c"))


def marks_of(path):
    """A loop that declines is a kernel whose check at run time fails at least once."""
    lines = enumerate(path.read_text().splitlines(), 1)
    pattern = re.compile(r"/\* (kernel|stencil|serial|host|declines) \*/")
    return {number: found[1] for number, line in lines if (found := pattern.search(line))}


@pytest.mark.parametrize("path", SOURCES, ids=lambda path: path.stem)
def test_verdicts(path):
    loops = {loop.line: loop for loop in reversed(import_program([path], Options(regroup=True)).loops)}
    wrong = {
        line: loops[line].reason
        for line, mark in marks_of(path).items()
        if loops[line].verdict != mark.replace("declines", "kernel") or loops[line].warnings
    }
    assert not wrong, "\n".join(f"{line}: {reason}" for line, reason in wrong.items())


@pytest.mark.parametrize(
    ("any_target", "paths"),
    [("cuda", SOURCES[:2]), *slow(("cuda", SOURCES), ("opencl", SOURCES), ("cpu", SOURCES))],
    indirect=["any_target"],
)
def test_they_do_what_the_originals_do_and_stay_on_the_device(tmp_path, monkeypatch, any_target, paths):
    sources = as_one_program(paths, tmp_path)
    program = Ported(sources, tmp_path, any_target, sanitize=any_target == "cuda", regroup=True)
    for path in paths:
        found, wanted, result = program.run(path.stem)
        assert found == wanted
        assert program.run(path.stem, offload="mixed")[0] == wanted
        assert {finding.code for finding in result.findings} <= {"on-host"}
        declined = {int(re.search(r"\.c:(\d+)", finding.message)[1]) for finding in result.findings}
        assert declined == {line for line, mark in marks_of(path).items() if mark == "declines"}, path.stem
    monkeypatch.setenv("ONE_ROW_TOO_MANY", "1")
    with pytest.raises(MddError, match=r"calls\.c:52: in this loop, the assertion at line 53 has failed"):
        program.run("calls")


@pytest.mark.parametrize(
    ("any_target", "seeds"),
    [("cuda", range(4)), *slow(("cuda", range(4, 50)), ("cpu", range(16)), ("opencl", range(12)))],
    indirect=["any_target"],
)
def test_random_bodies_print_what_gcc_makes_of_them_and_never_race(tmp_path, any_target, seeds):
    (tmp_path / "bodies.c").write_text(body_program(seeds))
    program = Ported([tmp_path / "bodies.c"], tmp_path, any_target, sanitize=any_target == "cuda")
    found, wanted, result = program.run()
    assert found.splitlines() == wanted.splitlines()
    assert {finding.code for finding in result.findings} <= {"on-host"}
    assert program.run(offload="mixed")[0].splitlines() == wanted.splitlines()
    assert {loop.routine.partition("_case")[0] for loop in program.imported.loops} >= set(KINDS)


@pytest.mark.parametrize(
    "body", ["t[0] = a[i]; a[i] = t[0] * 2;", "t[1] += a[i];", "memset(t, i, sizeof t);"]
)
def test_an_array_that_threads_share_is_a_race_and_no_scratch_space(tmp_path, body):
    text = f"""#include <string.h>
        int a[99], t[2];
        int main(void) {{
        #pragma omp parallel for
            for (int i = 0; i < 99; i++) {{ {body} }}
        }}"""
    [loop] = imported(tmp_path, text).loops
    assert (loop.verdict, len(loop.warnings)) == ("host", 1)
