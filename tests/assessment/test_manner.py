"""Reaching the goal is not enough, if a controller drops what every run did on the way."""

import numpy as np
import pandas as pd
import pytest

import skillclone


@pytest.fixture
def said(tmp_path):
    def said(text, logs):
        (tmp_path / "mine.txt").write_text(f"acting every 1\n{text}")
        verdict = skillclone.check(tmp_path / "mine.txt", logs).verdict
        return " ".join([verdict.trust, *verdict.reasons])

    return said


def runs(start, law, move, rows):
    """Five logs of a simulated operator, whose `law` may keep notes in its first argument."""
    logs = []
    for rng in map(np.random.default_rng, range(5)):
        state, notes, table = start(rng), {}, []
        for _ in range(rows):
            actions = {k: v + rng.normal(0, 0.03) for k, v in law(notes, **state).items()}
            table.append(state | actions)
            state = state | move(**state, **actions)
        logs.append(pd.DataFrame(table))
    return logs


@pytest.mark.parametrize(("turn", "cuts"), [(4.8, False), (3.6, True)])
def test_a_corner(said, turn, cuts):
    logs = runs(
        lambda rng: {"x": rng.uniform(-0.2, 0.2), "y": 0.0},
        lambda _, x, y: {"u": min(3 * (5 - x), 1), "w": min(3 * (5 * (x > 4.8) - y), 1)},
        lambda x, y, u, w: {"x": x + 0.1 * u, "y": y + 0.1 * w},
        150,
    )
    header = "reads x, y\nsets u within -2 to 2\nsets w within -2 to 2\ngoal x = 5\ngoal y = 5\n"
    rules = f"u = min(3*(5 - x), 1)\nw = min(3*(5*(x > {turn}) - y), 1)"
    assert ("leaves the operator's route" in said(header + rules, logs)) == cuts


def test_a_creep_before_landing(said):
    def law(_, x, v, goal):
        return {"u": 0.3 * ((2 if goal - x > 3 else min(goal - x, 0.3)) - v)}

    logs = runs(
        lambda rng: {"x": 0.0, "v": 0.0, "goal": rng.uniform(12, 20)},
        law,
        lambda x, v, goal, u: {"x": x + 0.1 * v, "v": v + u},
        260,
    )
    header = "reads x, v, goal\nsets u within -1 to 1\ngoal x = goal\n"
    assert "v does not stay as long" in said(header + "u = 0.3*(min(0.5*(goal - x), 2) - v)", logs)


def test_a_hold_at_one_level_whatever_the_goal(said):
    def law(notes, x, goal):
        notes["held"] = notes.get("held", 0) + (x > 4.8)
        return {"u": min(2 * ((5 if notes["held"] < 40 else goal) - x), 1)}

    logs = runs(
        lambda rng: {"x": 0.0, "goal": rng.uniform(8, 12)},
        law,
        lambda x, goal, u: {"x": x + 0.1 * u},
        220,
    )
    header = "reads x, goal\nsets u within -2 to 2\ngoal x = goal\n"
    assert "x does not stay as long" in said(header + "u = min(2*(goal - x), 0.75)", logs)
