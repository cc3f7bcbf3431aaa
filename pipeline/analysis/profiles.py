"""profiles.tsv: each class's mean signal around the TSS, from the stored tracks."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from promotree.pipeline.analysis.fitting import Fitted
from promotree.pipeline.inputs.sources import Source
from promotree.pipeline.scoring.equations import score_windows
from promotree.pipeline.scoring.ranges import Floats
from promotree.pipeline.scoring.windows import Scoring, Windows, regions_near
from promotree.pipeline.store.fingerprints import fingerprint
from promotree.pipeline.store.records import StoredTrack
from promotree.pipeline.store.store import Store

BINS = 40
UNITS = {
    "coverage": "mean signal",
    "peaks": "mean signalValue",
    "reads": "reads per base per ten million",
    "calls": "percent methylated",
    "levels": "percent methylated",
}


class ProfiledTrack(NamedTuple):
    """A track of the cell line, under the sheet's name for it."""

    feature: str
    source: Source


def profile_table(
    store: Store,
    tracks: Sequence[ProfiledTrack],
    genes: pd.DataFrame,
    scoring: Scoring,
    fitted: Fitted,
) -> pd.DataFrame:
    """The mean of each bin within the window, replicates averaged. `genes` are the cohort's."""
    if not tracks:
        return pd.DataFrame()
    classes = fitted.tree.classify(fitted.data.X)
    window = scoring.window
    edges = np.unique(np.linspace(-window, window + 1, BINS + 1).round().astype(np.int32))
    keep = regions_near(genes, window, bodies=False)
    tables = []
    for feature, source in tracks:
        if track := store.find(fingerprint(source), keep):
            binned = pd.DataFrame(
                _binned(store, track, genes, edges, scoring), columns=_centres(edges)
            )
            means = binned.groupby(classes).mean().rename_axis(index="class", columns="distance")
            signal = means.melt(ignore_index=False, value_name="signal").reset_index()
            tables.append(signal.assign(feature=feature, unit=UNITS[track.kind]))
    if not tables:
        return pd.DataFrame()
    keys = ["feature", "unit", "class", "distance"]
    return pd.concat(tables).groupby(keys, sort=False)["signal"].mean().reset_index()


def _centres(edges: NDArray[np.int32]) -> Floats:
    return (edges[:-1] + edges[1:] - 1) / 2


def _binned(
    store: Store,
    track: StoredTrack,
    genes: pd.DataFrame,
    edges: NDArray[np.int32],
    scoring: Scoring,
) -> Floats:
    """(genes, bins), running along each gene's strand."""
    methylation = track.kind in ("calls", "levels")
    scoring = replace(scoring, score="MMFS" if methylation else "sum")
    values = np.full((len(genes), len(edges) - 1), 0.0 if track.kind == "peaks" else np.nan)
    numbers = genes.groupby("chrom").indices
    tss, strand = (genes[name].to_numpy(np.int32)[:, None] for name in ("tss", "strand"))
    for chrom, rows in store.read(track, set(map(str, numbers))):
        here = numbers[chrom]
        ends = tss[here] + strand[here] * edges[:-1], tss[here] + strand[here] * (edges[1:] - 1)
        low, high = np.minimum(*ends).ravel(), np.maximum(*ends).ravel() + 1
        scores = score_windows(track.kind, rows, Windows(low, high, low), scoring, track.reads)
        values[here] = scores.reshape(len(here), -1)
    return values if methylation else values / np.diff(edges)
