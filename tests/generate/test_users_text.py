"""Names and docs stay text in every file that is generated."""

import ast
import html

import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from mdd_gpu import metamodel as mm
from mdd_gpu.generate.filters import markdown, one_line, quoted
from mdd_gpu.model.examples import example_path
from mdd_gpu.model.loading import load
from mdd_gpu.model.tree import walk
from support.running import generate
from support.tools import shell

RENDER = MarkdownIt("commonmark").enable(["table", "strikethrough"]).render
AWKWARD = '<script>x</script> [a](b) *c* `d` &amp; %s ${e} """ */ ??/\n# mdd:end coding: x \\'
PIECES = [*"a1 _*`[]()<>&#|~!\\-+=.\n", "&lt;", "    ", "<b>", "---", "```"]


def as_html(text):
    return html.escape(one_line(text), quote=False).replace('"', "&quot;")


@given(st.lists(st.sampled_from(PIECES)).map("".join).filter(str.strip))
def test_markdown_shows_any_text_as_it_is(text):
    assert (
        RENDER(f"# {markdown(text)}\n{markdown(text)}")
        == f"<h1>{as_html(text)}</h1>\n<p>{as_html(text)}</p>\n"
    )


@pytest.mark.parametrize("target", ["cuda", "pycuda", "opencl", "cpu"])
def test_the_readme_and_the_code(target, tmp_path):
    document = load(example_path("sobel"))
    for element in walk(document.application):
        element.doc = AWKWARD
        if isinstance(element, mm.Application | mm.Step):
            element.name = AWKWARD
    files = generate(document, target, tmp_path).files
    assert RENDER(files["README.md"].decode()).startswith(
        f"<h1>{as_html(AWKWARD)}</h1>\n<p>{as_html(AWKWARD)}</p>"
    )
    for name, content in files.items():
        if name.endswith(".py"):
            ast.parse(content)
    if target == "cpu":
        shell(
            "c++",
            "-std=c++17",
            "-fsyntax-only",
            "-Werror=trigraphs",
            "-Werror=comment",
            "routines.cpp",
            cwd=tmp_path,
        )
        assert all(
            line.startswith("# ") for line in files["CMakeLists.txt"].decode().splitlines() if "${e}" in line
        )


def test_a_literal_is_the_text():
    assert ast.literal_eval(quoted(AWKWARD)) == one_line(AWKWARD)
