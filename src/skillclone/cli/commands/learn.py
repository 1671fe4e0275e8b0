"""`skillclone learn`"""

import sys
from contextlib import redirect_stdout
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Option

import skillclone
from skillclone.cli.log_options import with_log_options
from skillclone.cli.outputs import check_outputs, check_report, matches, print_and_save
from skillclone.cli.pairs import PLANTS, SETTING, plant_settings
from skillclone.cli.progress import progress_bar
from skillclone.cloning.settings import Dynamics, Formulation, Method, ModelKind, Pace
from skillclone.errors import OptionError
from skillclone.logs.options import LogOptions

_Many = list[str] | None


@with_log_options
def learn(
    files: Annotated[list[str], typer.Argument(help="The logs: files, folders or patterns.")],
    log_options: LogOptions,
    output: Annotated[
        Path | None, Option("--output", "-o", help="Save the controller here.")
    ] = None,
    report: Annotated[Path | None, Option(metavar="FILE.html", help="Also write a report.")] = None,
    method: Annotated[Method, Option(help="How the controller acts.")] = "auto",
    model: Annotated[ModelKind, Option(help="The form of its laws.")] = "auto",
    feature: Annotated[
        _Many, Option(metavar="NAME=EXPR", help="A feature of your own. Repeatable.")
    ] = None,
    background: Annotated[
        _Many,
        Option(metavar="PREDICATE|FILE", help="leq, diff, or 'near(A, B) = ...'. Repeatable."),
    ] = None,
    depth: Annotated[int, Option(help="How deeply predicates may nest.")] = 1,
    formulation: Annotated[Formulation, Option(help="Imitate from exactly these inputs.")] = "auto",
    dependent: Annotated[
        _Many, Option(metavar="COL", help="A state that an indirect controller steers. Repeatable.")
    ] = None,
    dynamics: Annotated[Dynamics, Option(help="What an indirect controller inverts.")] = "global",
    max_rules: Annotated[int, Option(help="The most rules that a law may have.")] = 32,
    m: Annotated[
        float | None, Option(help="How hard to prune a tree. Default: from the logs.")
    ] = None,
    ordered: Annotated[
        bool, Option("--ordered/--unordered", help="First match, or a vote.")
    ] = True,
    refine: Annotated[bool, Option(help="Tune the candidates in rehearsal.")] = True,
    pace: Annotated[Pace, Option(help="What refinement favours.")] = "operator",
    simulator: Annotated[
        str | None, Option(metavar="PLANT", help=f"Choose and tune in this plant: {PLANTS}")
    ] = None,
    simulator_episodes: Annotated[int, Option(help="The most episodes to run in it.")] = 600,
    settings: Annotated[
        _Many,
        Option("--set", metavar=SETTING, help="A start, goal or parameter of it. Repeatable."),
    ] = None,
    each: Annotated[
        bool, Option("--each", help="One controller for each file or folder; -o is then a folder.")
    ] = False,
    scheduler: Annotated[
        str | None, Option(metavar="ADDRESS", help="With --each, work on this Dask cluster.")
    ] = None,
    seed: Annotated[int, Option(help="The same logs and seed give the same file.")] = 0,
    workers: Annotated[int, Option(help="Cores to use; -1 for all.")] = -1,
) -> None:
    """Learn a controller from logs, and print it with a verdict."""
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
        "simulator": simulator,
        "simulator_episodes": simulator_episodes,
        "simulator_settings": plant_settings(settings),
        "seed": seed,
        "workers": workers,
    }
    if each:
        if report or not output:
            raise OptionError("With --each, name a folder with -o, and leave out --report.")
        _learn_each(files, output, scheduler=scheduler, **options, **log_options)
        return
    if scheduler:
        raise OptionError("A cluster shares out many controllers. Add --each.")
    check_report(report)
    check_outputs([output, report], files)
    with progress_bar() as progress, redirect_stdout(sys.stderr):  # a simulator may print
        progress("Reading the logs", 0.0)
        logs = skillclone.read_logs(files, **log_options)
        controller = skillclone.learn(logs, progress=progress, **options)
    print_and_save(controller, output)
    if report:
        from skillclone.reporting.report import write_report

        write_report(controller, report, logs=logs)
        print(f"Wrote the report to {report}")


def _learn_each(files: list[str], folder: Path, **options: Any) -> None:
    logs: dict[str, Path] = {}
    for path in (path for pattern in files for path in matches(pattern)):
        name = path.resolve().name if path.is_dir() else path.stem
        if logs.setdefault(name, path) != path:
            raise OptionError(f"{logs[name]} and {path} would both give {name}.json. Rename one.")
    outputs = {name: folder / f"{name}.json" for name in logs}
    check_outputs(outputs.values(), files)
    with progress_bar() as progress, redirect_stdout(sys.stderr):
        from skillclone.batch import learn_many

        batch = learn_many(logs, progress=progress, **options)
    for name, controller in batch.controllers.items():
        controller.save(outputs[name])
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
