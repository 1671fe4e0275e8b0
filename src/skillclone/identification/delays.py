"""Dead times that belong to one equation: a sensor down a pipe, or an input that comes late."""

from dataclasses import replace

from skillclone.dynamics.model import Response
from skillclone.expr.nodes import Expr, call, substitute
from skillclone.identification.equations import FittedRate, Integrator, RateFitter
from skillclone.identification.responses import dead_times
from skillclone.identification.structure import likeliest_taps
from skillclone.identification.traces import Traces

ROOM, BETTER = 0.97, 0.02  # a fit under which such dead times are tried, and what they must add
_LONGEST = 100  # rows
_PRICE = 0.03  # in misfit for each row


def delayed_rate(
    traces: Traces,
    name: str,
    hidden: dict[str, str],
    responses: list[Response],
    integrator: Integrator,
) -> FittedRate | None:
    """The rate of `name`, if some of its causes clearly reach it later than the `responses` say."""
    times = range(min(dead_times(traces)[-1], _LONGEST) + 1)
    causes = [*responses, *map(Response, traces.moving_inputs)]

    def later(cause: Response, rows: int) -> Response:
        return Response(cause.action, cause.dead_time + rows, cause.weight)

    taps = [traces.effective([later(cause, rows) for rows in times]) for cause in causes]
    picks = likeliest_taps(traces, name, taps, _PRICE, second_order=name in hidden)
    delays = {cause.action: rows for cause, rows in zip(causes, picks, strict=True) if rows}
    if not delays:
        return None

    def delayed(column: str) -> Expr:
        return call("delayed", column, delays[column]) if column in delays else column

    shifted = traces.effective([Response(column, rows) for column, rows in delays.items()])
    table = {**traces.logs.table, **dict(zip(delays, shifted.T, strict=True))}
    fitter = RateFitter(Traces(replace(traces.logs, table=table)), hidden, responses, integrator)
    rate = fitter.fit(name, max(delays.values()))
    return replace(rate, features=[substitute(each, delayed) for each in rate.features])
