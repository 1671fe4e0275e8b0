"""`skillclone learn`"""

from pathlib import Path
from typing import Annotated

import typer
from typer import Option

import skillclone
from skillclone.cli.log_options import with_log_options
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
    seed: Annotated[int, Option(help="The same logs and seed give the same file.")] = 0,
    workers: Annotated[int, Option(help="Threads to use; -1 for all cores.")] = -1,
) -> None:
    """Learn a controller from logs, and print it with a verdict."""
    if (
        output
        and output.exists()
        and any(output.samefile(each) for each in files if Path(each).exists())
    ):
        raise OptionError(f"{output} is one of the logs. Save the controller under another name.")
    with progress_bar() as progress:
        controller = skillclone.learn(
            files,
            method=method,
            model=model,
            features=_features(feature or []),
            background=background or (),
            depth=depth,
            formulation=formulation,
            dependent=dependent or (),
            dynamics=dynamics,
            max_rules=max_rules,
            m=m,
            ordered=ordered,
            refine=refine,
            pace=pace,
            seed=seed,
            workers=workers,
            progress=progress,
            **log_options,
        )
    print(controller.describe())
    if output:
        controller.save(output)
    print(f"\nSaved to {output}" if output else "\nNot saved. To keep it, add: -o controller.json")


def _features(texts: list[str]) -> dict[str, str]:
    features = {}
    for text in texts:
        name, equals, expression = (part.strip() for part in text.partition("="))
        if not (name and equals) or name in features:
            raise OptionError(f"Write --feature as NAME=EXPRESSION with a new name, not {text!r}.")
        features[name] = expression
    return features
