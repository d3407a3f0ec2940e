"""Where the other version comes from: a file, or a git revision."""

from __future__ import annotations

from pathlib import Path
from typing import NamedTuple

from mdd_gpu.model.libraries.paths import real
from mdd_gpu.model.loading import read_bytes
from mdd_gpu.support import git
from mdd_gpu.support.diagnostics import MddError, failure

_MOST_COMMITS = 30


class Version(NamedTuple):
    title: str
    path: Path
    revision: str = ""

    def read(self) -> bytes:
        if not self.revision:
            return read_bytes(self.path)
        file = real(self.path)
        done = git.run(
            "cat-file", "--end-of-options", "blob", f"{self.revision}:./{file.name}", folder=file.parent
        )
        if done.returncode:
            raise failure("file", f"git says: {done.stderr.decode(errors='replace').strip()}", self.path)
        return done.stdout


def commits_of(path: Path) -> list[Version]:
    """The latest that changed the file; none without git or a repository."""
    file = real(path)
    try:
        log = git.output(
            *(
                "log",
                f"-{_MOST_COMMITS}",
                "--no-show-signature",
                "--diff-filter=ACMRT",  # all but deletions. With `d`, some versions of git list nothing
                "--format=%H %h · %as · %s",
            ),
            *("--", file.name),
            folder=file.parent,
        )
    except MddError:
        return []
    lines = (line.partition(" ") for line in log.split("\n") if line)
    return [Version(title[:120], path, commit) for commit, _, title in lines]
