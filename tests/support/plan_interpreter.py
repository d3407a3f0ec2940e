"""Carries out the plan of a random routine in NumPy, with a memory for each side."""

import numpy as np

from mdd_gpu.ir import expressions as ex
from mdd_gpu.ir import program as ir
from mdd_gpu.passes.pipelines import stages_of
from support.random_indexed import store
from support.random_models import (
    OPERATIONS,
    OTHERS,
    SHIFTS,
    SIZE,
    start_of,
)

A, B = np.arange(SIZE, dtype=np.uint32) + 10, np.arange(SIZE, dtype=np.uint32) * 3 + 100


class Memory(dict):
    """Buffers that share device memory have one entry."""

    def __init__(self, owners, contents):
        self.owners, self.dropped, self.slots = owners, (), {}
        super().__init__({self.place(*key): value for key, value in contents.items()})

    def place(self, buffer, side):
        if side == "device" and buffer in self.dropped:
            return buffer, "register"
        if (buffer, side) in self.slots:
            return buffer, (side, self.slots[buffer, side])
        return (self.owners.get(buffer, buffer) if side == "device" else buffer), side

    def __getitem__(self, key):
        return self.get(self.place(*key))

    def __setitem__(self, key, value):
        super().__setitem__(self.place(*key), value)


class TwoMemories:
    """Carries out a procedure. Memory that nothing was put into holds None, which no operation accepts."""

    def __init__(self, made, procedure, given, **parameters):
        self.plan, self.parameters, self.homes = made, parameters, procedure.homes
        self.buffers = {buffer.name: buffer for buffer in procedure.buffers}
        self.memory = Memory(procedure.owners, dict.fromkeys(procedure.storage()) | given)
        self.block(procedure.steps)

    def value(self, expression, side="host"):
        values = {
            name.name: int(self.memory[self.buffers[name.name], "device" if name.is_on_device else side][0])
            for name in ex.names_in(expression)
            if name.is_buffer
        }
        return ex.evaluate(expression, values | self.parameters)

    def assign(self, step):
        for side in step.sides:
            self.memory[step.buffer, side] = np.array([self.value(step.value, side)]).astype(
                step.buffer.type.name
            )

    def block(self, steps):
        for step in steps:
            getattr(self, type(step).__name__.lower())(step)

    def launch(self, step):
        name, place = step.kernel.name.removesuffix("_pattern"), (step.buffers[0], "device")
        if name in SHIFTS:
            self.memory[place] = SHIFTS[name](self.memory[place], self.value(step.arguments[-1]))
        elif name.startswith("initialize_"):
            self.start(*place)
        else:
            self.operate(name, step, "device")

    def fill(self, step):
        self.launch(step.launch)

    def start(self, buffer, side):
        self.memory[buffer, side] = start_of(
            buffer.initializer, buffer.name, SIZE, self.parameters.get("p", 0)
        )

    def fused(self, step):
        """What is dropped has no memory, and leaves none behind."""
        outer = {buffer: self.memory[buffer, "device"] for buffer in step.dropped}
        self.memory.dropped = step.dropped
        for buffer, value in outer.items():
            self.memory[buffer, "device"] = value
        self.block(step.launches)
        self.memory.dropped = ()
        for buffer in step.dropped:
            del self.memory[buffer, "register"]

    def hosttask(self, step):
        if step.is_source:
            self.memory[step.buffers[0], "host"] = np.arange(self.item, self.item + SIZE, dtype=np.uint32)
        else:
            self.operate(step.name, step, "host")

    def operate(self, name, step, side):
        places = [(buffer, side) for buffer in step.buffers]
        function = OTHERS.get(name) or OPERATIONS[name][2]
        store(self.memory, places, function(*(self.memory[place] for place in places)))

    def advance(self, step):
        for turn in range(self.value(step.steps)):
            self.parameters[step.counter] = turn
            self.fused(step)
            if step.folding:
                self.memory[step.folding.partials, "device"] = self.memory[step.folding.buffer, "device"]

    def source(self, step):
        self.memory[step.item, "host"] = self.memory[step.stream, "host"][self.item].copy()

    def sink(self, step):
        self.memory[step.stream, "host"][self.item] = self.memory[step.item, "host"]

    def pipeline(self, step):
        """As far apart as stages can get: each does all items before the next starts."""
        stages, rings = stages_of(step)
        count = min(self.value(step.count) if step.count else 5, 3 if step.steps[0].name == "make" else 5)
        for stream in (each.buffer for each in step.accesses if each.writes):
            is_kept = any(isinstance(each, ir.Source) for each in step.steps)
            self.memory[stream, "host"] = (
                self.memory[stream, "host"].copy() if is_kept else np.zeros((5, SIZE), np.uint32)
            )
        for stage in stages:
            for item in range(count):
                self.item, self.memory.slots = item, dict.fromkeys(rings, (step, item))
                self.block(stage.steps)
        self.memory.slots = {}

    staged = pipeline

    def initialize(self, step):
        for access in step.accesses:
            self.start(step.buffer, access.side)

    def copy(self, step):
        assert step.buffer.writes or self.homes.get(step.buffer) != step.to, "the caller's input is const"
        self.memory[step.buffer, step.to] = self.memory[step.buffer, ir.other(step.to)]

    def swap(self, step):
        for side in step.sides:
            a, b = (step.first, side), (step.second, side)
            self.memory[a], self.memory[b] = self.memory[b], self.memory[a]

    def loop(self, step):
        for turn in range(self.value(step.count)):
            self.parameters[step.counter] = turn
            if step.condition and not self.value(step.condition):
                break
            self.block(step.steps[:-1] if step.until else step.steps)
            if step.until and self.value(step.until):
                break

    def branch(self, step):
        self.block(step.then_steps if self.value(step.condition) else step.else_steps)

    def call(self, step):
        callee = next(each for each in self.plan.procedures if each.routine is step.routine)
        pairs = [
            (inner, (outer, inner[1]))
            for inner, outer in zip(callee.homes.items(), step.buffers, strict=True)
        ]
        given = {
            taken.name: self.value(value)
            for taken, value in zip(step.routine.parameters, step.arguments, strict=True)
        }
        done = type(self)(self.plan, callee, {inner: self.memory[outer] for inner, outer in pairs}, **given)
        for inner, outer in pairs:
            if inner[0].writes:
                self.memory[outer] = done.memory[inner]

    def synchronize(self, _step):
        pass

    replay, streamstep = loop, synchronize
