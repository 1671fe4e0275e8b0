"""Source text gives back the controller that it was printed from, and a verdict ends at an edit."""

import json
import re
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest
from example_controllers import (
    awkward_controller,
    by_hand,
    crane_controller,
    random_controller,
    staged_controller,
)
from msgspec.structs import replace

from skillclone import ControllerError, InputError, OutputError, load, to_source
from skillclone.controllers.schema import Actuator, Sensor
from skillclone.controllers.specification import Specification
from skillclone.controllers.steps import Law, Signal
from skillclone.controllers.verdict import Contender, Estimate, Figure, Verdict
from skillclone.expr.parsing import parse
from skillclone.models.formulas import Linear, Term
from skillclone.models.trees import Leaf

RELEASED = sorted((Path(__file__).parent / "released").glob("?-*.json"))
TRUSTED = Verdict(
    "trustworthy",
    ("It works.",),
    (Contender("A", 1),),
    ("Two logs.",),
    (Figure("peak", "u", Estimate(1.0, None, None, 1), None),),
)
SKELETON = """acting every 0.1 s
reads x, v
sets u within -5 to 5
sets gear to one of 'low', 'high'
e = x - 1
if e > 0:
  u = -2*e - v
else:
  u = 0
gear = 'low'
"""


def loop():
    terms = (Term(1.0, parse("previous(u)")), Term(-2.5, parse("change(x)")), Term(-0.25, "x"))
    return replace(
        by_hand("u = 0", {"x": (0.0, 9.0)}, [Actuator("u", -7.0, 7.0, unit="%")], 0.5),
        steps=(Law(("u",), Leaf((Linear(terms),), 40, (0.1,)), "PI law on x: Kp = 2.5, Ki = 0.5"),),
        goals=(("x", 0.0),),
        periods=(("x", 360.0),),
        specification=Specification((parse("abs(x) < 8"),), (("x", 0.125),), parse("x > 8.5")),
        verdict=TRUSTED,
    )


def wide():
    names = [f"reading_number_{at}" for at in range(400)]
    law = Law(("u",), Leaf((Linear(tuple(Term(-0.0123456, name) for name in names), 0.5),)))
    return replace(loop(), sensors=tuple(Sensor(n, -1.0, 1.0) for n in names), steps=(law,))


@pytest.fixture
def opened(tmp_path):
    def opened(text, encoding="utf-8"):
        (tmp_path / "edited.txt").write_bytes(text.encode(encoding))
        return load(tmp_path / "edited.txt")

    return opened


def actions_of(controller):
    run, actions = controller.start(), []
    low, high = np.array([(each.low, each.high) for each in controller.sensors]).T
    for readings in np.random.default_rng(0).uniform(low, high, (40, len(low))):
        with suppress(InputError):  # the rules may have no finite value there
            actions.append(run.act(readings).tolist())
    return actions


@pytest.mark.parametrize(
    "make",
    [crane_controller, staged_controller, awkward_controller, loop, wide, *range(8), *RELEASED],
    ids=lambda each: getattr(each, "__name__", getattr(each, "name", each)),
)
def test_the_text_gives_the_same_controller(make, opened):
    controller = (
        make() if callable(make) else load(make) if make in RELEASED else random_controller(make)
    )
    text = to_source(controller)
    assert opened(text) == controller
    bare = opened(text.partition("\nrecord:")[0])
    assert bare.verdict.trust == "unchecked"
    assert actions_of(bare) == actions_of(controller) != []
    fields = ("sensors", "actuators", "goals", "columns", "angles", "periods", "specification")
    assert [getattr(bare, f) for f in fields] == [getattr(controller, f) for f in fields]


@pytest.mark.parametrize("seed", [0, 1, 2, 3, 68, 79])
def test_a_law_may_weigh_any_expression(seed, opened):
    plain = random_controller(seed)
    features = [step.expr for step in plain.steps if step.targets[0].startswith("raw_")]
    weights = np.random.default_rng(seed).choice([1, -1, -2.5e-7, 0.3], (len(features), 2)).tolist()
    laws = tuple(
        Law((f"u{at}",), Leaf((Linear((Term(a, feature), Term(b, feature)), -a),)))
        for at, (feature, (a, b)) in enumerate(zip(features, weights, strict=True))
    )
    shown = tuple(
        Signal(f"s{at}", parse(f"where(u{at} == u{at}, u{at}, 7)")) for at in range(len(laws))
    )
    actuators = (*plain.actuators, *(Actuator(each.name, -1e9, 1e9) for each in shown))
    controller = replace(plain, steps=plain.steps + laws + shown, actuators=actuators)
    edited = opened(to_source(controller).replace("every 1", "every 2"))
    assert actions_of(edited) == actions_of(controller) != []


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "windows-1252"])
def test_comments_blanks_and_windows_editors_make_no_edit(opened, encoding):
    lines = to_source(loop()).replace("*", " * ").replace("2.5 *", "2.50 *").splitlines()
    text = "# Zoë's copy\r\n" + "".join(f"\t{line.strip()}  # it's ok\r\n\r\n" for line in lines)
    assert opened(text, encoding) == loop()


def assert_has_no_verdict(controller):
    verdict = controller.verdict
    assert (verdict.trust, verdict.figures, verdict.contenders) == ("unchecked", (), ())
    assert "check" in verdict.reasons[0]
    assert "Kp" not in controller.describe()
    assert np.isfinite(controller.start().act([1.0])).all()


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("- 2.5*", "+ 2.5*"),
        ("every 0.5", "every 1"),
        ("-7 to 7", "-7 to 70"),
        ("starting at 0", "starting at 1"),
        ("goal x = 0", "goal x = 1"),
        ("= 0.125", "= 0.01"),
        ("< 8", "< 2"),
        ("= 360", "= 400"),
        ("record: ", "record: A"),
    ],
)
def test_a_verdict_ends_at_an_edit_of_the_text(opened, old, new):
    assert_has_no_verdict(opened(to_source(loop()).replace(old, new)))


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("-2.5", "2.5"),
        ('"sample_time": 0.5', '"sample_time": 5'),
        ('"high": 7.0', '"high": 70'),
        ("0.125", "0.01"),
        ('"digest"', '"forgotten"'),
    ],
)
def test_a_verdict_ends_at_an_edit_of_the_json(tmp_path, old, new):
    loop().save(path := tmp_path / "loop.json")
    path.write_text(path.read_text().replace(old, new))
    assert_has_no_verdict(load(path))
    load(path).save(path)
    assert_has_no_verdict(load(path))


def test_json_may_be_laid_out_afresh(tmp_path):
    loop().save(path := tmp_path / "loop.json")
    path.write_text(json.dumps(json.loads(path.read_text()), sort_keys=True), encoding="utf-16")
    assert load(path) == loop()


def test_an_edit_is_what_runs(opened):
    edited = opened(to_source(loop()).replace("- 0.25*x", "+ 3*x"))
    assert edited.start().act({"x": 2}) == {"u": 6}


def test_stages_can_be_written_from_scratch(opened):
    run = opened("""acting every 1
        reads level
        sets pump within 0 to 9
        stage 1:
          pump = 5
          go to 2 if level > 3
        stage 2:
          pump = clock
          go to 1 if waited >= 2""").start()
    steps = [(run.act([level])[0], run.stage) for level in (0, 4, 0, 0)]
    assert steps == [(5, 1), (1, 2), (2, 2), (5, 1)]


@pytest.mark.parametrize(
    ("old", "new", "line", "cause"),
    [
        ("acting", "actng", 1, "acting every"),
        ("0.1", "0", 1, "above 0"),
        ("x, v", "x, x", 2, "already"),
        ("-5 to 5", "5 to -5", 3, "wrong way round"),
        ("within", "between", 3, "Write it as in"),
        ("gear = 'low'", "", 4, "No rule gives 'gear'"),
        ("x - 1", "x - u", 5, "'u' is read before"),
        ("x - 1", "__import__('os')", 5, "no function"),
        ("e > 0:", "e > 0", 6, "Expected a rule"),
        ("- v", "- speed", 7, "no column 'speed'"),
        ("-2*e", "-2*(e", 7, "never closed"),
        pytest.param("-2*e", "\\'" * 20_000, 7, "characters at most", id="unclosed quotes"),
        ("else:\n  u = 0", "if v > 0:", 8, "'else:'"),
        ("u = 0", "w = 0", 9, "Every branch"),
        ("= 'low'", "= 'top'", 10, "no word 'top'"),
        ("gear = 'low'", "gear = 0\ne = 2", 11, "twice"),
        ("gear = 'low'", "stage 1:\ngear = 0\ngo to 3 if x > 0", 12, "no stage 3"),
    ],
)
def test_a_mistake_gets_its_line_and_cause(opened, old, new, line, cause):
    with pytest.raises(ControllerError, match=rf"line {line}\b.*{re.escape(cause)}"):
        opened(SKELETON.replace(old, new))


def test_text_past_the_limit_is_refused(opened):
    with pytest.raises(ControllerError, match="too long"):
        opened(SKELETON + "\n" * 3_000_000)


def test_any_slip_of_the_keys_is_refused_or_usable(opened):
    chance, refused = np.random.default_rng(0), 0
    texts = [SKELETON, to_source(staged_controller()).partition("\nrecord:")[0]]
    for _ in range(400):
        text = texts[chance.integers(2)]
        at, slip = chance.integers(len(text)), chance.choice([*"`'\"#:=,()[]-\n\\ 0e\0", ""])
        try:
            assert opened(text[:at] + slip + text[at + chance.integers(9) :]).describe()
        except ControllerError as error:
            refused += bool(re.search(r"line \d", str(error)))
    assert refused > 200


@pytest.mark.parametrize(("name", "encoding"), [("mine.txt", "utf-8"), ("mine.json", "utf-16")])
def test_saving_never_replaces_source_text(tmp_path, name, encoding):
    (path := tmp_path / name).write_text(SKELETON, encoding=encoding)
    with pytest.raises(OutputError, match="source text"):
        load(path).save(path)
    assert path.read_text(encoding=encoding) == SKELETON
