"""What a user can say about their logs. Importing this loads neither NumPy nor pandas."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, TypeAlias, TypedDict

if TYPE_CHECKING:
    from numpy.typing import NDArray
    from pandas import DataFrame

    from skillclone.files import PathLike
    from skillclone.logs.demonstrations import Demonstrations

OneLog: TypeAlias = "PathLike | DataFrame | NDArray[Any] | Demonstrations"
LogSource: TypeAlias = "OneLog | Sequence[OneLog]"
Names: TypeAlias = str | Sequence[str]


class LogOptions(TypedDict, total=False):
    """The roles of the columns, and facts that a file may leave open.

    Names match columns in any letter case. The name of a vector stands for all of its parts.

    Attributes:
        actions: What the operator moved. Required for learning. "a=change(speed)" defines one as
            a column's change from each row to the next.
        goals: For each state with a goal, its set-point column or a constant.
        time: The column of numbers or timestamps that orders the rows.
        episode: The column that labels episodes. Each file is at least one episode.
        reward: The column of each row's reward.
        states: The only columns to use. By default, every numeric column without another role.
        disturbances: Outside inputs: read like states, but never predicted or steered.
        ignore: Columns not to use.
        angles: States in radians that wrap at 2 pi; or each angle's period, as {"heading": 360}.
        limits: Each actuator's (low, high). By default, the range in the logs.
        discrete: Actions that take only the logged values.
        continuous: Actions that take any value within their limits.
        names: The columns of an array or of a file with no header: a list, or "x,v,u".
        where: Keep only the rows that pass, such as "mode == 'MAN'" or "speed > 0".
        state_after_action: Whether each row holds the state that followed its action.
        sample_time: The time between rows: resamples timed logs, and is taken on trust for others.
        tag: In a log with one reading a row, the column that names the signal.
        sheet: The one sheet of a workbook to read.
        decimal: The decimal mark, "." or ",".
        day_first: Whether 3/4/2024 is the 3rd of April.
        time_unit: What the time column counts: "s", "min" or "d". For 09:59, its last part.
    """

    actions: Names
    goals: Mapping[str, str | float]
    time: str | None
    episode: str | None
    reward: str | None
    states: Names
    disturbances: Names
    ignore: Names
    angles: Names | Mapping[str, float | None]
    limits: Mapping[str, tuple[float, float]]
    discrete: Names
    continuous: Names
    names: Names
    where: Names
    state_after_action: bool | None
    sample_time: float | None
    tag: str | None
    sheet: str | None
    decimal: str | None
    day_first: bool | None
    time_unit: str | None


# Each option's spelling on the command line. A pair holds the flags for true and for false.
FLAGS = {
    "actions": "--action",
    "goals": "--goal",
    "time": "--time",
    "episode": "--episode",
    "reward": "--reward",
    "states": "--state",
    "disturbances": "--disturbance",
    "ignore": "--ignore",
    "angles": "--angle",
    "limits": "--limit",
    "discrete": "--discrete",
    "continuous": "--continuous",
    "names": "--names",
    "where": "--where",
    "state_after_action": "--state-after-action/--state-before-action",
    "sample_time": "--sample-time",
    "tag": "--tag",
    "sheet": "--sheet",
    "decimal": "--decimal",
    "day_first": "--day-first/--month-first",
    "time_unit": "--time-unit",
}
