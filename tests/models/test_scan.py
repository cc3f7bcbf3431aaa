import numpy as np
import pandas as pd
import pytest

from promotree.models.named import NamedTree
from promotree.models.scan import scan_thresholds
from tests.models.twins import awkward, planted, side_adj_r2


def test_the_curves_equal_refitting_at_each_percentile():
    X, y, y_test = awkward(0, 300)
    score, X = X[:, 0], X[:, 1:]
    curves = scan_thresholds(score, X, y, y_test, rule="both", subsets=2, permutations=1).curves
    cuts = {np.sum(score <= value) for value in np.percentile(score, range(1, 100))}
    assert set(curves.query("side == 'low'")["genes"]) == {n for n in cuts if 15 <= n <= 285}
    for row in curves.itertuples():
        low = score <= row.threshold
        assert np.array_equal(low, score <= np.percentile(score, row.percentile))
        assert row.genes == {"low": low.sum(), "high": (~low).sum(), "both": 300}[row.side]
        assert row.adj_r2 == pytest.approx(side_adj_r2(X, y, y_test, low, row.side), abs=1e-7)


@pytest.mark.parametrize("side", ["low", "high", "both"])
def test_the_null_is_that_of_random_sets_of_the_same_size(side):
    X, y, y_test = awkward(0, 300)
    curves = scan_thresholds(X[:, 0], X, y, y_test, rule=side, subsets=400).curves
    row = curves[curves["side"] == side].iloc[10]
    random = np.random.default_rng(1)
    low = X[:, 0] <= row["threshold"]
    null = [side_adj_r2(X, y, y_test, random.permutation(low), side) for _ in range(400)]
    assert row["null_mean"] == pytest.approx(np.mean(null), abs=0.25 * np.std(null))
    assert row["null_sd"] == pytest.approx(np.std(null), rel=0.25)


def test_the_peak_is_the_named_trees_threshold():
    X, y, _ = planted(0)
    curves = scan_thresholds(X["a"], X.drop(columns="a"), y, rule="both").curves
    peak = curves.query("side == 'both'").set_index("threshold")["adj_r2"].idxmax()
    assert peak == NamedTree({"split": "a"}).fit(X, y).tree_.split.threshold


def p_values(rule, effect, runs):
    random = np.random.default_rng(0)
    found = []
    for seed in range(runs):
        score, x, noise = random.normal(size=(3, 200))
        y = x * (0.5 + effect * (score > 0)) + noise
        settings = {"rule": rule, "subsets": 2, "permutations": 19, "seed": seed}
        found.append(scan_thresholds(score.round(1), x[:, None], y, **settings).p_value)
    return np.array(found)


@pytest.mark.parametrize("rule", ["high", "both"])
def test_p_values_are_uniform_for_an_unrelated_score_and_small_for_a_related_one(rule):
    null = p_values(rule, effect=0, runs=150)
    assert np.mean(null <= 0.1) == pytest.approx(0.1, abs=0.06)
    assert null.mean() == pytest.approx(0.525, abs=0.06)
    assert np.mean(p_values(rule, effect=1, runs=20) <= 0.05) >= 0.8


def test_the_seed_fixes_the_result():
    X, y, _ = planted(0, 200)
    first, again, other = (
        scan_thresholds(X["a"], X, y, rule="low", subsets=5, permutations=5, seed=seed).curves
        for seed in (1, 1, 2)
    )
    pd.testing.assert_frame_equal(first, again)
    assert not first.equals(other)


def test_a_score_that_cannot_be_cut_has_no_curves():
    X, y, _ = planted(0, 200)
    scan = scan_thresholds(np.zeros(200), X, y, rule="low")
    assert scan.curves.empty
    assert np.isnan(scan.p_value)


def test_without_predictors_the_sides_differ_only_in_their_means():
    X, y, _ = planted(0, 400)
    assert scan_thresholds(X["a"], X[[]], y, rule="both").p_value == 1 / 101
    assert scan_thresholds(X["a"], X[[]], y, rule="low").p_value == 1


def test_bad_arguments_are_refused():
    X, y, _ = planted(0, 200)
    with pytest.raises(ValueError, match="score contains NaN"):
        scan_thresholds(np.full(200, np.nan), X, y, rule="low")
    with pytest.raises(ValueError, match="rule must be"):
        scan_thresholds(X["a"], X, y, rule="left")
