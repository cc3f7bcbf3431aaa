"""Apply a saved model to the cell lines of another study."""

from collections.abc import Iterator

import pandas as pd
import xarray as xr

from promotree.pipeline.analysis.atlas.atlas import Atlas
from promotree.pipeline.analysis.matching import Matched
from promotree.pipeline.analysis.model import Model
from promotree.pipeline.analysis.outcomes import Applied, Classes, Finding, TableRows
from promotree.pipeline.analysis.replicates import merge_replicates, split_replicates
from promotree.pipeline.errors import InputError
from promotree.pipeline.study.study import Study


def predict(scores: xr.Dataset, model: Model | Atlas, study: Study) -> Iterator[Finding]:
    """Each cell line's predictions and classes."""
    for name in study.cell_lines:
        line, fit = scores.sel(cell_line=name), study.settings.fit_replicate
        try:
            if isinstance(model, Atlas):
                chromatin = model.chromatin(line, fit)
                matched, predicted = model.taken_out(chromatin), model.apply(chromatin)
            else:
                merged, matched = matched_scores(model, line, fit)
                predicted = model.apply(matched, merged.index)
        except InputError as error:
            raise InputError(
                f"{name}: {error.cause}", study.location, None, error.remedy
            ) from error
        yield Applied(model.needs, model.scale, name, matched)
        yield TableRows("predictions", predicted, name)
        if predicted["class"].notna().any():
            yield Classes(name, model.categorical(predicted["class"].dropna()))


def matched_scores(
    model: Model, line: xr.Dataset, fit: str | None
) -> tuple[pd.DataFrame, dict[str, Matched]]:
    """A line's scores of a model's features: in their own units, and on the model's scale."""
    own, values = model.match(line["features"].item()), split_replicates(line)
    used = {ours: values[theirs.name] for ours, theirs in own.items() if theirs}
    merged = merge_replicates(used, fit, model.scale.as_is, by_depth=bool(model.scale.bends))
    matched = model.on_own_scale(merged, [name for name, f in own.items() if f and f.scaled])
    return merged.reindex(columns=list(model.features)), matched
