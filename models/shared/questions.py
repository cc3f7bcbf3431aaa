"""What can be asked of all cell lines at once about splits, from their summed errors."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np

from promotree.models.nodes import Floats, Split
from promotree.models.search.names import Way
from promotree.models.search.screening import MANY, most_promising
from promotree.models.search.splits import Shape
from promotree.models.shared.ladders import CUTS
from promotree.models.shared.sums import LineSums, Part, Place, Question

Mean = Callable[[Callable[[LineSums, Any], Floats], Any], Floats]
"""`mean(f, argument)` is the mean of `f(line, argument)` over the cell lines."""
Choices = tuple[Place, Sequence[int]]
"""A node, and the features on which it may be split."""

STRIDE = 8  # steps between the cuts that are tried at first
COARSE = tuple(range(STRIDE // 2 - 1, CUTS, STRIDE))
RIVALS = 2  # features whose best cut is then looked for step by step
TIE = 1e-9  # a relative difference in error that is rounding


class Offer(NamedTuple):
    """The best split of a node, the error that it leaves, and what it saves of a leaf's."""

    split: Split
    error: float
    gain: float
    features: tuple[int, ...] = ()
    """Those that came nearest, best first."""


@dataclass(frozen=True)
class Questions:
    """`min_gain` is the R2 that a further class must add, on top of what the BIC asks.

    The lines share their equations, so they share the BIC's price of one too.
    """

    mean: Mean
    lines: int
    absolute: Sequence[bool]
    """For each feature, whether its ladder is the same in every line."""
    max_leaves: int = 8
    min_gain: float = 0.001
    _leasts: dict[Part, float] = field(default_factory=dict)

    def moved(self, shape: Shape | None, parts: Sequence[Part]) -> list[list[Split]]:
        """Each split where each part would put it, while the others stay."""
        asked = [
            (Place(part, way, beyond=True) if at.pinned else Place(part, way, at.low, at.high), at)
            for way, at in nodes(shape)
            for part in parts
        ]
        offers = self.offers([(place, [node.split.feature]) for place, node in asked])
        splits = [offer.split for offer in offers]
        return [splits[start : start + len(parts)] for start in range(0, len(splits), len(parts))]

    def offers(self, nodes: Sequence[Choices]) -> list[Offer]:
        """Each node's best split on any of its features: first on a coarse grid, then closely."""
        nodes = self._screened(nodes)
        coarse = iter(self.ask([Question(at, f, COARSE) for at, own in nodes for f in own]))
        ranked = [sorted((next(coarse) for _ in own), key=_order) for _, own in nodes]
        close = iter(
            self.ask(
                [
                    Question(at, offer.split.feature, _around(offer.split))
                    for (at, _), own in zip(nodes, ranked, strict=True)
                    for offer in own[:RIVALS]
                ]
            )
        )
        return [
            min((next(close) for _ in own[:RIVALS]), key=_order)._replace(
                features=tuple(offer.split.feature for offer in own)
            )
            for own in ranked
        ]

    def _screened(self, nodes: Sequence[Choices]) -> list[Choices]:
        wide = [place for place, own in nodes if len(own) > MANY]
        promises = iter(self.mean(LineSums.promises, wide) if wide else ())
        return [
            (place, most_promising(next(promises)[list(own)], own) if len(own) > MANY else own)
            for place, own in nodes
        ]

    def refine(self, parts: Sequence[Part], shapes: Sequence[Shape | None]) -> list[Shape | None]:
        """Move each threshold, from the root down, to where the leaves below it fit best.

        Last splits that then gain too little go.
        """
        leasts, shapes = self.least(parts), list(shapes)
        for depth in range(self.max_leaves):
            level = [
                (tree, way, node)
                for tree, shape in enumerate(shapes)
                for way, node in nodes(shape)
                if len(way) == depth
            ]
            asked = [(Place(parts[t], w, n.low, n.high), [n.split.feature]) for t, w, n in level]
            for (tree, way, node), offer in zip(level, self.offers(asked), strict=True):
                if node.pinned:
                    continue
                weak = not (node.low or node.high) and offer.gain <= leasts[tree]
                moved = None if weak else replace(node, split=offer.split)
                shapes[tree] = _graft(shapes[tree], way, moved)
        return shapes

    def costs(self, parts: Sequence[Part], shapes: Sequence[Shape | None]) -> Floats:
        """Each tree's error, as a multiple of what a split must save, and 1 for each split."""
        roots = [shape or Shape(Split(0, math.inf, True)) for shape in shapes]
        asked = [
            Question(Place(part, (), root.low, root.high), root.split.feature, only(root.split))
            for part, root in zip(parts, roots, strict=True)
        ]
        errors = [o.error + o.gain * (not s) for o, s in zip(self.ask(asked), shapes, strict=True)]
        return np.asarray(errors / self.least(parts) + [len(list(nodes(s))) for s in shapes])

    def least(self, parts: Sequence[Part]) -> Floats:
        """The error that a split must save in each part."""
        if new := [part for part in parts if part not in self._leasts]:
            sizes = self.mean(LineSums.sizes, new)
            self._leasts.update(zip(new, sizes @ [self.min_gain, 1 / self.lines], strict=True))
        return np.array([self._leasts[part] for part in parts])

    def ask(self, questions: Sequence[Question]) -> Iterator[Offer]:
        """The best of each question's cuts."""
        errors = self.mean(LineSums.errors, questions) if questions else np.empty(0)
        for _, feature, cuts in questions:
            own, errors = errors[: 2 * len(cuts) + 2], errors[2 * len(cuts) + 2 :]
            grid = own.reshape(2, -1)
            sides, places = np.nonzero(grid <= own.min() * (1 + TIE))
            best = places[sides == sides[0]]
            # Cuts tie in a gap between scores, where the middle suits a new line best, and among
            # genes of one score, such as those without a peak, where the last says how many.
            cut = (*cuts, math.inf)[best[(len(best) - 1) // 2 if self.absolute[feature] else -1]]
            yield Offer(Split(feature, cut, bool(sides[0])), own.min(), own[-1] - own.min())


def nodes(shape: Shape | None, way: Way = ()) -> Iterator[tuple[Way, Shape]]:
    """Each inner node with the way to it, parents first and low before high."""
    if shape:
        yield way, shape
        yield from nodes(shape.low, (*way, (shape.split, False)))
        yield from nodes(shape.high, (*way, (shape.split, True)))


def _order(offer: Offer) -> tuple[float, int]:
    """Features that part the genes alike tie, whatever rounding says."""
    return float(f"{offer.error:.6g}"), offer.split.feature


def only(split: Split) -> tuple[int, ...]:
    """The cuts of a question about this very split."""
    return () if split.on_missing else (int(split.threshold),)


def _around(split: Split) -> tuple[int, ...]:
    near = (range(max(cut - STRIDE + 1, 0), min(cut + STRIDE, CUTS)) for cut in only(split))
    return tuple(next(near, ()))


def _graft(shape: Shape | None, way: Way, node: Shape | None) -> Shape | None:
    if not (way and shape):
        return node
    if way[0][1]:
        return replace(shape, high=_graft(shape.high, way[1:], node))
    return replace(shape, low=_graft(shape.low, way[1:], node))
