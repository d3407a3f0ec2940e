"""Gives a problem with an element its place in the file of the model, or of its library."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path

from mdd_gpu import metamodel as mm
from mdd_gpu.model.libraries.uses import all_keys, libraries
from mdd_gpu.model.loading import Document
from mdd_gpu.model.own_files import companions
from mdd_gpu.model.tree import describe, enclosing
from mdd_gpu.support.diagnostics import Diagnostic


class ElementIndex:
    def __init__(self, document: Document) -> None:
        self.document = document
        self.documents = [document, *(library.document for library in libraries(document.application))]
        self.keys = all_keys(document.application)
        self.elements = {key: element for element, key in self.keys.items()}
        self._originals = dict(self.elements)

    def original(self, about: mm.Element | str) -> mm.Element:
        """The element as its document has it."""
        return self._originals[about if isinstance(about, str) else self.keys[about]]

    def document_of(self, about: mm.Element | str) -> Document:
        root = enclosing(self.original(about), mm.Application)
        return next(document for document in self.documents if document.application is root)

    def is_borrowed(self, about: mm.Element | str) -> bool:
        return self.document_of(about) is not self.documents[0]

    def host_source(self, name: str) -> Path:
        naming = (each for each in self.documents if name in companions(each.application, each.folder))
        return next(naming, self.document).folder / name

    def locate(self, about: mm.Element | str, bare: Diagnostic) -> Diagnostic:
        """The diagnostic with its file, line and element, and with the element named in its message."""
        element, document = self.original(about), self.document_of(about)
        place = f", {bare.feature} line {bare.body_line}" if bare.body_line else ""
        return replace(
            bare,
            message=f"{describe(element)}{place}: {bare.message}",
            file=document.file,
            line=document.line_of(element, bare.feature, bare.body_line),
            file_column=document.column_of(element, bare.feature, bare.column),
            element=self.keys[element],
            fix=None if bare.fix and self.is_borrowed(bare.fix.element) else bare.fix,
        )
