"""Finds what a name in a body stands for. It reads tokens, so it works in code that does not compile yet."""

from __future__ import annotations

from collections.abc import Container, Iterator, Sequence

from mdd_gpu import metamodel as mm
from mdd_gpu.ir.spelling import next_name
from mdd_gpu.model.libraries.uses import IN_CODE, IN_STEPS, meanings
from mdd_gpu.model.tree import children, code_feature, enclosing, lineage
from mdd_gpu.support import lexer
from mdd_gpu.ui.editing.queries import words_of
from mdd_gpu.ui.editing.scope import index_names

_BEFORE_NO_TYPE = frozenset(
    {";", "{", "}", "(", "::", "const", "constexpr", "static", "volatile", "unsigned"}
)
_NO_TYPES = frozenset({"return", "else", "case", "goto", "do", "new", "delete", "sizeof"})
_CLOSERS = {"(": ")", "[": "]", "{": "}"}


def name_at(code: str, offset: int) -> lexer.Token | None:
    names = (token for token in lexer.tokens(code) if token.kind == "name")
    return next((token for token in names if token.start <= offset <= token.end), None)


def is_field(code: str, name: lexer.Token) -> bool:
    return code[: name.start].rstrip().endswith((".", "->"))


def local_declaration(code: str, name: lexer.Token) -> int | None:
    """Where the innermost variable or macro of that name is declared, of those in reach."""
    tokens = lexer.code_tokens(code)
    declarations = (
        token.start
        for index, token in enumerate(tokens)
        if token.text == name.text
        and token.start <= name.start
        and _is_declared(tokens, index)
        and name.start <= _end_of_reach(tokens, index)
    )
    return max(declarations, default=None)


def _is_declared(tokens: Sequence[lexer.Token], index: int) -> bool:
    """After a type, as in `float *p`, or after a comma in a statement that declares."""
    before = index - 1
    while before >= 0 and tokens[before].text in ("*", "&"):
        before -= 1
    if before < 0:
        return False
    if tokens[before].text == ",":
        return any(_is_declared(tokens, earlier) for earlier in _earlier_names(tokens, before))
    if tokens[before].kind == "directive":
        return tokens[before].text.endswith("define")
    if tokens[before].kind != "name" or tokens[before].text in _NO_TYPES:
        return False
    if before == index - 1:
        return True
    starts_statement = before == 0 or tokens[before - 1].text in _BEFORE_NO_TYPE  # or else it is a product
    return starts_statement and index + 1 < len(tokens) and tokens[index + 1].text in ("=", ";", ",", "[")


def _earlier_names(tokens: Sequence[lexer.Token], comma: int) -> Iterator[int]:
    """Those of the comma's own list that follow no comma."""
    depth = 0
    for index in range(comma - 1, 0, -1):
        text = tokens[index].text
        depth += (text in _CLOSERS.values()) - (text in _CLOSERS)
        if depth < 0 or text == ";":
            return
        if depth == 0 and tokens[index].kind == "name" and tokens[index - 1].kind == "name":
            yield index
        elif depth == 0 and tokens[index].kind == "name" and tokens[index - 1].text in ("*", "&"):
            yield from [index] if index > 1 and tokens[index - 2].kind == "name" else []


def _end_of_reach(tokens: Sequence[lexer.Token], index: int) -> int:
    """The end of its block. What the head of a loop declares reaches to the end of the loop."""
    depth, is_in_head = 0, False
    for token in tokens[index:]:
        depth += (token.text in _CLOSERS) - (token.text in _CLOSERS.values())
        if depth < 0 and token.text == ")":
            depth, is_in_head = 0, True
        elif depth < 0 or (is_in_head and depth == 0 and token.text in (";", "}")):
            return token.start
    return tokens[-1].end


def element_named(owner: mm.Element, name: str) -> mm.Element | None:
    """What the model gives the owner's code under that name. An index is the owner's own."""
    members = [child for child in children(owner) if isinstance(child, mm.Typed | mm.FunctionPort)]
    ports = [member for member in members if isinstance(member, mm.Port)]
    found: list[mm.Element] = [member for member in members if member.name == name]
    if isinstance(owner, mm.Stencil):
        found += [port for port in ports if next_name(port.name) == name]
    if name in (*index_names(owner), *lexer.split_names(getattr(owner, "typeParameters", ""))):
        found.append(owner)
    for outer in lineage(owner.eContainer()):
        if isinstance(outer, mm.Loop | mm.Pipeline) and outer.counter == name:
            found.append(outer)
        elif isinstance(outer, mm.Routine):
            found += [named for named in (*outer.parameters, *outer.constants) if named.name == name]
    found += _definitions(owner).get(name, ())
    found += [port for port in ports if name in words_of(port.shape)]
    return next(iter(found), None)


def named_in_text(user: mm.Element, name: str) -> mm.Element | None:
    """The same for any place in the notation, where steps name buffers, kernels and routines too."""
    routine, application = enclosing(user, mm.Routine), enclosing(user, mm.Application)
    in_code = element_named(user, name)
    if application is None or (in_code and code_feature(user)):
        return in_code
    buffers = [buffer for buffer in (routine.buffers if routine else ()) if buffer.name == name]
    callees = meanings(application, IN_STEPS).get(name, ())
    return next(iter(buffers), None) or in_code or next(iter(callees), None)


def field_named(owner: mm.Element, name: str, mentioned: Container[str]) -> mm.Element | None:
    """Of the structs that have such a field, one that is `mentioned` comes first."""
    definitions = (definition for meant in _definitions(owner).values() for definition in meant)
    structs = [definition for definition in definitions if isinstance(definition, mm.Struct)]
    structs.sort(key=lambda struct: struct.name not in mentioned)
    return next((field for struct in structs for field in struct.fields if field.name == name), None)


def _definitions(owner: mm.Element) -> dict[str, list[mm.Named]]:
    application = enclosing(owner, mm.Application)
    return meanings(application, IN_CODE) if application else {}
