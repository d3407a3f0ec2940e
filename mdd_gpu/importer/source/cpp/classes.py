"""What the types of C++ are in C, and which of them can run code of the program."""

from __future__ import annotations

import re
from functools import cache

from mdd_gpu.cfront import types
from mdd_gpu.cfront.syntax import Syntax

RECORDS = ("STRUCT_DECL", "CLASS_DECL", "UNION_DECL")
CLASS_TEMPLATES = ("CLASS_TEMPLATE", "CLASS_TEMPLATE_PARTIAL_SPECIALIZATION")
METHODS = ("CXX_METHOD", "CONVERSION_FUNCTION", "CONSTRUCTOR", "DESTRUCTOR")
FUNCTIONS = ("FUNCTION_DECL", *METHODS)
_SCOPES = ("NAMESPACE", *RECORDS)
_CONTAINER = re.compile(r"std::(?:__1::)?(vector|array|unique_ptr)<")


def qualified_name(declaration: Syntax) -> str:
    """Without anonymous namespaces, those that a library keeps for itself, and template arguments."""
    names, owner = [declaration.name], declaration.owner
    while owner and owner.kind != "TRANSLATION_UNIT":
        if owner.kind in _SCOPES and owner.name.isidentifier():
            names += [] if owner.is_in_system_header and owner.name.startswith("_") else [owner.name]
        owner = owner.owner
    return "::".join(reversed(names))


class Classes:
    """Of one translation unit."""

    def __init__(self, root: Syntax) -> None:
        self.root = root
        self.is_plain, self.has_own_code = cache(self._is_plain), cache(self._has_own_code)

    def container(self, of: types.CType) -> tuple[str, types.CType] | None:
        """The word vector, array or unique_ptr, and the element."""
        named = _CONTAINER.match(of.unqualified) if of.category == "record" else None
        if not named or not of.unqualified.endswith(">"):
            return None
        element, *rest = self.root.type_arguments(of) or [types.VOID]
        if named[1] == "unique_ptr":
            inner = element.target if element.category == "array" else None
            is_usual = all(re.match(r"std::(__1::)?default_delete<", deleter.spelling) for deleter in rest)
            return (named[1], inner) if inner and is_usual and inner.is_plain_old_data else None
        is_usual = named[1] == "array" or (
            element.category != "bool" and all(re.match(r"std::(__1::)?allocator<", a.spelling) for a in rest)
        )
        return (named[1], element) if is_usual and element.size else None

    def members(self, of: types.CType) -> list[Syntax]:
        """libclang shows those of a template's instance only in the template."""
        declared = self.root.declaration_of(of)
        pattern = declared.pattern
        if pattern and not any(child.kind in ("FIELD_DECL", *METHODS) for child in declared.children):
            declared = pattern.definition or pattern
        return declared.children

    def _is_plain(self, of: types.CType) -> bool:
        """Whether a copy of it is one of its bytes, and its end runs no code."""
        if of.category == "array" and of.target:
            return self.is_plain(of.target)
        if of.category != "record":
            return of.category != "reference"
        if of.is_plain_old_data:
            return True
        if (found := self.container(of)) and found[0] == "array":
            return self.is_plain(found[1])
        if self.root.declaration_of(of).is_in_system_header:
            return of.unqualified.startswith("std::chrono::")
        return (
            "(lambda" not in of.spelling
            and not any(map(_is_special, self.members(of)))
            and all(self.is_plain(member.type) for member in self.root.fields_of(of))
        )

    def _has_own_code(self, of: types.CType) -> bool:
        """Whether the library, if it gets such a value, can come to call a function of the program."""
        if of.category in ("pointer", "reference", "array") and of.target:
            return self.has_own_code(of.target)
        if of.category in ("record", "enum"):
            is_own = not self.root.declaration_of(of).is_in_system_header
            return is_own or any(map(self.has_own_code, self.root.type_arguments(of)))
        return of.category == "function" or "::*" in of.spelling

    def has_destructor(self, of: types.CType) -> bool:
        """Whether its end can run code of the program, which then sees what it holds."""
        if of.category == "array" and of.target:
            return self.has_destructor(of.target)
        if of.category != "record" or of.is_plain_old_data:
            return False
        if self.root.declaration_of(of).is_in_system_header:
            return self.has_own_code(of) and not all(map(self.is_plain, self.root.type_arguments(of)[:1]))
        return any(
            member.kind == "CXX_BASE_SPECIFIER" or (member.kind == "DESTRUCTOR" and not member.is_defaulted)
            for member in self.members(of)
        ) or any(self.has_destructor(member.type) for member in self.root.fields_of(of))


def _is_special(member: Syntax) -> bool:
    if member.kind == "CXX_BASE_SPECIFIER" or (member.kind in METHODS and member.is_virtual):
        return True
    copies = member.name == "operator=" or (member.kind == "CONSTRUCTOR" and member.is_copying)
    return (copies or member.kind == "DESTRUCTOR") and not member.is_defaulted
