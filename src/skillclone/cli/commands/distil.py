"""`skillclone distil`"""

import sys
from contextlib import redirect_stdout
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import skillclone
from skillclone.cli.outputs import check_outputs, print_and_save
from skillclone.cli.pairs import PLANTS, SETTING, plant_settings
from skillclone.cli.progress import progress_bar


def distil(
    teacher: Annotated[
        str, Argument(help="A function or a loaded policy, as file.py:object or module:object.")
    ],
    plant: Annotated[str, Option(metavar="NAME", help=PLANTS)],
    output: Annotated[
        Path | None, Option("-o", "--output", metavar="FILE", help="Save the controller here.")
    ] = None,
    max_rules: Annotated[int, Option(help="The most rules that the clone may have.")] = 8,
    rounds: Annotated[int, Option(help="How many times to run the clone and refit it.")] = 12,
    episodes: Annotated[int, Option(help="How many to run in each round.")] = 10,
    goals: Annotated[
        list[str] | None,
        Option("--goal", metavar=SETTING, help="A state's set-point, if the plant has none."),
    ] = None,
    settings: Annotated[
        list[str] | None,
        Option("--set", metavar=SETTING, help="A start, goal or parameter. Repeatable."),
    ] = None,
    steps: Annotated[int | None, Option(help="The length of an episode.")] = None,
    sample_time: Annotated[
        float | None, Option(metavar="TIME", help="How often to step an FMU.")
    ] = None,
    seed: Annotated[int, Option(help="The same seed gives the same file.")] = 0,
) -> None:
    """Clone a teacher that can be asked, such as an MPC or a neural policy."""
    check_outputs([output], [plant, *(each.rpartition(":")[0] for each in (teacher, plant))])
    with progress_bar() as progress, redirect_stdout(sys.stderr):
        controller = skillclone.distil(
            teacher,
            plant,
            max_rules=max_rules,
            rounds=rounds,
            episodes=episodes,
            goals=plant_settings(goals, "--goal"),
            settings=plant_settings(settings),
            steps=steps,
            sample_time=sample_time,
            seed=seed,
            progress=progress,
        )
    print_and_save(controller, output)
