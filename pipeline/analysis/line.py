"""The analysis of one cell line as a Dask graph: a task for each feature set, model and fold."""

import uuid
from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from dataclasses import asdict, dataclass
from functools import partial

import pandas as pd
import xarray as xr
from dask.base import annotate
from dask.delayed import Delayed, delayed
from dask.task_spec import DataNode

from promotree.pipeline.analysis.fitting import (
    READABLE,
    Fitted,
    HeldOut,
    Settled,
    fit_all,
    fit_scale,
    hold_out,
    pool,
)
from promotree.pipeline.analysis.model import Model
from promotree.pipeline.analysis.tables import branches, classes, marks, roles
from promotree.pipeline.analysis.tables.accuracy import accuracy_table
from promotree.pipeline.analysis.tables.mean_profiles import profile_task
from promotree.pipeline.analysis.tables.methylation import methylation_table
from promotree.pipeline.analysis.training import Training
from promotree.pipeline.analysis.transfer import Transferable
from promotree.pipeline.study.features import Features, TrainedScoring
from promotree.pipeline.study.recipe import Recipe


@dataclass(frozen=True)
class LineResult:
    """The cell line's rows of each table, its model, and its part in the transfer."""

    tables: dict[str, pd.DataFrame]
    model: Model
    transferable: Transferable


def line_tasks(
    line: xr.Dataset,
    sets: Sequence[tuple[Recipe, Training]],
    together: Mapping[str, Sequence[Settled]],
    priority: int = 0,
) -> list[Delayed]:
    """Evaluate every feature set, and describe the classes of the first.

    `together` has, for each set whose tree is shared, the fit of all genes and those of the folds.
    The first task gives the LineResult. The others are its slow steps, by which to show progress.
    Trees rank just above the line's `priority`: begun last, one would leave other workers idle.
    """
    folds: list[dict[str, list[Delayed]]] = []
    fits, urgent = [], partial(annotate, priority=priority + 1)
    for recipe, training in sets:
        shared = _share(recipe), _share(training)
        known: Sequence[tuple[Delayed, ...]]
        with urgent():
            if recipe.name in together:
                whole, *own = together[recipe.name]
                known = [(_share(scale), _share(tree)) for scale, tree in own]
            else:
                whole = None
                known = [(delayed(fit_scale)(*shared, n),) for n in range(recipe.settings.folds)]
            fits.append(delayed(fit_all)(*shared, _share(whole)))
        folds.append({})
        for model in (*READABLE, *recipe.settings.compare):
            with urgent() if model == "tree" else nullcontext():
                held = [delayed(hold_out)(*shared, model, n, *own) for n, own in enumerate(known)]
            folds[-1][model] = held
    fitted = fits[0]
    accuracy = delayed(pd.concat)(list(map(delayed(accuracy_table), fits, folds)))
    ready = {"accuracy": accuracy, "profiles": profile_task(line, sets[0][0], fitted)}
    with urgent():
        steps = [delayed(_describe)(fitted), delayed(branches.weigh_splits)(fitted)]
    result = delayed(_gather)(fitted, _share(line["features"].item()), folds[0], ready, *steps)
    return [result, *steps, *(t for models in folds for tasks in models.values() for t in tasks)]


def _share(value: object) -> Delayed:
    """Data as one node of the graph, which is sent once however many tasks use it."""
    key = f"data-{uuid.uuid4().hex}"
    return Delayed(key, {key: DataNode(key, value)})


def _describe(fitted: Fitted) -> dict[str, pd.DataFrame]:
    """The tables that wait for no fold."""
    components = roles.component_table(fitted)
    return marks.mark_tables(fitted) | {
        "coefficients": classes.coefficient_table(fitted),
        "components": components,
        "roles": roles.role_table(components),
        "methylation": methylation_table(fitted),
    }


def _gather(
    fitted: Fitted,
    features: Features,
    folds: Mapping[str, Sequence[HeldOut]],
    ready: dict[str, pd.DataFrame],
    described: dict[str, pd.DataFrame],
    evidence: branches.Evidence,
) -> LineResult:
    recipe, training, data = fitted.recipe, fitted.training, fitted.data
    genes = pd.DataFrame(
        {
            "class": fitted.tree.classify(data.X),
            "measured": data.measured,
            "predicted": pool(training, data.scale, folds["tree"]),
            "predicted_linear": pool(training, data.scale, folds["linear"]),
            "predicted_additive": pool(training, data.scale, folds["additive"]),
            "fold": training.folds.fold + 1,
            "stability": evidence.recurrence.genes,
        },
        data.X.index,
    )
    nodes = branches.node_table(fitted, evidence)
    tables = {
        **ready,
        **described,
        "genes": genes,
        "nodes": nodes,
        "scans": branches.scan_table(fitted, nodes, evidence.scans),
        "classes": classes.class_table(fitted, nodes, genes),
    }
    model = Model(
        cell_line=recipe.cell_line,
        features=recipe.columns,
        required=recipe.required,
        tss=recipe.settings.tss,
        tss_marks=recipe.settings.tss_marks,
        absolute=tuple(name for name in recipe.columns if features[name].scaled),
        controlled=tuple(name for name in recipe.columns if features[name].controlled),
        scoring={
            name: TrainedScoring(**asdict(feature.scoring), peaks=feature.kind == "peaks")
            for name, feature in features.items()
            if feature.scoring and name in recipe.columns
        },
        scale=data.scale,
        tree=fitted.tree,
        linear=fitted.linear,
        scores=fitted.scores,
        expression_range=(float(data.y.min()), float(data.y.max())),
    )
    readable = {fitted.label(name): folds[name] for name in READABLE}
    return LineResult(tables, model, Transferable(recipe, features, training, data.scale, readable))
