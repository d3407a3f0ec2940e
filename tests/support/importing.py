"""Imports C programs, and runs them beside what gcc makes of the originals."""

import re
import tempfile
from dataclasses import replace
from pathlib import Path

from mdd_gpu.build.watch import Watch
from mdd_gpu.checks import check
from mdd_gpu.importer.imported import write
from mdd_gpu.importer.importing import import_program
from mdd_gpu.importer.source.sources import Options
from mdd_gpu.model.loading import load
from mdd_gpu.run.runner import Request, build_model, run_program
from support.tools import shell

PROGRAMS = Path(__file__).parents[1] / "importer/programs"


def imported(folder, text, **options):
    (folder / "program.c").write_text(text)
    return import_program([folder / "program.c"], Options(**options))


def as_one_program(paths, folder):
    """Its argument says whose main runs."""
    names = [each.stem for each in paths]
    for path in paths:
        text = re.sub(r"\bmain\((void|)\)", "main(int argc, char **argv)", path.read_text())
        text = text.replace("int main(", 'extern "C" int main(') if path.suffix == ".cpp" else text
        (folder / path.name).write_text(text.replace("main(", f"{path.stem}_main("))
    declarations = "".join(f"int {name}_main(int, char **);\n" for name in names)
    calls = "".join(f'if (!strcmp(argv[1], "{name}")) {name}_main(1, argv);\n' for name in names)
    main = f"int main(int argc, char **argv) {{\n{calls}}}"
    (folder / "all.c").write_text(f"#include <string.h>\n{declarations}{main}")
    return [folder / "all.c", *(folder / each.name for each in paths)]


class Ported:
    """Built once, for any number of runs."""

    def __init__(self, sources, folder, target, *, sanitize=False, regroup=False):
        self.folder, self.imported = folder, import_program(sources, Options(regroup=regroup))
        shell("gcc", "-O1", "-fopenmp", "-w", *sources, "-o", folder / "original", "-lm", "-lstdc++")
        write(self.imported, folder / "model")
        document = load(folder / "model" / self.imported.model)
        request = Request(target, "emulator", watch=Watch(sanitize))
        self.built = build_model(document, check(document).require_ok(), request, folder / "source")

    def run(self, *arguments, offload=None):
        """What it prints, what the original prints, and the result."""
        folder = Path(tempfile.mkdtemp(dir=self.folder))
        built = self.built
        if offload:  # a sanitizer still watches, but no longer asks for every kernel
            built = replace(built.with_variables({"MDD_OFFLOAD": offload}), watch=Watch())
        result = run_program(built, folder, Request(program_arguments=arguments), folder / "output")
        return (folder / "output").read_text(), shell(self.folder / "original", *arguments).stdout, result


def wrong_verdicts(path, loops):
    """The loops that do not run where a comment on their line, `/* kernel */` or `/* host */`, says."""
    lines = path.read_text().splitlines()
    wanted = {
        n: found[1] for n, line in enumerate(lines, 1) if (found := re.search(r"/\* (kernel|host) \*/", line))
    }
    first = {loop.line: loop for loop in reversed(loops)}
    return [
        (lines[line - 1], first[line].reason)
        for line, verdict in wanted.items()
        if first[line].verdict.replace("stencil", "kernel") != verdict
    ]
