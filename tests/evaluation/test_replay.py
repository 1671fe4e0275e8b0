import json

import numpy as np
import pandas as pd
import pytest
from example_controllers import by_hand
from typer.testing import CliRunner

from skillclone.cli.main import app
from skillclone.controllers.schema import Actuator
from skillclone.errors import LogError
from skillclone.evaluation.replay import evaluate_logs

X = np.linspace(0.0, 1.9, 20)
DELAYED = by_hand("u = 2*previous(x)", {"x": (0, 0.95)}, [Actuator("u", -9, 9)], 0.5)
LOG = pd.DataFrame({"t": 0.5 * np.arange(20), "x": X, "u": 2 * np.r_[0, X[:-1]] + 0.25})


def test_memory_starts_afresh_in_each_log(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    DELAYED.save("c.json")
    for name in ("a.csv", "b.csv"):
        LOG.to_csv(name, index=False)
    command = ["evaluate", "c.json", "--logs", "a.csv", "b.csv", "--time", "t"]
    replay = json.loads(CliRunner().invoke(app, [*command, "--json"]).output)
    assert (replay["episodes"], replay["rows"], replay["out_of_range"]) == (2, 40, {"x": 0.5})
    assert replay["actions"]["u"]["error"] == pytest.approx(0.25)
    assert replay["actions"]["u"]["explained"] == pytest.approx(1 - 0.25**2 / np.var(LOG["u"]))
    assert "root mean square error 0.25;" in CliRunner().invoke(app, command).output


def test_discrete_actions_are_counted_and_undefined_rows_left_out():
    gear = Actuator("gear", 3, 7, levels=(3.0, 7.0))
    controller = by_hand("gear = where(x > 0.95, 7, 3) + 0/x", {"x": (0, 2)}, [gear])
    replay = evaluate_logs(controller, pd.DataFrame({"x": X, "gear": np.where(X > 1.45, 7, 3)}))
    agreement = replay.actions["gear"]
    assert (replay.undefined, agreement.match, agreement.commonest) == (1, 14 / 19, 14 / 19)


def test_logs_at_another_pace_are_refused():
    with pytest.raises(LogError, match=r"--sample-time 0\.5"):
        evaluate_logs(DELAYED, LOG.assign(t=LOG["t"] / 5), time="t")


def test_a_controller_remembers_the_logged_actions_rather_than_its_own():
    stepping = by_hand("u = previous(u) + x", {"x": (0, 2)}, [Actuator("u", -99, 99)])
    replay = evaluate_logs(stepping, pd.DataFrame({"x": X, "u": np.cumsum(X + 0.1)}))
    assert replay.actions["u"].error == pytest.approx(0.1)


def test_words_are_compared_by_spelling():
    push = Actuator("push", 0, 1, levels=(0.0, 1.0), labels=("up", "down"))
    words = ["up"] * 10 + ["down"] * 8 + ["coast"] * 2
    log = pd.DataFrame({"X": X, "Push": words})
    replay = evaluate_logs(by_hand("push = x > 0.95", {"x": (0, 2)}, [push]), log)
    assert replay.actions["push"].match == 0.9
