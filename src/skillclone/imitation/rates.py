"""Rates that the logs lack: of hidden states, and of references and inputs that keep moving."""

import numpy as np

from skillclone.arrays import Array
from skillclone.controllers.steps import Signal
from skillclone.expr.nodes import Expr, call
from skillclone.expr.numbers import significant
from skillclone.identification.identified import Identified
from skillclone.logs.demonstrations import Demonstrations
from skillclone.program.builder import Names
from skillclone.program.tables import evaluate

RATE_NOTE = "Rates that the logs lack, estimated from the readings"
INPUT_NOTE = "How the references and outside inputs are moving"
_NOISE_SHARE = 0.12  # of a hidden rate's deviation, that smoothing may leave
_SLOWEST = 0.1
_PERSISTENT = 0.8  # the correlation of a rate with itself a row later; less is steps or noise
_REDUNDANT = 0.999  # the share of a rate that the level explains, as in a plain decay
_PLAUSIBLE = 4.0  # times the greatest logged rate; beyond that a reading has jumped
_NOISE_DEVIATIONS = 6.0


def difference_quotient(name: str, sample_time: float, *, angle: bool) -> Expr:
    change = call("change", name)
    return call("div", call("wrap", change) if angle else change, sample_time)


def bounded(expr: Expr, values: Array, noise: float = 0.0) -> Expr:
    """`expr`, kept to a size that its logged `values` make plausible.

    So one bad sample cannot linger in any memory that reads it.
    """
    bound = significant(_PLAUSIBLE * np.abs(values).max() + _NOISE_DEVIATIONS * noise, 1)
    return call("clip", expr, -bound, bound)


def raw_rate(identified: Identified, hidden: str) -> Expr:
    """The hidden state, as the bounded difference of the reading whose rate it is."""
    plant = identified.plant
    source = plant.equation(plant.equation(hidden).rate_of)
    rate = difference_quotient(source.name, plant.sample_time, angle=source.angle)
    return bounded(rate, identified.logs.table[hidden], source.noise / plant.sample_time)


def smoothing_weight(identified: Identified, hidden: str) -> float:
    """The quickest smoothing under which noise stays a small part of a hidden rate."""
    plant = identified.plant
    noise = plant.equation(plant.equation(hidden).rate_of).noise / plant.sample_time
    weight = _NOISE_SHARE * identified.logs.table[hidden].std() / (noise or 1e-300)
    return significant(np.clip(weight, _SLOWEST, 1), 2)


def filtered_rates(identified: Identified) -> list[Signal]:
    """The hidden rates, without the plant model's help."""
    signals = []
    for name in (each.name for each in identified.plant.equations if each.hidden):
        rate, weight = raw_rate(identified, name), smoothing_weight(identified, name)
        signals.append(
            Signal(name, call("smooth", rate, weight) if weight < 1 else rate, RATE_NOTE)
        )
    return signals


def input_rates(logs: Demonstrations, names: Names) -> list[Signal]:
    """The rate of each smoothly moving input, and also the acceleration of each such reference."""
    angles = {*logs.angles, *(logs.goals.get(name) for name in logs.angles)}
    signals, table = [], dict(logs.table)
    rows = np.flatnonzero(logs.rows_before > 2)
    for source in (*logs.goal_columns, *logs.disturbances) if len(rows) else ():
        name = source
        for kind in ("rate", "acceleration")[: 1 + (source in logs.goal_columns)]:
            rate = difference_quotient(name, logs.sample_time, angle=name in angles)
            values = evaluate([rate], table, logs.edges)[:, 0]
            if values[rows] @ values[rows - 1] <= _PERSISTENT * values[rows] @ values[rows]:
                break
            level = table[name][rows] - table[name][rows].mean()
            steps = values[rows] - values[rows].mean()
            if (level @ steps) ** 2 > _REDUNDANT * (level @ level) * (steps @ steps) > 0:
                break
            table[name := names.fresh(f"{source}_{kind}")] = values
            signals.append(Signal(name, bounded(rate, values[rows]), INPUT_NOTE))
    return signals
