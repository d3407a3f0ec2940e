"""What the host files of a C++ program need beyond those of a C program."""

from __future__ import annotations

import re
import textwrap
from collections.abc import Collection, Iterable, Iterator, Sequence
from pathlib import Path

from mdd_gpu.importer.emit.offloads import Offload
from mdd_gpu.importer.emit.places import ALLOCATION
from mdd_gpu.importer.source.files import File
from mdd_gpu.importer.source.sources import Program
from mdd_gpu.importer.source.syntax import Function, callees

_LENT = re.compile(r"([\w.]+)\.data\(\)|&([\w.]+)\[0\]")

_SAME = """/* A template has a copy of its body for each set of arguments that was imported. */
template <class A, class B> constexpr bool mdd_same = false;
template <class A> constexpr bool mdd_same<A, A> = true;
"""
_ARRAYS = """#include <array>

template <class T, __SIZE_TYPE__ N>
const void *mdd_elements(const std::array<T, N> &values) { return values.data(); }
"""
_OWNERS = """#include <memory>

template <class T> const void *mdd_elements(const std::unique_ptr<T[]> &values) { return values.get(); }
"""
_VECTORS = """#include <vector>

/* The memory of a vector, or a table of its rows. Where these end is known until the statement is over. */
class mdd_elements_of {
public:
    template <class T> explicit mdd_elements_of(const std::vector<T> &values) : start_(tell(values)) {}
    template <class T> explicit mdd_elements_of(const std::vector<std::vector<T>> &rows) {
        std::vector<const void *> &table = table_for(rows.data());
        table.resize(rows.size());
        for (__SIZE_TYPE__ row = 0; row < rows.size(); ++row) table[row] = tell(rows[row]);
        start_ = tell(table);
    }
    mdd_elements_of(const mdd_elements_of &) = delete;
    ~mdd_elements_of() {
        for (const void *&start : told_) mdd_forget(&start);
    }
    operator const void *() const { return start_; }

private:
    template <class T> const void *tell(const std::vector<T> &values) {
        told_.push_back(mdd_know(values.data(), values.size() * sizeof(T)));
        return values.data();
    }
    /* Rows stay on the device from loop to loop only while their table keeps its address. */
    static std::vector<const void *> &table_for(const void *rows) {
        static struct {
            const void *rows;
            unsigned long long used;
            std::vector<const void *> table;
        } slots[64];
        static unsigned long long uses;
        auto *chosen = slots;
        for (auto &slot : slots) {
            if (slot.rows == rows || (chosen->rows != rows && slot.used < chosen->used)) chosen = &slot;
        }
        chosen->rows = rows, chosen->used = ++uses;
        return chosen->table;
    }

    std::vector<const void *> told_;
    const void *start_;
};
template <class T>
mdd_elements_of mdd_elements(const std::vector<T> &values) { return mdd_elements_of(values); }

/* A kernel takes one length for all rows. */
template <class T> __SIZE_TYPE__ mdd_row_length(const std::vector<T> &rows) { return rows[0].size(); }
template <class T> bool mdd_is_even(const std::vector<T> &rows) {
    for (const T &row : rows) {
        if (row.size() != rows[0].size()) return false;
    }
    return !rows.empty();
}
"""
_ALLOCATION = """// Some loops need to know where their arrays end. Written by mdd-gpu import.
#include <cstdlib>
#include <new>

extern "C" void *mdd_malloc(std::size_t bytes);
extern "C" void mdd_free(void *block);

void *operator new[](std::size_t bytes) {
    for (;;) {
        if (void *const block = mdd_malloc(bytes ? bytes : 1)) return block;
        if (!std::get_new_handler()) throw std::bad_alloc();
        std::get_new_handler()();
    }
}
void operator delete[](void *block) noexcept { mdd_free(block); }
void operator delete[](void *block, std::size_t) noexcept { mdd_free(block); }
"""


class CppHosts:
    def __init__(self, program: Program, offloads: Sequence[Offload]) -> None:
        self.program = program
        # Any of them may be named by a loop's call, or by one that brings an array back.
        self.containers = {node.type.name for node in program.nodes() if node.type.cpp in ("vector", "array")}
        self.has_vectors = any("vector<" in name for name in self.containers)  # which tell where they end
        arrays = [array for offload in offloads for array in offload.nest.arrays]
        # Through these, a loop can reach memory whose end the call itself cannot tell.
        has_pointers = any(
            of.kind == "pointer" and of.cpp != "vector" for a in arrays for of in a.type.layers
        )
        has_owners = any("unique_ptr<" in array.type.name for array in arrays)
        can_track = (has_pointers or has_owners) and not any(
            f"operator {word}" in " ".join(token.text for token in file.tokens)
            for file in program.files.values()
            if "operator" in file.text and not file.instance
            for word in ("new", "delete")
        )
        self.tracks_arrays = can_track and bool({"operator new", "std::make_unique"} & program.library_calls)
        with_pointers = {
            program.function_of(offload.loop)
            for offload in offloads
            if any(
                array.type.kind == "pointer" and array.type.cpp != "vector" for array in offload.nest.arrays
            )
        }
        self.lendings = list(_lendings(program, with_pointers)) if program.has_cpp else []

    def files(self) -> Iterator[tuple[Path, bytes]]:
        if self.tracks_arrays:
            yield ALLOCATION, _ALLOCATION.encode()

    def header(self, declarations: str, tracking: Iterable[str]) -> str:
        """Around what C needs. `tracking` are the allocators that macros stand in for."""
        if not self.program.has_cpp:
            return declarations
        opening, closing = ["#ifdef __cplusplus"], ["#ifdef __cplusplus", "}", ""]
        if names := [f"using ::mdd_{name};" for name in tracking]:
            opening += ["#include <cstdlib> /* which would undo the macros below */", "#include <stdlib.h>"]
            closing += ["namespace std {", *names, "}", ""]
        if "_Bool" in declarations:
            opening.append("#include <stdbool.h>\n#ifndef _Bool\n#define _Bool bool\n#endif")
        opening += ['extern "C" {', "#endif", ""]
        closing += [_SAME] * bool(self.program.symbols.instances)
        for word, support in (("array<", _ARRAYS), ("unique_ptr<", _OWNERS), ("vector<", _VECTORS)):
            closing += [support] if any(word in name for name in self.containers) else []
        return "\n".join([*opening, declarations, *closing, "#endif\n"])


def _lendings(program: Program, needing: Collection[Function]) -> Iterator[tuple[File, int, int, str]]:
    """The edits by which `f(v.data())` and `f(&v[0])` tell where the vector ends, while f runs."""
    for call in (node for function in program.functions if not function.obstacle for node in function.nodes):
        if not (
            call.function and any(each in needing for each in (call.function, *callees(call.function.body)))
        ):
            continue
        for argument in call.children:
            held = argument.children[0].children[:1] if argument.kind == "address" else [argument]
            found = _LENT.match(argument.file.text, argument.start)
            is_flat = held and held[0].type.cpp == "vector" and len(held[0].type.layers) == 2
            is_whole = found and argument.file.word(argument.file.token_index(found.end())) in (",", ")")
            if found and is_flat and is_whole and not argument.file.is_included:
                yield (
                    argument.file,
                    *found.span(),
                    f"((void)mdd_elements({found[1] or found[2]}), {found[0]})",
                )


def bodies_by_instance(bodies: Sequence[tuple[File, str]], plain: str, line: int | None) -> str:
    """The body of a template, with the edited copy for each instance, and the plain one for any other.

    `line` is the number that each is to start with, if that matters.
    """
    space = f"\n#line {line}\n" if line else " "
    arms = [
        f"if constexpr ({file.instance.test}){space}{body} else" for file, body in bodies if file.instance
    ]
    chain = f"{' '.join(arms)}{space}{plain}".replace("\r\n", "\n")
    return "{\n" + (chain if "\\\n" in chain or 'R"' in chain else textwrap.indent(chain, "    ")) + "\n}"
