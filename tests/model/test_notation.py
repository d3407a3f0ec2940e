"""The text notation."""

import json
import random
import re
import textwrap
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mdd_gpu import MddError, Model
from mdd_gpu import metamodel as mm
from mdd_gpu.checks import check
from mdd_gpu.cli import main
from mdd_gpu.model import layout
from mdd_gpu.model.examples import example_path, example_paths
from mdd_gpu.model.loading import load, loads
from mdd_gpu.model.notation.writing import write
from mdd_gpu.model.saving import dumps, save
from support.random_runs import random_model
from support.tools import slow
from support.wild_models import PIECES, wild_model

HEAT = """\
/// One explicit time step. Edge cells stay as they are.
stencil diffuse(inout u: float32[ny, nx], alpha: float32) {
    const float around = u(-1, 0) + u(1, 0) + u(0, -1) + u(0, 1);
    u_next = u(0, 0) + alpha * (around - 4.0f * u(0, 0));
}

routine heat2d(inout u: float32[ny, nx], alpha: float32 = 0.2, steps: int64 = 400) {
    repeat steps { diffuse(u, alpha); }
}
"""
COMMENTED = """\
// Licence -- all of it
// --------
/// The doc.
model notes format 2;  // on the header

// above a kernel
map scale(
    // above a port
    inout x: float32,  // after a port
    by: float32 "a doc",
) {
    x *= by;  // in a body
}  // after a kernel

routine f(inout x: float32[n]) {  // opening
    // scale(x, 1);
    /*two
      lines*/
    repeat 2 {
        scale(x, 3);  /*first*/ // second
        // last in a loop
    }
    // last in a routine
}

// the end
"""


def read(text):
    return loads(text.encode()).application


def assert_survives(application):
    text = write(application)
    again = read(text)
    assert dumps(again).decode() == dumps(application).decode(), text
    assert write(loads(dumps(again)).application) == text


def problems(text):
    try:
        found = Model.parse(textwrap.dedent(text)).check()
    except MddError as error:
        found = error.diagnostics
    return [f"{each.line}:{each.file_column}: {each.message}" for each in found]


@pytest.mark.parametrize("name", example_paths())
def test_an_example_comes_back_and_needs_no_escape(name):
    assert_survives(application := load(example_path(name)).application)
    assert not re.search(r"#`|\{`|\b(bind|set) \w+ =", write(application))


def test_heat2d_takes_15_lines():
    assert Model.example("heat2d").text().count("\n") <= 15


def test_a_short_text_runs_and_is_written_as_it_was_typed():
    heat = Model.parse(HEAT)
    assert heat.text() == f"model model format 2;\n\n{HEAT}"
    assert [each.name for each in heat.application.routines[0].parameters] == ["ny", "nx", "alpha", "steps"]
    u = np.array([[8] * 3, [0] * 3, [0] * 3], "f4")
    assert heat.run({"u": u, "alpha": 0.25, "steps": 1}, target="cpu")["u"][1, 1] == 2


def test_types_and_bindings_are_inferred():
    made = Model.parse("""
        routine f(in a: int16[n], out b: float64[n], out count: int32 = 0, k: int8 = 3) {
            scale(by = k, y = b, x = a);
            inner(b, 2);
            task tally(inout count, in values = b) { *count = values[n - 1]; }
        }
        map scale(in x, out y, by) { y = x * by; }
        routine inner(inout v: float64[m], plus: float64) { add(v, plus); }
        map add(inout x, c: float64) { x += c; }
    """)
    scale = made.application.kernels[0]
    assert [each.type for each in (*scale.ports, *scale.parameters)] == ["int16", "float64", "int8"]
    results = made.run({"a": [1, 2]}, target="cpu")
    assert (results["b"].tolist(), results["count"]) == ([5, 8], 8)


def test_comments_stay_where_they_are_through_xmi():
    assert write(loads(dumps(read(COMMENTED))).application) == COMMENTED
    application = read(COMMENTED)
    application.routines[0].steps[0].steps.clear()
    assert re.search(r"repeat 2 \{\s+/\*first\*/\s+// second\s+// last in a loop", write(application))


def test_comments_in_odd_places_stay_beside_what_they_are_about():
    typed = """
        const h: float64 = /* m */ 0.5;
        map add(inout x, by) // on the signature
        { x += by; }
        routine f(out x: float64[2] = { return i; }, out c: float64) {
            c = 1.0 +  // one
                2.0    // two
                * h;
            if c > 0 {
                add(x, h);
                // ends the first way
            } else {  // the second way
                c = 0;
            }
        }"""
    assert Model.parse(typed).text().partition("\n\n")[2] == textwrap.dedent("""\
        // m
        const h: float64 = 0.5;

        // on the signature
        map add(inout x: float64, by: float64) { x += by; }

        routine f(out x: float64[2] { return i; }, out c: float64) {
            // one
            // two
            c = 1.0 + 2.0 * h;
            if c > 0 {
                add(x, h);  // ends the first way
            } else {
                // the second way
                c = 0;
            }
        }
        """)


@pytest.mark.parametrize("seeds", [range(150), *slow((range(150, 3000),))])
def test_any_model_comes_back(seeds):
    for seed in seeds:
        assert_survives(wild_model(seed))


@pytest.mark.parametrize("seeds", [range(25), *slow((range(25, 500),))])
def test_any_model_comes_back_with_its_libraries(seeds, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "a #1").mkdir()
    for seed in seeds:
        save(wild_model(3 * seed), tmp_path / "base.mdd")
        save(wild_model(3 * seed + 1, ["base.mdd"]), tmp_path / "a #1" / "middle.mddgpu")
        assert_survives(wild_model(3 * seed + 2, ["a #1/middle.mddgpu", "base.mdd"][: 1 + seed % 2]))


def test_random_routines_come_back():
    for seed in range(4):
        assert_survives(random_model(seed, 12)[0])


@pytest.mark.parametrize(
    "change",
    [
        lambda text: text.replace("\n", "\r\n").encode(),
        lambda text: text.encode("utf-8-sig"),
        lambda text: text.encode("utf-16"),
        lambda text: text.replace("    ", "\t").rstrip().encode(),
        lambda text: (
            textwrap.indent(text, "  ").replace("{\n", "{  \n").replace(" = 0.2", "\xa0= 0.2").encode()
        ),
    ],
)
def test_a_text_may_be_saved_in_any_way(change):
    assert dumps(loads(change(HEAT)).application) == dumps(read(HEAT))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("stencl s(inout u: float32);", ["1:1: 'stencl' is no keyword; did you mean 'stencil'?"]),
        ("routine f() { repaet 3 { } }", ["1:15: 'repaet' is no keyword; did you mean 'repeat'?"]),
        ("routine f(out x: int32) {\n    x = 1\n}", ["2:10: a ';' is missing after '1'"]),
        ("routine f(out x: int32) {\n    x = 1\n    x = 2;\n}", ["3:5: a ';' is missing before 'x'"]),
        ("routine f(a: int32 b: int32) {}", ["1:20: a ',' is missing before 'b'"]),
        (
            "routine f() {\n    g()\n    h();\n}",
            ["3:5: a launch has no option 'h'; is a ';' missing before it?"],
        ),
        ("map m(inout x: int32) {\n    if (x) {\n}\n", ["1:23: this '{' is never closed"]),
        ("routine f() {\nroutine g() {}", ["2:1: a '}' is missing before this"]),
        ("stencil s() edge(periodic);", ["1:13: a kernel has no option 'edge'; did you mean 'edges'?"]),
        ("reduce r() operator(mx);", ["1:21: 'mx' is not a value of operator; did you mean 'max'?"]),
        (
            "routine f(x: float32[n]) {}",
            ["1:21: a parameter has no shape; an array starts with 'in', 'out' or 'inout'"],
        ),
        ("routine f(in x) {}", ["1:11: it needs a type, as in 'x: float32'"]),
        ("map m(in x);", ["1:7: no launch tells the type of 'x'; write it, as in 'x: float32'"]),
        (
            "map m(in x: float64, a); routine f(in x: float64) { m(x, 2); }",
            ["1:22: no launch tells the type of 'a'; write it, as in 'a: float64'"],
        ),
        ("routine f(out c: int32) { c += 1; }", ["1:29: write the assignment out, as in 'x = x + 2'"]),
        ("routine f() { for t in 3 { } }", ["1:15: a loop is written 'repeat n as t { ... }'"]),
        ("routine f(n: int32) { if n > 1 and n < 3 { } }", ["1:32: 'and' is written '&&'"]),
        (
            "routine f() { repeat 3 { temp c: int32 = 0; } }",
            [
                "1:42: a temporary is initialised only once; "
                "declare it before the loop, and set it here with a step"
            ],
        ),
        (
            "routine f(n: int64) { const dx = 1 / n; const half: int64 = n / 2; }",
            [
                "1:34: constant 'dx' of routine 'f': in value: '1 / n' divides integers, "
                "so the fraction is lost; write 1.0 / n, or give the constant the type int64"
            ],
        ),
        ("map m(shared s: int32);", ["1:7: a map cannot have a shared array"]),
        (
            "model m format 3;\n???",
            ["1:16: the file has format 3, and this mdd-gpu reads up to 2; upgrade mdd-gpu"],
        ),
        ("routine f() {" + " if 1 {" * 100, ["1:433: this nests deeper than 60"]),
        (
            "routine f() {\n    swap a b;\n    copy a to gpu;\n}\nmap (;\nstruct S { x int32; }\n",
            [
                "2:12: expected ',', and found 'b'",
                "3:15: 'gpu' is not a value of to; choose from device, host",
                "5:5: expected a name, and found '('",
                "6:12: it needs a type, as in 'x: float32'",
                "6:14: a field has no option 'int32'; is a ':' missing before it?",
            ],
        ),
    ],
)
def test_each_mistake_has_a_place_and_a_remedy(text, expected):
    assert problems(text) == expected


def test_the_checks_point_into_the_text():
    text = HEAT.replace("alpha * (", "alpa * (").replace("repeat steps", "repeat  step")
    first, second = problems(text)
    assert first.startswith("4:24: kernel 'diffuse', body line 2") and "did you mean 'alpha'" in first
    assert second.startswith("8:13: loop") and "did you mean 'steps'" in second
    (unknown,) = problems(HEAT.replace("{ diffuse", "{ difuse"))
    assert unknown == "8:20: launch: there is no kernel 'difuse'; did you mean 'diffuse'?"


def assert_is_read_or_refused(text):
    try:
        document = loads(text.encode(errors="replace"))
    except MddError as error:
        assert all(each.line for each in error.diagnostics), text
        return None
    assert dumps(read(write(document.application))) == dumps(document.application), text
    return document


@pytest.mark.parametrize("count", [1500, *slow((30_000,))])
def test_no_damage_gives_a_traceback(count):
    texts = [Model.example(name).text() for name in ("bright_spots", "julia", "laplace", "heat2d")] + [
        COMMENTED
    ]
    chooser = random.Random(count)
    for number in range(count):
        words = re.findall(r"\w+|\W", chooser.choice(texts))
        for _ in range(chooser.choice([1, 1, 2, 6])):
            at = chooser.randrange(len(words))
            words[at : at + chooser.choice([0, 1, 1, 5, 40])] = chooser.choices(
                PIECES + words, k=chooser.randint(0, 2)
            )
        if (document := assert_is_read_or_refused("".join(words))) and number % 20 == 0:
            check(document)


@settings(max_examples=300, deadline=None)
@given(st.lists(st.sampled_from([*PIECES, "routine f(", ") {", "map m("]) | st.text(max_size=3), max_size=30))
def test_no_text_gives_a_traceback(pieces):
    assert_is_read_or_refused(" ".join(pieces))


@pytest.mark.parametrize(
    "piece", ["{", "(", "`", '"', "/*", 'R"(', "a<b=", "map m() {\n", "if 1 {} else ", "x;", "// c\n"]
)
def test_long_nonsense_is_refused(piece):
    """The tests' time limit is what would notice a quadratic step."""
    with pytest.raises(MddError):
        read("routine f() {" + piece * 100_000)


def test_every_command_takes_either_form(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    assert main(["new", "plate", "--from", "heat2d"]) == 0
    places = json.dumps({"format": 1, "places": {"routine.heat2d.u": [5, 7, True]}})
    Path("plate.mddgpu.layout").write_text(places)
    assert (
        main(["convert", "plate.mddgpu", "text/plate.mdd"])
        == main(["convert", "text/plate.mdd", "back.mddgpu"])
        == 0
    )
    assert Path("back.mddgpu").read_bytes() == Path("plate.mddgpu").read_bytes()
    assert Path("back.mddgpu.layout").read_text() == places
    application = load(Path("text/plate.mdd")).application
    assert list(layout.load(Path("text/plate.mdd"), application).values()) == [layout.Place(5, 7, True)]
    capsys.readouterr()
    assert main(["diff", "plate.mddgpu", "text/plate.mdd"]) == 0 and capsys.readouterr().out == ""
    assert main(["generate", "text", "-o", "code"]) == 0
    edited = Path("code/plate/functions.h")
    edited.write_text(edited.read_text().replace("4.0f", "4.5f"))
    assert main(["sync", "text/plate.mdd", "code/plate"]) == 0
    assert "\n    u_next = u(0, 0) + alpha * (around - 4.5f" in Path("text/plate.mdd").read_text()
    assert main(["new", "other.mdd"]) == 0 and Path("other.mdd").read_text().startswith(
        "model other format 2;"
    )
    assert main(["convert", "other.mdd", "other.txt"]) == 1


def test_a_model_that_text_cannot_hold_replaces_nothing(tmp_path):
    inner = deep = mm.Loop()
    for _ in range(70):
        inner.steps.append(inner := mm.Loop())
    (path := tmp_path / "m.mdd").write_text("old")
    with pytest.raises(MddError, match="cannot hold this model"):
        Model(mm.Application(routines=[mm.Routine(steps=[deep])])).save(path)
    assert path.read_text() == "old"
