"""profiles.tsv: each class's mean signal around the TSS."""

import pandas as pd
import xarray as xr
from dask.delayed import Delayed, delayed

from promotree.models.nodes import Floats
from promotree.pipeline.analysis.fitting import Fitted
from promotree.pipeline.study.features import Features
from promotree.pipeline.study.names import METHYLATION
from promotree.pipeline.study.recipe import Recipe

_UNITS = {
    "coverage": "mean signal",
    "peaks": "mean signalValue",
    "reads": "reads per base per ten million",
    "calls": "percent methylated",
    "levels": "percent methylated",
}


def profile_task(line: xr.Dataset, recipe: Recipe, fitted: Delayed) -> object:
    """The table for the tracks of a recipe's features, with replicates averaged."""
    features: Features = line["features"].item()
    names, replicates = (line.indexes[dim].tolist() for dim in ("feature", "replicate"))
    places: dict[tuple[str, str, str], tuple[int, int]] = {}
    for feature in features.values():
        track = METHYLATION if feature.kind in ("calls", "levels") else feature.mark
        if feature.scoring and feature.name in recipe.columns:
            for replicate in feature.replicates:
                place = names.index(feature.name), replicates.index(replicate)
                places.setdefault((track, _UNITS[feature.kind], replicate), place)
    means = []
    if places:
        blocks = line["profile"].chunk(feature=1, replicate=1).data.to_delayed()
        distances, classes = line["distance"].to_numpy(), delayed(_classes)(fitted)
        for (track, unit, _), at in places.items():
            means.append(delayed(_class_means)(blocks[at].item(), distances, classes, track, unit))
    return delayed(_averaged)(means)


def _classes(fitted: Fitted) -> "pd.Series[str]":
    """By the genes' numbers in the study. They are small, so they travel and the profiles stay."""
    return pd.Series(fitted.tree.classify(fitted.data.X), fitted.training.genes, "category")


def _class_means(
    block: Floats, distances: Floats, classes: "pd.Series[str]", track: str, unit: str
) -> pd.DataFrame:
    binned = pd.DataFrame(block[0, 0, classes.index], classes.index, distances, copy=False)
    means = binned.groupby(classes).mean().rename(index=str)
    means = means.rename_axis(index="class", columns="distance")
    signal = means.melt(ignore_index=False, value_name="signal").reset_index()
    return signal.assign(feature=track, unit=unit)


def _averaged(tables: list[pd.DataFrame]) -> pd.DataFrame:
    if not tables:
        return pd.DataFrame()
    keys = ["feature", "unit", "class", "distance"]
    return pd.concat(tables).groupby(keys, sort=False)["signal"].mean().reset_index()
