"""Prepares external kernels and tasks, and sorts them into the files that are compiled with the user's."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import assert_never

from mdd_gpu.generate import context as view
from mdd_gpu.generate.languages import Cpp
from mdd_gpu.generate.launchers import LauncherSpeller, name_all
from mdd_gpu.generate.naming import identifier
from mdd_gpu.generate.regions import HOST_SOURCES_FOLDER
from mdd_gpu.generate.symbols import Symbols, words_in
from mdd_gpu.ir import expressions as ex
from mdd_gpu.ir import host
from mdd_gpu.ir import program as ir
from mdd_gpu.ir.plan import Plan
from mdd_gpu.ir.types import BY_SPELLING, Record
from mdd_gpu.model.own_files import CUDA_SUFFIXES, inclusions, with_included
from mdd_gpu.ops.own_code import STREAM
from mdd_gpu.ops.own_code.external import Aggregate, External, Number, Passed, Pointer
from mdd_gpu.ops.own_code.signatures import read
from mdd_gpu.platforms import Platform
from mdd_gpu.support import lexer
from mdd_gpu.support.diagnostics import Diagnostic, MddError
from mdd_gpu.support.naming import unique_name

Owner = ir.OwnCode | ir.HostTask
STAND_INS = "stand_ins"
_OF_CUDA = re.compile(
    r"cu(da|b|Complex|fft|rand|s[op])|thrust/|cooperative_groups|(device|vector)_\w+\.h|mma\.h"
)
_PLAIN = (
    "cuda",
    "cuda_runtime",
    "cuda_runtime_api",
    "device_launch_parameters",
    "vector_functions",
    "vector_types",
)
_ON_HOST = {  # the runtime's header that has on the host what each of CUDA's declares
    **{f"{name}.h": "cuda_names.h" for name in _PLAIN},
    **dict.fromkeys(("cuda_fp16.h", "cuda_bf16.h"), "half.h"),
    **{f"cooperative_groups{part}.h": "groups.h" for part in ("", "/reduce", "/scan")},
}
_DEFINE = re.compile(rb"^[ \t]*#[ \t]*define[ \t]+(\w+)", re.MULTILINE)


def owners_in(routines: Iterable[ir.Routine]) -> list[Owner]:
    """What is launched or run, and is compiled with the user's files."""
    steps = (step for routine in routines for step in ir.walk(routine.steps))
    owners = (step.kernel if isinstance(step, ir.Launch) else step for step in steps)
    return [o for o in owners if isinstance(o, ir.OwnCode) or (isinstance(o, ir.HostTask) and o.includes)]


def headers_in_use(program: ir.Program) -> tuple[ir.HostSource, ...]:
    return program.own.headers if any(facts.needs_own_headers for facts in program.facts.values()) else ()


def _of_the_toolkit(program: ir.Program) -> dict[str, str]:
    """CUDA's headers that the user's device headers include, each with one of those."""
    folders = (
        (header.name, header.path.parents[header.name.count("/")]) for header in headers_in_use(program)
    )
    return {
        name: user
        for header, folder in folders
        for user in with_included(folder, [header])
        for name, _ in inclusions(folder / user)
        if _OF_CUDA.match(name)
        and not any(Path(file.name).name == Path(name).name for file in program.own.files)
    }


def stand_ins(program: ir.Program, platform: Platform) -> dict[str, bytes]:
    """The files that take the place of CUDA's headers where kernels run on the host."""
    text = '// In place of CUDA\'s header, for your device headers.\n#include "mdd/{}"\n'
    names = _of_the_toolkit(program) if platform.runs_on_host else ()
    return {f"{STAND_INS}/{name}": text.format(_ON_HOST[name]).encode() for name in names}


def require_cuda(program: ir.Program, platform: Platform) -> None:
    if platform.needs_nvcc:
        return
    causes = {
        owner.key: "it is CUDA code of your own"
        for owner in owners_in(program.all_routines)
        if isinstance(owner, ir.OwnCode) or any(file.name.endswith(CUDA_SUFFIXES) for file in owner.includes)
    }
    lacking = [
        f"{user} includes <{name}>" for name, user in _of_the_toolkit(program).items() if name not in _ON_HOST
    ]
    for part in (*program.kernels, *program.functions):
        if program.facts_of(part).needs_own_headers and (lacking or platform.translates_bodies):
            causes[part.key] = "it needs device headers" if platform.translates_bodies else lacking[0]
    remedy = (
        f"which the platform {platform.name} cannot build; use the target cuda, which also has the emulator"
    )
    if causes:
        raise MddError(
            *(
                program.locate(key, Diagnostic("not-portable", f"{cause}, {remedy}"))
                for key, cause in causes.items()
            )
        )


def build_own_kernel(symbols: Symbols, launcher: host.Launcher, kernel: ir.OwnCode) -> view.OwnKernel:
    stem, text = symbols.stem_of(kernel), kernel.body if isinstance(kernel, ir.DeviceTask) else ""
    name, used = symbols.in_c_header(f"own_{stem}"), symbols.program.facts_of(kernel).used
    namer = symbols.locals(
        Cpp, {named.name for named in (*kernel.ports, *kernel.parameters)} | words_in(text)
    )
    parameters = [
        symbols.pointer(port.name, port, ir.DEVICE, used=not text or port.name in used)
        for port in kernel.ports
    ]
    parameters += (symbols.for_host_code(p, used=p.name in used) for p in kernel.parameters)
    host_names = name_all(launcher, symbols.locals(symbols.language, {name}))
    # Faults are reported under the name of the user's function.
    function = kernel.function.partition("<")[0].rpartition(":")[2] if isinstance(kernel, External) else name
    built = LauncherSpeller(symbols, launcher, host_names, {"": function}).build(
        symbols.private(f"launch_{stem}")
    )
    if isinstance(kernel, External):
        for position, port in enumerate(kernel.ports):
            if isinstance(port.type, Record):  # which the file knows under a name of its own
                untyped = f"{'' if port.writes else 'const '}void *{port.name}"
                parameters[position] = replace(parameters[position], declaration=untyped)
        stream, launch = namer.take(STREAM), _external_launch(kernel, namer.take("shape"))
        declared = tuple(replace(taken, is_used=True) for taken in parameters)
        return view.OwnKernel(
            kernel.key, kernel.name, name, kernel.doc, declared, stream, built, launch, None, ""
        )
    ignores_stream = bool(tokens := lexer.code_tokens(text)) and all(token.text != STREAM for token in tokens)
    body, waits = symbols.code(kernel, "body", text), namer.take("waits") if ignores_stream else ""
    return view.OwnKernel(
        kernel.key, launcher.label, name, kernel.doc, tuple(parameters), STREAM, built, None, body, waits
    )


def _external_launch(kernel: External, shape: str) -> view.ExternalLaunch:
    printer, function = Cpp(), f"::{kernel.function}"
    types = ", ".join(given.c for given in kernel.arguments)
    return view.ExternalLaunch(
        function,
        f"static_cast<void (*)({types})>({function})" if kernel.is_overloaded else function,
        shape,
        tuple(map(printer.extent, reversed(kernel.blocks))),
        tuple(map(printer.extent, reversed(kernel.block))),
        printer.text(kernel.shared_bytes) if kernel.shared_bytes else "",
        tuple(_argument(given, is_exact=kernel.is_overloaded) for given in kernel.arguments),
        tuple(
            view.FileVariable(
                f"::{name}", port.name, (*map(printer.extent, port.shape), str(port.type.size)), port.writes
            )
            for port, name in kernel.variables
        ),
    )


def _argument(given: Passed, *, is_exact: bool) -> str:
    """With `is_exact`, C++ would not convert it by itself."""
    match given:
        case Aggregate():
            return f"{given.c}{{{', '.join(_argument(member, is_exact=True) for member in given.members)}}}"
        case Number() if ex.type_of(given.value).lane and given.c != ex.type_of(given.value).c:
            return f"mdd::same_bytes<{given.c}>({Cpp().value(given.value, ex.type_of(given.value))})"
        case Number():
            scalar = BY_SPELLING.get(given.c)
            text = Cpp().value(given.value, scalar or ex.type_of(given.value))
            fits = given.c == ex.type_of(given.value).c and isinstance(given.value, ex.Name | ex.Convert)
            return text if fits or (scalar and not is_exact) else f"static_cast<{given.c}>({text})"
        case Pointer():
            if not (port := given.port):
                return f"static_cast<{given.c}>(nullptr)" if is_exact else "nullptr"
            is_same = given.c.removeprefix("const ") == f"{port.type.c} *" and not isinstance(
                port.type, Record
            )
            if is_same and (port.writes or given.c.startswith("const ")):
                return port.name
            return f"const_cast<{given.c}>({port.name})" if is_same else f"({given.c}){port.name}"
    assert_never(given)


def build_units(
    symbols: Symbols,
    plan: Plan,
    kernels: Mapping[ir.OwnCode, view.OwnKernel],
    host_tasks: Mapping[str, view.HostTask],
    functions: Sequence[view.Function],
) -> tuple[view.Unit, ...]:
    """`host_tasks` are by identity."""
    program = plan.program
    sources = program.own.sources if symbols.platform.needs_nvcc else ()
    groups: dict[str, dict[Owner, view.OwnKernel | view.HostTask]] = {source.name: {} for source in sources}
    tasks = {o.identity: o for o in owners_in(program.all_routines) if isinstance(o, ir.HostTask)}
    members: dict[Owner, view.OwnKernel | view.HostTask] = {
        **dict(kernels.items()),
        **{task: host_tasks[identity] for identity, task in tasks.items() if identity in host_tasks},
    }
    for owner, built in members.items():
        is_external = isinstance(owner, External)
        source = next((file.name for file in owner.includes if file.is_source or is_external), "")
        groups.setdefault(source, {})[owner] = built
    units: list[view.Unit] = []
    for source, group in groups.items():
        wanted = f"{identifier(Path(source).stem, 'own')}_calls".lower() if source else "tasks"
        name = unique_name(wanted, [unit.name for unit in units])
        units.append(_unit(symbols, name, source, group, functions))
    return tuple(units)


def _unit(
    symbols: Symbols,
    name: str,
    source: str,
    group: Mapping[Owner, view.OwnKernel | view.HostTask],
    functions: Sequence[view.Function],
) -> view.Unit:
    program = symbols.program
    includes = [
        file for file in dict.fromkeys(f for owner in group for f in owner.includes) if file.name != source
    ]
    folders = {file.name: file.path.parents[file.name.count("/")] for file in program.own.files}
    own = [file for file in (source, *(include.name for include in includes)) if file in folders]
    texts = (folders[file] / path for file in own for path in with_included(folders[file], [file]))
    tasks = [owner for owner in group if not isinstance(owner, External)]
    words = {word for task in tasks for word in words_in(getattr(task, "body", ""))}
    words |= {port.type.name for task in tasks for port in task.ports}
    reached = {function.key for function in program.functions_reached(tasks)}
    kernels = [built for built in group.values() if isinstance(built, view.OwnKernel)]
    return view.Unit(
        name,
        source,
        symbols.platform.needs_nvcc,
        f"{symbols.library}_{name}_main",
        tuple(
            f'#include "{HOST_SOURCES_FOLDER}/{file.name}"' if file.is_own else f"#include <{file.name}>"
            for file in includes
        ),
        frozenset(os.fsdecode(macro) for path in texts for macro in _DEFINE.findall(path.read_bytes())),
        frozenset(
            record.name
            for record in program.structs
            if record.name in words and any(record.name in read(folders[file], file).records for file in own)
        ),
        tuple(function for function in functions if function.key in reached),
        tuple(built for built in kernels if built.launch),
        tuple(built for built in kernels if not built.launch),
        tuple(built for built in group.values() if isinstance(built, view.HostTask)),
    )
