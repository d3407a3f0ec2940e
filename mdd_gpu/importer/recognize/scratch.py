"""Finds the arrays that a loop only uses as scratch space, and where each iteration's copy of one lives.

A small copy is a local array of the kernel. A large one, or one whose size the program works out, is a slice
of a temporary buffer. If the program may read the array after the loop, the last iteration's copy is kept.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import reduce

from mdd_gpu.importer.analysis.clauses import Clauses, owner_of
from mdd_gpu.importer.analysis.coverage import is_rewritten_last, when_written_first
from mdd_gpu.importer.analysis.dependence import extent_term, flat_index, has_row_pointers
from mdd_gpu.importer.analysis.execution import Execution
from mdd_gpu.importer.analysis.extents import count_of, extent_of
from mdd_gpu.importer.analysis.loop_heads import Head
from mdd_gpu.importer.analysis.sets import Check
from mdd_gpu.importer.analysis.terms import Term, operation
from mdd_gpu.importer.analysis.uses import Names
from mdd_gpu.importer.analysis.values import Access
from mdd_gpu.importer.recognize.host_values import host_value
from mdd_gpu.importer.recognize.later_uses import is_written_first, uses_outside
from mdd_gpu.importer.source.syntax import LOOPS, RefusedError, Variable

_LARGEST_LOCAL = 32 << 10  # bytes; a GPU reserves this much for each thread that it could run
_LARGEST_BUFFER = 1 << 30


@dataclass
class Scratch:
    found: list[Variable] = field(default_factory=list)  # that no clause made private
    # For each that is needed after the loop: the writes, as those of the program's own array.
    kept: dict[Variable, list[Access]] = field(default_factory=dict)
    slices: dict[Variable, Term] = field(default_factory=dict)  # the elements that an iteration has
    checks: list[Check] = field(default_factory=list)
    needs: list[Term] = field(default_factory=list)
    is_proved: bool = True  # or else the pragma is trusted


def find_scratch(run: Execution, clauses: Clauses, heads: Sequence[Head], *, has_result: bool) -> Scratch:
    """`run` has gone through the body with these arrays taken as shared."""
    arrays: dict[Variable, list[Access]] = {}
    for access in run.accesses:
        arrays.setdefault(access.array, []).append(access)
    written = {array: uses for array, uses in arrays.items() if any(access.writes for access in uses)}
    finder = _Finder(run.names, clauses, heads)
    wanted = {array: uses for array, uses in written.items() if finder.is_reused(array, uses)}
    # A loop that only repeats its work has nothing else to write. It leaves the device to those in it.
    has_output = len(wanted) < len(written) or bool(clauses.depth)
    for array, accesses in wanted.items():
        if has_output or (has_result and _is_local(array)):
            finder.try_array(array, accesses)
    finder.add_slices([*run.private, *finder.made.found], run)
    return finder.made


def _is_local(array: Variable) -> bool:
    return array.type.kind != "pointer" and 0 < array.type.size <= _LARGEST_LOCAL


class _Finder:
    def __init__(self, names: Names, clauses: Clauses, heads: Sequence[Head]) -> None:
        self.names, self.clauses, self.made = names, clauses, Scratch()
        self.counters = [head.counter for head in heads]
        self.body = set(heads[-1].body.walk())

    def is_own(self, array: Variable) -> bool:
        """Whether each thread has one, and not just a pointer of its own."""
        is_copied = owner_of(array) in self.clauses.first and array.type.kind != "pointer"
        return is_copied or self.clauses.is_of_thread(array)

    def is_reused(self, array: Variable, accesses: Sequence[Access]) -> bool:
        """Whether the iterations all work in the same elements, and may each have their own instead."""
        subscripts = [subscript for access in accesses if access.writes for subscript in access.subscripts]
        if has_row_pointers(array) or any(set(self.counters) & term.leaves for term in subscripts):
            return False
        elsewhere = [mention for mention in self.names.mentions[array] if mention not in self.body]
        if any(mention.is_within(self.names.root) for mention in elsewhere):
            return False
        is_in_callee = bool(elsewhere)
        if is_in_callee and not (
            array.type.is_address and (array.storage == "thread" or not self.clauses.depth)
        ):
            return False
        if owner_of(array) in self.clauses.reductions:
            return False
        return self.is_own(array) or not (self.clauses.is_annotated or not any(a.reads for a in accesses))

    def try_array(self, array: Variable, accesses: Sequence[Access]) -> None:
        rank, made = len(self.counters), self.made
        checks = when_written_first(accesses, rank)
        outside = uses_outside(self.names, array)
        if checks is None:
            # No thread can tell which iterations it has done before, so only a fresh array is safe.
            is_fresh = array.declaration and not (array.declaration.children or array.is_lasting)
            if not (self.is_own(array) and rank <= self.clauses.depth and outside == [] and is_fresh):
                return
        is_copy = owner_of(array) in self.clauses.first and owner_of(array) not in self.clauses.last
        # Where a check fails, a later run of the loop itself reads what this one leaves.
        runs_again = array.is_lasting or any(outer.kind in LOOPS for outer in self.names.root.ancestors())
        is_own, program = self.is_own(array), self.names.program
        is_dead = outside is not None and all(
            is_written_first(program, self.names.root, use, is_own=is_own) for use in outside
        )
        is_kept = not is_copy and (not is_dead or bool(checks and runs_again and not is_own))
        if is_kept and not is_rewritten_last(accesses, rank):
            return
        ends = accesses if checks is None else [access for access in accesses if access.writes]
        if array.type.kind == "pointer" and not self.slice_behind(array, ends):
            return
        if is_kept:
            original = array.derive(f"{array.name}_kept", array.type, "path", array.spelled)
            made.kept[array] = [replace(access, array=original) for access in accesses if access.writes]
        made.found.append(array)
        made.checks += checks or ()
        made.is_proved &= checks is not None

    def slice_behind(self, pointer: Variable, accesses: Sequence[Access]) -> bool:
        extent = extent_of(((access, flat_index(self.names, access)) for access in accesses), self.counters)
        if not extent.is_bounded or any((low.constant or 0) < 0 for low in extent.lows):
            return False
        self.made.slices[pointer] = reduce(_larger, extent.highs, Term()) + 1
        self.made.needs += [*extent.needs, *extent.lows]
        return True

    def add_slices(self, private: Sequence[Variable], run: Execution) -> None:
        names, made = self.names, self.made
        declarations = [node for node in names.own_nodes if node.kind == "declare" and not node.children]
        for array in (*private, *(node.variable for node in declarations if node.variable)):
            if array.type.kind == "array" and not (_is_local(array) or has_row_pointers(array)):
                made.slices[array] = _larger(self.length_of(array), Term.of(1))
        iterations = reduce(Term.__mul__, map(count_of, self.counters))
        sizes = [iterations * length * array.type.leaf.size for array, length in made.slices.items()]
        if sizes:
            made.needs.append(Term.of(_LARGEST_BUFFER) - sum(sizes, Term()))
            if (made.needs[-1].constant or 0) < 0:
                raise RefusedError(
                    f"its iterations' scratch arrays take more than {_LARGEST_BUFFER >> 30} GiB"
                )
            _check_pointers(run.bases, made.slices)

    def length_of(self, array: Variable) -> Term:
        names, layers = self.names, array.type.layers[:-1]
        if array not in names.inner:
            return reduce(Term.__mul__, (extent_term(names, array, layer) for layer in range(len(layers))))
        given = array.declaration.lengths if array.declaration else ()
        lengths = [host_value(names, length, {}, self.made.needs) for length in given]
        lengths += (Term.of(layer.length) for layer in layers if layer.length)
        if len(lengths) != len(layers) or not all(length.is_invariant for length in lengths):
            raise RefusedError(f"the size of '{array.name}' is not known before it starts", array.declaration)
        return reduce(Term.__mul__, lengths)


def _check_pointers(bases: Mapping[Variable, Variable | None], slices: Mapping[Variable, Term]) -> None:
    """OpenCL has to know from the start whether a pointer is for local memory or a buffer."""
    for pointer, base in bases.items():
        if (base is None or base in slices) and not (pointer.declaration and pointer.declaration.children):
            raise RefusedError(
                f"the pointer '{pointer.name}' may point into a large scratch array",
                pointer.declaration,
                "declare it in the loop, with its value",
            )


def _larger(a: Term, b: Term) -> Term:
    return operation("choice", a, b, condition=("ge", a - b))
