"""One cell line's part in the search for a shared tree: the errors that splits would leave in it.

Each line has its own equations and its own predictors. Only the splits are common, and they are
made on steps of the common scale.
"""

from collections.abc import Iterable, Sequence
from itertools import groupby
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from promotree.models.additive import AdditiveModel
from promotree.models.learned import KNOTS, bic_price
from promotree.models.nodes import Floats, Indices, Mask
from promotree.models.search.crossproducts import Design
from promotree.models.search.names import Way
from promotree.models.search.recurrence import Regrown
from promotree.models.search.screening import promise
from promotree.models.search.splits import (
    Shape,
    divide,
    leaf_numbers,
    leaf_rows,
    smallest_leaf,
    split_rows,
)
from promotree.models.shared.ladders import CUTS
from promotree.models.shared.leaves import Leaf

MIN_LEAF = 0.02
SAMPLE = 4000  # genes on which two trees are compared

Shapes = Sequence[Shape | None]


class Part(NamedTuple):
    """The genes of one `fit` (all of them, or all but a fold), or a `half` of them from 1."""

    fit: int
    half: int = 0


class Place(NamedTuple):
    """A node of some part's tree, and the subtrees that stay as they are below its split."""

    part: Part
    way: Way = ()
    low: Shape | None = None
    high: Shape | None = None
    beyond: bool = False
    """Whether the response is what the additive model leaves of expression."""


class Question(NamedTuple):
    """Asks for the error that is left if a node is split on a feature, at some rising steps."""

    place: Place
    feature: int
    cuts: tuple[int, ...]


class LineSums:
    """`steps` is (genes, features to split on). `parts` has, for each fit, (1 + halves, genes).

    `designs` has the design of each fit's genes. Errors are in variances of expression.
    """

    def __init__(self, steps: Floats, parts: Sequence[Mask], designs: Iterable[Design]) -> None:
        self.steps, self.parts = np.asfortranarray(steps), parts
        self._whole_steps = np.fmin(self.steps.T, CUTS + 1).astype(np.uint8)
        self._Z, self._prices = [], []
        for (genes, *_), design in zip(parts, designs, strict=True):
            additive = AdditiveModel(KNOTS).fit(design.X, design.y).predict(design.X)
            # Every line is held for the whole search, so in single precision.
            Z = np.zeros((len(steps), design.Z.shape[1] + 1), np.float32)
            Z[genes] = np.column_stack([design.Z, design.less(additive).Z[:, -1]])
            self._Z.append(Z)
            self._prices.append(bic_price(design) * len(design.y))

    def __sizeof__(self) -> int:
        arrays = (self.steps, *self.parts, *self._Z)
        return self._whole_steps.nbytes + sum(array.nbytes for array in arrays)

    def sizes(self, parts: Sequence[Part]) -> Floats:
        """For each part, its genes and the error that the BIC asks a split to save, (parts, 2)."""
        genes = [(self.parts[fit][half].sum(), self.parts[fit][0].sum()) for fit, half in parts]
        prices = [self._prices[part.fit] for part in parts]
        return np.array([(n, p * n / whole) for (n, whole), p in zip(genes, prices, strict=True)])

    def errors(self, questions: Sequence[Question]) -> Floats:
        """Every question's answer, end to end.

        One is (2, cuts + 1): with missing scores high, then low. The last cut parts the genes that
        have a score from those that lack one, so the very last error is that of no split at all.
        """
        answers: list[ArrayLike] = []
        for place, asked in groupby(questions, lambda question: question.place):
            rows = self._rows(place.part, place.way)
            if not len(rows):
                answers += [np.zeros(2 * len(cuts) + 2) for *_, cuts in asked]
                continue
            genes = [(rows, [0, 1])]
            if place.low or place.high:
                below = (leaf_rows(self.steps, rows, shape) for shape in (place.low, place.high))
                genes = [(own, [side]) for side, parted in enumerate(below) for own in parted]
            leaves = [Leaf(self._design(place, own), own, sides) for own, sides in genes]
            terms, least = self._Z[place.part.fit].shape[1] - 2, self._least(place.part)
            for _, feature, cuts in asked:
                steps = self._whole_steps[feature]
                answers.append(sum(leaf.cost(steps, cuts, terms, least) for leaf in leaves))
        return np.concatenate([np.ravel(answer) for answer in answers])

    def promises(self, places: Sequence[Place]) -> Floats:
        """What a split of each node on each feature might gain, (places, features)."""
        found = np.zeros((len(places), self.steps.shape[1]))
        for own, place in zip(found, places, strict=True):
            if len(rows := self._rows(place.part, place.way)):
                own[:] = promise(
                    self._design(place, rows), self.steps[rows], self._least(place.part)
                )
        return found

    def recurs(self, trees: Sequence[tuple[int, Shape | None, Shapes]]) -> Floats:
        """For each split of each (fit, tree, trees of its halves), the share in which it recurs.

        Beside that is 1, or 0 if it leaves all this line's genes on one side: (splits, 2).
        """
        shares = []
        for fit, shape, others in trees:
            regrown = Regrown(self.steps, others)
            for split, rows in split_rows(self.steps, self._rows(Part(fit), ()), shape):
                parted = all(map(len, divide(self.steps, rows, split)))
                shares.append((regrown.recurs(rows, split), 1) if parted else (0, 0))
        return np.array(shares, float).reshape(-1, 2)

    def likeness(self, trees: Sequence[tuple[Shapes, Shapes]]) -> Floats:
        """For each fit's first trees, end to end: the mean adjusted Rand index with its second."""
        means = []
        for fit, (shapes, others) in enumerate(trees):
            rows = self._rows(Part(fit), ())
            steps = np.asfortranarray(self.steps[rows[:: 1 + len(rows) // SAMPLE]])
            theirs = [leaf_numbers(steps, other) for other in others]
            for ours in (leaf_numbers(steps, shape) for shape in shapes):
                means.append(sum(rand_index(ours, one) for one in theirs) / max(len(theirs), 1))
        return np.array(means)

    def _least(self, part: Part) -> int:
        genes = int(self.parts[part.fit][part.half].sum())
        return smallest_leaf(MIN_LEAF, genes, self._Z[part.fit].shape[1] - 3)

    def _design(self, place: Place, rows: Indices) -> Floats:
        """The terms, any empty columns that bring it to a width that BLAS favours, the response."""
        own = self._Z[place.part.fit].take(rows, axis=0)
        terms = own.shape[1] - 2
        Z = np.zeros((len(rows), terms + 4 - terms % 4))
        Z[:, :terms], Z[:, -1] = own[:, :terms], own[:, terms + place.beyond]
        return Z

    def _rows(self, part: Part, way: Way) -> Indices:
        rows = np.flatnonzero(self.parts[part.fit][part.half])
        for split, high in way:
            rows = divide(self.steps, rows, split)[high]
        return rows


def rand_index(ours: Indices, theirs: Indices) -> float:
    """Hubert and Arabie's adjusted index of two numberings; 0 if either has one class."""
    counts = (np.bincount(of) for of in (ours, theirs, ours * (theirs.max() + 1) + theirs))
    first, second, both = (float(own @ (own - 1)) for own in counts)
    chance = first * second / (len(ours) * (len(ours) - 1))
    return (both - chance) / max((first + second) / 2 - chance, 1)
