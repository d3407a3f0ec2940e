"""Whether other code can see what a loop leaves in an array."""

from __future__ import annotations

from weakref import WeakKeyDictionary

from mdd_gpu.importer.analysis.coverage import when_written_first
from mdd_gpu.importer.analysis.execution import Execution
from mdd_gpu.importer.analysis.sets import Check
from mdd_gpu.importer.analysis.uses import Names, check_calls
from mdd_gpu.importer.recognize.fixed_elements import take_fixed_elements
from mdd_gpu.importer.recognize.host_values import host_head
from mdd_gpu.importer.source.sources import Program
from mdd_gpu.importer.source.syntax import Node, RefusedError, Variable

_ALLOCATORS = ("malloc", "calloc", "aligned_alloc")
_answers = WeakKeyDictionary[Program, dict[tuple[int, int], "list[Check] | None"]]()


def uses_outside(names: Names, array: Variable) -> list[Node] | None:
    """Its mentions outside of the loop. None if there are other ways to its elements."""
    program, inside = names.program, set(names.mentions[array])
    function = program.function_of(names.root)
    if array.root or array.is_read_aside or function.has_jumps:
        return None
    if not all(mention.is_within(names.root) for mention in inside):  # other code can call that function too
        return None
    nodes = program.nodes() if array.is_lasting else function.nodes
    found = [node for node in nodes if node.variable is array and node.kind == "name" and node not in inside]
    if array.type.kind != "pointer":
        return found
    changes = [node.parent for node in found if node.parent and node.parent.is_change]
    declared = array.declaration.children if array.declaration else []
    values = [*declared, *(change.children[1] for change in changes if change.operator == "=")]
    if array.storage == "parameter" or not all(map(_is_allocation, values)):
        return None
    return [node for node in found if not _manages_memory(node)]


def is_written_first(program: Program, root: Node, mention: Node, *, is_own: bool) -> bool:
    """Whether a mention is in another loop that uses the array as scratch space.

    What a thread's own array holds after a loop is not specified. So there the sizes are taken to fit.
    """
    known = _answers.setdefault(program, {})
    loops = [outer for outer in mention.ancestors() if outer.kind == "for" and not root.is_within(outer)]
    for loop in reversed(loops):
        if mention.variable and mention.is_within(loop.children[3]):
            key = id(loop), id(mention.variable)
            if key not in known:
                known[key] = _when_scratch(program, loop, mention.variable)
            if known[key] == [] or (is_own and known[key]):
                return True
    return False


def _when_scratch(program: Program, loop: Node, array: Variable) -> list[Check] | None:
    names = Names(program, loop)
    mentions = [node for node in names.nodes if node.kind == "name" and node.variable is array]
    run = Execution(names)
    try:
        check_calls(names)
        take_fixed_elements(names)
        run.run([host_head(names, loop)])
    except RefusedError:
        return None
    is_array = array.type.is_address or run.is_boxed(array)
    escapes = any(base is array and pointer not in names.inner for pointer, base in run.bases.items())
    if names.mentions.get(array) != mentions or not is_array or escapes or run.ranges.needs:
        return None
    return when_written_first([access for access in run.accesses if access.array is array], 1)


def _is_allocation(value: Node) -> bool:
    while value.kind == "cast":
        value = value.children[0]
    return value.kind == "call" and not value.function and value.name in _ALLOCATORS


def _manages_memory(pointer: Node) -> bool:
    user = pointer.parent
    if user is None or user.kind == "if" or user.operator in ("!", "==", "!="):
        return True
    if user.operator == "=":
        return user.children[0] is pointer and user.is_statement
    return user.kind == "call" and user.name == "free" and not user.function
