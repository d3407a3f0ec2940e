"""Prepares kernels and their launchers for the templates."""

from __future__ import annotations

import math
from dataclasses import replace

from mdd_gpu.cfront.library import ABOUT_THREADS, SYNCHRONIZING
from mdd_gpu.generate import context as view
from mdd_gpu.generate.languages import Cpp
from mdd_gpu.generate.naming import identifier
from mdd_gpu.generate.symbols import Symbols, words_in
from mdd_gpu.ir import expressions as ex
from mdd_gpu.ir import program as ir
from mdd_gpu.ir import spelling
from mdd_gpu.ir.plan import KernelUse
from mdd_gpu.ir.program import fixed_shared_bytes
from mdd_gpu.ir.types import INT64, SCALARS


def _is_plain(expression: ex.Expr) -> bool:
    """Whether device code can spell it with operators alone."""
    if not isinstance(expression, ex.Operation):
        return isinstance(expression, ex.Name | ex.Literal)
    if expression.operator in ("/", "%") and not isinstance(expression.operands[1], ex.Literal):
        return False
    return expression.operator in ("+", "-", "*", "/", "%") and all(map(_is_plain, expression.operands))


class KernelBuilder:
    def __init__(self, symbols: Symbols, use: KernelUse) -> None:
        self.symbols = symbols
        self.kernel = kernel = use.kernel
        self.constants = dict(use.constants)
        self.facts = symbols.program.facts_of(kernel)
        self.library = symbols.program.library_of(kernel)
        self.knows_threads = not kernel.guard or bool(kernel.shared or ABOUT_THREADS & self.library)
        self.ports = [port for port in kernel.ports if port not in self.constants]
        declared = {each.name for each in (*kernel.ports, *kernel.parameters, *kernel.shared)}
        self.locals = symbols.locals(Cpp, declared | {*kernel.indices} | words_in(kernel.body))
        self.used = set(self.facts.used)
        own = symbols.stem_of(kernel)
        stem = identifier("_".join([own, *(buffer.name for buffer in self.constants.values())]), "my")
        self.name = symbols.cpp.take(f"{own}_kernel", f"{stem}_kernel")
        self.launcher_name = symbols.private(f"launch_{own}", f"launch_{stem}")
        self.host_locals = symbols.locals(symbols.language, {self.name})
        self.host_names = {
            each.name: self.host_locals.take(each.name) for each in (*self.ports, *kernel.parameters)
        }
        self.host = symbols.language(self.host_names)
        # The kernel's parameters beyond the model's, and the value that the launcher passes for each.
        self.extras: list[tuple[view.Variable, str]] = []

    def on_device(self, expression: ex.Expr, name: str) -> str:
        """An extent inside the kernel. The launcher works out any but the simplest, and passes it."""
        if _is_plain(expression):
            self.used.update(each.name for each in ex.names_in(expression))
            return Cpp().extent(expression)
        variable = self.symbols.scalar(self.locals.take(name), INT64)
        self.extras.append((variable, self.host.extent(expression)))
        return variable.name

    def build(self) -> view.Kernel:
        kernel = self.kernel
        in_parts = len(kernel.range) > 1 and self.symbols.platform.limits_grids
        rebases_grid_size = in_parts and "gridDim" in self.facts.library
        has_one_grid = (
            self.symbols.language is Cpp and not in_parts
        )  # Python launchers always loop over parts
        block, grid = (
            self.host_locals.take("index" if self.symbols.platform.runs_on_host else "block"),
            self.host_locals.take("grid" if has_one_grid else "part"),
        )
        axes = [self.axis(position, grid, rebases_grid_size) for position in range(len(kernel.range))]
        shared_memory = self.locals.take("shared_memory")
        dynamic = self.dynamic_shared(shared_memory)
        own = [self.port(port) for port in self.ports] + [
            self.symbols.scalar(each.name, each.type, used=each.name in self.used)
            for each in kernel.parameters
        ]
        needed_on_host = [self.symbols.pointer(self.host_names[p.name], p, ir.DEVICE) for p in self.ports]
        needed_on_host += [self.symbols.scalar(self.host_names[p.name], p.type) for p in kernel.parameters]
        launcher = view.Launcher(
            self.launcher_name,
            tuple(needed_on_host),
            (*(each.name for each in needed_on_host), *(value for _, value in self.extras)),
            block,
            grid,
            self.host_locals.take("shared_bytes"),
        )
        return view.Kernel(
            key=kernel.key,
            label=kernel.name,
            name=self.name,
            doc=kernel.doc,
            parameters=(*own, *(variable for variable, _ in self.extras)),
            axes=tuple(axes),
            guards=tuple(axes[position] for position in kernel.guarded_axes),
            block_threads=math.prod(kernel.block),
            rebases_block_index=in_parts and "blockIdx" in self.facts.library,
            rebases_grid_size=rebases_grid_size,
            constants=tuple(
                view.ConstantPort(port.name, self.symbols.constants[buffer], port.name in self.used)
                for port, buffer in self.constants.items()
            ),
            static_shared=tuple(self.static_shared(each) for each in kernel.shared if each.constant_bytes),
            dynamic_shared=dynamic,
            fixed_shared_bytes=fixed_shared_bytes(self.symbols.program, kernel),
            shared_memory=shared_memory,
            body=self.symbols.code(kernel, "body", kernel.body),
            launcher=launcher,
            knows_threads=self.knows_threads,
            cooperates=not SYNCHRONIZING.isdisjoint(self.library),
        )

    def port(self, port: ir.Port) -> view.Variable:
        variable = self.symbols.pointer(port.name, port, ir.DEVICE, used=port.name in self.used)
        if port.writes:  # threads may talk through these, which __restrict__ would let the compiler ignore
            return variable
        return replace(variable, declaration=spelling.pointer(port, f"__restrict__ {port.name}"))

    def axis(self, position: int, part: str, rebases_grid_size: bool) -> view.Axis:
        kernel = self.kernel
        letter = "xyz"[len(kernel.range) - 1 - position]
        index, extent = kernel.indices[position], kernel.range[position]
        guarded = position in kernel.guarded_axes and (
            not self.symbols.platform.runs_on_host or self.knows_threads
        )
        inside = (
            self.on_device(extent, f"{index}_end") if guarded or (rebases_grid_size and letter != "x") else ""
        )
        first_block = ""
        if letter != "x" and self.symbols.platform.limits_grids:
            first_block = self.locals.take(f"first_block_{letter}")
            self.extras.append(
                (self.symbols.scalar(first_block, SCALARS["uint32"]), f"{part}.first_{letter}")
            )
        used = guarded or index in self.facts.used
        return view.Axis(
            letter, index, used, kernel.block[position], inside, self.host.extent(extent), first_block
        )

    def static_shared(self, array: ir.Array) -> view.Shared:
        shape = [int(ex.evaluate(extent, {})) for extent in array.shape]
        declaration = spelling.array(array.type, array.name, shape)
        return view.Shared(
            array.name, array.doc, self.symbols.type(array.type), array.name in self.used, declaration
        )

    def dynamic_shared(self, start: str) -> tuple[view.Shared, ...]:
        """Laid out by falling alignment, so that none needs padding."""
        arrays = [array for array in self.kernel.shared if array.constant_bytes is None]
        arrays.sort(key=lambda array: -array.type.alignment)
        laid_out = []
        for array in arrays:
            is_last = array is arrays[-1]
            shape = tuple(map(self.host.extent, array.shape))
            used = array.name in self.used or not is_last
            laid_out.append(
                view.Shared(array.name, array.doc, self.symbols.type(array.type), used, "", start, shape)
            )
            if not is_last:
                length = self.on_device(ex.product(array.shape), f"{array.name}_length")
                start = f"{array.name} + {length}" if length.isidentifier() else f"{array.name} + ({length})"
        return tuple(laid_out)
