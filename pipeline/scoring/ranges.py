"""Sums over ranges of a track's rows, one range a gene.

No sum is a difference of running totals. So an empty range is exactly 0, and a gene's score has
the same bits however genes are chunked and however much of the track is stored.
"""

from collections.abc import Callable
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Indices = NDArray[np.intp]

_PAIRS_AT_ONCE = 1 << 20


def range_sums(values: NDArray[Any], first: Indices, last: Indices) -> Floats:
    """`values[first[g]:last[g]].sum()` for each g."""
    if last.max(initial=0) >= len(values):
        values = np.pad(values, (0, 1))  # reduceat takes no index past the end
    # reduceat also sums from each range's end to the next one's start; order keeps that short.
    filled = np.flatnonzero(first < last)
    filled = filled[first[filled].argsort()]
    sums, edges = np.zeros(len(first)), np.c_[first[filled], last[filled]].ravel()
    sums[filled] = np.add.reduceat(values.astype(np.float64, copy=False), edges)[::2]
    return sums


def pair_sums(term: Callable[[Indices, Indices], Floats], first: Indices, last: Indices) -> Floats:
    """For each gene g, the sum of `term(g, row)` over its rows `first[g] <= row < last[g]`."""
    counts = np.maximum(last - first, 0)
    before = counts.cumsum() - counts
    batches = np.flatnonzero(np.diff(before // _PAIRS_AT_ONCE, prepend=-1))
    sums = np.zeros(len(first))
    for begin, end in pairwise([*batches, len(first)]):
        gene = np.repeat(np.arange(begin, end), counts[begin:end])
        row = np.arange(len(gene)) + (first - before + before[begin])[gene]
        sums[begin:end] = np.bincount(gene - begin, term(gene, row), minlength=end - begin)
    return sums
