"""The analysis of one cell line as a Dask graph: a task for each feature set, model and fold."""

import uuid
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd
from dask.delayed import Delayed, delayed
from dask.task_spec import DataNode

from promotree.models.stability import Stability
from promotree.pipeline.analysis import classes, nodes, roles
from promotree.pipeline.analysis.accuracy import Folds, accuracy_table, model_name, pool
from promotree.pipeline.analysis.cohort import Cohort
from promotree.pipeline.analysis.fitting import Fitted, fit_all, fit_scale, hold_out
from promotree.pipeline.analysis.methylation import methylation_table
from promotree.pipeline.analysis.model import Model
from promotree.pipeline.analysis.profiles import ProfiledTrack, profile_table
from promotree.pipeline.analysis.transfer import Numbers, Transferable
from promotree.pipeline.scoring.windows import Scoring
from promotree.pipeline.store.store import Store


@dataclass(frozen=True)
class Origin:
    """Where a cohort's scores came from."""

    store: Store
    numbers: Numbers
    """Each gene's number in the study."""
    genes: pd.DataFrame
    tracks: Sequence[ProfiledTrack]
    scoring: Mapping[str, Mapping[str, Any]]


@dataclass(frozen=True)
class LineResult:
    """The cell line's rows of each table, its model, and its part in the transfer."""

    tables: dict[str, pd.DataFrame]
    model: Model
    transferable: Transferable


@dataclass(frozen=True)
class LineTasks:
    """What to compute for a cell line."""

    result: Delayed
    steps: list[Delayed]
    """The slow tasks on the way, by which to show progress."""


def analyse_line(cohorts: Sequence[Cohort], origin: Origin) -> LineTasks:
    """Evaluate every feature set, and describe the classes of the first."""
    shared = [_share(cohort) for cohort in cohorts]
    fits = [delayed(fit_all)(cohort) for cohort in shared]
    folds = [_fold_tasks(cohort, task) for cohort, task in zip(cohorts, shared, strict=True)]
    accuracy = [delayed(accuracy_table)(*tasks) for tasks in zip(shared, fits, folds, strict=True)]
    cohort, fitted, place = shared[0], fits[0], _share(origin)
    stability = delayed(nodes.measure_stability)(cohort, fitted)
    scans = delayed(nodes.scan_splits)(cohort, fitted)
    profiles = delayed(_profiles)(cohort, fitted, place)
    return LineTasks(
        delayed(_gather)(cohort, fitted, place, folds[0], accuracy, stability, scans, profiles),
        [*(t for models in folds for tasks in models.values() for t in tasks), stability, scans],
    )


def _share(value: object) -> Delayed:
    """Data as one node of the graph, which is sent once however many tasks use it."""
    key = f"data-{uuid.uuid4().hex}"
    return Delayed(key, {key: DataNode(key, value)})


def _fold_tasks(cohort: Cohort, task: Delayed) -> dict[str, list[Delayed]]:
    scales = [delayed(fit_scale)(task, fold) for fold in range(cohort.settings.folds)]
    return {
        model: [delayed(hold_out)(task, model, fold, scale) for fold, scale in enumerate(scales)]
        for model in ("linear", "tree", *cohort.settings.compare)
    }


def _profiles(cohort: Cohort, fitted: Fitted, origin: Origin) -> pd.DataFrame:
    scoring = Scoring("sum", window=cohort.settings.window, min_depth=cohort.settings.min_depth)
    return profile_table(origin.store, origin.tracks, origin.genes, scoring, fitted)


def _gather(
    cohort: Cohort,
    fitted: Fitted,
    origin: Origin,
    folds: Folds,
    accuracy: Sequence[pd.DataFrame],
    stability: Stability,
    scans: dict[str, nodes.NodeScan],
    profiles: pd.DataFrame,
) -> LineResult:
    data = fitted.data
    genes = pd.DataFrame(
        {
            "class": fitted.tree.classify(data.X),
            "measured": data.measured,
            "predicted": pool(cohort, data.scale, folds["tree"]),
            "predicted_linear": pool(cohort, data.scale, folds["linear"]),
            "fold": cohort.fold + 1,
            "stability": stability.genes,
        },
        cohort.scores.index,
    )
    node_table = nodes.node_table(cohort, fitted, stability, scans)
    components = roles.component_table(cohort, fitted)
    tables = {
        "accuracy": pd.concat(accuracy),
        "genes": genes,
        "nodes": node_table,
        "scans": nodes.scan_table(fitted, node_table, scans),
        "classes": classes.class_table(cohort, node_table, genes),
        "coefficients": classes.coefficient_table(cohort, fitted),
        "components": components,
        "roles": roles.role_table(components),
        "methylation": methylation_table(cohort, fitted),
        "profiles": profiles,
    }
    columns = cohort.features.columns
    model = Model(
        cell_line=cohort.cell_line,
        features=columns,
        required=cohort.required,
        scoring={name: how for name, how in origin.scoring.items() if name in columns},
        scale=data.scale,
        tree=fitted.tree,
        linear=fitted.linear,
        scores=cohort.scores,
    )
    return LineResult(tables, model, _transferable(cohort, fitted, origin, folds))


def _transferable(cohort: Cohort, fitted: Fitted, origin: Origin, folds: Folds) -> Transferable:
    scale = fitted.data.scale
    readable = {model_name(cohort, model): folds[model] for model in ("linear", "tree")}
    return Transferable(
        cell_line=cohort.cell_line,
        genes=origin.numbers,
        features=cohort.features.columns,
        scores={name: cohort.all_scores[name].to_numpy() for name in cohort.all_scores.columns},
        peaks={name: how["peaks"] for name, how in origin.scoring.items()},
        measured=cohort.measured,
        scale=scale,
        fold=cohort.fold,
        fold_scales=[fold.scale for fold in folds["tree"]],
        models={name: [f.tree for f in held if f.tree] for name, held in readable.items()},
        predicted={name: pool(cohort, scale, held) for name, held in readable.items()},
    )
