"""Edits the user's source files, and writes the C files that go with them."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from mdd_gpu.checks.imported_calls import SOURCE
from mdd_gpu.importer.analysis.teams import region_pragma
from mdd_gpu.importer.emit import teams
from mdd_gpu.importer.emit.allocations import untracked_calls
from mdd_gpu.importer.emit.calls import NEEDING, listed
from mdd_gpu.importer.emit.cpp_hosts import CppHosts, bodies_by_instance
from mdd_gpu.importer.emit.offloads import Offload
from mdd_gpu.importer.emit.places import FOLDER, HEADER, places_of, plain_name
from mdd_gpu.importer.emit.weighing import COSTS
from mdd_gpu.importer.finder import Finder
from mdd_gpu.importer.passages import Passages
from mdd_gpu.importer.residency.moved_pointers import Move, MovedPointers
from mdd_gpu.importer.residency.stretches import Insertion, ResidencyFinder, start_of_test
from mdd_gpu.importer.source.files import File
from mdd_gpu.importer.source.syntax import Node
from mdd_gpu.support.diagnostics import failure

_EXPECTED_WIDTH = 72
_DIRECTIVE = re.compile(r"(?:\\\r?\n|/\*(?s:.*?)\*/|(?!//)[^\r\n])*")
_DEFAULT_NONE = re.compile(r"default\s*\(\s*(none)")
_ALLOCATORS = {
    "malloc": "size",
    "calloc": "count, size",
    "realloc": "old, size",
    "free": "old",
    "aligned_alloc": "alignment, size",
    "posix_memalign": "to, alignment, size",
}
_RUNTIME = """void mdd_keep(void);    /* From here on, arrays stay on the device between loops. */
void mdd_release(void); /* They come back, unless an outer mdd_keep still holds. */
int mdd_on_host(void);  /* They come back now. Returns 0. */
void *mdd_memcpy(void *to, const void *from, __SIZE_TYPE__ bytes); /* On the device, if the data is there. */
"""
_EXPECTING = """/* The model holds these values as constants, so the program ends if one has changed. */
#define MDD_EXPECT(facts) ((facts) ? (void)0 : mdd_outdated(__FILE__, __LINE__, #facts))
void mdd_outdated(const char *file, int line, const char *facts);
"""
_OUTDATED = """void mdd_outdated(const char *file, int line, const char *facts) {
    fprintf(stderr, "error: %s:%d: the loop was imported with %s, which no longer holds; "
                    "import the program again, with the macros of this build\\n", file, line, facts);
    exit(1);
}"""
_WITHOUT_DEVICE = """#ifdef _OPENMP
#include <omp.h>
/* What is left of omp target runs on the host, where the routines look for the arrays. */
__attribute__((constructor)) static void use_one_memory(void) {
    omp_set_default_device(omp_get_initial_device());
}
#endif"""
_LOSING_TRACK = """/* A pointer may leave its array where no MDD_MOVED can stand: at {}. */
__attribute__((constructor)) static void lose_track(void) {{ mdd_lose_track(); }}"""
_RECORDS = """/* mdd-gpu check tells when one of these passages has changed: the model has a copy of it,
   or it runs while arrays are resident on the device. Delete its line once you have seen to that."""
_TRACKING = """
/* Some loops need to know where the arrays behind their pointers end. */
__attribute__((__malloc__)) void *mdd_malloc(__SIZE_TYPE__), *mdd_calloc(__SIZE_TYPE__, __SIZE_TYPE__);
void *mdd_realloc(void *, __SIZE_TYPE__);
void *mdd_aligned_alloc(__SIZE_TYPE__, __SIZE_TYPE__), mdd_free(void *);
int mdd_posix_memalign(void **, __SIZE_TYPE__, __SIZE_TYPE__);
"""
_KNOWING = """const void *mdd_know(const void *array, __SIZE_TYPE__ bytes);
void mdd_forget(const void **array);
#define MDD_KNOW(array) \\
    __attribute__((cleanup(mdd_forget), unused)) const void *mdd_known_##array = \\
        mdd_know(&array, sizeof array)
#define MDD_KNOW_GLOBAL(array) \\
    __attribute__((constructor)) static void mdd_know_##array(void) { mdd_know(&array, sizeof array); }
"""


class _Editor:
    """Of two insertions at one place, the one that is made first stands further out."""

    def __init__(self, file: File) -> None:
        self.file = file
        self.edits: list[tuple[int, int, int, int, str]] = []

    def replace(self, start: int, end: int, text: str, *, closes: bool = False) -> None:
        self.edits.append((start, not closes, -len(self.edits) if closes else len(self.edits), end, text))

    def indent(self, node: Node) -> str:
        return re.match(r"[ \t]*", self.file.text[self.file.line_start(node.start) :])[0]  # type: ignore[index]

    def before(self, node: Node, line: str) -> None:
        """On a line of its own if the statement has one, and ahead of its pragmas."""
        start, text = min([node.start, *(each.start for each in node.pragmas)]), self.file.text
        if text[self.file.line_start(start) : start].strip():
            self.replace(start, start, f"{line} ")
        else:
            self.replace(
                self.file.line_start(start), self.file.line_start(start), f"{self.indent(node)}{line}\n"
            )

    def after(self, node: Node, line: str) -> None:
        end = self.file.statement_end(node.start)
        rest = re.compile(r"[ \t]*(?:/\*[^\n]*?\*/[ \t]*|//[^\r\n]*(?<!\\))?(?=\r?\n)").match(
            self.file.text, end
        )
        end = rest.end() if rest else end
        self.replace(end, end, f"\n{self.indent(node)}{line}" if rest else f" {line}", closes=True)

    def around(
        self, statements: Sequence[Node], opening: str, closing: str = "", *, needs_braces: bool | None = None
    ) -> None:
        parent = statements[0].parent
        braces = not (parent and parent.is_braced) if needs_braces is None else needs_braces
        self.before(statements[0], "{ " * braces + opening)
        if closing or braces:
            self.after(statements[-1], f"{closing} {'}' * braces}".strip())

    def take_instances(self, editors: Iterable[_Editor]) -> None:
        """Each has edited the body of one of this file's templates, for its own arguments."""
        bodies: dict[tuple[int, int], list[tuple[File, str]]] = {}
        for editor in editors:
            if (instance := editor.file.instance) and instance.original is self.file and editor.edits:
                start, end = instance.start, self.file.statement_end(instance.start)
                text = editor.result().decode("latin-1")
                body = text[start : len(text) - (len(self.file.text) - end)]
                bodies.setdefault((start, end), []).append((editor.file, body))
        for (start, end), edited in bodies.items():
            line = self.file.line_of(start) if "__LINE__" in self.file.text else None
            self.replace(start, end, bodies_by_instance(edited, self.file.text[start:end], line))

    def result(self) -> bytes:
        file, pieces, position = self.file, [], 0
        counts_lines = re.search(r"\b__(LINE|FILE)__\b", file.text)
        for start, _, _, end, text in sorted(self.edits):
            pieces.append(file.text[position:start])
            if counts_lines and ("\n" in text or "\n" in file.text[start:end]):
                name = (
                    file.label.encode(errors="surrogateescape")
                    .decode("latin-1")
                    .replace("\\", "\\\\")
                    .replace('"', '\\"')
                )
                text = f'{text.rstrip()}\n#line {file.line_of(end)} "{name}"\n'  # noqa: PLW2901
            pieces.append(text.replace("\n", file.newline))
            position = max(position, end)
        return "".join([*pieces, file.text[position:]]).encode("latin-1")


def _call(offload: Offload, opening: str, closing: str, indent: int) -> str:
    arguments = [each.encode().decode("latin-1") for each in offload.arguments]
    return listed(f"{opening}{offload.function}(", arguments, f"){closing}", indent)


class Rewriter:
    def __init__(self, finder: Finder) -> None:
        self.finder, self.program = finder, finder.program
        self.editors = {file: _Editor(file) for file in self.program.files.values()}
        self.offloads = sorted(
            (*finder.offloads.values(), *finder.time_loops.values()),
            key=lambda each: (each.loop.file.label, each.loop.start),
        )
        self.needs_sizes = any(each.may_refuse for each in self.offloads)
        self.places = places_of(self.editors)
        self.cpp = CppHosts(self.program, self.offloads)
        self.with_teams = [
            each for each in self.offloads if finder.teams.running(each.loop) or region_pragma(each.loop)
        ]

    def files(self) -> dict[Path, bytes]:
        for file, editor in self.editors.items():
            start = 3 * file.text.startswith("\xef\xbb\xbf")
            if file.is_compiled:
                editor.replace(start, start, f'#include "{HEADER}"\n')
        stretches = ResidencyFinder(self.program, self.finder.offloads, self.finder.teams)
        residency = stretches.find()
        for stretch in residency.stretches:
            prefix = "mdd_team" if self.finder.teams.running(stretch[0]) else "mdd"
            self.editors[stretch[0].file].around(stretch, f"{prefix}_keep();", f"{prefix}_release();")
        for insertion in residency.insertions:
            self.guard(insertion)
        for team in self.finder.teams.all:
            if any(each.loop.is_within(team.region) for each in self.with_teams):
                self.share_by_default(team.region)
        for offload in self.offloads:
            self.expect(offload)
            (self.shorten if offload.loop in self.finder.time_loops else self.replace_loop)(offload)
        moves, untold = MovedPointers(stretches.touching, self.offloads).find()
        for move in moves:
            self.tell_move(move)
        self.rewrite_pragmas()
        self.tell_sizes()
        for file, start, end, text in self.cpp.lendings:
            self.editors[file].replace(start, end, text)
        if self.needs_sizes and self.can_track_memory:
            for call in untracked_calls(self.program, _ALLOCATORS):  # which the macros then pass over
                self.editors[call.file].replace(call.start, call.start, "__builtin_")
        self.follow_renamed_headers()
        originals = {file: editor for file, editor in self.editors.items() if not file.instance}
        for editor in originals.values():
            editor.take_instances(self.editors.values())
        made = {self.places[file]: editor.result() for file, editor in originals.items()}
        records = Passages(self.program, self.places, made).records(self.offloads, residency.stretches)
        own = {Path(FOLDER, HEADER): self.header(), Path(FOLDER, SOURCE): self.source(records, untold)}
        return made | dict(self.forwarders()) | own | dict(self.cpp.files())

    def guard(self, insertion: Insertion) -> None:
        node, text, editor = insertion.node, insertion.text, self.editors[insertion.node.file]
        if insertion.where == "copy":
            editor.replace(node.start, node.start, "mdd_")
        elif insertion.where == "test":
            at = start_of_test(node)
            assert at is not None
            editor.replace(at, at, f"{text.removesuffix(';')}, ")
        elif insertion.where == "before":
            editor.around([node], text.replace("\n", f"\n{editor.indent(node)}"))
        elif node.parent and node.parent.is_braced:
            editor.after(node, text)
        else:
            editor.around([node], "", text)

    def expect(self, offload: Offload) -> None:
        loop, editor = offload.loop, self.editors[offload.loop.file]
        lines = [""]
        for fact in (each.encode().decode("latin-1") for each in offload.expectations):
            if len(lines[-1] + fact) > _EXPECTED_WIDTH:
                lines.append("")
            lines[-1] += f" && {fact}"
        if calls := [f"MDD_EXPECT({line.removeprefix(' && ')});" for line in lines if line]:
            editor.around([loop], f"\n{editor.indent(loop)}".join(calls))

    def replace_loop(self, offload: Offload) -> None:
        loop, editor = offload.loop, self.editors[offload.loop.file]
        test = " && ".join(offload.conditions)
        opening, closing = (f"({test} ? ", " : mdd_on_host())") if test else ("", "")
        if offload in self.with_teams:
            opening, closing = f"MDD_FOR_TEAM({opening[1:]}", closing or ")"
        indent = len(editor.indent(loop).expandtabs(4))
        editor.around([loop], _call(offload, f"if (!{opening}", f"{closing})", indent))

    def shorten(self, offload: Offload) -> None:
        """The call returns how far it has taken the counter."""
        loop = offload.loop
        at = loop.file.semicolons(loop.start)[0]
        opening, closing = (" + MDD_FOR_TEAM(", ")") if offload in self.with_teams else (" + ", "")
        if offload.conditions:
            opening, closing = f"{opening}({' && '.join(offload.conditions)} ? ", f" : 0){closing}"
        self.editors[loop.file].replace(
            at, at, _call(offload, opening, closing, at - loop.file.line_start(at))
        )

    def tell_move(self, move: Move) -> None:
        editor = self.editors[move.file]
        for (start, end), opening, closing in move.wrappings:
            editor.replace(start, start, opening)
            editor.replace(end, end, closing, closes=True)

    def rewrite_pragmas(self) -> None:
        for (file, start), text in self.program.rewritten_pragmas.items():
            written = _DIRECTIVE.match(file.text, start)
            assert written
            self.editors[file].replace(start, start + len(written[0].rstrip()), text)

    def share_by_default(self, region: Node) -> None:
        """A call names the globals that a loop's functions use, which `default(none)` would not allow."""
        rewritten = self.program.rewritten_pragmas
        for pragma in (each for each in region.pragmas if each.arguments("default") == ["none"]):
            if (place := (region.file, pragma.start)) in rewritten:
                rewritten[place] = rewritten[place].replace("default(none)", "default(shared)")
            elif found := _DEFAULT_NONE.search(region.file.text, pragma.start, region.start):
                self.editors[region.file].replace(*found.span(1), "shared")

    @property
    def can_track_memory(self) -> bool:
        """Only if every block that is allocated under our eyes is also freed under them."""
        program = self.program
        is_other = any(
            each.name in _ALLOCATORS and each.kind in ("function", "member") for each in program.nodes()
        )
        is_redefined = any(each.name in _ALLOCATORS for each in program.functions) or any(
            _ALLOCATORS.keys() & file.macros.keys() for file in self.editors
        )
        is_unused = program.has_cpp and not program.library_calls & _ALLOCATORS.keys()
        return not (
            is_unused
            or is_other
            or is_redefined
            or program.library_calls & {"getline", "getdelim", "reallocarray", "_mm_free"}
        )

    def tell_sizes(self) -> None:
        """Of the named arrays that a pointer can come from."""
        types = {
            array.type.leaf.name
            for each in self.offloads
            for array in each.nest.arrays
            if array.type.kind == "pointer"
        }
        arrays = (array for each in self.offloads for array in each.nest.arrays)
        in_planes = {each.root for each in arrays if each.root and each.root.type.kind == "array"}
        lent = {
            node.variable: None
            for node in self.program.nodes()
            if node.variable
            and node.kind == "name"
            and node.type.kind == "array"
            and node.type.leaf.name in types
            if node.variable.is_addressed
            or node.variable in in_planes
            or (
                node.parent
                and node.parent.kind != "index"
                and (node.parent.function or node.parent.kind != "call")
            )
        }
        for variable in lent:
            declaration = variable.declaration
            if declaration is None or not (variable.type.size or variable.type.length_text):
                continue
            editor, statement = self.editors[declaration.file], declaration.parent
            if statement is None and variable.text:  # in a namespace or a class
                alias = re.sub(r"\W+", "_", variable.text)
                text = f"\nstatic auto &mdd{alias} = {variable.text};\nMDD_KNOW_GLOBAL(mdd{alias})\n"
                if variable.declared_at and not declaration.file.is_included:
                    editor.replace(len(declaration.file.text), len(declaration.file.text), text)
            elif statement is None:
                homes = [declaration.file]
                if declaration.file.is_included:
                    homes = [] if variable.is_ever_unsized else list(variable.declared_at)[:1]
                for home in homes:
                    end = len(home.text)
                    self.editors[home].replace(end, end, f"\nMDD_KNOW_GLOBAL({variable.name})\n")
            elif (
                statement.parent
                and not declaration.file.is_included
                and statement.parent.is_braced
                and not any(each in self.finder.offloads for each in statement.ancestors())
            ):
                function = self.program.function_of(statement)
                if (
                    not (
                        function.has_jumps
                        or function.obstacle
                        or any(each.kind == "switch" for each in statement.ancestors())
                    )
                    and statement.start != statement.parent.start
                ):
                    end = declaration.file.statement_end(statement.start)
                    editor.replace(end, end, f" MDD_KNOW({variable.name});", closes=True)

    def is_renamed(self, file: File) -> bool:
        """Whether it, or a folder of it, has had to take another name."""
        own = self.places[file].parts[2:]
        return own != file.path.parts[-len(own) :]

    def follow_renamed_headers(self) -> None:
        for outer, name, included in dict.fromkeys(self.program.inclusions):
            if self.is_renamed(included):
                if not name.text:
                    raise failure(
                        "bad-input",
                        "a macro names this header; use letters, digits and . _ + - in its path",
                        included.label,
                    )
                path = os.fsencode(os.path.relpath(self.places[included], self.places[outer].parent))
                self.editors[outer].replace(name.start - 1, name.end + 1, f'"{path.decode("latin-1")}"')

    def forwarders(self) -> Iterator[tuple[Path, bytes]]:
        """For the headers that were found through -I, in the one folder that the build searches."""
        for outer, spelled, included in self.program.inclusions:
            if self.is_renamed(included):
                continue
            name = os.fsdecode(spelled.text.encode("latin-1")) or included.path.name
            place = Path(os.path.normpath(Path(FOLDER, name)))
            is_searched = (outer.path.parent / name).resolve() != included.path or f"<{name}>" in outer.text
            if is_searched and place.is_relative_to(FOLDER) and place != self.places[included]:
                yield (
                    place,
                    os.fsencode(f'#include "{os.path.relpath(self.places[included], place.parent)}"\n'),
                )

    def header(self) -> bytes:
        macros = (each.partition("=") for each in self.finder.options.macros)
        parts = [
            "/* What stands for the loops that run on the device. Written by mdd-gpu import. */",
            '#pragma once\n\n#include "mdd/offloading.h"\n',
        ]
        parts += (f"#define {name} {value if equals else 1}" for name, equals, value in macros)
        opening, parts = parts, list[str]()
        parts += [_RUNTIME, teams.DECLARATIONS] if self.with_teams else [_RUNTIME]
        parts += [_EXPECTING, *(each.prototype for each in self.offloads)]
        if any("omp_get_max_threads" in text for each in self.offloads for text in each.conditions):
            parts.append("int omp_get_max_threads(void);" if not self.program.has_cpp else "#include <omp.h>")
        tracks = self.needs_sizes and self.can_track_memory
        if tracks:
            parts += [
                _TRACKING.rstrip(),
                *(
                    f"#define {name}({arguments}) mdd_{name}({arguments})"
                    for name, arguments in _ALLOCATORS.items()
                ),
            ]
        declarations = "\n".join([*parts, _KNOWING * (self.needs_sizes or self.cpp.has_vectors)])
        return os.fsencode(
            "\n".join([*opening, self.cpp.header(declarations, _ALLOCATORS if tracks else ())])
        )

    def source(self, records: Sequence[str], untold: Sequence[Node]) -> bytes:
        parts = [
            "/* Each function checks what was assumed of a loop, and runs its routine if that pays. If it\n"
            "   returns 0, the loop runs on the host. Written by mdd-gpu import. */",
            '#include <math.h>\n#include <stdio.h>\n#include <stdlib.h>\n\n#include "mdd_routines.h"',
            _OUTDATED,
            *[COSTS] * bool(self.offloads),
        ]
        if any("MDD_NEED" in each.definition for each in self.offloads):
            parts.append(NEEDING)
        if untold:
            places = (f"{plain_name(node.file.path.name)}:{node.line}" for node in untold)
            parts.append(_LOSING_TRACK.format(", ".join(dict.fromkeys(places))))
        if self.with_teams:
            parts.append(teams.DEFINITIONS)
        if any(pragma.has("target") for pragmas in self.program.pragmas.values() for pragma in pragmas):
            parts.append(_WITHOUT_DEVICE)
        parts += (
            f"/* {plain_name(each.loop.file.path.name)}, line {each.loop.line} */\n{each.definition}"
            for each in self.offloads
        )
        if records:
            parts.append("\n   ".join([_RECORDS, *records]) + "\n*/")
        return os.fsencode("\n\n".join(parts) + "\n")
