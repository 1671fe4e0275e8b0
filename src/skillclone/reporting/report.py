"""`write_report`: gathers the parts, and fills in the page."""

from importlib.metadata import version
from typing import Any

import jinja2
from markupsafe import Markup

from skillclone.controllers import text
from skillclone.controllers.controller import Controller, loaded
from skillclone.errors import LogError
from skillclone.evaluation.replay import Replay
from skillclone.evaluation.results import Evaluation
from skillclone.expr.printing import format_expr
from skillclone.files import PathLike, check_replaceable, write_atomically
from skillclone.learning.previews import previews
from skillclone.logs.demonstrations import Demonstrations
from skillclone.reporting import figures, runs, tables
from skillclone.reporting.charts import LOOKS
from skillclone.wording import printable


def write_report(
    controller: Controller | PathLike,
    path: PathLike,
    *,
    logs: Demonstrations | None = None,
    evaluation: Evaluation | Replay | None = None,
) -> None:
    """Write one HTML file that needs no other, and runs no script.

    Args:
        logs: Those that the controller was learned from. They add the operator's runs, the plant
            model's held-out predictions, and the clone's predicted runs.
        evaluation: The result of `evaluate`, whose runs replace the predicted ones, or of
            `evaluate_logs`.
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
    return _template().render(
        controller=controller,
        logs=logs,
        evaluation=closed_loop,
        replay=None if closed_loop else evaluation,
        results=closed_loop and tables.results(closed_loop),
        rules=[*text.step_lines(controller)],
        supports=[*tables.supports(controller)],
        plant_lines=controller.plant and [*text.plant_lines(controller.plant)],
        **_drawn(controller, logs, closed_loop),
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
    forecasts, rehearsed = None, None
    if logs and controller.plant:
        forecasts, rehearsed = previews(controller, logs)
    logged = runs.logged_runs(logs) if logs else []
    measured = runs.measured_runs(controller, evaluation) if evaluation else []
    predicted = []
    if rehearsed and not measured:
        predicted = runs.predicted_runs(rehearsed, controller.sample_time, logged)
    # Actions are busy, so that only one run of each kind can be told apart.
    acted = [*{run.role: run for run in logged + measured}.values()]
    if logged and not measured:
        acted.append(runs.replayed_run(controller, acted[0]))
    drawing = figures.Figures(controller, logs, logged + predicted + measured)
    return {
        "state_count": len(drawing.states),
        "states": [*drawing.states_over_time()],
        "actions": [*drawing.actions_over_time(acted)],
        "planes": [*drawing.phase_planes()],
        "forecasts": forecasts and [*drawing.forecasts(forecasts)],
        "sweeps": evaluation and [*figures.sweep_charts(evaluation)],
        "coverage": [*tables.coverage(controller, logs, measured)],
    }


def _template() -> jinja2.Template:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("skillclone.reporting"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        finalize=_visible,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"styled": format, "expr": format_expr}
    environment.globals |= {
        "version": version("skillclone"),
        "looks": LOOKS,
        "most_runs": runs.MOST_RUNS,
        "most_rows": runs.MOST_ROWS,
    }
    return environment.get_template("report.html.jinja")


def _visible(value: object) -> object:
    """Text with its control characters spelt out, as they could reorder what a reader sees."""
    return printable(value) if isinstance(value, str) and not isinstance(value, Markup) else value
