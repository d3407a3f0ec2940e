"""The last lines of a generated file, which tell what bodies it was generated with.

A manifest cannot tell that, because an older copy of a file may be put beside it. A stamp travels with its
file. It has a short token for each region, made of the region's key and digest.
"""

from __future__ import annotations

import hashlib
import re

from mdd_gpu.generate import regions

# No line is so long that a formatter would wrap it.
_HEADING = "// Tells mdd-gpu sync which bodies this file was generated with.\n"
_TOKENS_A_LINE = 6
_LINE = re.compile(rb"//[ \t]*mdd:stamp((?:[ \t]+[0-9a-f]{8})+)\s*")


def token(key: str, digest: str) -> str:
    return hashlib.sha256(f"{key} {digest}".encode()).hexdigest()[:8]


def stamped(content: bytes, file: str) -> bytes:
    """For C and C++. A file with no region stays as it is."""
    found = regions.split(content, file)[1] if regions.BEGIN.encode() in content else []
    tokens = list(dict.fromkeys(token(region.key, regions.digest(region.text)) for region in found))
    starts = range(0, len(tokens), _TOKENS_A_LINE)
    lines = "".join(f"// mdd:stamp {' '.join(tokens[start : start + _TOKENS_A_LINE])}\n" for start in starts)
    return content + f"\n{_HEADING}{lines}".encode() if tokens else content


def tokens_in(content: bytes) -> list[str]:
    return b" ".join(_LINE.findall(content)).decode().split()


def unstamped(content: bytes) -> bytes:
    return _LINE.sub(b"", content)
