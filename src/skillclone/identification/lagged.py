"""A plant model that is linear in the columns and their latest changes (ARX).

It stands in for plants that are too large, too noisy or too rough for sparse equations.
"""

import numpy as np

from skillclone.arrays import Array
from skillclone.dynamics.model import PlantModel
from skillclone.expr.nodes import Expr, call
from skillclone.expr.numbers import significant
from skillclone.expr.operators import has_memory
from skillclone.fitting.selection import select_columns
from skillclone.identification.delays import BETTER, ROOM
from skillclone.identification.equations import FittedRate
from skillclone.identification.factors import centred
from skillclone.identification.identified import Identified
from skillclone.identification.responses import Description, dead_times, find_responses
from skillclone.identification.traces import Traces
from skillclone.identification.validation import validated
from skillclone.identification.whitening import Whitener, difference
from skillclone.program.tables import evaluate

# In the logarithm of the unexplained share, beyond Schwarz's price:
_PRICE_OF_A_SQUARE, _PRICE_OF_A_DELAY = 0.1, 0.01
_SQUARES_REACH = 2.0  # times the logged size; beyond it a square stops growing
_RIDGE = 1e-4  # or columns that are nearly alike get huge slopes that cancel only in the logs
_EXACT = 1e-4  # an unexplained share below this is not worth more terms
_NO_WHITENING = 1e6  # the slack at which a whitener only scales


def lagged_model(traces: Traces) -> Identified:
    """The best of a plain model, one with squares of some states, and one with more dead times."""
    logs, rows = traces.logs, traces.double_steps + 1
    known = _readings(traces)
    targets = np.column_stack([difference(x, rows, 1) for x in traces.signals.values()])
    targets /= logs.sample_time
    whiten, values = Whitener(rows, 1, _NO_WHITENING), evaluate(known, logs.table, logs.edges)
    description = Description(whiten, False, whiten(targets), whiten(values[rows]))
    responses = find_responses(traces, [description], lags=False)
    table = {**logs.table, **dict(zip(logs.actions, traces.effective(responses).T, strict=True))}
    linear = [*known, *_pushes(traces, table)]

    def model(extras: list[Expr], price: float = 0.0) -> Identified:
        features = [*linear, *extras]
        columns = evaluate(features, table, logs.edges)[rows]
        prices = np.full(len(features), np.log(len(rows)) / len(rows))
        prices[len(linear) :] += price
        starts = [[], [at for at, feature in enumerate(features) if not has_memory(feature)]]
        rates = {}
        for name, target in zip(traces.signals, targets.T, strict=True):
            kept = select_columns(
                columns, target, prices, most=len(features), floor=_EXACT, starts=starts
            )
            rates[name] = FittedRate(
                [features[at] for at in kept], columns[:, kept], target, rows, ridge=_RIDGE
            )
        equations = tuple(traces.equation(name, rate.linear()) for name, rate in rates.items())
        plant = PlantModel(equations, tuple(responses), logs.sample_time, "start")
        return validated(Identified(plant, rates, {}, traces))

    best = max(
        model([]),
        model(_squares(traces), _PRICE_OF_A_SQUARE),
        key=lambda identified: identified.fit,
    )
    if (
        min(best.fits, default=1) < ROOM
        and (late := model(_late(traces), _PRICE_OF_A_DELAY)).fit > best.fit + BETTER
    ):
        return late
    return best


def _late(traces: Traces) -> list[Expr]:
    """An outside input may take time to arrive, and an action longer to reach some one state.

    Each is written as a difference, which vanishes when nothing is changing.
    """
    pushes = [each.name for each in traces.logs.actuators if not each.labels]
    return [
        call("sub", call("delayed", name, rows), name)
        for name in (*pushes, *traces.moving_inputs)
        for rows in dead_times(traces)[2:]
    ]


def _readings(traces: Traces) -> list[Expr]:
    features: list[Expr] = [1.0]
    for name, values in traces.readings.items():
        angle, change = name in traces.logs.angles, call("change", name)
        features += [call("sin", name), call("cos", name)] if angle else [centred(name, values)]
        if name in traces.signals:
            features.append(call("wrap", change) if angle else change)
    return features


def _pushes(traces: Traces, table: dict[str, Array]) -> list[Expr]:
    features: list[Expr] = []
    for each in traces.logs.actuators:
        if each.labels or len(each.levels) > 2:
            features += [call("eq", each.name, level) for level in each.levels[1:]]
        else:
            features += [centred(each.name, table[each.name]), call("change", each.name)]
    return features


def _squares(traces: Traces) -> list[Expr]:
    """For states that swing about zero: a line cannot tell that both ways do the same."""
    squares: list[Expr] = []
    for name, values in traces.signals.items():
        if values.min() < 0 < values.max() and name not in (
            *traces.logs.angles,
            *traces.logs.goals,
        ):
            reach = significant(_SQUARES_REACH * np.abs(values).max(), 2)
            squares.append(call("square", call("clip", name, -reach, reach)))
    return squares
