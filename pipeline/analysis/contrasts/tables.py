"""A contrast's tables, most of them made as a cell line's are."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from promotree.models.importance import weigh_marks
from promotree.models.nodes import Floats, Node
from promotree.models.stats.metrics import pearson_r
from promotree.pipeline.analysis.contrasts.changes import Changes
from promotree.pipeline.analysis.contrasts.mirror import mirrored
from promotree.pipeline.analysis.fitting import Fitted, HeldOut, pool
from promotree.pipeline.analysis.model import Model
from promotree.pipeline.analysis.tables import branches, classes
from promotree.pipeline.analysis.tables.accuracy import accuracy_table, with_interval
from promotree.pipeline.study.contrasts import CHANGE
from promotree.pipeline.study.names import mark_of

# Of a model's R2, the least that the changes must add. Less may only mend the state's own scale.
LEAST_SHARE = 0.05

Folds = Mapping[str, Sequence[HeldOut]]


def contrast_tables(
    changes: Changes, fitted: Fitted, folds: Folds, evidence: branches.Evidence, marks: pd.DataFrame
) -> tuple[dict[str, pd.DataFrame], Model]:
    """They and the tree, in the direction that the study asked for, with columns to spare."""
    pooled = {model: pool(fitted.training, fitted.data.scale, own) for model, own in folds.items()}
    terms = _terms(fitted, folds["tree"])
    tables = {
        "contrasts": _accuracy(changes, fitted, folds, pooled),
        "contrast_marks": marks.assign(part=marks["mark"].map(_parts(terms, fitted.data.y))),
        "contrast_features": _features(changes, fitted),
    }
    sign = -1 if changes.reverse else 1
    if changes.reverse:
        fitted, evidence = mirrored(fitted, evidence)
    toward = terms.mul(np.sign(pooled["tree"]), axis=0)
    genes = pd.DataFrame(
        {
            "class": fitted.tree.classify(fitted.data.X),
            "measured": fitted.data.y,
            **{column: sign * pooled[model] for model, column in classes.PREDICTED.items()},
            "feature": toward.idxmax(axis=1).where(toward.max(axis=1) > 0),
            "fold": fitted.training.folds.fold + 1,
            "stability": evidence.recurrence.genes,
        },
        fitted.data.X.index,
    )
    nodes = branches.node_table(fitted, evidence)
    leaves = classes.class_table(fitted, nodes, genes).set_index("class")
    of_leaves = leaves[["expression_median", "stability", "r2_tree"]]
    tables |= {
        "changes": pd.concat([genes, changes.dropped.to_frame("dropped")]),
        "contrast_nodes": nodes.join(
            of_leaves.set_axis(["change", "stability", "r2"], axis=1), "node"
        ),
        "contrast_coefficients": _of_changes(classes.coefficient_table(fitted)),
    }
    recipe, scale = fitted.recipe, fitted.data.scale
    own = recipe.required, scale, fitted.tree, fitted.linear, fitted.scores
    return tables, Model(recipe.cell_line, recipe.columns, {}, *own)


def weigh_changes(fitted: Fitted) -> pd.DataFrame:
    """Each mark's change alone, and the loss without it. The state has no part in either."""
    changes = fitted.scores[list(fitted.recipe.predictors)]
    marks: dict[str, list[int]] = {}
    for column, feature in enumerate(changes):
        marks.setdefault(mark_of(str(feature)), []).append(column)
    fold = fitted.training.folds.fold
    found = weigh_marks(changes.to_numpy(), fitted.data.y, marks, fold, fitted.draws())
    return pd.DataFrame(
        {"mark": mark, **with_interval("alone", alone), **with_interval("loss", found.loss[mark])}
        for mark, alone in found.alone.items()
    )


def _accuracy(
    changes: Changes, fitted: Fitted, folds: Folds, pooled: Mapping[str, Floats]
) -> pd.DataFrame:
    """Each model against the baselines, against the state alone, and beside the noise."""
    measured, draws = fitted.data.y, fitted.draws()
    state = draws.r2(measured, pooled["state"])
    rows = []
    for model, predicted in pooled.items():
        # A state that predicts worse than the mean is no baseline to beat.
        r2 = draws.r2(measured, predicted)
        gain, sure = draws.verdict(r2, state * (state[0] > 0))
        sure = sure and gain.value >= LEAST_SHARE * r2[0]
        rows.append(
            {} if model == "state" else with_interval("beyond_state", gain) | {"explains": sure}
        )
    table = accuracy_table(fitted, folds).join(pd.DataFrame(rows))
    table.loc[table["model"] == "state", table.filter(regex="^(baseline|gain|verdict)").columns] = (
        np.nan
    )
    noise, ceiling = changes.noise, np.full(len(state), np.nan)
    if (known := ~np.isnan(noise)).mean() > 0.5:
        ceiling = draws.r2(
            measured, measured - np.sqrt(np.where(known, noise, noise[known].mean()))
        )
    return table.assign(**with_interval("ceiling", draws.estimate(ceiling, 1)))


def _terms(fitted: Fitted, folds: Sequence[HeldOut]) -> pd.DataFrame:
    """What each feature's change adds to each gene's held-out prediction by the tree."""
    X = fitted.data.X.to_numpy()
    terms = np.zeros(X.shape)
    for fold, held in enumerate(folds):
        assert isinstance(held.model, Node)
        members = held.model.members(X)
        for leaf in held.model.leaves():
            genes = members[leaf.name] & (fitted.training.folds.fold == fold)
            terms[genes] = np.nan_to_num(X[genes]) * leaf.equation.coef
    changes = pd.DataFrame(terms, fitted.data.X.index, fitted.data.X.columns)[
        list(fitted.recipe.predictors)
    ]
    return changes.rename(columns=lambda name: name.removesuffix(CHANGE))


def _parts(terms: pd.DataFrame, measured: Floats) -> "pd.Series[float]":
    """Pratt's shares: each mark's terms' covariance with the change, over the change's variance."""
    centred = measured - measured.mean()
    shares = pd.Series(centred @ terms.to_numpy() / (centred @ centred), terms.columns, float)
    return shares.groupby(terms.columns.map(mark_of)).sum()


def _features(changes: Changes, fitted: Fitted) -> pd.DataFrame:
    table = changes.features.reindex(
        columns=["ratio", "total_ratio", "shift", "taken_out", "typical"]
    )
    if changes.reverse:
        ratios = table[["ratio", "total_ratio"]].astype(float)
        table = table.assign(**(1 / ratios), shift=0 - table["shift"])
    for name in fitted.recipe.predictors:
        known = fitted.scores[name].notna().to_numpy()
        r = pearson_r(fitted.scores[name].to_numpy()[known], fitted.data.y[known])
        table.loc[name.removesuffix(CHANGE), "correlation"] = r
    return table.reset_index(names="feature")


def _of_changes(coefficients: pd.DataFrame) -> pd.DataFrame:
    rows = coefficients[coefficients["feature"].str.endswith(CHANGE)]
    return rows.assign(feature=rows["feature"].str.removesuffix(CHANGE))
