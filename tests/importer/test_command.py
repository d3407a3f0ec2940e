"""mdd-gpu import, and the other commands on what it writes."""

import json

import pytest

from mdd_gpu.analysis.program_verifying import first_other_line
from mdd_gpu.cli import main
from support.tools import cuda_build_environment, mdd_gpu, need, shell

FILES = {
    "src/smooth.c": """/* Gl\xe4ttung */
#include <stdio.h>
#include <stdlib.h>
#include <grid/field.h>

int main(int argc, char **argv) {
    Field f = {atoi(argv[1])};
    f.now = calloc(f.n, sizeof(real)), f.then = calloc(f.n, sizeof(real));
    f.now[f.n / 2] = 1 << 20;
    advance(&f, STEPS);   // its   layout stays
    printf("%.3f %.3f\\n", f.now[f.n / 2], f.now[f.n / 2 - 3]);
}
""",
    "src/field.c": """#include "grid/field.h"
void advance(Field *f, int steps) {
    for (int t = 0; t < steps; t++) {
        for (int cell = 1; cell < f->n - 1; cell++) {
            real around = f->now[cell - 1] + f->now[cell + 1]; // gr\xf6\xdfer
            f->then[cell] = blend(f->now[cell], around);
        }
        real *old = f->now;
        f->now = f->then;
        f->then = old;
    }
}
""",
    "include/grid/field.h": """typedef double real;
typedef struct { int n; real *now, *then; } Field;
static inline real blend(real own, real around) { return own / 2 + around / 4; }
void advance(Field *f, int steps);
""",
}
WORDS = ["src/smooth.c", "src/field.c", "-I", "include", "-DSTEPS=20"]


@pytest.fixture
def project(tmp_path, monkeypatch):
    """In Latin-1, with CRLF."""
    monkeypatch.chdir(tmp_path)
    for name, text in FILES.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text, "latin-1", newline="\r\n")
    return tmp_path


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize("name", ["a.c", "a.CPP"])
def test_lines_may_end_in_a_carriage_return_alone(tmp_path, name):
    text = "int a[99];\nint main() {\n#pragma omp parallel for\nfor (int i = 0; i < 99; i++) a[i] = i;\n}\n"
    for folder, ending in (("lf", "\n"), ("cr", "\r")):
        (tmp_path / name).write_text(text, newline=ending)
        assert f"{name}:4: kernel" in mdd_gpu("import", name, "-o", folder, cwd=tmp_path).stdout
    hosts = (next((tmp_path / folder / "host").rglob(name)) for folder in ("lf", "cr"))
    assert len({host.read_bytes() for host in hosts}) == 1


def test_several_files_become_a_model_that_runs(project):
    before = contents(project)
    loops = json.loads(mdd_gpu("import", *WORDS, "-o", "out", "--json").stdout)["loops"]
    assert [(each["file"], each["line"], each["verdict"]) for each in loops] == [
        ("src/field.c", 3, "host"),
        ("src/field.c", 4, "stencil"),
    ]
    assert before.items() <= contents(project).items()
    host = (project / "out/host/source/src/smooth.c").read_bytes()
    assert host == b'#include "mdd_loops.h"\r\n' + before[project / "src/smooth.c"].replace(
        b"    advance", b"    mdd_keep();\r\n    advance"
    ).replace(b"stays\r\n", b"stays\r\n    mdd_release();\r\n")
    model = (project / "out/smooth.mddgpu").read_text("utf-8")
    assert "around = f_now(-1) + f_now(1);  // größer" in model

    shell("gcc", *WORDS, "-o", "original")
    wanted = shell("./original", 500).stdout
    assert mdd_gpu("run", "out/smooth.mddgpu", "--stats", "stats.json", "--", 500).stdout == wanted
    figures = json.loads((project / "stats.json").read_text())
    assert 0 < figures["bytes_to_device"] <= 2 * 500 * 8
    assert 0 < figures["bytes_to_host"] <= 2 * 500 * 8 + 4
    assert "need --routine" in mdd_gpu("run", "out/smooth.mddgpu", "--set", "n=3", status=1).stderr


@pytest.mark.parametrize("target", [pytest.param("cuda", marks=pytest.mark.slow), "cpu"])
def test_the_generated_project_builds_by_itself(project, target):
    need("cmake", *["nvcc"] * (target == "cuda"))
    assert main(["import", *WORDS, "-o", "out"]) == 0
    assert main(["generate", "out/smooth.mddgpu", "--target", target, "-o", "code"]) == 0
    environment = cuda_build_environment() if target == "cuda" else None
    shell("cmake", "-S", "code", "-B", "build", "-DCMAKE_BUILD_TYPE=Debug", env=environment)
    assert "warning" not in shell("cmake", "--build", "build", env=environment).stderr
    if target == "cpu":
        shell("gcc", *WORDS, "-o", "original")
        assert shell("build/run_smooth", 99).stdout == shell("./original", 99).stdout


def test_invalid_c_gets_the_compilers_message_and_nothing_is_written(project, capsys):
    assert main(["import", *WORDS[:-1], "-o", "out"]) == 1
    message = capsys.readouterr().err
    assert message.startswith("src/smooth.c:10: error[c]:")
    assert "STEPS" in message
    assert not (project / "out").exists()


def test_an_edited_file_is_replaced_only_by_force(project, capsys):
    assert main(["import", *WORDS, "-o", "out"]) == main(["import", *WORDS, "-o", "out"]) == 0
    (project / "out/smooth.mddgpu").write_text("edited")
    before = contents(project)
    assert main(["import", *WORDS, "-DOTHER", "-o", "out"]) == 1
    assert "--force" in capsys.readouterr().err
    assert contents(project) == before
    assert main(["import", *WORDS, "-o", "out", "--force"]) == 0
    assert main(["check", "out/smooth.mddgpu"]) == 0


def test_force_keeps_a_copy_of_each_file_that_it_replaces(project, capsys):
    host = project / "out/host/source/src/field.c"
    assert main(["import", *WORDS, "-o", "out"]) == 0
    for edit in ("first", "second"):
        host.write_text(edit)
        assert main(["import", *WORDS, "-o", "out", "--force"]) == 0
    kept = {path.name: path.read_text() for path in project.rglob("*.bak")}
    assert kept == {"field.c.bak": "first", "field.c.2.bak": "second"}
    assert "as field.c.2.bak" in capsys.readouterr().err


def test_files_with_any_names_are_imported(project, capfd):
    (project / "old (2)").mkdir()
    (project / "old (2)/it's.h").write_text('#include "size.h"\n')
    (project / "old (2)/size.h").write_text("enum { N = 9 };\n")
    (project / "my prog _1_.c").write_text("int a[9];\n")
    (project / "my prog (1).c").write_text(
        """#include <stdio.h>
#include "old (2)/it's.h"
extern int a[];
int main(void) { for (int i = 0; i < N; i++) a[i] = i * i; printf("%s %d", __FILE__, a[8]); }"""
    )
    assert main(["import", "my prog (1).c", "my prog _1_.c", "-o", "out"]) == 0
    assert "1 of 1 loops" in capfd.readouterr().out
    assert main(["run", "out/my prog (1).mddgpu", "--target", "cpu"]) == 0
    assert capfd.readouterr().out == "my prog (1).c 64"


def test_not_even_force_replaces_an_original(project, capsys):
    (project / "host").mkdir()
    (project / "host/own.c").write_text("int main(void) {}")
    assert main(["import", "host/own.c", "-o", ".", "--force"]) == 1
    assert "original" in capsys.readouterr().err
    assert (project / "host/own.c").read_text() == "int main(void) {}"


def test_a_program_with_no_parallel_loop_runs(project, capfd):
    (project / "plain.c").write_text("#include <stdio.h>\nint main(int n, char **words) { puts(words[1]); }")
    assert main(["import", "plain.c", "-o", "out"]) == 0
    assert "0 of 0 loops" in capfd.readouterr().out
    assert main(["run", "out/plain.mddgpu", "--", "hello"]) == 0
    assert capfd.readouterr().out == "hello\n"


@pytest.mark.parametrize(
    ("found", "differs"),
    [("a 3\n1.000001e3", False), ("a 4\n1.0e3", True), ("a 3\n1.3e3", True), ("a 3", True)],
)
def test_verify_allows_only_rounding_in_what_a_program_prints(found, differs):
    assert bool(first_other_line(found, "a 3\n1.000e3")) == differs
