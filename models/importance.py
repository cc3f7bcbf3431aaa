"""Which marks matter: each alone, the loss without it, and the best panel of each size.

Every model here is a sum of curves, one a feature, without a floor. All come from one matrix of
cross-products a fold, so a further set of marks costs a small solve and no pass over the genes.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri
from scipy.stats import rankdata

from promotree.models.nodes import Floats, Indices
from promotree.models.stats.metrics import Estimate, Resampling
from promotree.models.stats.splines import Spline, spline_columns, spline_slices

KNOTS = 6
COLUMNS = 600  # with many features each has fewer knots
GENES_PER_COLUMN = 20
RIDGE = 0.1  # in genes
LARGEST_PANEL = 12
BEAM = 6  # panels of one size that are extended to the next

Marks = tuple[int, ...]


@dataclass(frozen=True)
class Panel:
    """The best set of so many marks."""

    marks: tuple[str, ...]
    """As chosen on all genes."""
    r2: Estimate
    """Held out, where each fold chose its own panel."""
    loss: Estimate
    """Against all marks."""
    recurs: float
    """The share of folds that chose `marks`."""


@dataclass(frozen=True)
class Importance:
    """Held-out R2 of each mark `alone`, and the `loss` when the others have to do without it."""

    alone: dict[str, Estimate]
    loss: dict[str, Estimate]
    panels: list[Panel]


def weigh_marks(
    X: Floats, y: Floats, marks: Mapping[str, Sequence[int]], fold: Indices, draws: Resampling
) -> Importance:
    """Judge `marks`, each a set of columns of (genes, features), on the genes of each `fold`.

    Only the order of a feature's scores matters, so they may be on any scale.
    """
    basis, columns = _curves(X, list(marks.values()))
    Z = np.column_stack([basis, y - y.mean()])
    tests = [np.flatnonzero(fold == number) for number in np.unique(fold)]
    products = Z.T @ Z
    folds = [_Sets(products - Z[test].T @ Z[test], columns) for test in tests]

    def r2(weights: Sequence[Floats]) -> list[Floats]:
        """From each fold's (models, columns), every model's resampled R2."""
        predicted = np.empty((len(weights[0]), len(y)))
        for test, own in zip(tests, weights, strict=True):
            predicted[:, test] = own @ basis[test].T
        return [draws.r2(Z[:, -1], one) for one in predicted]

    whole, *without = r2([sets.without_each() for sets in folds])
    alone = r2([sets.fit([(mark,) for mark in range(len(marks))]) for sets in folds])
    chosen = [list(sets.panels()) for sets in folds]
    held_out = r2([sets.fit(own) for sets, own in zip(folds, chosen, strict=True)])
    names = list(marks)
    panels = [
        Panel(
            tuple(names[mark] for mark in best),
            draws.estimate(own, 1),
            draws.estimate(whole - own),
            picks.count(best) / len(picks),
        )
        for best, own, *picks in zip(
            _Sets(products, columns).panels(), held_out, *chosen, strict=True
        )
    ]
    return Importance(
        {name: draws.estimate(own, 1) for name, own in zip(names, alone, strict=True)},
        {name: draws.estimate(whole - own) for name, own in zip(names, without, strict=True)},
        panels,
    )


def _curves(X: Floats, marks: Sequence[Sequence[int]]) -> tuple[Floats, list[Indices]]:
    """The columns of every feature's curve over its normal scores, and which are each mark's."""
    used = X[:, [feature for mark in marks for feature in mark]]
    # Rounding keeps scores tied that differ only by how their replicates were added up.
    sizes = np.abs(np.nan_to_num(used)).max(axis=0)
    ranks = rankdata((used / np.where(sizes, sizes, 1)).round(13), axis=0, nan_policy="omit")
    normal = ndtri(ranks / (1 + (~np.isnan(used)).sum(axis=0)))
    knots = 1 + max(min(COLUMNS, len(X) // GENES_PER_COLUMN) // used.shape[1], 1)
    splines = [Spline.through(column, min(knots, KNOTS)) for column in normal.T]
    places = (np.arange(own.start, own.stop) for own in spline_slices(splines))
    return spline_columns(splines, normal).toarray(), [
        np.concatenate([next(places) for _ in mark]) for mark in marks
    ]


class _Sets:
    """Least squares on sets of marks, from cross-products whose last column is the response."""

    def __init__(self, products: Floats, columns: Sequence[Indices]) -> None:
        self.products = products + RIDGE * np.diag(np.r_[0, np.ones(len(products) - 2), 0])
        self.columns = columns

    def fit(self, sets: Sequence[Marks]) -> Floats:
        """The weights of each set's model, (sets, columns)."""
        weights = np.zeros((len(sets), len(self.products) - 1))
        for own, marks in zip(weights, sets, strict=True):
            used = self._used(marks)
            own[used] = np.linalg.solve(self.products[np.ix_(used, used)], self.products[used, -1])
        return weights

    def without_each(self) -> Floats:
        """The weights with all marks, then without each in turn, from one inverse."""
        inverse = np.linalg.inv(self.products[:-1, :-1])
        whole = inverse @ self.products[:-1, -1]
        moves = (
            inverse[:, own] @ np.linalg.solve(inverse[np.ix_(own, own)], whole[own])
            for own in self.columns
        )
        return np.array([whole, *(whole - move for move in moves)])

    def panels(self) -> Iterator[Marks]:
        """The best set of one mark, of two and so on, by a beam search on Mallows' Cp."""
        beam: list[Marks] = [()]
        for _ in range(min(len(self.columns), LARGEST_PANEL)):
            costs = dict(extension for marks in beam for extension in self._extensions(marks))
            beam = sorted(costs, key=lambda marks: (costs[marks], marks))[:BEAM]
            yield beam[0]

    def _extensions(self, marks: Marks) -> Iterator[tuple[Marks, float]]:
        used, genes = self._used(marks), self.products[0, 0]
        known = self.products[used]
        weights = np.linalg.solve(known[:, used], known)
        for mark, own in enumerate(self.columns):
            if mark not in marks:
                both = np.append(own, -1)
                left = self.products[both[:, None], both] - known[:, both].T @ weights[:, both]
                error = left[-1, -1] - left[-1, :-1] @ np.linalg.solve(
                    left[:-1, :-1], left[-1, :-1]
                )
                cost = error * (1 + 2 * (len(used) + len(own)) / genes) / self.products[-1, -1]
                yield tuple(sorted((*marks, mark))), round(cost, 10)

    def _used(self, marks: Marks) -> Indices:
        return np.concatenate([[0], *(self.columns[mark] for mark in marks)])
