"""Growing a tree one leaf at a time, by least squares."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
from scipy.special import chdtri

from promotree.models.nodes import Floats, Indices, Mask, Split
from promotree.models.search.crossproducts import Design, squared_error
from promotree.models.search.screening import MANY, most_promising, promise
from promotree.models.search.splits import (
    Shape,
    divide,
    leaf_numbers,
    leaf_rows,
    orderings,
    split_rows,
)
from promotree.models.search.thresholds import GRID, RIDGE, TIE, Profile, best_profile

# The way from the root to a node: each split's feature, and whether the way goes high.
Path = tuple[tuple[int, bool], ...]
Judge = Callable[[Design, Mask, Split], bool]
"""Whether a split may be made of the node that holds these genes of the design."""

RIVALS = 4  # features that may offer a leaf a split, in turn
NEARLY = 2 / 3  # of another split's gain
SECOND_LOOK = 0.01  # the gain in R2 of a second split at which the first is thought over


@dataclass(frozen=True)
class Grower:
    """Grows a tree on some rows of a design, with splits on some `features`.

    An `exact` grower proves each threshold the best, tries further features when the `judge`
    refuses a split, and moves no threshold to where it would be refused. `chance` is how often
    noise alone may offer a leaf a split.
    """

    design: Design
    rows: Indices
    min_leaf: int
    min_gain: float
    features: Sequence[int]
    price: float = 0
    """R2 that a split must add besides `min_gain`, unless it explains an interaction."""
    exact: bool = False
    chance: float = 0.01
    judge: Judge = lambda design, genes, split: True
    gains: dict[Path, list[tuple[float, int]]] = field(default_factory=dict)
    """A leaf is ranked once: the small moves of thresholds above it hardly change its gains."""

    def grow(self, leaves: int, lead: Split | None = None) -> Shape | None:
        """A tree of at most so many leaves. A `lead` is its first split, and stays where it is."""
        if leaves < 2:
            return None
        shape = Shape(lead, pinned=True) if lead else self._grow(None)
        if shape and not lead and leaves > 2:
            shape = self._look_ahead(shape)
        for _ in range(leaves - 2):
            if not (shape and (grown := self._grow(shape))):
                break
            shape = grown
        return self.refine(shape, self.rows) if self.exact else shape

    def lead(self, beyond: Design, tree: Shape | None = None) -> Split | None:
        """The split that best explains `beyond`, unless a `tree` or one feature of it nearly does.

        `beyond` is the design of what the additive model leaves unexplained.
        """
        seeker = self.seeker(beyond)
        best = seeker._grow(None)
        if best is None:
            return None
        explained = np.zeros(self.design.X.shape[1])
        for split, rows in split_rows(self.design.X, self.rows, tree):
            explained[split.feature] += seeker._gain(split, rows)
        whole = np.sum(beyond.Z[self.rows, -1] ** 2) - self._tree_error(tree)
        nearly = max(*explained, whole) >= NEARLY * seeker._gain(best.split, self.rows)
        return None if nearly else best.split

    def refine(self, shape: Shape | None, rows: Indices, path: Path | None = None) -> Shape | None:
        """Move each threshold, from the root down, to where the leaves below it fit best.

        With a `path`, only the splits along it move.
        """
        if shape is None or path == ():
            return shape
        split = shape.split if shape.pinned else self.move(shape, rows)
        if self.exact and split != shape.split:
            genes = np.bincount(rows, minlength=len(self.design.X)) > 0
            split = split if self.judge(self.design, genes, split) else shape.split
        sides = zip((shape.low, shape.high), divide(self.design.X, rows, split), strict=True)
        low, high = (
            self.refine(child, genes, path and (path[1:] if path[0][1] == side else ()))
            for side, (child, genes) in enumerate(sides)
        )
        return Shape(split, low, high, shape.pinned)

    def move(self, shape: Shape, rows: Indices) -> Split:
        """The first split of a shape, at the threshold where the leaves below it fit best."""
        profiles = [
            Profile(self.design, ordering, self.min_leaf, shape.low, shape.high)
            for ordering in orderings(self.design.X, rows, shape.split.feature)
        ]
        best = best_profile(profiles, exact=self.exact)
        # A split on whether a score was measured is another question, not another threshold.
        movable = best and not (shape.split.on_missing or best.split.on_missing)
        if best and movable and best.error < self._tree_error(shape, rows) + TIE:
            return best.split
        return shape.split

    def trim(self, shape: Shape | None, rows: Indices) -> Shape | None:
        """A tree without the last splits that gain too little."""
        if shape is None:
            return None
        low, high = divide(self.design.X, rows, shape.split)
        shape = replace(shape, low=self.trim(shape.low, low), high=self.trim(shape.high, high))
        least = (self.min_gain + self.price * (not shape.pinned)) * len(self.rows)
        return shape if shape.low or shape.high or self._gain(shape.split, rows) > least else None

    def seeker(self, beyond: Design) -> "Grower":
        """A grower for what the additive model leaves."""
        return replace(self, design=beyond, price=0, gains={})

    def _gain(self, split: Split, rows: Indices) -> float:
        """How much more a split lowers the squared error than its coefficients do by chance."""
        error, coefficients = self._tree_error(Shape(split), rows), self.design.Z.shape[1] - 1
        noise = error / max(len(rows) - 2 * coefficients, 1)
        return float(self._tree_error(None, rows) - error - coefficients * noise)

    def _look_ahead(self, greedy: Shape) -> Shape:
        """The first split that does best once a second is added.

        The one that does best alone may cut across a class, which then needs two leaves. Its
        rivals are the split that would follow it, and the best on the next best feature.
        """
        offers = [self._offers(path, rows) for path, rows in self._leaves(greedy).items()]
        if not any(own and own[0][0] > SECOND_LOOK * len(self.rows) for own in offers):
            return greedy
        grown = replace(self, exact=False, gains=dict(self.gains))._grow(greedy)
        second = grown and (grown.low or grown.high)
        if not (grown and second):
            return greedy
        runners_up = (self._split(self.rows, feature) for _, feature in self.gains[()][1:2])
        best, least = greedy, self._tree_error(grown)
        for split in (second.split, *runners_up):
            if split and self.judge(self.design, np.ones(len(self.design.X), bool), split):
                scout = replace(self, exact=False, gains={(): self.gains[()]})
                error = self._tree_error(scout._grow(Shape(split)) or Shape(split))
                if error < least - TIE:
                    best, least = Shape(split), error
                    self.gains.clear()
                    self.gains.update(scout.gains)
        return best

    def _grow(self, shape: Shape | None) -> Shape | None:
        """Split the leaf that gains most, then let the splits above it adjust."""
        leaves, numbers = self._leaves(shape), leaf_numbers(self.design.X, shape)
        open_leaves = [path for path, rows in leaves.items() if self._offers(path, rows)]
        for path in sorted(open_leaves, key=lambda path: -self.gains[path][0][0]):
            genes = numbers == list(leaves).index(path)
            for _, feature in self.gains[path][: RIVALS if self.exact else 1]:
                split = self._split(leaves[path], feature)
                if split and self.judge(self.design, genes, split):
                    return self.refine(_graft(shape, path, Shape(split)), self.rows, path)
            self.gains[path] = []
        return None

    def _leaves(self, shape: Shape | None) -> dict[Path, Indices]:
        return dict(zip(_paths(shape), leaf_rows(self.design.X, self.rows, shape), strict=True))

    def _offers(self, path: Path, rows: Indices) -> list[tuple[float, int]]:
        if path not in self.gains:
            self.gains[path] = self._rank_features(rows)
        return self.gains[path]

    def _rank_features(self, rows: Indices) -> list[tuple[float, int]]:
        """The fall in squared error that each feature offers on the grid, greatest first.

        Features are left out if their gain is too small, or could be chance by a
        chi-squared test with Bonferroni's correction.
        """
        if len(rows) < 2 * self.min_leaf:
            return []
        coefficients = self.design.Z.shape[1] - 1
        products = self.design.products(rows)
        whole = float(squared_error(products, RIDGE))
        critical = chdtri(coefficients, self.chance / (self.design.X.shape[1] * GRID))
        gains = []
        for feature in self._screened(rows):
            error = min(profile.error for profile in self._profiles(rows, feature, products))
            noise = error / (len(rows) - 2 * coefficients)
            worth = coefficients * noise + (self.min_gain + self.price) * len(self.rows)
            if whole - error > max(critical * noise, worth, RIDGE):
                gains.append((whole - error, feature))
        # Features that part the genes alike tie, whatever rounding says.
        return sorted(gains, key=lambda gain: -round(gain[0] / TIE))

    def _screened(self, rows: Indices) -> Sequence[int]:
        if len(self.features) <= MANY:
            return self.features
        scores = self.design.X[rows][:, list(self.features)]
        return most_promising(promise(self.design.Z[rows], scores, self.min_leaf), self.features)

    def _split(self, rows: Indices, feature: int) -> Split | None:
        profiles = self._profiles(rows, feature, self.design.products(rows))
        best = best_profile(profiles, exact=self.exact)
        return best.split if best else None

    def _profiles(self, rows: Indices, feature: int, whole: Floats) -> list[Profile]:
        found = orderings(self.design.X, rows, feature)
        return [Profile(self.design, ordering, self.min_leaf, whole=whole) for ordering in found]

    def _tree_error(self, shape: Shape | None, rows: Indices | None = None) -> float:
        leaves = leaf_rows(self.design.X, self.rows if rows is None else rows, shape)
        return sum(float(squared_error(self.design.products(leaf), RIDGE)) for leaf in leaves)


def _paths(shape: Shape | None, path: Path = ()) -> Iterator[Path]:
    if shape is None:
        yield path
    else:
        yield from _paths(shape.low, (*path, (shape.split.feature, False)))
        yield from _paths(shape.high, (*path, (shape.split.feature, True)))


def _graft(shape: Shape | None, path: Path, stump: Shape) -> Shape:
    if shape is None:
        return stump
    if path[0][1]:
        return replace(shape, high=_graft(shape.high, path[1:], stump))
    return replace(shape, low=_graft(shape.low, path[1:], stump))
