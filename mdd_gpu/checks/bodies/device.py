"""What the C++ parser accepts, but nvcc or a GPU does not. The tests try each of these with nvcc."""

from __future__ import annotations

from collections.abc import Iterator

from mdd_gpu.cfront.library import THREAD_VARIABLES
from mdd_gpu.cfront.syntax import Syntax
from mdd_gpu.checks.bodies.findings import Problem

MAX_LOCAL_BYTES = 512 * 1024  # for one thread
_BUILTINS = THREAD_VARIABLES | {"warpSize"}


def _local_bytes(node: Syntax) -> tuple[int, Syntax | None]:
    """The most that is in scope at once, and the largest variable of that."""
    declared = [inner for child in node.children if child.kind == "DECL_STMT" for inner in child.children]
    own = [inner for inner in declared if inner.kind == "VAR_DECL" and inner.storage in ("local", "register")]
    own = [inner for inner in own if inner.type.category != "reference"]
    scopes = (_local_bytes(child) for child in node.children if child.kind.endswith("_STMT"))
    size, largest = max(scopes, key=lambda scope: scope[0], default=(0, None))
    candidates = own if largest is None else [*own, largest]
    size += sum(variable.type.size for variable in own)
    return size, max(candidates, key=lambda variable: variable.type.size, default=None)


def _depends_on_a_run(value: Syntax) -> bool:
    return any(
        inner.origin == "scope" or (inner.callee and inner.callee.origin == "model") for inner in value.walk()
    )


def device_problems(root: Syntax) -> Iterator[Problem]:
    """For a body that runs on the device."""
    has_array = False
    for node in root.walk():
        message = ""
        if node.kind == "VAR_DECL":
            has_array |= node.type.size > MAX_LOCAL_BYTES // 1024
            if node.storage == "extern":
                message = f"device code cannot reach the host's '{node.name}'; pass it as a parameter"
            elif node.type.category == "array" and not node.type.elements:
                message = f"'{node.name}' has no elements, which device code does not allow"
            elif node.storage == "static" and node.has_initializer and _depends_on_a_run(node.children[-1]):
                message = f"on the device, the static '{node.name}' must start as a constant"
        elif node.kind == "FUNCTION_DECL":
            message = f"device code cannot call the host's '{node.name}'; make it a function of the model"
        elif node.kind == "ADDR_LABEL_EXPR":
            message = "device code cannot take the address of a label"
        elif node.sign == "address":
            name = node.children[0].bare
            if name.origin == "library" and name.name in _BUILTINS:
                yield Problem(name.line, name.column, f"{name.name} has no address; copy it to a variable")
        if message:
            yield Problem(node.line, node.column, message)
    size, largest = _local_bytes(root) if has_array else (0, None)
    if largest and size > MAX_LOCAL_BYTES:
        message = (
            f"with '{largest.name}' it has {size:,} bytes of local variables, "
            f"and a thread can have {MAX_LOCAL_BYTES:,}; use a buffer"
        )
        yield Problem(largest.line, largest.column, message)
