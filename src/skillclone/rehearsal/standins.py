"""What a column reads in rehearsal when it is no part of the plant model."""

import numpy as np

from skillclone.expr.nodes import Call, Expr, call
from skillclone.fitting.examples import Examples
from skillclone.fitting.linear import fit_linear
from skillclone.problem.study import Study
from skillclone.program.tables import evaluate

_ECHO_ERROR = 0.1  # of a column's variance
_PRICE_OF_A_TERM = 0.1


def stand_in(study: Study, name: str) -> Expr:
    """A mode is off. A column that follows the states still does, and any other holds its mean."""
    if name in study.modes:
        return 0.0
    logs, variables = study.logs, study.problem.variables
    for angle in (each for each in study.conversions if each.name in variables):
        match angle.expr:
            case Call("atan2", (sine, cosine)) if name in (sine, cosine):
                return call("sin" if name == sine else "cos", angle.name)
            case Call("div", (column, radian)) if column == name:
                return call("mul", angle.name, radian)
    names = tuple(n for n in (*logs.states, *logs.goal_columns) if n not in study.modes)
    examples = Examples(names, logs.columns(names), np.ones(len(logs)), logs.episode_of_row)
    values = logs.table[name]
    line = fit_linear(examples, values, price=_PRICE_OF_A_TERM).expr()
    follows = np.var(values - evaluate([line], logs.table)[:, 0]) < _ECHO_ERROR * values.var()
    return line if follows else float(values.mean())
