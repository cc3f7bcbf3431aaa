"""The places where a node's genes can be cut, and the shape of a tree before it has equations."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from numbers import Integral, Real

import numpy as np

from promotree.models.nodes import Equation, Floats, Indices, Node, Split
from promotree.models.search.crossproducts import NEGLIGIBLE, Design
from promotree.models.search.names import Way, node_names

GENES_PER_COEFFICIENT = 3


@dataclass(frozen=True)
class Shape:
    """A split and the shapes on either side of it, where None is a leaf."""

    split: Split
    low: "Shape | None" = None
    high: "Shape | None" = None
    pinned: bool = False
    """Whether the threshold stays where it is when the leaves below it change."""


@dataclass(frozen=True)
class Ordering:
    """A node's genes from low to high on one feature, with the missing scores at one end.

    A cut is the number of genes that go low. `values` are the scores that are present, sorted.
    """

    feature: int
    rows: Indices
    values: Floats
    missing_low: bool

    @property
    def offset(self) -> int:
        """The number of genes before the first score."""
        return len(self.rows) - len(self.values) if self.missing_low else 0

    def cuts(self) -> Indices:
        """Every cut between two scores that differ by more than rounding error."""
        distinct = np.diff(self.values) > NEGLIGIBLE * np.abs(self.values).max(initial=0)
        return np.flatnonzero(distinct) + (1 + self.offset)

    def split(self, cut: int) -> Split:
        """The split that makes a cut, with its threshold midway between the two scores."""
        above = cut - self.offset
        if above == len(self.values):
            return Split(self.feature, math.inf, missing_low=False)
        return self.split_at(float(self.values[above - 1] + self.values[above]) / 2)

    def split_at(self, threshold: float) -> Split:
        """The split at a threshold. If no score is missing here, later ones follow the mean."""
        if len(self.values) < len(self.rows):
            return Split(self.feature, threshold, self.missing_low)
        return Split(self.feature, threshold, bool(self.values.mean() <= threshold))


def orderings(X: Floats, rows: Indices, feature: int) -> list[Ordering]:
    """The genes in order of a feature: once, or twice if missing scores can go to either end."""
    score = X[:, feature].take(rows)
    absent = np.isnan(score)
    missing = rows[absent]
    if len(missing):
        rows, score = rows[~absent], score[~absent]
    order = score.argsort()
    rows, score = rows.take(order), score.take(order)
    found = [Ordering(feature, np.concatenate([rows, missing]), score, missing_low=False)]
    if len(missing):
        found.append(Ordering(feature, np.concatenate([missing, rows]), score, missing_low=True))
    return found


def divide(X: Floats, rows: Indices, split: Split) -> tuple[Indices, Indices]:
    """The rows that go low, and those that go high."""
    low = split.is_low(X[:, split.feature].take(rows))
    return rows.compress(low), rows.compress(~low)


def leaf_rows(X: Floats, rows: Indices, shape: Shape | None) -> Iterator[Indices]:
    """The rows in each leaf, from low to high."""
    if shape is None:
        yield rows
    else:
        low, high = divide(X, rows, shape.split)
        yield from leaf_rows(X, low, shape.low)
        yield from leaf_rows(X, high, shape.high)


def leaf_places(X: Floats, rows: Indices, shape: Shape | None) -> list[Indices]:
    """For each leaf, the positions in `rows` of the genes that it would receive."""
    if shape is None:
        return [np.arange(len(rows))]
    low = shape.split.is_low(X[:, shape.split.feature].take(rows))
    sides = (np.flatnonzero(low), shape.low), (np.flatnonzero(~low), shape.high)
    return [side.take(own) for side, to in sides for own in leaf_places(X, rows.take(side), to)]


def leaf_numbers(X: Floats, shape: Shape | None) -> Indices:
    """Each gene's leaf, numbered from low to high."""
    numbers = np.empty(len(X), np.intp)
    for number, rows in enumerate(leaf_rows(X, np.arange(len(X)), shape)):
        numbers[rows] = number
    return numbers


def split_rows(X: Floats, rows: Indices, shape: Shape | None) -> Iterator[tuple[Split, Indices]]:
    """Each split with the rows that reach it, parents first and low before high."""
    if shape:
        yield shape.split, rows
        low, high = divide(X, rows, shape.split)
        yield from split_rows(X, low, shape.low)
        yield from split_rows(X, high, shape.high)


def shape_of(node: Node | None) -> Shape | None:
    """A fitted tree without its equations."""
    if node is None or node.split is None:
        return None
    return Shape(node.split, shape_of(node.low), shape_of(node.high))


def smallest_leaf(min_leaf: float, genes: int, predictors: int) -> int:
    """The fewest genes in a leaf, from a count or a share, and enough to fit its equation."""
    if isinstance(min_leaf, Integral) and min_leaf >= 1:
        wanted = int(min_leaf)
    elif isinstance(min_leaf, Real) and 0 < min_leaf < 1:
        wanted = math.ceil(min_leaf * genes)
    else:
        raise ValueError(
            f"min_leaf must be a whole number of genes or a share below 1, not {min_leaf!r}"
        )
    return max(wanted, GENES_PER_COEFFICIENT * (predictors + 1))


def without(predictors: Sequence[int], feature: int) -> tuple[int, ...]:
    """The predictors that are left below a split, under the 2015 rules."""
    return tuple(column for column in predictors if column != feature)


def fit_nodes(
    design: Design,
    rows: Indices,
    shape: Shape | None,
    names: Sequence[str],
    *,
    drop_split_feature: bool = False,
    shrink: bool = False,
) -> Node:
    """Give every node of a shape its name and its equation."""
    node_name = iter(node_names(list(ways(shape)), names))

    def fit(
        rows: Indices, shape: Shape | None, predictors: tuple[int, ...], parent: Equation | None
    ) -> Node:
        name = next(node_name)
        equation = design.equation(design.products(rows), predictors, parent if shrink else None)
        if shape is None:
            return Node(name, len(rows), equation, predictors)
        split = shape.split
        below = without(predictors, split.feature) if drop_split_feature else predictors
        sides = zip(divide(design.X, rows, split), (shape.low, shape.high), strict=True)
        low, high = (fit(genes, child, below, equation) for genes, child in sides)
        return Node(name, len(rows), equation, predictors, split, low, high)

    return fit(rows, shape, design.predictors, None)


def ways(shape: Shape | None, way: Way = ()) -> Iterator[Way]:
    """The way to each node, parents first and low before high."""
    yield way
    if shape:
        yield from ways(shape.low, (*way, (shape.split, False)))
        yield from ways(shape.high, (*way, (shape.split, True)))
