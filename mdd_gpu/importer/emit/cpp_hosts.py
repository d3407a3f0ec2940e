"""What the host files of a C++ program need beyond those of a C program."""

from __future__ import annotations

import textwrap
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from mdd_gpu.importer.emit.offloads import Offload
from mdd_gpu.importer.emit.places import ALLOCATION
from mdd_gpu.importer.source.files import File
from mdd_gpu.importer.source.sources import Program
from mdd_gpu.importer.source.syntax import Node

_SMALLEST_TRACKED = 128  # bytes; the run-time support's own records are smaller, so tracking never recurses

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
        if (values.capacity() * sizeof(T) < TRACKED_FROM)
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

static void *checked(void *(*allocate)(std::size_t), std::size_t bytes) {
    for (;;) {
        if (void *const block = allocate(bytes ? bytes : 1)) return block;
        if (!std::get_new_handler()) throw std::bad_alloc();
        std::get_new_handler()();
    }
}
"""
_NEW_ARRAYS = """
void *operator new[](std::size_t bytes) { return checked(mdd_malloc, bytes); }
void operator delete[](void *block) noexcept { mdd_free(block); }
void operator delete[](void *block, std::size_t) noexcept { mdd_free(block); }
"""
_NEW_VECTORS = f"""
// Vectors get their memory here. Small blocks are not worth the time, and the records themselves are such.
static bool is_tracked(std::size_t bytes) {{ return bytes >= {_SMALLEST_TRACKED}; }}

#ifdef __APPLE__
#include <malloc/malloc.h>
static std::size_t size_of(void *block) {{ return malloc_size(block); }}
#else
#include <malloc.h>
static std::size_t size_of(void *block) {{ return malloc_usable_size(block); }}
#endif

void *operator new(std::size_t bytes) {{
    return checked(is_tracked(bytes) ? mdd_malloc : std::malloc, bytes);
}}
void operator delete(void *block) noexcept {{
    is_tracked(size_of(block)) ? mdd_free(block) : std::free(block);
}}
void operator delete(void *block, std::size_t) noexcept {{ operator delete(block); }}
"""


class CppHosts:
    def __init__(self, program: Program, offloads: Sequence[Offload]) -> None:
        self.program = program
        self.texts = " ".join(
            text for offload in offloads for text in (*offload.arguments, *offload.conditions)
        )
        self.kinds = {array.type.cpp for offload in offloads for array in offload.nest.names.mentions}
        arrays = [array for offload in offloads for array in offload.nest.arrays]
        # Through these, a loop can reach memory whose end the call itself cannot tell.
        has_pointers = any(
            of.kind == "pointer" and of.cpp != "vector" for a in arrays for of in a.type.layers
        )
        self.has_owners = any("unique_ptr<" in array.type.name for array in arrays)
        can_track = (has_pointers or self.has_owners) and not any(
            f"operator {word}" in " ".join(token.text for token in file.tokens)
            for file in program.files.values()
            if "operator" in file.text and not file.instance
            for word in ("new", "delete")
        )
        self.tracks_arrays = can_track and bool({"operator new", "std::make_unique"} & program.library_calls)
        self.tracks_vectors = can_track and any(map(_lends_elements, program.nodes()))

    def files(self) -> Iterator[tuple[Path, bytes]]:
        if self.tracks_arrays or self.tracks_vectors:
            parts = [_ALLOCATION, _NEW_ARRAYS * self.tracks_arrays, _NEW_VECTORS * self.tracks_vectors]
            yield ALLOCATION, "".join(parts).encode()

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
        closing += [_ARRAYS] * ("array" in self.kinds) + [_OWNERS] * self.has_owners
        if "mdd_elements(" in self.texts or "mdd_row_length(" in self.texts:
            smallest = str(_SMALLEST_TRACKED) if self.tracks_vectors else ""
            test = "if (values.capacity() * sizeof(T) < TRACKED_FROM)\n            "
            closing.append(_VECTORS.replace(test, test.replace("TRACKED_FROM", smallest) if smallest else ""))
        return "\n".join([*opening, declarations, *closing, "#endif\n"])


def _lends_elements(node: Node) -> bool:
    """As `v.data()` and `&v[0]` do."""
    if node.kind == "address" and node.children[0].kind == "index":
        return node.children[0].children[0].type.cpp == "vector" and node.operator == "&"
    is_converted = node.converted and node.converted.kind == "pointer" and node.converted.cpp != "vector"
    return node.type.cpp == "vector" and bool(is_converted)


def bodies_by_instance(bodies: Sequence[tuple[File, str]], plain: str) -> str:
    """The body of a template, with the edited copy for each instance, and the plain one for any other."""
    arms = [f"if constexpr ({file.instance.test}) {body}" for file, body in bodies if file.instance]
    chain = " else ".join([*arms, plain]).replace("\r\n", "\n")
    return "{\n" + (chain if "\\\n" in chain or 'R"' in chain else textwrap.indent(chain, "    ")) + "\n}"
