"""mdd-gpu import"""

from __future__ import annotations

import argparse

from mdd_gpu.cli.common import say
from mdd_gpu.importer import report
from mdd_gpu.importer.imported import write
from mdd_gpu.importer.importing import import_program
from mdd_gpu.importer.source.sources import Options


def main(options: argparse.Namespace) -> int:
    chosen = Options(
        options.includes, options.macros, options.only_annotated, options.keep_on_host, options.regroup
    )
    imported = import_program(options.files, chosen)
    backups = write(imported, options.output, force=options.force)
    for warning in imported.warnings:
        say(warning)
    print(
        report.as_json(imported.loops).rstrip() if options.json else report.as_text(imported.report),
        flush=True,
    )
    for path, backup in backups.items():
        say(f"kept the earlier {path} as {backup.name}")
    advice = "mdd-gpu run runs the whole program" if imported.can_run else "draw a routine there to run them"
    say(f"wrote {options.output / imported.model}; {advice}")
    return 0
