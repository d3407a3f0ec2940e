"""Finds the system's headers. The libclang package brings none, so the compiler is asked for its own."""

from __future__ import annotations

import os
import shlex
import subprocess
from functools import cache


class HeaderError(Exception):
    """One of the user's headers does not compile."""


def include_flags(said: str) -> list[str]:
    """For the folders that a compiler lists when it is run with `-E -v`."""
    listing = said.partition("#include <...> search starts here:")[2].partition("End of search")[0]
    return [f"-isystem{line.strip()}" for line in listing.strip().splitlines()]


@cache
def system_includes() -> list[str]:
    """Where the C++ compiler finds its headers."""
    command = [*shlex.split(os.environ.get("CXX") or "c++"), "-xc++", "-E", "-v", os.devnull]
    try:
        done = subprocess.run(
            command, capture_output=True, text=True, check=False, env={**os.environ, "LC_ALL": "C"}
        )
    except OSError:
        raise HeaderError("reading the model's headers needs a C++ compiler") from None
    return include_flags(done.stderr)
