"""Which charts the report holds, and what goes in each."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from skillclone.arrays import Array
from skillclone.controllers.controller import Controller
from skillclone.evaluation.results import Evaluation
from skillclone.learning.previews import Forecasts
from skillclone.plants.equations import wrap
from skillclone.reporting.charts import Chart, Curve, interval_chart, line_chart
from skillclone.reporting.runs import Run

MOST_STATES, MOST_ACTIONS, _MOST_PLANES, _MOST_FORECASTS = 9, 6, 3, 6  # charts of each kind
_FORECASTS_ALONG = 14  # horizons that one chart spans
_SWITCHES_SHOWN = 40  # of a discrete action; more would merge into a block
_RATE_CORRELATION = 0.95  # with a state's changes, for a column to count as its rate


@dataclass(frozen=True)
class Histories:
    """Charts of some runs against time. `left_out` counts the columns that had no room."""

    charts: list[Chart]
    left_out: int


@dataclass(frozen=True)
class Figures:
    """Draws runs of `controller`. The `angles` wrap at 2 pi."""

    controller: Controller
    units: Mapping[str, str]
    angles: Collection[str]

    def histories(self, runs: Sequence[Run]) -> Histories:
        """The states in all the `runs`, and the actions, which are busy, in one of each kind."""
        states = self._states(runs)
        charts = [self._state(name, runs) for name in states[:MOST_STATES]]
        acted = {(run.role, run.series): run for run in runs}.values()
        for actuator in self.controller.actuators[:MOST_ACTIONS]:
            name = actuator.name
            curves = [self._over_time(run, name) for run in acted if name in run.table]
            if curves:
                curves = _first_switches(curves) if actuator.levels else curves
                axes = self._label(name), self._time
                # An action cannot run away, and meeting its limit is often why a run fails.
                charts.append(line_chart(*axes, curves, words=actuator.labels, whole=True))
        left_out = len(states[MOST_STATES:]) + len(self.controller.actions[MOST_ACTIONS:])
        return Histories(charts, left_out)

    def phase_planes(self, every: Sequence[Run]) -> Iterator[Chart]:
        """Each state against its rate: a column if one is, and otherwise its changes."""
        states = self._states(every)
        rates = {name: self._rate_of(name, states, every) for name in states[:MOST_STATES]}
        goals = dict(self.controller.goals)
        chosen = [name for name, rate in rates.items() if rate or name in goals] or [*rates][:1]
        for name in chosen[:_MOST_PLANES]:
            rate = rates[name]
            runs = [run for run in every if {name, rate or name} <= run.table.keys()]
            runs = [run for run in runs if len(run.time) > 1]
            relative = all(name in run.goals for run in runs)
            curves = [Curve("goal", np.zeros(1), np.zeros(1))] * relative
            for run in runs:
                x = run.table[name] - (run.goals[name] if relative else 0)
                y = run.table[rate] if rate else self._changes(run, name)
                turned = self._wrapped(Curve(run.role, y, x, run.series), name)
                curves.append(replace(turned, x=turned.y, y=turned.x))
            if runs:
                above = self._label(rate) if rate else f"rate of {name}"
                yield line_chart(above, self._label(name) + ", less its goal" * relative, curves)

    def forecasts(self, forecasts: Forecasts) -> Iterator[Chart]:
        """Forecasts end to end along the first stretch that has any."""
        logs, starts = forecasts.logs, forecasts.starts
        if not len(starts):
            return
        origin = starts[0] - logs.rows_before[starts[0]]
        for name in self._in_order(forecasts.states)[:_MOST_FORECASTS]:
            predicted = forecasts.states[name]
            ahead = np.arange(1, predicted.shape[1] + 1)
            end = starts[0] + min(logs.rows_after[starts[0]], _FORECASTS_ALONG * len(ahead))
            rows = np.arange(starts[0], end + 1)
            time = (rows - origin) * logs.sample_time
            curves, free = [Curve("logged", time, logs.table[name][rows])], 0
            for start, values in zip(starts - starts[0], predicted, strict=True):
                if free <= start < len(rows) - len(ahead):
                    curves.append(Curve("forecast", time[start + ahead], values))
                    free = start + len(ahead) + 1
            yield line_chart(
                self._label(name), self._time, [self._wrapped(c, name) for c in curves]
            )

    def _states(self, runs: Sequence[Run]) -> list[str]:
        """The states that have a goal or that ever change."""
        aside = {*self.controller.actions, *dict(self.controller.goals).values()}
        return self._in_order(
            [
                name
                for run in runs
                for name, values in run.table.items()
                if name not in aside and (name in run.goals or (values != values[0]).any())
            ]
        )

    def _in_order(self, names: Collection[str]) -> list[str]:
        """Those with a goal, then those that are read, then the rest."""
        order = [*dict(self.controller.goals), *self.controller.inputs, *names]
        return [name for name in dict.fromkeys(order) if name in names]

    def _state(self, name: str, runs: Sequence[Run]) -> Chart:
        runs = [run for run in runs if name in run.table]
        goals = [Curve("goal", run.time, run.goals[name]) for run in runs if name in run.goals]
        curves = [self._wrapped(each, name) for each in goals]
        curves += [self._over_time(run, name) for run in runs]
        return line_chart(self._label(name), self._time, curves)

    def _over_time(self, run: Run, name: str) -> Curve:
        return self._wrapped(Curve(run.role, run.time, run.table[name], run.series), name)

    def _wrapped(self, curve: Curve, name: str) -> Curve:
        """`curve.y` holds values of `name`. An angle's line breaks where it wraps."""
        if name not in self.angles:
            return curve
        y = wrap(curve.y)
        jumps = np.flatnonzero(abs(np.diff(y)) > np.pi) + 1
        return replace(curve, x=np.insert(curve.x, jumps, np.nan), y=np.insert(y, jumps, np.nan))

    def _changes(self, run: Run, name: str) -> Array:
        values = run.table[name]
        return np.gradient(np.unwrap(values) if name in self.angles else values, run.time)

    def _rate_of(self, name: str, states: list[str], runs: Sequence[Run]) -> str | None:
        run = next(run for run in runs if name in run.table)
        others = [each for each in states if each != name and each in run.table]
        if len(run.time) < 3 or not others:
            return None
        columns = [self._changes(run, name), *(run.table[each] for each in others)]
        likeness = np.nan_to_num(np.corrcoef(columns)[0, 1:])
        return others[likeness.argmax()] if likeness.max() > _RATE_CORRELATION else None

    def _label(self, name: str) -> str:
        return f"{name} [{unit}]" if (unit := self.units.get(name)) else name

    @property
    def _time(self) -> str:
        return f"time [{unit}]" if (unit := self.controller.time_unit) else "time"


def sweep_charts(evaluation: Evaluation) -> Iterator[Chart]:
    """Results along a sweep of one name. A sweep of several has only its table."""
    swept = evaluation.points[0].settings
    if len(swept) != 1:
        return
    (name,) = swept
    for label, field in (
        ("success", "success"),
        ("return", "reward"),
        ("settling time", "settling_time"),
    ):
        rows = [
            (point.settings[name], found.mean, found.low, found.high)
            for point in evaluation.points
            if (found := getattr(point, field))
        ]
        if len(rows) > 1:
            yield interval_chart(label, name, np.array(rows, float), percent=field == "success")


def _first_switches(curves: list[Curve]) -> list[Curve]:
    """The curves, up to when the busiest has switched as often as a chart can show."""
    too_late = (curve.x[np.flatnonzero(np.diff(curve.y))[_SWITCHES_SHOWN:]] for curve in curves)
    end = min((times[0] for times in too_late if len(times)), default=np.inf)
    return [replace(each, x=each.x[each.x <= end], y=each.y[each.x <= end]) for each in curves]
