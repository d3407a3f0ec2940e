"""How a variable of the host code gets from one task to the next."""

from __future__ import annotations

import re

from mdd_gpu.cfront.effects import Uses
from mdd_gpu.cfront.layouts import is_plain_data
from mdd_gpu.cfront.syntax import Syntax
from mdd_gpu.importer.cuda.sketch import Local, Passage, Place, UndrawableError

_CONTAINER = re.compile(r"std::(__cxx11::)?(basic_string|vector|deque|list|(unordered_)?(map|set))<[^*]*>")


def is_on_the_heap(local: Local) -> bool:
    """A container moves there when its first task ends, and its buffer has the address."""
    return bool(_CONTAINER.fullmatch(local.declaration.type.unqualified)) and local.depth == 0


def words_for(local: Local) -> int:
    """Of 64 bits, in the buffer of one that is no number."""
    return 1 if is_on_the_heap(local) else -(-local.declaration.type.size // 8)


def require_carriable(local: Local) -> None:
    variable = local.declaration
    if local.scalar or is_plain_data(variable, variable.type) or is_on_the_heap(local):
        return
    kind = f"of the type {variable.written_type}"
    if variable.type.category == "pointer":
        if not any(
            _may_lend(user, statement, variable) for user in local.users for statement in user.statements
        ):
            return
        kind = "a pointer into another variable"
    message = f"'{variable.name}' is used both before and after a step on the device, and is {kind}"
    raise UndrawableError(variable, f"{message}, which no buffer can carry")


def _may_lend(passage: Passage, statement: Syntax, pointer: Syntax) -> bool:
    """Whether the pointer may get an address that ends with its task, or that hides the use of a buffer."""
    nodes = list(statement.walk())
    is_given = pointer.initializer is not None and any(
        n.identity == pointer.initializer.identity for n in nodes
    )
    if not (is_given or Uses([statement]).on(pointer).may_write):
        return False
    taken = {node.children[0].bare.variable for node in nodes if node.sign == "address"}
    for node in nodes:
        other = node.target if node.kind == "DECL_REF_EXPR" and node.variable != pointer.identity else None
        if other and other.kind in ("VAR_DECL", "PARM_DECL") and not other.linkage:
            seen = passage.seen.get(other.name)
            is_storage = other.type.category in ("array", "record", "reference") or node.variable in taken
            if is_storage or (seen and isinstance(seen.value, Place)):
                return True
    return False
