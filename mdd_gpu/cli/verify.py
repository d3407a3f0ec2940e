"""mdd-gpu verify"""

from __future__ import annotations

import argparse
import tempfile
from pathlib import Path

from mdd_gpu.analysis.program_verifying import ProgramVerifier
from mdd_gpu.analysis.verifying import Verifier
from mdd_gpu.cli.common import load_checked, say
from mdd_gpu.run.runner import Request, choose_routine, is_for_the_program
from mdd_gpu.support.diagnostics import failure


def main(options: argparse.Namespace) -> int:
    document, program = load_checked(options.model)
    given = {name: Path(file).expanduser() for name, file in options.inputs.items()}
    if both := [name for name in options.keep if name in given]:
        raise failure("bad-input", f"both --in and --keep name '{both[0]}'", document.file)
    inputs = given | dict.fromkeys(options.keep, Path())
    request = Request(routine=options.routine, settings=options.settings, inputs=inputs)
    with tempfile.TemporaryDirectory(prefix="mdd-gpu-") as folder:
        verifier: Verifier | ProgramVerifier
        if is_for_the_program(program, request, document.file):
            verifier = ProgramVerifier(document, program, Path(folder), say, options.templates)
            name = program.name
            lines = verifier.verify(options.program_arguments)
        else:
            routine = choose_routine(program, options.routine, document.file)
            verifier = Verifier(document, program, routine, Path(folder), say, options.templates)
            name = routine.name
            lines = verifier.verify(options.settings, given, options.keep, options.seed)
        for line in lines:
            print(line, flush=True)
    for warning in verifier.warnings.values():
        say(warning)
    if verifier.missing:
        say(f"not tried: {'; '.join(verifier.missing)}")
    verdict = f"{name}: no run differs, and the sanitizer found no error"
    if verifier.doubts:
        verdict += ", with the integers named above"
        for words in verifier.doubts.values():
            say(f"not established for other integers: {words}")
        say("if real inputs can be like that, it is a fault; --in BUFFER=FILE tries real ones")
    print(verdict)
    return 0
