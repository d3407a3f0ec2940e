"""An edit of an imported project is followed, or else it is reported."""

import itertools
import tarfile
from pathlib import Path

import pytest

from mdd_gpu import metamodel as mm
from mdd_gpu.checks import check
from mdd_gpu.checks.host_sources import resolve_program_files
from mdd_gpu.checks.imported_calls import check_imported_calls
from mdd_gpu.checks.report import Report
from mdd_gpu.importer.imported import write
from mdd_gpu.model.loading import load
from support.importing import imported
from support.tools import mdd_gpu

PROGRAM = """#include <stdio.h>
#define AT(i) (2 * (i))
enum { N = 50 };
typedef struct { float x, y; } Point;
static Point points[N];
static int twice(int value) { return 2 * value; }
static void scale(int *to, const int *from, int n, int m) {
    for (int i = 0; i < n; i++) to[i] = twice(from[AT(i)]) - m;
}
static void note(int step) { printf("step %d\\n", step); }
int main(void) {
    static int a[100], b[100];
    for (int i = 0; i < N; i++) points[i].x = i, points[i].y = -i;
    for (int step = 0; step < 2; step++) { scale(a, b, 9, 1); note(step); }
    printf("%d %g\\n", a[3], points[7].y);
}
"""


@pytest.fixture
def model(tmp_path):
    made = imported(tmp_path, PROGRAM)
    write(made, tmp_path / "out")
    return tmp_path / "out" / made.model


@pytest.fixture(scope="module")
def frozen(tmp_path_factory):
    folder = tmp_path_factory.mktemp("format-1")
    with tarfile.open(Path(__file__).parents[1] / "frozen/format-1.tar.xz") as archive:
        archive.extractall(folder, filter="data")
    return folder / "imported"


def call_problems(document):
    report = Report(document)
    check_imported_calls(report, resolve_program_files(report, "programSources"))
    return [each.message for each in report.diagnostics()]


def exchange(elements, first, second):
    order = list(elements)
    order[first], order[second] = order[second], order[first]
    for each in order:
        elements.remove(each)
    elements.extend(order)


def assert_every_exchange_is_reported(document):
    assert call_problems(document) == []
    application = document.application
    lists = [each for routine in application.routines for each in (routine.buffers, routine.parameters)]
    for elements in (*lists, *(each.fields for each in application.structs)):
        passed = [
            n for n, each in enumerate(elements) if getattr(each, "role", None) is not mm.Role.TEMPORARY
        ]
        for pair in itertools.combinations(passed, 2):
            exchange(elements, *pair)
            assert call_problems(document), [each.name for each in elements]
            exchange(elements, *pair)
    application.routines[0].name = "other"
    assert "which the model no longer has" in call_problems(document)[0]


def edit(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


def codes(model):
    return [each.code for each in check(load(model)).diagnostics]


def test_another_order_or_name_is_reported(model):
    assert_every_exchange_is_reported(load(model))


@pytest.mark.parametrize("name", ["plate_heat", "power_method"])
def test_so_it_is_in_a_project_of_format_1(frozen, name):
    assert_every_exchange_is_reported(load(frozen / name / f"{name}.mddgpu"))


def test_a_new_name_or_type_is_taken_once_the_call_has_it(model):
    edit(model, 'name="m" type="int32"', 'name="m" type="int64"')
    assert codes(model) == ["program-call"]
    edit(model.parent / "host/mdd_loops.c", "/* m: int32 */", "/* m: int64 */")
    assert codes(model) == []


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("]) - m", "]) + m", ["program-edit"]),
        ("2 * value", "3 * value", ["program-edit"]),
        ("(2 * (i))", "(2 * (i)) + 1", ["program-edit"]),
        ("float x, y", "float y, x", ["program-edit"]),
        ("note(step);", "note(a[0]);", ["program-edit"]),
        ('\\n", step)', '\\n", step + (int)points[0].x)', ["program-edit"]),
        ("]) - m", "])\n  /* less */ - m", []),
        ("a[3], points", "a[4], points", []),
    ],
)
def test_an_edit_that_the_device_would_not_see_is_reported(model, old, new, expected):
    edit(model.parent / "host/program.c", old, new)
    assert set(codes(model)) == set(expected)


def test_a_reported_edit_is_taken_once_its_line_is_deleted(model):
    edit(model.parent / "host/program.c", "2 * value", "value * 2")
    [problem], listing = check(load(model)).diagnostics, model.parent / "host/mdd_loops.c"
    digest = problem.message.partition("the line with ")[2][:8]
    listing.write_text("".join(each for each in listing.read_text().splitlines(True) if digest not in each))
    assert codes(model) == []


def test_an_edit_of_a_time_loops_stencil_has_to_reach_every_step(tmp_path):
    text = """double a[40], b[40];
int main(void) {
    double *u = a, *v = b;
    for (int t = 0; t < 9; t++) {
        for (int i = 1; i < 39; i++) v[i] = 7 * u[i - 1] + u[i + 1];
        double *held = u; u = v; v = held;
    }
    return u[3];
}"""
    made = imported(tmp_path, text)
    write(made, tmp_path / "out")
    document = load(tmp_path / "out" / made.model)
    first, second = (kernel for kernel in document.application.kernels if isinstance(kernel, mm.Stencil))
    first.body = first.body.replace("7 *", "8 *")
    [problem] = check(document).diagnostics
    assert (problem.code, problem.element) == ("program-edit", f"kernel.{second.name}")
    second.body = second.body.replace("7 *", "8 *")
    assert check(document).diagnostics == ()


def test_a_program_whose_constants_have_changed_ends_with_the_cause(model):
    edit(model.parent / "host/program.c", "N = 50", "N = 60")
    done = mdd_gpu("run", model, "--target", "cpu", status=1)
    assert "the loop was imported with N == 50" in done.stderr
    assert done.stdout == ""
