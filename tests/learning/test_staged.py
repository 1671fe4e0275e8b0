"""State machines through the whole of `learn`, where a plant model can judge and tune them."""

import numpy as np
from staged_tasks import Kiln

import skillclone

SKIPS_THE_SOAK = """acting every 1
reads heat
sets gas within 0 to 100
stage 1:
gas = 0.2*heat + 4.5
go to 2 if heat > 298
stage 2:
gas = 0.2*heat + clip(200 - heat, -4.5, 4.5)
"""


def soaks_and_cools(controller, gain):
    heat = Kiln(100, gain=gain).run(controller.start().act, steps=600).heat
    return 90 < np.sum(abs(heat - 300) < 6) < 165 and abs(heat.iloc[-1] - 200) < 4


def test_a_stage_may_give_a_wanted_rate_which_the_plant_model_brings_about():
    controller = skillclone.learn(Kiln.logs(4), method="stages", dependent="heat")
    assert controller.verdict.contenders[0].name == "stages, indirect on heat"
    assert str(controller).count("heat_wanted_rate = ") >= 3
    assert soaks_and_cools(controller, 5.0)
    assert soaks_and_cools(controller, 4.0)


def test_a_guessed_end_point_does_not_cost_a_recipe_its_soak():
    assert soaks_and_cools(skillclone.learn(Kiln.logs(4)), 5.0)


def test_a_controller_that_skips_the_soak_is_doubtful(tmp_path):
    (tmp_path / "hasty.txt").write_text(SKIPS_THE_SOAK)
    verdict = skillclone.check(tmp_path / "hasty.txt", Kiln.logs(4)).verdict
    assert verdict.trust == "doubtful"
    assert "heat does not stay as long" in " ".join(verdict.reasons)
