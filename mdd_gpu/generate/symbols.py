"""The names and types that all generated files of a model share."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

from mdd_gpu.generate import context as view
from mdd_gpu.generate.languages import Cpp, HostLanguage
from mdd_gpu.generate.naming import Namer, identifier, reserved_in_cpp, reserved_in_python
from mdd_gpu.ir import host, spelling
from mdd_gpu.ir import program as ir
from mdd_gpu.ir.plan import Plan
from mdd_gpu.ir.types import Record, Scalar, Type
from mdd_gpu.platforms import Platform
from mdd_gpu.platforms.libraries import Library
from mdd_gpu.platforms.opencl.names import opencl_type, own_name
from mdd_gpu.support import lexer

_IN_EVERY_C_HEADER = ("context", "open", "close", "wait", "error")


class Symbols:
    """`cpp` names what stands in the model's namespace; `host` names what stands in the host language."""

    def __init__(self, plan: Plan, language: type[HostLanguage], platform: Platform) -> None:
        self.program = program = plan.program
        # What generated kernels and launchers declare, and so would hide a struct of that name.
        self._hiding = {name for launcher in plan.launchers for name in launcher.own_names}
        self.platform = platform
        self.language = language
        self.has_graphs = platform.has_graphs and language is Cpp
        self.stem = identifier(program.name, "model")
        self.library = Namer(reserved_in_cpp).take(f"{self.stem}_gpu")
        self.declared = {each.name for each in program.structs} | {
            each.name for each in (*program.functions, *program.templates) if not each.role
        }
        # A name in the namespace would hide the library function that a body means.
        in_use = {name for facts in program.facts.values() for name in facts.library}
        numbers = {constant.name for constant in program.constants}
        public = {
            named.name
            for routine in program.all_routines
            for named in (routine, *routine.parameters, *routine.buffers)
        }
        self.context = Namer(reserved_in_cpp, self.declared | public | numbers).take("context", "gpu_context")
        self.cpp = Namer(reserved_in_cpp, self.declared | in_use | numbers | {self.context})
        self.host = self.cpp
        if language is not Cpp:
            on_host = {variable.name for launcher in plan.launchers for variable in launcher.variables}
            self.host = Namer(reserved_in_python, {self.context, *(self._hiding & on_host & self.declared)})
        self.routine_names = {
            routine: self.host.take(routine.name, identifier(f"{routine.name}_routine", "my"))
            for routine in program.routines
        }
        self._public = public
        self.context_class = self.unhidden("Context", "GpuContext")
        self.constant_turns = self.unhidden("constant_memory")
        self.dtypes = {s: s.name if language is Cpp else self.host.take(s.name) for s in program.structs}
        self._c_names = Namer(reserved_in_cpp, (f"{self.library}_{name}" for name in _IN_EVERY_C_HEADER))
        self._types: dict[Type, view.ElementType] = {}
        self.constants = {
            buffer: self._constant(routine, buffer)
            for routine in program.all_routines
            for buffer in routine.buffers
            if buffer.is_constant and platform.has_constant_memory
        }
        self._uses = Counter[tuple[str, str]]((each.key, each.role) for each in program.functions)
        self._uses.update((each.key, "kernel") for each in program.kernels)
        self._function_names: dict[str, str] = {}
        self._second_versions = _second_versions(plan)

    def can_call(self, library: Library) -> bool:
        return self.language is Cpp or not library.is_header_only

    def version_of(self, launcher: host.Launcher) -> str:
        """What follows the stem of its name, and of its kernels'."""
        return "_on_device" if launcher in self._second_versions else ""

    def stem_of(self, definition: ir.Definition, role: str = "kernel") -> str:
        """Its name, and what it has chosen if other uses choose otherwise."""
        choices = definition.choices
        chosen = [each.name for _, each in (*choices.functions, *choices.types)] * (
            self._uses[definition.key, role] > 1
        )
        return identifier("_".join([definition.name, *chosen]), "my")

    def function(self, function: ir.Function) -> str:
        """What a call spells. Those that are generic over types alone are C++ templates."""
        if not (function.role or function.choices.functions):
            types = ", ".join(each.c for _, each in function.choices.types)
            return f"{function.name}<{types}>" if types else function.name
        if function.identity not in self._function_names:
            stem = self.stem_of(function, function.role)
            plugged = "_".join(each.name for _, each in function.choices.functions)
            wanted = (
                f"{stem}_{function.role}"
                if function.role
                else stem
                if stem != function.name
                else f"{stem}_{plugged}"
            )
            self._function_names[function.identity] = self.cpp.take(identifier(wanted, "my"))
        return self._function_names[function.identity]

    def unhidden(self, *choices: str) -> str:
        """A name in the namespace that no routine's argument has."""
        name = self.host.take(*choices)
        return self.unhidden(*choices) if name in self._public else name

    def private(self, *choices: str) -> str:
        """The name of a host-language function that is not for the user to call."""
        return self.host.take(*(self.language.private_prefix + identifier(each, "my") for each in choices))

    def c_function(self, *choices: str) -> str:
        """The name of a function that is C++ whatever the host language. From Python it is a C symbol."""
        prefix = "" if self.language is Cpp else "host_"
        return self.cpp.take(*(identifier(prefix + each, "task") for each in choices))

    def in_c_header(self, *choices: str) -> str:
        """C has no namespaces, so each name starts with the library's."""
        return self._c_names.take(*(f"{self.library}_{choice.strip('_')}" for choice in choices))

    def locals(self, language: type[HostLanguage], taken: set[str]) -> Namer:
        types = self.declared if language is Cpp else set(self.dtypes.values())
        return Namer(language.reserved, types | taken | {self.context})

    def _constant(self, routine: ir.Routine, buffer: ir.Buffer) -> view.Constant:
        stem = identifier(f"{routine.name}_{buffer.name}", "my")
        length = (buffer.constant_bytes or 0) // buffer.type.size
        name, upload = self.cpp.take(f"{stem}_constant"), self.cpp.take(f"upload_{stem}")
        return view.Constant(buffer.key, name, buffer.doc, self.type(buffer.type), length, upload)

    def type(self, of: Type) -> view.ElementType:
        if of not in self._types:
            is_hidden = isinstance(of, Record) and of.name in self._hiding
            is_plain = isinstance(of, Scalar) and not of.header
            self._types[of] = view.ElementType(
                name=of.name,
                c=f"{self.library}::{of.c}" if is_hidden else of.c,
                opencl=f"struct {opencl_type(of)}" if is_hidden else opencl_type(of),
                numpy=self.dtypes[of] if isinstance(of, Record) else of.numpy,
                numpy_scalar=of.numpy if isinstance(of, Scalar) and "(" not in of.numpy else "np.void",
                python="" if isinstance(of, Record) else {"vector": "Any"}.get(of.category, of.category),
                npy_descr=repr(of.npy_descr),
                is_struct=isinstance(of, Record),
                is_plain=is_plain,
                is_half=isinstance(of, Scalar) and of.is_half,
                in_c_header=of.c if is_plain else self.in_c_header(of.name),
            )
        return self._types[of]

    def scalar(self, name: str, of: Type, *, used: bool = True, const: bool = False) -> view.Variable:
        return view.Variable(name, self.type(of), f"{'const ' * const}{of.c} {name}", is_used=used)

    def for_host_code(self, parameter: ir.Parameter, *, used: bool) -> view.Variable:
        """Of a host task or an initialiser. Python can pass only C's own types by value."""
        variable = self.scalar(parameter.name, parameter.type, used=used)
        if parameter.type.header:
            return replace(variable, declaration=f"const {parameter.type.c} &{parameter.name}")
        return variable

    def pointer(self, name: str, port: ir.Port, side: ir.Side, *, used: bool = True) -> view.Variable:
        handle = self.platform.device_handle
        declaration = f"{handle} {name}" if handle and side == ir.DEVICE else spelling.pointer(port, name)
        return view.Variable(name, self.type(port.type), declaration, True, used, side == ir.DEVICE)

    def for_device(self, variable: view.Variable, *, writes: bool = False) -> view.Variable:
        """As a kernel's parameter, in the platform's own language."""
        if not self.platform.translates_bodies:
            return variable
        name, of = own_name(variable.name), variable.type.opencl
        pointer = f"__global {of} *{name}" if writes else f"__global const {of} *restrict {name}"
        declaration = pointer if variable.is_array else f"const {of} {name}"
        return replace(variable, name=name, declaration=declaration)

    def code(self, part: ir.Part, feature: str, text: str) -> view.Code:
        facts = self.program.facts_of(part)
        aliases = self._aliases(part.choices, words_in(text)) if isinstance(part, ir.Definition) else ()
        is_marked = feature in ("body", "initializer")
        is_expression = isinstance(part, ir.Function) and part.is_expression
        return view.Code(
            part.key, feature, text, facts.empty, facts.macros, is_marked, tuple(aliases), is_expression
        )

    def _aliases(self, choices: ir.Choices, mentioned: set[str]) -> Iterator[str]:
        yield from (
            f"using {name} = {each.c};"
            for name, each in choices.types
            if name in mentioned and each.c != name
        )
        for name, function in choices.functions:
            if name in mentioned:
                values = [
                    f"value{number}" if len(function.parameters) > 2 else "ab"[number]
                    for number in range(len(function.parameters))
                ]
                declared = ", ".join(
                    f"{each.type.c} {value}" for each, value in zip(function.parameters, values, strict=True)
                )
                call = f"{self.library}::{self.function(function)}({', '.join(values)})"
                yield f"const auto {name} = []({declared}) {{ return {call}; }};"


def _second_versions(plan: Plan) -> set[host.Launcher]:
    """The launchers that only routines on device memory use, where those on host arrays use another."""
    on_host = (
        callee for public in plan.procedures if public.is_public for callee in plan.reached_from(public)
    )
    steps = ir.walk(step for procedure in on_host for step in procedure.steps)
    usual = {plan.calls[step].launcher for step in steps if step in plan.calls}
    labels = {launcher.label for launcher in usual}
    return {call.launcher for call in plan.calls.values() if call.launcher.label in labels} - usual


def words_in(text: str) -> set[str]:
    """The names that generated variables around a body have to keep clear of."""
    return {token.text for token in lexer.tokens(text) if token.kind == "name"}
