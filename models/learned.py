"""A tree of linear models that keeps only the splits which recur on other chromosomes."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from promotree.models.additive import AdditiveModel
from promotree.models.base import Features, TreeModel, check_count
from promotree.models.nodes import Indices, Mask, Split
from promotree.models.search.crossproducts import Design, squared_error
from promotree.models.search.growth import Grower
from promotree.models.search.recurrence import FOLDS, REPEATS, Regrown, Reruns, resampled_parts
from promotree.models.search.splits import Shape, divide, fit_nodes, smallest_leaf
from promotree.models.search.thresholds import RIDGE

KNOTS = 8  # of the additive model, which here only points to where it fails
SHORTLIST = 8  # features that the resampled trees may split on


class LinearTree(TreeModel):
    """A tree of at most `max_leaves` linear models, of splits that recur under resampling.

    The groups are dealt into `folds` folds `repeats` times, by `random_state`, and a tree is grown
    without each fold. `predictors` lists the columns that equations may use; every column may be
    split on. `min_leaf` is the fewest genes in a leaf, as a count or as a share of all genes.
    `shrink` draws each node's slopes toward its parent's, as far as the data suggest. `min_gain` is
    the R2 that a further class must add, on top of what the BIC asks.
    """

    def __init__(
        self,
        max_leaves: int = 8,
        predictors: Features | None = None,
        min_leaf: float = 0.02,
        random_state: int | None = 0,
        shrink: bool = True,
        folds: int = FOLDS,
        repeats: int = REPEATS,
        min_gain: float = 0.001,
    ) -> None:
        self.max_leaves = max_leaves
        self.predictors = predictors
        self.min_leaf = min_leaf
        self.random_state = random_state
        self.shrink = shrink
        self.folds = folds
        self.repeats = repeats
        self.min_gain = min_gain

    def fit(self, X: ArrayLike, y: ArrayLike, groups: ArrayLike | None = None) -> Self:
        """Learn the tree. Genes of one of the `groups` (chromosomes) are resampled together."""
        check_count("max_leaves", self.max_leaves, 1)
        check_count("folds", self.folds, 2)
        check_count("repeats", self.repeats, 1)
        design = self.design(X, y, reset=True)
        rows = np.arange(len(design.X))
        parts = resampled_parts(groups, len(rows), self.folds, self.repeats, self.random_state)
        self._additive = AdditiveModel(KNOTS).fit(design.X, design.y).curves_
        self._price = bic_price(design)
        beyond = self._beyond(design)
        shortlist = self._shortlist(design, beyond)
        growers = [
            # The other fold is a stricter judge than the tests of worth and chance, so those are
            # relaxed: a split should not fail to recur only because it had half the genes.
            replace(
                self._grower(design, train),
                features=shortlist,
                min_gain=self.min_gain / 2,
                price=self._price / 2,
                chance=1,
                judge=partial(_predicts_better, train, test),
            )
            for train, test in parts
        ]
        grower = replace(self._grower(design, rows), features=shortlist, exact=True)
        self._plain = self._voters = _Resampled(growers, self.max_leaves)
        self._shape = self._plain.support(grower)
        # Curves can use up the leaves, so an interaction that the tree passes over goes first.
        if lead := grower.lead(beyond, self._shape):
            led = _Resampled(growers, self.max_leaves, beyond)
            if shape := led.support(grower, lead):
                self._voters, self._shape = led, shape
        self.tree_ = fit_nodes(design, rows, self._shape, self._names(), shrink=self.shrink)
        return self

    def rechoose(self, design: Design, rows: Indices) -> Shape | None:
        """Move each threshold, from the root down, to where the leaves below it fit best."""
        shape = self._shape
        if shape and shape.pinned:
            split = self._grower(self._beyond(design), rows).move(Shape(shape.split), rows)
            shape = replace(shape, split=split)
        return self._grower(design, rows).refine(shape, rows)

    def rerun(self, design: Design, groups: ArrayLike | None, seed: int) -> Reruns:
        """The resampled trees that judged the splits, and what each resample would have kept."""
        beyond, kept = self._beyond(design), []
        for grower, shape in zip(self._plain.growers, self._plain, strict=True):
            trim = partial(self._grower(grower.design, grower.rows).trim, rows=grower.rows)
            lead = grower.lead(beyond, trim(shape))
            kept.append(trim(grower.grow(self.max_leaves, lead) if lead else shape))
        return Reruns(list(self._voters), kept)

    def _beyond(self, design: Design) -> Design:
        total, floor = self._additive.total(design.X), self._additive.floor
        return design.less(floor(total), floor.slope(total)) if floor else design.less(total)

    def _shortlist(self, design: Design, beyond: Design) -> list[int]:
        """Where features are many, those that come nearest to winning some node of a first tree."""
        scout = self._grower(design, np.arange(len(design.X)))
        if len(scout.features) <= SHORTLIST:
            return list(scout.features)
        seeker = scout.seeker(beyond)
        scout.grow(self.max_leaves)
        seeker.grow(2)
        # Resampling moves a gain by about its square root.
        behind = sorted(
            ((offers[0][0] - gain) / math.sqrt(offers[0][0]), feature)
            for offers in (*scout.gains.values(), *seeker.gains.values())
            for gain, feature in offers
        )
        return sorted(list(dict.fromkeys(feature for _, feature in behind))[:SHORTLIST])

    def _grower(self, design: Design, rows: Indices) -> Grower:
        least = smallest_leaf(self.min_leaf, len(rows), len(design.predictors))
        return Grower(design, rows, least, self.min_gain, range(design.X.shape[1]), self._price)


class _Resampled(Sequence[Shape | None]):
    """Each grower's tree, grown when first asked for: a clear vote needs only some of them.

    Given what the additive model leaves, `beyond`, each begins with its best split of that.
    """

    def __init__(
        self, growers: Sequence[Grower], leaves: int, beyond: Design | None = None
    ) -> None:
        self.growers, self._leaves, self._beyond = growers, leaves, beyond
        self._grown: dict[int, Shape | None] = {}

    def __len__(self) -> int:
        return len(self.growers)

    def __iter__(self) -> Iterator[Shape | None]:
        return (self[number] for number in range(len(self)))

    def __getitem__(self, number: int) -> Shape | None:  # type: ignore[override]
        if number not in self._grown:
            grower = replace(self.growers[number], gains={})
            lead = grower.lead(self._beyond) if self._beyond else None
            self._grown[number] = grower.grow(self._leaves, lead)
        return self._grown[number]

    def support(self, grower: Grower, lead: Split | None = None) -> Shape | None:
        """The tree of all genes, with only such splits as recur in these."""
        regrown = Regrown(grower.design.X, self)
        if lead and not regrown.keeps(grower.rows, lead):
            return None
        judged = replace(
            grower,
            judge=lambda _, genes, split: regrown.keeps(np.flatnonzero(genes), split),
            gains={},
        )
        return regrown.prune(judged.grow(self._leaves, lead), grower.rows)


def bic_price(design: Design) -> float:
    """The R2 that the BIC asks of one more equation, beyond what it gains by chance."""
    genes, columns = design.Z.shape
    noise = float(squared_error(design.Z.T @ design.Z, RIDGE)) / genes
    return float(max(math.log(genes) - 1, 0) * (columns - 1) * noise / genes)


def _predicts_better(
    train: Indices, test: Indices, design: Design, genes: Mask, split: Split
) -> bool:
    """Whether equations from a node's `train` genes predict its `test` genes better if split."""
    train, test = train[genes[train]], test[genes[test]]
    sides = [design.products(rows) for rows in divide(design.X, train, split)]
    parent = design.equation(sides[0] + sides[1], design.predictors)
    gain = 0.0
    for products, rows in zip(sides, divide(design.X, test, split), strict=True):
        child = design.equation(products, design.predictors, parent)
        gain += design.error(parent, rows) - design.error(child, rows)
    return bool(gain > 0)
