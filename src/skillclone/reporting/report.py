"""`write_report`: gathers the parts, and fills in the page."""

from collections.abc import Sequence
from importlib.metadata import version
from typing import Any

import jinja2
import numpy as np
from markupsafe import Markup

from skillclone.controllers import text
from skillclone.controllers.controller import Controller, loaded
from skillclone.controllers.schema import Actuator, Sensor
from skillclone.errors import LogError
from skillclone.evaluation.replay import Replay
from skillclone.evaluation.results import Evaluation
from skillclone.expr.printing import format_expr
from skillclone.files import PathLike, check_replaceable, write_atomically
from skillclone.learning.previews import previews
from skillclone.logs.demonstrations import Demonstrations
from skillclone.reporting import measurements, runs, tables
from skillclone.reporting.differences import differences
from skillclone.reporting.figures import Figures, sweep_charts
from skillclone.wording import counted, joined, printable


def write_report(
    controller: Controller | PathLike,
    path: PathLike,
    *,
    logs: Demonstrations | None = None,
    evaluation: Evaluation | Replay | None = None,
) -> None:
    """Write one HTML file that needs no other, and runs no script.

    Args:
        logs: Those that the controller was learned from. They add the operator's runs, the
            clone's beside them, and the plant model's held-out predictions. For a controller that
            `learn` or `check` has just returned, the runs are those that its verdict rests on.
            For one that was loaded they are made afresh, and the page says so.
        evaluation: The result of `evaluate`, which then leads the page, or of `evaluate_logs`.
    """
    check_replaceable(path, "report")
    write_atomically(path, render_report(loaded(controller), logs, evaluation))


def render_report(
    controller: Controller,
    logs: Demonstrations | None = None,
    evaluation: Evaluation | Replay | None = None,
) -> str:
    """The page that `write_report` writes."""
    if logs is not None:
        _check_logs(controller, logs)
    closed_loop = evaluation if isinstance(evaluation, Evaluation) else None
    with np.errstate(all="ignore"):  # runs that diverge are drawn too
        drawn = _drawn(controller, logs, closed_loop)
    return _template().render(
        controller=controller,
        logs=logs,
        evaluation=closed_loop,
        replay=None if closed_loop else evaluation,
        headline=closed_loop and measurements.headline(closed_loop),
        results=closed_loop and measurements.result_tables(closed_loop),
        rules=[*text.step_lines(controller)],
        margins=text.margin_table(controller.verdict.margins),
        supports=[*tables.supports(controller)],
        plant_lines=controller.plant and [*text.plant_lines(controller.plant)],
        **drawn,
    )


def _check_logs(controller: Controller, logs: Demonstrations) -> None:
    if not isinstance(logs, Demonstrations):
        raise LogError("Give the logs as `read_logs` returns them, with the options of `learn`.")
    words = {actuator.name: actuator.labels for actuator in logs.actuators}
    unlike = [name for name in controller.inputs if name not in logs.table]
    unlike += [each.name for each in controller.actuators if words.get(each.name) != each.labels]
    if unlike:
        raise LogError(
            f"The logs lack the controller's {unlike[0]!r}. Pass those that it was learned from."
        )


def _drawn(
    controller: Controller, logs: Demonstrations | None, evaluation: Evaluation | None
) -> dict[str, Any]:
    """The parts that rest on runs."""
    seen = previews(controller, logs) if logs else None
    logged = runs.logged_runs(seen.imitated) if seen else []
    evaluated = runs.evaluated_runs(controller, evaluation) if evaluation else []
    simulated = runs.measured_runs(controller, seen.measured) if seen else []
    units = _units(controller, logs, evaluated + simulated)
    angles = {*controller.angles, *(seen.imitated.angles if seen else ())}
    figures = Figures(controller, units, angles)
    parts: dict[str, Any] = {"previews": seen, "units": units, "typical": None, "worst": None}
    # The verdict's own runs: in a simulator, in the learned plant, or only the operator's.
    judged = logged + simulated
    if seen and seen.replays:
        typical, worst = runs.typical(seen.replays, seen.imitated), seen.replays[-1]
        judged, parts["typical"] = runs.side_by_side(typical, seen.imitated), typical
        if worst is not typical:
            parts["worst"] = figures.histories(runs.side_by_side(worst, seen.imitated))
    return parts | {
        "judged": judged and figures.histories(judged),
        "evaluated": evaluated and figures.histories(logged + evaluated),
        "planes": [*figures.phase_planes(logged + evaluated if evaluated else judged)],
        "forecasts": seen and seen.forecasts and [*figures.forecasts(seen.forecasts)],
        "sweeps": evaluation and [*sweep_charts(evaluation)],
        "coverage": [*tables.coverage(controller, logs, evaluated)],
        "differences": differences(controller, units),
    }


def _units(
    controller: Controller, logs: Demonstrations | None, measured: Sequence[runs.Run]
) -> dict[str, str]:
    """Each column's unit, from the controller, or else the logs, or else the plant."""
    units = {name: unit for run in measured for name, unit in run.units.items()}
    columns: list[Sensor | Actuator] = [*controller.sensors, *controller.actuators]
    return units | dict(logs.units if logs else {}) | {c.name: c.unit for c in columns if c.unit}


def _template() -> jinja2.Template:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("skillclone.reporting"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        finalize=_visible,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {
        "styled": format,
        "expr": format_expr,
        "counted": counted,
        "joined": joined,
    }
    environment.globals |= {
        "version": version("skillclone"),
        "most_points": measurements.MOST_POINTS,
        "most_rows": runs.MOST_ROWS,
    }
    return environment.get_template("report.html.jinja")


def _visible(value: object) -> object:
    """Text with its control characters spelt out, as they could reorder what a reader sees."""
    return printable(value) if isinstance(value, str) and not isinstance(value, Markup) else value
