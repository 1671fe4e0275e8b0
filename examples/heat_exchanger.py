"""A historian's export of one simulated shift, in which a heat exchanger is run by hand.

python examples/heat_exchanger.py    # writes export.csv
"""

from collections import deque

import numpy as np
import pandas as pd

STEP, ROWS = 10, 2880  # seconds, and eight hours of them


def shift(rng):
    """Rows of (step, tag, value). The set-point and the valve are stored only when they change."""
    orders, feeds = rng.uniform(66, 78, 8).round(), rng.uniform(9, 15, 20)
    outlet, feed, valve, pipe = 60.0, 12.0, 40, deque([40] * 3)
    stored, feed_seen = {}, feed
    for step in range(ROWS):
        order = orders[step * len(orders) // ROWS]
        feed += 0.2 * (feeds[step * len(feeds) // ROWS] - feed)
        reading, flow = round(rng.normal(outlet, 0.08), 2), round(rng.normal(feed, 0.02), 2)
        # The operator answers a change of feed at once, and otherwise looks every minute or two.
        if abs(flow - feed_seen) > 0.5:
            valve, feed_seen = valve + round(4 * (flow - feed_seen)), flow
        elif rng.random() < 0.1 and abs(order - reading) > 0.5:
            valve += round(np.clip(0.6 * (order - reading), -4, 4))
        yield step, "TIC101.PV", reading
        yield step, "FI102.PV", flow
        for tag, value in (("TIC101.SP", order), ("TIC101.OP", valve)):
            if stored.get(tag) != value:
                stored[tag] = value
                yield step, tag, value
        pipe.append(valve)
        outlet += (20 + 12 * pipe.popleft() / feed - outlet) / 8


if __name__ == "__main__":
    export = pd.DataFrame(shift(np.random.default_rng(0)), columns=["Timestamp", "Tag", "Value"])
    export["Timestamp"] = pd.Timestamp("2025-03-17 06:00") + export.Timestamp * pd.Timedelta(
        STEP, "s"
    )
    export.to_csv("export.csv", sep=";", decimal=",", date_format="%d.%m.%Y %H:%M:%S", index=False)
