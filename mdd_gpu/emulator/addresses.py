"""Lists each kernel that a program casts to `void *`, so that `cudaLaunchKernel` can call it.

`(void *)scale<float>` becomes `(void *)::emu::listed(scale<float>)`: see `include/emu/kernels.h`.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from mdd_gpu.emulator.declarations import Function
from mdd_gpu.emulator.preprocessed import Source

_TAKE_A_KERNEL = frozenset(
    {"cudaLaunchKernel", "cudaLaunchCooperativeKernel", "cudaLaunchKernelExC", "cudaFuncGetAttributes"}
)


def list_kernels(source: Source, functions: Iterable[Function]) -> None:
    """Among the arguments of the calls that take a kernel, a cast of a variable counts too."""
    kernels = {source[each.parameters - 1] for each in functions if "__global__" in each.words}
    in_calls = {
        argument
        for index, word in enumerate(source.words)
        if word in _TAKE_A_KERNEL and source[index + 1] == "("
        for argument in range(index + 1, source.after(index + 1))
    }
    for start in _operands_of_casts(source):
        end = _end_of_operand(source, start)
        if end > start and (start in in_calls or not kernels.isdisjoint(source.words[start:end])):
            source.edit(start, before="::emu::listed(")
            source.edit(end - 1, after=")")


def _operands_of_casts(source: Source) -> Iterator[int]:
    for index, word in enumerate(source.words):
        if word != "void":
            continue
        opening = index - 1 - (source[index - 1] == "const")
        star = index + 1 + (source[index + 1] == "const")
        brackets = source[opening] + source[star + 1]
        is_c_cast = brackets == "()" and (not source.is_name(opening - 1) or source[opening - 1] == "return")
        if source[star] != "*":
            continue
        if is_c_cast:
            yield star + 2
        elif brackets == "<>" and source[opening - 1] == "reinterpret_cast":
            yield star + 3


def _end_of_operand(source: Source, start: int) -> int:
    """Past a name with its qualifiers, members, subscripts, calls and template arguments. Else `start`."""
    index = start + (source[start] in ("&", "*"))
    index += source[index] == "::"
    if source[index] != "(" and not source.is_name(index):
        return start
    index = source.after(index)
    while True:
        if source[index] in ("::", ".", "->"):
            index += 2
        elif source[index] in ("[", "("):
            index = source.after(index)
        elif source[index] == "<" and (closing := _closing_angle(source, index)):
            index = closing + 1
        else:
            return index if source[index] in (",", ")", ";", "}", ":") else start


def _closing_angle(source: Source, opening: int) -> int | None:
    depth = 0
    for index in source.outermost(opening):
        depth += {"<": 1, ">": -1}.get(source[index], 0)
        if depth == 0:
            return index
        if source[index] in (";", ")"):
            break
    return None
