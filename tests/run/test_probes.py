"""Buffers in the middle of a run, against NumPy and the random models' own interpreter."""

from collections import defaultdict

import numpy as np
import pytest

from mdd_gpu import MddError, Model
from mdd_gpu import metamodel as mm
from mdd_gpu.checks import check
from mdd_gpu.cli import main
from mdd_gpu.ir.verifier import faults_in
from mdd_gpu.model.tree import keys, lineage
from mdd_gpu.passes import PASSES, make_plan
from mdd_gpu.run.arguments import resolve_arguments
from mdd_gpu.run.probing.recording import Recording
from mdd_gpu.run.probing.taps import Contents, called_by, places_in, with_taps
from mdd_gpu.run.runner import Request, build_model, run_built
from support.models import document, model
from support.random_models import Generator, with_explicit_transfers
from support.running import parsed

BLUR = """
model blur format 2;
map twice(in x: int32, out y: int32) { y = 2 * x; }
map plus_one(in x: int32, out y: int32) { y = x + 1; }
stencil smear(inout u: int32[n]) edges(periodic) { u_next = (u(-1) + 3 * u(1)) % 1000; }
routine blur(in x: int32[n] = i * i, out u: int32[n], n: int64 = 5, steps: int64 = 6) {
    temp doubled: int32[n];
    temp late: int32[n];
    twice(x, doubled);
    plus_one(doubled, u);
    repeat 2 { repeat steps { smear(u); } }
    if steps > 100 { twice(u, late); }
}
"""
X = np.arange(5, dtype=np.int32) ** 2


def smeared(times):
    u = 2 * X + 1
    for _ in range(times):
        u = (np.roll(u, 1) + 3 * np.roll(u, -1)) % 1000
    return u


def test_a_fused_temporary_and_an_input_are_handed_back(any_target):
    result = Model.parse(BLUR).run(target=any_target, also=["doubled", "x", "late"])
    assert {name: values.tolist() for name, values in result.items()} == {
        "u": smeared(12).tolist(),
        "x": X.tolist(),
        "doubled": (2 * X).tolist(),
        "late": [0] * 5,
    }


@pytest.mark.parametrize(("iterations", "times"), [((), 12), (0, 6), ((1, 2), 9)])
def test_a_blocked_stencil_is_seen_in_any_iteration(iterations, times):
    result = Model.parse(BLUR).run(target="cpu", after="smear", iterations=iterations)
    assert list(result) == ["x", "u", "doubled"]
    assert result["u"].tolist() == smeared(times).tolist()


@pytest.mark.parametrize(
    ("asked", "words"),
    [
        ({"also": "dubled"}, "no buffer 'dubled'; did you mean 'doubled'"),
        ({"also": "u", "after": "twice"}, "'u' holds nothing after twice"),
        ({"after": "smaer"}, "no step 'smaer'; it has twice, plus_one, loop, loop-2, smear, branch, twice-2"),
        ({"after": "twice", "iterations": 1}, "more iterations than loops"),
        ({"after": "smear", "iterations": -1}, "a whole number from 0"),
        ({"after": "smear", "iterations": 2}, "never got to the point after smear in iteration 2"),
    ],
)
def test_a_point_that_has_no_values_is_refused(asked, words):
    with pytest.raises(MddError, match=words):
        Model.parse(BLUR).run(target="cpu", **asked)


def test_the_command_saves_temporaries_and_prints_buffers_after_a_step(tmp_path, capfd):
    (file := tmp_path / "blur.mdd").write_text(BLUR)
    start = ["run", str(file), "--target", "cpu"]
    assert main([*start, "--out", f"doubled={tmp_path / 'd.csv'}"]) == 0
    assert np.loadtxt(tmp_path / "d.csv").tolist() == (2 * X).tolist()
    assert capfd.readouterr().out == f"u: int32[5] = {smeared(12).tolist()}\n"
    assert main([*start, "--after", "smear", "--iteration", "0", "--iteration", "1"]) == 0
    assert f"u: int32[5] = {smeared(2).tolist()}\n" in capfd.readouterr().out


class Looker:
    """One build, with a tap for every buffer at every place."""

    def __init__(self, opened, folder, target, calls=(), *, routine=0, optimize=True):
        program = check(opened).require_ok()
        inner = called_by(program.routines[routine], calls)
        self.tapped = with_taps(program, program.routines[routine], calls, places_in(inner), inner.buffers)
        assert faults_in(make_plan(self.tapped.program, PASSES)) == []
        request = Request(target, "emulator", optimize=optimize)
        self.built = build_model(opened, self.tapped.program, request, folder / "source")
        self.folder, self.runs = folder, 0

    def __call__(self, place, settings, inputs=None, **limits):
        """The outputs, and each buffer's frames."""
        self.runs += 1
        (folder := self.folder / str(self.runs)).mkdir()
        recording, routine = Recording(folder / "probe", **limits), self.tapped.routine
        arguments = resolve_arguments(routine, "", settings, inputs or {})
        arguments.values.update(self.tapped.choosing(place, None, ()))
        result = run_built(self.built.with_variables(recording.begin()), routine, arguments, folder)
        frames = {b: recording.frames_of(tap, b) for tap, b in enumerate(self.tapped.buffers)}
        return [np.load(path) for path in result.files.values()], frames


def test_a_recording_keeps_even_steps_and_the_last_within_its_room(tmp_path):
    look = Looker(parsed(BLUR), tmp_path, "cpu")
    for limits, numbers in [
        ({"frames": 8}, [*range(0, 100, 16), 99]),
        ({"size": 80}, [0, 32, 64, 96, 99]),
        ({"size": 1}, [0, 99]),
    ]:
        _, frames = look("routine.blur.smear", {"steps": "50"}, **limits)
        of_u = frames[look.tapped.buffers[1]]
        assert [(frame.number, frame.iterations) for frame in of_u] == [(n, divmod(n, 50)) for n in numbers]
        assert all(np.array_equal(frame.load(), smeared(frame.number + 1)) for frame in of_u)
        assert len(list(of_u[0].path.parent.glob("1.*"))) == len(numbers)


@pytest.mark.parametrize("optimize", [True, pytest.param(False, marks=pytest.mark.slow)])
def test_a_stream_is_seen_filling_and_an_item_ends_with_its_pipeline(tmp_path, optimize):
    text = """
    model sums format 2;
    map ones(out y: int32) { y = 1; }
    reduce add_up(in values: int32, out total: int32);
    routine sums(in rows: int32[3, 4] = i + j, in more: int32[3] = 7, out sums: int32[3]) {
        temp row: int32[4];
        temp other: int32;
        temp sum: int32;
        ones(sums);
        pipeline { take row from rows; take other from more; add_up(row, sum); put sum into sums; }
    }
    """
    look = Looker(parsed(text), tmp_path, "cuda", optimize=optimize)
    _, _, pipeline, first_source, second_source, add_up, _ = look.tapped.places
    *_, sums, row, other, _ = look.tapped.buffers
    (result,), frames = look(add_up, {})
    assert [frame.load().tolist() for frame in frames[sums]] == [[0, 0, 0], [6, 0, 0], [6, 10, 0]]
    assert result.tolist() == [6, 10, 14]
    contents = look.tapped.contents
    assert contents[pipeline, row] is contents[first_source, other] is Contents.NOTHING
    assert contents[first_source, row] is contents[second_source, other] is Contents.VALUES


def test_an_explicit_caller_fetches_what_a_tapped_routine_needs_on_the_host(tmp_path):
    text = """
    model nested format 2;
    map seven(out y: int64) { y = 7; }
    routine outer(out z: int64) transfers(explicit) {
        temp x: int64;
        seven(x);
        inner(z, by = x);
        copy z to host;
    }
    routine inner(out z: int64, by: int64) { z = by + 1; }
    """
    look = Looker(parsed(text), tmp_path, "cuda", ["routine.outer.inner"])
    (result,), frames = look(look.tapped.places[-1], {})
    assert [result, *(frame.load() for (frame,) in frames.values())] == [8, 8]


class Diarist(Generator):
    """Its meanings also note the state after each step, by the calls that led there."""

    def __init__(self, seed):
        super().__init__(seed, size=5)
        self.calls, self.diary, self.noted = [], defaultdict(list), set()

    def noting(self, step, meaning):
        if step in self.noted:
            return step, meaning
        self.noted.add(step)

        def apply(state):
            self.calls.append(step)
            meaning(state)
            self.calls.pop()
            calls = tuple(outer for outer in self.calls if isinstance(outer, mm.Call))
            self.diary[calls, step].append({name: np.copy(values) for name, values in state.items()})

        return step, apply

    def step(self, depth):
        return self.noting(*super().step(depth))

    def operate(self, name, x, y):
        return self.noting(*super().operate(name, x, y))

    def call(self, depth):
        return self.noting(*super().call(depth))


def compare_with_the_interpreter(seed, target, folder):
    generator = Diarist(seed)
    made, meanings = zip(*(generator.make(f"r{number}") for number in range(3)), strict=True)
    application = with_explicit_transfers(model(*made), made[seed % 2 :: 2])
    inputs = dict(zip("ab", np.random.default_rng(seed).integers(0, 2**32, (2, 5), np.uint32), strict=True))
    outputs, ids, compared = meanings[-1](inputs["a"], inputs["b"], 2), keys(application), 0
    paths = {calls for calls, _ in generator.diary}
    for number, calls in enumerate({(), max(paths, key=lambda path: (len(path), [*map(ids.get, path)]))}):
        (folder / str(number)).mkdir()
        path = [ids[call] for call in calls]
        look = Looker(document(application), folder / str(number), target, path, routine=2)
        steps = [step for led_by, step in generator.diary if led_by == calls and step in ids]
        for step in steps[:: 1 + len(steps) // 3] if target == "pycuda" else steps:
            results, frames = look(ids[step], {"p": "2"}, inputs)
            assert np.array_equal(results, outputs)
            states = generator.diary[calls, step]
            # The interpreter fills the rows apart, and does not empty the item when its pipeline ends.
            in_pipeline = any(isinstance(outer, mm.Pipeline) for outer in lineage(step))
            for buffer, of_buffer in frames.items():
                assert of_buffer[-1].number == len(states) - 1
                is_item = buffer.name == "f" and not in_pipeline
                if is_item or (buffer.name == "rows" and in_pipeline):
                    continue
                if look.tapped.contents[ids[step], buffer] is Contents.NOTHING:
                    assert not any(state[buffer.name].any() for state in states) or buffer.name == "f"
                    continue
                for frame in of_buffer:
                    expected = states[frame.number][buffer.name]
                    assert frame.load().ravel().tolist() == expected.ravel().tolist(), (
                        ids[step],
                        buffer.name,
                    )
                    compared += 1
    assert compared


@pytest.mark.parametrize(("seed", "target"), [(33, "cuda"), (1, "cpu")])
def test_every_buffer_after_every_step_of_a_random_model(seed, target, tmp_path):
    compare_with_the_interpreter(seed, target, tmp_path)


@pytest.mark.slow
@pytest.mark.parametrize("seed", [9, 45, 103])
def test_more_random_models_on_every_target(seed, any_target, tmp_path):
    compare_with_the_interpreter(seed, any_target, tmp_path)
