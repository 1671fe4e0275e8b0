"""A machine as a controller: how it runs, prints and ships."""

import msgspec
import pytest
from compiling import needs_c
from staged_tasks import Fetch

import skillclone
from skillclone.controllers.controller import Controller
from skillclone.controllers.machine import Counters, Exit, Stage, find_machine, machine_steps
from skillclone.controllers.schema import Actuator, Sensor
from skillclone.controllers.steps import Signal
from skillclone.expr.parsing import parse
from skillclone.models.formulas import Linear, Term
from skillclone.models.trees import Leaf
from skillclone.program.builder import Names

STAGES = (
    Stage(Leaf((Linear((), 5.0),)), (Exit(parse("x > 1"), 2),), "Fill."),
    Stage(
        Leaf((Linear((Term(1.0, "clock"),)),)),
        (Exit(parse("waited >= 3"), 3), Exit(parse("x < 0"), 1)),
        "Ramp.",
    ),
    Stage(Leaf((Linear(),))),
)


def built(steps=None):
    names = Names(["x", "u"])
    return Controller(
        method="stages",
        sample_time=1.0,
        sensors=(Sensor("x", 0, 2),),
        actuators=(Actuator("u", 0, 9),),
        steps=steps or machine_steps(STAGES, ["u"], Counters.fresh(names), names),
    )


def test_it_takes_one_exit_in_a_step_and_tells_its_stage():
    run = built().start()
    assert run.stage == 1
    seen = [(run.act({"x": x})["u"], run.stage) for x in (2, -1, 0, 2, 2, 2, -1, -1)]
    assert seen == [(1, 2), (5, 1), (5, 1), (1, 2), (2, 2), (3, 2), (0, 3), (0, 3)]


def test_it_prints_as_numbered_stages():
    assert str(built()).splitlines()[-9:] == [
        "  stage 1:  # Fill.",
        "    u = 5",
        "    go to 2 if x > 1",
        "  stage 2:  # Ramp.",
        "    u = clock",
        "    go to 3 if waited >= 3",
        "    go to 1 if x < 0",
        "  stage 3:",
        "    u = 0",
    ]
    assert find_machine(built().steps).stages == STAGES


def test_steps_that_are_not_quite_a_machine_print_as_they_are():
    steps = tuple(
        msgspec.structs.replace(step, expr=parse("x")) if step.targets == ("after_3",) else step
        for step in built().steps
    )
    assert "  after_3 = x" in str(built(steps)).splitlines()
    assert built(steps).start().stage is None


def test_a_controller_without_stages_has_no_stage():
    assert built((Signal("u", "x"),)).start().stage is None


@pytest.fixture(scope="module")
def learned():
    frames = [Fetch(seed).run() for seed in range(6)]
    return skillclone.learn(
        frames, actions=list(Fetch.limits), limits=Fetch.limits, method="stages"
    )


def test_the_method_gives_a_controller_that_saves_and_opens(learned, tmp_path):
    learned.save(tmp_path / "fetch.json")
    opened = skillclone.load(tmp_path / "fetch.json")
    run = opened.start()
    assert str(opened) == str(learned)
    assert Fetch.miss(Fetch(100).run(run.act)) < 0.08
    assert run.stage == 3


@needs_c
def test_it_exports_as_verified_c(learned, tmp_path):
    skillclone.export(learned, "c", tmp_path)
    assert "Bring x to" in (tmp_path / "controller.c").read_text()
