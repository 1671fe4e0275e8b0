import numpy as np
import pytest

from skillclone.controllers.steps import Signal
from skillclone.expr.nodes import Parameter, call
from skillclone.expr.parsing import parse
from skillclone.problem.parameters import parameters_in, settled
from skillclone.tuning.cma import CmaEs


def test_the_search_follows_a_narrow_valley_and_keeps_within_bounds():
    parameters = [Parameter(0, 1), Parameter(0, 1), Parameter(1, 0.5, low=0.1, high=2)]
    search = CmaEs(parameters, 16, np.random.default_rng(0))
    for _ in range(80):
        a, b, c = search.values(search.sample()).T
        assert c.min() >= 0.1
        search.update(100 * (a - b) ** 2 + (a + b - 6) ** 2 + (c - 5) ** 2)
    assert search.values(search.centre) == pytest.approx([3, 3, 2], abs=0.01)


def test_equal_parameters_stay_apart():
    first, second = Parameter(1.0), Parameter(1.0)
    assert parameters_in([Signal("u", call("add", first, second, first))]) == [first, second]


def test_idle_parameters_take_their_signals_with_them():
    most, cap = Parameter(1.0, idle=0.0), Parameter(2.0, idle=np.inf)
    steps = [
        Signal("trim", call("clip", parse("previous(trim) + e"), call("neg", most), most)),
        Signal("gap", call("clip", parse("e + trim"), call("neg", cap), cap)),
        Signal("u", parse("3*gap")),
    ]
    assert settled(steps, ["u"], {most: 0.0, cap: np.inf}) == (Signal("u", parse("3*e")),)
    assert settled(steps, ["u"], {most: 0.0})[0] == Signal("gap", parse("clip(e, -2, 2)"))
