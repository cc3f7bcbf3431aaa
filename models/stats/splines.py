"""Piecewise-linear curves as columns for least squares: a coefficient is the height at a knot."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from promotree.models.nodes import Floats
from promotree.models.search.crossproducts import NEGLIGIBLE

TAIL = 0.002  # the share of genes at either end that does not stretch the knots


@dataclass(frozen=True)
class Spline:
    """One feature's knots. Its curve is 0 at the first, and flat beyond the first and the last."""

    knots: Floats
    gaps: bool
    """Whether there is a last column for missing scores."""

    @classmethod
    def through(cls, scores: Floats, knots: int) -> Self:
        """At most so many knots, halfway between even in rank and even in value.

        By rank alone a long tail would be one straight piece, and by value alone the crowd would.
        """
        known = np.sort(scores[~np.isnan(scores)])
        if not len(known):
            return cls(np.zeros(1), gaps=False)
        gaps = len(known) < len(scores)
        rises = np.diff(known) > NEGLIGIBLE * np.abs(known).max()
        last = np.flatnonzero(np.r_[rises, True])
        values, trimmed = known[last], int(TAIL * len(known))
        inner = values.clip(known[trimmed], known[-1 - trimmed])
        place = (last + 1) / len(known) + (inner - inner[0]) / (np.ptp(inner) or 1)
        picks = place.searchsorted(np.linspace(0, 2 - 1e-9, knots)).clip(max=len(values) - 1)
        # A score that many genes share, as 0 is, gets a knot beside it: the curve may jump there.
        beside = picks[1:][np.diff(picks) == 0] + 1
        return cls(values[np.unique(np.r_[picks, beside].clip(max=len(values) - 1))], gaps)

    @property
    def width(self) -> int:
        """The number of columns."""
        return len(self.knots) - 1 + self.gaps

    def roughness(self) -> Floats:
        """How far each inner knot is from the line through its neighbours, (knots - 2, width)."""
        inner = np.arange(max(len(self.knots) - 2, 0))
        share = np.diff(self.knots)[: len(inner)] / (self.knots[inner + 2] - self.knots[inner])
        rows = np.zeros((len(inner), 1 + self.width))
        rows[inner, inner], rows[inner, inner + 1], rows[inner, inner + 2] = share - 1, 1, -share
        return rows[:, 1:]


def spline_columns(splines: Sequence[Spline], X: Floats) -> Floats:
    """A constant, then the columns of each feature of (genes, features)."""
    columns = np.zeros((1 + sum(spline.width for spline in splines), len(X)))
    cells, genes = columns.reshape(-1), np.arange(len(X))
    for spline, own, scores in zip(splines, spline_slices(splines), X.T, strict=True):
        count, absent = len(spline.knots), np.isnan(scores)
        place = np.interp(np.where(absent, -np.inf, scores), spline.knots, np.arange(count))
        # A gene weighs on the knots to either side. The first has no column, and spills to row 0.
        rows = np.r_[0, own.start + np.arange(count - 1), 0] * len(X)
        below = place.astype(np.intp)
        cells[rows[below] + genes] = 1 + below - place
        cells[rows[below + 1] + genes] = place - below
        if spline.gaps:
            columns[own.stop - 1] = absent
    columns[0] = 1
    return columns.T


def spline_slices(splines: Sequence[Spline]) -> list[slice]:
    """Where each feature's columns are in `spline_columns`."""
    ends = 1 + np.cumsum([spline.width for spline in splines])
    return [slice(end - s.width, end) for s, end in zip(splines, ends.tolist(), strict=True)]
