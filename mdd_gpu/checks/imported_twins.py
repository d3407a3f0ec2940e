"""Notices an edit of only some of the kernels that an import has made of one loop's body.

Each carries a tag such as `twin=main_line10 3fa2b61c`: the group, and a digest of its body as imported.
"""

from __future__ import annotations

import hashlib
from collections import defaultdict

from mdd_gpu import metamodel as mm
from mdd_gpu.checks.report import Report
from mdd_gpu.support import lexer

_TAG = "twin="
_WithBody = mm.Stencil | mm.Map | mm.CustomKernel


def _digest(kernel: _WithBody) -> str:
    words = " ".join(token.text for token in lexer.code_tokens(kernel.body))
    return hashlib.sha256(words.encode(errors="replace")).hexdigest()[:8]


def mark_as_twin(kernel: mm.Kernel, group: str) -> None:
    if isinstance(kernel, _WithBody):
        kernel.tags.append(f"{_TAG}{group} {_digest(kernel)}")


def check_twins(report: Report) -> None:
    edited: dict[str, list[_WithBody]] = defaultdict(list)
    unedited: dict[str, list[_WithBody]] = defaultdict(list)
    for kernel in report.document.application.kernels:
        for tag in kernel.tags:
            if isinstance(kernel, _WithBody) and tag.startswith(_TAG):
                group, _, digest = tag.removeprefix(_TAG).partition(" ")
                (unedited if digest == _digest(kernel) else edited)[group].append(kernel)
    for group, (changed, *_) in edited.items():
        for kernel in unedited[group]:
            message = (
                f"it does other steps of the same loop as '{changed.name}', whose body has changed; "
                "make the change here too, or remove this kernel's tag twin"
            )
            report.add(kernel, "program-edit", message, feature="body")
