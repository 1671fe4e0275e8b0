"""Logs of small simulated plants whose true equations the tests know."""

import numpy as np
import pandas as pd

CART = {"time": "t", "actions": "u", "goals": {"x": "goal"}, "limits": {"u": (-3, 3)}}
STEP = 0.1


def cart_log(seed, *, steps=200, noise=0.002, tremor=0.25, dead_time=0, reaction=0):
    """x' = v and v' = 2 u - 0.3 v, driven to a goal by a trembling simulated operator."""
    rng = np.random.default_rng(seed)
    goal, x, v, hand, rows = rng.uniform(4, 6), rng.uniform(-1, 1), 0.0, 0.0, []
    for step in range(steps):
        seen_x, seen_v = rows[step - reaction][1:3] if 0 < reaction <= step else (x, v)
        hand = 0.6 * hand + tremor * rng.standard_normal()
        u = np.clip(0.5 * np.clip(goal - seen_x, -2, 2) - 0.8 * seen_v + hand, -3, 3)
        rows.append((step * STEP, x, v, goal, u))
        x, v = move_cart(x, v, rows[max(step - dead_time, 0)][4])
    log = pd.DataFrame(rows, columns=["t", "x", "v", "goal", "u"])
    log[["x", "v"]] += noise * rng.standard_normal((steps, 2))
    return log


def cart_logs(count=3, **options):
    return [cart_log(seed, **options) for seed in range(count)]


def move_cart(x, v, u, gain=2.0, push=0.0):
    for _ in range(10):
        later = v + STEP / 10 * (gain * u + push - 0.3 * v)
        x, v = x + STEP / 10 * (v + later) / 2, later
    return x, v


def final_miss(controller, *, start=0.0, goal=5.0, dead_time=0, steps=300, extras=None, **plant):
    """The controller's greatest distance from the goal in the last tenth of a run."""
    run, x, v, actions, misses = controller.start(), start, 0.0, [], []
    for step in range(steps):
        actions.append(run.act({"x": x, "v": v, "goal": goal, **(extras or {})})["u"])
        x, v = move_cart(x, v, actions[max(step - dead_time, 0)], **plant)
        misses.append(abs(x - goal))
    return max(misses[-steps // 10 :])


def loop_log(seed, *, gain=2.0, reset=8.0, derivative=0.0, rows=1500, limit=100.0):
    """A first-order process under a PID law, with a moving set-point and a wandering load."""
    rng = np.random.default_rng(seed)
    goals = np.repeat(rng.uniform(30, 60, rows // 150), 150)
    level, action, load, table = goals[0], goals[0], 0.0, []
    for step, goal in enumerate(goals):
        reading = level + 0.05 * rng.standard_normal()
        if step > 1:
            (_, older, _, _), (_, last, last_goal, _) = table[-2:]
            error = goal - reading
            move = error - (last_goal - last) + 0.5 * error / reset
            move -= derivative / 0.5 * (reading - 2 * last + older)
            action = np.clip(action + gain * move, 0, limit)
        table.append((0.5 * step, reading, goal, action))
        load = 0.99 * load + 0.1 * rng.standard_normal()
        level += 0.05 * (action + load - level)
    return pd.DataFrame(table, columns=["t", "pv", "sp", "mv"])
