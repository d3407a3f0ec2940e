"""The forms of Properties, shared kernels, and libraries in the palette."""

from mdd_gpu import metamodel as mm
from mdd_gpu.model.tree import find_all
from support.texts import named, parsed


def field(user, *key):
    return user.window.properties.fields[key].widget


def choose(user, box, title):
    box.setFocus()
    user.type(title)


def test_blanks_show_what_they_come_to_and_rare_features_are_folded(user):
    user.open("custom_saxpy")
    launch = user.find(mm.Launch)
    kernel, properties = launch.kernel, user.window.properties
    user.click(user.title(launch))
    assert [field(user, kernel, name).placeholderText() for name in ("range", "block")] == ["n", "256"]
    assert (kernel, "guard") not in properties.fields
    user.push(properties.page.fold_button)
    assert field(user, kernel, "indices").placeholderText() == "i"
    field(user, kernel, "guard").setFocus()
    user.press("Space")
    user.push(properties.page.fold_button)
    assert not field(user, kernel, "guard").isChecked()


def test_a_generic_ports_type_and_shape_are_those_of_the_launch(user):
    user.open(
        parsed(
            """const half = 1.0 / 2;
            map twice<T>(in x: T, out y: T) { y = 2 * x; }
            routine r(in x: int32[ny, nx], out y: int32[ny, nx]) { twice(x, y); }"""
        )
    )
    assert field(user, user.find(mm.Constant), "type").currentText() == "(float64)"
    user.click(user.title(user.find(mm.Launch)))
    port = user.find(mm.Port, "y")
    assert field(user, port, "type").currentText() == "T = int32"
    assert field(user, port, "shape").placeholderText() == "ny, nx"


def test_a_calls_buffers_and_arguments_are_chosen_in_the_form(user):
    user.open("conjugate_gradient")
    call = user.find(mm.Call)
    user.click(user.title(call))
    port, extent = named(call.routine, mm.Buffer, "y"), call.routine.parameters[0]
    assert field(user, call, extent).placeholderText() == "n, from r"
    choose(user, field(user, call, port), "p")
    assert [binding.buffer.name for binding in call.bindings if binding.port is port] == ["p"]
    user.enter(call, extent, "n + 1")
    assert user.problems().count("shape-mismatch") == 2
    user.enter(call, extent, " ")
    assert (len(call.arguments), user.problems()) == (0, [])


def test_rename_reaches_the_folded_name_of_a_step(user):
    user.open("heat2d")
    loop = user.find(mm.Loop)
    loop.name = ""
    user.session.select([loop])
    user.press("F2")
    user.type("time")
    user.press("Return")
    assert (loop.name, loop.count) == ("time", "steps")


def test_a_new_shape_is_one_edit_that_says_what_else_changed(user):
    user.open("custom_saxpy")
    before = user.content()
    user.enter(user.find(mm.Buffer, "x"), "shape", "2 * n")
    assert {buffer.shape for buffer in user.session.routine.buffers} == {"2 * n"}
    assert user.window.statusBar().currentMessage() == "Also changed: buffer 'y', buffer 'z'."
    user.press("Ctrl+Z")
    assert user.content() == before


def test_a_duplicate_is_marked_as_shared_until_it_is_made_unique(user):
    user.open("custom_saxpy")
    properties = user.window.properties
    user.click(user.title(user.find(mm.Launch)))
    assert not properties.page.unique_button.isVisible()
    user.press("Ctrl+D")
    original, copy = find_all(user.session.application, mm.Launch)
    user.wait_for(lambda: "by 2" in properties.page.sharing_label.text())
    assert properties.page.unique_button.isVisible()
    assert properties.page.sharing_label.text().startswith("Shared by 2 launches")
    user.push(properties.page.unique_button)
    user.wait_for(lambda: not properties.page.unique_button.isVisible())
    user.enter(copy.kernel.ports[0], "name", "other")
    assert (original.kernel.name, original.kernel.body) == ("saxpy", "z[i] = a * x[i] + y[i];")
    assert (copy.kernel.name, copy.kernel.body) == ("saxpy2", "z[i] = a * other[i] + y[i];")
    assert user.problems() == []


def test_models_beside_this_one_and_recent_libraries_are_in_the_palette(user, tmp_path):
    def titles():
        return [entry.title for entry in user.window.commands.entries() if " from " in entry.title]

    files = {
        "parts": "function sq(v: float32) -> float32 { return v * v; }"
        "map negate(inout x: float32) { x = -x; }",
        "broken": "map (",
        "user": 'use "main.mdd"; map cyclic(inout x: float32) { x = 0; }',
        "main": "routine r(inout x: float32[2]) {}",
    }
    for name, text in files.items():
        (tmp_path / f"{name}.mdd").write_text(text)
    user.window.filing.open(tmp_path / "main.mdd")
    user.wait_for(titles)
    assert titles() == ["Launch negate from parts.mdd", "Use function sq from parts.mdd"]
    user.add("Launch negate")
    assert [used.path for used in user.session.application.imports] == ["parts.mdd"]
    assert (user.order(), len(titles())) == (["negate"], 2)
    user.press("Ctrl+Z")
    assert not len(user.session.application.imports)
    user.session.undo_stack.setClean()
    user.open("heat2d")
    user.wait_for(titles)
    assert all(title.endswith("/parts.mdd") for title in titles())
