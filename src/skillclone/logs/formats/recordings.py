"""The recorder's own logs, whose last columns say what a run earned and how it ended."""

from dataclasses import replace

from skillclone.logs.table import Table

REWARD, ENDING = "reward", "ending"


def as_recorded(table: Table) -> Table:
    """`table`, in which neither a recorded run's rewards nor its ending can pass for a state."""
    *others, last = table.columns or [""]
    if last != ENDING:
        return table
    ending = table.columns[ENDING]
    if not (ending.worded[-1:].any() and ending.blank[:-1].all()):
        return table
    return replace(
        table.without(ENDING), reward=REWARD if others[-1:] == [REWARD] else table.reward
    )
