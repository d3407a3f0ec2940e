"""The one use of inline PTX that the emulator takes: reading a special register.

asm("mov.u32 %0, %%laneid;" : "=r"(lane));    becomes    (lane) = ::emu::lane();
"""

from __future__ import annotations

import re

from mdd_gpu.emulator.preprocessed import Source

ASM = ("asm", "__asm__", "__asm")
_MOVE = re.compile(r'"\s*mov\.[ub](?:32|64)\s+%0\s*,\s*%%?(\w+)\s*;?\s*"')
_OWN_BIT = "(1u << ::emu::lane())"
_VALUES = {
    "laneid": "::emu::lane()",
    "lanemask_eq": _OWN_BIT,
    "lanemask_lt": f"({_OWN_BIT} - 1)",
    "lanemask_le": f"(2 * {_OWN_BIT} - 1)",
    "lanemask_ge": f"~({_OWN_BIT} - 1)",
    "lanemask_gt": f"~(2 * {_OWN_BIT} - 1)",
    "clock": "clock64()",
    "clock64": "clock64()",
}


def _opening(source: Source, asm: int) -> int:
    return asm + 1 + (source[asm + 1] in ("volatile", "__volatile__"))


def register_read(source: Source, asm: int) -> str | None:
    """The value that this statement gives its one operand, if it does no more than that."""
    opening = _opening(source, asm)
    move = _MOVE.fullmatch(source[opening + 1])
    has_one_output = source[opening + 2] == ":" and source[opening + 4] == "("
    if move and has_one_output and source.after(opening + 4) == source.partner.get(opening):
        return _VALUES.get(move[1])
    return None


def rewrite_register_read(source: Source, asm: int) -> None:
    if value := register_read(source, asm):
        opening = _opening(source, asm)
        source.erase(asm, opening + 4)
        source.edit(source.partner[opening], f" = {value}")
