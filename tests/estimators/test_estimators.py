import numpy as np
import pandas as pd
import pytest
from sklearn.utils.estimator_checks import check_dataframe_column_names_consistency, check_estimator

from skillclone.estimators.rules import RuleListClassifier
from skillclone.estimators.trees import ModelTreeRegressor

ESTIMATORS = [ModelTreeRegressor(), RuleListClassifier(), RuleListClassifier(ordered=False)]
FRAME = pd.DataFrame(
    np.random.default_rng(0).uniform(-1, 1, (600, 2)).round(1), columns=["gap", "air speed"]
)


@pytest.mark.parametrize("estimator", ESTIMATORS, ids=repr)
def test_it_keeps_the_contract(estimator):
    results = check_estimator(estimator, on_fail=None, on_skip=None)
    assert [
        (each["check_name"], each["exception"]) for each in results if each["status"] == "failed"
    ] == []
    check_dataframe_column_names_consistency(type(estimator).__name__, estimator)


def test_a_tree_prints_and_predicts_in_the_names_of_the_columns():
    thrust = (2 * FRAME["air speed"]).where(FRAME["gap"] > 0.5, 3 - FRAME["gap"]).rename("thrust")
    tree = ModelTreeRegressor().fit(FRAME, thrust, groups=list("abc") * 200)
    assert str(tree) == "if gap > 0.55:\n  thrust = 2*`air speed`\nelse:\n  thrust = -1*gap + 3"
    np.testing.assert_allclose(tree.predict(FRAME), thrust)


def test_rules_print_and_predict_the_labels_themselves():
    labels = np.where(FRAME["gap"] > 0.5, "go", "wait")
    rules = RuleListClassifier(ordered=False).fit(FRAME.to_numpy(), labels)
    assert "if x0 > 0.55: y = 'go'" in str(rules)
    assert (rules.predict(FRAME.to_numpy()) == labels).all()


@pytest.mark.parametrize(
    "estimator",
    [
        ModelTreeRegressor(m=-1),
        ModelTreeRegressor(max_leaves=0),
        RuleListClassifier(beam_width=0.5),
    ],
    ids=repr,
)
def test_bad_parameters_are_refused_and_leave_it_unfitted(estimator):
    with pytest.raises(ValueError, match="must be"):
        estimator.fit(FRAME, FRAME["gap"] > 0)
    assert str(estimator) == repr(estimator)
