"""Which of many features are worth a search for a split.

A search refits both sides at every cut, which takes genes x terms^2 steps for each feature. The
score test (Zeileis et al. 2008) estimates the same gain from one fit, in genes x terms.
"""

from collections.abc import Sequence

import numpy as np
from scipy.linalg import cho_solve, solve_triangular

from promotree.models.nodes import Floats, Mask
from promotree.models.search.thresholds import RIDGE

MANY = 40  # features, past which they are screened
KEPT = 12
QUANTILES = (0.05, 0.2, 0.35, 0.5, 0.65, 0.8, 0.95)
SAMPLE = 1000  # genes that place the quantiles


def promise(Z: Floats, X: Floats) -> Floats:
    """For each column of `X`, about how far its best split would lower the squared error.

    `Z` has the same genes' terms and, last, their response.
    """
    products = Z.T @ Z
    root = np.linalg.cholesky(products[:-1, :-1] + RIDGE * np.eye(len(products) - 1))
    residual = Z[:, -1] - Z[:, :-1] @ cho_solve((root, True), products[-1, :-1])
    pulls = (Z[:, :-1] * residual[:, None]).astype(np.float32)
    ordered = np.sort(X[:: 1 + len(X) // SAMPLE], axis=0)
    known = np.maximum((~np.isnan(ordered)).sum(axis=0) - 1, 0)
    cuts = np.take_along_axis(ordered, np.outer(QUANTILES, known).astype(np.intp), axis=0)
    best, gaps = np.zeros(X.shape[1]), np.isnan(X).any(axis=0)

    def weigh(features: Mask, side: Mask) -> None:
        side = side[:, features]
        sums = solve_triangular(root, pulls.T @ side.astype(np.float32), lower=True)
        spread = (share := side.mean(axis=0)) * (1 - share)
        gains = np.divide((sums**2).sum(axis=0), spread, np.zeros(len(spread)), where=spread > 0)
        best[features] = np.maximum(best[features], gains)

    weigh(gaps, np.isnan(X))
    for before, cut in zip([np.nan, *cuts], cuts, strict=False):
        # Missing scores may go to either side.
        weigh(cut != before, cut >= X)
        weigh((cut != before) & gaps, cut < X)
    return best


def most_promising(promises: Floats, features: Sequence[int]) -> list[int]:
    """The few of the `features` whose promises are greatest, in their own order."""
    return [features[place] for place in sorted(np.argsort(-promises, kind="stable")[:KEPT])]
