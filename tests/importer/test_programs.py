"""Whole programs: each loop's verdict, and what they print on every target."""

import json
import re

import pytest

from mdd_gpu.importer.importing import import_program
from mdd_gpu.importer.source.sources import Options
from support.importing import PROGRAMS, Ported, as_one_program
from support.random_loops import random_program
from support.random_pitfalls import KINDS, pitfall_program
from support.tools import slow

EXPECTED = json.loads((PROGRAMS / "expected.json").read_text())
IDIOMS = sorted((PROGRAMS / "idioms").glob("*.c"))
ALL = [*(PROGRAMS / name for name in EXPECTED), *IDIOMS]
DECIMAL = re.compile(r"-?\d+\.\d*(?:e[-+]?\d+)?")
# These pass arrays that overlap.
DECLINED = {
    "echo_mix": ["echo_mix.c:8"],
    "polybench": ["polybench.c:13"],
    "edges": ["edges.c:11", "edges.c:7"],
}
# Their time loops touch no array on the host.
RESIDENT = ["plate_heat"]


@pytest.mark.parametrize("name", EXPECTED)
def test_verdicts(name):
    loops = import_program([PROGRAMS / name], Options(regroup=True)).loops
    verdicts = {each.line: each.verdict for each in loops}
    allowed = {"host": {"host", "serial"}, "offload": {"kernel", "stencil"}, "stencil": {"stencil"}}
    assert [
        (line, verdicts[line])
        for kind, right in allowed.items()
        for line in EXPECTED[name][kind]
        if verdicts[line] not in right
    ] == []
    assert len(loops) == len(re.findall(r"\b(?:for|while) \((?!0\))", (PROGRAMS / name).read_text()))


@pytest.mark.parametrize("path", IDIOMS, ids=lambda path: path.stem)
def test_verdicts_that_comments_give(path):
    lines = enumerate(path.read_text().splitlines(), 1)
    wanted = {
        n: found[1] for n, line in lines if (found := re.search(r"/\* (kernel|stencil|host|time) \*/", line))
    }
    found = {
        each.line: "time" if each.verdict == "host" and each.routine else each.verdict
        for each in reversed(import_program([path], Options(regroup=True)).loops)
    }
    assert {line: found[line] for line in wanted} == wanted


def assert_prints_the_same(found, wanted, tolerance):
    assert DECIMAL.sub("#", found) == DECIMAL.sub("#", wanted)
    for mine, theirs in zip(DECIMAL.findall(found), DECIMAL.findall(wanted), strict=True):
        digits, _, exponent = theirs.partition("e")
        last_place = 10.0 ** (int(exponent or 0) - len(digits.partition(".")[2]))
        assert float(mine) == pytest.approx(float(theirs), rel=tolerance, abs=1.5 * last_place)


@pytest.mark.parametrize(
    ("any_target", "paths"),
    [("cuda", ALL), ("opencl", ALL[1::6]), ("cpu", ALL[2::4]), *slow(("opencl", ALL), ("cpu", ALL))],
    indirect=["any_target"],
)
def test_they_print_what_the_originals_print(tmp_path, any_target, paths):
    program = Ported(as_one_program(paths, tmp_path), tmp_path, any_target, regroup=True)
    for path in paths:
        found, wanted, result = program.run(path.stem)
        assert wanted
        assert_prints_the_same(found, wanted, 1e-5 if "float" in path.read_text() else 1e-9)
        declined = [re.search(r"\w+\.c:\d+", each.message)[0] for each in result.findings]
        tolerance = 1e-5 if "float" in path.read_text() else 1e-9
        assert_prints_the_same(program.run(path.stem, offload="mixed")[0], wanted, tolerance)
        assert declined == DECLINED.get(path.stem, []), path.stem
        has_kernel = any(each.routine and each.file.endswith(path.name) for each in program.imported.loops)
        assert bool(result.statistics["launches"]) == has_kernel
        if path.stem in RESIDENT:
            assert result.statistics["bytes_to_device"] <= result.statistics["device_bytes_peak"]
            assert result.statistics["bytes_to_host"] <= result.statistics["device_bytes_peak"]


def test_random_loops_print_what_gcc_makes_of_them_and_never_race(tmp_path):
    (tmp_path / "random.c").write_text(random_program(range(40)))
    program = Ported([tmp_path / "random.c"], tmp_path, "cuda", sanitize=True)
    found, wanted, result = program.run()
    assert found.splitlines() == wanted.splitlines()
    assert {each.code for each in result.findings} == {"on-host"}
    assert {each.verdict for each in program.imported.loops} == {"kernel", "stencil", "serial", "host"}
    assert result.statistics["launches"] > 100
    assert program.run(offload="mixed")[0] == wanted


@pytest.mark.parametrize(
    ("any_target", "seeds"),
    [("cuda", range(8)), *slow(("cuda", range(8, 40)), ("cpu", range(20)), ("opencl", range(8)))],
    indirect=["any_target"],
)
def test_random_pitfalls_print_what_gcc_makes_of_them_and_never_race(tmp_path, any_target, seeds):
    (tmp_path / "pitfalls.c").write_text(pitfall_program(seeds))
    program = Ported([tmp_path / "pitfalls.c"], tmp_path, any_target, sanitize=any_target == "cuda")
    found, wanted, result = program.run()
    assert found.splitlines() == wanted.splitlines()
    assert {each.code for each in result.findings} <= {"on-host"}
    assert program.run(offload="mixed")[0] == wanted
    on_device = {each.routine.partition("_case")[0] for each in program.imported.loops}
    assert on_device >= set(KINDS)
