import csv
import subprocess
import sys

from skillclone.controllers.controller import Controller
from skillclone.controllers.schema import Actuator, Sensor
from skillclone.controllers.steps import Law, Signal
from skillclone.exporting.prolog import to_prolog
from skillclone.exporting.table import RuleRow, to_csv, to_table
from skillclone.expr.parsing import parse
from skillclone.models.formulas import Choice, Linear, Term
from skillclone.models.rules import Rule, RuleList
from skillclone.models.trees import Leaf, Split

SLOPE = Linear((Term(-2.0, "d"),), 0.5)
TREE = Split(
    parse("d > 2"),
    Leaf((Linear(intercept=1.0),), 10, (0.0,)),
    Split(
        parse("d > 1"), Leaf((Choice((0.0, 3.0), (SLOPE, Linear())),)), Leaf((SLOPE,), 30, (0.25,))
    ),
)
RULES = RuleList((0.0, 1.0), (Rule((parse("x > 0 or d > 0"), "x"), 1.0, (1, 3)),), 0.0)
CONTROLLER = Controller(
    method="direct",
    sample_time=1.0,
    sensors=(Sensor("x", 0, 1),),
    actuators=(
        Actuator("u", 0, 3),
        Actuator("=cmd", 0, 1, levels=(0, 1), labels=(" @a\x1b", "-b")),
    ),
    steps=(Signal("d", parse("x - 1")), Law(("u",), TREE), Law(("=cmd",), RULES)),
)


def test_each_rule_is_a_row_with_merged_bounds():
    rows = to_table(CONTROLLER)
    assert [row.kind for row in rows] == [
        "signal",
        "leaf",
        "score",
        "score",
        "leaf",
        "ordered",
        "default",
    ]
    assert (rows[2].conditions, rows[3].level) == (("d <= 2", "d > 1"), 3)
    assert rows[4] == RuleRow(
        target="u", kind="leaf", rule=3, conditions=("d <= 1",), formula="-2*d + 0.5",
        support=30, error=0.25, intercept=0.5, coefficients={"d": -2.0},
    )  # fmt: skip
    assert (rows[5].level, rows[5].support, rows[5].error) == ("-b", 4, 0.25)


def test_csv_keeps_numbers_as_numbers_and_text_as_text():
    lines = to_csv(to_table(CONTROLLER)).splitlines()
    *_, leaf, rule, default = csv.DictReader(lines, quoting=csv.QUOTE_NONNUMERIC)
    assert (leaf["coefficient of d"], leaf["formula"]) == (-2.0, "u = -2*d + 0.5")
    assert (rule["target"], rule["level"], default["level"]) == ("'=cmd", "'-b", "' @a\\x1b")
    assert rule["conditions"] == "(x > 0 or d > 0) and x"


def test_show_prints_each_form_without_heavy_imports(tmp_path):
    CONTROLLER.save(tmp_path / "saved.json")
    forms = {
        "text": CONTROLLER.describe() + "\n",
        "prolog": to_prolog(CONTROLLER),
        "table": to_csv(to_table(CONTROLLER)),
    }
    for form, expected in forms.items():
        command = [sys.executable, "-X", "importtime", "-m", "skillclone", "show", "saved.json"]
        result = subprocess.run(
            [*command, "--as", form], cwd=tmp_path, capture_output=True, text=True
        )
        assert result.stdout == expected
        assert "numba" not in result.stderr
        assert "pandas" not in result.stderr
