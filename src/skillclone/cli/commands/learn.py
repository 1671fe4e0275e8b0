"""`skillclone learn`"""

import os
import sys
from contextlib import redirect_stdout
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Option

import skillclone
from skillclone.cli.help import CONTROLLER, KNOWLEDGE, SIMULATOR, WORK
from skillclone.cli.job_options import Requirements, Tolerances, Until, job_options
from skillclone.cli.log_options import with_log_options
from skillclone.cli.outputs import (
    check_outputs,
    check_report,
    matches,
    print_and_save,
    save_together,
)
from skillclone.cli.pairs import PLANTS, SETTING, plant_settings
from skillclone.cli.progress import progress_bar
from skillclone.errors import OptionError
from skillclone.logs.options import LogOptions
from skillclone.settings import DynamicsKind, Formulation, Method, ModelKind, Pace

_Many = list[str] | None


@with_log_options
def learn(
    logs: Annotated[list[str], typer.Argument(help="Files, folders or patterns.")],
    log_options: LogOptions,
    output: Annotated[
        Path | None, Option("-o", "--output", metavar="FILE", help="Save the controller here.")
    ] = None,
    report: Annotated[Path | None, Option(metavar="FILE.html", help="Also write a report.")] = None,
    method: Annotated[
        Method, Option(help="How the controller acts.", rich_help_panel=CONTROLLER)
    ] = "auto",
    model: Annotated[
        ModelKind, Option(help="The form of its laws.", rich_help_panel=CONTROLLER)
    ] = "auto",
    feature: Annotated[
        _Many,
        Option(
            metavar="NAME=EXPR",
            help="A feature of your own. Repeatable.",
            rich_help_panel=KNOWLEDGE,
        ),
    ] = None,
    background: Annotated[
        _Many,
        Option(
            metavar="PREDICATE|FILE",
            help="leq, diff, or 'near(A, B) = ...'. Repeatable.",
            rich_help_panel=KNOWLEDGE,
        ),
    ] = None,
    depth: Annotated[
        int, Option(help="How deeply predicates may nest.", rich_help_panel=KNOWLEDGE)
    ] = 1,
    formulation: Annotated[
        Formulation, Option(help="Imitate from exactly these inputs.", rich_help_panel=KNOWLEDGE)
    ] = "auto",
    dependent: Annotated[
        _Many,
        Option(
            metavar="COL",
            help="A state that an indirect law or stage steers. Repeatable.",
            rich_help_panel=CONTROLLER,
        ),
    ] = None,
    dynamics: Annotated[
        DynamicsKind,
        Option(help="What an indirect controller inverts.", rich_help_panel=CONTROLLER),
    ] = "global",
    max_rules: Annotated[
        int, Option(help="The most rules that a law may have.", rich_help_panel=CONTROLLER)
    ] = 32,
    m: Annotated[
        float | None,
        Option(
            help="How hard to prune a tree. Default: from the logs.", rich_help_panel=CONTROLLER
        ),
    ] = None,
    ordered: Annotated[
        bool,
        Option("--ordered/--unordered", help="First match, or a vote.", rich_help_panel=CONTROLLER),
    ] = True,
    refine: Annotated[
        bool, Option(help="Tune the candidates in rehearsal.", rich_help_panel=CONTROLLER)
    ] = True,
    pace: Annotated[
        Pace, Option(help="What refinement favours.", rich_help_panel=CONTROLLER)
    ] = "operator",
    require: Requirements = None,
    tolerance: Tolerances = None,
    until: Until = None,
    simulator: Annotated[
        str | None,
        Option(
            metavar="PLANT",
            help=f"Choose and tune in this plant: {PLANTS}",
            rich_help_panel=SIMULATOR,
        ),
    ] = None,
    simulator_episodes: Annotated[
        int, Option(help="The most episodes to run in it.", rich_help_panel=SIMULATOR)
    ] = 600,
    settings: Annotated[
        _Many,
        Option(
            "--set",
            metavar=SETTING,
            help="A start, goal or parameter of it. Repeatable.",
            rich_help_panel=SIMULATOR,
        ),
    ] = None,
    each: Annotated[
        bool,
        Option(
            "--each",
            help="One controller for each file or folder; -o is then a folder.",
            rich_help_panel=WORK,
        ),
    ] = False,
    scheduler: Annotated[
        str | None,
        Option(
            metavar="ADDRESS", help="With --each, work on this Dask cluster.", rich_help_panel=WORK
        ),
    ] = None,
    seed: Annotated[
        int, Option(help="The same logs and seed give the same file.", rich_help_panel=WORK)
    ] = 0,
    workers: Annotated[int, Option(help="Cores to use; -1 for all.", rich_help_panel=WORK)] = -1,
) -> None:
    """Learn a controller from logs, and print it with a verdict. Only --action is required.

    \b
      skillclone learn run*.csv --time t --action force --goal x=x_goal -o crane.json
    """
    # Learning holds BLAS to one thread. Its others would only spin while the libraries load.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    options: dict[str, Any] = {
        "method": method,
        "model": model,
        "features": _features(feature or []),
        "background": background or (),
        "depth": depth,
        "formulation": formulation,
        "dependent": dependent or (),
        "dynamics": dynamics,
        "max_rules": max_rules,
        "m": m,
        "ordered": ordered,
        "refine": refine,
        "pace": pace,
        **job_options(require, tolerance, until),
        "simulator": simulator,
        "simulator_episodes": simulator_episodes,
        "simulator_settings": plant_settings(settings),
        "seed": seed,
        "workers": workers,
    }
    if each:
        if report or not output:
            raise OptionError("With --each, name a folder with -o, and leave out --report.")
        _learn_each(logs, output, scheduler=scheduler, **options, **log_options)
        return
    if scheduler:
        raise OptionError("A cluster shares out many controllers. Add --each.")
    check_report(report)
    check_outputs([output, report], logs)
    with progress_bar() as progress, redirect_stdout(sys.stderr):  # a simulator may print
        progress("Reading the logs", 0.0)
        read = skillclone.read_logs(logs, **log_options)
        controller = skillclone.learn(read, progress=progress, **options)
    reports = {}
    if report:
        from skillclone.reporting.report import render_report  # slow to import

        reports[report] = render_report(controller, read)
    print_and_save(controller, output, reports)
    if report:
        print(f"Wrote {report}", file=sys.stderr)


def _learn_each(files: list[str], folder: Path, **options: Any) -> None:
    logs: dict[str, Path] = {}
    for path in (path for pattern in files for path in matches(pattern)):
        name = path.resolve().name if path.is_dir() else path.stem
        if logs.setdefault(name, path) != path:
            raise OptionError(f"{logs[name]} and {path} would both give {name}.json. Rename one.")
    outputs = {name: folder / f"{name}.json" for name in logs}
    check_outputs(outputs.values(), files)
    with progress_bar() as progress, redirect_stdout(sys.stderr):
        batch = skillclone.learn_many(logs, progress=progress, **options)
    save_together({outputs[name]: each for name, each in batch.controllers.items()})
    print(batch, f"\n\nSaved in {folder}" if batch.controllers else "", sep="")
    if batch.failures:
        raise typer.Exit(1)


def _features(texts: list[str]) -> dict[str, str]:
    features = {}
    for text in texts:
        name, equals, expression = (part.strip() for part in text.partition("="))
        if not (name and equals) or name in features:
            raise OptionError(f"Write --feature as NAME=EXPRESSION with a new name, not {text!r}.")
        features[name] = expression
    return features
