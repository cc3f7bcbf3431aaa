"""The cell lines as the workers hold them, and the common scale that follows from them."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from statistics import median_high, median_low
from typing import Self

import numpy as np
import xarray as xr

from promotree.models.nodes import Floats, Mask
from promotree.models.shared import ladders
from promotree.models.stats.bends import typical
from promotree.models.stats.scales import Scale
from promotree.pipeline.analysis.atlas.common import Chromatin, Common, Usual
from promotree.pipeline.analysis.replicates import normalise_replicates, split_replicates
from promotree.pipeline.analysis.together.spread import Spread
from promotree.pipeline.analysis.training import Training
from promotree.pipeline.study.names import EXPRESSION, PERCENTS, mark_of
from promotree.pipeline.study.recipe import Recipe


@dataclass(frozen=True)
class Member:
    """A cell line that is to be fitted, as a worker holds it."""

    chromatin: Chromatin
    sets: Mapping[str, tuple[Recipe, Training]]
    """By name, first the one that gives the classes."""

    def __sizeof__(self) -> int:
        return 8 * self.chromatin.scores.size * (1 + len(self.sets))

    @classmethod
    def of(cls, line: xr.Dataset, sets: Sequence[tuple[Recipe, Training]]) -> Self:
        """From the line's part of the Dataset."""
        recipe, features = sets[0][0], line["features"].item()
        values = split_replicates(line)
        chromatin = Chromatin.of(
            normalise_replicates(values) if recipe.settings.normalise_replicates else values,
            {name: features[name] for own, _ in sets for name in own.columns},
            recipe.settings.fit_replicate,
            recipe.transformed,
            by_depth=recipe.settings.transform == "fitted",
        )
        return cls(chromatin, {own.name: (own, training) for own, training in sets})

    @property
    def first(self) -> tuple[Recipe, Training]:
        """The set that gives the classes."""
        return next(iter(self.sets.values()))

    def values(self, common: Common) -> Floats:
        """Expression and the scores' positions, as the atlas takes them, of the common genes."""
        recipe, training = self.first
        scale = Scale(expression_as_is=EXPRESSION in recipe.transformed)
        expression = np.full(len(self.chromatin.scores), np.nan)
        expression[training.genes] = scale.expression(training.measured)
        positions = common.positions(self.chromatin, common.genes)
        return np.column_stack([expression[common.genes], positions]).astype(np.float32)


def common_scale(lines: Spread[Member], genes: Mask) -> Common:
    """From each line's shares and percentiles. To the `genes` it adds any that a line has."""
    genes, found = genes | lines.sum(_fitted), defaultdict(list)
    for line in lines.each(_survey, genes):
        for name, own in line.items():
            found[name].append(own)
    return Common(genes, {name: _usual(name, each) for name, each in found.items()})


def _fitted(line: Member) -> Mask:
    """Genes without a chromosome may be fitted although the study's folds leave them out."""
    return np.isin(np.arange(len(line.chromatin.scores)), line.first[1].genes)


def _usual(name: str, lines: Sequence[Usual]) -> Usual:
    """Of two middle lines, the one with fewer zeros and gaps."""
    zeros, missing, scored, size, own_ladders = zip(*lines, strict=True)
    ladder = None
    if all(own is not None for own in own_ladders):
        percent = mark_of(name) in PERCENTS
        ladder = ladders.even_ladder(100) if percent else np.mean(own_ladders, axis=0)
    return Usual(
        median_low(zeros), median_low(missing), median_high(scored), median_low(size), ladder
    )


def _survey(line: Member, genes: Mask) -> dict[str, Usual]:
    found, (_, training) = {}, line.first
    for name in map(str, line.chromatin.scores):
        scores = line.chromatin.scores[name].to_numpy()
        known = scores[genes & ~np.isnan(scores)]
        found[name] = Usual(
            zeros=float(np.mean(known == 0)),
            missing=float(np.isnan(scores[training.genes]).mean()),
            scored=float(len(known) / genes.sum()),
            size=typical(known),
            ladder=ladders.percentile_ladder(known) if name in line.chromatin.absolute else None,
        )
    return found
