"""Makes the elements that a tree stands for. What needs names looked up is left to `linking`."""

from __future__ import annotations

import json
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any, TypeVar

from lark import Token

from mdd_gpu import metamodel as mm
from mdd_gpu.metamodel import reflect
from mdd_gpu.metamodel.reflect import Feature, Kind
from mdd_gpu.model.comments import Comment
from mdd_gpu.model.notation import spelling
from mdd_gpu.model.notation.parsing import HABITS, Node
from mdd_gpu.model.notation.scanning import end_of, start_of
from mdd_gpu.model.notation.scopes import Scopes
from mdd_gpu.model.notation.source import Source
from mdd_gpu.model.tree import enclosing, kind_of, lineage, xmi_attributes
from mdd_gpu.support.diagnostics import suggestion

E = TypeVar("E", bound=mm.Element)
_VALUES = {"NAME", "STRING", "CODE", "KIND", "PREFIX", *spelling.RAW}
_LISTS = {"temporary": "buffers", "function_port": "functionPorts", "edge": "edgeRules"}
_TRUTH = {"true": True, "false": False}
_ALIASES = {"test": "condition", "edge_value": "value"}


@dataclass
class Draft:
    """A model whose references are still words."""

    application: mm.Application
    spans: dict[mm.Element, tuple[int, int]] = field(default_factory=dict)
    starts: dict[tuple[mm.Element, str], int] = field(default_factory=dict)  # of the values that are given
    blocks: dict[tuple[mm.Element, str], int] = field(default_factory=dict)  # where lists of steps start
    references: list[tuple[mm.Element, str, Token]] = field(default_factory=list)
    # Steps with their trees, and the bindings that a task has or implies.
    invocations: list[tuple[mm.Invocation, Node]] = field(default_factory=list)
    task_bindings: list[tuple[mm.HostTask, mm.Port | Node, Token | None]] = field(default_factory=list)
    anchored: list[tuple[mm.Element, str, Comment, int]] = field(default_factory=list)  # comments as options


def value_in(node: Node) -> Token | None:
    return next((part for part in node.children if isinstance(part, Token) and part.type in _VALUES), None)


def parts(node: Node, *rules: str) -> Iterator[Node]:
    return (part for part in node.children if not isinstance(part, Token) and part.data in rules)


def word_of(node: Node, rule: str) -> Token | None:
    return next((value_in(part) for part in parts(node, rule)), None)


def _edge(part: Node | Token, side: int) -> Token:
    return part if isinstance(part, Token) else _edge(part.children[side], side)


def _camel(rule: str) -> str:
    return rule.title().replace("_", "")


class Reader:
    def __init__(self, source: Source, application: mm.Application) -> None:
        self.source, self.draft = source, Draft(application)
        # A step's class depends on what it names, and definitions can come in any order.
        self.routine_names: set[str] = set()

    def read(self, tree: Node, read_libraries: Callable[[], None]) -> Draft:
        def names(rule: str) -> set[str]:
            return {spelling.unquoted(word_of(node, "name") or "") for node in parts(tree, rule)}

        application = self.draft.application
        for header in parts(tree, "header"):
            self.fill(application, header)
        for used in parts(tree, "import"):
            self.add(application, "imports", mm.Import, used)
        read_libraries()
        scopes = Scopes(application)
        borrowed = filter(scopes.is_routine, scopes.members(application, "routines"))
        self.routine_names = {*names("routine"), *borrowed} - names("kernel")
        self.take_parts(application, tree)
        return self.draft

    def fill(self, element: E, node: Node) -> E:
        self.draft.spans[element] = start_of(_edge(node, 0)), end_of(_edge(node, -1))
        self.take_parts(element, node)
        return element

    def take_parts(self, element: mm.Element, node: Node) -> None:
        features = {
            spelling.option_name(name): each for name, each in reflect.features(type(element)).items()
        }
        for part in node.children:
            if isinstance(part, Token):
                if part.type == "STRING":
                    self.set(element, features["doc"], part)
            elif part.data == "option":
                self.option(element, features, part)
            elif (feature := features.get(_ALIASES.get(part.data, part.data))) and part.data != "plugs":
                self.take_feature(element, feature, part)
            elif part.data == "member":
                self.member(element, part)
            elif part.data == "binding" and isinstance(element, mm.HostTask):
                self.draft.task_bindings.append((element, part, None))
            elif part.data == "kernel":
                self.add(element, "kernels", spelling.KINDS[value_in(part) or ""], part)
            elif part.data in (
                "constant",
                "struct",
                "function",
                "routine",
                "edge",
                "schedule",
                "function_port",
                "binding",
            ):
                self.add(
                    element,
                    _LISTS.get(part.data, f"{part.data}s"),
                    reflect.classes()[_camel(part.data)],
                    part,
                )
            elif part.data == "body":
                kind = next(word for word, cls in spelling.KINDS.items() if cls is type(element))
                self.source.report(start_of(_edge(part, 0)), f"'{kind}' takes no body; end it with ';'")
            elif part.data == "shape":
                self.source.report(
                    start_of(_edge(part, 0)), f"a {kind_of(element)} has no shape; {_hint(element)}"
                )

    def take_feature(self, element: mm.Element, feature: Feature, node: Node) -> None:
        if feature.kind is Kind.CHILDREN:
            self.draft.blocks[element, feature.name] = start_of(_edge(node, 0))
            for part in node.children:
                if not isinstance(part, Token):
                    self.step(element, feature.name, part)
        elif (word := value_in(node)) and feature.kind is Kind.REFERENCE:
            self.draft.references.append((element, feature.name, word))
        elif word:
            self.set(element, feature, word)

    def add(self, owner: mm.Element, feature: str, cls: type[E], node: Node) -> E:
        """A member that its owner cannot have is read all the same, for the mistakes in it."""
        element = cls()
        held = reflect.features(type(owner)).get(feature)
        if held and held.kind is Kind.CHILDREN and isinstance(element, reflect.classes()[held.type_name]):
            getattr(owner, feature).append(element)
        else:
            kind = type(owner).__name__.lower() if isinstance(owner, mm.Kernel) else kind_of(owner)
            self.source.report(start_of(_edge(node, 0)), f"a {kind} cannot have a {kind_of(element)}")
        return self.fill(element, node)

    def step(self, owner: mm.Element, feature: str, node: Node) -> None:
        routine = enclosing(owner, mm.Routine)
        assert routine
        if node.data == "temporary":
            self.start_value(self.add(routine, "buffers", mm.Buffer, node), node)
            self.require_type(routine.buffers[-1], node)
            is_repeated = any(isinstance(outer, mm.Loop | mm.Pipeline) for outer in lineage(owner))
            if is_repeated and (word := word_of(node, "start_value")):
                remedy = "declare it before the loop, and set it here with a step"
                self.source.report(start_of(word), f"a temporary is initialised only once; {remedy}")
        elif node.data in ("constant", "note"):
            self.add(routine, f"{node.data}s", reflect.classes()[_camel(node.data)], node)
        elif node.data == "labelled":
            label, _, inner = node.children
            assert isinstance(label, Token) and not isinstance(inner, Token)
            self.step(owner, feature, inner)
            step = getattr(owner, feature)[-1]
            self.set(step, reflect.features(type(step))["name"], label)
            self.draft.spans[step] = start_of(label), self.draft.spans[step][1]
        elif node.data == "invocation":
            verb, callee = _edge(node, 0).type, word_of(node, "callee") or ""
            is_call = verb == "CALL" or (verb != "LAUNCH" and spelling.unquoted(callee) in self.routine_names)
            self.draft.invocations.append(
                (self.add(owner, feature, mm.Call if is_call else mm.Launch, node), node)
            )
        else:
            self.add(owner, feature, reflect.classes()[_camel(node.data)], node)

    def member(self, owner: mm.Element, node: Node) -> None:
        prefix = value_in(node) if _edge(node, 0).type == "PREFIX" else None
        member: mm.Named
        if isinstance(owner, mm.Function) and prefix in (None, "read", "write"):
            member = self.add(owner, "parameters", mm.FunctionParameter, node)
            member.passing = reflect.enums()["Passing"][prefix or "value"]
        elif prefix is None and isinstance(owner, mm.Struct):
            member = self.add(owner, "fields", mm.Field, node)
        elif prefix is None and not isinstance(owner, mm.HostTask):
            member = self.add(owner, "parameters", mm.Parameter, node)
        elif prefix == "shared":
            member = self.add(owner, "shared", mm.SharedArray, node)
        elif isinstance(owner, mm.Routine) and prefix in spelling.ROLES:
            member = self.add(owner, "buffers", mm.Buffer, node)
            member.role = spelling.ROLES[prefix]
        elif isinstance(owner, mm.Kernel | mm.HostTask) and prefix in reflect.enums()["Direction"]:
            member = self.add(owner, "ports", mm.Port, node)
            member.direction = reflect.enums()["Direction"][prefix]
        else:
            wrong = f"no '{prefix}'" if prefix else "no plain parameters"
            self.source.report(start_of(_edge(node, 0)), f"a {kind_of(owner)} has {wrong}; {_hint(owner)}")
            return
        if isinstance(owner, mm.HostTask) and isinstance(member, mm.Port):
            self.draft.task_bindings.append((owner, member, word_of(node, "start_value")))
            return
        self.start_value(member, node)
        if not isinstance(owner, mm.Kernel) or isinstance(member, mm.SharedArray):
            self.require_type(member, node)

    def require_type(self, member: mm.Named, node: Node) -> None:
        if not word_of(node, "type"):
            self.source.report(start_of(_edge(node, 0)), f"it needs a type, as in '{member.name}: float32'")

    def start_value(self, member: mm.Element, node: Node) -> None:
        features = reflect.features(type(member))
        if word := word_of(node, "start_value"):
            if feature := features.get("initializer") or features.get("default"):
                self.set(member, feature, word)
            else:
                self.source.report(start_of(word), f"a {kind_of(member)} takes no value here")

    def option(self, element: mm.Element, features: dict[str, Feature], node: Node) -> None:
        name, *rest = (part for part in node.children if isinstance(part, Token) and part.type in _VALUES)
        feature, word = features.get(name), rest[0] if rest else None
        if name in ("comment", "instruction", "xmi"):
            self.annotate(element, name, word)
        elif name in HABITS:
            self.source.report(start_of(name), HABITS[name])
        elif not feature or feature.kind in (Kind.CHILDREN, Kind.REFERENCE):
            known = [
                key for key, each in features.items() if each.kind not in (Kind.CHILDREN, Kind.REFERENCE)
            ]
            sign = "," if isinstance(element, mm.Typed | mm.Binding | mm.Argument) else ";"
            is_first = not self.source.text[: start_of(name)][-200:].rpartition("\n")[2].strip()
            hint = suggestion(name, known)
            if isinstance(element, mm.Typed) and (element, "type") not in self.draft.starts:
                sign = ":"
            if "did you mean" not in hint and (is_first or sign != ";"):
                hint = f"; is a '{sign}' missing before it?"
            if isinstance(element, mm.Edge | mm.Schedule) and name in ("mask", "red_black", "edges", "whole"):
                hint = "; the stencil's own options come before its edges and schedules"
            article = "an" if kind_of(element)[0] in "aeiou" else "a"
            self.source.report(start_of(name), f"{article} {kind_of(element)} has no option '{name}'{hint}")
        elif feature.many:
            getattr(element, feature.name).extend(self.strings(name, word))
        elif word is not None:
            self.set(element, feature, word)
        elif feature.kind is Kind.BOOLEAN:
            setattr(element, feature.name, True)
        else:
            self.source.report(start_of(name), f"'{name}' needs a value, as in {name}(...)")

    def strings(self, option: Token, word: Token | None) -> list[str]:
        try:
            values: list[Any] = json.loads(f"[{word or ''}]") if (word or "").count("[") < 100 else [0]
        except ValueError:
            values = [0]
        if values and all(isinstance(value, str) for value in values):
            return values
        self.source.report(start_of(option), f'\'{option}\' takes strings, as in {option}("first", "second")')
        return []

    def annotate(self, element: mm.Element, option: Token, word: Token | None) -> None:
        """What an XMI file had, and the notation has no place of its own for."""
        values = self.strings(option, word)
        if len(values) != 2:
            self.source.report(start_of(option), f"'{option}' takes two strings")
        elif option == "xmi":
            xmi_attributes(element)[values[0]] = values[1]
        else:
            comment = Comment(values[1], is_instruction=option == "instruction")
            self.draft.anchored.append((element, values[0], comment, start_of(option)))

    def set(self, element: mm.Element, feature: Feature, word: Token) -> None:
        start, value = start_of(word), spelling.unquoted(word)
        if word.type == "CODE":
            value, skipped = spelling.read_code(word)
            start += skipped
        elif word.type == "STRING":
            try:
                value = json.loads(word, strict=False)
            except ValueError:
                self.source.report(start, "a '\\' in a string must be doubled")
        if (element, feature.name) in self.draft.starts:
            self.source.report(start, f"its {reflect.words(feature.name)} is given twice")
        self.draft.starts[element, feature.name] = start
        if feature.kind is Kind.STRING:
            setattr(element, feature.name, value)
            return
        choices: dict[str, Any] = (
            _TRUTH if feature.kind is Kind.BOOLEAN else reflect.enums()[feature.type_name]
        )
        if value in choices:
            setattr(element, feature.name, choices[value])
        else:
            self.source.report(
                start, f"'{value[:40]}' is not a value of {feature.name}{suggestion(value, choices)}"
            )


def _hint(element: mm.Element) -> str:
    if isinstance(element, mm.Function | mm.FunctionParameter):
        return "a pointer starts with 'read' or 'write'"
    if isinstance(element, mm.Struct):
        return "write a field as 'x: float32;'"
    return "an array starts with 'in', 'out' or 'inout'"
