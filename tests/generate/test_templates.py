import os
import re
import shutil
import sys
from pathlib import Path

import generate_template_reference
import pytest

from mdd_gpu import emulator
from mdd_gpu.build.emulated import Unit, build_emulated
from mdd_gpu.cli import main
from mdd_gpu.emulator.preprocessed import Source
from mdd_gpu.emulator.rewrite import rewrite
from mdd_gpu.model.examples import example_path
from mdd_gpu.model.loading import load
from mdd_gpu.model.saving import save
from mdd_gpu.support.tools import require_cxx
from support.tools import ROOT, mdd_gpu, nvcc, shell

EXAMPLES = ROOT / "examples/templates"
MANUAL = (ROOT / "docs/templates.md").read_text(encoding="utf-8")
CONFIG, MANIFEST = re.findall(r"```toml\n(.*?)```", MANUAL, re.DOTALL)
OVERRIDE = re.search(r"```jinja\n(.*?)```", MANUAL, re.DOTALL)[1]
EXTENDS = '{% extends "builtin/cuda/kernels.cu.j2" %}\n'
GENERATE = ["generate", "m.mddgpu", "-o", "out"]


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    application = load(example_path("custom_saxpy")).application
    application.tags.append("owner = A*/ team \\")
    application.kernels[0].tags.append("reviewer={{ 1 + 1 }} \\")
    application.routines[0].tags.append('range=the "main" one')
    save(application, Path("m.mddgpu"))


def put(name, text):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_text(text, encoding="utf-8")


def listing(folder):
    return {path.relative_to(folder): path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


def test_the_reference_is_current():
    assert (
        generate_template_reference.PAGE.read_text(encoding="utf-8")
        == generate_template_reference.page_text()
    )


def test_ejected_templates_pass_the_check_and_generate_the_same(capsys):
    assert main(["templates", "list"]) == 0
    rows = {name: blocks for name, *blocks in map(str.split, capsys.readouterr().out.splitlines())}
    assert rows["cuda/kernels.cu.j2"] == [
        "banner",
        "includes",
        "kernel",
        "launcher",
        "pattern",
        "stencil",
        "library_step",
    ]
    assert (main(["templates", "eject", *rows, "-o", "all"]), main(["templates", "check", "all"])) == (0, 0)
    assert main(["templates", "eject", "cuda/kernels.cu.j2", "-o", "all"]) == 1
    both = ["--target", "cuda", "--target", "pycuda"]
    assert (main([*GENERATE, *both]), main([*GENERATE, *both, "--templates", "all", "--check"])) == (0, 0)
    assert Path("out/pycuda/saxpy_gpu.py").exists()


def test_the_manuals_override_config_and_manifest_work_and_folders_stack():
    put("style/cuda/kernels.cu.j2", "\ufeff" + OVERRIDE.replace("\n", "\r\n"))
    put("mdd-gpu.toml", CONFIG)
    put(
        "more/cuda/kernels.cu.j2",
        '{% extends "cuda/kernels.cu.j2" %}{% block banner %}// more\n{% endblock %}',
    )
    put("more/mine/target.toml", MANIFEST)
    put("more/mine/notes.md.j2", "{{ model.kernels | length }} kernel")
    assert main([*GENERATE, "--templates", "more", "--target", "mine"]) == 0
    kernels = Path("out/kernels.cu").read_bytes().decode()
    assert kernels.startswith("// more\n")
    assert "// Reviewed by {{ 1 + 1 }} \\.\n// One thread" in kernels
    assert (Path("out/docs/saxpy.md").read_text(), Path("out/README.md").exists()) == ("1 kernel", False)


@pytest.mark.parametrize(
    ("name", "text", "place", "words"),
    [
        (
            "kernels.cu.j2",
            EXTENDS + "{% block kernal %}{% endblock %}",
            "kernels.cu.j2:2",
            "did you mean 'kernel'",
        ),
        (
            "kernels.cu.j2",
            EXTENDS + "{% block banner %}{% endblock %}lost",
            "kernels.cu.j2:2",
            "never written",
        ),
        (
            "kernels.cu.j2",
            "\n{% if false %}{{ modle }}{% endif %}",
            "kernels.cu.j2:2",
            "did you mean 'model'",
        ),
        ("kernels.cu.j2", "\n{% if false %}{{ model.kernals }}{% endif %}", "kernels.cu.j2:2", "'kernels'"),
        (
            "kernels.cu.j2",
            "{% for k in model.kernels %}\n{{ k.nmae }}{% endfor %}",
            "kernels.cu.j2:2",
            "'name'",
        ),
        ("kernels.cu.j2", "{{ model.doc | coment }}", "kernels.cu.j2:1", "did you mean 'comment'"),
        ("kernels.cu.j2", "\n\n{% if %}", "kernels.cu.j2:3", "Expected an expression"),
        ("kernels.cu.j2", "\n{{ 1 // 0 }}", "kernels.cu.j2:2", "ZeroDivisionError"),
        ("kernels.cu.j2", "{% set m = model %}{{ m.__class__.__init__ }}", "kernels.cu.j2:1", "unsafe"),
        ("kernels.cu.j2", '{% include "../m.mddgpu" %}', "kernels.cu.j2:1", "there is no template"),
        (
            "ops/map.j2",
            '{% extends "cuda/ops/map.j2" %}\n{% macro kernels(pattern, linkage) %}{% endmacro %}',
            "ops/map.j2:2",
            "cannot replace a macro",
        ),
        ("kernel.cu.j2", "", "kernel.cu.j2", "did you mean 'cuda/kernels.cu.j2'"),
        ("target.toml", '[files]\n"main.cu.j2" = "../main.cu"', "target.toml", "inside the output folder"),
        ("target.toml", '[files]\n"main.cu.j2" = "/tmp/main.cu"', "target.toml", "inside the output folder"),
        ("target.toml", '[files]\n"new.j2" = "new"', "target.toml", "no template cuda/new.j2"),
        ("kernels.cu", "", "kernels.cu", "must end in .j2"),
        ("target.toml", '[files]\n"READM.md.j2" = ""', "target.toml", "did you mean 'README.md.j2'"),
        ("target.toml", "[file]", "target.toml", "did you mean 'files'"),
        ("target.toml", 'base = "cuda"', "target.toml", "leads back"),
    ],
)
def test_mistakes_name_their_place_and_write_nothing(name, text, place, words, capsys):
    put(f"t/cuda/{name}", text)
    for command in (["templates", "check", "t"], [*GENERATE, "--templates", "t"]):
        assert main(command) == 1
        error = capsys.readouterr().err
        assert error.startswith(f"t/cuda/{place}: error[")
        assert words in error
    assert not Path("out").exists()


def test_includes_see_their_callers_variables_and_defaults_are_allowed():
    put("t/cuda/README.md.j2", '{% for each in model.kernels %}{% include "parts/" ~ "row.j2" %}{% endfor %}')
    put(
        "t/parts/row.j2",
        '{{ each.label }} {{ author | default("me") }}{% if firm is defined %}{{ firm }}{% endif %}',
    )
    assert main([*GENERATE, "--templates", "t"]) == 0
    assert Path("out/README.md").read_text() == "saxpy me"


def run_emulated(*flags, arguments=("--set", "n=2"), status=0):
    folder = Path("out").absolute()
    files = {str(path.relative_to(folder)): path.read_bytes() for path in folder.rglob("*.*")}
    units = [
        Unit(folder, Path(name), tuple(flags), tuple(files.values()))
        for name in files
        if name.endswith(".cu")
    ]
    return shell(build_emulated(require_cxx(), units), *arguments, status=status)


def test_the_house_style():
    assert main([*GENERATE, "--templates", str(EXAMPLES / "house_style")]) == 0
    assert Path("out/saxpy_gpu.h").read_text().startswith("// Copyright A*/ team \\. SPDX")
    stand_in = "namespace nvtx3 { struct scoped_range { scoped_range(const char *name) { puts(name); } }; }"
    put("nvtx/nvtx3/nvtx3.hpp", f"#include <stdio.h>\n{stand_in}\n")
    nvcc("-I../nvtx", "-c", "routines.cu", cwd="out")
    assert run_emulated(f"-I{Path('nvtx').absolute()}").stdout == 'the "main" one\nz(2,) = 1 3\n'


def test_the_report():
    assert main([*GENERATE, "--templates", str(EXAMPLES / "report"), "--target", "report"]) == 0
    report = Path("out/saxpy.md").read_text()
    assert all(
        words in report
        for words in (r"| `z` | output float32\[n\] |", "- reviewer: {{", "\n    z[i] = a * x[i]")
    )


def test_the_hip_target_uses_only_hip():
    """The stand-in for HIP is the emulator under other names, so that no CUDA name is left to link to."""
    assert main([*GENERATE, "--templates", str(EXAMPLES / "hip"), "--target", "hip"]) == 0
    shutil.copytree(emulator.INCLUDE.parent, "rocm", ignore=shutil.ignore_patterns("*.py*", "__pycache__"))
    for path in [*Path("rocm").rglob("*.h"), *Path("rocm").rglob("*.cpp")]:
        text = path.read_text().replace("<cuda_runtime.h>", "<hip/hip_runtime.h>")
        path.write_text(
            text.replace("cudaMallocHost", "hipHostMalloc")
            .replace("cudaFreeHost", "hipHostFree")
            .replace("cuda", "hip")
        )
    put("rocm/include/hip/hip_runtime.h", Path("rocm/include/cuda_runtime.h").read_text())
    Path("rocm/include/cuda_runtime.h").unlink()
    compiler = [*require_cxx(), "-std=c++17", "-Iout", "-isystem", "rocm/include"]
    for unit, source in enumerate(Path("out").rglob("*.cu")):
        preprocessed = Source(shell(*compiler, "-E", "-xc++", source).stdout)
        source.with_suffix(".ii").write_text(rewrite(preprocessed, unit))
    shell(*compiler, "rocm/runtime.cpp", *Path("out").rglob("*.ii"), "-ldl", "-o", "program")
    assert shell("./program", "--set", "n=2").stdout == "z(2,) = 1 3\n"


def test_output_is_the_same_whatever_the_hash_seed_locale_and_folder():
    for seed, language in (("1", "C"), ("2", "C.UTF-8")):
        shutil.copytree(ROOT / "examples", f"models{seed}", ignore=shutil.ignore_patterns("templates"))
        environment = {**os.environ, "PYTHONHASHSEED": seed, "LC_ALL": language}
        mdd_gpu(
            "generate", f"models{seed}", "-o", seed, "--target", "cuda", "--target", "pycuda", env=environment
        )
    assert listing("1") == listing("2")


def test_a_terminal_gets_a_progress_bar(monkeypatch, capsys):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    assert main(["generate", "m.mddgpu", str(example_path("custom_dot")), "-o", "out"]) == 0
    assert re.search(r"\[#{12} {12}\] 1/2 custom_dot.mddgpu\r\x1b\[K$", capsys.readouterr().err)


@pytest.mark.parametrize(
    ("text", "typo", "meant"),
    [
        ("{{ model.%s }}", "nme", None),
        ("{{ model.%s }}", "libary", "library"),
        ("{{ model.kernels[0].%s }}", "nme", "name"),
        ("{{ model.kernels[0].launcher.%s }}", "lable", None),
        ("{%% for kernel in model.routines %%}{{ kernel.%s }}{%% endfor %%}", "guard", None),
        ("{{ %s }}", "kernal", None),
        ("{{ %s }}", "kernel", None),
        ("{%% for thing in [1] %%}{%% endfor %%}{{ %s }}", "thng", None),
        ("{%% for thing in [1] %%}{{ %s }}{%% endfor %%}", "thng", "thing"),
        ("{%% extends 'cuda/kernels.cu.j2' %%}{%% block banner %%}{{ %s }}{%% endblock %%}", "kernal", None),
        (
            "{%% extends 'cuda/kernels.cu.j2' %%}{%% block kernel %%}{{ %s }}{%% endblock %%}",
            "kernal",
            "kernel",
        ),
        (
            "{%% extends 'cuda/kernels.cu.j2' %%}{%% block kernel %%}{{ kernel.%s }}{%% endblock %%}",
            "nme",
            "name",
        ),
    ],
)
def test_a_name_that_is_suggested_exists(text, typo, meant, capsys):
    put("t/cuda/kernels.cu.j2", text % typo)
    assert main([*GENERATE, "--templates", "t"]) == 1
    suggested = re.findall(r"did you mean '(\w+)'", capsys.readouterr().err)
    assert not meant or suggested == [meant]
    for name in suggested:
        put("t/cuda/kernels.cu.j2", text % name)
        assert main([*GENERATE, "--templates", "t"]) == 0
