"""Integral action for stages, in the external-reset form of a PI law.

    action = reset + gain*(aim - column),   reset = the action through a first-order lag

A process that settles under a steady action needs it, or a changed plant would leave an offset. The
reset time is the process's own lag, as in internal model control. The form cannot wind up, and it
passes from stage to stage without a bump. A constant law then ramps the column.
"""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from skillclone.arrays import Array
from skillclone.controllers.steps import Signal
from skillclone.expr.nodes import Expr, call
from skillclone.expr.numbers import rounded, significant
from skillclone.logs.demonstrations import Demonstrations
from skillclone.models.formulas import Linear, Term
from skillclone.program.builder import Names
from skillclone.program.tables import evaluate
from skillclone.stages.actions import Actions
from skillclone.stages.drives import Drive

_FOLLOWS = 0.9  # the least correlation of a settling column with its lagged action
_AT_REST = 0.5  # of the first actions' spread: what may be left by the steady-state line


def with_resets(
    actions: Actions, logs: Demonstrations, drives: Mapping[str, Drive], stage: str, names: Names
) -> tuple[Actions, dict[str, Signal]]:
    """The actions with the logged resets as their bases, and each reset's signal by action."""
    bases, limits, signals = actions.bases.copy(), actions.limits.copy(), {}
    for index, name in enumerate(logs.actions):
        drive = drives.get(name)
        if not drive or drive.integrates or actions.discrete[index]:
            continue
        weight = significant(1 / max(drive.lag, 1), 2)
        lagged = evaluate([_reset(call("previous", name), weight)], logs.table, actions.edges)[:, 0]
        column = logs.table[drive.column]
        if np.ptp(lagged) and abs(np.corrcoef(lagged, column)[0, 1]) > _FOLLOWS:
            bases[index], source = lagged, call("previous", name)
            # The level that the logs topped out at is the plant's need, not the operator's habit.
            limits[index] = logs.actuators[index].low, logs.actuators[index].high
            if start := _steady_start(actions, index, lagged, logs, drive.column):
                source = call("where", call("previous", stage), source, start)
            note = "Integral action: the action's own recent level"
            signals[name] = Signal(names.fresh(f"{name}_reset"), _reset(source, weight), note)
    return replace(actions, bases=bases, limits=limits), signals


def _reset(source: Expr, weight: float) -> Expr:
    return call("smooth", source, weight)


def _steady_start(
    actions: Actions, index: int, lagged: Array, logs: Demonstrations, column: str
) -> Expr | None:
    """The action that would hold the column where it is, if that is how the runs began."""
    values, firsts, noise = logs.table[column], actions.edges[:-1], actions.noise[index]
    slope = significant(np.polyfit(values, lagged, 1)[0], 2)
    rest = lagged[firsts] - slope * values[firsts]
    if rest.std() >= _AT_REST * lagged[firsts].std():
        return None
    return Linear((Term(slope, column),), rounded(rest.mean(), noise / 2)).expr()
