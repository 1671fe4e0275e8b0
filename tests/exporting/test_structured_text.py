"""The function block is always parsed by blark, and is run where MatIEC is on the PATH."""

import math
from xml.etree import ElementTree

import pytest
from blark.parse import parse_source_code
from compiling import needs_matiec
from example_controllers import by_hand, staged_controller
from msgspec.structs import replace

import skillclone
from skillclone.controllers.schema import Actuator, Sensor
from skillclone.errors import ExportError
from skillclone.exporting.draft import Draft
from skillclone.exporting.plc.identifiers import Identifiers
from skillclone.exporting.plc.listing import StructuredTextListing
from skillclone.exporting.vectors import make_vectors
from skillclone.exporting.verification import run_structured_text

U = [Actuator("u", -10, 10)]
FUNCTIONS = "u = tanh(x) + atan2(x, y) + wrap(1e5*y)*(x == x) - 1e-7*where(x > 0 or not y, -x, 2)"


def functions_controller():
    controller = by_hand(FUNCTIONS, {"x": (-25, 25), "y": (-1e6, 1e6)}, U)
    return replace(controller, time_unit="*) (* { ' <&> -->")


@pytest.mark.parametrize(
    ("controller", "precision"),
    [(staged_controller(), "double"), (functions_controller(), "float")],
)
def test_blark_parses_the_block(controller, precision, tmp_path):
    skillclone.export(controller, "st", tmp_path, precision=precision)
    text = (tmp_path / "controller.st").read_text()
    assert parse_source_code(text).exception is None
    assert ("LREAL" in text) == (precision == "double")


def test_blark_parses_the_test_program():
    listing = StructuredTextListing(staged_controller(), "tank", "double")
    vectors = make_vectors(listing.controller, listing.tracking, exact=True)
    draft = Draft(listing, vectors[200:220:10], [1e-11, 1e-12])  # blark takes minutes over them all
    assert parse_source_code(draft.printed("_test.st")).exception is None


def test_the_xml_holds_the_same_units_as_the_text(tmp_path):
    skillclone.export(functions_controller(), "st", tmp_path)
    text = (tmp_path / "controller.st").read_text()
    units = ElementTree.parse(tmp_path / "controller.xml").findall(".//{*}pou")
    assert len(units) == text.count("\nEND_FUNCTION")
    assert [unit.get("pouType") for unit in units].count("functionBlock") == 1
    assert len([x for unit in units for x in unit.findall(".//{*}variable")]) == text.count(
        " : "
    ) - (len(units) - 1)
    for unit in units:
        for part in unit.find("{*}body/{*}ST/{*}xhtml").text.split("\n\n"):
            assert part in text
        for variable in unit.findall(".//{*}variable"):
            kind = variable.find("{*}type")[0].tag.partition("}")[2]
            first = [f" := {x.get('value')}" for x in variable.findall(".//{*}simpleValue")]
            assert f" {variable.get('name')} : {kind}{''.join(first)};" in text


def test_names_are_made_legal_and_legal_ones_are_kept():
    names = ["flow_", "Flow", "flow", "a__b", "TIME", "time_1", "θ", "2nd", "int_to_real", "end_if"]
    assert Identifiers([]).of_columns(names) == {
        "Flow": "Flow", "flow": "flow_2", "flow_": "flow_3", "a__b": "a_b", "time_1": "time_1",
        "TIME": "TIME_1_2", "θ": "theta", "2nd": "column_2nd", "int_to_real": "int_to_real_1",
        "end_if": "end_if_1",
    }  # fmt: skip


def test_a_column_keeps_a_name_that_the_block_would_use(tmp_path):
    controller = replace(by_hand("u = Reset", {}, U), sensors=(Sensor("Reset", 0, 1),))
    skillclone.export(controller, "st", tmp_path)
    text = (tmp_path / "controller.st").read_text()
    assert "Reset : LREAL;" in text
    assert "reset_2 : BOOL;" in text


def test_verifying_says_when_matiec_or_its_library_is_missing(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.delenv("MATIEC_LIB", raising=False)
    with pytest.raises(ExportError, match="iec2c, which is not on the PATH"):
        skillclone.export(staged_controller(), "st", tmp_path / "out", verify=True)
    (tmp_path / "iec2c").touch(0o755)
    with pytest.raises(ExportError, match="Set MATIEC_LIB"):
        skillclone.export(staged_controller(), "st", tmp_path / "out", verify=True)
    assert not (tmp_path / "out").exists()


@needs_matiec
def test_the_functions_and_numbers_that_the_language_lacks_agree(tmp_path):
    extreme = by_hand("u = 1e-50*(1e50*x)", {"x": (-1, 1)}, [Actuator("u", -math.inf, math.inf)])
    log = {"x": [math.nan, 1e-300, math.inf], "y": [math.nan, 1.0, -math.inf]}
    for controller in (functions_controller(), extreme):
        assert skillclone.export(controller, "st", tmp_path, logs=log, verify=True).verification


@needs_matiec
def test_real_agrees_with_the_library(tmp_path):
    steps = [Actuator("u", 0, 1, levels=(0.1, 0.7))]
    controller = by_hand("u = where(previous(u) == 0.1, 1, x)", {"x": (0, 1)}, steps)
    assert skillclone.export(
        controller, "st", tmp_path, precision="float", verify=True
    ).verification


@needs_matiec
def test_enable_reset_and_manual_with_a_failed_sensor(tmp_path):
    skillclone.export(by_hand("u = previous(u) + x", {"x": (0, 2)}, U), "st", tmp_path)
    calls = [
        # x, enable, reset, manual, u_manual; then u, fault_code and out_of_range
        ("1, 1, 0, 0, 0", "1 0 0"),
        ("1, 0, 0, 0, 0", "1 0 0"),
        ("3, 1, 0, 0, 0", "4 0 1"),
        ("NAN, 1, 0, 0, 0", "4 1 1"),
        ("1, 0, 1, 0, 0", "4 0 1"),
        ("1, 1, 0, 0, 0", "1 0 0"),
        ("NAN, 1, 0, 1, -30", "-10 1 1"),
        ("1, 1, 0, 1, NAN", "-10 1 0"),
        ("INFINITY, 1, 0, 1, 7", "7 1 1"),
        ("0, 1, 0, 0, 0", "7 0 0"),
        ("0, 1, 0, 0, 0", "7 0 0"),
        ("1, 1, 0, 0, 0", "8 0 0"),
    ]
    main = f"""
        #include <stdio.h>
        #include "POUS.h"
        #include "POUS.c"
        TIME __CURRENT_TIME;
        CONTROLLER b;
        void call(double x, int enable, int reset, int manual, double given) {{
            b.X.value = x, b.ENABLE.value = enable, b.RESET.value = reset;
            b.MANUAL.value = manual, b.U_MANUAL.value = given;
            CONTROLLER_body__(&b);
            printf("%g %d %d\\n", b.U.value, b.FAULT_CODE.value, b.OUT_OF_RANGE.value);
        }}
        int main(void) {{
            CONTROLLER_init__(&b, 0);
            {"".join(f"call({given});" for given, _ in calls)}
        }}"""
    printed = run_structured_text((tmp_path / "controller.st").read_text(), main)
    assert printed.splitlines() == [expected for _, expected in calls]
