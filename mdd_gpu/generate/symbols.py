"""The names and types that all generated files of a model share."""

from __future__ import annotations

from mdd_gpu.checks import program as ir
from mdd_gpu.checks import spelling
from mdd_gpu.generate import context as view
from mdd_gpu.generate.languages import Cpp, HostLanguage, npy_descr, numpy_type
from mdd_gpu.generate.naming import Namer, identifier, reserved_in_cpp, reserved_in_python
from mdd_gpu.model import lexer
from mdd_gpu.model.types import Record, Type


class Symbols:
    """`cpp` names what stands in the model's namespace; `host` names what stands in the host language."""

    def __init__(self, program: ir.Program, language: type[HostLanguage]) -> None:
        self.program = program
        self.language = language
        self.stem = identifier(program.name, "model")
        self.library = Namer(reserved_in_cpp).take(f"{self.stem}_gpu")
        self.declared = {each.name for each in program.structs} | {each.name for each in program.functions}
        # A name in the namespace would hide the library function that a body means.
        in_use = {name for facts in program.facts.values() for name in facts.library}
        self.cpp = Namer(reserved_in_cpp, self.declared | in_use)
        self.host = self.cpp if language is Cpp else Namer(reserved_in_python)
        self.routine_names = {
            routine: self.host.take(routine.name, identifier(f"{routine.name}_routine", "my"))
            for routine in program.routines
        }
        self.dtypes = {s: s.name if language is Cpp else self.host.take(s.name) for s in program.structs}
        self._types: dict[Type, view.ElementType] = {}
        self.constants = {
            buffer: self._constant(routine, buffer)
            for routine in program.routines
            for buffer in routine.buffers
            if buffer.is_constant
        }

    def private(self, *choices: str) -> str:
        """The name of a host-language function that is not for the user to call."""
        return self.host.take(*(self.language.private_prefix + identifier(each, "my") for each in choices))

    def c_function(self, *choices: str) -> str:
        """The name of a function that is C++ whatever the host language. From Python it is a C symbol."""
        prefix = "" if self.language is Cpp else "host_"
        return self.cpp.take(*(identifier(prefix + each, "task") for each in choices))

    def locals(self, language: type[HostLanguage], taken: set[str]) -> Namer:
        types = self.declared if language is Cpp else set(self.dtypes.values())
        return Namer(language.reserved, types | taken)

    def _constant(self, routine: ir.Routine, buffer: ir.Buffer) -> view.Constant:
        stem = identifier(f"{routine.name}_{buffer.name}", "my")
        length = (buffer.constant_bytes or 0) // buffer.type.size
        name, upload = self.cpp.take(f"{stem}_constant"), self.cpp.take(f"upload_{stem}")
        return view.Constant(buffer.key, name, buffer.doc, self.type(buffer.type), length, upload)

    def type(self, of: Type) -> view.ElementType:
        if of not in self._types:
            self._types[of] = view.ElementType(
                name=of.name,
                c=of.c,
                numpy=self.dtypes[of] if isinstance(of, Record) else numpy_type(of),
                numpy_scalar="np.void" if isinstance(of, Record) else numpy_type(of),
                python="" if isinstance(of, Record) else of.category,
                npy_descr=repr(npy_descr(of)),
                is_struct=isinstance(of, Record),
            )
        return self._types[of]

    def scalar(self, name: str, of: Type, *, used: bool = True, const: bool = False) -> view.Variable:
        return view.Variable(name, self.type(of), f"{'const ' * const}{of.c} {name}", is_used=used)

    def pointer(self, name: str, port: ir.Port, side: ir.Side, *, used: bool = True) -> view.Variable:
        declaration = spelling.pointer(port, name)
        return view.Variable(name, self.type(port.type), declaration, True, used, side == ir.DEVICE)

    def code(self, part: ir.Part, feature: str, text: str) -> view.Code:
        facts = self.program.facts_of(part)
        return view.Code(part.key, feature, text, facts.empty, facts.macros)


def words_in(text: str) -> set[str]:
    """The names that generated variables around a body have to keep clear of."""
    return {token.text for token in lexer.tokens(text) if token.kind == "name"}
