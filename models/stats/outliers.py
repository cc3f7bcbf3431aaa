"""Which held-out errors are too large to be noise."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import ndtr

from promotree.models.nodes import Floats, Mask

FALSE_DISCOVERIES = 0.05


def standardised(residuals: Floats, classes: ArrayLike) -> Floats:
    """Each residual over the root mean square of its class's, or of all genes' if that is larger.

    So a noisy class has no more outliers than another, and a trace of expression makes none in a
    silent class, whose errors are nearly all 0.
    """
    codes, squares = np.unique(classes, return_inverse=True)[1], residuals**2
    variance = np.maximum(np.bincount(codes, squares) / np.bincount(codes), squares.mean())
    return np.asarray(residuals / np.sqrt(np.where(variance > 0, variance, 1))[codes])


def outlying(z: Floats) -> Mask:
    """Benjamini and Hochberg's discoveries, were the errors standard normal."""
    p = 2 * ndtr(-np.abs(z))
    ordered = np.sort(p)
    passed = ordered[ordered <= FALSE_DISCOVERIES * np.arange(1, len(p) + 1) / len(p)]
    return np.asarray(p <= passed.max(initial=-1))
