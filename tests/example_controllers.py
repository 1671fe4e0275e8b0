"""Controllers built by hand, and at random."""

import numpy as np
from msgspec.structs import replace

from skillclone.controllers.controller import Controller
from skillclone.controllers.machine import Counters, Exit, Stage, machine_steps
from skillclone.controllers.schema import Actuator, Sensor
from skillclone.controllers.steps import Law, Signal
from skillclone.controllers.verdict import Verdict
from skillclone.expr.nodes import call, total
from skillclone.expr.operators import ARITY, CHAINS
from skillclone.expr.parsing import parse
from skillclone.models.formulas import Choice, Linear, Term
from skillclone.models.rules import Rule, RuleList
from skillclone.models.trees import Leaf, Split
from skillclone.program.builder import Names


def by_hand(rules, sensors, actuators, sample_time=1.0, **rest):
    """`rules` holds a `name = expression` on each line, and `sensors` a range for each name."""
    lines = [line.strip().split(" = ", 1) for line in rules.strip().splitlines()]
    return Controller(
        method="direct",
        sample_time=sample_time,
        sensors=tuple(Sensor(name, *span) for name, span in sensors.items()),
        actuators=tuple(actuators),
        steps=tuple(Signal(name, parse(text)) for name, text in lines),
        **rest,
    )


def crane_controller():
    """An indirect controller that corrects its model of the plant as it runs."""
    rules = """
        distance = position_goal - position
        rope_left = rope_goal - rope
        swing_seen = smooth(swing, 0.8)
        near = abs(distance) < 2 and abs(speed) < 0.5
        trim = clip(previous(trim) + where(near, 0.0005*distance, 0), -0.05, 0.05)
        cruise = where(distance > 15, 2.1, where(distance < -15, -2.1, 0.14*distance + trim))
        speed_wanted = cruise + 15*swing_seen + 0.5*swing_rate
        rope_speed_wanted = where(abs(rope_left) > 2.4, 0.6*sign(rope_left), 0.25*rope_left)
        speed_change = change(speed)/0.1
        rope_change = change(rope_speed)/0.1
        side_pull = previous(hoist_force)*sin(swing)
        speed_expected = 0.111*previous(drive_force) + 0.111*side_pull - 0.055*speed
        fall = 9.81*cos(swing) + rope*swing_rate**2
        rope_expected = fall - 0.0714*previous(hoist_force)
        speed_surprise = smooth(speed_change - speed_expected, 0.05)
        rope_surprise = smooth(rope_change - rope_expected, 0.1)
        speed_push = 0.9*(speed_wanted - speed) - speed_surprise
        rope_push = 1.5*(rope_speed_wanted - rope_speed) - rope_surprise
        hoist_force = (fall - rope_push)/0.0714
        drive_force = (speed_push + 0.055*speed)/0.111 - hoist_force*sin(swing)
    """
    sensors = {
        "position": (-3, 71), "speed": (-0.5, 2.5), "swing": (-0.1, 0.1), "swing_rate": (-0.1, 0.1),
        "rope": (17, 36), "rope_speed": (-1, 1), "position_goal": (50, 70), "rope_goal": (29, 35),
    }  # fmt: skip
    actuators = [Actuator("drive_force", -15, 15), Actuator("hoist_force", 70, 210, start=137.0)]
    goals = (("position", "position_goal"), ("rope", "rope_goal"))
    return by_hand(rules, sensors, actuators, 0.1, goals=goals, columns=tuple(sensors))


def random_controller(seed):
    """Uses every operator, and every kind of model and actuator."""
    chance = np.random.default_rng(seed)
    names = ["a", "b", "c"]

    def pick(options):
        return options[chance.integers(len(options))]

    def number():
        return pick([0.0, -0.0, 1.0, -1.0, 2.0, -3.0, 0.5, 800.0, round(chance.normal(), 3)])

    def expr(depth=2, operator=None):
        if not operator and (not depth or chance.random() < 0.3):
            return pick(names) if chance.random() < 0.75 else number()
        operator = operator or pick(list(ARITY))
        if operator == "delayed":
            return call(operator, pick(names), pick([1, 3]))
        if operator in ("previous", "change", "smooth"):
            return call(operator, pick(names), *[0.3] * (ARITY[operator] - 1))
        count = ARITY[operator] + (operator in CHAINS) * chance.integers(2)
        return call(operator, *(expr(depth - 1) for _ in range(count)))

    def linear():
        return Linear(tuple(Term(number(), pick(names)) for _ in range(2)), number())

    def test():
        return call(pick(["le", "gt"]), pick(names), round(chance.normal(), 4))

    def tree(depth):
        if depth:
            return Split(test(), tree(depth - 1), tree(chance.integers(depth)))
        return Leaf((linear(), Choice((0.0, 1.0, 2.0), (linear(), linear(), linear()))))

    def rule_list(ordered):
        counts = [tuple(chance.integers(9, size=2).tolist()) for _ in range(3)]
        rules = tuple(Rule((test(), test()), pick([3.0, 7.0]), each) for each in counts)
        return RuleList((3.0, 7.0), rules, 3.0, ordered)

    steps, actuators = [], []
    for operator in ARITY:
        # Each result is an action of its own, with NaN made visible rather than a fault.
        raw, shown = f"raw_{operator}", f"shown_{operator}"
        steps += [
            Signal(raw, expr(3, operator)),
            Signal(shown, parse(f"where({raw} == {raw}, {raw}, 77)")),
        ]
        actuators.append(Actuator(shown, -100, 100))
        names += [shown] * (chance.random() < 0.2)
    steps += [
        Law(("u", "gear"), tree(3), "a tree"),
        Law(("first",), rule_list(ordered=True)),
        Law(("voted",), rule_list(ordered=False)),
        Signal("total", parse("previous(total) + u + sqrt(a + 2)")),
    ]
    actuators += [
        Actuator("u", -5, 5),
        Actuator("gear", 0, 2, levels=(0.0, 1.0, 2.0), labels=("low", "high", "top")),
        Actuator("first", 3, 7, levels=(3.0, 7.0)),
        Actuator("voted", 3, 7, levels=(3.0, 7.0)),
        Actuator("total", -50, 50, start=1.5),
    ]
    sensors = tuple(Sensor(name, -2.0, 2.0) for name in "abc")
    return Controller(
        method="direct",
        sample_time=1.0,
        sensors=sensors,
        actuators=tuple(actuators),
        steps=tuple(steps),
    )


def awkward_controller():
    """Its names, units and notes would each break out of some language, if given the chance."""
    names = [
        "sample.rate", "if", "int", "a b", "a_b", "A_B", "θ", "theta", "x*/y", "/*", "<b>", "=1+1",
        "??/", "back\\", "line\nbreak", "y0", "NAN", "errno", "linux", "M_PI", "isfinite", "sin",
        "state", "inputs", "memory", "float", "controller_clip", "CONTROLLER_OK", "9",
        "温度", "速度",
        '"""', "'", "{{x}}", "%s", "__LINE__", "x" * 300, "x" * 301, "None", "max", "\u202e", "\0",
        "*)", "(*", "{", "-->", "]]>", "&", "a__b", "a_b_", "Step", "dint_to_real", "manual",
        "STAGE", "fault", "actuals", "class_manual", "controller", "controller_finite",
    ]  # fmt: skip
    noise = " ".join(names)
    weighted = total(
        call("mul", 0.01 * (at + 1), call("sin", name)) for at, name in enumerate(names)
    )
    return replace(
        by_hand("u = 0", {}, []),
        time_unit=noise,
        verdict=Verdict("doubtful", (noise,)),
        sensors=tuple(Sensor(name, 0, 1, unit=noise if name == "if" else name) for name in names),
        steps=(
            Signal("return", call("max", weighted, call("previous", "x*/y")), noise + "\\"),
            Signal("*/ else", call("gt", "return", 4.0)),
            Signal("class", call("change", "return")),
        ),
        actuators=(
            Actuator("*/ else", 0, 1, levels=(0.0, 1.0), labels=("*/\n", "\"'\\"), unit=noise),
            Actuator("class", -9, 9),
        ),
    )


def staged_controller():
    """Fills until the level is high, soaks for five steps, and drains until it is low."""
    names = Names(["level", "pump", "valve"])
    counters = Counters.fresh(names)
    stages = [
        Stage(
            Leaf((Linear((Term(-2.0, "level"),), 9.0), Linear((), 0.0))),
            (Exit(parse("level > 3"), 2),),
        ),
        Stage(Leaf((Linear((), 1.0), Linear((), 0.0))), (Exit(call("ge", counters.waited, 5), 3),)),
        Stage(Leaf((Linear((), 0.0), Linear((), 1.0))), (Exit(parse("level < 1"), 1),)),
    ]
    valve = Actuator("valve", 0, 1, levels=(0.0, 1.0), labels=("shut", "open"))
    return Controller(
        method="stages",
        sample_time=1.0,
        sensors=(Sensor("level", 0.0, 4.0, "m"),),
        actuators=(Actuator("pump", 0, 10, unit="l/s"), valve),
        steps=machine_steps(stages, ["pump", "valve"], counters, names),
    )
