"""Input past a stated limit is refused before it is unpacked."""

import gzip

import numpy as np
import openpyxl
import pandas as pd
import pytest
from saved_logs import ROLES, save, tank

from skillclone import limits
from skillclone.errors import LogError
from skillclone.logs.inspection import inspect
from skillclone.logs.reading import read_logs


def test_a_huge_file(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "LOG_BYTES", 2**20)
    with pytest.raises(LogError, match="more than the 1 MB"):
        read_logs(save(tmp_path, "x,u\n" + "1,2\n" * 2**18), actions="u")


ZEROS = np.zeros((300_000, 2))
BOMBS = {
    "log.gz": lambda path: path.write_bytes(gzip.compress(b"x,u\n" + b"1,2\n" * 10**6)),
    "log.npz": lambda path: np.savez_compressed(path, ZEROS),
    "log.parquet": pd.DataFrame(ZEROS, columns=["x", "u"]).to_parquet,
}


@pytest.mark.parametrize("name", BOMBS)
def test_a_small_file_that_unpacks_huge(tmp_path, monkeypatch, name):
    monkeypatch.setattr(limits, "LOG_UNPACKED_FREELY", 2**20)
    BOMBS[name](tmp_path / name)
    with pytest.raises(LogError, match="unpacks to more than 200 times"):
        read_logs(tmp_path / name, actions="u")


def test_an_array_that_only_claims_to_be_huge(tmp_path):
    with (tmp_path / "log.npy").open("wb") as file:
        header = {"descr": "<f8", "fortran_order": False, "shape": (10**12, 3)}
        np.lib.format.write_array_header_1_0(file, header)
    with pytest.raises(LogError, match="MB that a log may have"):
        read_logs(tmp_path / "log.npy", actions="c0")


def test_a_stray_cell_far_from_the_table(tmp_path):
    book = openpyxl.Workbook()
    book.active["A1"], book.active["XFD20000"] = "x", 1
    book.save(tmp_path / "log.xlsx")
    with pytest.raises(LogError, match="reaches to cell XFD20000"):
        read_logs(tmp_path / "log.xlsx", actions="u")


def test_a_huge_workbook(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "WORKBOOK_CELLS", 100)
    tank().to_excel(tmp_path / "log.xlsx", index=False)
    with pytest.raises(LogError, match="100 cells at most, not 205"):
        read_logs(tmp_path / "log.xlsx", **ROLES)


def test_too_many_columns(tmp_path):
    frame = pd.DataFrame(np.ones((2, limits.LOG_COLUMNS + 1))).add_prefix("x")
    for source in (frame, save(tmp_path, frame.to_csv(index=False))):
        with pytest.raises(LogError, match="2,000 columns at most"):
            read_logs(source, actions="x0")


def test_an_endless_line(tmp_path):
    with pytest.raises(LogError, match="A line may have"):
        read_logs(save(tmp_path, "1," * 2**20), actions="u")


def test_resampling_to_too_many_rows():
    with pytest.raises(LogError, match="cells at most"):
        read_logs(tank(), sample_time=1e-9, **ROLES)


@pytest.mark.parametrize("read", [read_logs, inspect])
def test_running_out_of_memory_is_explained(tmp_path, monkeypatch, read):
    monkeypatch.setattr(pd, "read_csv", lambda *_, **__: np.empty(2**60, np.uint8))
    with pytest.raises(LogError, match="do not fit in the memory"):
        read(save(tmp_path, tank().to_csv()), **ROLES)
