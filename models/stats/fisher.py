"""Fisher's exact test for every class against every set of genes at once."""

import numpy as np
from numpy.typing import NDArray
from scipy.special import gammaln

Counts = NDArray[np.int64]
# Two tables that are equally likely must tie, whatever the rounding of their logarithms.
_TIE = 1 + 1e-8


def odds_ratios(both: Counts, classes: Counts, sets: Counts) -> NDArray[np.float64]:
    """The odds of being in a set within a class, over those outside it. Shapes as below."""
    class_only, set_only = classes[:, None] - both, sets - both
    neither = classes.sum() - both - class_only - set_only
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.asarray(both * neither / (class_only * set_only))


def fisher_p_values(both: Counts, classes: Counts, sets: Counts) -> NDArray[np.float64]:
    """Two-sided p-values, (classes, sets), of the genes that each class and set have in common.

    `classes` and `sets` are their sizes, and the classes together are all the genes. Sets of one
    size share a distribution, so thousands of sets cost little more than hundreds.
    """
    total = int(classes.sum())
    log_factorial = gammaln(np.arange(total + 1) + 1)
    p_values = np.empty(both.shape)
    for size in np.unique(sets):
        alike = np.flatnonzero(sets == size)
        for row, members in enumerate(classes):
            least = max(0, members + size - total)
            k = np.arange(least, min(members, size) + 1)
            cells = k, members - k, size - k, total - members - size + k
            surprise = log_factorial.take(cells).sum(axis=0)
            weights = np.exp(surprise.min() - surprise)
            ordered = np.sort(weights)
            as_rare = ordered.searchsorted(weights[both[row, alike] - least] * _TIE, "right")
            sums = ordered.cumsum()
            p_values[row, alike] = sums[as_rare - 1] / sums[-1]
    return p_values
