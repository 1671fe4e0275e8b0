"""A law as an equation: a few products of features (after GoldHorn)."""

import numpy as np

from skillclone.arrays import Array
from skillclone.expr.nodes import call
from skillclone.expr.numbers import significant
from skillclone.fitting.examples import Examples
from skillclone.fitting.linear import fit_linear
from skillclone.fitting.products import Factor, Library
from skillclone.models.formulas import Linear

_MOST_ROWS = 4000


def fit_equation(
    examples: Examples,
    target: Array,
    *,
    limits: tuple[float, float] = (-np.inf, np.inf),
    most_terms: int = 6,
) -> Linear:
    """`limits` are as in `fit_linear`."""
    if not examples.features:
        return fit_linear(examples, target)
    factors = []
    for feature, values in zip(examples.features, examples.values.T, strict=True):
        factors.append(Factor(feature, values))
        if values.min() < 0 < values.max():
            edge = significant(0.3 * values.std(), 1)
            family = f"shape {len(factors)}"
            shaped = {
                call("abs", feature): np.abs(values),
                call("clip", feature, -edge, edge): np.clip(values, -edge, edge),
            }
            factors += [Factor(*each, 0.7, family, low_power=True) for each in shaped.items()]
    stride = -(-len(examples) // _MOST_ROWS)
    root = np.sqrt(examples.weights[::stride])
    sample = Library(
        [Factor(f.expr, f.values[::stride], f.oddness, f.family, f.low_power) for f in factors]
    )
    wanted = target[::stride] * root
    chosen = sample.select(
        wanted, lambda t: sample.columns(t) * root[:, None], (0.02, 0.04), most_terms, 1e-8
    )
    library, terms = Library(factors), [term for term in chosen if term]
    features = tuple(map(library.expr, terms))
    products = Examples(features, library.columns(terms), examples.weights, examples.episodes)
    return fit_linear(products, target, limits=limits)
