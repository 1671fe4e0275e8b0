import json
import shutil
import subprocess

import numpy as np
import pytest

from skillclone.controllers.controller import Controller
from skillclone.controllers.schema import Actuator, Sensor
from skillclone.controllers.steps import Law, Signal
from skillclone.errors import InputError
from skillclone.exporting.prolog import to_prolog
from skillclone.expr.nodes import call
from skillclone.expr.parsing import parse
from skillclone.models.formulas import Choice, Linear, Term
from skillclone.models.rules import Rule, RuleList
from skillclone.models.trees import Leaf, Split

pytestmark = pytest.mark.skipif(not shutil.which("swipl"), reason="needs SWI-Prolog")

FORCE = Actuator("u", -4, 4, start=0.5)
GEAR = Actuator("u", -1, 2.5, levels=(-1, 0, 2.5))
PUSH = Actuator("u", 0, 2, levels=(0, 1, 2), labels=("left", "it's\\ off\n", "très"))


def controller(steps, actuators=(FORCE,), inputs="xv"):
    sensors = tuple(Sensor(name, -3, 3) for name in inputs)
    return Controller(
        method="direct",
        sample_time=0.1,
        sensors=sensors,
        actuators=tuple(actuators),
        steps=tuple(steps),
    )


def linear(*terms, intercept=0.0):
    return Linear(tuple(Term(value, parse(text)) for value, text in terms), intercept)


def prolog_actions(controller, readings, folder):
    """The actions for each row, or None where the query fails. Nothing may be warned of."""
    (folder / "controller.pl").write_text(to_prolog(controller), "ascii")
    first, memory = (
        ("initial_memory(M)", "[M, N]") if controller.program.memory else ("M = none", "[]")
    )
    (folder / "driver.pl").write_text(
        f"""
        main :- {first}, foldl(step, {readings}, M, _).
        step(Inputs, M, N) :-
            actions(Names), same_length(Names, Actions), append([Inputs, Actions, {memory}], All),
            Goal =.. [controller|All], findall(Actions-N, Goal, Answers),
            ( Answers = [Actions-N] -> maplist(plain, Actions, Plain)
            ; Answers = [], N = M, Plain = null ),
            print(Plain), nl.
        plain(Value, Plain) :- atom(Value) -> atom_codes(Value, Plain) ; Plain = Value.
    """
    )
    command = [
        "swipl",
        "-q",
        "-f",
        "none",
        "-g",
        "main",
        "-t",
        "halt",
        "controller.pl",
        "driver.pl",
    ]
    result = subprocess.run(command, cwd=folder, capture_output=True, text=True, timeout=30)
    assert (result.stderr, result.returncode) == ("", 0)
    return [
        row and ["".join(map(chr, each)) if isinstance(each, list) else each for each in row]
        for row in map(json.loads, result.stdout.splitlines())
    ]


def check(controller, folder):
    rng, width = np.random.default_rng(0), len(controller.inputs)
    readings = (
        rng.uniform(-3, 3, (150, width)).tolist() + rng.integers(-2, 3, (150, width)).tolist()
    )
    run = controller.start()
    for row, actions in zip(readings, prolog_actions(controller, readings, folder), strict=True):
        try:
            expected = pytest.approx(
                list(run.act(dict(zip(controller.inputs, row, strict=True))).values()), abs=1e-12
            )
        except InputError:
            expected = None
        assert actions == expected, row


@pytest.mark.parametrize(
    "text",
    [
        "1e-7*x - -2*v*-3 + -(x - v)/4 - (-x)**2",
        "sin(x) + cos(v)*tan(x/4) - tanh(v) + atan2(x, v) + sign(x)*abs(v)",
        "wrap(3*x) + clip(x, -1, 1) + clip(x, v, 1) + min(x, v) - max(x, -1)",
        "(x > 0 and v <= 1) + 2*(x == v or not v) - (not (x != 1 or v >= 0 and x < 2))",
        "where(x > 1, where(v, 1, 2), where(v < 0, x, 3))",
        "x/v",
        "x**v + 2**x",
        "log(x)",
        "where(x > 0, sqrt(x), exp(400*v))",
        "min(1, sqrt(x)) + max(v, log(x))",
        "previous(u)*0.5 + change(x) + smooth(x*v, 0.3) - delayed(v, 3)",
        "smooth(sqrt(x), 0.5)",
        "1.5",
    ],
)
def test_every_operator_agrees(text, tmp_path):
    check(controller([Signal("u", parse(text))]), tmp_path)


TREE = Split(
    parse("x > 1"),
    Leaf((linear((2.0, "wrap(x - v)")), linear(intercept=1.0))),
    Split(
        parse("x > change(v)"),
        Leaf((linear((-3.0, "v"), intercept=0.25), linear((0.5, "previous(u)")))),
        Leaf((linear(), linear((1.0, "x > v")))),
    ),
)


@pytest.mark.parametrize("actuator", [FORCE, GEAR, PUSH], ids=["range", "numbers", "words"])
def test_a_tree_agrees_within_the_limits_of_any_actuator(actuator, tmp_path):
    check(controller([Law(("u", "w"), TREE)], [actuator, Actuator("w", -9, 9)]), tmp_path)


def test_a_test_on_an_undefined_value_fails_as_it_does_in_the_library(tmp_path):
    tree = Split(
        parse("sqrt(x) > 1"),
        Leaf((linear(intercept=1.0),)),
        Leaf(
            (
                linear(
                    (1.0, "v"),
                ),
            )
        ),
    )
    check(controller([Law(("u",), tree)]), tmp_path)


@pytest.mark.parametrize("ordered", [True, False])
@pytest.mark.parametrize("actuator", [FORCE, PUSH], ids=["range", "words"])
def test_rules_agree_and_have_a_clause_each(ordered, actuator, tmp_path):
    rules = (
        Rule((parse("x > 0 or v > 1"), parse("previous(u) < 2")), 0.0, (5, 1, 0)),
        Rule((parse("v > 0"),), 2.0, (0, 1, 5)),
        Rule((parse("not near"), parse("x > 1")), 1.0, (0, 4, 0)),
    )
    law = Law(("u",), RuleList((0.0, 1.0, 2.0), rules, 1.0, ordered))
    built = controller([Signal("near", parse("abs(x - v) < 1")), law], [actuator])
    check(built, tmp_path)
    assert to_prolog(built).count("\nu_law(" if ordered else "\nu_law_rule(") == 3 + ordered


@pytest.mark.parametrize("actuator", [GEAR, PUSH], ids=["numbers", "words"])
def test_a_choice_takes_the_first_of_equal_scores(actuator, tmp_path):
    choice = Choice(actuator.levels, (linear((1.0, "x")), linear(), linear((1.0, "v"))))
    check(controller([Law(("u",), Leaf((choice,)))], [actuator]), tmp_path)


def test_any_name_stays_text(tmp_path):
    inputs = ["x", "X", "_", "2 θ", "a').\n:- halt(3).\n%", "unread", "Next_memory"]
    target = "write"
    total = call("add", *inputs[:5], call("previous", inputs[-1]))
    law = Law((target, "'"), Leaf((Linear((Term(0.1, total),)),) * 2), note="\n:- halt(4).")
    check(controller([law], [Actuator(target, -1, 1), Actuator("'", 0, 1)], inputs), tmp_path)
