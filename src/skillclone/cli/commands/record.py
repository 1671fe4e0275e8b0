"""`skillclone record`"""

from pathlib import Path
from typing import Annotated

import typer

import skillclone
from skillclone.cli.pairs import BUILT_IN
from skillclone.wording import counted


def record(
    plant: Annotated[str, typer.Argument(help=f"{BUILT_IN}, gym:ID or file.py:object.")],
    folder: Annotated[
        Path, typer.Option("-o", "--output", metavar="DIR", help="Where kept runs go.")
    ],
    port: Annotated[
        int, typer.Option(metavar="N", show_default=False, help="Default: any free one.")
    ] = 0,
    no_browser: Annotated[
        bool, typer.Option("--no-browser", help="Only print the page's address.")
    ] = False,
) -> None:
    """Play a plant in the browser, keep the runs as logs, and watch your clone drive."""
    runs = skillclone.record(plant, folder, port=port, open_browser=not no_browser)
    print(f"\n{folder} holds {counted(len(runs), 'run')}.")
