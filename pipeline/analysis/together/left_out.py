"""Fit the atlas from the lines' sums, and test it on each line without that line."""

from collections.abc import Iterator
from functools import reduce
from typing import NamedTuple

import numpy as np
import pandas as pd

from promotree.models.nodes import Floats
from promotree.models.shared.atlas import Elsewhere, Predictor, Products, Regression, totals
from promotree.models.stats.metrics import pearson_r, r2
from promotree.pipeline.analysis.together.spread import Spread
from promotree.pipeline.analysis.training import MIN_GENES

# With more lines than this, they are dealt into so many groups. A line is still predicted from each
# gene in all the other lines, but by weights that its whole group had no part in.
GROUPS = 8
CALIBRATING = 8  # lines whose errors give the intervals
ROOM = 100e6  # bytes on each worker for the totals of the groups that are under way


class LeftOut(NamedTuple):
    """A line's rows of atlas.tsv, and the prediction of each gene that any line is fitted on."""

    rows: pd.DataFrame
    predicted: Floats


def fit_predictors(*sets: tuple[Spread[Floats], Floats]) -> Iterator[Predictor]:
    """For each set of lines, with the sum of their totals. A step is begun for all sets at once."""
    shared = [(lines, lines.share(total)) for lines, total in sets]
    parts = [lines.each(_regression, total) for lines, total in shared]
    regressions = [reduce(Regression.plus, own) for own in parts]
    errors = [
        lines.only(lines.names[:: -(len(lines.names) // -CALIBRATING)]).each(_errors, own, total)
        for (lines, total), own in zip(shared, regressions, strict=True)
    ]
    return map(Predictor.calibrate, regressions, map(list, errors))


def leave_out(lines: Spread[Floats], total: Floats) -> Iterator[tuple[str, LeftOut]]:
    """Nothing of a line's expression reaches its predictions."""
    groups = [lines.only(lines.names[first::GROUPS]) for first in range(GROUPS)][: len(lines.names)]
    shared, at_once = lines.share(total), max(1, int(ROOM / total.nbytes))
    for first in range(0, len(groups), at_once):
        some = groups[first : first + at_once]
        predictors = fit_predictors(*(_without(group, lines, total) for group in some))
        pairs = zip(some, predictors, strict=True)
        tests = [group.each(_test, predictor, shared, True) for group, predictor in pairs]
        for group, tested in zip(some, tests, strict=True):
            yield from zip(group.names, tested, strict=True)


def _without(
    group: Spread[Floats], lines: Spread[Floats], total: Floats
) -> tuple[Spread[Floats], Floats]:
    return lines.only([n for n in lines.names if n not in group.names]), total - group.sum(totals)


def try_on(lines: Spread[Floats], predictor: Predictor, total: Floats) -> Iterator[LeftOut]:
    """The same for lines that have no part in the atlas."""
    return lines.each(_test, predictor, lines.share(total), False)


def _regression(values: Floats, total: Floats) -> Regression:
    limits = float(np.nanmin(values[:, 0])), float(np.nanmax(values[:, 0]))
    return Regression(Products.of(values, Elsewhere.of(total - totals(values))), limits)


def _errors(values: Floats, regression: Regression, total: Floats) -> Floats:
    return regression.errors(values, Elsewhere.of(total - totals(values)))


def _test(values: Floats, predictor: Predictor, total: Floats, inside: bool) -> LeftOut:
    others = Elsewhere.of(total - totals(values) if inside else total)
    everywhere = predictor.predict(values[:, 1:], others)
    genes = others.known & ~np.isnan(values[:, 0])
    measured, usual = values[genes, 0].astype(float), others.mean[genes, 0]
    predicted, low, high = everywhere[:, genes]
    rows = [
        {"model": model, "r2": r2(measured, own), "pearson_r": pearson_r(measured, own)}
        for model, own in (("atlas", predicted), ("gene_mean", usual))
    ]
    if len(measured) < MIN_GENES:
        return LeftOut(pd.DataFrame(), everywhere[0])
    of_atlas = {
        "deviation_r": [pearson_r(measured - usual, predicted - usual), np.nan],
        "covered": [np.mean((low <= measured) & (measured <= high)), np.nan],
    }
    return LeftOut(pd.DataFrame(rows).assign(genes=len(measured), **of_atlas), everywhere[0])
