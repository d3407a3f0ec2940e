"""Prepares constants, structs, functions, host tasks and initialisers, which are C++ in every target."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import pairwise

from mdd_gpu.cfront import operators
from mdd_gpu.cfront.library import side_of, sides_of
from mdd_gpu.generate import context as view
from mdd_gpu.generate.filters import is_one_line
from mdd_gpu.generate.languages import Cpp
from mdd_gpu.generate.naming import identifier
from mdd_gpu.generate.symbols import Symbols, words_in
from mdd_gpu.ir import expressions as ex
from mdd_gpu.ir import program as ir
from mdd_gpu.ir import spelling, splits
from mdd_gpu.ir.types import INT64, Record, rows_in
from mdd_gpu.support import lexer


def build_definition(symbols: Symbols, constant: ir.Constant) -> view.Definition:
    of = symbols.type(spelling.constant_type(constant))
    return view.Definition(constant.key, constant.doc, constant.name, of, spelling.literal(constant))


def build_struct(symbols: Symbols, record: Record) -> view.Struct:
    fields = tuple(
        view.Field(m.name, m.doc, symbols.type(m.type), m.shape, spelling.array(m.type, m.name, m.shape))
        for m in record.members
    )
    in_c = symbols.type(record).in_c_header
    offsets = tuple(record.offsets) if any(row.lane for row in rows_in(record)) else ()
    ends = zip(record.members, offsets, (*offsets[1:], record.size), strict=False)
    gaps = tuple(following - offset - member.size for member, offset, following in ends)
    numpy = symbols.dtypes[record]
    return view.Struct(record.key, record.name, record.doc, numpy, fields, record.size, in_c, offsets, gaps)


def in_call_order(program: ir.Program, functions: Iterable[ir.Function]) -> list[ir.Function]:
    """Each function follows those that it calls. Only mutual recursion needs prototypes."""
    ordered: dict[ir.Function, None] = {}
    for function in functions:
        if function not in ordered:
            ordered.update(dict.fromkeys([*program.functions_reached([function]), function]))
    return list(ordered)


def _checked_fields(symbols: Symbols, update: ir.Function) -> tuple[tuple[str, int], ...]:
    """A macro of the field's name checks each call. So none may be out of reach, or of something else."""
    reads = symbols.program.facts_of(update).neighbourhood.calls
    tokens = lexer.code_tokens(update.body)
    calls = Counter(name.text for name, following in pairwise(tokens) if following.text == "(")
    taken = symbols.declared | {*symbols.program.facts_of(update).macros, "has"}  # which the check calls
    return tuple(
        (each.name, each.rank)
        for each in update.parameters
        if each.passing == "field" and calls[each.name] == reads.get(each.name, 0) and each.name not in taken
    )


def build_functions(symbols: Symbols, of_patterns: Iterable[ir.Function]) -> tuple[view.Function, ...]:
    program = symbols.program
    called_so_far: set[str] = set()
    built: dict[ir.Function, view.Function] = {}
    for function in in_call_order(
        program, [*(each for each in program.functions if not each.role), *of_patterns]
    ):
        facts, sides = program.facts_of(function), sides_of(program, function)
        shown = function.template if function.template and not function.choices.functions else function
        if shown in built:
            continue
        namer = symbols.locals(Cpp, words_in(function.body) | {each.name for each in function.parameters})
        readers = {
            p.name: namer.take(p.name.capitalize(), f"{p.name}_reader")
            for p in shown.parameters
            if p.passing == "field"
        }
        parameters = tuple(
            view.Variable(p.name, symbols.type(p.type), declaration, False, p.name in facts.used)
            for p in program.taken_parameters(shown)
            for declaration in [
                f"{readers[p.name]} {p.name}" if p.name in readers else spelling.function_parameter(p, p.name)
            ]
        )
        type_names = readers.values() if shown is function else dict(shown.choices.types)
        body = symbols.code(function, function.feature, function.body)
        built[shown] = view.Function(
            function.key,
            symbols.function(function).partition("<")[0],
            "" if function.role else function.doc,
            spelling.result(shown),
            parameters,
            body if shown is function else replace(body, aliases=()),
            on_host=ir.HOST in sides,
            on_device=ir.DEVICE in sides,
            needs_prototype=function.identity in called_so_far
            or bool(function.operator and function.identity in facts.calls),
            operators=tuple(overload[:2] for overload in operators.overloads(function, program.functions)),
            template=spelling.template_head(type_names) if type_names else "",
            needs_own_headers=program.needs_own_headers(function),
            checked_fields=_checked_fields(symbols, function) if readers else (),
        )
        called_so_far |= facts.calls
    return tuple(built.values())


def build_host_task(symbols: Symbols, routine: ir.Routine, task: ir.HostTask) -> view.HostTask:
    """Of the scalars in scope, the function takes those that its body mentions; a skeleton takes all."""
    facts = symbols.program.facts_of(task)
    mentioned = words_in(task.body)
    pointers = [
        symbols.pointer(port.name, port, ir.HOST, used=port.name in facts.used) for port in task.ports
    ]
    scalars = [
        symbols.for_host_code(each, used=each.name in facts.used)
        for each in task.parameters
        if facts.empty or each.name in mentioned
    ]
    wanted = task.name or "host_task"
    if task.includes:  # it is in another file, and has C's linkage
        name = symbols.in_c_header(identifier(f"own_{wanted}", "my"))
    else:
        name = symbols.c_function(wanted, f"{routine.name}_{wanted}")
    return view.HostTask(
        task.key, name, task.doc, (*pointers, *scalars), symbols.code(task, "body", task.body), task.is_source
    )


def build_initializer(symbols: Symbols, routine: ir.Routine, buffer: ir.Buffer) -> view.Initializer:
    mentioned = words_in(buffer.initializer)
    in_shape = {name.name for name in ex.names_in(*buffer.whole_shape)}
    facts = symbols.program.facts_of(buffer)
    cut = (
        len(buffer.split.extents)
        if buffer.shape and buffer.split and buffer.split.layout != splits.COPIES
        else 0
    )
    # Code with a state, such as rand(), gives the values of one rank only if it goes through all cells.
    goes_through_all = cut and buffer.reads and _may_have_state(symbols.program, buffer)
    looped = buffer.whole_shape[0 if goes_through_all else cut :]
    used = facts.used | {name.name for name in ex.names_in(*looped)}
    scalars = [
        symbols.for_host_code(each, used=each.name in used)
        for each in (*routine.parameters, *(constant.parameter for constant in buffer.constants))
        if each.name in mentioned | in_shape
    ]
    namer = symbols.locals(Cpp, mentioned | in_shape | {*buffer.indices})
    target = namer.take(buffer.name, "values")
    part = tuple(
        tuple(
            namer.take(f"{member}_{index}")
            for member in ("first", "own", "before", "held")[: 4 if axis else 3]
        )
        for axis, index in enumerate(buffer.indices[:cut])
    )
    scalars += (symbols.scalar(name, INT64) for names in part for name in names)
    declaration = f"{buffer.type.c} *{target}"
    element = f"{target}[{Cpp().text(_offset(buffer, part))}]"
    unowned = namer.take("unowned") if goes_through_all else ""
    if unowned:
        ranges = zip(buffer.indices, part, strict=False)
        tests = (f"{index} >= {first} && {index} < {first} + {count}" for index, (first, count, *_) in ranges)
        element = f"({' && '.join(tests)} ? {element} : {unowned})"
    return view.Initializer(
        key=buffer.key,
        name=symbols.c_function(f"initialize_{buffer.name}", f"initialize_{routine.name}_{buffer.name}"),
        type=symbols.type(buffer.type),
        parameters=(view.Variable(target, symbols.type(buffer.type), declaration, is_array=True), *scalars),
        loops=tuple(zip(buffer.indices, map(Cpp().extent, buffer.whole_shape), strict=True)),
        element=element,
        body=symbols.code(buffer, "initializer", buffer.initializer),
        is_statements=buffer.initializer_returns,
        is_one_line=is_one_line(buffer.initializer),
        for_input=buffer.reads,
        part=part,
        unowned=unowned,
    )


def _offset(buffer: ir.Buffer, part: Sequence[Sequence[str]]) -> ex.Expr:
    offset: ex.Expr | None = None
    for axis, name in enumerate(buffer.indices):
        index: ex.Expr = ex.Name(name, INT64)
        extent = buffer.shape[axis]
        if axis < len(part):
            first, _, before, *held = (ex.Name(member, INT64) for member in part[axis])
            index = ex.Operation("+", (ex.Operation("-", (index, first)), before))
            extent = held[0] if held else extent
        offset = ex.Operation("+", (ex.Operation("*", (offset, extent)), index)) if offset else index
    return offset or ex.Literal(0)


def _may_have_state(program: ir.Program, buffer: ir.Buffer) -> bool:
    bodies = [buffer.initializer, *(function.body for function in program.functions_reached([buffer]))]
    calls_host = ir.HOST in map(side_of, program.library_of(buffer)) or bool(program.host_sources)
    return calls_host or any("static" in words_in(body) for body in bodies)
