"""The whole way from CUDA files to a model, and the report of what is drawn and what is not."""

from __future__ import annotations

import re
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

from mdd_gpu import metamodel as mm
from mdd_gpu.cfront.cuda_files import CudaFile, is_kernel, reached_from
from mdd_gpu.cfront.headers import system_includes
from mdd_gpu.cfront.syntax import Location, Syntax
from mdd_gpu.checks import check
from mdd_gpu.checks.names import usable_name
from mdd_gpu.importer import report
from mdd_gpu.importer.cuda import sketch
from mdd_gpu.importer.cuda.building import RoutineBuilder
from mdd_gpu.importer.cuda.calls import is_launch
from mdd_gpu.importer.cuda.files import Gathered, gather
from mdd_gpu.importer.cuda.kernels import UnlaunchedKernel
from mdd_gpu.importer.cuda.model_types import ModelTypes
from mdd_gpu.importer.cuda.sketch import Array, Local, UndrawableError
from mdd_gpu.importer.cuda.walking import sketch_of
from mdd_gpu.importer.imported import Imported
from mdd_gpu.importer.source.sources import Options
from mdd_gpu.model import loading, saving
from mdd_gpu.model.own_files import CUDA_SUFFIXES, inclusions
from mdd_gpu.model.tree import keys, lineage
from mdd_gpu.model.usage import texts
from mdd_gpu.ops.own_code.signatures import read
from mdd_gpu.platforms.libraries import NVIDIAS
from mdd_gpu.support.diagnostics import Diagnostic, failure
from mdd_gpu.support.naming import unique_name


def import_cuda(paths: Sequence[Path], options: Options) -> Imported:
    if not system_includes():
        raise failure("missing-tool", "reading a CUDA file needs the system's headers; install g++ or clang")
    gathered = gather(paths, options)
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch).resolve()
        for name, content in gathered.contents.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(content)
        importer = _Importer(paths[0].stem, folder, gathered)
        importer.run()
    if not any(
        entry.verdict == "kernel" or not entry.reason.startswith("main:") for entry in importer.entries
    ):
        cause = importer.first_error or "it defines no __global__ function"
        raise failure("bad-input", f"there is nothing to import: {cause}", paths[0])
    model = Path(paths[0].stem + loading.SUFFIX)
    entries = sorted(importer.entries, key=lambda entry: (entry.file, entry.line))
    shown = {
        importer.label(name): content.decode("utf-8-sig", errors="replace")
        for name, content in gathered.contents.items()
    }
    found = report.Report(entries, {e.file: shown[e.file] for e in entries}, importer.summary())
    files = {Path(name): content for name, content in gathered.contents.items()}
    files |= {model: saving.dumps(importer.application), report.path_beside(model): report.dumps(found)}
    return Imported(
        model, files, found, [], list(gathered.originals.values()), bool(importer.application.routines)
    )


def _share_macros(folder: Path, sources: Sequence[str]) -> bool:
    """Whether one file's macro is a word of a later one, which would then mean something else."""
    defined: set[bytes] = set()
    for source in sources:
        content = (folder / source).read_bytes()
        own = set(re.findall(rb"#[ \t]*define[ \t]+(\w+)", content))
        if not defined.isdisjoint(re.findall(rb"\w+", content)):
            return True
        defined |= own
    return False


def _roots(file: CudaFile) -> list[Syntax]:
    """main, or else the host functions that start kernels and that no other one calls."""
    defined = [
        function
        for function in file.declarations
        if function.kind == "FUNCTION_DECL"
        and function.children
        and function.children[-1].kind == "COMPOUND_STMT"
        if not is_kernel(function) and any(map(is_launch, reached_from(function)))
    ]
    called = {node.name for function in defined for node in function.walk() if node.kind == "CALL_EXPR"}
    return [f for f in defined if f.name == "main"] or [f for f in defined if f.name not in called]


class _Importer:
    def __init__(self, name: str, folder: Path, gathered: Gathered) -> None:
        self.folder, self.gathered, self.types = folder, gathered, ModelTypes()
        self.application = mm.Application(name=name)
        self.document = loading.Document(self.application, folder / f"{name}{loading.SUFFIX}")
        self.entries: list[report.Loop] = []
        self.first_error = ""

    def label(self, name: str) -> str:
        original = self.gathered.originals.get(name, Path(name))
        return str(original.relative_to(Path.cwd()) if original.is_relative_to(Path.cwd()) else original)

    def note(self, place: Location, verdict: str, reason: str, routine: str = "") -> None:
        path = Path(place.file)
        name = (
            path.relative_to(self.folder).as_posix()
            if path.is_relative_to(self.folder)
            else self.gathered.sources[0]
        )
        entry = report.Loop(self.label(name), place.line, verdict, reason, routine=routine)
        self.entries += [] if entry in self.entries else [entry]

    def joined(self, sources: list[str]) -> list[str]:
        """A file that includes them all, so that calls between them are drawn; unless names clash."""
        if len(sources) < 2:
            return sources
        name = (
            unique_name(
                f"{usable_name(self.application.name)}_together",
                [Path(n).stem for n in self.gathered.contents],
            )
            + ".cu"
        )
        content = "".join(f'#include "{source}"\n' for source in sources).encode()
        (self.folder / name).write_bytes(content)
        if len(read(self.folder, name).errors) > sum(
            len(read(self.folder, s).errors) for s in sources
        ) or _share_macros(self.folder, sources):
            return sources
        self.gathered.contents[name] = content
        return [name]

    def run(self) -> None:
        sources = [name for name in self.gathered.sources if name.endswith(CUDA_SUFFIXES)]
        application = self.application
        application.hostSources.extend([name for name in self.gathered.sources if name not in sources])
        sources = self.joined(sources)
        if len(sources) > 1:  # they may call each other
            application.deviceSources.extend([name for name in sources if name.endswith(".cu")])
        headers = {header for name in self.gathered.contents for header, _ in inclusions(self.folder / name)}
        application.links.extend([name for name, header in NVIDIAS.items() if header in headers])
        for source in sources:
            file = read(self.folder, source)
            for error in file.errors[:1]:
                self.first_error = self.first_error or f"line {error.location.line}: {error.message}"
            launched: dict[tuple[str, int], list[mm.Kernel]] = {}
            for function in _roots(file):
                self.add_routine(file, source, function, launched)
            for main in (f for f in file.declarations if f.name == "main" and f not in _roots(file)):
                self.note(main.location, "not drawn", "main: it starts no kernel of its own file")
            for function in file.kernels:
                self.add_kernel(file, source, function, launched.get(_place(function), []))
        self.set_structs()

    def set_structs(self) -> None:
        """Those that are in use."""
        application = self.application
        for struct in list(application.structs):
            application.structs.remove(struct)
        used = {getattr(owner, name) for owner, name in texts(application, "TypeName")}
        for struct in reversed(self.types.structs()):
            if struct.name in used:
                application.structs.insert(0, struct)
                used.update(field.type for field in struct.fields)

    def vetted(self) -> Iterator[tuple[Diagnostic, list[mm.Element]]]:
        """What the model's checks find, each with its element and those around that."""
        self.set_structs()
        elements = {key: element for element, key in keys(self.application).items()}
        for found in check(self.document).diagnostics:
            yield found, list(lineage(elements[found.element]))

    def add_kernel(self, file: CudaFile, source: str, function: Syntax, made: list[mm.Kernel]) -> None:
        for wanted in [] if made else _instances(file, function) or [function]:
            try:
                made.append(self.unlaunched(file, source, wanted))
            except UndrawableError as error:
                self.note(error.place, "not drawn", f"the kernel {function.name}: {error}")
        for kernel in made:
            assert isinstance(kernel, mm.External)
            kernel.function = "" if kernel.function == kernel.name else kernel.function
            ports = ", ".join(f"{port.direction.name} {port.name}" for port in kernel.ports)
            self.note(function.location, "kernel", f"{kernel.name}({ports})")

    def unlaunched(self, file: CudaFile, source: str, function: Syntax) -> mm.Kernel:
        kernel = UnlaunchedKernel(file, self.types, function, source).build()
        kernel.name = unique_name(kernel.name, [other.name for other in self.application.kernels])
        self.application.kernels.append(kernel)
        for found, around in self.vetted():
            if found.severity == "error" and kernel in around:
                self.application.kernels.remove(kernel)
                raise UndrawableError(function, found.message.partition(": ")[2])
        return kernel

    def add_routine(
        self, file: CudaFile, source: str, function: Syntax, launched: dict[tuple[str, int], list[mm.Kernel]]
    ) -> None:
        known = list(self.application.kernels)
        try:
            builder, found = self.drawn(sketch_of(file, self.types, function), source, known)
        except UndrawableError as error:
            self.take_back(known)
            self.note(error.place, "not drawn", f"{function.name}: {error}")
            return
        routine = builder.routine
        self.note(function.location, "routine", f"{function.name} is drawn as {routine.name}", routine.name)
        for step, origin in builder.origins.items():
            if isinstance(step, mm.Launch) and isinstance(origin, sketch.Launch) and step.kernel:
                kernels = launched.setdefault(_place(origin.function), [])
                kernels += [] if step.kernel in kernels else [step.kernel]
            elif isinstance(step, mm.DeviceTask):
                self.note(origin.node.location, "device task", f"{step.name} stays C++", routine.name)
        for diagnostic, around in found:
            if diagnostic.code == "needless-copy" and (copy := builder.origins.get(around[0])):
                self.note(
                    copy.node.location, "needless copy", diagnostic.message.partition(": ")[2], routine.name
                )

    def take_back(self, known: list[mm.Kernel], routine: mm.Routine | None = None) -> None:
        if routine:
            self.application.routines.remove(routine)
        for kernel in [kernel for kernel in self.application.kernels if kernel not in known]:
            self.application.kernels.remove(kernel)

    def drawn(
        self, drawing: sketch.Sketch, source: str, known: list[mm.Kernel]
    ) -> tuple[RoutineBuilder, list[tuple[Diagnostic, list[mm.Element]]]]:
        """Where the host code uses one side of a pair while the other is newer, the two stay apart.

        What may be read before it is written, as when a function gets it to fill, starts as zeros.
        """
        apart, zeroed = set[Array](), set[Array | Local]()
        while True:
            builder = RoutineBuilder(self.application, drawing, source, apart, zeroed)
            self.application.routines.append(builder.build())
            found = list(self.vetted())
            if not (errors := [(error, around) for error, around in found if error.severity == "error"]):
                return builder, found
            self.take_back(known, builder.routine)
            blamed = {
                code: {
                    holder
                    for error, _ in errors
                    for holder, buffer in builder.buffers.items()
                    if error.code == code and f"'{buffer.name}'" in error.message
                }
                for code in ("read-before-write", "stale-copy")
            }
            unset, stale = (
                blamed["read-before-write"] - zeroed,
                {h for h in builder.pairs if h in blamed["stale-copy"]},
            )
            if not (unset or stale):
                error, around = errors[0]
                origin = next(filter(None, map(builder.origins.get, around)), None)
                raise UndrawableError(origin.node if origin else drawing.function, error.message)
            zeroed |= unset
            apart |= set() if unset else stale

    def summary(self) -> str:
        verdicts = [entry.verdict for entry in self.entries]
        counts = {word: verdicts.count(word) for word in ("kernel", "routine", "needless copy")}
        parts = [
            f"{n} {word if n == 1 else word.replace('copy', 'copie') + 's'}"
            for word, n in counts.items()
            if n or word != "needless copy"
        ]
        missing = verdicts.count("not drawn")
        return ", ".join(parts) + (f"; {missing} not drawn" if missing else "")


def _place(function: Syntax) -> tuple[str, int]:
    """The same for a template and its instances."""
    place = (function.definition or function).location
    return place.file, place.line


def _instances(file: CudaFile, template: Syntax) -> list[Syntax]:
    """Those that the file's host functions start."""
    callers = (function for function in file.declarations if function.kind == "FUNCTION_DECL")
    nodes = (
        (node for function in callers for node in reached_from(function))
        if template.kind != "FUNCTION_DECL"
        else ()
    )
    started = (node.target for node in nodes if is_launch(node) and node.target)
    return list(
        {kernel.identity: kernel for kernel in started if _place(kernel) == _place(template)}.values()
    )
