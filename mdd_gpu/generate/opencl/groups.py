"""Translates what a body does with its thread_block, which holds nothing and so needs no variable.

auto block = cg::this_thread_block();
block.sync();                               barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
"""

from __future__ import annotations

from mdd_gpu.cfront.builtins import groups
from mdd_gpu.cfront.syntax import Syntax
from mdd_gpu.platforms.opencl.library import AXES_OF_BLOCK, OF_BLOCK


def _is_block(node: Syntax) -> bool:
    of = node.type.target if node.type.category == "reference" and node.type.target else node.type
    return of.unqualified == f"{groups.NAMESPACE}::thread_block"


def _member_of_block(call: Syntax) -> str:
    """Its name, if this calls one, or `cg::sync` of a block."""
    if call.kind != "CALL_EXPR" or not call.target or not groups.declares(call.target):
        return ""
    owner = call.target.owner
    is_member = owner is not None and owner.name == "thread_block"
    return call.name if is_member or (call.name == "sync" and _is_block(call.children[-1])) else ""


def replacement(node: Syntax) -> str | None:
    """For all of a node, if it is about the block."""
    if node.kind == "DECL_STMT" and all(
        _is_block(part) or part.kind == "NAMESPACE_ALIAS" for part in node.children
    ):
        return ""
    if node.kind == "MEMBER_REF_EXPR" and node.name in ("x", "y", "z") and node.children:
        function = AXES_OF_BLOCK.get(_member_of_block(node.children[0].bare))
        return function and f"(uint){function}({'xyz'.index(node.name)})"
    return OF_BLOCK.get(_member_of_block(node))
