"""A small clean log, and the means to save it in other ways and compare what is read."""

from pathlib import Path

import numpy as np
import pandas as pd

from skillclone.logs.demonstrations import Demonstrations

ROLES = {"time": "t", "actions": "valve", "goals": {"level": "target"}}


def tank(rows: int = 40, seed: int = 0) -> pd.DataFrame:
    random = np.random.default_rng(seed)
    return pd.DataFrame(
        {
            "t": np.arange(rows) * 0.5,
            "level": random.normal(1200, 300, rows).round(2),
            "flow": random.normal(0, 1, rows).round(3),
            "target": np.where(np.arange(rows) < rows // 2, 1000, 1500),
            "valve": random.uniform(0, 100, rows).round(1),
        }
    )


def save(folder: Path, content: str | bytes, name: str = "log.csv") -> Path:
    path = folder / name
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def assert_holds(logs: Demonstrations, frame: pd.DataFrame, edges: list[int] | None = None) -> None:
    """The logs hold every column of `frame` but its time, in one stretch unless `edges` differ."""
    assert set(logs.table) == set(frame) - {"t"}
    for name, values in logs.table.items():
        np.testing.assert_allclose(values, frame[name], rtol=1e-12, atol=1e-12, err_msg=name)
    assert logs.edges.tolist() == (edges or [0, len(frame)])


def said(logs: Demonstrations) -> str:
    return "\n".join(logs.notes)
