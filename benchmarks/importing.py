"""How long an import takes, and how fast the imported plate_heat is beside a drawn model of the same."""

from __future__ import annotations

import json
import os
import re
import statistics
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

from timing import medians

from mdd_gpu import metamodel as mm
from mdd_gpu.checks import check
from mdd_gpu.importer.imported import write
from mdd_gpu.importer.importing import import_program
from mdd_gpu.importer.source.sources import Options, read_program
from mdd_gpu.model.loading import Document, load
from mdd_gpu.run.runner import Request, build_model, choose_gpu

PROGRAMS = Path(__file__).parents[1] / "tests/importer/programs"
ROWS, STEPS = 3000, (41, 401)
UPDATE = """const double here = u(0, 0);
u_next = here + 0.21 * (u(0, -1) - 2.0 * here + u(0, 1)) + 0.17 * (u(-1, 0) - 2.0 * here + u(1, 0));"""


def long_file(lines: int) -> str:
    """The test programs one after another, each time with other names for what they define."""
    paths, parts = sorted(PROGRAMS.glob("[osu]*/*.c")), list[str]()
    while sum(each.count("\n") for each in parts) < lines:
        path = paths[len(parts) % len(paths)]
        symbols, text = read_program([path], Options()).symbols, path.read_text()
        own = [name for _, name in (*symbols.functions, *symbols.variables)]
        own += re.findall(r"(?:#define|struct|^}|^typedef.*) (?!struct)(\w+)\b(?! *=)", text, re.MULTILINE)
        own += re.findall(r"\b([A-Z]+) = ", text)  # enumerators
        parts.append(re.sub(rf"(?<![\w%\\.])({'|'.join(own)})\b", rf"\1_{len(parts)}", text))
    return "".join(parts)


def import_time(folder: Path) -> None:
    (folder / "long.c").write_text(text := long_file(2000))
    words = [sys.executable, "-m", "mdd_gpu", "import", "long.c", "-o", "long", "--force", "--regroup"]
    run = partial(subprocess.run, words, cwd=folder, check=True, capture_output=True, text=True)
    summary, seconds = run().stdout.splitlines()[-1], medians({"import": run}, 5)["import"]
    print(f"{len(text.splitlines()):,} lines in {seconds:.1f} s; {summary}")


def drawn() -> Document:
    """All that the C program does: it fills the plate, advances it and sums it."""
    shape, routine = "rows, rows + 36", mm.Routine(name="plate")
    routine.parameters.extend([mm.Parameter(name=name, type="int64") for name in ("rows", "steps")])
    plate, parts = (mm.Buffer(name=name, type="float64", shape=shape) for name in ("plate", "parts"))
    check_sum = mm.Buffer(name="checksum", type="float64", role=mm.Role.OUTPUT)
    plate.role = mm.Role.OUTPUT
    routine.buffers.extend([plate, parts, check_sum])
    application = mm.Application(name="plate", routines=[routine])

    def launch(kernel: mm.Kernel, **ports: tuple[mm.Direction, mm.Buffer]) -> mm.Launch:
        application.kernels.append(kernel)
        made = mm.Launch(kernel=kernel)
        for name, (direction, buffer) in ports.items():
            axes = "ny, nx" if not isinstance(kernel, mm.Reduce) else ""
            kernel.ports.append(port := mm.Port(name=name, type="float64", shape=axes, direction=direction))
            made.bindings.append(mm.Binding(port=port, buffer=buffer))
        return made

    first = "const int r = y, c = x;\nu = 20.0 + (r * r + 3 * c) % 47 + (c == 0 ? 80.0 : 0.0);"
    weigh = "const int r = y, c = x;\npart = u * (1 + (7 * r + 3 * c) % 19);"
    reads, writes = mm.Direction.IN, mm.Direction.OUT
    step = launch(mm.Stencil(name="diffuse", body=UPDATE), u=(mm.Direction.INOUT, plate))
    routine.steps.extend(
        [
            launch(mm.Map(name="fill", indices="y, x", body=first), u=(writes, plate)),
            mm.Loop(count="steps", steps=[step]),
            launch(mm.Map(name="weigh", indices="y, x", body=weigh), u=(reads, plate), part=(writes, parts)),
            launch(mm.Reduce(name="sum"), values=(reads, parts), total=(writes, check_sum)),
        ]
    )
    return Document(application)


def plate_heat(folder: Path, target: str) -> None:
    text = (PROGRAMS / "stencil/plate_heat.c").read_text().replace("steps = 41", "steps = atoi(argv[2])")
    (folder / "plate_heat.c").write_text(text)
    write(import_program([folder / "plate_heat.c"], Options(regroup=True)), folder / "plate", force=True)
    imported = load(folder / "plate/plate_heat.mddgpu")
    ours, theirs = (
        build_model(each, check(each).require_ok(), Request(target), folder / f"{target}{number}")
        for number, each in enumerate((imported, drawn()))
    )
    stats = folder / "stats.json"
    for steps in STEPS:
        settings = ["--set", f"rows={ROWS}", "--set", f"steps={steps}", "--stats", str(stats)]
        commands = [[*ours.command.words, str(ROWS), str(steps)], [*theirs.command.words, *settings]]
        seconds: list[list[float]] = [[], []]
        for _ in range(9):
            for words, times in zip(commands, seconds, strict=True):
                environment = {**os.environ, **ours.command.environment, "MDD_STATS": str(stats)}
                subprocess.run(words, env=environment, check=True, capture_output=True)
                times.append(json.loads(stats.read_text())["seconds"])
        mine, other = map(statistics.median, seconds)
        print(f"{ours.where}, {steps} steps: {mine:.3f} s, {mine / other:.2f} times the drawn one")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        import_time(Path(scratch))
        for name in ("cpu", *["cuda"] * bool(choose_gpu("auto")[0])):
            plate_heat(Path(scratch), name)
