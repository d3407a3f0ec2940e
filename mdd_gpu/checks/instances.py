"""Makes a copy of each generic kernel and function for each distinct way that it is used."""

from __future__ import annotations

from collections.abc import Iterable, Mapping

from mdd_gpu import metamodel as mm
from mdd_gpu.cfront.callees import instantiate
from mdd_gpu.checks.functions import resolve_function, result_type, type_parameters
from mdd_gpu.checks.inference import Inference
from mdd_gpu.checks.kernels import awaits_rank, chosen_rank, port_ranks, resolve_kernel
from mdd_gpu.checks.values import Values
from mdd_gpu.ir import program as ir
from mdd_gpu.ir.types import UNKNOWN, Type, type_variable
from mdd_gpu.model.tree import describe
from mdd_gpu.support.diagnostics import Fix
from mdd_gpu.support.lexer import split_names

Plugged = tuple[tuple[str, ir.Function], ...]


def is_generic(element: mm.Definition) -> bool:
    return bool(type_parameters(element) or element.functionPorts)


def _words(parameters: Iterable[Type], returns: Type | None) -> str:
    return f"({', '.join(of.name for of in parameters)}) → {returns.name if returns else 'nothing'}"


class Instances:
    def __init__(self, values: Values) -> None:
        self.values = values
        self.report = values.report
        self.application = application = values.report.document.application
        self.declared = {function: resolve_function(values, function) for function in application.functions}
        plain = (function for element, function in self.declared.items() if not is_generic(element))
        self._functions = {function.identity: function for function in plain}
        self._kernels: dict[mm.Kernel, dict[ir.Choices, ir.Kernel | None]] = {
            kernel: {} for kernel in application.kernels
        }
        self._signatures = {
            port: self._signature(generic, port)
            for generic in (*application.functions, *application.kernels)
            for port in generic.functionPorts
        }

    def callable_templates(self) -> tuple[ir.Function, ...]:
        without_ports = (function for element, function in self.declared.items() if not element.functionPorts)
        return tuple(function for function in without_ports if function.choices.types)

    def all_kernels(self) -> tuple[ir.Kernel, ...]:
        return tuple(kernel for uses in self._kernels.values() for kernel in uses.values() if kernel)

    def all_functions(self) -> tuple[ir.Function, ...]:
        of_kernels = (function for kernel in self.all_kernels() for function in kernel.functions)
        return (*self._functions.values(), *of_kernels)

    def add_unlaunched(self) -> None:
        """They are checked too, unless only a use could say what their types or axes are."""
        for kernel, uses in self._kernels.items():
            if not uses and not is_generic(kernel) and not awaits_rank(kernel):
                self._kernel(kernel, ir.Choices(rank=chosen_rank(kernel, {})))

    def launched(
        self, step: mm.Launch, kernel: mm.Kernel, buffers: Mapping[mm.Buffer, ir.Buffer]
    ) -> ir.Kernel | None:
        """None if the step has an error that leaves no kernel to check it against."""
        bound = {
            binding.port: buffers[binding.buffer]
            for binding in step.bindings
            if binding.buffer and binding.buffer in buffers
        }
        connected = {port: bound[port] for port in kernel.ports if port in bound}
        inference = Inference(self.report, kernel)
        for port, buffer in connected.items():
            if port.type.strip() in inference.names:
                inference.learn(
                    port.type.strip(), buffer.type, f"buffer '{buffer.name}' at port '{port.name}'", step
                )
        plugged = self._plugged(step, inference)
        if plugged is None or inference.failed:
            return None
        types = inference.chosen(step, is_connected=len(connected) == len(kernel.ports))
        ranks = chosen_rank(kernel, connected), port_ranks(kernel, connected)
        return self._kernel(kernel, ir.Choices(types, plugged, *ranks))

    def _kernel(self, kernel: mm.Kernel, choices: ir.Choices) -> ir.Kernel | None:
        uses = self._kernels[kernel]
        if choices not in uses:
            with self.values.choosing(choices.types):
                uses[choices] = resolve_kernel(self.values, kernel, choices)
        return uses[choices]

    def _signature(self, generic: mm.Definition, port: mm.FunctionPort) -> tuple[list[Type], Type | None]:
        with self.values.choosing((name, type_variable(name)) for name in type_parameters(generic)):
            takes = [self.values.type(port, "takes", name) for name in split_names(port.takes)]
            return takes, result_type(self.values, port)

    def _plugged(self, holder: mm.Launch | mm.Plug, inference: Inference) -> Plugged | None:
        """The function for each port of the definition that `inference` is about. None after an error."""
        ports = list(inference.generic.functionPorts)
        plugs: dict[mm.FunctionPort, mm.Plug] = {}
        for plug in holder.plugs:
            removal = Fix("Remove it", "delete", self.report.keys[plug])
            if plug.port is None:
                self.report.missing_reference(plug, "port", removal)
            elif plug.port not in ports:
                message = f"{describe(plug.port)} is not a function port of {describe(inference.generic)}"
                self.report.add(plug, "dangling-reference", message, feature="port", fix=removal)
            elif plugs.setdefault(plug.port, plug) is not plug:
                self.report.add(plug, "conflicting-ports", "the function port is given twice", fix=removal)
        for port in ports:
            if port not in plugs:
                self.report.add(holder, "unbound-port", f"function port '{port.name}' has no function")
        # Functions with fixed types go first, because the generic ones may need what those tell.
        ordered = sorted(
            plugs.items(), key=lambda pair: bool(pair[1].function and is_generic(pair[1].function))
        )
        found = {
            port: function for port, plug in ordered if (function := self._function(port, plug, inference))
        }
        return tuple((port.name, found[port]) for port in ports) if len(found) == len(ports) else None

    def _function(self, port: mm.FunctionPort, plug: mm.Plug, outer: Inference) -> ir.Function | None:
        if plug.function is None or plug.function not in self.declared:
            self.report.missing_reference(plug, "function")
            return None
        function, own = self.declared[plug.function], Inference(self.report, plug.function)
        takes, returns = self._signatures[port]
        given = [taken.type for taken in function.parameters]
        is_by_value = all(taken.passing == "value" for taken in function.parameters)
        fits = is_by_value and len(given) == len(takes) and (returns is None) == (function.returns is None)
        pairs = [
            (a, b) for a, b in zip([*takes, returns], [*given, function.returns], strict=False) if a and b
        ]
        fits = fits and self._unify(pairs, outer, own, plug)
        plugged = self._plugged(plug, own) if fits else ()
        if plugged is None or own.failed:
            return None
        if not (fits and self._unify(pairs, outer, own, plug)):
            wanted = (
                [outer.types.get(of.name, of) for of in takes],
                returns and outer.types.get(returns.name, returns),
            )
            has = _words(given, function.returns)
            message = f"the port needs a function {_words(*wanted)}, but '{function.name}' is {has}"
            if not is_by_value:
                message += " and takes a pointer"
            self.report.add(plug, "type-mismatch", message, feature="function")
            return None
        if not is_generic(plug.function):
            return function
        made = instantiate(function, [of for _, of in own.chosen(plug, is_connected=False)], plugged)
        return self._functions.setdefault(made.identity, made)

    def _unify(
        self, pairs: Iterable[tuple[Type, Type]], outer: Inference, own: Inference, plug: mm.Plug
    ) -> bool:
        """Each pair is a type of the port and one of the function. Either can tell what the other is."""
        for wanted, given in pairs:
            known = outer.types.get(wanted.name) if wanted.name in outer.names else wanted
            found = own.types.get(given.name) if given.name in own.names else given
            if known and found and known is not found and UNKNOWN not in (known, found):
                return False
            if known and not found:
                own.learn(given.name, known, "the port that it is plugged into", plug)
            elif found and not known:
                outer.learn(wanted.name, found, describe(own.generic), plug)
        return True
