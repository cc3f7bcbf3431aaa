"""Fit a model on some of the training genes. All that is learned is learned from those alone."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

# SciPy looks into dask.array once it is among the modules. A worker that imported it for one task
# while another was fitting would be caught halfway, so it comes in before any fit.
import dask.array  # noqa: F401
import numpy as np
import pandas as pd
from numpy.typing import NDArray

from promotree.models.additive import AdditiveModel, Curves
from promotree.models.base import TreeModel
from promotree.models.boosting import boosting
from promotree.models.exhaustive import ExhaustiveTree
from promotree.models.learned import LinearTree
from promotree.models.linear import LinearModel
from promotree.models.named import NamedTree
from promotree.models.nodes import Floats, Mask, Node
from promotree.models.shared.tree import Given, SharedTree
from promotree.models.stats.metrics import Resampling
from promotree.models.stats.scales import Scale
from promotree.models.svr import epsilon_svr
from promotree.pipeline.analysis.training import Training
from promotree.pipeline.study.names import EXPRESSION
from promotree.pipeline.study.recipe import Recipe
from promotree.pipeline.study.settings import TreeShape

BASELINES = ("linear", "additive")
READABLE = (*BASELINES, "tree")


@dataclass(frozen=True)
class Scaled:
    """Some training genes as the models see them."""

    scale: Scale
    X: pd.DataFrame
    y: Floats
    y_test: Floats | None
    """The test replicate, if the study names one."""
    groups: NDArray[Any] | None

    @property
    def measured(self) -> Floats:
        """What predictions are judged on."""
        return self.y if self.y_test is None else self.y_test


@dataclass(frozen=True)
class Fitted:
    """The baselines and the tree of all the training genes, with what they were fitted on."""

    recipe: Recipe
    training: Training
    data: Scaled
    linear: Node
    additive: AdditiveModel
    estimator: TreeModel

    @property
    def tree(self) -> Node:
        """The tree whose leaves are the classes."""
        return self.estimator.tree_

    @property
    def scores(self) -> pd.DataFrame:
        """The models' columns, in their own units."""
        return self.training.scores[list(self.recipe.columns)]

    @cached_property
    def members(self) -> dict[str, Mask]:
        """The genes of each node."""
        return self.tree.members(self.data.X)

    @property
    def resampled(self) -> NDArray[Any] | None:
        """What is held out and resampled whole: chromosomes, unless the folds are random."""
        return self.data.groups if self.training.folds.by == "chromosome" else None

    def draws(self) -> Resampling:
        """The resamples behind every interval of held-out accuracy."""
        return Resampling.draw(self.data.groups, len(self.data.y), self.recipe.settings.seed)

    def label(self, model: str) -> str:
        """On the 2014 paper's scale, the linear model is its log-linear one."""
        logged = self.recipe.settings.transform == "log"
        return "log_linear" if logged and model == "linear" else model


@dataclass(frozen=True)
class HeldOut:
    """A model's predictions for one fold, from the other folds."""

    scale: Scale
    predicted: Floats
    model: Node | Curves | None
    """The fold's own; a black box is not kept."""


class Settled(NamedTuple):
    """What is known of a fit beforehand: its scale and, if classes are shared, its tree."""

    scale: Scale
    tree: Given | None = None


def pool(training: Training, scale: Scale, folds: Sequence[HeldOut]) -> Floats:
    """Every gene's held-out prediction, on one scale."""
    predicted = np.empty(len(training.genes))
    for number, held in enumerate(folds):
        predicted[training.folds.fold == number] = scale.convert(held.predicted, held.scale)
    return predicted


def fit_scale(recipe: Recipe, training: Training, fold: int | None = None) -> Scale:
    """The transform, learned without the genes of `fold`."""
    as_is = tuple(name for name in recipe.columns if name in recipe.transformed)
    expression_as_is = EXPRESSION in recipe.transformed
    if recipe.settings.transform == "arsinh":
        return Scale(as_is, expression_as_is)
    train = training.folds.fold != fold
    scores = training.scores.loc[train, list(recipe.columns)]
    fit = Scale.fit if recipe.settings.transform == "fitted" else Scale.fit_log
    return fit(scores, training.expression[train], as_is, EXPRESSION in recipe.transformed)


def fit_all(recipe: Recipe, training: Training, settled: Settled | None = None) -> Fitted:
    """The models that are reported, from all genes."""
    scale, given = settled or Settled(fit_scale(recipe, training))
    data = scaled(recipe, training, scale, slice(None))
    linear, additive, tree = (fit_model(model, recipe, data, given) for model in READABLE)
    return Fitted(recipe, training, data, linear.tree_, additive, tree)


def hold_out(
    recipe: Recipe,
    training: Training,
    model: str,
    fold: int,
    scale: Scale,
    given: Given | None = None,
) -> HeldOut:
    """Predict a fold from the others, on the scale that was learned without it."""
    held = training.folds.fold == fold
    estimator = fit_model(model, recipe, scaled(recipe, training, scale, ~held), given)
    predicted = estimator.predict(scaled(recipe, training, scale, held).X)
    return HeldOut(
        scale, predicted, getattr(estimator, "tree_", getattr(estimator, "curves_", None))
    )


def scaled(recipe: Recipe, training: Training, scale: Scale, genes: Mask | slice) -> Scaled:
    """Some of the training genes, on a scale."""
    return Scaled(
        scale,
        scale.features(training.scores[list(recipe.columns)].iloc[genes]),
        scale.expression(training.expression[genes]),
        scale.expression(training.measured[genes]) if recipe.settings.test_replicate else None,
        None if training.chromosomes is None else training.chromosomes[genes],
    )


def fit_model(model: str, recipe: Recipe, data: Scaled, given: Given | None = None) -> Any:
    """Fit `linear`, `additive`, `tree`, `boosting` or `svr`."""
    settings, predictors = recipe.settings, recipe.predictors
    if model == "linear":
        return LinearModel(predictors).fit(data.X, data.y)
    if model == "additive":
        return AdditiveModel().fit(data.X, data.y)
    if model != "tree":
        black_box = boosting(settings.seed) if model == "boosting" else epsilon_svr()
        return black_box.fit(data.X, data.y)
    if given:
        return SharedTree(given, predictors).fit(data.X, data.y)
    if recipe.shape:
        named = NamedTree(_structure(recipe.shape, data.scale), predictors)
        try:
            return named.fit(data.X, data.y, data.y_test)
        except ValueError as error:
            remedy = "Change 'tree', or let 'tree: auto' find the splits"
            raise recipe.error(str(error), remedy) from error
    if settings.tree == "exhaustive":
        return ExhaustiveTree(settings.max_depth, predictors).fit(data.X, data.y, data.y_test)
    tree = LinearTree(settings.max_leaves, predictors, random_state=settings.seed)
    return tree.fit(data.X, data.y, data.groups)


def _structure(shape: TreeShape, scale: Scale) -> dict[str, Any]:
    """A named tree as the estimator takes it, with any fixed threshold transformed."""
    structure: dict[str, Any] = {"split": shape.split, "threshold": shape.threshold}
    if isinstance(shape.threshold, float):
        structure["threshold"] = float(scale.feature(shape.split, np.array([shape.threshold]))[0])
    sides = {"low": shape.low, "high": shape.high}
    return structure | {name: _structure(side, scale) for name, side in sides.items() if side}
