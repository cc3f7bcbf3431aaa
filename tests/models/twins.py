"""Simulated genes, and slow, obvious versions of what the models compute from cross-products."""

import numpy as np
import pandas as pd

PAPER_TREE = {"split": "a", "low": {"split": "b"}}


def planted(seed, genes=1500, noise=0.3, *, ladder=False):
    """Three linear classes: a > 0, and the rest by b > -0.2; or a ladder of three ranges of a."""
    random = np.random.default_rng(seed)
    X = random.normal(size=(genes, 4)) + 0.5 * random.normal(size=(genes, 1))
    a, b = X[:, 0], X[:, 1]
    classes = np.digitize(a, [-0.5, 0.6]) if ladder else np.where(a > 0, 2, b > -0.2)
    slopes = np.array([[0, 0, 1, -1], [0, 0, -0.5, 0.5], [0, 0, 2, 1]])
    y = (X * slopes[classes]).sum(axis=1) + classes + noise * random.normal(size=genes)
    return pd.DataFrame(X, columns=list("abcd")), y, classes


def awkward(seed, genes=120):
    """Scores with ties, a column that is mostly 0 and missing values, and two replicates."""
    random = np.random.default_rng(seed)
    X = random.normal(size=(genes, 3))
    signal = np.abs(X[:, 0]) + X[:, 1] * X[:, 2]
    X[:, 0] = X[:, 0].round(1) + 100
    X[:, 1] = np.maximum(X[:, 1] - 0.3, 0)
    X[random.random(genes) < 0.2, 2] = np.nan
    return X, *(signal + 0.5 * random.normal(size=(2, genes)))


def fitted_values(X, y):
    """Least squares with an intercept and a term for each column's missing values."""
    terms = np.column_stack([np.ones(len(y)), np.nan_to_num(X), np.isnan(X)])
    return terms @ np.linalg.lstsq(terms, y, rcond=1e-10)[0]


def fitted_by_side(X, y, low):
    fitted = np.empty(len(y))
    for side in (low, ~low):
        fitted[side] = fitted_values(X[side], y[side])
    return fitted


def adj_r2(fitted, measured, terms):
    r2 = np.corrcoef(fitted, measured)[0, 1] ** 2
    return 1 - (1 - r2) * (len(measured) - 1) / (len(measured) - terms - 1)


def side_adj_r2(X, y, y_test, low, side):
    terms = X.shape[1] + np.isnan(X).any(axis=0).sum()
    genes = {"low": low, "high": ~low, "both": slice(None)}[side]
    fitted = fitted_by_side(X, y, low)
    return adj_r2(fitted[genes], y_test[genes], 2 * terms + 1 if side == "both" else terms)


def low_sides(score, thresholds, min_leaf):
    """Each way to cut at one of the thresholds, with missing scores on either side."""
    for threshold in thresholds:
        for low in (score <= threshold, ~(score > threshold)):
            if min(low.sum(), (~low).sum()) >= min_leaf:
                yield low
