"""Seeded random statements over halves, complex numbers and vectors, with what they give in NumPy.

They use only what rounds in one way, so every target must give the very bits.
"""

import operator
import random
from typing import NamedTuple

import numpy as np

from mdd_gpu.data.arrays import dtype_of
from mdd_gpu.ir.types import TYPES

COUNT = 64
_SIGNS = {"+": operator.add, "-": operator.sub, "*": operator.mul, "/": operator.truediv}
_IN_C = {"float32": "float", "float64": "double", "int32": "int"}
_PARTS = {"complex64": "float32", "complex128": "float64", "float3": "float32", "double2": "float64"}


class Term(NamedTuple):
    text: str
    type: str
    values: np.ndarray  # with a last axis for the lanes


def _dtype(name):
    return dtype_of(TYPES[_PARTS.get(name, name)])


def _converted(term, to):
    values = term.values.astype(_dtype(to))
    if to.startswith("complex") and term.type not in _PARTS:
        return np.hstack([values, np.zeros_like(values)])
    return values


def _common(left, right):
    types = {left.type, right.type}
    if vectors := types & {"float3", "double2"}:
        return vectors.pop()
    is_wide = bool(types & {"float64", "complex128"})
    if types & {"complex64", "complex128"}:
        return "complex128" if is_wide else "complex64"
    return left.type if len(types) == 1 else "float64" if is_wide else "float32"


def _combined(sign, left, right):
    of = _common(left, right)
    a, b = _converted(left, of), _converted(right, of)
    if of.startswith("complex") and sign == "*":
        parts = a[:, 0] * b[:, 0] - a[:, 1] * b[:, 1], a[:, 0] * b[:, 1] + a[:, 1] * b[:, 0]
        return of, np.stack(parts, 1)
    return of, _SIGNS[sign](a, b[:, :1] if of.startswith("complex") and sign == "/" else b)


class Arithmetic:
    """`text` is a model, and `expected` has its outputs for `inputs`."""

    def __init__(self, seed, half, statements=24):
        self.random, numbers = random.Random(seed), np.random.default_rng(seed)
        self.reals = [half, half, half, "float32", "float64"]
        self.leaves = {}
        for name in (half, "float32", "float64", *_PARTS):
            values = numbers.uniform(0.5, 2, (COUNT, TYPES[name].lanes)).astype(_dtype(name))
            self.leaves[name] = Term(f"in_{name}", name, values)
        self.inputs = {
            leaf.text: leaf.values.view(dtype_of(TYPES[name]))[:, 0] for name, leaf in self.leaves.items()
        }
        self.expected, lines, outputs = {}, [], []
        for number in range(statements):
            of = self.random.choice([*self.reals, *_PARTS])
            with np.errstate(all="ignore"):
                line, values = self.statement(f"out{number}", of)
            self.expected[f"out{number}"] = values
            lines.append(line)
            outputs.append(f"out out{number}: {of}[n]")
        members = ", ".join([*(f"in in_{name}: {name}[n]" for name in self.leaves), *outputs])
        body, names = "\n    ".join(lines), ", ".join([*self.inputs, *self.expected])
        self.text = f"map work({members}) {{\n    {body}\n}}\nroutine r({members}) {{ work({names}); }}\n"

    def statement(self, name, of):
        first, choose = self.term(of, 2), self.random.choice
        c = _IN_C.get(of, of)
        start = choose([f"{name} = {first.text};", f"{{ {c} t = {first.text}; {name} = t; }}"])
        old = Term(name, of, _converted(first, of))
        sign = choose("+-*")
        more = self.term(choose([of, *self.reals]), 1)
        result, values = _combined(sign, old, more)
        return f"{start} {name} {sign}= {more.text};", _converted(Term("", result, values), of)

    def term(self, of, depth):
        """Of a type that can be assigned to `of`."""
        choose = self.random.choice
        is_vector = of in ("float3", "double2")
        kin = [of] if is_vector else ["complex64", "complex128"] if of in _PARTS else self.reals
        if depth == 0:
            return self.leaves[choose(kin)]
        inner, form = self.term(of, depth - 1), choose(["sign"] * 4 + ["minus", "cast", "part"])
        if form == "minus":
            return Term(f"-({inner.text})", inner.type, -inner.values)
        if form == "cast":
            to = choose(kin)
            spelled = choose(["{}({})", "({})({})", "static_cast<{}>({})"])
            return Term(spelled.format(_IN_C.get(to, to), inner.text), to, _converted(inner, to))
        if form == "part" and of in self.reals:
            whole = self.term(choose([*_PARTS]), depth - 1)
            return Term(f"({whole.text}).y", _PARTS[whole.type], whole.values[:, 1:2])
        whole_number = Term("3", "int32", np.full((COUNT, 1), 3))
        other = choose([self.term(of, depth - 1), self.term(self.reals[0], depth - 1), whole_number])
        left, right = choose([(inner, other), (other, inner)])
        sign = choose("+-*" if right.type.startswith("complex") else "+-*/")
        return Term(f"({left.text} {sign} {right.text})", *_combined(sign, left, right))
