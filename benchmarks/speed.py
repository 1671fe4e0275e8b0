"""Time skillclone beside its peers in one run, with accuracy next to every time.

python benchmarks/speed.py [NAME ...]

Peers that are not installed are skipped: pip install cubist lightgbm Orange3
"""

import sys
import warnings
from importlib.util import find_spec

from commands import first_run, large_logs, start_up, whole_commands
from learners import model_trees, rule_lists
from library import acting, local_step, reading, staging
from threadpoolctl import threadpool_limits

BENCHMARKS = {
    each.__name__: each
    for each in (
        model_trees,
        rule_lists,
        acting,
        staging,
        local_step,
        reading,
        start_up,
        whole_commands,
        large_logs,
        first_run,
    )
}


def main():
    warnings.simplefilter("ignore", UserWarning)  # the peers' own
    names = sys.argv[1:] or list(BENCHMARKS)
    if unknown := set(names) - set(BENCHMARKS):
        sys.exit(f"There is no benchmark {unknown.pop()!r}. Choose from: {', '.join(BENCHMARKS)}.")
    if missing := [peer for peer in ("cubist", "lightgbm", "Orange") if not find_spec(peer)]:
        print(f"Skipping peers that are not installed: {', '.join(missing)}")
    for name in names:
        print(f"\n{name}: {BENCHMARKS[name].__doc__}")
        with threadpool_limits(1):
            for row in BENCHMARKS[name]():
                print(f"  {row}", flush=True)


if __name__ == "__main__":
    main()
