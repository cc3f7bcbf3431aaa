"""Each contrast as a Dask graph: a task for each model and fold, as for a cell line."""

from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice

import xarray as xr
from dask.delayed import Delayed, delayed

from promotree.models.additive import AdditiveModel
from promotree.pipeline.analysis.contrasts.changes import Changes, measure_changes
from promotree.pipeline.analysis.contrasts.tables import contrast_tables, weigh_changes
from promotree.pipeline.analysis.fitting import Fitted, HeldOut, fit_all, fit_scale, hold_out
from promotree.pipeline.analysis.outcomes import Contrasted
from promotree.pipeline.analysis.tables.branches import Evidence, weigh_splits
from promotree.pipeline.cluster.workers import Workers
from promotree.pipeline.errors import Problems
from promotree.pipeline.io.wording import count
from promotree.pipeline.study.contrasts import ContrastRecipe


def explain_changes(
    scores: xr.Dataset, plans: Sequence[ContrastRecipe], workers: Workers
) -> Iterator[Contrasted]:
    """Every contrast's tables in turn, with just enough under way to keep the workers busy."""
    if not plans:
        return
    advance = workers.bar(f"Fitting {count(len(plans), 'contrast')}", len(plans))
    with workers.timed("contrast"), Problems() as problems:
        started = (
            (plan, changes, workers.client().compute(contrast_task(changes), optimize_graph=False))
            for plan, changes in _measured(scores, plans, problems)
        )
        running = deque(islice(started, 1 + workers.threads() // 8))
        while running:
            plan, changes, task = running.popleft()
            running.extend(islice(started, 1))
            tables, model = task.result()
            yield Contrasted(plan, tables, model, changes.training.folds.by)
            advance(1)


def _measured(
    scores: xr.Dataset, plans: Sequence[ContrastRecipe], problems: Problems
) -> Iterator[tuple[ContrastRecipe, Changes]]:
    for plan in plans:
        with problems.catch():
            yield plan, measure_changes(scores, plan)


def contrast_task(changes: Changes) -> Delayed:
    """The task that gives a contrast's tables, by name, and its model."""
    settings, shared = changes.recipe.settings, delayed(changes, traverse=False)
    folds = {
        model: [delayed(_hold_out)(shared, model, fold) for fold in range(settings.folds)]
        for model in ("state", "linear", "additive", "tree", *settings.compare)
    }
    fitted = delayed(_fit_all)(shared)
    steps = delayed(_weigh_splits)(shared, fitted), delayed(weigh_changes)(fitted)
    task: Delayed = delayed(contrast_tables)(shared, fitted, folds, *steps)
    return task


def _fit_all(changes: Changes) -> Fitted:
    fitted = fit_all(changes.recipe, changes.training)
    curves = AdditiveModel(floor=False).fit(changes.curves["additive"].to_numpy(), fitted.data.y)
    return replace(fitted, additive=curves)


def _weigh_splits(changes: Changes, fitted: Fitted) -> Evidence:
    return weigh_splits(fitted, changes.curves["additive"].to_numpy())


def _hold_out(changes: Changes, model: str, fold: int) -> HeldOut:
    recipe, training = changes.recipe, changes.training
    scale = fit_scale(recipe, training, fold)
    if model not in changes.curves:
        return hold_out(recipe, training, model, fold, scale)
    X, held = changes.curves[model].to_numpy(), training.folds.fold == fold
    curves = AdditiveModel(floor=False).fit(X[~held], training.expression[~held])
    return HeldOut(scale, curves.predict(X[held]), None)
