import os
import shutil
import site
import sys
import zipfile
from pathlib import Path

import pytest

from devtools.static_checks import stage
from support.tools import ROOT, need, shell


@pytest.fixture
def checkout(tmp_path):
    """The working tree as a repository of its own."""
    need("git")
    copy = tmp_path / "checkout"
    for name in shell(
        "git", "ls-files", "--cached", "--others", "--exclude-standard", cwd=ROOT
    ).stdout.splitlines():
        if (ROOT / name).exists():
            (copy / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy2(ROOT / name, copy / name)
    for words in (
        ["init"],
        ["add", "."],
        ["-c", "user.name=test", "-c", "user.email=test@example.invalid", "commit", "-m", "all"],
    ):
        shell("git", *words, cwd=copy)
    return copy


def install_and_run(source, folder):
    """Installs into a new environment, which borrows the dependencies but not the editable project."""
    shell(sys.executable, "-m", "venv", "--without-pip", folder / "env")
    (packages,) = folder.glob("env/lib/*/site-packages")
    (packages / "borrowed.pth").write_text(site.getsitepackages()[0])
    pip = [
        folder / "env/bin/python",
        "-m",
        "pip",
        "install",
        "--no-deps",
        "--no-build-isolation",
        "--ignore-installed",
    ]
    shell(*pip, source)
    command = folder / "env/bin/mdd-gpu"
    where = shell(
        folder / "env/bin/python", "-c", "import mdd_gpu.ui.window as w; print(w.__file__)", cwd=folder
    )
    assert Path(where.stdout.strip()).is_relative_to(packages)
    manual = "from mdd_gpu.ui.manual.pages import page; print(page('tutorial').html)"
    assert "<h1" in shell(folder / "env/bin/python", "-c", manual, cwd=folder).stdout
    shell(command, "new", "mine", "--from", "saxpy", cwd=folder)
    (folder / "ready.mdd").write_text('use "mdd-gpu:patterns.mdd";')
    shell(command, "check", "ready.mdd", cwd=folder)
    shell(command, "generate", "mine.mddgpu", "-o", "out", "--target", "pycuda", cwd=folder)
    return shell(command, "run", "mine.mddgpu", "--set", "n=2", cwd=folder).stdout


def test_the_wheel_is_whole_and_runs(checkout, tmp_path):
    shell(sys.executable, "-m", "build", "--wheel", "--no-isolation", "--outdir", tmp_path, checkout)
    (wheel,) = tmp_path.glob("*.whl")
    with zipfile.ZipFile(wheel) as archive:
        packed = {name for name in archive.namelist() if ".dist-info/" not in name}
    sources = shell(
        "git", "ls-files", "mdd_gpu", "ui", "templates", "metamodel", "examples", "docs", cwd=checkout
    )
    assert packed == {"mdd_gpu/" + name.removeprefix("mdd_gpu/") for name in sources.stdout.splitlines()}
    assert install_and_run(wheel, tmp_path) == "z: float32[2] = [1, 3]\n"


@pytest.mark.slow
def test_an_install_from_git_runs(checkout, tmp_path):
    assert install_and_run(f"git+{checkout.as_uri()}", tmp_path) == "z: float32[2] = [1, 3]\n"


def test_each_stage_imports_only_those_before_it(tmp_path):
    stage(tmp_path / "stage")
    linter = Path(sys.executable).with_name("lint-imports")
    done = shell(linter, "--no-cache", cwd=tmp_path / "stage", env={**os.environ, "PYTHONPATH": "."})
    assert " kept, 0 broken" in done.stdout
