"""`skillclone reproduce`"""

from typing import Annotated

import typer


def reproduce(
    name: Annotated[
        str | None,
        typer.Argument(
            help="ice-cube, pendulum, label-noise, table-1, crane or acrobot. Default: all."
        ),
    ] = None,
) -> None:
    """Run the papers' experiments, and print their figures beside ours. Fails if a finding does."""
    from skillclone.papers import catalogue

    failed = []
    for each in catalogue.EXPERIMENTS if name is None else [name]:
        result = catalogue.reproduce(each)
        print(result, end="\n\n", flush=True)
        if not result.holds:
            failed.append(each)
    if failed:
        typer.echo(f"A finding failed in: {', '.join(failed)}.", err=True)
        raise typer.Exit(1)
