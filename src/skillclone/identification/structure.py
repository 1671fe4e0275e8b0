"""What kind of signal each column is.

A column y has three rival descriptions, each linear in the other columns and the actions:

    first order     y' = f + white error
    disturbed       y' = f + drifting error
    second order    y'' = f + white error, so that its rate is a state which the logs lack

A column that no action or other column helps to predict is not driven.
"""

from dataclasses import dataclass, replace

import numpy as np

from skillclone.arrays import Array
from skillclone.dynamics.model import Response
from skillclone.fitting.selection import least_squares
from skillclone.identification.responses import Description, dead_times
from skillclone.identification.traces import Traces
from skillclone.identification.whitening import difference

_CLEAR_EVIDENCE = 30.0  # twice the log likelihood ratio
_EVIDENCE_FOR_A_TERM = 3.0
_SLIGHT_EVIDENCE = 8.0  # enough for a smooth column, which must be some system's output
_NEARLY_AS_LIKELY = _SMOOTH = 0.15  # in misfit for each row
_PLAUSIBLE_SPEED, _CERTAIN_SPEED = 0.5, 0.01  # the share of a rate that another column leaves
_PASSES = 4  # since an action that answers an input hides the dead time of either
_AGREEING = 0.8  # the net share of the slopes on a speed at both ends of a step

_Rival = tuple[int, bool, Array]  # order of the difference, whether second order, and regressors


@dataclass(frozen=True)
class Column:
    """`speed` names the logged column that is this one's rate, if there is one."""

    name: str
    driven: bool
    description: Description
    noise: float
    misfit: float
    speed: str

    @property
    def lacks_rate(self) -> bool:
        return self.description.second_order


@dataclass(frozen=True)
class _Fit:
    misfit: float
    description: Description
    picks: tuple[int, ...] = ()  # the column that was taken of each tap

    @property
    def noise(self) -> float:
        return float(np.exp((self.misfit - self.description.whiten.misfit(1.0)) / 2))


def describe_columns(traces: Traces) -> list[Column]:
    names = list(traces.signals)
    levels, taps = _levels(list(traces.readings), traces), _taps(traces)
    moving = np.column_stack(list(traces.signals.values()))
    speeds = {name: _speed_of(name, traces) for name in names}
    count = len(traces.double_steps)
    columns = []
    for name, signal in traces.signals.items():
        fits = [_fit(traces, rival, signal, taps) for rival in _rivals(traces, levels, moving)]
        if speeds[name][1] > min(fit.misfit for fit in fits) + _NEARLY_AS_LIKELY:
            speeds[name] = "", np.inf
        own = _rivals(traces, _levels([name], traces), signal[:, None])
        alone = min(_fit(traces, rival, signal, []).misfit for rival in own)
        gain = (alone - min(fit.misfit for fit in fits)) * count
        aimless = _fit(traces, (1, False, np.zeros((len(traces.steps), 1))), signal, []).misfit
        width = levels.shape[1] + len(names)
        needed = _CLEAR_EVIDENCE + _EVIDENCE_FOR_A_TERM * width
        if aimless - alone > _SMOOTH:
            needed = _SLIGHT_EVIDENCE + _EVIDENCE_FOR_A_TERM * width / 2
        columns.append((name, fits, gain > needed or name in traces.logs.goals))
    # Where the logs hold a position and its speed, neither needs a further rate.
    paired = {each for name, (speed, _) in speeds.items() if speed for each in (name, speed)}
    described = []
    for name, (*first_order, second_order), driven in columns:
        best = min(first_order, key=lambda fit: fit.misfit)
        if name not in paired and (best.misfit - second_order.misfit) * count > _CLEAR_EVIDENCE / 2:
            best = second_order
        described.append(
            Column(
                name,
                driven or name in paired,
                best.description,
                best.noise,
                best.misfit,
                speeds[name][0],
            )
        )
    return described


def redescribe(column: Column, features: Array, traces: Traces, *, second_order: bool) -> Column:
    """`column` again, given nonlinear `features` of the states that its equation needs."""
    levels = np.column_stack([_levels(list(traces.readings), traces), features])
    rivals = _rivals(traces, levels, np.column_stack(list(traces.signals.values())))
    rivals = rivals[2:] if second_order else rivals[:2]
    fits = [_fit(traces, rival, traces.signals[column.name], _taps(traces)) for rival in rivals]
    best = min(fits, key=lambda fit: fit.misfit)
    return replace(column, description=best.description, noise=best.noise, misfit=best.misfit)


def likeliest_taps(
    traces: Traces, name: str, taps: list[Array], price: float, *, second_order: bool
) -> tuple[int, ...]:
    """Which column of each tap, (row, choice), best explains a state. All but the first cost."""
    held = [n for n in traces.readings if n not in traces.moving_inputs]
    rivals = _rivals(traces, _levels(held, traces), np.column_stack([*traces.signals.values()]))
    rival = rivals[2 if second_order else 0]
    return _fit(traces, rival, traces.signals[name], taps, price, _PASSES).picks


def _taps(traces: Traces) -> list[Array]:
    times = dead_times(traces)
    return [traces.effective([Response(a, time) for time in times]) for a in traces.logs.actions]


def _speed_of(name: str, traces: Traces) -> tuple[str, float]:
    """The other column that is most like this one's rate, and the misfit if it is taken as that."""
    rows = traces.steps
    moves = difference(traces.denoised[name], rows, 1)
    moves -= moves.mean()

    def ends(signal: Array) -> Array:
        # A simulator may take the speed at the start of a step, at its end or in between.
        both = np.column_stack([signal[rows], signal[rows + 1]])
        return both - both.mean(axis=0)

    def unexplained(signal: Array) -> float:
        columns = ends(signal)
        slopes = least_squares(columns, moves)
        if abs(slopes.sum()) < _AGREEING * np.abs(slopes).sum():  # it follows the change instead
            columns = columns.sum(axis=1, keepdims=True)
            slopes = least_squares(columns, moves)
        return float(np.mean((moves - columns @ slopes) ** 2) / (moves.var() or 1e-300))

    left = {other: unexplained(x) for other, x in traces.denoised.items() if other != name}
    speed = min(left, key=lambda other: left[other], default="")
    if not speed or left[speed] > _PLAUSIBLE_SPEED:
        return "", np.inf
    if left[speed] < _CERTAIN_SPEED:
        return speed, -np.inf
    rival = _rivals(traces, _levels([speed], traces), traces.signals[name][:, None])[0]
    return speed, _fit(traces, rival, traces.signals[name], []).misfit


def _rivals(traces: Traces, levels: Array, moving: Array) -> list[_Rival]:
    steps, doubles = traces.steps, traces.double_steps
    slopes = levels[doubles + 2] - levels[doubles]
    slopes[:, 0] = 1
    speeds = moving[doubles + 2] - moving[doubles]
    return [
        (1, False, levels[steps] + levels[steps + 1]),
        (2, False, slopes),
        (2, True, np.column_stack([levels[doubles + 1], speeds])),
    ]


def _fit(
    traces: Traces,
    rival: _Rival,
    signal: Array,
    taps: list[Array],
    price: float = 0.0,
    passes: int = 1,
) -> _Fit:
    """The rival at its likeliest, with each action at the dead time that suits it."""
    order, second_order, columns = rival
    choices, tried = traces.whiteners[order], taps or [np.zeros((len(signal), 1))]
    both = np.column_stack([difference(signal, choices[0].rows, order), columns])
    whitened = ((whiten, whiten(both)) for whiten in choices)
    descriptions = [Description(w, second_order, x[:, :1], x[:, 1:]) for w, x in whitened]

    def likeliest(actions: Array) -> _Fit:
        fits = (_Fit(d.misfits(actions[:, :1], actions[:, 1:]).item(), d) for d in descriptions)
        return min(fits, key=lambda fit: fit.misfit)

    chosen, picks = np.column_stack([each[:, 0] for each in tried]), [0] * len(taps)
    best = likeliest(chosen)
    for _ in range(passes):
        before = picks.copy()
        for index, each in enumerate(taps):
            misfits = best.description.misfits(each, np.delete(chosen, index, axis=1))
            picks[index] = int(np.argmin(misfits + price * (np.arange(len(misfits)) > 0)))
            chosen[:, index] = each[:, picks[index]]
        if picks == before:
            break
        best = likeliest(chosen)
    return replace(best, picks=tuple(picks))


def _levels(names: list[str], traces: Traces) -> Array:
    """A column of ones, then the signals about their means; an angle as its sine and cosine."""
    columns = [np.ones(len(traces.logs))]
    for name in names:
        signal = traces.readings[name]
        angle = name in traces.logs.angles
        columns += [np.sin(signal), np.cos(signal)] if angle else [signal - signal.mean()]
    return np.column_stack(columns)
