"""`skillclone show`"""

from pathlib import Path
from typing import Annotated

import typer

import skillclone


def show(file: Annotated[Path, typer.Argument(help="A saved controller.")]) -> None:
    """Print a saved controller: its rules, strategy, plant equations and verdict."""
    print(skillclone.load(file).describe())
