"""How a message tells the user to give something, in the words of the front end that they are using.

A process has one front end. It is Python's interface, unless the command line or the editor says otherwise.
"""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple


class Wording(NamedTuple):
    """Each can go after "use" or "with"."""

    setting: str
    input: str
    any_input: str
    initializer: str
    choice: str
    switch: str
    regenerating: str  # over files that were edited


COMMAND_LINE = Wording(
    "--set {name}=VALUE",
    "--in {name}=FILE",
    "--in BUFFER=FILE",
    "--init {name}",
    "--{name} {value}",
    "--{name}",
    "generate --force",
)
PYTHON = Wording(
    'arguments={{"{name}": VALUE}}',
    'arguments={{"{name}": ARRAY}}',
    'arguments={"BUFFER": ARRAY}',
    'initialize=["{name}"]',
    '{name}="{value}"',
    "{name}=True",
    "generate(force=True)",
)
EDITOR = Wording(
    "the Run panel's field {name}",
    "a file in the Run panel's field {name}",
    "files in the Run panel",
    "Init beside that field",
    "the {name} {value}",
    "the choice {title}",
    "generating again",
)
_in_use = [PYTHON]


@contextmanager
def worded_for(front_end: Wording) -> Iterator[None]:
    _in_use.append(front_end)
    try:
        yield
    finally:
        _in_use.pop()


def setting(*parameters: str) -> str:
    return " and ".join(_in_use[-1].setting.format(name=name) for name in parameters)


def input_for(buffer: str) -> str:
    return _in_use[-1].input.format(name=buffer)


def any_input() -> str:
    return _in_use[-1].any_input


def initializer_for(buffer: str) -> str:
    return _in_use[-1].initializer.format(name=buffer)


def choice(option: str, value: str) -> str:
    return _in_use[-1].choice.format(name=option, value=value)


def regenerating() -> str:
    return _in_use[-1].regenerating


def switch(option: str) -> str:
    return _in_use[-1].switch.format(name=option, title=option.title())
