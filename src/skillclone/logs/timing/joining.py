"""Joins signals that have times of their own into one table."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from skillclone.errors import LogError, unknown
from skillclone.logs.names import find_parts, given, harmonise
from skillclone.logs.notes import Notes
from skillclone.logs.options import LogOptions
from skillclone.logs.table import Column, Table, stacked
from skillclone.logs.timing.ordering import in_order
from skillclone.logs.timing.resampling import even_times, is_held, longest_bridge, resampled
from skillclone.logs.timing.signals import needed_names, signals_of
from skillclone.logs.timing.steps import is_even, typical_step
from skillclone.logs.timing.topics import named_after_files, names_a_file, told_apart
from skillclone.wording import listed

_FEWEST_STEPS = 9  # to show that a signal has a rate
_SCARCE = 0.02  # of the rows; a reading that is logged less often says nothing about them


def widened(
    tables: list[Table],
    options: LogOptions,
    notes: Notes,
    is_setting: Callable[[str], bool] = lambda name: False,
) -> list[Table]:
    """Tables that each hold all the signals, side by side.

    A signal that `is_setting` holds between its readings as an action does, however few they are.
    """
    if by_name := names_a_file(tables, options):
        tables = told_apart(tables, options, by_header=False)
    groups = [signals_of(table, options, notes) for table in tables]
    whole = all(len(group) == 1 for group in groups)
    if whole and not by_name:
        groups = [[each] for each in named_after_files([g[0] for g in groups], options, notes)]
    spelt = iter(harmonise([signal for group in groups for signal in group], options))
    groups = [[next(spelt) for _ in group] for group in groups]
    if by_name or _complement_each_other(groups, options):
        signals = [signal for group in groups for signal in group]
        groups = [told_apart(signals, options, by_header=True) if whole else signals]
    return [g[0] if len(g) == 1 else _joined(g, options, notes, is_setting) for g in groups]


def _complement_each_other(groups: list[list[Table]], options: LogOptions) -> bool:
    """Whether the files hold different signals, rather than different episodes."""
    sets = {frozenset(name for table in group for name in table.readings) for group in groups}
    if len(sets) == 1:
        return False
    needed = needed_names(options)
    whole = [names for names in sets if all(find_parts(name, names) for name in needed)]
    if needed and not whole:
        return True
    numeric = {
        frozenset(n for table in group for n in table.readings if _varies(table.columns[n]))
        for group in groups
    } - {frozenset()}
    disjoint = sum(map(len, numeric)) == len(frozenset().union(*numeric))
    return disjoint and len(numeric) > 1 and (not needed or len(whole) < len(sets))


def _varies(column: Column) -> bool:
    return not column.is_text and len(column.take(slice(5000)).labels()[1]) > 1


def _joined(
    tables: list[Table], options: LogOptions, notes: Notes, is_setting: Callable[[str], bool]
) -> Table:
    origin = tables[0].origin if len({table.origin for table in tables}) == 1 else "the logs"
    having: dict[str, list[Table]] = {}
    for table in tables:
        for name in table.readings:
            having.setdefault(name, []).append(table)
    names = list(having)
    needed = []
    for name in needed_names(options):
        if not (parts := find_parts(name, names)):
            raise LogError(f"In {origin}: {unknown('column', name, names)}")
        needed += parts
    if any(table.time is None for table in tables):
        raise LogError("The files hold different columns. To join them by time, give --time.")
    signals = {name: _signal(name, having[name], notes) for name in names}
    actions = [part for name in given(options, "actions") for part in find_parts(name, names)]
    options = options | {"actions": [*actions, *filter(is_setting, names)]}
    held = {name for name, signal in signals.items() if is_held(name, signal, options)}
    rates = {n: np.nan_to_num(typical_step(s.steps), nan=np.inf) for n, s in signals.items()}
    periodic = {name for name, signal in signals.items() if _is_periodic(signal, rates[name])}

    # Rows come as often as both an action and a reading of the plant do.
    readings = [name for name in names if name not in held] or names
    reading = min(readings, key=lambda name: (name not in periodic, rates[name]))
    action = min(periodic.intersection(actions), key=lambda n: (rates[n], n), default=reading)
    pace = max(action, reading, key=rates.__getitem__)
    step = options.get("sample_time") or rates[pace]
    if not np.isfinite(step):
        raise LogError(f"In {origin}, no signal has two readings at different times.")
    times, episodes = signals[pace].time, signals[pace].episodes
    if step != rates[pace] or not is_even(signals[pace].steps, step):
        times, episodes = even_times(signals[pace], step, len(names))
    assert times is not None and episodes is not None

    columns: dict[str, Column] = {}
    covered = np.ones(len(times), bool)
    for name, signal in signals.items():
        essential = name in (*needed, reading)
        if _runs(signal) != _runs(signals[pace]) and essential:
            raise LogError(
                f"Time restarts {_runs(signal) - 1} times in {name!r} but "
                f"{_runs(signals[pace]) - 1} times in {pace!r}, so they cannot be joined."
            )
        scarce = name not in held and len(signal) < _SCARCE * len(times)
        if not essential and (scarce or _runs(signal) != _runs(signals[pace])):
            notes.add(f"Left out {name!r}, which has too few readings to join with the rest.")
            continue
        on_change = name in held and name not in periodic
        bridge = np.inf if on_change else longest_bridge(signal)
        paired = np.array_equal(signal.time, signals[reading].time)  # type: ignore[arg-type]
        column, known = resampled(signal, times, episodes, options, bridge=bridge, paired=paired)
        columns |= column
        covered &= known | (not essential)
    if not covered.any():
        raise LogError(f"In {origin}, there is no time at which all the signals have readings.")
    kept = [name for name in columns if name in held]
    notes.add(
        f"Joined {len(columns)} signals by time, at steps of {step:g}. Readings were interpolated"
        + (f"; each value of {listed(kept)} holds until the next." if kept else ".")
    )
    notes.count("Left out", (~covered).sum(), "step", "that some signal does not cover")
    first = tables[0]
    if first.clock and first.clock not in columns:
        columns[first.clock] = Column(times, bookkeeping=True)
    labels = episodes if episodes[-1] > 1 else None  # with no labels, long gaps end episodes
    joined = replace(first, origin=origin, columns=columns, time=times, episodes=labels)
    return joined.take(covered)


def _signal(name: str, having: list[Table], notes: Notes) -> Table:
    """One signal in order, from the first file that has it and from all that continue that file."""
    first, *rest = having
    alike = [first, *(table for table in rest if set(table.readings) == set(first.readings))]
    signal = in_order(stacked([replace(t, columns={name: t.columns[name]}) for t in alike]), notes)
    if not len(signal):
        raise LogError(f"No reading of {name!r} has a readable time.")
    return replace(signal, episodes=np.cumsum(signal.opens))


def _runs(signal: Table) -> int:
    assert signal.episodes is not None
    return int(signal.episodes[-1])


def _is_periodic(signal: Table, step: float) -> bool:
    """Whether it is logged at a steady rate, rather than whenever it changes."""
    steps = signal.steps
    return len(steps) >= _FEWEST_STEPS and (np.abs(steps / step - 1) < 0.3).mean() >= 0.9
