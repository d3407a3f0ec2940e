"""From a text to a model."""

from __future__ import annotations

from collections.abc import Callable

from mdd_gpu.model.document import Document
from mdd_gpu.model.notation.linking import Linker
from mdd_gpu.model.notation.parsing import parse
from mdd_gpu.model.notation.reading import Reader
from mdd_gpu.model.notation.remarks import Remarks
from mdd_gpu.model.notation.source import Source
from mdd_gpu.model.tree import lineage, walk


def read_text(text: str, document: Document, read_libraries: Callable[[], None]) -> None:
    """Fills an empty document. A text with no `model` line takes its file's name."""
    source, application = Source(text, document.file), document.application
    application.name = document.path.stem if document.path else "model"
    tree, remarks = parse(source)
    reader = Reader(source, application)
    draft = reader.read(tree, read_libraries)
    Linker(reader).link()
    Remarks(draft, source).attach_all(remarks)
    source.require_no_problems()
    document.spans = draft.spans
    for element in walk(application):
        start = next((draft.spans[each][0] for each in lineage(element) if each in draft.spans), 0)
        document.lines[element], document.columns[element, ""] = source.place(start)
    for place, start in draft.starts.items():
        document.text_lines[place], document.columns[place] = source.place(start)
