"""Makes libclang's preprocessor answer as the C compiler's does, which builds the host files."""

from __future__ import annotations

import re
import subprocess
from collections.abc import Collection

from mdd_gpu.build.c_programs import CPP_STANDARD
from mdd_gpu.cfront.headers import include_flags
from mdd_gpu.support.tools import compiler_says, has_openmp, require_cxx

_QUESTIONS = (
    *("__has_builtin", "__has_attribute", "__has_c_attribute", "__has_cpp_attribute", "__has_feature"),
    "__has_extension",
)
# What the C library expects of a recent gcc, and clang does not have.
_TYPES = {
    "_Float32": "float",
    "_Float64": "double",
    "_Float32x": "double",
    "_Float64x": "long double",
    "_Float128": "long double",
}
_FIRST_WITH_TYPES = 13  # the version of g++
# The library of C++ has a way for clang and one for gcc, and needs clang's answer here.
_OF_CLANG = ("__make_integer_seq", "__type_pack_element", "__is_same", "__builtin_is_constant_evaluated")
_NEW_REAL = re.compile(r"__(STDCPP_B?FLOAT\d+_T|B?FLT\d+X?_DIG)__")


def language_flags(*, is_cpp: bool) -> list[str]:
    return ["-xc++", CPP_STANDARD] if is_cpp else ["-xc"]


def compiler_flags(*, is_cpp: bool) -> list[str]:
    """Its predefined macros and its system headers, in place of clang's."""
    openmp = ["-fopenmp"] if has_openmp() else []
    said = compiler_says(
        *language_flags(is_cpp=is_cpp), *openmp, "-O2", "-U_FORTIFY_SOURCE", "-dM", "-E", "-v"
    )
    macros = dict(re.findall(r"^#define (\w+(?:\([^)]*\))?) ?(.*)", said.stdout, re.MULTILINE))
    has_types = not is_cpp or int(macros.get("__GNUC__", 0)) >= _FIRST_WITH_TYPES
    if "__clang__" not in macros and has_types:
        macros |= _TYPES
        # libstdc++ would overload its functions for these, which here are aliases.
        macros = {name: text for name, text in macros.items() if not (is_cpp and _NEW_REAL.match(name))}
    return ["-undef", *(f"-D{name}={value}" for name, value in macros.items()), *include_flags(said.stderr)]


def asked_words(directives: Collection[str]) -> set[str]:
    """All that `__has_builtin` or the like may be asked about, be it through a macro."""
    if not any(question in text for text in directives for question in _QUESTIONS):
        return set()
    return {"none", *(word for text in directives for word in re.findall(r"\(\s*([A-Za-z_]\w*)\s*\)", text))}


def answer_flags(words: Collection[str], *, is_cpp: bool) -> list[str]:
    """Macros in place of those questions, which give the compiler's answers for these words."""
    lines = []
    for question in _QUESTIONS:
        lines += [f"#ifdef {question}", f'"{question}(word)=mdd{question}_##word"']
        for word in sorted(words):
            answer = f'"mdd{question}_{word}=" {question}({word})'
            lines += [f"#ifndef {word}", answer, "#endif"]
        lines.append("#endif")
    command = [*require_cxx(), *language_flags(is_cpp=is_cpp), "-w", "-E", "-P", "-"]
    said = subprocess.run(command, input="\n".join(lines), capture_output=True, text=True, check=False)
    answers = re.findall(r'^"(.*)" ?(.*)', said.stdout, re.MULTILINE)
    answers += [(f"mdd__has_builtin_{word}=", "1") for word in _OF_CLANG if is_cpp and word not in words]
    return [*(f"-U{question}" for question in _QUESTIONS), *(f"-D{name}{value}" for name, value in answers)]
