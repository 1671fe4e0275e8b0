"""`skillclone export`"""

from pathlib import Path
from typing import Annotated

import typer

import skillclone


def export(
    file: Annotated[Path, typer.Argument(help="A saved controller.")],
    folder: Annotated[Path, typer.Option("-o", "--output", metavar="DIR", help="Where to write.")],
    to: Annotated[str, typer.Option(metavar="c|python", help="The language.")] = "c",
    single: Annotated[bool, typer.Option("--float", help="C in float, not double.")] = False,
    verify: Annotated[
        bool, typer.Option("--verify", help="Build it, run it and compare it with the library.")
    ] = False,
) -> None:
    """Write a controller as C99 or plain Python, with test vectors."""
    precision = "float" if single else "double"
    print(skillclone.export(file, to.lower(), folder, precision=precision, verify=verify))
