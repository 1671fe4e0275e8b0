"""`skillclone evaluate`"""

import math
import sys
from contextlib import redirect_stdout
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

import skillclone
from skillclone.cli.help import REPLAY, WORK
from skillclone.cli.log_options import with_log_options
from skillclone.cli.outputs import check_outputs, check_report
from skillclone.cli.pairs import PLANTS, SETTING, pairs, plant_settings
from skillclone.errors import OptionError
from skillclone.logs.options import FLAGS, LogOptions

if TYPE_CHECKING:
    from skillclone.evaluation.replay import Replay
    from skillclone.evaluation.results import Evaluation

_Many = list[str] | None
_SWEEP, _TOLERANCE = "NAME=A,B,...", "STATE=NUMBER"


@with_log_options
def evaluate(
    *,
    file: Annotated[Path, typer.Argument(help="A saved controller.")],
    more_logs: Annotated[_Many, typer.Argument(metavar="[LOGS]", hidden=True)] = None,
    plant: Annotated[str | None, typer.Option(metavar="NAME", help=PLANTS)] = None,
    logs: Annotated[
        _Many, typer.Option(metavar="FILES", help="Replay these, or with --plant, report them.")
    ] = None,
    episodes: Annotated[
        int | None, typer.Option(help="How many at each point of the sweep. Default: 50.")
    ] = None,
    settings: Annotated[
        _Many,
        typer.Option("--set", metavar=SETTING, help="A start, goal or parameter. Repeatable."),
    ] = None,
    sweep: Annotated[
        _Many, typer.Option(metavar=_SWEEP, help="Values to try, in all combinations. Repeatable.")
    ] = None,
    series: Annotated[
        _Many,
        typer.Option(
            metavar="FILES",
            help="A log of set-points, parameters or outside inputs that change. Repeatable.",
        ),
    ] = None,
    tolerance: Annotated[
        _Many, typer.Option(metavar=_TOLERANCE, help="How near its goal it must end. Repeatable.")
    ] = None,
    steps: Annotated[int | None, typer.Option(help="The length of an episode.")] = None,
    seed: Annotated[
        int | None, typer.Option(help="The same seed gives the same result.", rich_help_panel=WORK)
    ] = None,
    workers: Annotated[
        int | None,
        typer.Option(
            help="Processes to share a sweep; -1 for all cores. Default: 1.", rich_help_panel=WORK
        ),
    ] = None,
    scheduler: Annotated[
        str | None,
        typer.Option(
            metavar="ADDRESS", help="Share a sweep on this Dask cluster.", rich_help_panel=WORK
        ),
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON for scripts.")] = False,
    report: Annotated[
        Path | None, typer.Option(metavar="FILE.html", help="Also write a report.")
    ] = None,
    log_options: Annotated[LogOptions, REPLAY],
) -> None:
    """Run a controller in closed loop on a plant, or replay it against logs."""
    typed = {
        "episodes": episodes,
        "settings": plant_settings(settings),
        "sweep": pairs("--sweep", _SWEEP, sweep, lambda text: [*map(float, text.split(","))]),
        "series": series and series + (more_logs or []),
        "tolerances": pairs("--tolerance", _TOLERANCE, tolerance, float),
        "steps": steps,
        "seed": seed,
        "workers": workers,
        "scheduler": scheduler,
    }
    plant_options: dict[str, Any] = {key: v for key, v in typed.items() if v not in (None, {}, [])}
    beside = bool(plant and logs and report and not series)  # the logs are only for the report
    if (bool(plant) == bool(logs) and not beside) or (more_logs and not (logs or series)):
        raise OptionError("Give one controller, and either --plant NAME or --logs FILES.")
    if plant and not beside:
        _check_log_options(log_options, has_series=bool(series))
    if plant_options and not plant:
        raise OptionError(
            "Episodes, settings, sweeps, series, tolerances, steps, seeds and workers need --plant."
        )
    check_report(report)
    check_outputs([report], [str(file), *(logs or ()), *(series or ()), *(more_logs or ())])
    controller = skillclone.load(file)
    result: Evaluation | Replay
    whole, read = True, None
    if logs and beside:
        from skillclone.evaluation.replay import logs_for  # `--help` starts without pandas

        read = logs_for(controller, logs + (more_logs or []), log_options, whole=True)
        logs, log_options = None, {}
    if logs:
        result = skillclone.evaluate_logs(controller, logs + (more_logs or []), **log_options)
    else:
        # What a simulator prints must not get into the JSON.
        with redirect_stdout(sys.stderr):
            result = skillclone.evaluate(controller, plant, **plant_options, **log_options)
        whole = len(result.points) == math.prod(map(len, plant_options.get("sweep", {}).values()))
    print(result.to_json() if as_json else result)
    if report:
        skillclone.write_report(controller, report, logs=read, evaluation=result)
        print(f"Wrote {report}", file=sys.stderr)
    if not whole:
        raise typer.Exit(1)


def _check_log_options(log_options: LogOptions, *, has_series: bool) -> None:
    from skillclone.evaluation.schedules import SERIES_OPTIONS  # `--help` starts without pandas

    for key in log_options:
        if not (has_series and key in SERIES_OPTIONS):
            raise OptionError(
                f"{FLAGS[key]} goes with --logs{' or --series' * (key in SERIES_OPTIONS)}. "
                "A plant's starts, goals and parameters are given by --set NAME=NUMBER."
            )
