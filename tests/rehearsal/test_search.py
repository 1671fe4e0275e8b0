import numpy as np
import pytest

from skillclone.controllers.steps import Signal
from skillclone.expr.nodes import Knob, call
from skillclone.expr.parsing import parse
from skillclone.rehearsal.knobs import knobs_in, settled
from skillclone.rehearsal.search import Search


def test_the_search_follows_a_narrow_valley_and_keeps_within_bounds():
    knobs = [Knob(0, 1), Knob(0, 1), Knob(1, 0.5, low=0.1, high=2)]
    search = Search(knobs, 16, np.random.default_rng(0))
    for _ in range(80):
        a, b, c = search.values(search.sample()).T
        assert c.min() >= 0.1
        search.update(100 * (a - b) ** 2 + (a + b - 6) ** 2 + (c - 5) ** 2)
    assert search.values(search.centre) == pytest.approx([3, 3, 2], abs=0.01)


def test_equal_knobs_stay_apart():
    first, second = Knob(1.0), Knob(1.0)
    assert knobs_in([Signal("u", call("add", first, second, first))]) == [first, second]


def test_idle_knobs_take_their_signals_with_them():
    most, cap = Knob(1.0, idle=0.0), Knob(2.0, idle=np.inf)
    steps = [
        Signal("trim", call("clip", parse("previous(trim) + e"), call("neg", most), most)),
        Signal("gap", call("clip", parse("e + trim"), call("neg", cap), cap)),
        Signal("u", parse("3*gap")),
    ]
    assert settled(steps, ["u"], {most: 0.0, cap: np.inf}) == (Signal("u", parse("3*e")),)
    assert settled(steps, ["u"], {most: 0.0})[0] == Signal("gap", parse("clip(e, -2, 2)"))
