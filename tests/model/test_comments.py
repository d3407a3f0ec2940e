"""Nothing that a hand-edited model file holds is lost by saving it."""

import re
from pathlib import Path
from types import SimpleNamespace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mdd_gpu import Model
from mdd_gpu import metamodel as mm
from mdd_gpu.analysis.schedules import set_schedule
from mdd_gpu.cli import main
from mdd_gpu.metamodel.reflect import NAMESPACE
from mdd_gpu.model.comparison import compare
from mdd_gpu.model.examples import example_path
from mdd_gpu.model.loading import XMI, loads
from mdd_gpu.model.saving import dumps
from mdd_gpu.model.tree import siblings, walk
from mdd_gpu.platforms import CPU
from mdd_gpu.support.diagnostics import MddError

HEAT = example_path("heat2d").read_text()
ROOT = HEAT.splitlines()[1]
COMMENTED = f"""<?xml version="1.0" encoding="UTF-8"?>
<!-- licence é & < > -->
<?xml-model href="mddgpu.rng"?>
{ROOT} <!-- opening -->
  <doc>Heat<!-- in a doc --> &lt; cold</doc>
  <tags>a=1</tags>
  <!-- above a tag -->
  <tags>b=<!-- in a tag -->2</tags> <!-- after a tag -->
  <functions xmi:id="function.f" name="f">
    <!-- above a body -->
    <body><![CDATA[
int a;
]]><!-- int b;
int c; --><![CDATA[
int d;]]><!-- at a line's end --><![CDATA[
int e;
    ]]></body>
  </functions>
  <routines xmi:id="routine.r" name="r">
    <steps xsi:type="mdd:Loop" name="one"/>
    <!-- too slow: -->
    <!-- <steps xsi:type="mdd:Loop" name="off"/> -->
    <!-- above two -->
    <steps xsi:type="mdd:Loop" name="two">
      <!-- alone in two -->
    </steps> <!-- after two -->
    <steps xsi:type="mdd:Loop" name="three"/>
    <steps xsi:type="mdd:Loop" name="four"/>
    <!-- last -->
  </routines>
</mdd:Application>
<!-- the end -->
"""


def opened(text=COMMENTED):
    return loads(text.encode()).application


def outline(application):
    """The steps and comments of the routine."""
    text = dumps(application).decode().partition('name="r">')[2].partition("</routines>")[0]
    return ", ".join(a or b for a, b in re.findall(r'name="(\w+)"|<!-- ([\w :]+) -->', text))


def comments_in(text):
    return sorted(re.findall(r"<!--.*?-->", text, re.DOTALL))


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_every_comment_is_saved_in_its_place(newline):
    application = opened(COMMENTED.replace("\n", newline))
    assert dumps(application).decode() == COMMENTED
    assert (application.doc, list(application.tags)) == ("Heat < cold", ["a=1", "b=2"])
    assert application.functions[0].body == "int a;\n\nint d;\nint e;"


def test_a_moved_step_takes_its_comments_along_and_leaves_the_disabled_step():
    application = opened()
    steps = application.routines[0].steps
    steps.remove(two := steps[1])
    steps.append(two)
    assert (
        outline(application)
        == "one, too slow:, off, three, four, above two, two, alone in two, after two, last"
    )


def test_a_deleted_step_leaves_its_comments_where_it_stood():
    application = opened()
    application.routines[0].steps.remove(application.routines[0].steps[1])
    assert (
        outline(application) == "one, too slow:, off, above two, alone in two, after two, three, four, last"
    )


def test_comments_in_a_text_stay_with_their_lines():
    application = opened()
    application.functions[0].body = "int z;\nint a;\n\nlong d = 1;\nint e;"
    application.tags = ["b=3", "a=1"]
    saved = dumps(application).decode()
    assert "int z;\nint a;\n]]><!-- int b;" in saved
    assert "long d = 1;]]><!-- at a line's end -->" in saved
    assert (
        "<!-- above a tag -->\n  <tags>b=3<!-- in a tag --></tags> <!-- after a tag -->\n  <tags>a=1" in saved
    )


def test_a_line_of_a_body_is_found_below_a_long_comment():
    document = loads(COMMENTED.encode())
    lines = [document.line_of(document.application.functions[0], "body", line) for line in (1, 4)]
    assert [COMMENTED.splitlines()[line - 1] for line in lines] == ["int a;", "int e;"]


@settings(max_examples=60, deadline=None)
@given(st.data())
def test_no_edits_lose_or_repeat_a_comment_or_change_the_model(data):
    places = [match.end() for match in re.finditer(r">(?=\s*<)|around|Heat", HEAT)]
    text = HEAT
    for number, place in enumerate(sorted(data.draw(st.lists(st.sampled_from(places))), reverse=True)):
        comment = f"<!--{data.draw(st.sampled_from(['', '<a/>', ']]>']))}{number}-->"
        if HEAT[:place].endswith("around"):
            comment = f"]]>{comment}<![CDATA["
        elif HEAT[place:].startswith("\n"):
            comment = data.draw(st.sampled_from(["", "\n"])) + comment
        text = text[:place] + comment + text[place:]
    edited, plain = opened(text), opened(HEAT)
    for _ in range(data.draw(st.integers(0, 4))):
        index = data.draw(st.integers(0, len(list(walk(plain))) - 1))
        edit = data.draw(st.sampled_from(["delete", "move", "", "new\n]]>\ntext"]))
        for application in (edited, plain):
            element = list(walk(application))[index]
            if edit not in ("delete", "move"):
                setattr(element, "body" if isinstance(element, mm.Stencil) else "doc", edit)
            elif element is not application:
                (members := siblings(element)).remove(element)
                if edit == "move":
                    members.insert(0, element)
    saved = dumps(edited).decode()
    assert comments_in(saved) == comments_in(text)
    assert dumps(opened(saved)).decode() == saved
    assert all(line.startswith("- comment") for line in compare(opened(saved), opened(dumps(plain).decode())))


def test_python_sync_and_tune_keep_them(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    schedule = (
        '<!-- mine --><schedules platform="cpu"><doc>Why.\nTuned on X.</doc><tags>a=b</tags></schedules>'
    )
    text = HEAT.replace("  </kernels>", f"{schedule}\n</kernels>") + "<!-- the end -->\n"
    Path("m.mddgpu").write_text(text)
    model = Model.load("m.mddgpu")
    stencil = model.application.kernels[0]
    set_schedule(stencil, CPU, SimpleNamespace(strategy="direct", depth=1), "Tuned on Y.")
    (kept,) = stencil.schedules
    assert (kept.strategy.name, kept.doc, list(kept.tags)) == ("direct", "Why.\nTuned on Y.", ["a=b"])
    model.save("m.mddgpu")
    model.generate("out")
    (code := Path("out/functions.h")).write_text(code.read_text().replace("4.0f", "5.0f"))
    assert main(["sync", "m.mddgpu", "out"]) == 0
    saved = Path("m.mddgpu").read_text()
    assert "5.0f" in saved
    assert comments_in(saved) == comments_in(text)
    assert main(["diff", str(example_path("heat2d")), "m.mddgpu"]) == 0
    assert capsys.readouterr().out.endswith("+ comment 'mine'\n+ comment 'the end'\n")


def test_what_xmi_adds_is_kept():
    wrapped = f"""<!--1--><xmi:XMI xmlns:xmi="{XMI}" xmi:label="all"><!--2-->
        <m:Application xmlns:m="{NAMESPACE}"><name>a<!--3--></name>
        <routines xmi:uuid="&lt;7"/></m:Application>
        <!--4--></xmi:XMI><!--5-->"""
    saved = dumps(opened(wrapped)).decode()
    assert re.findall(r"<!--(\d)-->", saved) == [*"12345"]
    assert re.findall(r'xmi:(label|uuid)="(.*?)"', saved) == [("label", "all"), ("uuid", "&lt;7")]
    assert opened(saved).name == "a"


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("<doc>", '<doc xml:lang="de">', "has no 'lang'"),
        ("<doc>", '<doc xmlns:my="urn:my" my:by="me">', "has no 'by'"),
        ('kernel="kernel.diffuse">', '><kernel href="#kernel.diffuse" by="me"/>', "has no 'by'"),
        ('kernel="kernel.diffuse">', '><kernel href="#kernel.diffuse">text</kernel>', "has no 'href'"),
        ("  <kernels", '<functions name="é" body="int a;  // one\n int b;"/><kernels', "joins the lines"),
    ],
)
def test_what_could_not_be_saved_is_refused(old, new, words):
    with pytest.raises(MddError, match=rf":\d+: error.*{words}"):
        opened(HEAT.replace(old, new, 1))
