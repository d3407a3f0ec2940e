"""Assembles the templates' context from a plan."""

from __future__ import annotations

import re
from collections.abc import Iterable
from dataclasses import asdict, replace
from graphlib import TopologicalSorter

from mdd_gpu.cfront.library import FAIL, MIXING, ONLY_ON_DEVICE, headers_for
from mdd_gpu.cfront.random_numbers import RANDOM_FUNCTIONS
from mdd_gpu.generate import context as view
from mdd_gpu.generate.embedding import build_embedding
from mdd_gpu.generate.entries import build_entry
from mdd_gpu.generate.host_code import (
    build_definition,
    build_functions,
    build_host_task,
    build_initializer,
    build_struct,
)
from mdd_gpu.generate.kernels import KernelBuilder
from mdd_gpu.generate.languages import Cpp, HostLanguage
from mdd_gpu.generate.library_steps import build_library_step, libraries_of, modules_of
from mdd_gpu.generate.naming import identifier
from mdd_gpu.generate.number_types import build_number_types
from mdd_gpu.generate.opencl.translator import Translator
from mdd_gpu.generate.own_code import build_own_kernel, build_units, headers_in_use
from mdd_gpu.generate.patterns import PatternBuilder
from mdd_gpu.generate.procedures import AnyKernel, Callees, ProcedureBuilder
from mdd_gpu.generate.regions import HOST_SOURCES_FOLDER
from mdd_gpu.generate.stencils import StencilBuilder
from mdd_gpu.generate.symbols import Symbols
from mdd_gpu.ir import host, spelling
from mdd_gpu.ir import plan as planning
from mdd_gpu.ir import program as ir
from mdd_gpu.ir.plan import Replay, launches_in
from mdd_gpu.ops.custom.lowering import CustomCode
from mdd_gpu.ops.library_steps import StepCode
from mdd_gpu.ops.stencil.lowering import StencilCode
from mdd_gpu.ops.sweeps import SweepCode
from mdd_gpu.platforms import Platform
from mdd_gpu.platforms.libraries import NVIDIAS

_OPENMP = re.compile(rb"\b(omp|_OPENMP|openacc)\b")  # libgomp also has the functions of OpenACC


def build_context(
    plan: planning.Plan, language: type[HostLanguage], platform: Platform, *, traced: bool = False
) -> view.Model:
    program = plan.program
    symbols = Symbols(plan, language, platform)
    translator = Translator(symbols) if platform.translates_bodies else None
    callees = _build_callees(symbols, plan, translator)
    launched = dict.fromkeys(launch.kernel for step in plan.calls for launch in launches_in(step))
    of_patterns = [function for kernel in launched for function in kernel.functions]
    kernels = callees.kernels.values()
    procedures: list[view.Procedure] = []
    routines: dict[ir.Routine, view.Routine] = {}
    entries: dict[ir.Routine, view.Entry] = {}
    own_files = (
        (*program.program_sources, *program.program_headers)
        if program.program_sources and language is Cpp
        else ()
    )
    builders: dict[ir.Routine, ProcedureBuilder] = {}  # of the public procedures
    functions: dict[planning.Procedure, str] = {}
    for procedure in _callees_first(plan):
        routine = procedure.routine
        builder = ProcedureBuilder(symbols, callees, procedure, *_names(symbols, procedure), is_traced=traced)
        built = builder.build()
        if procedure.is_public and _uses_constants(symbols, plan, procedure):
            built[0] = replace(built[0], lock=builder.locals.take("turn"))
        procedures += built
        functions[procedure] = built[-1].inner_name
        if plan.callees[routine] is procedure:
            callees.routines[routine] = built[-1]
            if own_files and routine in program.routines:
                entries[routine] = build_entry(builder, built[-1])
        if procedure.is_public:
            builders[routine], routines[routine] = builder, builder.interface(built)
    for routine in program.routines:
        inner = plan.on_device.get(routine)
        embedding = build_embedding(plan, builders[routine], inner, functions[inner]) if inner else None
        routines[routine] = replace(routines[routine], entry=entries.get(routine), embedding=embedding)
    steps = [step for procedure in plan.procedures for step in ir.walk(procedure.steps)]
    uses_pipelines = any(isinstance(step, ir.Pipeline) for step in steps)
    uses_graphs = symbols.has_graphs and any(isinstance(step, Replay) for step in steps)
    sources = {f"{HOST_SOURCES_FOLDER}/{s.name}": s.is_c for s in program.host_sources if not s.is_header}
    mixing = {name for facts in program.facts.values() for name in facts.mixing} - symbols.declared
    built_in = {name for facts in program.facts.values() for name in facts.library}
    public_types, body_types = build_number_types(symbols)
    code = build_functions(symbols, of_patterns)
    own = {
        launcher.code: built
        for launcher, built in callees.kernels.items()
        if isinstance(launcher.code, ir.OwnCode) and isinstance(built, view.OwnKernel)
    }
    units = build_units(symbols, plan, own, callees.host_tasks, code)
    elsewhere = {task for unit in units for task in unit.host_tasks}
    return view.Model(
        key="application",
        label=program.name,
        tags=program.tags,
        stem=symbols.stem,
        library=symbols.library,
        context=symbols.context,
        doc=program.doc,
        fast_math=program.fast_math,
        includes=tuple(spelling.include(source) for source in program.host_sources if source.is_header),
        c_sources=tuple(name for name, is_c in sources.items() if is_c),
        cpp_sources=tuple(name for name, is_c in sources.items() if not is_c),
        program_sources=tuple(
            f"{HOST_SOURCES_FOLDER}/{each.name}" for each in own_files if each in program.program_sources
        ),
        program_folders=tuple(
            dict.fromkeys(
                "/".join([HOST_SOURCES_FOLDER, *each.name.split("/")[:-1][:1]]) for each in own_files
            )
        ),
        program_is_plain_c=not program.own.links
        and all(each.name.endswith(".c") for each in program.program_sources),
        program_uses_openmp=any(_OPENMP.search(each.content()) for each in own_files),
        offload_costs=asdict(symbols.platform.offload_costs),
        edited_loops=program.edited_loops,
        definitions=tuple(build_definition(symbols, constant) for constant in program.constants),
        public_types=public_types,
        body_types=body_types,
        structs=tuple(build_struct(symbols, record) for record in program.structs),
        overloads=tuple((name, MIXING[name]) for name in sorted(mixing)),
        functions=tuple(function for function in code if not function.needs_own_headers),
        constants=tuple(symbols.constants.values()),
        kernels=tuple(kernel for kernel in kernels if isinstance(kernel, view.Kernel)),
        patterns=tuple(kernel for kernel in kernels if isinstance(kernel, view.Pattern)),
        stencils=tuple(kernel for kernel in kernels if isinstance(kernel, view.Stencil)),
        library_steps=tuple(kernel for kernel in kernels if isinstance(kernel, view.LibraryStep)),
        libraries=libraries_of(symbols, plan.launchers),
        modules=modules_of(symbols, plan.launchers),
        device_names=ONLY_ON_DEVICE & built_in,
        random_functions=tuple(sorted(RANDOM_FUNCTIONS & built_in)),
        device_headers=headers_for(built_in),
        can_fail=any(FAIL in facts.library for facts in program.facts.values()),
        truncates=any(facts.truncates for facts in program.facts.values()),
        stack_bytes=_stack_bytes(program),
        uses_streams=uses_pipelines or uses_graphs or any(each.streams for each in procedures),
        uses_pipelines=uses_pipelines,
        uses_graphs=uses_graphs,
        opencl=translator.finish(_passed_types(kernels)) if translator else None,
        host_tasks=tuple(task for task in callees.host_tasks.values() if task not in elsewhere),
        initializers=tuple(callees.initializers.values()),
        procedures=tuple(procedures),
        routines=tuple(routines[routine] for routine in program.routines),
        context_class=symbols.context_class if plan.on_device else "",
        constant_turns=symbols.constant_turns if symbols.constants else "",
        helpers=tuple(sorted({helper for step in steps if (helper := _helper(step))})),
        own_kernels=tuple(own.values()),
        units=units,
        own_headers=tuple(f"{HOST_SOURCES_FOLDER}/{header.name}" for header in headers_in_use(program)),
        own_functions=tuple(function for function in code if function.needs_own_headers),
        has_own_files=bool(program.own.files),
        links=program.own.links,
        is_ranked=program.is_ranked,
        communicator=symbols.unhidden("communicator") if program.is_ranked else "",
        nvidia_links=tuple((name, NVIDIAS[name]) for name in program.own.links if name in NVIDIAS),
    )


def _names(symbols: Symbols, procedure: planning.Procedure) -> list[str]:
    """Of its function and, if it streams, of the one that does."""
    routine = procedure.routine
    if not procedure.is_public:
        purpose = "as_step" if ir.HOST in procedure.homes.values() else "on_device"
        return [symbols.private(f"{routine.name}_{purpose}")]
    # In Python the public function first checks its arguments and allocates the results.
    name = symbols.routine_names[routine] if symbols.language is Cpp else symbols.private(routine.name)
    return (
        [name, symbols.host.take(identifier(f"stream_{routine.name}", "my"))]
        if procedure.streamed
        else [name]
    )


def _uses_constants(symbols: Symbols, plan: planning.Plan, procedure: planning.Procedure) -> bool:
    reached = plan.reached_from(procedure) if symbols.constants else ()
    return any(buffer in symbols.constants for callee in reached for buffer in callee.routine.buffers)


def _helper(step: ir.Step) -> str:
    if isinstance(step, planning.Copy) and step.by_value:
        return "send"
    return "rows" if isinstance(step, planning.Row) else ""


def _stack_bytes(program: ir.Program) -> int:
    """A GPU sets this much aside for every thread that it can hold, so it is 4 GiB on the largest."""
    bodies = [*program.kernels, *(function for function in program.functions if function.role)]
    recurses = any(
        function in program.functions_reached([function]) for function in program.functions_reached(bodies)
    )
    return 16 * 1024 if recurses else 0


def _build_kernel(symbols: Symbols, launcher: host.Launcher, translator: Translator | None) -> AnyKernel:
    match code := launcher.code:
        case CustomCode():
            built = KernelBuilder(symbols, launcher, code).build()
            return translator.kernel(code.use.kernel, built) if translator else built
        case ir.OwnCode():
            return build_own_kernel(symbols, launcher, code)
        case SweepCode():
            return PatternBuilder(symbols, launcher, code, translator).build()
        case StepCode():
            return build_library_step(symbols, launcher, code, translator)
    assert isinstance(code, StencilCode)
    return StencilBuilder(symbols, launcher, code, translator).build()


def _build_callees(symbols: Symbols, plan: planning.Plan, translator: Translator | None) -> Callees:
    kernels = {launcher: _build_kernel(symbols, launcher, translator) for launcher in plan.launchers}
    callees = Callees(plan.calls, kernels)
    for procedure in plan.procedures:
        routine = procedure.routine
        filled = [b for b in routine.buffers if procedure.is_public and b.reads and b.initializer.strip()]
        for step in ir.walk(procedure.steps):
            if isinstance(step, ir.HostTask) and step.identity not in callees.host_tasks:
                callees.host_tasks[step.identity] = build_host_task(symbols, routine, step)
            elif isinstance(step, ir.Initialize) and not step.zero:
                filled.append(step.buffer)
        for buffer in filled:
            if not buffer.starts_as_zero and buffer.filling not in callees.initializers:
                callees.initializers[buffer.filling] = build_initializer(symbols, routine, buffer)
    return callees


def _passed_types(kernels: Iterable[AnyKernel]) -> list[view.ElementType]:
    return [parameter.type for kernel in kernels for parameter in kernel.launcher.parameters]


def _callees_first(plan: planning.Plan) -> list[planning.Procedure]:
    graph = {
        procedure: [
            plan.callees[step.routine] for step in ir.walk(procedure.steps) if isinstance(step, ir.Call)
        ]
        for procedure in plan.procedures
    }
    return list(TopologicalSorter(graph).static_order())
