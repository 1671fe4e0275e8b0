"""A small neural network: a smooth guess at what the operator would do near the logged states."""

from collections.abc import Callable, Sequence
from itertools import pairwise

import numpy as np

from skillclone.arrays import Array, Indices
from skillclone.controllers.schema import Actuator
from skillclone.fitting.descent import Outputs, Singles, descend
from skillclone.fitting.examples import Examples

_HIDDEN = (64, 64)
_STEPS = 4_000
_RATE = 0.005
_DECAY = 0.01  # of the weights, against the loss of a whole batch


def fit_network(
    examples: Examples,
    actions: Array,
    actuators: Sequence[Actuator],
    *,
    effort: float = 1.0,
    rng: np.random.Generator,
) -> Callable[[Array], Array]:
    """A function from (row, feature) to (row, action), by way of layers of tanh units."""
    outputs = Outputs(actuators, actions)
    spread = np.where(np.ptp(examples.values, axis=0) > 0, examples.spread, np.inf)
    widths = (len(spread), *_HIDDEN, len(outputs.centre))
    matrices = [rng.normal(0, 0.5 / n**0.5, (m, n)).astype(np.float32) for n, m in pairwise(widths)]
    offsets = [np.zeros((width, 1), np.float32) for width in widths[1:]]

    def standardised(values: Array) -> Singles:
        return ((values - examples.centre) / spread).astype(np.float32)

    def layers(rows: Singles) -> list[Singles]:
        values = [rows.T]
        for matrix, offset in zip(matrices[:-1], offsets, strict=False):
            values.append(np.tanh(matrix @ values[-1] + offset))
        return [*values, matrices[-1] @ values[-1] + offsets[-1]]

    inputs, bounds = standardised(examples.values), outputs.bounds(actions)

    def gradients(rows: Indices, done: float) -> list[Singles]:
        *values, answers = layers(inputs[rows])
        slopes = outputs.loss(answers, bounds.take(rows, axis=2))[1]
        found = []
        for at in reversed(range(len(matrices))):
            found += [slopes @ values[at].T + _DECAY * matrices[at], slopes.sum(1, keepdims=True)]
            if at:
                slopes = matrices[at].T @ slopes * (1 - values[at] ** 2)
        return found

    parameters = [each for pair in zip(matrices[::-1], offsets[::-1], strict=True) for each in pair]
    rates, steps = [_RATE] * len(parameters), round(effort * _STEPS)
    descend(parameters, gradients, examples.weights, rates=rates, steps=steps, rng=rng)
    return lambda values: outputs.actions(layers(standardised(values))[-1])
