"""Turns preprocessed CUDA into C++. Every line keeps its number; `include/emu` has what it is turned into."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from mdd_gpu.emulator import declarations, subset
from mdd_gpu.emulator.addresses import list_kernels
from mdd_gpu.emulator.declarations import Function, Variables
from mdd_gpu.emulator.locals import watch_locals
from mdd_gpu.emulator.preprocessed import Source
from mdd_gpu.emulator.registers import ASM, rewrite_register_read
from mdd_gpu.emulator.variables import rewrite_variables
from mdd_gpu.support.diagnostics import MddError

# The call that starts a kernel's threads is on no line of the user's, so that a trace leads to the launch.
_NOWHERE = '\n# 1 "<launch>"\n'
WATCHED_WORDS = ("volatile", "__activemask", "coalesced_threads")
# Which arguments of each copy may be in the host's memory.
_HOST_ARGUMENTS = {
    f"cudaMemcpy{kind}{manner}": positions
    for kind, positions in {"": (0, 1), "2D": (0, 2), "ToSymbol": (1,), "FromSymbol": (0,)}.items()
    for manner in ("", "Async")
}
_POINTER_MARKS = ("*", "const", "__restrict__", "__restrict")


class Launch(NamedTuple):
    callee: int
    opening: int  # the first < of <<<
    closing: int  # the first > of >>>


def rewrite(source: Source, unit: int, *, is_watched: bool = False, is_twin: bool = False) -> str:
    """`unit` is a number that no other file of the program has."""
    found = list(declarations.qualified(source))
    functions = [each for each in found if isinstance(each, Function)]
    refusals = [*subset.refused_headers(source), *subset.refused_code(source, functions)]
    for launch in launches(source):
        refusals += subset.refused_lambdas(source, launch.closing + 3)
    if refusals := refusals or [*subset.refused_types(source, functions)]:
        raise MddError(*dict.fromkeys(refusals))
    done = -1
    for function in functions:
        if function.body is None or function.words.isdisjoint(("__global__", "__device__")):
            continue
        _rewrite_function(source, function, unit)
        if is_watched and function.body > done:  # else it is a lambda in the one before
            watch_locals(source, function)
            done = source.partner[function.body]
    variables = [each for each in found if isinstance(each, Variables)]
    rewrite_variables(source, variables, functions, unit, is_watched=is_watched, is_twin=is_twin)
    for launch in launches(source):
        _rewrite_launch(source, launch)
    _note_extents(source)
    list_kernels(source, functions)
    for index, word in enumerate(source.words):
        if word == "__global__":  # cudaFuncSetAttribute knows a kernel by its address
            source.edit(index, "__attribute__((noinline, noipa))")
        elif word in declarations.QUALIFIERS or (
            word == "__noinline__" and source[index - 1] not in ("(", ",")
        ):
            source.edit(index, "")
        elif word in ("__launch_bounds__", "__maxnreg__"):
            source.erase(index, source.after(index + 1))
    return source.edited()


def for_both_sides(device: Source, host: Source) -> Source:
    """nvcc compiles twice, with and without __CUDA_ARCH__. A body that differs gets both of its forms."""

    def bodies(source: Source) -> dict[tuple[str, int], int]:
        found, seen = {}, Counter[str]()
        for opening, is_device_only in declarations.function_bodies(source):
            if not is_device_only and opening in source.partner:
                line = source.marker(opening)
                seen[line] += 1
                found[line, seen[line]] = opening
        return found

    on_host = bodies(host)
    for place, opening in bodies(device).items():
        other, closing = on_host.get(place), device.partner[opening]
        if other is None or host.words[other : host.after(other)] == device.words[opening : closing + 1]:
            continue
        text = host.text[host.tokens[other].start : host.tokens[host.partner[other]].end]
        device.edit(opening, before="{ if (::emu::on_device()) ")
        device.edit(closing, after=f" else {host.marker(other)}{text}{device.marker(closing)}}}")
    return Source(device.edited())


# Launches


def launches(source: Source) -> Iterator[Launch]:
    """nvcc allows spaces between the angles."""
    for index, word in enumerate(source.words):
        if (
            word != "<"
            or source[index + 1] != "<"
            or source[index + 2] != "<"
            or source[index - 1] == "operator"
        ):
            continue
        for closing in source.outermost(index + 3):
            if source.words[closing : closing + 4] == [">", ">", ">", "("]:
                yield Launch(_callee_start(source, index), index, closing)
            if source[closing] == ";" or source.words[closing : closing + 4] == [">", ">", ">", "("]:
                break


def _callee_start(source: Source, end: int) -> int:
    """Walks back over template arguments, subscripts, qualifiers and members."""
    index = end - 1
    while index > 0:
        if source[index] == ")":
            return source.partner.get(index, index)
        if source[index] == "]":
            index = source.partner.get(index, index) - 1
            continue
        depth = 0
        while index > 0 and (depth or source[index] == ">"):
            depth += {">": 1, "<": -1}.get(source[index], 0)
            index = min(index, source.partner.get(index, index)) - 1
        index -= source[index - 1] == "template"
        if source[index - 1] not in ("::", ".", "->"):
            break
        if source[index - 2] in ("else", "do", "return") or not (
            source.is_name(index - 2) or source[index - 2] in ">]"
        ):
            return index - 1
        index -= 2
    return index


def _rewrite_launch(source: Source, launch: Launch) -> None:
    callee = source.spelling(launch.callee, launch.opening)
    source.erase(launch.callee, launch.opening + 3)
    source.erase(launch.closing, launch.closing + 3)
    source.edit(launch.callee, "(::emu::Launch(")
    source.edit(launch.closing, f"), {callee}")
    source.edit(source.after(launch.closing + 3) - 1, after=")")


# Functions


def _rewrite_function(source: Source, function: Function, unit: int) -> None:
    assert function.body is not None
    closing, is_kernel = source.partner[function.body], "__global__" in function.words
    for index in range(function.body, closing):
        if source[index] == "printf" and source[index + 1] == "(" and source[index - 1] not in (".", "->"):
            qualifiers = 2 if source[index - 2] == "std" else int(source[index - 1] == "::")
            source.erase(index - qualifiers, index)
            source.edit(index, "::emu::print")
        elif source[index] in ("__assert_fail", "__assert_rtn"):  # which print before they abort
            source.edit(index, before="(::emu::take_turn(), ", after=")")
        elif source[index] in ASM:
            rewrite_register_read(source, index)
        elif (
            source[index] in ("__func__", "__FUNCTION__")
            and is_kernel
            and source.is_name(function.parameters - 1)
        ):
            source.edit(index, f'"{source[function.parameters - 1]}"')
    if is_kernel:
        references = list(_reference_parameters(source, function.parameters))
        named = [*_pointer_parameters(source, function.parameters), *references]
        pointers = ", ".join(f'{{"{name.lstrip("&")}", {name}}}' for name in named)
        fields = ["__func__", "__PRETTY_FUNCTION__", f"{{{pointers}}}", *_launch_bounds(source, function)]
        if source.is_in_a_stand_in(function.body):  # they have no launch bounds; the last is `is_librarys`
            fields += ["1024", "0", "0", "true"]
        captures = ", ".join(["=", *references])
        call = f"::emu::run_kernel<{unit}u>({{{', '.join(fields)}}}, [{captures}]() mutable"
        source.edit(function.body, before=f"{{{_NOWHERE}{call}{source.marker(function.body)}")
        source.edit(closing, after=f"{_NOWHERE}); }}{source.marker(closing)}")


def _pointer_parameters(source: Source, opening: int) -> Iterator[str]:
    has_star = False
    for index in source.outermost(opening + 1, source.partner.get(opening, opening)):
        has_star = source[index] == "*" or (has_star and source[index] != ",")
        is_pointer = has_star and source[index - 1] in _POINTER_MARKS and source[index + 1] in (",", ")", "=")
        is_array = source[index + 1] == "[" and source[index - 1] not in ("(", ",", "const", "unsigned")
        if (is_pointer or is_array) and source.is_name(index) and source[index] not in _POINTER_MARKS:
            yield source[index]


def _reference_parameters(source: Source, opening: int) -> Iterator[str]:
    """Each as `&name`, which is both its address and its capture."""
    for index in source.outermost(opening + 1, source.partner.get(opening, opening)):
        inner = index + 2 if source[index] == "(" and source[index + 3] == ")" else index  # T (&name)[4]
        is_last = source[inner + 1] in (",", ")", "=")
        if (
            source[inner - 1] in ("&", "&&")
            and is_last
            and source.is_name(inner)
            and source[index - 3] != "="
        ):
            yield f"&{source[inner]}"


def _launch_bounds(source: Source, kernel: Function) -> Iterator[str]:
    for index in range(kernel.start, kernel.parameters):
        if source[index] == "__launch_bounds__":
            yield source.spelling(index + 2, source.after(index + 1) - 1)


# Copies


def _note_extents(source: Source) -> None:
    """Where an argument of a copy is `name` or `&name`, the compiler may know how large that variable is."""
    for index, word in enumerate(source.words):
        if word not in _HOST_ARGUMENTS or source[index + 1] != "(" or index + 1 not in source.partner:
            continue
        closing = source.partner[index + 1]
        commas = [each for each in source.outermost(index + 2, closing) if source[each] == ","]
        arguments = list(zip([index + 1, *commas], [*commas, closing], strict=True))
        for before, after in (arguments[n] for n in _HOST_ARGUMENTS[word] if n < len(arguments)):
            first = source.after(before + 1) if source[before + 1] == "(" else before + 1  # past a cast
            name = first + (source[first] == "&")
            if name + 1 == after and source.is_name(name) and source[name] not in ("__null", "nullptr"):
                address = source.spelling(before + 1, after)
                noted = f"::emu::note_extent({address}, __builtin_object_size({address}, 0))"
                source.edit(before, after=f"({noted}, ")
                source.edit(after, before=")")


def needs_watching(source: Source) -> bool:
    """Only a watched program shows the emulator its volatile accesses, and which calls a thread is in."""
    return any(
        word in WATCHED_WORDS and source[index - 1] not in ASM for index, word in enumerate(source.words)
    )
