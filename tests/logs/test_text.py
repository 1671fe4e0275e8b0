"""Delimited text as people save it."""

import bz2
import gzip
import lzma

import numpy as np
import pandas as pd
import pytest
from saved_logs import ROLES, assert_holds, said, save, tank

from skillclone.errors import LogError
from skillclone.logs.reading import read_logs

LOG = tank()
CLEAN = LOG.to_csv(index=False)
HEADER, BODY = CLEAN.split("\n", 1)


def grouped(thousands, decimal, separator):
    cells = LOG.map(lambda x: f"{x:,}".translate({44: thousands, 46: decimal}))
    return cells.to_csv(index=False, sep=separator)


SAVINGS = {
    "clean": CLEAN,
    "semicolons and decimal commas": LOG.to_csv(index=False, sep=";", decimal=","),
    "tabs and decimal commas": LOG.to_csv(index=False, sep="\t", decimal=","),
    "spaces and decimal commas": LOG.to_csv(index=False, sep=" ", decimal=","),
    "quoted decimal commas": LOG.to_csv(index=False, decimal=","),
    "pipes": LOG.to_csv(index=False, sep="|"),
    "aligned": LOG.to_string(index=False),
    "commented header": "# " + LOG.to_csv(index=False, sep=" "),
    "spaces after commas": CLEAN.replace(",", ", "),
    "thousands commas": grouped(",", ".", ","),
    "thousands points": grouped(".", ",", ";"),
    "thousands points among commas": grouped(".", ",", ","),
    "thousands spaces": grouped("\u00a0", ",", ";"),
    "thousands apostrophes": grouped("'", ".", ";"),
    "exponents with commas": LOG.map(lambda x: f"{x * 1000:.6f}E-3".replace(".", ",")).to_csv(
        index=False, sep=";"
    ),
    "typographic minus": CLEAN.replace("-", "\u2212"),
    "negatives in brackets": LOG.map(lambda x: f"({-x})" if x < 0 else x).to_csv(index=False),
    "carriage returns": CLEAN.replace("\n", "\r"),
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "trailing separators below the header": f"{HEADER}\n" + BODY.replace("\n", ",\n"),
    "title": f"Tank 3, night shift\n\n{CLEAN}",
    "padded details": f"Exported,2024-03-04,,,\nRate,2,,,\n,,,,\n{CLEAN}",
    "a block of numbers above": f"1,2,3,4,5\n4,5,6,7,8\n7,8,9,1,2\n\n{CLEAN}",
    "channel details above": f"Unit,Volts,Volts,Volts,Volts\nStart,0,0,0,0\n{CLEAN}",
    "ranges below": f"{HEADER}\nMin,0,0,0,0\nMax,9,9,9,9\n{BODY}",
    "separator line": f"sep=,\n{CLEAN}",
    "groups above": f"Clock,Plant,Plant,Operator,Operator\n{CLEAN}",
    "descriptions above": f"the time,tank level,feed flow,its aim,feed valve\n{CLEAN}",
    "historian": f"DATA,Tank\n5,10,2024-03-04 10:00:00,40\n{HEADER}\n"
    f"desc,Level,Feed,Aim,Opening\nmax=3,min=0\n{BODY}",
    "blank rows": CLEAN.replace("\n5.0,", "\n\n,,,,\n  \n5.0,") + "\n\n",
    "capitals": HEADER.replace("level", "LEVEL").replace("valve", " Valve ") + "\n" + BODY,
    "row index": LOG.to_csv(),
    "row index twice": LOG.reset_index(names="Unnamed: 0").to_csv(),
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "utf-16": LOG.to_csv(index=False, sep="\t").encode("utf-16"),
    "windows-1252": f"Température à l'entrée\n{CLEAN}".encode("cp1252"),
    "gzip": gzip.compress(CLEAN.encode()),
    "bzip2": bz2.compress(CLEAN.encode()),
    "bzip2 -1": bz2.compress(CLEAN.encode(), 1),
    "xz": lzma.compress(CLEAN.encode()),
}


@pytest.mark.parametrize("saving", SAVINGS)
def test_every_saving_reads_like_the_clean_file(tmp_path, saving):
    logs = read_logs(save(tmp_path, SAVINGS[saving]), **ROLES)
    assert_holds(logs, LOG)
    assert logs.sample_time == 0.5


@pytest.mark.parametrize("saving", ["historian", "descriptions above", "groups above", "title"])
def test_the_header_is_found_without_help_from_the_roles(tmp_path, saving):
    logs = read_logs(save(tmp_path, SAVINGS[saving]), names=list("abcde"), actions="e")
    np.testing.assert_allclose(logs.table["b"], LOG["level"])
    with pytest.raises(LogError, match="'t', 'level', 'flow', 'target', 'valve'"):
        read_logs(tmp_path / "log.csv", actions="absent")


@pytest.mark.parametrize(
    "header",
    [
        f"{HEADER}\ns,mm,m3/h,mm,%",
        f"{HEADER}\n[s],[mm],[m3/h],[mm],[%]",
        f"{HEADER}\nTime,Level,Feed,Aim,Opening\nUnits,mm,m3/h,mm,%",
        "t [s],level [mm],flow (m3/h),target(mm),valve [%]",
    ],
)
def test_units_are_kept(tmp_path, header):
    logs = read_logs(save(tmp_path, f"{header}\n{BODY}"), **ROLES)
    assert_holds(logs, LOG)
    assert logs.units == {"level": "mm", "flow": "m3/h", "target": "mm", "valve": "%"}
    assert logs.actuators[0].unit == "%"


def test_units_inside_cells(tmp_path):
    text = LOG.assign(valve=LOG["valve"].map("{} %".format)).to_csv(index=False)
    logs = read_logs(save(tmp_path, text), **ROLES)
    assert_holds(logs, LOG)
    assert logs.units == {"valve": "%"}


def test_names_keep_their_units_if_the_user_writes_them(tmp_path):
    logs = read_logs(save(tmp_path, "x [m],obs[0],u [N]\n1,2,3\n4,5,7\n"), actions="u [N]")
    assert (logs.states, logs.actions) == (("x [m]", "obs[0]"), ("u [N]",))


def test_names_may_be_numbers(tmp_path):
    logs = read_logs(save(tmp_path, "101,2A,u\n1,2,3\n4,5,7\n6,1,2\n"), actions="u")
    assert (logs.states, len(logs)) == (("101", "2A"), 3)


def test_no_header(tmp_path):
    path = save(tmp_path, BODY)
    assert_holds(read_logs(path, names=list(LOG), **ROLES), LOG)
    assert read_logs(path, actions="c4").states == ("c0", "c1", "c2", "c3")
    with pytest.raises(LogError, match="5 columns, but --names gives 2"):
        read_logs(path, names=["x", "u"], actions="u")


def test_the_numbers_that_pandas_heads_columns_with_are_no_row(tmp_path):
    path = save(tmp_path, pd.DataFrame(LOG.to_numpy()).to_csv(index=False))
    assert_holds(read_logs(path, names=list(LOG), **ROLES), LOG)


@pytest.mark.parametrize("label", ["Total", ""])
@pytest.mark.parametrize("timed", [True, False])
def test_a_totals_row_is_left_out_and_said(tmp_path, label, timed):
    totals = ",".join(f"{total:.3f}" for total in LOG.sum()[1:])
    text = f"{CLEAN}{label},{totals}\nAverage,1,2,3,4\n"
    logs = read_logs(
        save(tmp_path, text), **ROLES | ({} if timed else {"time": None, "ignore": "t"})
    )
    assert_holds(logs, LOG)
    assert "2 rows of totals" in said(logs)


@pytest.mark.parametrize(("separator", "decimal"), [(",", "."), (";", ",")])
def test_types_are_not_guessed_from_the_first_rows(tmp_path, separator, decimal):
    rows = ["x,goal,u", ",0,1", *(f"{i % 7},0,{i % 3}" for i in range(30_000)), "1,0.4,2"]
    text = "\n".join(rows).translate({44: separator, 46: decimal})
    logs = read_logs(save(tmp_path, text), actions="u", goals={"x": "goal"})
    assert len(logs) == 30_001
    assert logs.table["goal"][-2:].tolist() == [0, 0.4]


def test_a_comma_that_may_mark_thousands_is_never_guessed(tmp_path):
    path = save(tmp_path, "x;u\n1,234;5\n2,500;7\n3,125;6\n")
    with pytest.raises(LogError, match=r"'x'.*'1,234'.*--decimal"):
        read_logs(path, actions="u")
    assert read_logs(path, actions="u", decimal=",").table["x"][0] == 1.234
    assert read_logs(path, actions="u", decimal=".").table["x"][0] == 1234


def test_one_column_settles_the_decimal_mark_for_another(tmp_path):
    logs = read_logs(save(tmp_path, "x;u\n1.234;0,5\n2.500;0,7\n987;0,6\n"), actions="u")
    assert logs.table["x"].tolist() == [1234, 2500, 987]


@pytest.mark.parametrize("line", ["5.0,1,2,3,4,5.5,6", "5.0,1,2", HEADER])
def test_a_garbled_line_is_a_bad_row(tmp_path, line):
    lines = CLEAN.split("\n")
    lines[11] = line
    logs = read_logs(save(tmp_path, "\n".join(lines)), **ROLES)
    assert_holds(logs, LOG.drop(10), [0, 10, 39])
    assert "Left out 1 row" in said(logs)


def test_vectors_written_as_text(tmp_path):
    text = 'obs,u\n"[0.5, 1.0]",1\n"[0.25, 2.0]",2\n[ 0.75 -3.  ],4\n'
    logs = read_logs(save(tmp_path, text), actions="u")
    assert logs.columns(["obs_0", "obs_1"]).tolist() == [[0.5, 1], [0.25, 2], [0.75, -3]]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "cp1252"])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_long_files_read_like_short_ones(tmp_path, monkeypatch, encoding, newline):
    monkeypatch.setattr("skillclone.logs.formats.text._LONG_FILE", 30_000)
    log = tank(2_000).assign(valve=["shut", "open"] * 999 + ["shut", "arrêt"])
    text = '"Tank, 3"\n\n' + log.to_csv(index=False)
    logs = read_logs(save(tmp_path, text.replace("\n", newline).encode(encoding)), **ROLES)
    assert logs.actuators[0].labels == ("arrêt", "open", "shut")
    assert_holds(logs, log.assign(valve=[2, 1] * 999 + [2, 0]))


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "is empty"),
        ("x,u\n", "is empty"),
        ("x,x,u\n1,2,3\n4,5,6\n", "two columns named 'x'"),
        ("x,u\n1,5,2,5\n2,5,3,5\n", "4 cells but its header has 2"),
        ("x,u\n1,2\n3,4\n5,6\n\nu,x\n7,8\n9,1\n2,3\n", "second table"),
        ('x,u\n1,2\n3,4\n5,6\n7,"8\n9,10\n', "quotation mark"),
        (bytes(range(256)) * 4, "not text|no rows of numbers"),
        (CLEAN.encode("utf-16-le"), "byte-order mark"),
        (gzip.compress(CLEAN.encode())[:-30], "damaged"),
    ],
)
def test_unreadable_files_are_refused_with_the_cause(tmp_path, content, cause):
    with pytest.raises(LogError, match=rf"log\.csv.*({cause})"):
        read_logs(save(tmp_path, content), actions="u")


@pytest.mark.parametrize("word", ["Öl", "\u2212", "µ", "½ open", "閉", "é"])
@pytest.mark.parametrize("rows", [3, 300])
def test_valid_utf8_is_never_read_as_anything_else(tmp_path, word, rows):
    text = "x,u\n" + "".join(f"\u2212{at}.5,open valve\n" for at in range(rows)) + f"1,{word}\n"
    logs = read_logs(save(tmp_path, text), actions="u")
    assert (len(logs), set(logs.actuators[0].labels)) == (rows + 1, {"open valve", word})


@pytest.mark.parametrize("separator", ",;\t| ")
@pytest.mark.parametrize("rows", [30, 900])
def test_a_point_that_may_mark_thousands_is_never_guessed(tmp_path, separator, rows):
    lines = ["x u", *(f"{900 + at % 99} {at}" for at in range(rows)), "1.020 4", "1.207 5"]
    path = save(tmp_path, "\n".join(lines).replace(" ", separator))
    with pytest.raises(LogError, match=r"'x'.*'1\.020'.*--decimal"):
        read_logs(path, actions="u")
    assert read_logs(path, actions="u", decimal=",").table["x"][-2] == 1020
    assert read_logs(path, actions="u", decimal=".").table["x"][-2] == 1.02


@pytest.mark.parametrize("column", ["t", "level", "flow", "valve"])
@pytest.mark.parametrize("units", [("ms", "s"), ("", "kW")])
def test_cells_in_different_units_are_refused(column, units):
    log = tank(200)
    log[column] = [f"{x} {units[at % 7 == 0]}" for at, x in enumerate(log[column])]
    with pytest.raises(LogError, match=f"'{column}' have different units"):
        read_logs(log, **ROLES)


def test_a_column_in_different_units_can_be_ignored():
    log = LOG.assign(age=["5 s", "2 min"] * 20, batch=["1A", "1C"] * 20)
    assert_holds(read_logs(log, ignore="age", **ROLES), LOG)
