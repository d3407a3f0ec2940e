"""The editor, `check` and `generate` on Windows, and on a Python that has been made to look like it."""

import os
import shutil
import sys
from pathlib import Path

import pytest

from mdd_gpu.cli import main
from mdd_gpu.model.saving import dumps
from support.models import model, routine, task
from support.tools import ROOT, mdd_gpu, shell, wine_environment

FOREIGN = "größe 日本"
TARGETS = [f"--target={name}" for name in ("cuda", "pycuda", "opencl", "cpu")]
# As sitecustomize.py, so that the editor's workers get it too.
HIDE_POSIX = """
import os, signal, subprocess, sys
import platformdirs  # it and subprocess choose their ways by the name of the system
for name in "fcntl grp islpy pty pwd resource termios".split():
    sys.modules[name] = None
for name in "fork getuid geteuid killpg mkfifo sched_getaffinity setsid sysconf O_NONBLOCK".split():
    delattr(os, name)
for name in "SIGALRM SIGHUP SIGKILL SIGPIPE SIGUSR1 alarm".split():
    delattr(signal, name)
"""
EDIT_AND_SAVE = """
import os, sys
os.environ["QT_QPA_PLATFORM"] = "offscreen"  # wine does not pass it on
from pathlib import Path
from mdd_gpu import metamodel as mm
from mdd_gpu.ui.application import create_application
from mdd_gpu.ui.window import Window
from support.editor import User

application = create_application()
user = User(Window())
user.window.show()
user.window.filing.open(Path(sys.argv[1]))
assert user.problems() == []
for body, problems in (("z[i] = nothing;", ["body"]), ("z[i] = a * x[i] - y[i];  // gr\\xf6\\xdfer", [])):
    user.session.edit("Edit", lambda transaction: transaction.set(user.find(mm.Kernel), "body", body))
    assert user.problems() == problems
assert user.window.filing.save()
user.window.close()
"""


def contents(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.fixture
def models(tmp_path, monkeypatch):
    """With one whose host code includes the user's header."""
    monkeypatch.chdir(tmp_path)
    folder = Path(FOREIGN)
    folder.mkdir()
    for name in ("custom_saxpy", "heat2d", "bright_spots"):
        shutil.copy(ROOT / f"examples/{name}.mddgpu", folder)
    (folder / "gain.h").write_text("#include <stdint.h>\n#include <math.h>\nint32_t gain(void);\n")
    made = model(routine("f", "output int32 r", task("t", "out int32 r", "*r = gain() + sqrt(4.0);")))
    made.hostSources.append("gain.h")
    (folder / "gain.mddgpu").write_bytes(dumps(made))
    Path("edit.py").write_text(EDIT_AND_SAVE)
    return folder


def assert_works_as_here(python, models):
    """`python` runs the other Python with these arguments."""
    python("-m", "mdd_gpu", "check", models)
    python("-m", "mdd_gpu", "generate", models, *TARGETS, "-o", f"{models} there")
    assert main(["generate", str(models), *TARGETS, "-o", "here"]) == 0
    assert contents(Path(f"{models} there")) == contents(Path("here"))
    python("edit.py", models / "custom_saxpy.mddgpu")
    saved = (models / "custom_saxpy.mddgpu").read_bytes()
    assert "- y[i];  // größer".encode() in saved
    assert b"\r" not in saved


def test_with_no_posix_modules_and_no_compiler(models, tmp_path):
    Path("site").mkdir()
    Path("site/sitecustomize.py").write_text(HIDE_POSIX)
    paths = os.pathsep.join([str(tmp_path / "site"), str(ROOT / "tests")])
    environment = {**os.environ, "PYTHONPATH": paths, "PATH": "", "CXX": "", "MDD_GPU_STATE": "state"}
    # A file that is read or written in the system's own encoding is an error.
    strict = ["-X", "warn_default_encoding", "-W", "error::EncodingWarning"]
    strict += ["-W", "ignore::EncodingWarning:qtawesome.iconic_font"]  # its tables of icons are ASCII
    assert_works_as_here(lambda *words: shell(sys.executable, *strict, *words, env=environment), models)

    (models / "gain.h").write_text("#include <time.h>\n")
    said = mdd_gpu("check", models / "gain.mddgpu", env=environment, status=1)
    assert "install g++ or clang" in said.stdout + said.stderr


@pytest.fixture
def windows_python(tmp_path):
    """docs/development.md tells how to make one."""
    if not (program := os.environ.get("WINDOWS_PYTHON")):
        pytest.skip("WINDOWS_PYTHON is not set")
    package = shutil.copytree(ROOT / "mdd_gpu", tmp_path / "site/mdd_gpu")
    for name in ("metamodel", "templates", "ui", "examples"):
        shutil.copytree(ROOT / name, package / name)
    environment = {
        **wine_environment(),
        "PYTHONPATH": f"Z:{package.parent};Z:{ROOT / 'tests'}",
        "MDD_GPU_CACHE": "cache",
        "MDD_GPU_STATE": "state",
    }
    return lambda *words, **options: shell("wine", program, *words, env=environment, input="", **options)


@pytest.mark.slow
def test_on_windows(models, windows_python):
    for path in (ROOT / "examples").glob("*.mddgpu"):
        if path.stem not in ("conjugate_gradient", "custom_dot"):  # which OpenCL cannot run
            shutil.copy(path, models)
    assert_works_as_here(windows_python, models)
    assert FOREIGN in windows_python("-m", "mdd_gpu", "check", models).stdout
    for command in ("run", "import"):
        said = windows_python(
            "-m", "mdd_gpu", command, "any", *["-o", "out"] * (command == "import"), status=1
        )
        assert "need WSL" in said.stderr


COPY_ITEMS = """
import sys, types, unittest.mock
import numpy as np
for name in ("pycuda", "pycuda.compiler", "pycuda.driver"):
    sys.modules[name] = unittest.mock.MagicMock()
sys.path.insert(0, "code")
from mdd import items
items.is_abandoned = lambda: False

program = types.SimpleNamespace(inputs={"x": sys.argv[1]}, outputs={"y": sys.argv[2]}, settings={})
read, item = items.reader(program, "x", (0, 256), "n"), np.empty(256, np.uint8)
with items.Writer(program, "y", np.uint8, (256,)) as write:
    while read(item):
        write(item + 1)
"""
THROUGH_PIPES = """
import subprocess, sys
given = bytes(range(256)) * 500
words = [sys.executable, "copy_items.py", "-", "-"]
done = subprocess.run(words, input=given, stdout=subprocess.PIPE, check=True)
assert done.stdout == given[1:] + given[:1]
"""


@pytest.mark.slow
def test_the_pycuda_targets_items_on_windows(tmp_path, monkeypatch, windows_python):
    monkeypatch.chdir(tmp_path)
    assert main(["generate", str(ROOT / "examples/sobel.mddgpu"), "--target=pycuda", "-o", "code"]) == 0
    Path("copy_items.py").write_text(COPY_ITEMS)
    windows_python("-c", THROUGH_PIPES)
    Path("both.raw").write_bytes(bytes(range(256)))
    windows_python("copy_items.py", "both.raw", "both.raw")
    assert Path("both.raw").read_bytes() == bytes([*range(1, 256), 0])
