"""The unit of each score, in words."""

from collections.abc import Mapping, Sequence
from typing import Any, get_args

from promotree.pipeline.study.names import METHYLATION
from promotree.pipeline.study.settings import Region

AS_GIVEN = "the unit of the gene table"
_TRACKS = {
    ("coverage", "sum"): "signal summed over bases",
    ("coverage", "decay"): "distance-weighted signal",
    ("reads", "sum"): "reads per ten million",
    ("reads", "decay"): "distance-weighted reads per ten million",
    ("peaks", "sum"): "peak or site score \N{MULTIPLICATION SIGN} bases",
    ("peaks", "decay"): "distance-weighted peak or site score",
    ("peaks", "binary"): "1 with a peak or site, else 0",
}
_METHYLATION = {
    "SMFS": "percent methylated, summed over CpGs",
    "MMFS": "mean percent methylated",
    "MMFR": "percent of reads methylated",
    "SMRR": "distance-weighted methylated reads",
}


def feature_unit(feature: str, samples: Sequence[Mapping[str, Any]]) -> str:
    """What a feature's scores are, given its cell line's samples as run.json lists them."""
    units = {}
    # `CTCF` is the sum wherever there is one, so sums come last.
    for sample in sorted(samples, key=lambda sample: sample["score"] == "sum"):
        name, kind, score = sample["feature"], sample["kind"], sample["score"]
        if name == METHYLATION and kind != "table":
            units |= _METHYLATION
        elif kind != "table":
            units |= dict.fromkeys((name, f"{name}:{score}"), _TRACKS[kind, score])
    stem, _, region = feature.rpartition(":")
    return units.get(feature) or units.get(stem if region in get_args(Region) else "", AS_GIVEN)
