"""Prepares library steps for the templates, and lists what they call."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import replace

from mdd_gpu.generate import context as view
from mdd_gpu.generate.launchers import LauncherSpeller, kernel_parameter, name_all, shared_scope
from mdd_gpu.generate.naming import identifier
from mdd_gpu.generate.opencl.translator import Translator
from mdd_gpu.generate.symbols import Symbols
from mdd_gpu.ir import host
from mdd_gpu.ops.library_steps import StepCode
from mdd_gpu.platforms.libraries import LIBRARIES


def _library(symbols: Symbols, name: str) -> view.Library | None:
    library = LIBRARIES[name]
    if not symbols.can_call(library):
        return None
    return view.Library(name, library.title, library.switch, library.header, library.is_header_only)


def _choices(launchers: Iterable[host.Launcher]) -> list[host.WithLibrary]:
    operations = host.walk(operation for launcher in launchers for operation in launcher.operations)
    return [operation for operation in operations if isinstance(operation, host.WithLibrary)]


def _count_starts(operations: Iterable[host.Operation]) -> int:
    return sum(isinstance(operation, host.Start) for operation in host.walk(operations))


def _always_used(operations: Iterable[host.Operation]) -> set[str]:
    """The names that are used whichever libraries the project has."""
    used: set[str] = set()
    for operation in operations:
        inner = [_always_used(block) for block in host.blocks_of(operation)]
        used.update(
            (variable.name for variable in host.used_by(operation)), set.intersection(*inner) if inner else ()
        )
    return used


def build_library_step(
    symbols: Symbols, launcher: host.Launcher, code: StepCode, translator: Translator | None
) -> view.LibraryStep:
    kernel = code.kernel
    functions: dict[str, str] = {
        function.role: (translator or symbols).function(function) for function in kernel.functions
    }
    stem = identifier(symbols.stem_of(kernel), "my")
    kernels = {
        entry: symbols.cpp.take("_".join(filter(None, [stem, entry, "kernel"]))) for entry in launcher.entries
    }
    name = symbols.private(f"launch_{stem}")
    names = name_all(launcher, shared_scope(symbols, launcher, kernels.values()))
    speller = LauncherSpeller(
        symbols, launcher, names, kernels, lambda taken: kernel_parameter(symbols, taken, {})
    )
    starts = _count_starts(launcher.operations)
    replacing = [choice for choice in _choices([launcher]) if _count_starts(choice.otherwise) == starts]
    built, used = speller.build(name), _always_used(launcher.operations)
    pairs = zip(built.parameters, launcher.parameters, strict=True)
    parameters = tuple(replace(spelled, is_used=taken.name in used) for spelled, taken in pairs)
    return view.LibraryStep(
        key=kernel.key,
        label=launcher.label,
        doc=kernel.doc,
        kind=kernel.template,
        functions=functions,
        types={role: symbols.type(of) for role, of in code.types.items()},
        options=code.options,
        library=_library(symbols, replacing[0].library) if replacing else None,
        launcher=replace(built, parameters=parameters),
    )


def libraries_of(symbols: Symbols, launchers: Iterable[host.Launcher]) -> tuple[view.Library, ...]:
    names = sorted({choice.library for choice in _choices(launchers)})
    return tuple(filter(None, (_library(symbols, name) for name in names)))


def modules_of(symbols: Symbols, launchers: Iterable[host.Launcher]) -> dict[str, view.Library | None]:
    def invoked(
        operations: Iterable[host.Operation], needed: view.Library | None
    ) -> Iterator[tuple[str, view.Library | None]]:
        for operation in operations:
            if isinstance(operation, host.Invoke):
                yield operation.module, needed
            elif isinstance(operation, host.WithLibrary):
                if library := _library(symbols, operation.library):
                    yield from invoked(operation.body, library)
                yield from invoked(operation.otherwise, needed)
            else:
                for block in host.blocks_of(operation):
                    yield from invoked(block, needed)

    found = dict(pair for launcher in launchers for pair in invoked(launcher.operations, None))
    return {module: found[module] for module in sorted(found)}
