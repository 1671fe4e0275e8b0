"""A plant model that is linear in the columns and their latest changes (ARX).

It stands in for plants that are too large, too noisy or too rough for sparse equations.
"""

import numpy as np
from msgspec.structs import replace

from skillclone.arrays import Indices
from skillclone.dynamics.model import PlantModel, Response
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
from skillclone.identification.whitening import Whitener, difference, likeliest, whiteners
from skillclone.program.tables import evaluate

# In the logarithm of the unexplained share, beyond Schwarz's price:
_PRICE_OF_A_SQUARE, _PRICE_OF_A_MEMORY = 0.1, 0.01
_LAGS = (0.4, 0.25, 0.15, 0.1, 0.06, 0.035, 0.02)  # the weights of first-order lags
_FEW_STATES = 4  # more show their inner lags themselves
_SQUARES_REACH = 2.0  # times the logged size; beyond it a square stops growing
_RIDGE = 1e-4  # or columns that are nearly alike get huge slopes that cancel only in the logs
_EXACT = 1e-4  # an unexplained share below this is not worth more terms
_NO_WHITENING = 1e6  # the slack at which a whitener only scales


def lagged_model(traces: Traces) -> Identified:
    """The best of a plain model, one with squares of some states, and one with a longer memory."""
    logs, rows = traces.logs, traces.double_steps + 1
    known = _readings(traces)
    targets = np.column_stack([difference(x, rows, 1) for x in traces.signals.values()])
    whiten, values = Whitener(rows, 1, _NO_WHITENING), evaluate(known, logs.table, logs.edges)
    description = Description(whiten, False, whiten(targets), whiten(values[rows]))
    responses = find_responses(traces, [description], lags=False)
    linear = [*known, *_pushes(traces)]
    both = (
        _fitted(traces, responses, rows, linear, squares, _PRICE_OF_A_SQUARE)
        for squares in ([], _squares(traces))
    )
    best = max(both, key=lambda identified: identified.fit)
    if min(best.fits, default=1) >= ROOM or len(traces.signals) > _FEW_STATES:
        return best
    # Lags stand in for part of an apparent dead time. Unless a log begins at rest, its first rows
    # do not show their state.
    sooner = [replace(each, dead_time=each.dead_time // 2) for each in responses]
    later = rows[logs.rows_before[rows] >= traces.warm_up]
    levels = [each for each in linear if not has_memory(each)]
    for each in (rows, later):
        longer = _fitted(traces, sooner, each, levels, _memories(traces), _PRICE_OF_A_MEMORY, True)
        best = longer if longer.fit > best.fit + BETTER else best
    return best


def _fitted(
    traces: Traces,
    responses: list[Response],
    rows: Indices,
    plain: list[Expr],
    extras: list[Expr],
    price: float,
    whitened: bool = False,
) -> Identified:
    """Each state's step on a few of the features. The `extras` cost a further `price`."""
    logs, features = traces.logs, [*plain, *extras]
    table = {**logs.table, **dict(zip(logs.actions, traces.effective(responses).T, strict=True))}
    raw = evaluate(features, table, logs.edges)[rows]
    prices = np.full(len(features), np.log(len(rows)) / len(rows))
    prices[len(plain) :] += price
    starts = [[], [at for at, feature in enumerate(features) if not has_memory(feature)]]
    rates = {}
    for name, signal in traces.signals.items():
        columns, target = raw, difference(signal, rows, 1) / logs.sample_time
        if whitened:
            whiten = likeliest([*whiteners(rows, 1)], raw, target).whiten
            columns, target = whiten(raw), whiten(target)
        kept = select_columns(
            columns, target, prices, most=len(features), floor=_EXACT, starts=starts
        )
        rates[name] = FittedRate(
            [features[at] for at in kept], columns[:, kept], target, rows, ridge=_RIDGE
        )
    equations = tuple(traces.equation(name, rate.linear()) for name, rate in rates.items())
    plant = PlantModel(equations, tuple(responses), logs.sample_time, "start")
    return validated(Identified(plant, rates, {}, traces))


def _memories(traces: Traces) -> list[Expr]:
    """Dead times and lags of the actions and inputs, whose sums give any slow or inverse response.

    Each is written as a difference, which vanishes when nothing is changing.
    """
    pushes = [each.name for each in traces.logs.actuators if not each.labels]
    kinds = [("delayed", float(rows)) for rows in dead_times(traces)[1:]]
    kinds += [("smooth", weight) for weight in _LAGS]
    return [
        call("sub", call(kind, name, size), name)
        for name in (*pushes, *traces.moving_inputs)
        for kind, size in kinds
    ]


def _readings(traces: Traces) -> list[Expr]:
    features: list[Expr] = [1.0]
    for name, values in traces.readings.items():
        angle, change = name in traces.logs.angles, call("change", name)
        features += [call("sin", name), call("cos", name)] if angle else [centred(name, values)]
        if name in traces.signals:
            features.append(call("wrap", change) if angle else change)
    return features


def _pushes(traces: Traces) -> list[Expr]:
    features: list[Expr] = []
    for each in traces.logs.actuators:
        if each.labels or len(each.levels) > 2:
            features += [call("eq", each.name, level) for level in each.levels[1:]]
        else:
            features += [
                centred(each.name, traces.logs.table[each.name]),
                call("change", each.name),
            ]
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
