"""Equations as sums of products, found by growing a library of terms around the useful ones."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import combinations_with_replacement
from math import comb

import numpy as np

from skillclone.arrays import Array
from skillclone.expr.nodes import Call, Expr, call, product
from skillclone.fitting.selection import select_columns

Monomial = tuple[int, ...]  # indices of its factors, ascending; () is the constant

_LIBRARY_SIZE = 700
_MOST_FACTORS = 3


@dataclass(frozen=True)
class Factor:
    """`oddness` is what using it costs, where 1 is the cost of being nonlinear at all.

    Factors of one `family` do not multiply each other. `low_power` ones appear once in a term.
    """

    expr: Expr
    values: Array
    oddness: float = 0.0
    family: str = ""
    low_power: bool = False


class Library:
    def __init__(self, factors: Sequence[Factor]) -> None:
        self.factors = list(factors)
        self._values = np.array([factor.values for factor in factors])

    def columns(self, terms: Sequence[Monomial]) -> Array:
        """(row, term)"""
        columns = np.ones((len(terms), self._values.shape[1]))
        for column, term in zip(columns, terms, strict=True):
            for factor in term:
                column *= self._values[factor]
        return columns.T

    def expr(self, term: Monomial) -> Expr:
        above: list[Expr] = []
        below: list[Expr] = []
        for index in dict.fromkeys(term):
            factor, power = self.factors[index].expr, term.count(index)
            if isinstance(factor, Call) and _is_reciprocal(factor):
                below += _power(factor.arguments[1], power)
            else:
                above += _power(factor, power)
        return call("div", product(above), product(below)) if below else product(above)

    def complexity(self, term: Monomial) -> float:
        return 0.7 * max(len(term) - 1, 0) + sum(self.factors[index].oddness for index in term)

    def select(
        self,
        target: Array,
        transform: Callable[[list[Monomial]], Array],
        prices: tuple[float, float],
        most: int,
        floor: float = 1e-5,
    ) -> list[Monomial]:
        """The terms that explain `target`, whose columns `transform` makes.

        A term's price is the first of `prices` plus the second times its complexity.
        """

        def search(terms: list[Monomial], starts: list[list[Monomial]]) -> list[Monomial]:
            costs = np.array([prices[0] + prices[1] * self.complexity(term) for term in terms])
            indices = [[terms.index(term) for term in start] for start in starts]
            chosen = select_columns(
                transform(terms), target, costs, most=most, floor=floor, starts=indices
            )
            return [terms[index] for index in chosen]

        singles = [(), *((index,) for index in range(len(self.factors)))]
        plain = [term for term in singles if self.complexity(term) < 0.5]
        first = search(self._complete(), [[], plain])
        grown = {tuple(sorted((*term, *single))) for term in first for single in singles}
        # One factor may scale a whole equation, as a length or an inertia does.
        scaled = [
            [tuple(sorted((*term, index))) for term in first]
            for index, factor in enumerate(self.factors)
            if _is_reciprocal(factor.expr)
        ]
        starts = [first, *([term for term in each if self._allowed(term)] for each in scaled)]
        grown |= {term[:at] + term[at + 1 :] for term in first for at in range(len(term))}
        wider = sorted(
            {*singles, *filter(self._allowed, grown)}, key=lambda term: (len(term), term)
        )
        return search(wider, starts)

    def _complete(self) -> list[Monomial]:
        """All single factors, and then as many products as fit: the plainest factors' first."""
        everything = range(len(self.factors))
        terms: list[Monomial] = [(), *((index,) for index in everything)]
        for degree, oddest in ((2, 0.5), (2, 1.0), (3, 0.5), (2, np.inf), (3, 1.0)):
            usable = [index for index in everything if self.factors[index].oddness <= oddest]
            if comb(len(usable) + degree - 1, degree) + len(terms) <= _LIBRARY_SIZE:
                products = filter(self._allowed, combinations_with_replacement(usable, degree))
                terms = list(dict.fromkeys([*terms, *products]))
        return terms

    def _allowed(self, term: Monomial) -> bool:
        factors = [self.factors[index] for index in set(term)]
        families = [factor.family for factor in factors if factor.family]
        repeats = any(self.factors[i].low_power and term.count(i) > 1 for i in term)
        return (
            len(term) <= _MOST_FACTORS + 1 and len(set(families)) == len(families) and not repeats
        )


def _is_reciprocal(expr: Expr) -> bool:
    return isinstance(expr, Call) and expr.operator == "div" and expr.arguments[0] == 1


def _power(base: Expr, power: int) -> list[Expr]:
    return [call("square", base)] if power == 2 else [base] * power
