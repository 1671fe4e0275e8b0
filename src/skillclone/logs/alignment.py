"""Logs in which each row holds the state that followed its action, rather than the one before."""

from dataclasses import replace

import numpy as np

from skillclone.arrays import Array, Indices
from skillclone.logs.demonstrations import Demonstrations
from skillclone.logs.notes import Notes

_MOST_STEPS = 3_000
_MOST_STATES = 32
_FEWEST_SWITCHES = 12
_FEW_LEVELS = 9
_OVERWHELMING = 20  # times smaller errors


def aligned(
    logs: Demonstrations, actions: list[str], stated: bool | None, notes: Notes
) -> Demonstrations:
    """The logs with each state beside the action that was taken in it."""
    if stated is None and _state_follows_action(logs, actions):
        # Continuous feedback can mimic this exactly: u = -k x makes each new state a function of
        # the action in its own row. A choice among a few levels cannot.
        stated = all(len(np.unique(logs.table[name])) <= _FEW_LEVELS for name in actions)
        notes.add(
            "Each row's state shows the effect of that row's action already, so each action was "
            "paired with the state before it. To prevent that, use --state-before-action."
            if stated
            else "Each row's state may show the effect of that row's action already. "
            "If it was logged after the action, use --state-after-action."
        )
    elif stated:
        notes.add("Each action was paired with the state in the row before it.")
    if not stated:
        return logs
    if len(logs.unacted):
        logs = logs.select(~np.isin(np.arange(len(logs)), logs.unacted))
    acted = logs.rows_after > 0
    following = np.arange(len(logs)) + acted
    return replace(
        logs,
        table={**logs.table, **{name: logs.table[name][following] for name in actions}},
        rewards=None if logs.rewards is None else logs.rewards[following] * acted,
        unacted=np.flatnonzero(~acted),
    )


def _state_follows_action(logs: Demonstrations, actions: list[str]) -> bool:
    """Whether, where the action changes, the next row's action explains a step far better.

    It must do so for some state that has inertia, since a mere echo of the action shows nothing,
    and no state may side clearly with the row's own action.
    """
    rows = np.arange(min(len(logs) - 1, _MOST_STEPS))
    rows = rows[~np.isin(rows + 1, np.append(logs.edges, logs.unacted))]
    if len(rows) < 5 * _FEWEST_SWITCHES:
        return False
    states, following = _standardised(logs, logs.states[:_MOST_STATES], rows)
    own, later = _standardised(logs, actions, rows)
    moves = np.abs(later - own).sum(axis=1)
    switches = (moves > 0) & (moves >= np.quantile(moves, 0.7))
    if switches.sum() < _FEWEST_SWITCHES or len(rows) < 10 * states.shape[1]:
        return False
    terms = [np.ones((len(rows), 1)), states, states**2, states**3]
    own_errors, _ = _errors(np.hstack([*terms, own]), following)
    later_errors, weights = _errors(np.hstack([*terms, later]), following)
    own_errors, later_errors = own_errors[switches] + 1e-9, later_errors[switches] + 1e-9
    ratios = np.median(own_errors, axis=0) / np.median(later_errors, axis=0)
    unanimous = (later_errors < own_errors).mean(axis=0) >= 0.9
    inert = np.abs(np.diagonal(weights[1:]) - 1) < 0.5
    return bool(((ratios > _OVERWHELMING) & unanimous & inert).any() and ratios.min() > 0.33)


def _standardised(
    logs: Demonstrations, names: tuple[str, ...] | list[str], rows: Indices
) -> tuple[Array, Array]:
    """The columns as (row, name) at `rows`, and at the rows after them."""
    now, then = (np.column_stack([logs.table[n][each] for n in names]) for each in (rows, rows + 1))
    spread = np.where(np.ptp(now, axis=0) > 0, now.std(axis=0), np.inf)
    return (now - now.mean(axis=0)) / spread, (then - now.mean(axis=0)) / spread


def _errors(terms: Array, targets: Array) -> tuple[Array, Array]:
    """The sizes of a least-squares fit's errors, and its weights. Collisions are left out of it."""
    ordinary = np.ones(len(terms), bool)
    for _ in range(3):
        used = terms[ordinary]
        gram = used.T @ used
        ridge = np.diag(1e-10 * (np.diagonal(gram) + 1))
        weights = np.linalg.solve(gram + ridge, used.T @ targets[ordinary]).astype(float)
        errors = np.abs(terms @ weights - targets)
        worst = (errors / (errors.mean(axis=0) + 1e-12)).max(axis=1)
        ordinary = worst <= np.quantile(worst, 0.97)
    return errors, weights
