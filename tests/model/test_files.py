import codecs
import errno
import os
import re
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mdd_gpu import metamodel as mm
from mdd_gpu.model import xml_tree
from mdd_gpu.model.examples import example_path, example_paths
from mdd_gpu.model.loading import load, loads
from mdd_gpu.model.saving import dumps, save
from mdd_gpu.support.diagnostics import MddError

CLEAN = example_path("custom_heat2d").read_text(encoding="utf-8").replace("plate", "plâte")


@pytest.mark.parametrize("path", example_paths().values(), ids=list(example_paths()))
def test_examples_are_canonical(path):
    assert dumps(load(path).application) == path.read_bytes()


def test_a_small_edit_is_a_small_diff():
    application = loads(CLEAN.encode()).application
    application.kernels[0].body = application.kernels[0].body.replace("4.0f", "6.0f")
    after = dumps(application).decode().splitlines()
    assert sum(old != new for old, new in zip(CLEAN.splitlines(), after, strict=True)) == 1


AWKWARD = st.lists(st.sampled_from([*"a é\n\t\f\0<&\"'\uffff", "]]>", "<<<<<<< ", "\n  "])).map("".join)


@given(AWKWARD, AWKWARD)
def test_any_text_survives(name, body):
    saved = dumps(
        mm.Application(name=name, hostSources=[name], functions=[mm.Function(name=name, body=body)])
    )
    opened = loads(saved).application
    assert (opened.name, opened.hostSources[0], opened.functions[0].body) == (name, name, body)


VARIANTS = {
    "BOM": codecs.BOM_UTF8 + CLEAN.encode(),
    "CRLF": CLEAN.replace("\n", "\r\n").encode(),
    "CR": CLEAN.replace("\n", "\r").encode(),
    "UTF-16 declared": CLEAN.replace("UTF-8", "UTF-16").encode("utf-16"),
    "UTF-16 undeclared": CLEAN.encode("utf-16"),
    "UTF-16 big-endian, no BOM": CLEAN.encode("utf-16-be"),
    "UTF-8 declared as UTF-16": CLEAN.replace("UTF-8", "UTF-16").encode(),
    "Latin-1 declared": CLEAN.replace("UTF-8", "ISO-8859-1").encode("latin-1"),
    "blank lines first": b"\n\n" + CLEAN.encode(),
    "no declaration": CLEAN.partition("\n")[2].encode(),
    "CDATA": CLEAN.replace("&lt;", "<![CDATA[<]]>").encode(),
    "other prefix": CLEAN.replace("mdd:", "m:").replace("xmlns:mdd", "xmlns:m").encode(),
    "other IDs": CLEAN.replace('"kernel.', '"_k').encode(),
    "path reference": CLEAN.replace('kernel="kernel.diffuse"', 'kernel="//@kernels.0"').encode(),
    "spelled-out defaults": CLEAN.replace('name="diffuse"', 'guard="TRUE" name="diffuse"').encode(),
}


@pytest.mark.parametrize("variant", VARIANTS)
def test_variants_read_as_the_clean_file(variant, tmp_path):
    path = tmp_path / "modèle 熱.mddgpu"
    path.write_bytes(VARIANTS[variant])
    assert dumps(load(path).application).decode() == CLEAN


def line_of(words):
    return CLEAN[: CLEAN.index(words)].count("\n") + 1


@pytest.mark.parametrize(
    ("content", "code", "line", "words"),
    [
        ("", "bad-file", 1, "empty"),
        (CLEAN[: CLEAN.index("next[cell]")], "bad-file", line_of("next[cell]"), "cut short"),
        ('{"nodes": []}', "bad-file", 1, "not XML"),
        ("<svg/>", "bad-file", 1, "not an mdd-gpu model"),
        (b"\x89PNG\r\n", "bad-file", 1, "not UTF-8"),
        (CLEAN.encode("latin-1"), "bad-file", 3, "not UTF-8"),
        (CLEAN.replace("model:2", "model:3"), "newer-format", 2, "upgrade"),
        (
            CLEAN.replace("} else {", "<<<<<<< HEAD\n=======\n>>>>>>> b"),
            "merge-conflict",
            line_of("} else {"),
            "merge",
        ),
        (CLEAN.replace('"inout"', '"InOut"'), "bad-file", line_of('"inout"'), "did you mean 'inout'"),
        (CLEAN.replace("count=", "cuont="), "bad-file", line_of("count="), "did you mean 'count'"),
        (CLEAN.replace("mdd:Swap", "mdd:Buffer"), "bad-file", line_of("mdd:Swap"), "cannot be a 'Buffer'"),
        (
            CLEAN.replace('id="routine.heat2d.nx"', 'id="routine.heat2d.ny"'),
            "bad-file",
            line_of("heat2d.nx"),
            "already used",
        ),
        (CLEAN.replace("&lt;", "<"), "bad-file", line_of("&lt;"), "write < as &lt;"),
        ('<!DOCTYPE a [<!ENTITY e SYSTEM "file:///x">]><a>&e;</a>', "bad-file", 1, "DOCTYPE"),
        ("<a>" * 10_000, "limit", 1, "nested deeper"),
        ("<a>" + "<b/>" * xml_tree.MAX_ELEMENTS, "limit", 1, "more elements"),
    ],
    ids=lambda value: value if isinstance(value, str) and re.fullmatch(r"[\w ]{1,20}", value) else "",
)
def test_bad_files_get_their_line_and_cause(content, code, line, words):
    with pytest.raises(MddError) as caught:
        loads(content if isinstance(content, bytes) else content.encode(), Path("m.mddgpu"))
    assert str(caught.value).startswith(f"m.mddgpu:{line}: error[{code}]: ")
    assert words in str(caught.value)


def test_an_endless_file_is_refused():
    with pytest.raises(MddError, match="larger than the limit"):
        load(Path("/dev/zero"))


def test_a_failed_save_leaves_the_old_file_whole(tmp_path, monkeypatch):
    def full(_descriptor):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    path = tmp_path / "m.mddgpu"
    path.write_text("old")
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(MddError, match="No space left"):
        save(mm.Application(), path)
    assert [(each.name, each.read_text()) for each in tmp_path.iterdir()] == [("m.mddgpu", "old")]


def test_saving_keeps_links_and_permissions(tmp_path):
    real, link = tmp_path / "real", tmp_path / "link"
    real.touch(0o640)
    link.symlink_to(real)
    save(mm.Application(name="a"), link)
    assert (link.is_symlink(), real.stat().st_mode & 0o777, load(real).application.name) == (True, 0o640, "a")
