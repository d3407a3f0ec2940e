"""Text that is not in the model or its project yet: of the Text panel, and of templates."""

from __future__ import annotations

import json
from dataclasses import dataclass
from pathlib import Path

from mdd_gpu.model.loading import read_bytes
from mdd_gpu.model.xml_tree import decode
from mdd_gpu.support.diagnostics import failure, os_failure
from mdd_gpu.support.files import make_folder, write_atomically


@dataclass(frozen=True)
class TextDraft:
    text: str
    base: str  # the text of the model when the typing began


def draft_path(model: Path) -> Path:
    return model.with_name(f"{model.name}.draft")


def load_text_draft(model: Path) -> TextDraft | None:
    path = draft_path(model)
    if not path.exists():
        return None
    try:
        draft = TextDraft(**json.loads(decode(read_bytes(path), str(path))))
    except json.JSONDecodeError as error:
        raise failure("bad-file", f"the draft is not valid JSON: {error.msg}", path, error.lineno) from None
    except (ValueError, TypeError, RecursionError):
        draft = None
    if draft is None or not all(isinstance(text, str) for text in vars(draft).values()):
        raise failure("bad-file", "a draft has the two strings 'text' and 'base', and nothing else", path)
    return draft


def save_text_draft(model: Path, draft: TextDraft | None) -> None:
    """With no draft, there is no file."""
    path = draft_path(model)
    if draft:
        write_atomically(path, json.dumps(vars(draft), indent=2).encode() + b"\n")
        return
    try:
        path.unlink(missing_ok=True)
    except OSError as error:
        raise os_failure("remove", path, error) from None


def save_templates(drafts: dict[Path, str]) -> None:
    """Each leaves the drafts once it is written."""
    for path, text in list(drafts.items()):
        make_folder(path.parent)
        write_atomically(path, text.encode(errors="replace"))
        del drafts[path]
