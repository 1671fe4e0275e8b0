"""A local model as source text: its printed lines, and then the numbers that those leave out."""

from collections.abc import Iterable, Iterator

from skillclone.controllers.local_inverse import LocalInverse
from skillclone.controllers.source.lines import NAME, Reader, items, number, numbers
from skillclone.dynamics.local import Axis, Lever, LocalModel, Outcome
from skillclone.dynamics.model import Response
from skillclone.errors import ControllerError
from skillclone.expr.printing import format_expr

LOCAL = rf"({NAME}(?: ?, ?{NAME})*) ?= ?what a local linear model says will bring"
_SCALE = r"in units of ([^ ,]+)"


def number_lines(model: LocalModel) -> Iterator[str]:
    text = format_expr
    for axis in model.axes:
        yield f"  with an axis about {text(axis.centre)} in units of {text(axis.scale)}"
    for lever in model.levers:
        late = lever.response
        yield (
            f"  with the lever {text(late.action)} about {text(lever.centre)} in units of "
            f"{text(lever.scale)}, dead time {late.dead_time}, weight {text(late.weight)}"
            + f", levels {_list(lever.levels)}"
            * bool(lever.levels)
        )
    for each in model.outcomes:
        gains = f"gains {_list(each.gains)}"
        yield f"  with the guess {text(each.drift)} in units of {text(each.scale)}, {gains}"
    yield f"  with ridge {text(model.ridge)} and reach {text(model.reach)}"
    yield from (f"  with the point {_list(point)}" for point in model.points)


def _list(values: Iterable[float]) -> str:
    return ", ".join(map(format_expr, values))


def read_local(reader: Reader, note: str) -> LocalInverse:
    targets = tuple(map(reader.name, items(reader.expect(LOCAL, "a local model")[0])))
    observed, wanted = [], []
    while found := reader.take("the next (.+) nearest to (.+)"):
        observed.append(reader.expr(found[0]))
        wanted.append(reader.expr(found[1]))
    nearest, listed = reader.expect(
        r"fitted to the (\d{1,9}) points nearest in (.+)", "'fitted to the 9 points nearest in x'"
    )
    exprs = [*map(reader.expr, items(listed))]
    count, capacity = reader.expect(
        r"among (\d{1,9}) from the logs and the latest (\d{1,9}) steps",
        "'among 50 from the logs and the latest 20 steps'",
    )
    axis = rf"with an axis about (\S+) {_SCALE}"
    axes = [Axis(e, *map(number, reader.expect(axis, "'with an axis ...'"))) for e in exprs]
    levers = [_lever(reader) for _ in targets]
    outcomes = []
    for each in observed:
        guess = rf"with the guess (.+) {_SCALE} ?, ?gains (.+)"
        drift, scale, gains = reader.expect(guess, "'with the guess ...'")
        outcomes.append(Outcome(each, reader.expr(drift), numbers(gains), number(scale)))
    ridge, reach = map(number, reader.expect(r"with ridge (\S+) and reach (\S+)", "'with ridge'"))
    points = []
    while found := reader.take("with the point (.+)"):
        points.append(numbers(found[0]))
    if len(points) != int(count):
        raise ControllerError(f"The model has {len(points)} points, but says 'among {count}'.")
    parts = tuple(axes), tuple(levers), tuple(outcomes), tuple(points)
    model = LocalModel(*parts, int(capacity), int(nearest), ridge, reach)
    return LocalInverse(targets, tuple(wanted), model, note)


def _lever(reader: Reader) -> Lever:
    action, centre, scale, dead_time, weight, levels = reader.expect(
        rf"with the lever ({NAME}) about (\S+) {_SCALE} ?, ?dead time (\d{{1,9}}) ?, ?"
        r"weight ([^ ,]+)(?: ?, ?levels (.+))?",
        "'with the lever ...'",
    )
    response = Response(reader.name(action), int(dead_time), number(weight))
    return Lever(response, number(centre), number(scale), numbers(levels))
