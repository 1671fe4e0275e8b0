"""Linear laws and linear scores."""

import numpy as np

from skillclone.arrays import Array, Mask
from skillclone.fitting.examples import Examples
from skillclone.fitting.selection import least_squares, select_columns
from skillclone.models.formulas import Choice, Linear

_NEWTON_STEPS = 25


def fit_linear(
    examples: Examples,
    target: Array,
    *,
    limits: tuple[float, float] = (-np.inf, np.inf),
    price: float | None = None,
    ridge: float = 1e-11,
) -> Linear:
    """Least squares, in which a target at one of its `limits` only says "at least this far".

    With a `price`, each feature must cut the logarithm of the squared error by that much.
    """
    columns = _standardised(examples)
    root = np.sqrt(examples.weights)
    centre = float(np.average(target, weights=examples.weights))
    low, high = target <= limits[0], target >= limits[1]
    used = np.ones(len(target), dtype=bool)
    chosen = np.arange(columns.shape[1])

    def solve(rows: Mask) -> Array:
        slopes = np.zeros(columns.shape[1])
        weighted = columns[rows][:, chosen] * root[rows, None]
        slopes[chosen] = least_squares(weighted, ((target - centre) * root)[rows], ridge)
        return slopes

    slopes = solve(used)
    for _ in range(_NEWTON_STEPS if (low | high).any() else 0):
        predicted = columns @ slopes + centre
        unmet = ~(low & (predicted < limits[0]) | high & (predicted > limits[1]))
        if (unmet == used).all() or unmet.sum() <= len(chosen):
            break
        used, slopes = unmet, solve(unmet)
    if price is not None:
        prices = np.append(np.full(columns.shape[1] - 1, price), -1e-6)
        weighted, wanted = (columns * root[:, None])[used], ((target - centre) * root)[used]
        starts = [[len(prices) - 1], [len(prices) - 1, *range(len(prices) - 1)]]
        picked = select_columns(
            weighted, wanted, prices, most=len(prices), floor=1e-9, starts=starts
        )
        chosen = np.union1d(picked, [len(prices) - 1]).astype(int)
        slopes = solve(used)
    return _in_units(examples, slopes, centre, float(target.std()))


def fit_scores(examples: Examples, target: Array, levels: tuple[float, ...]) -> Choice:
    """Multinomial logistic regression by Newton's method. The first level's score is 0."""
    columns = _standardised(examples)
    wanted = (target[:, None] == np.array(levels[1:])).astype(float)
    width, count = columns.shape[1], wanted.shape[1]
    slopes = np.zeros((count, width))
    ridge = 1e-5 * len(columns) + 1e-2
    for _ in range(_NEWTON_STEPS if count else 0):
        scores = np.column_stack([np.zeros(len(columns)), columns @ slopes.T])
        odds = np.exp(scores - scores.max(axis=1, keepdims=True))
        chances = (odds / odds.sum(axis=1, keepdims=True))[:, 1:]
        gradient = ((chances - wanted).T * examples.weights) @ columns + ridge * slopes
        hessian = np.empty((count, width, count, width))
        for i, j in np.ndindex(count, count):
            curvature = examples.weights * chances[:, i] * ((i == j) - chances[:, j])
            hessian[i, :, j] = (columns.T * curvature) @ columns
        square = hessian.reshape(count * width, -1) + ridge * np.eye(count * width)
        move = np.linalg.solve(square, gradient.ravel()).reshape(count, width)
        slopes -= move / max(1.0, np.abs(move).max() / 5)
        if np.abs(move).max() < 1e-4:
            break
    return Choice(levels, (Linear(), *(_in_units(examples, row, 0.0, 3.0) for row in slopes)))


def _standardised(examples: Examples) -> Array:
    """The features at unit spread, and then a column of ones."""
    return np.column_stack(
        [(examples.values - examples.centre) * examples.scales, np.ones(len(examples))]
    )


def _in_units(examples: Examples, slopes: Array, centre: float, spread: float) -> Linear:
    natural = slopes[:-1] * examples.scales
    return examples.linear(natural, centre + slopes[-1] - natural @ examples.centre, spread)
