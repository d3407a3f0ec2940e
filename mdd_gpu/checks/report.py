"""Collects diagnostics, and gives each its place in the file."""

from __future__ import annotations

from collections.abc import Container, Iterable

from mdd_gpu import metamodel as mm
from mdd_gpu.checks.codes import CODES
from mdd_gpu.metamodel import reflect
from mdd_gpu.model.disabling import remove_disabled
from mdd_gpu.model.libraries import addresses
from mdd_gpu.model.libraries.combining import combined
from mdd_gpu.model.libraries.uses import IN_CODE, IN_STEPS, is_ambiguous, meanings
from mdd_gpu.model.loading import Document
from mdd_gpu.model.locating import ElementIndex
from mdd_gpu.model.notation.scopes import Scopes
from mdd_gpu.model.tree import dangling
from mdd_gpu.support.diagnostics import Diagnostic, Fix, Severity, suggestion


class Report(ElementIndex):
    """Its `document` has the definitions in use from libraries as if they were the model's own.

    It lacks the disabled steps, unless they are to be kept. The model itself is never changed.
    """

    def __init__(self, document: Document, *, keep_disabled: bool = False) -> None:
        super().__init__(document)
        must_prune = not keep_disabled and any(
            isinstance(element, mm.Step) and element.disabled for element in self.keys
        )
        if must_prune or len(document.application.imports):
            whole, twins = combined(document.application)
            if must_prune:
                remove_disabled(whole, list(whole.routines)[: len(document.application.routines)])
            self.document = Document(whole, document.path)
            self.elements |= {self.keys[element]: twin for element, twin in twins.items()}
            self.keys |= {twin: self.keys[element] for element, twin in twins.items()}
        self._found: dict[Diagnostic, None] = {}

    def add(
        self,
        about: mm.Element | str,
        code: str,
        message: str,
        *,
        severity: Severity = "error",
        feature: str = "",
        body_line: int = 0,
        column: int = 0,
        fix: Fix | None = None,
    ) -> None:
        """Reports a problem with an element, given as itself or by key. The message follows its name."""
        assert code in CODES, code
        bare = Diagnostic(
            code, message, severity, feature=feature, body_line=body_line, column=column, fix=fix
        )
        self._found[self.locate(about, bare)] = None

    def forget(self, codes: Container[str], about: Iterable[mm.Element]) -> None:
        """For elements that are to be checked again."""
        keys = {self.keys[element] for element in about}
        self._found = {
            found: None for found in self._found if found.code not in codes or found.element not in keys
        }

    def setting(self, about: mm.Element | str, feature: str, value: str, title: str = "") -> Fix:
        key = about if isinstance(about, str) else self.keys[about]
        return Fix(title or f"Set {reflect.words(feature)} to {value}", "set", key, feature, value)

    def missing_reference(self, element: mm.Element, feature: str, fix: Fix | None = None) -> None:
        if identifier := dangling(element).get(feature):
            wanted = reflect.features(type(element))[feature].type_name.replace("Endpoint", "port").lower()
            message = f"its {feature} is '{identifier}', but no {wanted} has that ID"
            model = self.document_of(element).application
            if address := addresses.parse(identifier):
                is_used = addresses.Addresses(model).library_at(address.path)
                cause = (
                    f"has no such {wanted}" if is_used else "is not among the libraries that could be read"
                )
                message = f"its {feature} is '{address.key}' of '{address.path}', which {cause}"
            elif identifier.isidentifier():  # as a text gives it
                known = Scopes(model).candidates(self.original(element), feature)
                message = self._ambiguity(model, identifier, wanted) or (
                    f"there is no {wanted} '{identifier}'{suggestion(identifier, known)}"
                )
            self.add(element, "dangling-reference", message, feature=feature, fix=fix)
        else:
            doubt = "; is it one value too many?" if feature in ("port", "parameter") else ""
            self.add(element, "incomplete", f"its {feature} is not chosen{doubt}", feature=feature, fix=fix)

    def _ambiguity(self, model: mm.Application, name: str, wanted: str) -> str:
        meant = meanings(model, IN_CODE if wanted == "function" else IN_STEPS).get(name, [])
        if wanted not in ("kernel", "routine", "function") or not is_ambiguous(meant):
            return ""
        found = list(filter(None, map(addresses.Addresses(model).of, meant)))
        verb = "call " if isinstance(meant[0], mm.Routine) else ""
        files = " and ".join(dict.fromkeys(address.path for address in found))
        return f"'{name}' is defined in {files}; say which, as in {verb}#`{found[0]._replace(class_name='')}`"

    def diagnostics(self) -> tuple[Diagnostic, ...]:
        files = [document.file for document in self.documents]
        order = {key: index for index, key in enumerate(self.elements)}
        return tuple(
            sorted(self._found, key=lambda d: (files.index(d.file), d.line, order[d.element], d.body_line))
        )
