"""Makes variables in the device's memory references into it: see `include/emu/variables.h`."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from mdd_gpu.emulator import declarations
from mdd_gpu.emulator.declarations import Function, Variables
from mdd_gpu.emulator.preprocessed import Source

_SPACES = {"__managed__": "managed", "__constant__": "constant"}


def rewrite_variables(
    source: Source,
    found: Sequence[Variables],
    functions: Sequence[Function],
    unit: int,
    *,
    is_watched: bool,
    is_twin: bool,
) -> None:
    statics = (each for function in functions for each in _static_locals(source, function))
    rewriter = _Rewriter(source, functions, unit, is_twin)
    for variables in dict.fromkeys((*found, *statics)):
        if "__shared__" in variables.words:
            rewriter.shared(variables, is_for_each_core=not is_watched)
        else:
            rewriter.in_global_memory(variables)


def _static_locals(source: Source, function: Function) -> Iterator[Variables]:
    """In device code, they are in device memory."""
    if function.body is not None and function.is_device_only:
        for index in range(function.body, source.partner[function.body]):
            found = declarations.declaration_at(source, index) if source[index] == "static" else None
            if isinstance(found, Variables) and found.words.isdisjoint(("const", "constexpr")):
                yield found


class _Rewriter:
    def __init__(self, source: Source, functions: Sequence[Function], unit: int, is_twin: bool) -> None:
        self.source, self.unit, self.is_twin = source, unit, is_twin
        self.bodies = [(each.body, source.partner[each.body]) for each in functions if each.body is not None]
        self.declared_extern: set[str] = set()
        self.count = 0

    def shared(self, variables: Variables, *, is_for_each_core: bool) -> None:
        self.as_typedef(variables)
        maker = "dynamic_shared" if "extern" in variables.words else "shared"
        for name in (self.source[index] for index in variables.names):
            if is_for_each_core:
                self.refer_for_each_core(variables, name, f"::emu::{maker}<emu_{name}>")
            else:
                self.refer(variables, name, f"emu_{name}", f"{maker}<emu_{name}>", "")

    def refer_for_each_core(self, variables: Variables, name: str, maker: str) -> None:
        """One at file scope is placed when the program starts, for a twin may use it first."""
        tag, key = self.new_key(variables, name)
        first = "nullptr" if tag else f'::emu::address_of({maker}("{name}", {key}))'
        own = f'::emu::shared_of_core(emu_first_{name}, {maker}, "{name}", {key})'
        text = (
            f"{tag}static void *emu_first_{name} = {first}; static thread_local emu_{name} &{name} = {own};"
        )
        self.source.edit(variables.end, after=f" {text}")

    def new_key(self, variables: Variables, name: str) -> tuple[str, str]:
        """In a function it needs a tag declared, so that each instance of a template has its own."""
        self.count += 1
        if any(opening < variables.start < closing for opening, closing in self.bodies):
            return f"struct emu_tag_{name} {{}}; ", f"typeid(emu_tag_{name}).name()"
        return "", f'"{self.unit} {self.count}"'

    def in_global_memory(self, variables: Variables) -> None:
        """The declaration stays, under another name, and gives the variable its first value."""
        source = self.source
        names = [source[index] for index in variables.names]
        is_number = "*" not in variables.words and source[variables.names[0] + 1] != "["
        if "constexpr" in variables.words or ("const" in variables.words and is_number):
            return  # it may be needed in constant expressions
        if "extern" in variables.words:
            self.declared_extern.update(names)
            source.edit(variables.start, before=f"namespace emu_{variables.start} {{ ")
            self.as_typedef(variables)
            references = (f" extern emu_{variables.start}::emu_{name} &{name};" for name in names)
            source.edit(variables.end, after=" }" + "".join(references))
            return
        space = next((space for word, space in _SPACES.items() if word in variables.words), "device")
        source.edit(variables.start, before="" if "static" in variables.words else "static ")
        for index, name in zip(variables.names, names, strict=True):
            source.edit(index, f"emu_{name}")
            rest = f", ::emu::Space::{space}, emu_{name}"
            self.refer(variables, name, f"decltype(emu_{name})", "variable", rest)

    def refer(self, variables: Variables, name: str, of_type: str, maker: str, rest: str) -> None:
        """Declares the reference that takes the variable's name. `rest` are the maker's last arguments."""
        tag, key = self.new_key(variables, name)
        is_local = bool(tag)
        is_extern = name in self.declared_extern and not is_local
        if is_local and "__shared__" not in variables.words:  # the first block to come here places it
            tag += "::emu::take_turn(); "
        if is_local or not self.is_twin:
            linkage = "" if is_extern else "static "
            text = f'{tag}{linkage}{of_type} &{name} = ::emu::{maker}("{name}", {key}{rest});'
        elif is_extern:
            text = ""
        else:
            awaited = f"::emu::Awaited<{of_type}> emu_awaited_{name} __attribute__((init_priority(101)))"
            text = f"static {awaited} ({key}); static auto &[{name}] = emu_awaited_{name};"
        self.source.edit(variables.end, after=f" {text}")

    def as_typedef(self, variables: Variables) -> None:
        """`T a[4]` becomes `typedef T emu_a[4]`. The emulator aligns more strictly than attributes can."""
        source = self.source
        source.edit(variables.start, before="typedef ")
        for index in source.outermost(variables.start, variables.end):
            if source[index] in ("static", "extern"):
                source.edit(index, "")
            elif source[index] == source[index + 1] == "[":
                source.erase(index, source.after(index))
            elif source[index] in declarations.ATTRIBUTES:
                source.erase(index, source.after(index + 1))
        for index in variables.names:
            source.edit(index, f"emu_{source[index]}")
