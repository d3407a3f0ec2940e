"""Rewrites the two CUDA forms that no header can teach a C++ compiler. Every line stays where it is."""

from __future__ import annotations

from collections.abc import Iterator

from mdd_gpu.model.lexer import Token, code_tokens

_Edit = tuple[int, int, str]
_NESTING = {"(": 1, "[": 1, "{": 1, ")": -1, "]": -1, "}": -1}


def rewrite(source: str) -> str:
    tokens = code_tokens(source)
    pieces, position = [], 0
    for start, end, text in sorted([*_launches(source, tokens), *_dynamic_shared(tokens)]):
        pieces += [source[position:start], text, "\n" * source.count("\n", start, end)]
        position = end
    return "".join([*pieces, source[position:]])


def _launches(source: str, tokens: list[Token]) -> Iterator[_Edit]:
    """`k<<<shape>>>(arguments)` becomes `emu::launcher("k", call of k, shape)(arguments)`."""
    for index, token in enumerate(tokens):
        if not source.startswith("<<<", token.start) or index == 0 or tokens[index - 1].text == "operator":
            continue
        depth = 0
        for closing in tokens[index + 3 :]:
            depth += _NESTING.get(closing.text, 0)
            if depth == 0 and source.startswith(">>>", closing.start):
                first = _callee_start(tokens, index - 1)
                callee = " ".join(each.text for each in tokens[first:index])
                call = f"[=](auto &...emu_arguments) {{ {callee}(emu_arguments...); }}"
                yield (
                    tokens[first].start,
                    token.start + 3,
                    f'::emu::launcher("{callee.replace(" ", "")}", {call}, ',
                )
                yield closing.start, closing.start + 3, ")"
                break


def _callee_start(tokens: list[Token], last: int) -> int:
    """Walks back over template arguments and qualifiers."""
    index, depth = last, 0
    while index > 0 and (depth or tokens[index].text == ">"):
        depth += {">": 1, "<": -1}.get(tokens[index].text, 0)
        index -= 1
    while index > 1 and tokens[index - 1].text == "::" and tokens[index - 2].kind == "name":
        index -= 2
    return index - (index > 0 and tokens[index - 1].text == "::")


def _dynamic_shared(tokens: list[Token]) -> Iterator[_Edit]:
    """`extern __shared__ T name[];` becomes a pointer to the block's dynamic shared memory."""
    for index, token in enumerate(tokens):
        if token.text != "extern":
            continue
        end = next((i for i in range(index, len(tokens)) if tokens[i].text in (";", "{")), index)
        words = [each.text for each in tokens[index + 1 : end]]
        if "__shared__" not in words or words[-2:] != ["[", "]"]:
            continue
        words.remove("__shared__")
        if "__align__" in words:
            start = words.index("__align__")
            del words[start : words.index(")", start) + 1]
        *element, name = words[:-2]
        yield token.start, tokens[end].start, f"{' '.join(element)} *const {name} = ::emu::DynamicShared()"
