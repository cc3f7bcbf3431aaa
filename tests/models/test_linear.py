import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.linear_model import LinearRegression

from promotree.models.linear import LinearModel
from tests.models.twins import awkward, fitted_values, planted


@pytest.mark.parametrize(("shift", "scale"), [(0, 1), (1e6, 1), (0, 1e-8), (0, 1e8)])
def test_it_equals_scikit_learn_in_any_units(shift, scale):
    X, y, _ = planted(0)
    X = X * scale + shift
    ours, theirs = LinearModel().fit(X, y), LinearRegression().fit(X, y)
    np.testing.assert_allclose(ours.coef_, theirs.coef_, rtol=1e-7)
    assert ours.intercept_ == pytest.approx(theirs.intercept_, rel=1e-7)


@given(st.integers(0, 999))
def test_missing_scores_get_a_fitted_term(seed):
    X, y, _ = awkward(seed)
    np.testing.assert_allclose(LinearModel().fit(X, y).predict(X), fitted_values(X, y), atol=1e-8)


def test_a_score_first_missing_after_training_counts_as_its_mean():
    X, y, _ = planted(0)
    model = LinearModel().fit(X + 5, y)
    expected = model.predict(X.assign(c=X["c"].mean() + 5))
    np.testing.assert_allclose(model.predict(X.assign(c=np.nan)), expected)


def test_other_columns_than_the_predictors_have_no_effect():
    X, y, _ = planted(0)
    model = LinearModel(["d", 2]).fit(X, y)
    expected = LinearRegression().fit(X[["c", "d"]], y).predict(X[["c", "d"]])
    np.testing.assert_allclose(model.predict(X.assign(a=np.nan, b=9.0)), expected)
    assert model.tree_.predictors == (2, 3)
