"""The package's public names, and the spellings that a newcomer tries."""

import pkgutil

import pytest
from example_controllers import crane_controller

import skillclone
from skillclone import errors


def test_every_public_name_loads_and_no_module_hides_one():
    assert all(callable(getattr(skillclone, name)) for name in skillclone.__all__)
    modules = {each.name for each in pkgutil.iter_modules(skillclone.__path__)}
    assert not modules & {*skillclone.__all__}
    assert {name for name in vars(errors) if name.endswith("Error")} <= {*skillclone.__all__}


def test_a_path_stands_for_its_controller_and_a_name_for_its_plant(tmp_path):
    controller, path = crane_controller(), tmp_path / "crane.json"
    controller.save(path)
    (log,) = skillclone.demonstrate("crane", 1, steps=50)
    read = skillclone.read_logs(logs=log, **skillclone.learn_options("crane"))
    assert skillclone.to_prolog(path) == skillclone.to_prolog(controller)
    assert skillclone.to_table(path) == skillclone.to_table(controller)
    assert skillclone.evaluate_logs(path, read).rows == 50
    assert repr(skillclone.evaluate(path, "crane", episodes=1, steps=5)).startswith("crane: 1 ep")
    assert skillclone.export(path, "python", tmp_path, logs=log, verify=True).verification
    assert all(len(repr(each)) < 250 for each in (controller, read))
    with pytest.raises(skillclone.LogError, match="saved controller"):
        skillclone.inspect(path)
    with pytest.raises(skillclone.LogError, match="read_logs"):
        skillclone.write_report(path, tmp_path / "report.html", logs=log)


def test_roles_for_logs_that_are_already_read_are_refused_and_not_ignored():
    read = skillclone.read_logs(skillclone.demonstrate("crane", 1, steps=50), actions="drive_force")
    with pytest.raises(skillclone.OptionError, match="'goals' would have no effect"):
        skillclone.learn(read, goals={"position": "position_goal"})
