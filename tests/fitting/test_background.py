import numpy as np
import pytest
from paper_logs import examples_of, pendulum_logs

from skillclone.controllers.schema import Actuator
from skillclone.controllers.steps import Law, needed_steps
from skillclone.errors import SkillcloneError
from skillclone.expr.printing import format_expr
from skillclone.fitting.background.literals import Variable, typed_variables
from skillclone.fitting.background.predicates import read_predicates
from skillclone.fitting.background.widening import widen
from skillclone.fitting.trees.fitting import fit_tree
from skillclone.logs.demonstrations import Demonstrations

VARIABLES = [Variable("x", "x"), Variable("v", "v"), Variable("g", "x")]
TABLE = dict(zip("xvg", np.random.default_rng(0).uniform(-3, 3, (3, 400)), strict=True))


def added(sources, variables=VARIABLES, table=TABLE, **options):
    widened = widen(read_predicates(sources, table), variables, table, **options)
    definitions = {step.name: step.expr for step in widened.steps}
    return [
        format_expr(definitions.get(each, each)) for each in widened.features[: -len(variables)]
    ]


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("leq", ["x <= g"]),
        ("diff", ["x - g"]),
        ("sum", ["x + g"]),
        ("product", ["x*v", "x*g", "v*g"]),
        ("near(A, B) = abs(A - B) < 0.5", ["abs(x - g) < 0.5"]),
        ("lead(A: g, B: v) = A + B", ["x + v", "g + v"]),
        ("gap(A: v) = A - x", ["v - x"]),
        ("root(A) = sqrt(A)", []),
        ("same(A) = -A", []),
        ("always(A) = A < 100", []),
    ],
)
def test_predicates_apply_by_type_and_leave_out_the_useless(source, expected):
    assert added([source]) == expected


def test_deeper_literals_use_new_variables_and_drop_copies_up_to_rounding():
    assert added(["diff"], depth=2) == ["x - g", "g - diff_x_g"]
    assert "x <= diff_x_g" in added(["diff", "leq"], depth=2)


def test_a_difference_from_a_goal_that_was_always_zero_stays():
    assert added(["diff"], table=TABLE | {"g": np.zeros(400)}) == ["x - g"]


@pytest.mark.parametrize("source", ["diff", "turn(A: angle, B: angle) = wrap(A - B)"])
def test_differences_of_angles_wrap_once(source):
    angles = [Variable("x", "x", angle=True), Variable("g", "x", angle=True)]
    assert added([source], angles) == ["wrap(x - g)"]


def test_memory_starts_afresh_in_each_stretch_and_names_are_fresh():
    predicates = read_predicates(["rate(A: v) = change(A)"])
    widened = widen(predicates, VARIABLES, TABLE, edges=np.array([0, 200, 400]), taken=["rate_v"])
    assert np.flatnonzero(widened.table["rate_v_2"] == 0).tolist() == [0, 200]


def test_states_share_a_type_with_their_goal_and_with_states_of_their_unit():
    logs = Demonstrations(
        table={},
        edges=np.array([0, 0]),
        episodes=np.array([0]),
        states=("a", "b", "c", "d", "e"),
        goals={"a": "g", "b": "g", "c": 1.0},
        actuators=(Actuator("u", 0, 1),),
        angles=("a", "b"),
        units={"d": "m", "e": "m"},
    )
    variables = typed_variables(logs)
    assert [each.type for each in variables] == ["a", "a", "c", "m", "m", "a"]
    assert variables[-1] == Variable("g", "a", angle=True)
    assert [each.name for each in typed_variables(logs, goals=False)] == list("abcde")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_file_holds_one_predicate_on_each_line(tmp_path, encoding):
    path = tmp_path / "known.txt"
    path.write_text("# mine\nleq\n\nhigh(A: `a #, (µ)`) = A > 1  # in µm\n", encoding)
    table = TABLE | {"a #, (µ)": TABLE["v"]}
    variables = [*VARIABLES, Variable("a #, (µ)", "µm")]
    assert added([str(path)], variables, table) == ["x <= g", "`a #, (µ)` > 1"]


def test_a_fault_in_a_file_names_its_line(tmp_path):
    (tmp_path / "known.txt").write_text("leq\nf(A) = A +\n")
    with pytest.raises(SkillcloneError, match="line 2"):
        read_predicates([tmp_path / "known.txt"])


@pytest.mark.parametrize(
    ("sources", "depth", "message"),
    [
        (["less"], 1, "Choose from: 'leq'"),
        (["x" * 5000], 1, "no predicate or file"),
        (["f(A, A) = A"], 1, "its own name"),
        (["f() = 1"], 1, "from 1 to 6"),
        (["f(A, B) = A"], 1, "does not use its parameter B"),
        (["f(A) = A + C"], 1, "no column 'C'"),
        (["f(A: mass) = A"], 1, "no type 'mass'"),
        (["f(A: v, B) = A - B"], 1, "No variables have the types"),
        (["diff", "diff(A) = A"], 1, "two ways"),
        (["diff"], 0, "depth must be"),
        (["product", "magnitude"], 3, "over 100 new features"),
        (["ratio", "f(A, B, C, D, E) = A*B*C*D*E"], 2, "over 5,000 ways"),
    ],
)
def test_bad_knowledge_is_refused(sources, depth, message):
    with pytest.raises(SkillcloneError, match=message):
        added(sources, depth=depth)


def test_a_tree_prefers_the_difference_and_only_used_steps_are_needed():
    table, episodes, force = pendulum_logs()
    variables = [Variable(name, "x" if name == "g" else name) for name in table]
    widened = widen(read_predicates(["diff", "sum"]), variables, table)
    examples = examples_of(widened.table, widened.features, episodes)
    law = Law(("force",), fit_tree(examples, force))
    assert format_expr(law.model.test) == "diff_x_g > 0.1"
    assert needed_steps([*widened.steps, law], ["force"]) == (widened.steps[0], law)
