"""The 2014 paper's black box."""

from sklearn.compose import TransformedTargetRegressor
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVR


def epsilon_svr() -> TransformedTargetRegressor:
    """Support vector regression as R's e1071 sets it up by default.

    That is an RBF kernel, C 1, epsilon 0.1 and gamma 1/p, on standardised features and response.
    A missing score takes the mean, with a column that marks it.
    """
    steps = make_pipeline(
        SimpleImputer(add_indicator=True, keep_empty_features=True),
        StandardScaler(),
        SVR(kernel="rbf", C=1.0, epsilon=0.1, gamma="auto"),
    )
    return TransformedTargetRegressor(steps, transformer=StandardScaler())
