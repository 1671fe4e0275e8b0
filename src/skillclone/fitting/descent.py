"""Gradient descent on actions, in single precision: what a miss costs, and the optimiser."""

from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import NDArray

from skillclone.arrays import Array, Indices
from skillclone.controllers.schema import Actuator

Singles = NDArray[np.float32]

_BATCH = 256
_SCORE_WEIGHT = 0.3  # of the log loss, against a squared error in units of spread


class Outputs:
    """What a learner gives: each continuous action in units of its spread, and level scores.

    Attributes:
        spans: For each actuator, its outputs.
        centre, spread: Of each output's target; 0 and 1 for a score.
    """

    def __init__(self, actuators: Sequence[Actuator], actions: Array) -> None:
        self.actuators = tuple(actuators)
        widths = [len(each.levels) or 1 for each in actuators]
        ends = np.cumsum(widths).tolist()
        self.spans = [slice(end - width, end) for end, width in zip(ends, widths, strict=True)]
        smooth = np.array([not each.levels for each in actuators])
        spread = np.where(smooth & (np.ptp(actions, axis=0) > 0), actions.std(axis=0), 1)
        self.centre = np.repeat(actions.mean(axis=0) * smooth, widths)
        self.spread = np.repeat(spread, widths)

    def bounds(self, actions: Array) -> Singles:
        """(2, output, row): the least and the most that each output should be.

        An action at its limit only says "at least this far". A level's score wants 1 or 0.
        """
        lows, highs = list[Array](), list[Array]()
        for actuator, values in zip(self.actuators, actions.T, strict=True):
            if actuator.levels:
                chosen = [values == level for level in actuator.levels]
                lows, highs = lows + chosen, highs + chosen
            else:
                low, high = saturation(actuator)
                lows.append(np.where(values <= low, -np.inf, np.minimum(values, actuator.high)))
                highs.append(np.where(values >= high, np.inf, np.maximum(values, actuator.low)))
        scaled = (np.array([lows, highs]) - self.centre[:, None]) / self.spread[:, None]
        return scaled.astype(np.float32)

    def actions(self, outputs: Singles) -> Array:
        """From (output, row) to (row, action)."""
        natural = outputs * self.spread[:, None] + self.centre[:, None]
        return np.column_stack(
            [
                np.array(each.levels)[natural[span].argmax(axis=0)]
                if each.levels
                else natural[span.start].clip(each.low, each.high)
                for each, span in zip(self.actuators, self.spans, strict=True)
            ]
        )

    def loss(self, outputs: Singles, bounds: Singles) -> tuple[Singles, Singles]:
        """For outputs (..., output, row): the loss (..., row), and its slope in each output."""
        slopes = outputs - np.minimum(np.maximum(outputs, bounds[0]), bounds[1])
        losses = 0.5 * slopes * slopes
        for actuator, span in zip(self.actuators, self.spans, strict=True):
            if actuator.levels:
                scores = outputs[..., span, :] - outputs[..., span, :].max(axis=-2, keepdims=True)
                scores -= np.log(np.exp(scores).sum(axis=-2, keepdims=True))
                losses[..., span, :] = -_SCORE_WEIGHT * bounds[0, span] * scores
                slopes[..., span, :] = _SCORE_WEIGHT * (np.exp(scores) - bounds[0, span])
        return losses.sum(axis=-2), slopes


def saturation(actuator: Actuator) -> tuple[float, float]:
    """The values at which an action only says "at least this far"."""
    ends = (
        (actuator.levels[0], actuator.levels[-1])
        if actuator.levels
        else (actuator.low, actuator.high)
    )
    margin = 1e-6 * (ends[1] - ends[0])  # logs round their limits
    return ends[0] + margin, ends[1] - margin


def descend(
    parameters: Sequence[Singles],
    gradients: Callable[[Indices, float], Sequence[Singles]],
    weights: Array,
    *,
    rates: Sequence[float],
    steps: int,
    rng: np.random.Generator,
) -> None:
    """Move `parameters` in place by Adam (Kingma and Ba), at `rates` that fall to zero.

    `gradients` takes a batch of rows, drawn by their `weights`, and the share of steps done.
    """
    means = [np.zeros_like(each) for each in parameters]
    squares = [np.zeros_like(each) for each in parameters]
    pool = rng.choice(
        len(weights), min(steps * _BATCH, 4 * len(weights)), p=weights / weights.sum()
    )
    for step in range(steps):
        done, rows = step / steps, pool[rng.integers(len(pool), size=_BATCH)]
        pace = min(1.0, 2 * (1 - done), (step + 1) / 20) * (1 - 0.99 ** (step + 1)) ** 0.5
        for at, gradient in enumerate(gradients(rows, done)):
            means[at] += 0.1 * (gradient - means[at])
            squares[at] += 0.01 * (gradient * gradient - squares[at])
            parameters[at][...] -= pace * rates[at] * means[at] / (np.sqrt(squares[at]) + 1e-8)
