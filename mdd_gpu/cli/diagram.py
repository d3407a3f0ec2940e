"""mdd-gpu diagram"""

from __future__ import annotations

import argparse
import os

from mdd_gpu.cli.common import say
from mdd_gpu.cli.edit import import_qt_module
from mdd_gpu.ir.splits import manner_of
from mdd_gpu.model import layout
from mdd_gpu.model.loading import load
from mdd_gpu.support.diagnostics import MddError, failure, suggestion


def main(options: argparse.Namespace) -> int:
    document = load(options.model)
    routines = {routine.name: routine for routine in reversed([*document.application.routines])}
    if not routines:
        raise failure("bad-input", "the model has no routine to draw", options.model)
    if options.routine and options.routine not in routines:
        message = f"there is no routine '{options.routine}'{suggestion(options.routine, routines)}"
        raise failure("bad-input", message, options.model)
    routine = routines[options.routine] if options.routine else document.application.routines[0]
    try:
        places = layout.load(options.model, document.application)
    except MddError as error:
        say(f"{error}; using the automatic layout".replace("error[", "warning[", 1))
        places = {}
    os.environ["QT_QPA_PLATFORM"] = "offscreen"
    export = import_qt_module("mdd_gpu.ui.diagram.export")
    export.start_without_window(options.theme)
    export.export(
        export.draw(
            document,
            routine,
            places,
            ports=options.ports,
            ranked=manner_of(on_ranks=options.mpi, in_blocks=options.blocks),
        ),
        options.output,
    )
    return 0
