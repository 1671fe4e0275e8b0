"""What kind of actuator an action column shows: continuous, or discrete in numbers or words."""

import numpy as np

from skillclone import limits
from skillclone.arrays import Array, Indices
from skillclone.controllers.schema import Actuator
from skillclone.errors import LogError, OptionError
from skillclone.logs.formats.cells import is_fault
from skillclone.logs.names import folded
from skillclone.logs.notes import Notes
from skillclone.logs.roles import Roles
from skillclone.logs.table import Column, changes
from skillclone.wording import listed

_FEW_LEVELS = 9
_LARGEST_CODE = 20  # whole numbers up to this may be codes; beyond, they measure something


def action_values(name: str, column: Column, notes: Notes) -> tuple[Array, list[str]]:
    """Each row's action, NaN where it is bad. Words come coded, with the words for the codes."""
    if column.words is None:
        return column.numbers, []
    codes, texts = column.labels()
    uses = np.bincount(codes + 1, minlength=len(texts) + 1)[1:]
    numeric = np.bincount(codes[~np.isnan(column.numbers)], minlength=len(texts)) > 0
    sound = np.array([not is_fault(text) for text in texts], bool)
    words = sound & ~numeric
    # Numbers may be among the choices, as with gears R, N, 1, 2; otherwise words are bad cells.
    choices = words.sum() >= min(numeric.sum(), 2) and numeric.sum() <= _FEW_LEVELS
    if numeric.any() and not (choices and 5 * uses[words].sum() >= uses.sum()):
        return column.numbers, []
    spellings: dict[str, str] = {}
    for at in np.argsort(-uses, kind="stable"):
        if sound[at] and spellings.setdefault(_gist(texts[at]), texts[at]) != texts[at]:
            notes.add(f"In {name!r}, read {texts[at]!r} as {spellings[_gist(texts[at])]!r}.")
    labels = sorted(spellings.values())
    places = {label: at for at, label in enumerate(labels)}
    levels = [places.get(spellings.get(_gist(text), ""), np.nan) for text in texts]
    return np.array([*levels, np.nan])[codes], labels


def build_actuator(
    name: str, column: Column, labels: list[str], firsts: Indices, roles: Roles, notes: Notes
) -> tuple[Actuator, Array]:
    """The actuator for clean values, and those values as it can take them.

    `firsts` holds the first row of each episode.
    """
    values, stated, span = column.numbers, roles.discrete.get(name), roles.limits.get(name)
    levels = np.unique(values[:5000])
    if len(levels) <= limits.LEVELS or stated or labels:
        levels = np.unique(values)
    if labels:
        if stated is False or span:
            raise OptionError(f"{name!r} holds words, so it has no range and is not continuous.")
        if len(levels) < len(labels):  # some were only in rows that were left out
            values = np.searchsorted(levels, values).astype(float)
        labels = [labels[int(level)] for level in levels]
        levels = np.arange(len(levels), dtype=float)
    few = len(levels) <= limits.LEVELS
    if (labels or stated) and not few:
        examples = listed((labels or levels.tolist())[:3])
        raise LogError(
            f"{name!r} takes {len(levels):,} values, such as {examples}. "
            f"A discrete action may take {limits.LEVELS} at most."
        )
    discrete = bool(labels) or stated
    if discrete is None:
        discrete = few and len(levels) > 1 and (column.coded or _looks_discrete(values, levels))
    if discrete:
        values, levels = _within(name, values, levels, span, notes)
        low, high = levels[0], levels[-1]
        shown = listed(labels) or ", ".join(f"{level:.15g}" for level in levels)
        hint = "" if labels or stated else " To allow values between, use --continuous."
        notes.add(f"{name!r} is discrete, with the values {shown}.{hint}")
    else:
        low, high = span or (values.min(), values.max())
        hint = " To allow only its values, use --discrete." if few and stated is None else ""
        logged = f"from {values.min():g} to {values.max():g}"
        logged += f" in the logs, and limited to {low:g} to {high:g}" if span else ""
        notes.add(f"{name!r} is continuous, {logged}.{hint}")
        outside = ((values < low) | (values > high)).sum() if span else 0
        notes.count(f"{name!r} is outside its limits in", outside, "row", "of the logs")
    start = float(np.clip(np.quantile(values[firsts], 0.5, method="lower"), low, high))
    kept = tuple(map(float, levels)) if discrete else ()
    return Actuator(name, float(low), float(high), start, kept, tuple(labels), column.unit), values


def _looks_discrete(values: Array, levels: Array) -> bool:
    """Whether the operator chose among these values, rather than happening to pass through them."""
    count = len(levels)
    if len(values) < 1.5 * count:
        return False
    if count == 2:
        return True
    gaps = np.diff(levels)
    fine = np.abs(levels).max() > _LARGEST_CODE * gaps.min()  # such as a valve in whole percent
    if fine and (count > 3 or np.isclose(*gaps)):
        return False
    places = np.searchsorted(levels, values[:: len(values) // 100_000 + 1])
    visits = places[changes(places)]
    whole = bool((levels == np.round(levels)).all())
    codes = whole and np.abs(levels).max() <= _LARGEST_CODE
    if count <= _FEW_LEVELS:
        once = np.bincount(places) == 1  # a lone value between two limits shows a range
        if once.any() and (not whole or 3 * once.sum() > count):
            return False
        return count == 3 or (codes and count <= 5) or len(visits) >= 2 * count
    jumps = np.abs(np.diff(visits)) > 1
    return bool(codes and len(values) >= 5 * count and jumps.mean() > 0.5 and levels[0] in (0, 1))


def _within(
    name: str, values: Array, levels: Array, span: tuple[float, float] | None, notes: Notes
) -> tuple[Array, Array]:
    if span is None:
        return values, levels
    inside = levels[(levels >= span[0]) & (levels <= span[1])]
    if not len(inside):
        raise OptionError(f"No logged value of {name!r} is within its limits. Use --continuous.")
    clipped = np.clip(values, inside[0], inside[-1])
    ending = f"of {name!r} to the nearest that its limits allow"
    notes.count("Changed", (clipped != values).sum(), "value", ending)
    return clipped, inside


def _gist(word: str) -> str:
    """A word without its case or a full stop. A lone letter's case may be all its meaning."""
    return folded(word).rstrip(".") or word if len(word) > 1 else word
