"""Resolves an external kernel: its launch shape, and its call of the function in the user's file."""

from __future__ import annotations

import math
from dataclasses import replace
from typing import TYPE_CHECKING

from mdd_gpu import metamodel as mm
from mdd_gpu.cfront.cuda_files import CudaFile, attributes, body_of, qualified_name, reached_from
from mdd_gpu.cfront.effects import Effects, Uses
from mdd_gpu.cfront.layouts import innermost
from mdd_gpu.cfront.syntax import Syntax
from mdd_gpu.ir import expressions as ex
from mdd_gpu.ir import program as ir
from mdd_gpu.ir import spelling
from mdd_gpu.ir.types import INT64, TYPES, UNKNOWN
from mdd_gpu.ops.launchers import ONE, formula
from mdd_gpu.ops.own_code import signatures
from mdd_gpu.ops.own_code.arguments import Matcher, ports_in
from mdd_gpu.ops.own_code.external import External, Passed, Pointer
from mdd_gpu.ops.own_code.signatures import MismatchError
from mdd_gpu.support.diagnostics import Fix

if TYPE_CHECKING:
    from mdd_gpu.checks.kernels import KernelResolver

Extents = tuple[ex.Expr, ...]
_MOST_THREADS = 1024  # in a block


def resolve_external(resolver: KernelResolver, element: mm.External) -> External:
    ports, scope = tuple(resolver.ports.values()), ir.scope_of(resolver.parameters)
    threads, blocks, block = _launch_shape(resolver, element)
    has_shared = element.sharedBytes.strip()
    kernel = External(
        *resolver.part,
        ports=ports,
        parameters=resolver.parameters,
        includes=(ir.Include(element.source.strip(), is_own=True),),
        function="",
        range=threads,
        blocks=blocks,
        block=block,
        shared_bytes=resolver.values.expression(element, "sharedBytes", scope, INT64) if has_shared else None,
        arguments=(),
        variables=(),
        is_overloaded=False,
        choices=resolver.choices,
    )
    has_bad_type = UNKNOWN in (*(port.type for port in ports), *(p.type for p in resolver.parameters))
    if not element.source.strip():
        resolver.report.add(element, "incomplete", "it needs the CUDA file that defines it", feature="source")
    elif resolver.own_file("source") and not has_bad_type:
        try:
            return _Caller(resolver, element, kernel).resolve()
        except MismatchError as error:
            is_bare = not (error.feature or ports or resolver.parameters)
            fix = Fix("Take them from the function", "signature", kernel.key) if is_bare else None
            chosen = f" (with {resolver.choices})" if str(resolver.choices) else ""
            resolver.report.add(element, "signature", f"{error}{chosen}", feature=error.feature, fix=fix)
    return kernel


def _launch_shape(resolver: KernelResolver, element: mm.External) -> tuple[Extents, Extents, Extents]:
    """Only the user knows how the function finds its elements, so nothing has a default."""
    scope = ir.scope_of(resolver.parameters)
    threads, grid = (resolver.values.extents(element, feature, scope) for feature in ("range", "grid"))
    block = resolver.values.extents(element, "block", scope, least=1)
    size = math.prod(int(extent.value) for extent in block if isinstance(extent, ex.Literal))
    problem = None
    if bool(threads) == bool(grid):
        problem = "range", "it needs either a range of threads or a grid of blocks"
    elif not block:
        problem = "block", "it needs a block, as in block(256)"
    elif max(map(len, (threads, grid, block))) > 3:
        problem = "block", "a grid and a block have at most three axes"
    elif threads and len(threads) != len(block):
        problem = (
            "block",
            f"its block and its range must have as many axes, but have {len(block)} and {len(threads)}",
        )
    elif size > _MOST_THREADS:
        problem = "block", f"its block has {size:,} threads, and can have {_MOST_THREADS:,}"
    if problem:
        resolver.report.add(element, "launch-shape", problem[1], feature=problem[0])
    if problem or not ex.is_valid(*threads, *grid, *block):
        return (ex.INVALID,), (ex.INVALID,), (ex.INVALID,)
    if threads:
        return (
            threads,
            tuple(formula("ceil_div(a, b)", a=a, b=b) for a, b in zip(threads, block, strict=True)),
            block,
        )
    grid, block = ((ONE,) * (len(other) - len(own)) + own for own, other in ((grid, block), (block, grid)))
    return tuple(formula("a * b", a=a, b=b) for a, b in zip(grid, block, strict=True)), grid, block


class _Caller:
    def __init__(self, resolver: KernelResolver, element: mm.External, kernel: External) -> None:
        self.report, self.values, self.element, self.kernel = (
            resolver.report,
            resolver.values,
            element,
            kernel,
        )
        self.folder, self.source = self.report.document_of(element).folder, element.source.strip()
        scope = self.values.with_constants(ir.scope_of(kernel.parameters))
        self.matcher = Matcher(kernel.ports, scope, element.arguments)

    def resolve(self) -> External:
        meanings = {name: scalar.c for name, scalar in TYPES.items() if not scalar.lane}
        meanings |= {name: spelling.literal(constant) for name, constant in self.values.constants.items()}
        meanings |= {name: chosen.c for name, chosen in self.kernel.choices.types}
        named = signatures.parse_name(self.element.function.strip() or self.element.name, meanings)
        file = signatures.read(self.folder, self.source)
        overloads, fitting, mismatches = signatures.candidates(file, named.name), [], []
        for candidate in overloads:
            try:
                fitting.append(self.call_of(file, candidate, named))
            except MismatchError as error:
                mismatches.append(error)
        if not fitting:
            raise mismatches[0]
        if len(fitting) > 1:
            lines = " and ".join(str(function.location.line) for _, function, _ in fitting)
            raise MismatchError(
                f"it fits the overloads at lines {lines} of {self.source}; rename one", "function"
            )
        spelled, function, arguments = fitting[0]
        variables = self.variables(file, arguments)
        self.check_body(function, arguments, is_whole=not file.has_unread_device_code)
        return replace(
            self.kernel,
            function=spelled,
            arguments=arguments,
            variables=variables,
            is_overloaded=len(overloads) > 1,
            declaration=None if file.has_unread_device_code else function.definition or function,
        )

    def call_of(
        self, file: CudaFile, function: Syntax, named: signatures.Named
    ) -> tuple[str, Syntax, tuple[Passed, ...]]:
        spelled, body = qualified_name(function), body_of(function)
        for error in file.errors_in(function):
            if body and error.location.offset < body.start.offset:
                raise MismatchError(f"{self.source}:{error.location.line}: {error.message}", "source")
        if function.kind == "FUNCTION_TEMPLATE":
            deduced = self.matcher.deduced(function)
            spelled, function = signatures.instance(self.folder, self.source, function, named, deduced)
        elif named.template_arguments:
            raise MismatchError(f"'{named.name}' is no template", "function")
        return spelled, function, self.matcher.match(function)

    def variables(self, file: CudaFile, arguments: tuple[Passed, ...]) -> tuple[tuple[ir.Port, str], ...]:
        """A port that is no argument is copied to and from the file's variable of its name."""
        found, passed = [], set(ports_in(arguments))
        for port in (port for port in self.kernel.ports if port not in passed):
            if not (variable := file.variables.get(port.name)):
                raise MismatchError(
                    f"the port '{port.name}' is neither an argument nor a variable of the file"
                )
            self.matcher.check_elements(variable, variable.type, port)
            if innermost(variable.type).is_const or variable.type.is_const:
                raise MismatchError(f"'{port.name}' is const in {self.source}, so it needs no port")
            if (port.constant_bytes or 0) > variable.type.size:
                message = f"'{port.name}' has {variable.type.size:,} bytes in {self.source}"
                raise MismatchError(f"{message}, but the port has {port.constant_bytes:,}")
            found.append((port, qualified_name(variable)))
        return tuple(found)

    def check_body(self, function: Syntax, arguments: tuple[Passed, ...], *, is_whole: bool) -> None:
        if not (body := body_of(function)):
            return
        uses, effects = Uses([body]), dict[ir.Port, list[Effects]]()
        for taken, given in zip((function.definition or function).arguments, arguments, strict=True):
            if isinstance(given, Pointer) and given.port:
                effects.setdefault(given.port, []).append(uses.through(taken))
        for port, found in effects.items():
            if not port.writes and (line := next((each.written_at for each in found if each.writes), 0)):
                message = f"{self.source}:{line} writes to '{port.name}', which is an in port"
                fix = self.report.setting(port.key, "direction", "inout", f"Make {port.name} inout")
                self.report.add(port.key, "write-to-input", message, fix=fix)
            elif is_whole and not port.reads and not any(each.may_write for each in found):
                self.report.add(
                    port.key, "never-written", "the function never writes this out port", severity="warning"
                )
        if self.kernel.shared_bytes is None and (array := dynamic_shared(body)):
            raise MismatchError(
                f"the function has the extern __shared__ array '{array.name}'; set shared_bytes",
                "sharedBytes",
            )


def dynamic_shared(body: Syntax) -> Syntax | None:
    names = (node.target for node in reached_from(body) if node.kind == "DECL_REF_EXPR" and node.target)
    arrays = (found for found in names if found.kind == "VAR_DECL" and found.storage_class == "extern")
    return next((found for found in arrays if "CUDASHARED_ATTR" in attributes(found)), None)
