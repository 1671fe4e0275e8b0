"""Dependent variables: the states that the actions move most directly, and independently."""

from collections.abc import Mapping, Sequence
from itertools import combinations

import numpy as np

from skillclone.arrays import Array
from skillclone.errors import OptionError, unknown
from skillclone.wording import counted

_DISTINCT = 0.2  # of the levels' main effect; less than this is no second direction
_MOST_SETS, _WEAKEST = 2, 0.25  # of the best set's determinant


def directions(effects: Array) -> Array:
    """From what each level does, (state, level), the distinct ways in which they move the states.

    The effects are in units of each state's usual rate. The result is (state, direction).
    """
    axes, sizes, _ = np.linalg.svd(effects - effects.mean(axis=1, keepdims=True))
    count = max(1, int((sizes > _DISTINCT * sizes[0]).sum()))
    return (axes[:, :count] * sizes[:count] / np.sqrt(effects.shape[1])).round(12)


def are_ordered(effects: Array) -> bool:
    """Whether each level only does more of the same than the one before."""
    ways = directions(effects)
    steps = np.diff(ways[:, 0] @ effects)
    return ways.shape[1] == 1 and bool((steps >= 0).all() or (steps <= 0).all())


def best_sets(shares: Mapping[str, Array], named: Sequence[str]) -> list[list[str]]:
    """The best choices of one state for each direction in which the actions push.

    `shares` gives, for each state that could serve, how much of its rate each direction makes.
    `named` is the user's own choice, if any.
    """
    moved = [state for state, share in shares.items() if share.any()]
    for state in named:
        if state not in moved:
            raise OptionError(unknown("state that the actions move called", state, moved))
    count = len(shares[moved[0]]) if moved else 1
    if named and len(set(named)) != count:
        raise OptionError(
            f"Name {counted(count, 'dependent variable')}: one for each way that the actions push."
        )
    volumes = {
        chosen: abs(np.linalg.det([shares[state] for state in chosen]))
        for chosen in combinations(named or moved, count)
    }
    ranked = sorted(volumes, key=lambda chosen: -volumes[chosen])[:_MOST_SETS]
    return [
        list(each) for each in ranked if volumes[each] > max(1e-6, _WEAKEST * volumes[ranked[0]])
    ]
