import zlib

import numpy as np
import pytest
from PIL import Image

from mdd_gpu.checks import check
from mdd_gpu.data import formats
from mdd_gpu.model.examples import example_path
from mdd_gpu.run.arguments import resolve_arguments
from mdd_gpu.support.diagnostics import MddError
from support.models import document, model, routine
from support.tools import mdd_gpu


def given(path, declared, **settings):
    """The array, and the warnings."""
    made = model(routine("f", f"int64 m = 2; int64 n = 3; inout {declared}"))
    arguments = resolve_arguments(check(document(made)).require_ok().routines[0], "m", settings, {"x": path})
    ((array, _),) = arguments.arrays.values()
    return array.tolist(), " ".join(each.message for each in arguments.warnings)


def written(array, path, **options):
    """The remarks."""
    remarks = []
    np.save(path.with_name("result.npy"), array)
    formats.write(path.with_name("result.npy"), path, remarks.append, **options)
    return " ".join(remarks)


def test_pictures(tmp_path):
    path, colours = tmp_path / "p.PNG", Image.fromarray(np.array([[[255, 0, 0], [9, 9, 9]]], np.uint8))
    colours.quantize().save(path)
    assert given(path, "uint8 x[m, n, 3]") == ([[[255, 0, 0], [9, 9, 9]]], "")
    colours.save(path)
    assert given(path, "float32 x[m, n]") == ([[76, 9]], "the picture has colour, and is read as grey")
    Image.fromarray(np.array([[1, 60000]], np.uint16)).save(path)
    assert given(path, "int32 x[m, n]") == ([[1, 60000]], "")
    with pytest.raises(MddError, match="60000, which does not fit uint8"):
        given(path, "uint8 x[m, n]")
    path.write_bytes(path.read_bytes()[:45])
    with pytest.raises(MddError, match="cannot read the picture"):
        given(path, "int32 x[m, n]")


def test_sixteen_bit_colour_is_not_cut_to_eight(tmp_path):
    def chunk(content):
        return (len(content) - 4).to_bytes(4) + content + zlib.crc32(content).to_bytes(4)

    header = b"IHDR" + (1).to_bytes(4) * 2 + bytes([16, 2, 0, 0, 0])
    chunks = map(chunk, (header, b"IDAT" + zlib.compress(bytes(range(7))), b"IEND"))
    (tmp_path / "p.png").write_bytes(b"\x89PNG\r\n\x1a\n" + b"".join(chunks))
    with pytest.raises(MddError, match="16 bits a channel are read only as plain grey"):
        given(tmp_path / "p.png", "uint16 x[m, n, 3]")


def test_a_picture_that_would_lose_something_is_refused(tmp_path):
    path, labels = tmp_path / "p.png", Image.fromarray(np.array([[0, 1, 2]], np.uint8))
    labels.convert("P").save(path)
    assert given(path, "int32 x[m, n]") == ([[0, 1, 2]], "")
    coloured = labels.convert("P")
    coloured.putpalette([0, 0, 0, 128, 0, 0, 0, 128, 0])
    for picture, options, of, cause in (
        (coloured, {}, "int32", "could be labels or brightness"),
        (labels, {"transparency": 1}, "int32", "partly transparent"),
        (labels, {"save_all": True, "append_images": [labels.rotate(180)]}, "int32", "animated"),
        (labels, {}, "bool", "a pixel is 2"),
    ):
        picture.save(path, **options)
        with pytest.raises(MddError, match=cause):
            given(path, f"{of} x[m, n]")


@pytest.mark.parametrize(
    ("values", "stretch", "levels", "remark"),
    [
        ([[128.0, 128.0]], False, [[128, 128]], ""),
        ([[0, 1]], False, [[0, 1]], ""),
        ([[-0.2, 99.7]], False, [[0, 100]], "fractions are rounded to the nearest level"),
        ([[3, 256]], False, [[3, 256]], "levels above 255 need 16 bits, where white is 65,535"),
        ([[[1, 2, 3]]], False, [[[1, 2, 3]]], ""),
        ([[-1, 0, 3]], True, [[0, 64, 255]], "black is -1 and white is 3"),
        ([[7.0, 7.0]], True, [[128, 128]], "grey is 7"),
    ],
)
def test_levels_are_written_as_they_are_unless_stretched(values, stretch, levels, remark, tmp_path):
    assert written(values, tmp_path / "p.png", stretch=stretch) == remark
    assert np.asarray(Image.open(tmp_path / "p.png")).tolist() == levels


@pytest.mark.parametrize(
    ("values", "cause"),
    [
        ([[-1, 5]], "from -1 to 5, and a grey picture holds 0 to 65,535"),
        ([[0, 65536]], "holds 0 to 65,535"),
        (np.array([[[0, 1, 60000]]], np.uint16), "a colour picture holds 0 to 255"),
        ([[np.nan, 5]], "cannot hold NaN"),
        ([[0.1, 0.9]], "would all be black"),
    ],
)
def test_values_that_are_no_levels_are_refused(values, cause, tmp_path):
    with pytest.raises(MddError, match=cause):
        written(values, tmp_path / "p.png")
    assert not (tmp_path / "p.png").exists()


def test_raw_files_take_their_shape_from_the_parameters_and_never_from_defaults(tmp_path):
    path = tmp_path / "r.dat"
    np.arange(6, dtype="<i2").tofile(path)
    assert given(path, "int16 x[m, n]", n="2") == ([[0, 1], [2, 3], [4, 5]], "")
    for declared, words in (("int16 x[m, n]", 'give its shape with .*"m".*"n"'), ("int64 x[n]", "no whole")):
        with pytest.raises(MddError, match=words):
            given(path, declared)


@pytest.mark.parametrize(
    "text", [b"1.5\n2.5\n", b"1.25", "# Höhe\r\n7\r\n".encode(), "15\n".encode("utf-16")]
)
def test_text_is_taken_for_bytes_only_if_its_name_says_so(text, tmp_path):
    for name in ("t.dat", "t.bin"):
        (tmp_path / name).write_bytes(text)
    assert given(tmp_path / "t.bin", "uint8 x[n]")[0] == list(text)
    with pytest.raises(MddError, match="looks like text"):
        given(tmp_path / "t.dat", "uint8 x[n]")


@pytest.mark.parametrize(
    ("suffix", "of"), [(".csv", "float32"), (".tsv", "float64"), (".png", "uint16"), (".raw", "float32")]
)
def test_what_is_written_is_read_back_exactly(suffix, of, tmp_path):
    array = (np.random.default_rng(0).random((2, 3)) * 60000).astype(of)
    assert written(array, tmp_path / f"a{suffix}") == ""
    assert given(tmp_path / f"a{suffix}", f"{of} x[m, n]", n="3")[0] == array.tolist()


def test_run_takes_a_table_and_gives_a_picture(tmp_path):
    (tmp_path / "u.csv").write_text("8;8;8\n0;0;0\n-8;0;0\n")
    words = ["run", example_path("heat2d"), "--target", "cpu", "--in", "u=u.csv", "--out", "u=u.png"]
    words += ["--set", "steps=1", "--set", "alpha=0.25"]
    assert "or use --stretch" in mdd_gpu(*words, cwd=tmp_path, status=1).stderr
    assert np.load(tmp_path / "u.values.npy")[:, 1].tolist() == [8, 2, 0]
    assert "u.png: black is -8 and white is 8" in mdd_gpu(*words, "--stretch", cwd=tmp_path).stderr
    assert np.asarray(Image.open(tmp_path / "u.png"))[:, 1].tolist() == [255, 159, 128]


@pytest.mark.parametrize(("name", "cause"), [("u.csv", "at most two axes"), ("u.json", "cannot write .json")])
def test_a_format_that_will_not_do_is_refused_before_the_run(name, cause, tmp_path):
    refused = mdd_gpu("run", example_path("heat3d"), "--out", f"u={name}", cwd=tmp_path, status=1).stderr
    assert (cause in refused, "building" in refused) == (True, False)
