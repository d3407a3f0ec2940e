"""The manual's Markdown pages as HTML that Qt can show, and a search of their sections."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import NamedTuple

from markdown_it import MarkdownIt

from mdd_gpu.ui.manual import FOLDER

_TABLE = '<table cellspacing="0" cellpadding="5">'


class Section(NamedTuple):
    title: str
    anchor: str
    text: str


class Page(NamedTuple):
    name: str
    html: str
    sections: tuple[Section, ...]

    @property
    def title(self) -> str:
        return self.sections[0].title


def _source(name: str) -> str:
    return (FOLDER / f"{name}.md").read_text("utf-8")


def contents() -> dict[str, list[str]]:
    """The names of the pages under each caption of the index, without those that only include a file."""
    trees = re.findall(r":caption: ([^\n]+)\n(.*?)```", _source("index"), re.DOTALL)
    return {
        caption: [
            name
            for name in re.findall(r"^[\w-]+$", names, re.MULTILINE)
            if _source(name).startswith(("#", "<"))
        ]
        for caption, names in trees
    }


def _anchor(title: str) -> str:
    """As GitHub and MyST make them."""
    return re.sub(r"[^\w\- ]", "", title.lower()).replace(" ", "-")


@cache
def page(name: str) -> Page:
    markdown = MarkdownIt("commonmark").enable("table")
    tokens = markdown.parse(_source(name))
    found: list[tuple[str, list[str]]] = []
    for before, token in zip([None, *tokens], tokens, strict=False):
        if before and before.type == "heading_open":
            title = "".join(part.content for part in token.children or ())
            before.attrSet("id", _anchor(title))
            found.append((title, []))
        elif found and token.content:
            found[-1][1].append(token.content)
    html = markdown.renderer.render(tokens, markdown.options, {})
    html = html.replace("<table>", _TABLE).replace("<p><img", '<p class="picture"><img')
    html = re.sub(
        r"<pre><code[^>]*>",
        '<table class="code" width="100%" cellpadding="8"><tr><td class="code"><pre>',
        html,
    )
    html = html.replace("\n</code></pre>", "</pre></td></tr></table>")
    return Page(name, html, tuple(Section(title, _anchor(title), "\n".join(text)) for title, text in found))


def name_of(path: Path) -> str | None:
    """Of the page in that file, if it is one."""
    is_page = path.parent == FOLDER and path.suffix == ".md"
    return path.stem if is_page and any(path.stem in names for names in contents().values()) else None


def search(text: str) -> list[tuple[Page, Section]]:
    """The sections that hold every word: those with it in the title first, then by how often."""
    words = text.lower().split()

    def matches() -> Iterator[tuple[tuple[int, int], Page, Section]]:
        for names in contents().values():
            for found in map(page, names):
                for section in found.sections:
                    title, body = section.title.lower(), section.text.lower()
                    if all(word in title or word in body for word in words):
                        yield (
                            (sum(word in title for word in words), sum(map(body.count, words))),
                            found,
                            section,
                        )

    return [
        (found, section) for _, found, section in sorted(matches(), key=lambda match: match[0], reverse=True)
    ]
