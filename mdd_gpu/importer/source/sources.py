"""Reads the files of a C program, and links what they declare."""

from __future__ import annotations

import os
import re
import subprocess
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

from mdd_gpu.build.compiling import compiler_errors
from mdd_gpu.cfront.translation import Translation
from mdd_gpu.importer.source.assertions import restore_assertions
from mdd_gpu.importer.source.cpp.linking import finish_linking, simplify_references
from mdd_gpu.importer.source.cpp.reading import CppReader
from mdd_gpu.importer.source.files import File, Piece
from mdd_gpu.importer.source.pragmas import Pragma, pragmas_of
from mdd_gpu.importer.source.predefined import answer_flags, asked_words, compiler_flags, language_flags
from mdd_gpu.importer.source.reading import Reader, Symbols
from mdd_gpu.importer.source.syntax import Function, Node, Variable, root_of
from mdd_gpu.model.own_files import PROGRAM_SUFFIXES
from mdd_gpu.support.diagnostics import Diagnostic, MddError, failure, os_failure
from mdd_gpu.support.tools import has_openmp, require_cxx

# What gcc only warns of. Its omp.h also has an attribute that clang does not know.
_LENIENT = (
    *("-Wno-error=implicit-function-declaration", "-Wno-error=implicit-int", "-Wno-error=int-conversion"),
    *("-Wno-error=incompatible-function-pointer-types", "-Wno-error=return-type"),
    *("-Wno-c++11-narrowing", "-Wno-register", "-Wno-reserved-user-defined-literal", "-fsized-deallocation"),
    "-ferror-limit=0",
    "-D__malloc__(...)=__malloc__",
)
_HEADER_NAME = re.compile(r'["<]([^">\n]+)')


@dataclass(frozen=True)
class Options:
    includes: Sequence[str] = ()
    macros: Sequence[str] = ()
    only_annotated: bool = False
    kept_on_host: Sequence[str] = ()  # as LINE or FILE:LINE
    regroup: bool = False  # floating-point sums and products that have no reduction clause

    @property
    def flags(self) -> list[str]:
        return [*(f"-I{folder}" for folder in self.includes), *(f"-D{macro}" for macro in self.macros)]


@dataclass(eq=False)
class Program:
    files: dict[Path, File] = field(default_factory=dict)
    symbols: Symbols = field(default_factory=Symbols)
    # Who includes what, by which name.
    inclusions: list[tuple[File, Piece, File]] = field(default_factory=list)
    pragmas: dict[File, list[Pragma]] = field(default_factory=dict)
    rewritten_pragmas: dict[tuple[File, int], str] = field(default_factory=dict)  # by where they start
    macros: dict[str, list[str]] = field(default_factory=dict)  # each with all texts that it is given

    @cached_property
    def functions(self) -> list[Function]:
        return list(self.symbols.functions.values())

    @cached_property
    def has_cpp(self) -> bool:
        return any(file.is_compiled and file.is_cpp for file in self.files.values())

    @cached_property
    def by_body(self) -> dict[Node, Function]:
        return {function.body: function for function in self.functions}

    def function_of(self, node: Node) -> Function:
        return self.by_body[[node, *node.ancestors()][-1]]

    def nodes(self) -> Iterator[Node]:
        """With those in the lengths of types."""
        pending = [node for value in self.symbols.initializers for node in value.walk()][::-1]
        pending += reversed([node for function in self.functions for node in function.nodes])
        while pending:
            yield (node := pending.pop())
            if node.lengths:
                pending += (inner for length in node.lengths for inner in length.walk())

    def with_macros(self, text: str) -> list[str]:
        """A text, and those of all macros that it can come to use."""
        texts, seen = [text], set[str]()
        for known in texts:
            for word in set(re.findall(r"\w+", known)) - seen:
                seen.add(word)
                texts += self.macros.get(word, ())
        return texts

    @cached_property
    def library_calls(self) -> set[str]:
        called = {node.name for node in self.nodes() if node.kind == "call" and not node.function}
        return called | self.symbols.implied_calls

    def visible(self, name: str, node: Node) -> Variable | None:
        """What a name means at a place."""
        function = self.function_of(node)
        for outer in node.ancestors():
            for statement in reversed(outer.children):
                is_earlier = statement.kind == "declarations" and statement.start < node.start
                for declared in statement.children if is_earlier else ():
                    if declared.variable and declared.variable.name == name:
                        return declared.variable
        found = next((given for given in function.parameters if given.name == name), None)
        variables = self.symbols.variables
        shared = variables.get((function.source, name)) or variables.get((None, name))
        if namesakes := self.symbols.namesakes.get(name):  # in namespaces or classes of C++
            shared = _meant([*namesakes, *filter(None, [shared])], function)
        is_declared = shared and shared.declared_at.get(function.source, node.start + 1) <= node.start
        return found or (shared if is_declared else None)


def _meant(namesakes: Sequence[Variable], function: Function) -> Variable | None:
    known = {variable for variable in namesakes if function.source in variable.declared_at}
    if len(known) > 1:
        known &= {node.variable for node in function.nodes}
    return known.pop() if len(known) == 1 else None


def read_program(paths: Sequence[Path], options: Options) -> Program:
    program = Program()
    for path in paths:
        if path.suffix not in PROGRAM_SUFFIXES:
            endings = ", ".join(PROGRAM_SUFFIXES)
            message = f"import takes C and C++ source files ({endings}); headers are found through them"
            raise failure("bad-input", message, path)
        _file(program, path).is_compiled = True
    sources = list(program.files.values())
    with ThreadPoolExecutor() as pool:
        complaints = [pool.submit(_compiler_errors, source, options) for source in sources]
        translations = [_parsed(source, options) for source in sources]
        if errors := [error for complaint in complaints for error in complaint.result()]:
            raise MddError(*errors)
    for source, translation in zip(sources, translations, strict=True):
        _read_translation(program, source, translation)
    for number, copy in enumerate(program.symbols.instances):
        program.files[copy.path / str(number)] = copy
    loop_macros = {name for file in program.files.values() for name in file.loop_macros}
    for file in program.files.values():
        file.loop_words |= loop_macros
        for name, (_, text) in file.macros.items():
            program.macros.setdefault(name, []).append(text)
    for name, equals, text in (macro.partition("=") for macro in options.macros):
        program.macros.setdefault(name, []).append(text if equals else "1")
    for function in program.functions:
        restore_assertions(function.body)
    _link_functions(program)
    if program.has_cpp:
        simplify_references(program)
    _note_changes(program)
    _attach_pragmas(program)
    if program.has_cpp:
        finish_linking(program)
    return program


def _file(program: Program, path: Path) -> File:
    try:
        real = path.resolve()
        if real not in program.files:
            text = re.sub(r"\r(?!\n)", "\n", real.read_bytes().decode("latin-1"))  # as compilers take it
            program.files[real] = File(real, os.path.normpath(path), text)
    except OSError as error:
        raise os_failure("read", path, error) from None
    return program.files[real]


def _as_argument(file: File) -> str:
    return f"./{file.label}" if file.label.startswith(("-", "@")) else file.label


def _compiler_errors(source: File, options: Options) -> list[Diagnostic]:
    openmp = ["-fopenmp"] if has_openmp() else []
    flags = [*language_flags(is_cpp=source.is_cpp), "-fsyntax-only", "-w", *openmp, *options.flags]
    command = [*require_cxx(), *flags, _as_argument(source)]
    in_english = {**os.environ, "LC_ALL": "C"}
    done = subprocess.run(
        command, capture_output=True, text=True, errors="replace", env=in_english, check=False
    )
    found = [
        Diagnostic("c", message, file=places[0].file, line=places[0].line)
        for places, message in compiler_errors(done.stderr)
    ]
    if done.returncode and not found:
        return [Diagnostic("c", done.stderr.strip(), file=source.label)]
    return found[:20]


def _parsed(source: File, options: Options) -> Translation:
    """Without -fopenmp, under which libclang hides the loops."""
    is_cpp = source.is_cpp
    flags = [*language_flags(is_cpp=is_cpp), "-w", *_LENIENT, *compiler_flags(is_cpp=is_cpp), *options.flags]
    translation, asked = Translation(_as_argument(source), flags, notes_skipped=True), set[str]()
    # An answer can bring in a header that has further questions.
    while more := asked_words(_asking_directives(source, translation)) - asked:
        asked |= more
        answers = answer_flags(asked, is_cpp=is_cpp)
        translation = Translation(_as_argument(source), [*flags, *answers], notes_skipped=True)
    return translation


def _asking_directives(source: File, translation: Translation) -> list[str]:
    headers = {header for _, header in translation.own_inclusions()}
    files = [replace(source), *(_file(Program(), Path(name)) for name in headers)]  # with nothing skipped
    if not any("__has_" in file.text for file in files):  # which saves splitting them into tokens twice
        return []
    return [directive.text for file in files for directive in file.directives]


def _read_translation(program: Program, source: File, translation: Translation) -> None:
    for complaint in translation.complaints():
        # clang trips over some of gcc's own headers, in parts that a program seldom needs.
        if complaint.is_fatal or (complaint.is_error and not complaint.is_in_system_header):
            message = f"the compiler accepts this, but libclang does not: {complaint.message}"
            raise failure("c", message, complaint.location.file or source.label, complaint.location.line)
    own = {_as_argument(source): source}
    for place, header in translation.own_inclusions():
        if outer := own.get(place.file):
            own[header] = included = _file(program, Path(header))
            included.is_included = True
            spelled = _HEADER_NAME.match(outer.text, place.offset)  # else a macro gives it
            name = Piece(spelled.start(1), spelled[1]) if spelled else Piece(place.offset, "")
            program.inclusions.append((outer, name, included))
    for start, end in translation.skipped():
        if own.get(start.file) is source:
            source.skipped.append((start.offset, end.offset))
    (CppReader if source.is_cpp else Reader)(translation, source, own, program.symbols).read()


def _link_functions(program: Program) -> None:
    for node, key in program.symbols.references:
        function = program.symbols.functions.get(key)
        if node.parent and node not in node.parent.children:
            node.parent.function = function
        elif function:
            node.function, function.is_addressed = function, True


def _note_changes(program: Program) -> None:
    for node in program.nodes():
        is_inner_array = node.type.kind == "array" and node.kind in ("member", "index")
        is_decayed = is_inner_array and node.parent and node.parent.kind != "index"
        if node.is_change or node.kind == "address" or is_decayed:
            variable = root_of(node if is_decayed else node.children[0]).variable
            if variable:
                variable.is_changed = True
                user = node.parent  # the C library keeps no pointer to a number
                is_library_call = user and user.kind == "call" and user.name and not user.function
                is_lent = user and is_library_call and user.type.is_number
                variable.is_addressed |= not (node.is_change or is_lent)


def _attach_pragmas(program: Program) -> None:
    words = {name: set(re.findall(r"\w+", " ".join(texts))) for name, texts in program.macros.items()}
    hiding = {"_Pragma"}
    while more := {name for name in words if hiding & words[name]} - hiding:
        hiding |= more
    macros = words.keys() - {node.variable.name for node in program.nodes() if node.variable}
    program.pragmas = {file: pragmas_of(file, hiding, macros) for file in program.files.values()}
    statements: dict[tuple[File, int], Node] = {}
    for function in program.functions:
        for node in function.nodes:
            statements.setdefault((node.file, node.start), node)
    for file, pragmas in program.pragmas.items():
        for pragma in pragmas:
            listed = " ".join(program.with_macros(" ".join(pragma.names("threadprivate"))))
            for name in re.findall(r"[\w:]+", listed):
                for variable in _lasting_variables(program, file, pragma.start, name):
                    variable.storage = "thread"
            following = file.tokens[file.token_index(pragma.start) :][: 200 if pragma.has("unknown") else 1]
            found = next(filter(None, (statements.get((file, token.start)) for token in following)), None)
            if found and not pragma.stands_alone:
                found.pragmas += (pragma,)
            _note_reads(program, file, pragma)


def _lasting_variables(program: Program, file: File, position: int, name: str) -> list[Variable]:
    """What a name means at a place between statements. A header's `static` is one in each source file."""
    for body in (function.body for function in program.functions if function.body.file is file):
        if body.start < position < file.statement_end(body.start):
            declared = (node for node in body.walk() if node.kind == "declare" and node.start < position)
            return [node.variable for node in declared if node.variable and node.variable.name == name][-1:]
    declared = (node for node in program.symbols.initializers if node.file is file)
    named = [node.variable for node in declared if node.variable and node.variable.name == name]
    return named or [variable for variable in program.symbols.variables.values() if variable.name == name]


def _note_reads(program: Program, file: File, pragma: Pragma) -> None:
    """By name, in the function where it stands."""
    texts = list(pragma.expressions)
    if pragma.has("unknown") and not texts:
        end = file.tokens[file.after_brackets(file.token_index(pragma.start) + 1) - 1].end
        texts = [file.text[pragma.start : end]]
    words = set(re.findall(r"\w+", " ".join(program.with_macros(" ".join(texts)))))
    in_file = (function for function in program.functions if function.body.file is file)
    earlier = [function for function in in_file if function.start < pragma.start]
    if words and earlier:
        for variable in max(earlier, key=lambda function: function.start).variables:
            variable.is_read_aside |= variable.name in words
