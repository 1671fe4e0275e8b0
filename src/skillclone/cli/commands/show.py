"""`skillclone show`"""

from enum import StrEnum, auto
from pathlib import Path
from typing import Annotated

import typer

import skillclone


class Form(StrEnum):
    text = auto()
    source = auto()
    prolog = auto()
    table = auto()


def show(
    file: Annotated[Path, typer.Argument(help="A saved controller, or its source text.")],
    form: Annotated[
        Form,
        typer.Option(
            "--as", help="Text, source to edit, clauses for SWI-Prolog, or the rules as CSV."
        ),
    ] = Form.text,
) -> None:
    """Print a saved controller: its rules, strategy, plant equations and verdict."""
    from skillclone.exporting.prolog import to_prolog
    from skillclone.exporting.table import to_csv, to_table

    controller = skillclone.load(file)
    match form:
        case Form.text:
            print(controller.describe())
        case Form.source:
            print(skillclone.to_source(controller), end="")
        case Form.prolog:
            print(to_prolog(controller), end="")
        case Form.table:
            print(to_csv(to_table(controller)), end="")
