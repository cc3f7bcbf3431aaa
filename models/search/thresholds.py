"""The threshold of least squared error among all the distinct scores of a node."""

from collections.abc import Sequence

import numpy as np

from promotree.models.nodes import Floats, Indices, Split
from promotree.models.search.crossproducts import Design, side_errors
from promotree.models.search.splits import Ordering, Shape, leaf_places

GRID = 16  # cuts tried at first, evenly spaced among the candidates
BRANCHES = 8  # parts into which a gap between two tried cuts is then divided
BATCH = 1024  # cuts whose cross-products are in memory at once
RIDGE = 1e-3  # in genes: lets constant and collinear terms through, and changes no real fit
FLAT = 1e-3  # in R2 of the node: a quick search does not look between cuts that differ by less
TIE = 1e-6  # errors closer than this, in variances of the response, are equal


class Profile:
    """The squared error of the leaves below a split, refitted as its cut moves along an ordering.

    `low` and `high` are the subtrees on either side, whose own splits stay where they are. The
    error is found only at the cuts that a search asks for. Without subtrees, `whole` may give the
    cross-products of all the genes.
    """

    def __init__(
        self,
        design: Design,
        ordering: Ordering,
        min_leaf: int,
        low: Shape | None = None,
        high: Shape | None = None,
        whole: Floats | None = None,
    ) -> None:
        self.ordering = ordering
        self._Z = design.Z
        sides = [leaf_places(design.X, ordering.rows, shape) for shape in (low, high)]
        cuts = ordering.cuts()
        if not ordering.missing_low:
            cuts = np.append(cuts, len(ordering.values))
        if all(len(places) >= min_leaf for side in sides for places in side):
            first = max(places[min_leaf - 1] for places in sides[0]) + 1
            last = min(places[-min_leaf] for places in sides[1])
            self._cuts = cuts[cuts.searchsorted(first) : cuts.searchsorted(last, "right")]
        else:
            self._cuts = cuts[:0]
        self._tried = np.empty(0, dtype=np.intp)
        self._errors = np.empty((2, 0))
        self.error = np.inf
        if len(self._cuts):
            # Each leaf's genes, their cross-products, and the sides from which it gets them.
            if low or high:
                self._leaves = [
                    (places, design.products(ordering.rows[places]), [side])
                    for side, leaves in enumerate(sides)
                    for places in leaves
                ]
            else:
                whole = design.products(ordering.rows) if whole is None else whole
                self._leaves = [(sides[0][0], whole, [0, 1])]
            self._try(np.unique(np.arange(GRID + 1) * (len(self._cuts) - 1) // GRID))

    @property
    def split(self) -> Split:
        """The best split so far, whose error is `error`."""
        return self.ordering.split(int(self._cuts[self._tried[self._best]]))

    def zoom(self, flat: float = 0) -> None:
        """Close in on the best cut so far, until its tried neighbours are adjacent or as good.

        Errors count as equally good within `flat`.
        """
        while len(self._cuts):
            near = self._errors[:, max(self._best - 1, 0) : self._best + 2].sum(axis=0)
            gaps = np.arange(max(self._best - 1, 0), min(self._best + 1, len(self._tried) - 1))
            if np.ptp(near) < flat or not self._open(gaps):
                return

    def narrow(self, ceiling: float) -> bool:
        """Look into each gap that could hold an error below `ceiling`; False if none could.

        Adding genes never lowers a least-squares error. So no cut in a gap does better than the
        low side's error at the gap's start plus the high side's at its end.
        """
        floor = self._errors[0, :-1] + self._errors[1, 1:]
        return self._open(np.flatnonzero(floor < ceiling))

    def _open(self, gaps: Indices) -> bool:
        start, end = self._tried[gaps, None], self._tried[gaps + 1, None]
        inside = start + (end - start) * np.arange(1, BRANCHES) // BRANCHES
        fresh = np.unique(inside[inside > start])
        for first in range(0, len(fresh), BATCH):
            self._try(fresh[first : first + BATCH])
        return len(fresh) > 0

    def _try(self, candidates: Indices) -> None:
        cuts = self._cuts[candidates]
        errors = np.concatenate([self._errors, self._side_errors(cuts)], axis=1)
        tried = np.concatenate([self._tried, candidates])
        order = tried.argsort()
        self._tried, self._errors = tried[order], errors[:, order]
        total = self._errors.sum(axis=0)
        self._best = int(total.argmin())
        self.error = float(total[self._best])

    def _side_errors(self, cuts: Indices) -> Floats:
        errors = np.zeros((2, len(cuts)))
        for places, whole, sides in self._leaves:
            rows, own = self.ordering.rows.take(places), places.searchsorted(cuts)
            errors += side_errors(self._Z, rows, own, whole, sides, RIDGE)
        return errors


def best_profile(profiles: Sequence[Profile], *, exact: bool) -> Profile | None:
    """The profile with the best split, if any has one.

    An `exact` search proves that no other cut is better; otherwise the search closes in on the
    best cut of the grid.
    """
    best = min(profiles, key=lambda profile: profile.error)
    if best.error == np.inf:
        return None
    best.zoom(0 if exact else FLAT * len(best.ordering.rows))
    for profile in sorted(profiles, key=lambda profile: profile.error) if exact else ():
        while profile.narrow(best.error - TIE):
            best = min(best, profile, key=lambda profile: profile.error)
    return best
