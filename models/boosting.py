"""Gradient boosting: the accuracy that a black box reaches on the same scores."""

from sklearn.ensemble import HistGradientBoostingRegressor


def boosting(random_state: int = 0) -> HistGradientBoostingRegressor:
    """An unfitted model to set beside the tree as its ceiling."""
    return HistGradientBoostingRegressor(random_state=random_state)
