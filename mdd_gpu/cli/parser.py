"""Reads the arguments and starts a command. Each command's module is loaded only when it runs."""

from __future__ import annotations

import argparse
import gc
import importlib
import io
import keyword
import os
import sys
from collections.abc import Sequence
from pathlib import Path

from mdd_gpu import __version__
from mdd_gpu.support import remedies, tools
from mdd_gpu.support.diagnostics import MddError, closest
from mdd_gpu.targets import DEFAULT_TARGET, target_names, template_folders

# By whether git is the caller.
_DIFF_ARGUMENT_COUNTS = {False: (2,), True: (1, 2, 7, 8, 9)}
_RUN_OPTIONS = (
    ("--set", "settings", "NAME=VALUE", "give a parameter"),
    (
        "--in",
        "inputs",
        "BUFFER=FILE",
        "read an input from .npy, .csv, .png or raw .bin; a stream also from a folder or -",
    ),
    (
        "--out",
        "outputs",
        "BUFFER=FILE",
        "save any buffer in one of those formats; outputs are otherwise printed",
    ),
)


class _Pairs(argparse.Action):
    """Collects NAME=VALUE options in a dictionary."""

    def __call__(
        self,
        parser: argparse.ArgumentParser,
        namespace: argparse.Namespace,
        text: object,
        option: str | None = None,
    ) -> None:
        name, _, value = str(text).partition("=")
        pairs = getattr(namespace, self.dest)
        if not name or not value:
            parser.error(f"{option} takes {self.metavar}, not '{text}'")
        if name in pairs:
            parser.error(f"{option} names '{name}' twice")
        setattr(namespace, self.dest, {**pairs, name: value})


def _build_parser() -> tuple[argparse.ArgumentParser, list[str]]:
    parser = argparse.ArgumentParser(
        prog="mdd-gpu",
        description="Draw a GPU program, check it, generate CUDA from it and run it, with or without a GPU.",
        epilog="With no command, or only a model, the editor opens.",
    )
    parser.add_argument("--version", action="version", version=f"mdd-gpu {__version__}")
    commands = parser.add_subparsers(dest="command", metavar="COMMAND")

    def command(name: str, summary: str) -> argparse.ArgumentParser:
        return commands.add_parser(name, help=summary, description=summary, allow_abbrev=False)

    edit = command("edit", "open the editor")
    edit.add_argument("model", nargs="?", type=Path, metavar="MODEL")

    new = command("new", "create NAME.mddgpu, or NAME.mdd if you name it so")
    new.add_argument("name", metavar="NAME")
    new.add_argument("--from", dest="example", metavar="EXAMPLE", help="start from an example, such as saxpy")

    convert = command("convert", "write a model as text (.mdd) or as XMI (.mddgpu), by the name of OUT")
    convert.add_argument("source", type=Path, metavar="IN")
    convert.add_argument("target", type=Path, metavar="OUT")

    check = command("check", "report every problem in models")
    check.add_argument("models", nargs="+", type=Path, metavar="MODEL")
    check.add_argument("--json", action="store_true", help="print the diagnostics as JSON")

    generate = command("generate", "write the code for models")
    generate.add_argument("models", nargs="+", type=Path, metavar="MODEL|FOLDER")
    generate.add_argument(
        "-o", "--output", required=True, type=Path, metavar="DIR", help="the folder to write to"
    )
    generate.add_argument(
        "--target", action="append", help="cuda (the default), pycuda, opencl, cpu or your own; repeatable"
    )
    generate.add_argument(
        "--depends", type=Path, metavar="FILE", help="list the files that the code is made from, one a line"
    )
    generate.add_argument("--mpi", action="store_true", help="split the work over the ranks of any MPI")
    generate.add_argument(
        "--blocks", action="store_true", help="as --mpi, and cut grids along all their axes"
    )
    generate.add_argument(
        "--checkpoints", action="store_true", help="as --mpi, and let time loops save their state and resume"
    )
    generate.add_argument("--check", action="store_true", help="write nothing; fail if DIR is out of date")
    generate.add_argument("--force", action="store_true", help="replace edited files, and keep backups")

    plan = command("plan", "print the copies, launches and waits that a model's routines become")
    plan.add_argument("model", type=Path, metavar="MODEL")
    plan.add_argument("--target", default=DEFAULT_TARGET, help="as for generate")
    plan.add_argument("--after", metavar="PASS", help="stop after this pass, such as fuse")
    plan.add_argument("--mpi", action="store_true", help="as for generate")
    plan.add_argument("--blocks", action="store_true", help="as for generate")

    run = command("run", "build a model and run its first routine")
    run.add_argument("model", type=Path, metavar="MODEL")
    run.add_argument("--target", default=DEFAULT_TARGET, help="as for generate")
    run.add_argument("--device", choices=("auto", "gpu", "emulator"), default="auto")
    run.add_argument("--routine", default="", metavar="NAME", help="run this routine instead")
    for flag, dest, form, summary in _RUN_OPTIONS:
        run.add_argument(flag, dest=dest, action=_Pairs, default={}, metavar=form, help=summary)
    run.add_argument(
        "--stretch", action="store_true", help="scale each picture that is saved to go from black to white"
    )
    run.add_argument(
        "--init",
        action="append",
        default=[],
        metavar="BUFFER",
        help="fill this input by its initialiser, although others are given",
    )
    run.add_argument(
        "--after", default="", metavar="STEP", help="take the buffers as they are after this step"
    )
    run.add_argument(
        "--iteration",
        action="append",
        type=int,
        default=[],
        metavar="N",
        help="of a loop around that step, from 0, in place of the last; repeat it for the loops inside",
    )
    run.add_argument("--ranks", type=int, metavar="N", help="split the work over N processes, through MPI")
    run.add_argument("--blocks", action="store_true", help="with --ranks, cut grids along all their axes")
    run.add_argument(
        "--checkpoint", type=Path, metavar="FILE", help="with --ranks, save the time loop's state"
    )
    run.add_argument(
        "--checkpoint-every", type=int, metavar="TURNS", help="do that after every so many turns"
    )
    run.add_argument("--resume", type=Path, metavar="FILE", help="with --ranks, go on from a checkpoint")
    run.add_argument("--no-optimize", action="store_true", help="turn the planner's optimisations off")
    run.add_argument("--trace", type=Path, metavar="FILE.json", help="save a timeline that Perfetto opens")

    emulate = command("emulate", "build hand-written CUDA for the emulator, and run it")
    emulate.add_argument("files", nargs="+", type=Path, metavar="FILE.cu")
    emulate.add_argument(
        "--expt-relaxed-constexpr", action="store_true", help="let device code call constexpr host functions"
    )

    port = command("import", "turn the loops of a C or C++ program, or a CUDA program, into a model")
    port.add_argument("files", nargs="+", type=Path, metavar="FILE")
    port.add_argument("-o", "--output", type=Path, required=True, metavar="DIR")
    port.add_argument("--json", action="store_true", help="print the report as JSON")
    port.add_argument("--only-annotated", action="store_true", help="take only loops that have a pragma")
    port.add_argument(
        "--keep-on-host", action="append", default=[], metavar="[FILE:]LINE", help="leave this loop alone"
    )
    port.add_argument(
        "--regroup", action="store_true", help="let floating-point sums and products change their order"
    )
    port.add_argument(
        "--force", action="store_true", help="replace the files of an earlier import, and keep each as .bak"
    )

    for each in (emulate, port):
        each.add_argument(
            "-I", dest="includes", action="append", default=[], metavar="DIR", help="look for headers here"
        )
        each.add_argument(
            "-D", dest="macros", action="append", default=[], metavar="MACRO", help="define a macro"
        )

    for each in (run, emulate):
        each.add_argument(
            "--sanitize",
            action=argparse.BooleanOptionalAction,
            help="watch all or none of the run for bad accesses, races and missing waits; "
            "by default the emulator watches as much as is quick",
        )
        each.add_argument(
            "--profile", action="store_true", help="count memory traffic; on a GPU, time the kernels"
        )
        each.add_argument(
            "--stats", type=Path, metavar="FILE", help="save launches, bytes and seconds as JSON"
        )
        each.epilog = "Words after -- go to the program."

    verify = command("verify", "run a model on seeded inputs in every way there is, sanitized, and compare")
    verify.add_argument("model", type=Path, metavar="MODEL")
    verify.add_argument("--routine", default="", metavar="NAME", help="verify this routine, not the first")
    verify.add_argument(
        "--set",
        dest="settings",
        action=_Pairs,
        default={},
        metavar="NAME=VALUE",
        help="hold a parameter fixed",
    )
    verify.add_argument(
        "--in",
        dest="inputs",
        action=_Pairs,
        default={},
        metavar="BUFFER=FILE",
        help="read this input from a file, and try only its size",
    )
    verify.add_argument(
        "--keep", action="append", default=[], metavar="BUFFER", help="fill this input by its initialiser"
    )
    verify.add_argument("--seed", type=int, default=0, help="choose other inputs")

    tune = command("tune", "time the ways to run each stencil, and store the fastest in the model")
    tune.add_argument("model", type=Path, metavar="MODEL")
    tune.add_argument("--target", choices=target_names(), help="by default cuda with a GPU, and cpu without")
    tune.add_argument("--routine", default="", metavar="NAME", help="time this routine, not the first")
    for flag, dest, form, summary in _RUN_OPTIONS[:2]:
        tune.add_argument(flag, dest=dest, action=_Pairs, default={}, metavar=form, help=summary)

    for each in (generate, run, verify, tune):
        each.add_argument(
            "--templates",
            action="append",
            type=Path,
            default=[],
            metavar="DIR",
            help="lay these over the built-in templates and the project's; repeatable",
        )

    verify.epilog = tune.epilog = "For an imported C program, words after -- go to it."

    actions = command("templates", "list, copy or check templates").add_subparsers(
        dest="action", required=True
    )
    actions.add_parser("list", help="the built-in templates, with their blocks")
    eject = actions.add_parser("eject", help="copy built-in templates to DIR/NAME")
    eject.add_argument("names", nargs="+", metavar="NAME")
    eject.add_argument("-o", "--output", required=True, type=Path, metavar="DIR")
    actions.add_parser("check", help="find mistakes in a folder").add_argument(
        "folder", type=Path, metavar="DIR"
    )

    sync = command("sync", "bring edits of the bodies in generated code back into the model")
    sync.add_argument("model", type=Path, metavar="MODEL")
    sync.add_argument("folder", type=Path, metavar="DIR")

    diff = command("diff", "tell what differs between two models; also works as a git diff driver")
    diff.usage = "%(prog)s [-h] OLD NEW"
    diff.add_argument("files", nargs="+", metavar="OLD NEW")

    merge = command("merge", "merge two models, layouts or manifests into OURS; works as a git merge driver")
    for name in ("base", "ours", "theirs"):
        merge.add_argument(name, type=Path, metavar=name.upper())
    merge.add_argument("--path", type=Path, help="the file that these are versions of, as git's %%P gives it")
    merge.add_argument("--generated", action="store_true", help="it is a generated file in a git repository")

    git_setup = command("git-setup", "have git compare and merge models with mdd-gpu in this repository")
    git_setup.add_argument("folder", nargs="?", type=Path, default=Path(), metavar="DIR")

    diagram = command("diagram", "draw a routine as SVG, PNG or PDF")
    diagram.add_argument("--mpi", action="store_true", help="show how ranks split it, and what they send")
    diagram.add_argument("--blocks", action="store_true", help="as --mpi, in blocks")
    diagram.add_argument("model", type=Path, metavar="MODEL")
    diagram.add_argument("-o", "--output", required=True, type=Path, metavar="FILE.svg|.png|.pdf")
    diagram.add_argument("--routine", default="", metavar="NAME", help="draw this routine, not the first")
    diagram.add_argument("--ports", action="store_true", help="show every step's ports and whole body")
    diagram.add_argument("--theme", choices=("light", "dark"), default="light")

    command("doctor", "show what this machine has, what it lacks, and how to get that")
    return parser, list(commands.choices)


def main(arguments: Sequence[str] | None = None) -> int:
    words = list(sys.argv[1:] if arguments is None else arguments)
    parser, commands = _build_parser()
    if not words or not (words[0] in commands or words[0].startswith("-")):
        if words and not os.path.exists(words[0]) and "." not in words[0]:  # noqa: PTH110 (never raises)
            meant = closest(words[0], commands)
            parser.error(
                f"there is no command or file '{words[0]}'" + (f"; did you mean '{meant}'?" if meant else "")
            )
        words.insert(0, "edit")
    split = (
        words.index("--")
        if "--" in words and words[0] in ("run", "emulate", "verify", "tune")
        else len(words)
    )
    options = parser.parse_args(words[:split])
    options.program_arguments = words[split + 1 :]
    if options.command is None:
        parser.error("a command is missing")
    if (
        options.command == "diff"
        and len(options.files) not in _DIFF_ARGUMENT_COUNTS["GIT_DIFF_PATH_TOTAL" in os.environ]
    ):
        parser.error("diff takes two models: OLD NEW")
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):  # on Windows a pipe would get the system's code page
            stream.reconfigure(
                encoding="utf-8" if sys.platform == "win32" else None, errors="backslashreplace"
            )
    thresholds = gc.get_threshold()
    if options.command != "edit":
        gc.set_threshold(200_000)  # a large model is millions of objects, and few of them are garbage
    try:
        if options.command in ("run", "emulate", "verify", "tune", "import"):
            tools.require_posix()
        if options.command == "run":  # whose choice of targets depends on the model's project
            known = target_names(template_folders(options.model, options.templates))
            if options.target not in known:
                parser.error(f"there is no target '{options.target}'; choose from {', '.join(known)}")
        name = f"mdd_gpu.cli.{options.command.replace('-', '_')}{'_' * keyword.iskeyword(options.command)}"
        with remedies.worded_for(remedies.EDITOR if options.command == "edit" else remedies.COMMAND_LINE):
            status: int = importlib.import_module(name).main(options)
        sys.stdout.flush()
    except MddError as error:
        print(error, file=sys.stderr)
        return 1
    except BrokenPipeError:  # the reader, such as head, has had enough
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
    except OSError as error:
        print(f"{error.filename or 'mdd-gpu'}: error[file]: {error.strerror or error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
    finally:
        gc.set_threshold(*thresholds)
    return status
