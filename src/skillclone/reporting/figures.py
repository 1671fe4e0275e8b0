"""Which charts the report holds, and what goes in each."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from skillclone.arrays import Array
from skillclone.controllers.controller import Controller
from skillclone.controllers.schema import Actuator, Sensor
from skillclone.evaluation.results import Evaluation
from skillclone.learning.previews import Forecasts
from skillclone.logs.demonstrations import Demonstrations
from skillclone.plants.equations import wrap
from skillclone.reporting.charts import Chart, Curve, Role, interval_chart, line_chart
from skillclone.reporting.runs import Run

MOST_STATES, MOST_ACTIONS, _MOST_PLANES, _MOST_FORECASTS = 9, 6, 3, 6  # charts of each kind
_FORECASTS_ALONG = 14  # horizons that one chart spans
_SWITCHES_SHOWN = 40  # of a discrete action; more would merge into a block
_RATE_CORRELATION = 0.95  # with a state's changes, for a column to count as its rate


class Figures:
    """Draws `runs`. `states` holds those with a goal, then those read, then the rest."""

    def __init__(
        self, controller: Controller, logs: Demonstrations | None, runs: Sequence[Run]
    ) -> None:
        self._controller, self._runs = controller, runs
        columns: list[Sensor | Actuator] = [*controller.sensors, *controller.actuators]
        self._units = {
            **(logs.units if logs else {}),
            **{c.name: c.unit for c in columns if c.unit},
        }
        self._time = f"time [{logs.time_unit}]" if logs and logs.time_unit else "time"
        goals = dict(controller.goals)
        names = dict.fromkeys([*goals, *controller.inputs, *controller.columns])
        self.states = [
            name
            for name in names
            if name not in goals.values() and any(name in run.table for run in runs)
        ]

    def states_over_time(self) -> Iterator[Chart]:
        for name in self.states[:MOST_STATES]:
            runs = [run for run in self._runs if name in run.table]
            curves = [Curve("goal", run.time, run.goals[name]) for run in runs if name in run.goals]
            curves += [self._curve(run.role, run.time, run.table[name], name) for run in runs]
            yield line_chart(self._label(name), self._time, curves)

    def actions_over_time(self, runs: Sequence[Run]) -> Iterator[Chart]:
        for actuator in self._controller.actuators[:MOST_ACTIONS]:
            name = actuator.name
            curves = [
                Curve(run.role, run.time, run.table[name]) for run in runs if name in run.table
            ]
            if actuator.levels:
                curves = _first_switches(curves)
            if curves:
                yield line_chart(self._label(name), self._time, curves, words=actuator.labels)

    def phase_planes(self) -> Iterator[Chart]:
        """Each state against its rate: a column if one is, and otherwise its changes."""
        rates = {name: self._rate_of(name) for name in self.states[:MOST_STATES]}
        goals = dict(self._controller.goals)
        chosen = [name for name, rate in rates.items() if rate or name in goals] or [*rates][:1]
        for name in chosen[:_MOST_PLANES]:
            rate = rates[name]
            runs = [run for run in self._runs if {name, rate or name} <= run.table.keys()]
            runs = [run for run in runs if len(run.time) > 1]
            relative = all(name in run.goals for run in runs)
            curves = [Curve("goal", np.zeros(1), np.zeros(1))] * relative
            for run in runs:
                x = run.table[name] - (run.goals[name] if relative else 0)
                y = run.table[rate] if rate else self._changes(run, name)
                turned = self._curve(run.role, y, x, name)
                curves.append(Curve(run.role, turned.y, turned.x))
            if runs:
                above = self._label(rate) if rate else f"rate of {name}"
                yield line_chart(above, self._label(name) + ", less its goal" * relative, curves)

    def forecasts(self, forecasts: Forecasts) -> Iterator[Chart]:
        """Forecasts end to end along the first stretch that has any."""
        logs, starts = forecasts.logs, forecasts.starts
        if not len(starts):
            return
        origin = starts[0] - logs.rows_before[starts[0]]
        for name, predicted in _first(forecasts.states, self.states):
            ahead = np.arange(1, predicted.shape[1] + 1)
            end = starts[0] + min(logs.rows_after[starts[0]], _FORECASTS_ALONG * len(ahead))
            rows = np.arange(starts[0], end + 1)
            time, logged = (rows - origin) * logs.sample_time, logs.table[name][rows]
            curves, free = [self._curve("operator", time, logged, name)], 0
            for start, values in zip(starts - starts[0], predicted, strict=True):
                if free <= start < len(rows) - len(ahead):
                    curves.append(self._curve("predicted", time[start + ahead], values, name))
                    free = start + len(ahead) + 1
            yield line_chart(self._label(name), self._time, curves)

    def _curve(self, role: Role, x: Array, y: Array, name: str) -> Curve:
        """`y` holds values of `name`. An angle's line breaks where it wraps."""
        if name not in self._controller.angles:
            return Curve(role, x, y)
        y = wrap(y)
        jumps = np.flatnonzero(abs(np.diff(y)) > np.pi) + 1
        return Curve(role, np.insert(x, jumps, np.nan), np.insert(y, jumps, np.nan))

    def _changes(self, run: Run, name: str) -> Array:
        values = run.table[name]
        return np.gradient(
            np.unwrap(values) if name in self._controller.angles else values, run.time
        )

    def _rate_of(self, name: str) -> str | None:
        run = next(run for run in self._runs if name in run.table)
        others = [each for each in self.states if each != name and each in run.table]
        if len(run.time) < 3 or not others:
            return None
        with np.errstate(all="ignore"):
            columns = [self._changes(run, name), *(run.table[each] for each in others)]
            likeness = np.nan_to_num(np.corrcoef(columns)[0, 1:])
        return others[likeness.argmax()] if likeness.max() > _RATE_CORRELATION else None

    def _label(self, name: str) -> str:
        return f"{name} [{unit}]" if (unit := self._units.get(name)) else name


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
    return [Curve(each.role, each.x[each.x <= end], each.y[each.x <= end]) for each in curves]


def _first(columns: Mapping[str, Array], order: Sequence[str]) -> list[tuple[str, Array]]:
    names = [name for name in dict.fromkeys([*order, *columns]) if name in columns]
    return [(name, columns[name]) for name in names[:_MOST_FORECASTS]]
