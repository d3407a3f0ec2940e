"""Tells whether C++ code reads or writes what a pointer leads to, or a variable itself.

It goes outwards from each use of the name, and knows at each step whether it holds an address or the data. In
`(y + 1)[i] = 0`, the sum is still an address, the subscript is data, and the assignment writes that. It
follows local pointers and references, and goes into the user's functions. Where it loses track, data escapes.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

from mdd_gpu.cfront.cuda_files import body_of, is_kernel, is_users
from mdd_gpu.cfront.syntax import CASTS, VARIABLES, Syntax
from mdd_gpu.cfront.types import CType

_CONVERSIONS = ("UNEXPOSED_EXPR", *CASTS)
_TESTS = ("==", "!=", "<", ">", "<=", ">=", "&&", "||", "!")
# The C library's functions that only write through their first parameter.
_FILLERS = ("memset", "memcpy", "memmove", "fread", "cudaEventElapsedTime")
_ACCESSORS = {"operator[]": "data", "at": "data", "front": "data", "back": "data", "data": "address"}


@dataclass
class Effects:
    reads: bool = False
    writes: bool = False
    escapes: bool = False
    written_at: int = 0  # the line of a write

    @property
    def may_read(self) -> bool:
        return self.reads or self.escapes

    @property
    def may_write(self) -> bool:
        return self.writes or self.escapes

    @property
    def direction(self) -> str:
        return "in" if not self.may_write else "inout" if self.may_read else "out"


def _is_read_only(reach: CType) -> bool:
    """For a pointer or a reference."""
    data = reach.target
    while data and data.category == "array" and not data.is_const:
        data = data.target
    return bool(data and data.is_const)


def _reach_into_container(call: Syntax, child: Syntax) -> str:
    """What a method of the library's gives of its object: "data", an "address", or nothing."""
    is_object = child is call.children[0] and call.target is not None and not is_users(call.target)
    return _ACCESSORS.get(call.name, "") if is_object else ""


class Uses:
    """Of the variables in some statements."""

    def __init__(self, statements: Iterable[Syntax]) -> None:
        self._parents: dict[Syntax, Syntax] = {}
        self._uses: dict[int, list[Syntax]] = defaultdict(list)
        self._entered: set[int] = set()
        for statement in statements:
            self._enter(statement)

    def _enter(self, root: Syntax) -> None:
        if root.identity in self._entered:
            return
        self._entered.add(root.identity)
        for node in root.walk():
            self._parents.update(dict.fromkeys(node.children, node))
            if node.kind == "DECL_REF_EXPR":
                self._uses[node.variable].append(node)

    def through(self, pointer: Syntax) -> Effects:
        """What happens to the elements of a pointer or an array, given as its declaration."""
        is_address = pointer.type.category == "pointer" or (pointer.type.category, pointer.kind) == (
            "array",
            "PARM_DECL",
        )
        if is_address and _is_read_only(pointer.type):
            return Effects(reads=True)
        return self._of(pointer, is_address=is_address)

    def on(self, variable: Syntax) -> Effects:
        """What happens to the variable's own value."""
        return self._of(variable, is_address=False)

    def _of(self, variable: Syntax, *, is_address: bool) -> Effects:
        self._effects, self._followed = Effects(), set[int]()
        self._follow(variable, is_address=is_address)
        return self._effects

    def _follow(self, variable: Syntax, *, is_address: bool) -> None:
        if variable.identity not in self._followed:
            self._followed.add(variable.identity)
            for use in list(self._uses[variable.identity]):
                self._climb(use, is_address=is_address)

    def _note(self, node: Syntax, *, reads: bool = False, writes: bool = False) -> None:
        self._effects.reads |= reads
        if writes and not self._effects.writes:
            self._effects.writes, self._effects.written_at = True, node.location.line

    def _climb(self, child: Syntax, *, is_address: bool) -> None:
        while node := self._parents.get(child):
            is_first = child is node.children[0]
            if node.kind == "CXX_UNARY_EXPR":  # sizeof
                return None
            if node.kind == "CALL_EXPR" and not is_address and (reach := _reach_into_container(node, child)):
                child, is_address = node, reach == "address"
                continue
            if node.kind == "CALL_EXPR":
                return self._passed(node, child, is_address=is_address)
            if node.kind == "VAR_DECL":
                return self._bound(node, is_address=is_address)
            if node.kind == "PAREN_EXPR" or (node.kind == "CONDITIONAL_OPERATOR" and not is_first):
                pass
            elif not node.is_code or node.kind.endswith("_STMT") or node.kind == "CONDITIONAL_OPERATOR":
                self._effects.escapes |= node.kind in ("RETURN_STMT", "CXX_FOR_RANGE_STMT")
                return None
            elif (still := (self._on_address if is_address else self._on_data)(node, child)) is None:
                return None
            else:
                is_address = still
            child = node
        return None

    def _on_address(self, node: Syntax, child: Syntax) -> bool | None:
        """Whether the node is an address too, or the data. None if it is neither."""
        if node.kind in ("ARRAY_SUBSCRIPT_EXPR", "MEMBER_REF_EXPR") or node.sign == "dereference":
            return False
        if node.sign in _TESTS or node.type.category == "bool" or (node.sign == "-" and node.type.is_integer):
            return None
        if node.sign == "=" and child is not node.children[0]:
            target = node.children[0].bare.target
            if target and target.kind in VARIABLES and target.linkage == "":
                self._bound(target, is_address=True)
                return True
        elif node.sign == "=":
            return None
        elif node.sign != "address" and node.type.category in ("pointer", "array", "other"):
            return True
        self._effects.escapes |= node.type.category != "void"
        return None

    def _on_data(self, node: Syntax, child: Syntax) -> bool | None:
        is_target = child is node.children[0]
        if node.sign == "address" or (child.type.category == "array" and node.type.category == "pointer"):
            return True
        if node.kind == "MEMBER_REF_EXPR" or (node.kind in _CONVERSIONS and node.type.category == "record"):
            return False
        if node.kind == "ARRAY_SUBSCRIPT_EXPR" and child.type.category == "array":  # in a template
            return False
        if is_target and node.sign == "=":
            self._note(node, writes=True)
        elif node.sign in ("++", "--") or (is_target and node.kind == "COMPOUND_ASSIGNMENT_OPERATOR"):
            self._note(node, reads=True, writes=True)
        elif node.kind in CASTS and "&" in node.written_type + "".join(node.words(12)):
            return False
        elif node.kind == "LAMBDA_EXPR":  # a capture, whose uses are in the body
            pass
        else:
            self._note(node, reads=True)
            is_value = node.kind in (*_CONVERSIONS, "INIT_LIST_EXPR") or bool(node.sign)
            self._effects.escapes |= not is_value or (
                child.type.category == "array"
                and node.kind != "INIT_LIST_EXPR"
                and not self._is_parameter(child)
            )
        return None

    @staticmethod
    def _is_parameter(node: Syntax) -> bool:
        """One that is written as an array is a pointer, though libclang says that it is an array."""
        return node.kind == "DECL_REF_EXPR" and node.target is not None and node.target.kind == "PARM_DECL"

    def _bound(self, variable: Syntax, *, is_address: bool) -> None:
        """A variable or a parameter gets the address, or the data."""
        of = variable.type
        if of.category == "reference" and not is_address and not _is_read_only(of):
            self._follow(variable, is_address=False)
        elif is_address and of.category in ("pointer", "reference", "array", "other"):
            if of.category == "pointer" and _is_read_only(of):
                self._note(variable, reads=True)
            else:
                self._follow(variable, is_address=True)
        else:
            self._effects.escapes |= is_address and of.category != "bool"
            self._note(variable, reads=not is_address)

    def _passed(self, call: Syntax, child: Syntax, *, is_address: bool) -> None:
        function, given = call.target, [argument.identity for argument in call.arguments]
        if function is None or function.type.category != "function":
            self._effects.escapes = True
            return
        parameters = (function.definition or function).arguments
        position = given.index(child.identity) if child.identity in given else -1
        position -= len(given) - len(parameters) if function.kind == "CXX_METHOD" and position >= 0 else 0
        if position < 0:  # the object of a method
            is_assigned = function.name == "operator="
            self._note(call, reads=not is_assigned, writes=is_assigned or function.name.endswith("="))
            self._effects.escapes |= not (is_assigned or function.is_const_method)
        elif position >= len(parameters):  # as for printf and scanf
            self._note(call, reads=True)
            self._effects.escapes |= is_address and "printf" not in function.name
        elif position == 0 and is_address and function.name.startswith("atomic"):
            self._note(call, reads=True, writes=True)
        elif position == 0 and is_address and function.name in _FILLERS:
            self._note(call, writes=True)
        elif (is_users(function) or is_kernel(function)) and (body := body_of(function)):
            self._enter(body)
            self._bound(parameters[position], is_address=is_address)
        else:
            of = parameters[position].type
            is_lent = is_address or of.category == "reference"
            self._note(call, reads=True)
            self._effects.escapes |= is_lent and not _is_read_only(of)
