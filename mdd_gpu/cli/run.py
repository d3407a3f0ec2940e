"""mdd-gpu run"""

from __future__ import annotations

import argparse
import json
import os
import tempfile
from pathlib import Path

from mdd_gpu.cli.common import load_checked, say
from mdd_gpu.model.diagnostics import failure
from mdd_gpu.model.files import is_stream, write_atomically
from mdd_gpu.run.arrays import describe_array, load_array
from mdd_gpu.run.runner import Request, run


def main(options: argparse.Namespace) -> int:
    document, program = load_checked(options.model)
    outputs = {name: Path(file).expanduser() for name, file in options.outputs.items()}
    _check_destinations([*outputs.values(), *filter(None, [options.stats])], options.model)
    request = Request(
        target=options.target,
        device=options.device,
        routine=options.routine,
        settings=options.settings,
        inputs={name: Path(file).expanduser() for name, file in options.inputs.items()},
        wanted_outputs=list(outputs),
        optimize=not options.no_optimize,
    )
    with tempfile.TemporaryDirectory(prefix="mdd-gpu-") as folder:
        result = run(document, program, request, Path(folder), progress=say)
        if not result.files:
            say("the routine has no buffer with the role output or inout, so there is no result to show")
        for buffer, file in result.files.items():
            if buffer.name in outputs:
                write_atomically(outputs[buffer.name], file)
            else:
                print(describe_array(buffer.name, buffer.type.name, load_array(file)), flush=True)
    if options.stats:
        statistics = {**result.statistics, "device": result.device}
        write_atomically(options.stats, (json.dumps(statistics, indent=2) + "\n").encode())
    return 0


def _check_destinations(paths: list[Path], model: Path) -> None:
    """So that a long run is not lost to a typo."""
    taken = {os.path.realpath(model): "the model"}
    for path in paths:
        if path.is_dir():
            raise failure("file", "cannot write: it is a folder", path)
        if not path.parent.is_dir():
            raise failure("file", f"cannot write: there is no folder {path.parent}", path)
        if is_stream(path):
            continue
        if not os.access(path.parent, os.W_OK) or (path.exists() and not os.access(path, os.W_OK)):
            raise failure("file", "cannot write: permission denied", path)
        if holder := taken.get(os.path.realpath(path)):
            raise failure("file", f"cannot write: it is also {holder}", path)
        taken[os.path.realpath(path)] = "the file for another result"
