"""The runtime's random numbers in OpenCL C. Their one source is runtime/common/random.h."""

from __future__ import annotations

import re
from functools import cache

from mdd_gpu import runtime
from mdd_gpu.platforms.opencl.library import WORDS

_RULE = "// ----\n"
_DEFINED = re.compile(r"^MDD_RANDOM \w+ (\w+)\(|^} (\w+);", re.MULTILINE)
_NAME = re.compile(r"\b[A-Za-z_]\w*")


@cache
def _paragraphs() -> dict[str, str]:
    """By the name that each defines, in their order."""
    text = (runtime.FOLDER / "common/random.h").read_text(encoding="utf-8").split(_RULE)[1]
    return {"".join(_DEFINED.findall(part)[0]): part for part in text.strip().split("\n\n")}


def own_name(name: str) -> str:
    return f"mdd_{name}"


def _translated(paragraph: str) -> str:
    words = {**WORDS, "fmaf": "fma", **{name: own_name(name) for name in _paragraphs()}}
    text = paragraph.replace("MDD_RANDOM ", "").replace(" draw = 0", " draw")
    lines = (line.partition("//") for line in text.split("\n"))
    text = "\n".join(
        _NAME.sub(lambda m: words.get(m[0], m[0]), code) + "".join(rest) for code, *rest in lines
    )
    return re.sub(r"same_bits<(\w+)>", r"as_\1", text)


def definitions(name: str) -> list[str]:
    """Of a function, after those of all that it uses."""
    needed = {name}
    for defined, paragraph in reversed(_paragraphs().items()):
        if defined in needed:
            needed.update(_NAME.findall(paragraph))
    return [_translated(paragraph) for defined, paragraph in _paragraphs().items() if defined in needed]
