import json

import pytest

from mdd_gpu.generate import output
from mdd_gpu.generate.manifest import MANIFEST
from mdd_gpu.generate.output import pending_changes, write_files
from mdd_gpu.support.diagnostics import MddError, failure


def listing(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir() if path.name != MANIFEST}


def test_only_what_changed_is_written_and_only_our_untouched_files_are_removed(tmp_path):
    write_files({"same": b"1\n", "changed": b"1", "stale": b"1", "adopted": b"1"}, tmp_path)
    (tmp_path / "same").write_bytes(b"1\r\n")
    (tmp_path / "adopted").write_bytes(b"mine")
    changes = write_files({"same": b"1\n", "changed": b"2"}, tmp_path)
    assert (changes.written, changes.removed) == (("changed",), ("stale",))
    assert listing(tmp_path) == {"same": b"1\r\n", "changed": b"2", "adopted": b"mine"}


def test_an_edited_file_stops_everything_unless_forced(tmp_path):
    write_files({"a": b"1", "b": b"1"}, tmp_path)
    (tmp_path / "b").write_bytes(b"edit")
    with pytest.raises(MddError, match=r"b: error\[edited-file\]"):
        write_files({"a": b"2", "b": b"2"}, tmp_path)
    assert listing(tmp_path) == {"a": b"1", "b": b"edit"}
    (tmp_path / "b.bak").write_bytes(b"older")
    write_files({"a": b"2", "b": b"2"}, tmp_path, force=True)
    assert listing(tmp_path) == {"a": b"2", "b": b"2", "b.bak": b"older", "b.2.bak": b"edit"}


def test_an_interrupted_write_can_be_repeated(tmp_path, monkeypatch):
    write_files({"a": b"1", "b": b"1"}, tmp_path)
    write = output.write_atomically

    def fail_at_b(path, content):
        if path.name == "b":
            raise failure("file", "disk full")
        write(path, content)

    with monkeypatch.context() as patch, pytest.raises(MddError):
        patch.setattr(output, "write_atomically", fail_at_b)
        write_files({"a": b"2", "b": b"2"}, tmp_path)
    write_files({"a": b"3", "b": b"3"}, tmp_path)
    assert listing(tmp_path) == {"a": b"3", "b": b"3"}


def test_a_manifest_cannot_name_files_outside_its_folder(tmp_path):
    write_files({"a": b"1"}, tmp_path / "out")
    (tmp_path / "a").write_bytes(b"1")
    manifest = tmp_path / "out" / MANIFEST
    digests = json.loads(manifest.read_text())["files"]["a"]
    manifest.write_text(json.dumps({"format": 1, "files": {"../a": digests, str(tmp_path / "a"): digests}}))
    assert pending_changes({}, tmp_path / "out").removed == ()
