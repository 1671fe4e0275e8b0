"""Independent jobs on many cores or many machines. One that fails loses no other's result."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures.process import BrokenProcessPool
from numbers import Integral
from typing import TypeVar

from joblib import Parallel, cpu_count, delayed

from skillclone.errors import JobError, OptionError, SkillcloneError
from skillclone.extras import import_extra

Result = TypeVar("Result")

_PATIENCE = 10  # seconds, for a scheduler to answer
_PATIENCE_FOR_WORKERS = 120
_DIED = "Its worker died: it crashed, ran out of memory, or could not import what the job needs."


def run_all(
    jobs: Sequence[Callable[[], Result]],
    *,
    workers: int = 1,
    scheduler: str | None = None,
    progress: Callable[[float], None] = lambda done: None,
) -> list[Result | SkillcloneError]:
    """For each job in order, its result or what went wrong.

    Args:
        workers: The number of processes; -1 for one on each core. With 1, jobs run in this one.
        scheduler: The address of a Dask scheduler, whose workers then run the jobs.
        progress: Called with the share of the jobs that have ended.
    """
    if not (isinstance(workers, Integral) and (workers > 0 or workers == -1)):
        raise OptionError(f"workers must be from 1 up, or -1 for all cores, not {workers!r}.")
    outcomes = {}
    for at, outcome in _on_cluster(jobs, scheduler) if scheduler else _on_cores(jobs, workers):
        outcomes[at] = outcome
        progress(len(outcomes) / len(jobs))
    return [outcomes[at] for at in range(len(jobs))]


def _attempt(at: int, job: Callable[[], Result]) -> tuple[int, Result | SkillcloneError]:
    try:
        return at, job()
    except SkillcloneError as error:
        return at, error
    except Exception as error:  # whatever a user's simulator raises
        return at, _as_job_error(error)


def _as_job_error(error: BaseException) -> JobError:
    failure = JobError(f"{type(error).__name__}: {error}")
    failure.__cause__ = error
    return failure


def _on_cores(
    jobs: Sequence[Callable[[], Result]], workers: int
) -> Iterator[tuple[int, Result | SkillcloneError]]:
    """A worker that dies takes its pool with it. The jobs then in hand are rerun one at a time."""
    count = min(cpu_count() if workers == -1 else workers, max(len(jobs), 1))
    waiting, suspects = dict(enumerate(jobs)), 0
    while waiting:
        turn = list(waiting)[: 1 if suspects else None]
        # Of joblib's backends, only this one both streams results and reports a dead worker.
        pool = Parallel(
            count, "loky", return_as="generator_unordered", batch_size=1, pre_dispatch=count
        )
        try:
            for at, outcome in pool(delayed(_attempt)(at, jobs[at]) for at in turn):
                del waiting[at]
                yield at, outcome
        except BrokenProcessPool:
            if len(turn) > 1:
                suspects = count
                continue
            del waiting[turn[0]]
            yield turn[0], JobError(_DIED)
        suspects = max(suspects - 1, 0)


def _on_cluster(
    jobs: Sequence[Callable[[], Result]], scheduler: str
) -> Iterator[tuple[int, Result | SkillcloneError]]:
    """Dask reruns the jobs of a worker that dies, and gives up on any that see several die.

    That includes jobs that only queued behind the culprit, so each gets another turn alone.
    """
    distributed = import_extra("distributed", "dask")
    try:
        client = distributed.Client(scheduler, timeout=_PATIENCE, set_as_default=False)
    except (OSError, ValueError) as error:
        raise OptionError(f"No Dask scheduler answers at {scheduler!r}: {error}") from None
    with client:
        try:
            client.wait_for_workers(1, timeout=_PATIENCE_FOR_WORKERS)
        except TimeoutError:
            raise OptionError(f"The Dask scheduler at {scheduler!r} has no workers.") from None
        turns = [list(range(len(jobs)))]
        while turns:
            turn = turns.pop()
            places = {client.submit(_attempt, at, jobs[at], pure=False): at for at in turn}
            for future in distributed.as_completed(places, loop=client.loop):
                try:
                    yield future.result()
                except Exception as error:  # its workers died, or could not import skillclone
                    if isinstance(error, distributed.KilledWorker) and len(turn) > 1:
                        turns.append([places[future]])
                    else:
                        yield places[future], _as_job_error(error)
                future.release()  # or Dask would compute it again if its worker died
