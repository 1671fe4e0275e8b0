import json

import numpy as np
import pandas as pd
import pytest
from compiling import needs_c
from msgspec.structs import replace

import skillclone
from skillclone.controllers.controller import Controller
from skillclone.controllers.local_inverse import LocalInverse
from skillclone.controllers.schema import Actuator, Sensor
from skillclone.dynamics.local import Axis, Lever, LocalModel, Outcome
from skillclone.dynamics.model import Response
from skillclone.errors import ControllerError, InputError, LogError
from skillclone.imitation.vocabulary import Vocabulary, plain_vocabulary
from skillclone.learning.assembly import assemble
from skillclone.problem.study import study_logs
from skillclone.program.builder import Names
from skillclone.settings import Settings
from skillclone.synthesis.local import unrehearsed

GUESS = np.array([[1.0, 0.2], [-0.3, 2.0]])


def two_by_two(seeds=9, capacity=6, neighbours=7, levels=()):
    """Steers a and b with u and w. If w has `levels`, the guess is for its second and third."""
    gains = np.column_stack([GUESS, [0.0, -2.0]]) if levels else GUESS
    points = np.random.default_rng(seeds).normal(size=(seeds, 4 + gains.shape[1]))
    points[:, -2:] *= 0.1
    model = LocalModel(
        axes=(Axis("a"), Axis("b")),
        levers=(Lever(Response("u")), Lever(Response("w"), levels=levels)),
        outcomes=tuple(
            Outcome(n, 0.0, tuple(row)) for n, row in zip("ab", gains.tolist(), strict=True)
        ),
        points=tuple(map(tuple, points.tolist())),
        capacity=capacity,
        neighbours=neighbours,
        ridge=0.5,
        reach=20.0,
    )
    return Controller(
        method="indirect",
        sample_time=1.0,
        sensors=tuple(Sensor(name, -3, 3) for name in ("a", "b", "aim")),
        actuators=(Actuator("u", -5, 5), Actuator("w", -5, 5, levels=levels)),
        steps=(LocalInverse(("u", "w"), ("aim", 0.5), model),),
    )


def naive(model, readings):
    latest, before, actions = [], None, np.zeros(2)
    for *here, aim in readings:
        if before is not None:
            point = np.array([*before, *actions, *(here - GUESS @ actions)])
            if np.abs(point).max() <= model.reach:
                latest = [point, *latest][: model.capacity]
        points = np.array([*model.points, *latest])
        offsets = points[:, :2] - np.clip(here, -model.reach, model.reach)
        near = np.argsort((offsets**2).sum(axis=1))[: model.neighbours]
        columns = np.column_stack([np.ones(len(points)), offsets, points[:, 2:4]])[near]
        gram = columns.T @ columns + np.diag([0, *[model.ridge] * 4])
        fit = np.linalg.solve(gram, columns.T @ points[near, 4:])
        gains = GUESS + fit[3:].T
        need = [aim, 0.5] - fit[0] - gains @ actions
        damping = np.diag(1e-4 * (GUESS**2).sum(axis=0))
        actions = (actions + np.linalg.solve(gains.T @ gains + damping, gains.T @ need)).clip(-5, 5)
        before = here
        yield actions


@pytest.mark.parametrize("sizes", [(9, 6, 7), (5, 0, 5), (16, 17, 1), (20, 3, 12)])
def test_the_unrolled_step_matches_plain_linear_algebra(sizes):
    controller, readings = two_by_two(*sizes), np.random.default_rng(1).normal(size=(60, 3))
    readings[[20, 41], [0, 1]] = 1e200, -35  # runaways, which must leave no trace
    run = controller.start()
    expected = np.array([*naive(controller.steps[0].model, readings)])
    assert np.array([run.act(row) for row in readings]) == pytest.approx(expected, abs=1e-9)


def test_it_learns_a_plant_that_its_seeds_never_showed():
    def final_error(capacity):
        run, state = two_by_two(capacity=capacity).start(), np.zeros(2)
        for _ in range(60):
            state = 0.8 * GUESS @ run.act([*state, 1.0]) + [0.7, -0.9]
        return np.abs(state - [1.0, 0.5]).max()

    assert final_error(capacity=12) < 1e-3 < 0.3 < final_error(capacity=0)


@pytest.mark.parametrize(("offset", "level"), [(-1.5, 1), (0.5, 0), (2.5, 2)])
def test_unordered_levels_share_the_work_with_a_continuous_action(offset, level):
    run, state = two_by_two(capacity=12, levels=(0.0, 1.0, 2.0)).start(), np.zeros(2)
    for _ in range(40):
        u, w = run.act([*state, 0.0])
        state = np.array([[0, 0], [0.2, 2], [0, -2]])[int(w)] + GUESS[:, 0] * u + [0, offset]
    assert w == level
    assert state == pytest.approx([0, 0.5], abs=0.1)


def test_a_reading_that_is_no_number_leaves_the_memory_alone():
    runs = [two_by_two().start() for _ in range(2)]
    for row in np.random.default_rng(0).normal(size=(10, 3)):
        with pytest.raises(InputError):
            runs[0].act([np.nan, 0, 0])
        assert (runs[0].act(row) == runs[1].act(row)).all()


@pytest.mark.parametrize("language", [pytest.param("c", marks=needs_c), "python"])
@pytest.mark.parametrize("levels", [(), (0.0, 1.0, 2.0)])
def test_exports_pass_their_own_vectors(language, levels, tmp_path):
    skillclone.export(two_by_two(5, 3, 4, levels), language, tmp_path, verify=True)
    assert any(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("field", "value", "complaint"),
    [
        ("neighbours", 10, "a point for each"),
        ("capacity", -1, "a point for each"),
        ("capacity", 10**9, "operations"),
        ("ridge", 0.0, "positive"),
        ("axes", [], "needs an axis"),
        ("axes", [{"expr": "a"}], "needs 5 numbers"),
        ("axes", [{"expr": "a"}, {"expr": "c"}], "'c' is read before"),
        ("levers", [{"response": {"action": "u"}}], "one gain"),
        ("levers", [{"response": {"action": n, "dead_time": -1}} for n in "uw"], "impossible"),
    ],
)
def test_a_damaged_model_is_refused(field, value, complaint, tmp_path):
    two_by_two().save(path := tmp_path / "controller.json")
    assert skillclone.load(path) == two_by_two()
    stored = json.loads(path.read_text())
    stored["controller"]["steps"][0]["model"][field] = value
    path.write_text(json.dumps(stored))
    with pytest.raises(ControllerError, match=complaint):
        skillclone.load(path)


def test_a_learned_one_is_short_and_carries_a_heavier_cart(tmp_path):
    plant = skillclone.open_plant("cart-pole")
    logs, options = skillclone.demonstrate(plant), skillclone.learn_options(plant)
    skillclone.learn(logs, dynamics="local", **options).save(tmp_path / "clone.json")
    clone = skillclone.load(tmp_path / "clone.json")
    assert "points nearest in" in str(clone)
    assert len(str(clone).splitlines()) < 25
    assert "local" in {row.kind for row in skillclone.to_table(clone)}
    assert skillclone.evaluate(clone, plant, episodes=10, settings={"cart_mass": 1.5}).success == 1


def without_equations(frames, **options):
    logs = skillclone.read_logs(frames, **options)
    names, settings = Names(logs.table), Settings(dynamics="local")
    seen = study_logs(logs, names)
    only = unrehearsed(plain_vocabulary(Vocabulary(seen.logs), settings, names), settings)
    return replace(assemble(logs, seen, only), plant=None)


def test_the_logs_alone_are_enough():
    plant = skillclone.open_plant("ice-cube")
    clone = without_equations(skillclone.demonstrate(plant), **skillclone.learn_options(plant))
    assert skillclone.evaluate(clone, plant, episodes=10, settings={"mass": 1.5}).success == 1


def test_an_action_with_no_effect_is_refused():
    noise = pd.DataFrame(np.random.default_rng(0).normal(size=(300, 3)), columns=["x", "y", "u"])
    with pytest.raises(LogError, match="no clear response"):
        without_equations(noise, actions="u", states=["x", "y"])
