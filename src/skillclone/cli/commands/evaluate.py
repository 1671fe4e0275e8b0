"""`skillclone evaluate`"""

import sys
from collections.abc import Callable
from contextlib import redirect_stdout
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

import skillclone
from skillclone.cli.log_options import with_log_options
from skillclone.errors import OptionError
from skillclone.logs.options import FLAGS, LogOptions

if TYPE_CHECKING:
    from skillclone.evaluation.replay import Replay
    from skillclone.evaluation.results import Evaluation

_Many = list[str] | None
_PLANTS = "ice-cube, cart-pole, crane, acrobot, gym:ID, model.fmu or file.py:object."
_SET, _SWEEP, _TOLERANCE = "NAME=NUMBER|LOW:HIGH", "NAME=A,B,...", "STATE=NUMBER"


@with_log_options
def evaluate(
    *,
    file: Annotated[Path, typer.Argument(help="A saved controller.")],
    more_logs: Annotated[_Many, typer.Argument(metavar="[LOGS]", hidden=True)] = None,
    plant: Annotated[str | None, typer.Option(metavar="NAME", help=_PLANTS)] = None,
    logs: Annotated[_Many, typer.Option(metavar="FILES", help="Replay these instead.")] = None,
    episodes: Annotated[
        int | None, typer.Option(help="How many at each point of the sweep. Default: 50.")
    ] = None,
    settings: Annotated[
        _Many, typer.Option("--set", metavar=_SET, help="A start, goal or parameter. Repeatable.")
    ] = None,
    sweep: Annotated[
        _Many, typer.Option(metavar=_SWEEP, help="Values to try, in all combinations. Repeatable.")
    ] = None,
    tolerance: Annotated[
        _Many, typer.Option(metavar=_TOLERANCE, help="How near its goal it must end. Repeatable.")
    ] = None,
    steps: Annotated[int | None, typer.Option(help="The length of an episode.")] = None,
    seed: Annotated[int | None, typer.Option(help="The same seed gives the same result.")] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON for scripts.")] = False,
    report: Annotated[
        Path | None, typer.Option(metavar="FILE.html", help="Also write a report.")
    ] = None,
    log_options: LogOptions,
) -> None:
    """Run a controller in closed loop on a plant, or replay it against logs."""
    typed = {
        "episodes": episodes,
        "settings": _pairs("--set", _SET, settings, _number_or_range),
        "sweep": _pairs("--sweep", _SWEEP, sweep, lambda text: [*map(float, text.split(","))]),
        "tolerances": _pairs("--tolerance", _TOLERANCE, tolerance, float),
        "steps": steps,
        "seed": seed,
    }
    plant_options: dict[str, Any] = {key: v for key, v in typed.items() if v not in (None, {})}
    if bool(plant) == bool(logs) or (more_logs and not logs):
        raise OptionError("Give one controller, and either --plant NAME or --logs FILES.")
    if plant and log_options:
        raise OptionError(f"{FLAGS[next(iter(log_options))]} goes with --logs, not with --plant.")
    if logs and plant_options:
        raise OptionError("Episodes, settings, sweeps, tolerances, steps and seeds need --plant.")
    if report and report.suffix.lower() not in (".html", ".htm"):
        raise OptionError(f"The report's name must end in .html, but is {report}.")
    controller = skillclone.load(file)
    result: Evaluation | Replay
    if logs:
        from skillclone.evaluation.replay import evaluate_logs

        result = evaluate_logs(controller, logs + (more_logs or []), **log_options)
    else:
        from skillclone.evaluation.closed_loop import evaluate

        # What a simulator prints must not get into the JSON.
        with redirect_stdout(sys.stderr):
            result = evaluate(controller, plant, **plant_options)
    print(result.to_json() if as_json else result)
    if report:
        from skillclone.reporting.report import write_report

        write_report(controller, report, evaluation=result)
        print(f"Wrote {report}.", file=sys.stderr)


def _pairs(flag: str, form: str, texts: _Many, read: Callable[[str], object]) -> dict[str, object]:
    pairs = {}
    for text in texts or ():
        name, _, value = (part.strip() for part in text.rpartition("="))
        if name in pairs:
            raise OptionError(f"{flag} names {name!r} twice.")
        try:
            pairs[name] = read(value)
        except ValueError:
            name = ""
        if not name:
            raise OptionError(f"Write {flag} as {form}, not {text!r}.")
    return pairs


def _number_or_range(text: str) -> tuple[float, float]:
    low, colon, high = text.partition(":")
    return float(low), float(high if colon else low)
