"""mdd-gpu sync"""

from __future__ import annotations

import argparse

from mdd_gpu.cli.common import say
from mdd_gpu.generate.sync import find_edits
from mdd_gpu.model.loading import load
from mdd_gpu.model.saving import save
from mdd_gpu.model.tree import describe


def main(options: argparse.Namespace) -> int:
    application = load(options.model).application
    incoming = find_edits(application, options.folder)
    for warning in incoming.warnings:
        say(warning)
    incoming.keep_replaced()
    for edit in incoming.edits:
        setattr(edit.element, edit.feature, edit.text)
    if incoming.edits:
        save(application, options.model)
    incoming.acknowledge()
    print("\n".join(f"updated {describe(edit.element)}" for edit in incoming.edits) or "no body was edited")
    return 0
