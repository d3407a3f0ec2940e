"""Runs a model's C program in every way that this machine has, and compares what it prints."""

from __future__ import annotations

import itertools
import math
import re
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from mdd_gpu.analysis.verifying import Variants
from mdd_gpu.ir import program as ir
from mdd_gpu.model.loading import Document
from mdd_gpu.run.runner import ALWAYS_OFFLOAD, Request, run_program
from mdd_gpu.support.diagnostics import MddError, failure, has_errors

_DECIMAL = re.compile(r"(-?\d+\.\d*(?:[eE][-+]?\d+)?|-?\d+[eE][-+]?\d+)")
_TOLERANCE = 1e-4  # it is not known which numbers were float


def _is_close(found: str, expected: str) -> bool:
    digits, _, exponent = expected.lower().partition("e")
    last_place = float(f"1e{int(exponent or 0) - len(digits.partition('.')[2])}")
    return math.isclose(float(found), float(expected), rel_tol=_TOLERANCE, abs_tol=1.5 * last_place)


def first_other_line(found: str, expected: str) -> str:
    """Empty if they agree. Only decimal fractions may differ, by rounding."""
    pairs = itertools.zip_longest(found.splitlines(), expected.splitlines(), fillvalue="")
    for number, (mine, theirs) in enumerate(pairs, 1):
        a, b = _DECIMAL.split(mine), _DECIMAL.split(theirs)
        if a[::2] != b[::2] or not all(map(_is_close, a[1::2], b[1::2])):
            return f"line {number} of its output is {mine[:200]!r}, not {theirs[:200]!r}"
    return ""


class ProgramVerifier(Variants):
    def __init__(
        self,
        document: Document,
        program: ir.Program,
        folder: Path,
        say: Callable[[str], object],
        templates: Sequence[Path] = (),
    ) -> None:
        super().__init__(document, program, "", folder, say, templates)
        self.variants = [each for each in self.variants if each.target != "pycuda"]
        self.missing = [each for each in self.missing if not each.startswith("pycuda")]

    def verify(self, arguments: Sequence[str]) -> Iterator[str]:
        first, *others = filter(self.builds, self.variants)
        printed = {}
        for number, variant in enumerate((first, *others)):
            (folder := self.folder / str(number)).mkdir()
            request, output = Request(program_arguments=arguments), folder / "output"
            result = run_program(self.built[variant].with_variables(ALWAYS_OFFLOAD), folder, request, output)
            if has_errors(result.findings):
                raise MddError(*result.findings)
            self.warnings |= {(each.code, each.file, each.line): each for each in result.findings}
            printed[variant] = output.read_text(errors="replace")
            if words := first_other_line(printed[variant], printed[first]):
                raise failure("differs", f"{words}: {variant}, against {first}", self.document.file)
        yield f"{len(printed)} runs print the same"
