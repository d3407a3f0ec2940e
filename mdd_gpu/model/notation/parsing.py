"""From a text to a tree. After a mistake it goes on with the next step or definition, to report them all."""

from __future__ import annotations

import re
from functools import cache
from pathlib import Path
from typing import Any, TypeAlias

from lark import Lark, Token, Tree, UnexpectedToken

from mdd_gpu.model.notation import spelling
from mdd_gpu.model.notation.scanning import END, UNCLOSED, Remark, Scanner, end_of, start_of
from mdd_gpu.model.notation.source import Source
from mdd_gpu.model.notation.spelling import FORMAT
from mdd_gpu.support import lexer
from mdd_gpu.support.diagnostics import closest

Node: TypeAlias = Tree[Token]
_DEEPEST = 60  # of blocks and plugs; a model's XMI may nest 64 deep
_DEFINITIONS = ("use", "const", "struct", "function", *spelling.KINDS, "routine")
HABITS = {  # from other languages
    "for": "a loop is written 'repeat n as t { ... }'",
    **{word: f"'{word}' is written '{sign}'" for word, sign in (("and", "&&"), ("or", "||"), ("not", "!"))},
    **{f"{sign}=": f"write the assignment out, as in 'x = x {sign} 2'" for sign in "+-*/"},
}
_HABIT = re.compile(r"\b(?:for|and|or|not)(?= )|[-+*/]=$")
_WORDS = {
    END: "the end of the file",
    "NAME": "a name",
    "NUMBER": "a number",
    "STRING": "a string",
    "CODE": "a body in braces",
    **dict.fromkeys(spelling.RAW, "a value"),
}


@cache
def _grammar() -> Lark:
    text = Path(__file__).with_name("grammar.lark").read_text(encoding="utf-8")
    return Lark(text, parser="lalr", lexer="basic", keep_all_tokens=True, maybe_placeholders=False)


def parse(source: Source) -> tuple[Node, list[Remark]]:
    """Where it has reported mistakes, the tree lacks those parts."""
    parser = _Parser(source)
    return parser.run(), parser.scanner.remarks


class _Parser:
    def __init__(self, source: Source) -> None:
        self.source, self.text = source, source.text
        terminals = {terminal.pattern.value: terminal.name for terminal in _grammar().terminals}
        self.spellings = {name: word for word, name in terminals.items()}
        self.scanner = Scanner(source, terminals)
        self.lark: Any = _grammar().parse_interactive("")
        self.scanner.skip()
        margin = " " * (source.place(self.scanner.position)[1] - 1)
        self.definition = re.compile(
            rf"^[ \t]{{0,{len(margin)}}}(?=({'|'.join(_DEFINITIONS)})[ \t]+[^\s=(:])", re.M
        )

    def run(self) -> Node:
        before: tuple[Token, set[str]] | None = None  # the last token, and what could have stood there
        while True:
            wanted = set(self.lark.choices())
            token = self.scanner.next(wanted, lambda terminal: terminal in self.lark.accepts())
            self.check_limits(token)
            stacks = self.lark.parser_state.state_stack, self.lark.parser_state.value_stack
            try:
                tree: Node = self.lark.feed_token(token)
            except UnexpectedToken:
                self.complain(token, before)
                if token.type == END:
                    self.source.require_no_problems()
                self.recover(token, *stacks)
                before = None
                continue
            if token.type == END:
                return tree
            before = token, wanted

    def check_limits(self, token: Token) -> None:
        if token.type == "NUMBER" and "NUMBER" in self.lark.choices() and int(token) > FORMAT:
            message = f"the file has format {token}, and this mdd-gpu reads up to {FORMAT}; upgrade mdd-gpu"
            self.source.report(start_of(token), message, "newer-format")
        if token.type in ("LBRACE", "LESSTHAN", "ELSE"):
            values = self.lark.parser_state.value_stack
            if (
                sum(getattr(value, "type", "") in ("LBRACE", "LESSTHAN", "ELSE") for value in values)
                >= _DEEPEST
            ):
                self.source.report(start_of(token), f"this nests deeper than {_DEEPEST}", "limit")

    def words_of(self, terminals: set[str]) -> list[str]:
        """The keywords among them."""
        words = [self.spellings[name] for name in terminals if self.spellings.get(name, "").isalpha()]
        return (
            words + [*spelling.KINDS] * ("KIND" in terminals) + [*spelling.PREFIXES] * ("PREFIX" in terminals)
        )

    def complain(self, token: Token, before: tuple[Token, set[str]] | None) -> None:
        wanted, at = self.lark.accepts(), start_of(token)
        if token.type == "UNCLOSED":
            return self.source.report(at, UNCLOSED[token])
        line = self.text[max(at - 200, 0) : at + 2].rpartition("\n")[2]
        if self.is_in_block() and (habit := _HABIT.search(line, max(map(line[:-2].rfind, ';{}"`')) + 1)):
            return self.source.report(at + 2 - len(line) + habit.start(), HABITS[habit[0]])
        for word, there in [(token, wanted), *filter(None, [before])]:
            if (
                word.type == "NAME"
                and word not in self.words_of(there)
                and (meant := closest(word, self.words_of(there)))
            ):
                return self.source.report(start_of(word), f"'{word}' is no keyword; did you mean '{meant}'?")
        if (
            before
            and "SEMICOLON" in wanted
            and (token.type == "RBRACE" or "\n" in self.text[end_of(before[0]) : at])
        ):
            return self.source.report(end_of(before[0]), f"a ';' is missing after '{_short(before[0])}'")
        if (
            before
            and before[0].type == "NAME"
            and token.type in ("EQUAL", "COLON")
            and "NAME" in before[1]
            and "STRING" in before[1]
        ):
            sign = "," if "COMMA" in wanted else ";"
            return self.source.report(
                start_of(before[0]), f"a '{sign}' is missing before '{_short(before[0])}'"
            )
        if before and self.is_in_block() and self.starts_definition(before[0]):
            return self.source.report(start_of(before[0]), "a '}' is missing before this")
        if token.type == END and "RBRACE" in wanted:
            return self.source.report(at, "a '}' is missing at the end")
        found = _WORDS[END] if token.type == END else f"'{_short(token)}'"
        return self.source.report(at, f"expected {self.listed(wanted)}, and found {found}")

    def listed(self, wanted: set[str]) -> str:
        if "ROUTINE" in wanted:
            return f"a definition, which starts with one of {', '.join(_DEFINITIONS)}"
        if "REPEAT" in wanted:
            return "a step, such as kernel(arguments);" + (" or '}'" if "RBRACE" in wanted else "")
        if "STRING" in wanted and "NAME" in wanted:  # docs and options can stand nearly anywhere
            wanted = wanted - {"STRING", "NAME", "EDGE", "SCHEDULE"}
        if "NAME" in wanted:
            wanted = wanted - {"PREFIX", "FUNCTION", "BIND", "SET"}
        *first, last = sorted({_WORDS.get(name) or f"'{self.spellings.get(name, name)}'" for name in wanted})
        return f"{', '.join(first)} or {last}" if first else last

    def is_in_block(self) -> bool:
        return {"ROUTINE", "LBRACE"} <= {
            getattr(value, "type", "") for value in self.lark.parser_state.value_stack
        }

    def starts_definition(self, token: Token) -> bool:
        found = self.definition.match(self.text, self.text.rfind("\n", 0, start_of(token)) + 1)
        return bool(found and found.end() == start_of(token))

    def recover(self, token: Token, states: list[int], values: list[object]) -> None:
        """Drops what was begun, and the rest of its text."""
        line_start = self.text.rfind("\n", 0, start_of(token)) + 1
        begun = self.definition.match(self.text, line_start)
        is_in_block = self.is_in_block()
        # A block that is not closed takes the next definition's first line for a step.
        is_next = begun and begun.end() > start_of(_first_token(values)) if values else False
        resumes_block = is_in_block and not is_next and token.type != "UNCLOSED"
        while len(states) > 1 and not self.can_start("REPEAT" if resumes_block else "ROUTINE"):
            del states[-1], values[-1]
        if resumes_block:
            self.scanner.position = _end_of_step(self.text, start_of(token))
        elif begun and is_next and is_in_block:
            self.scanner.position = line_start
        else:
            later = self.definition.search(self.text, max(start_of(token), line_start + 1))
            self.scanner.position = later.start() if later else len(self.text)

    def can_start(self, terminal: str) -> bool:
        wanted = self.lark.accepts() if terminal in self.lark.choices() else set()
        return terminal in wanted and (terminal == "ROUTINE" or "RBRACE" in wanted)


def _first_token(values: list[object]) -> Token:
    """Of the definition that is under way."""
    return next((value for value in values if isinstance(value, Token)), Token("", "", start_pos=0))


def _short(text: str) -> str:
    line = str(text).partition("\n")[0]
    return repr(line if len(line) <= 30 else line[:27] + "...")[1:-1]


def _end_of_step(text: str, start: int) -> int:
    depth = 0
    for token in lexer.tokens(text, start):
        if token.text == "}" and depth == 0:
            return token.start
        depth += (token.text == "{") - (token.text == "}")
        if (
            depth == 0
            and token.text in ";}"
            and not re.match(r"\s*(else|until)\b", text[token.end : token.end + 80])
        ):
            return token.end
    return len(text)
