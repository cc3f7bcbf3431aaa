"""The error that one leaf of a cell line is left with, wherever a split above it is made."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from promotree.models.compiled import compiled
from promotree.models.nodes import Floats, Indices
from promotree.models.search.crossproducts import block_products
from promotree.models.search.thresholds import RIDGE
from promotree.models.shared.ladders import CUTS


class Leaf:
    """The genes that a leaf would get from either of some `sides` of a split: 0 is low, 1 high."""

    def __init__(self, Z: Floats, rows: Indices, sides: Sequence[int]) -> None:
        self.Z, self.rows, self.sides, self.products = Z, rows, sides, Z.T @ Z

    def cost(
        self, steps: NDArray[np.uint8], cuts: tuple[int, ...], terms: int, least: int
    ) -> Floats:
        """Its error at each cut and past the last, with missing scores high and then low.

        That is without what chance takes off it. A leaf of under `least` genes explains none.
        """
        bins = _bins(cuts).take(steps.take(self.rows))
        order = bins.argsort(kind="stable")
        ends = bins.take(order).searchsorted(np.arange(len(cuts) + 3, dtype=np.uint8))
        sizes = ends[1:] - ends[:-1]
        # A cut after an empty bin parts the genes as the one before it does.
        distinct = sizes > 0
        distinct[0] = distinct[-1] = True
        blocks = block_products(self.Z, order, sizes[distinct], self.products)
        scored, missing = blocks[:-1].ravel(), blocks[-1].ravel()
        lows = [0 * missing, missing] if sizes[-1] else [missing]
        costs = np.zeros((len(lows), len(blocks) - 1))
        for own, low in zip(costs, lows, strict=True):
            for side in self.sides:
                start, sign = (self.products.ravel() - low, -1) if side else (low, 1)
                own += _running_errors(start, scored, sign, terms, least, RIDGE)
        return costs[[0, -1]][:, distinct[:-1].cumsum() - 1]


@lru_cache(2 * CUTS)
def _bins(cuts: tuple[int, ...]) -> NDArray[np.uint8]:
    """For each step: 0 up to the first cut, and so on. The step of missing scores comes last."""
    return np.append(np.searchsorted(cuts, np.arange(CUTS + 1)), len(cuts) + 1).astype(np.uint8)


@compiled(np.float64, np.float64, int, int, int, float, reorder=True)
def _running_errors(
    start: Floats, blocks: Floats, sign: int, terms: int, least: int, ridge: float
) -> Floats:
    """The cost of some cross-products as each block's are added to them, or taken off."""
    size = round(len(start) ** 0.5)
    products, factor = start.copy(), np.empty((size, size))
    costs = np.empty(len(blocks) // len(start))
    for number in range(len(costs)):
        block = blocks[number * len(start) :]
        for cell in range(len(start)):
            products[cell] += sign * block[cell]
        costs[number] = genes = products[0]
        if genes < least:
            continue
        # Cholesky's last pivot is the squared error.
        for column in range(size):
            own, pivot, scale = products[column * size :], 0.0, 0.0
            for row in range(np.uintp(column), np.uintp(size)):
                left = own[row]
                for earlier in range(column):
                    left -= factor[row, earlier] * factor[column, earlier]
                if row == column:
                    if left + ridge <= 0:
                        raise ValueError("the cross-products are not positive definite")
                    pivot, scale = left, 1 / np.sqrt(left + ridge)
                factor[row, column] = left * scale
        costs[number] *= pivot / (genes - terms)
    return costs
