"""Puts several kernels into one routine, for a loop that has been split, or whose steps are several."""

from __future__ import annotations

import re

from mdd_gpu import metamodel as mm
from mdd_gpu.importer.emit.definitions import Definitions, Scope, free_name
from mdd_gpu.importer.emit.offloads import Offload, offload_for
from mdd_gpu.importer.emit.pieces import PieceMaker
from mdd_gpu.importer.emit.products import ProductMaker
from mdd_gpu.importer.emit.routines import Given, Interface
from mdd_gpu.importer.recognize.restructuring import Restructured
from mdd_gpu.importer.source.syntax import Variable


class Joiner:
    """Routines that take the same array or value come to share it. Temporaries are known by their names."""

    def __init__(self, name: str, doc: str) -> None:
        self.made = Interface(mm.Routine(name=name, doc=doc))
        self.buffers: dict[Variable | str, mm.Buffer] = {}

    def free(self, wanted: str) -> str:
        routine = self.made.routine
        return free_name(
            wanted, lambda name: any(own.name == name for own in (*routine.buffers, *routine.parameters))
        )

    def parameter(self, wanted: str, of: str, value: Given) -> str:
        known = zip(self.made.routine.parameters, self.made.values, strict=True)
        name = next((own.name for own, given in known if given == value and own.type == of), None)
        return name or self.made.parameter(self.free(wanted), of, value)

    def buffer(self, key: Variable | str, like: mm.Buffer) -> mm.Buffer:
        if key not in self.buffers:
            self.buffers[key] = mm.Buffer(
                name=self.free(like.name), type=like.type, shape=like.shape, role=like.role
            )
            self.made.routine.buffers.append(self.buffers[key])
            self.made.buffers += [] if like.role is mm.Role.TEMPORARY else [key]
        elif self.buffers[key].role is not like.role:
            self.buffers[key].role = mm.Role.INOUT
        return self.buffers[key]

    def add(self, part: Interface) -> list[mm.Launch]:
        """Its launches, bound to what the joint routine has."""
        pairs = zip(part.routine.parameters, part.values, strict=True)
        names = {own.name: self.parameter(own.name, own.type, value) for own, value in pairs}
        new = part.origins - self.buffers.keys()  # an origin stays 0 unless every kernel takes it
        self.made.origins = new | (self.made.origins - (set(part.buffers) - part.origins))
        given, buffers = iter(part.buffers), {}
        for own in part.routine.buffers:
            own.shape = re.sub(r"\w+", lambda word: names.get(word[0], word[0]), own.shape)
            buffers[own] = self.buffer(own.name if own.role is mm.Role.TEMPORARY else next(given), own)
        launches = [step for step in part.routine.steps if isinstance(step, mm.Launch)]
        for launch in launches:
            part.routine.steps.remove(launch)
            for binding in launch.bindings:
                binding.buffer = buffers[binding.buffer] if binding.buffer else None
            for argument in launch.arguments:
                argument.value = names.get(argument.value, argument.value)
        self.made.kernels += part.kernels
        self.made.shapes |= part.shapes
        return launches


def make_sequence(found: Restructured, definitions: Definitions, name: str) -> Offload:
    whole, nests = found.whole, list(found.nests)
    joiner = Joiner(name, f"Line {whole.loop.line} of {whole.loop.file.path.name}.")
    definitions.used.clear()
    for number, nest in enumerate(found.nests):
        suffix = f"_part{number + 1}" * (len(nests) > 1)
        if product := found.products.get(nest):
            parts, nests[number] = (
                list(ProductMaker(whole, product, definitions, name, suffix).parts()),
                product.rest,
            )
        else:
            parts = [PieceMaker(nest, definitions, name + suffix).make()]
        for part in parts:
            joiner.made.routine.steps.extend(joiner.add(part))
    return offload_for(whole, None, joiner.made, Scope(definitions, whole.names), nests)
