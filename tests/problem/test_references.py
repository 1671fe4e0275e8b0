"""Set-points that the user did not name."""

import numpy as np
import pandas as pd
import pytest
from toy_logs import cart_logs, final_miss

import skillclone
from skillclone.problem.references import with_references


def found_in(frames):
    logs = skillclone.read_logs(frames, time="t", actions="u")
    return with_references(logs).goals


def approach(ends, **columns):
    """A run that goes from 0 to each of the `ends` in turn."""
    rng, x, rows = np.random.default_rng(0), 0.0, []
    for step, end in enumerate(np.repeat(ends, 100)):
        rows.append({"t": step, "x": x, "u": (u := 0.1 * (end - x) + rng.normal(0, 0.05))})
        x += u
    return pd.DataFrame(rows).assign(**columns)


def test_a_set_point_may_differ_little_between_runs():
    assert found_in([approach([end], order=end) for end in (79, 80, 81)]) == {"x": "order"}


def test_or_step_within_one():
    ends = [40, 45, 38]
    assert found_in(approach(ends, order=np.repeat(ends, 100))) == {"x": "order"}


@pytest.mark.parametrize("others", [(79, 80, 81), (-1, 0, 1)])
def test_a_column_that_the_state_does_not_follow_is_none(others):
    assert found_in([approach([80], ambient=each) for each in others]) == {}


def test_a_clone_reaches_new_values_of_a_set_point_that_it_was_not_told_of():
    clone = skillclone.learn(cart_logs(), time="t", actions="u", limits={"u": (-3, 3)})
    assert "Took 'goal' as the set-point of 'x'." in clone.verdict.notes
    assert final_miss(clone, goal=-4.0) < 0.2


def test_a_state_that_follows_the_set_point_gets_no_goal_of_its_own():
    def tanks(goal):
        rng, upper, level, rows = np.random.default_rng(goal), 10.0, 10.0, []
        for step in range(300):
            u = goal + 2 * (goal - level) + rng.normal(0, 1)
            rows.append({"t": step, "upper": upper, "level": level, "goal": goal, "u": u})
            upper, level = upper + 0.05 * (u / 2 - upper), level + 0.05 * (2 * upper - level)
        return pd.DataFrame(rows)

    clone = skillclone.learn([*map(tanks, (48, 50, 52))], time="t", actions="u", refine=False)
    assert "upper within" not in " ".join(clone.verdict.reasons)
    assert dict(clone.goals) == {"level": "goal"}
