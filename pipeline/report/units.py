"""The unit of each score, in words."""

from collections.abc import Mapping, Sequence
from typing import Any, get_args

from promotree.pipeline.study.names import METHYLATION
from promotree.pipeline.study.settings import Region

AS_GIVEN = "as given in the gene table"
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
_SUMS = {_METHYLATION["SMFS"], *(unit for (_, score), unit in _TRACKS.items() if score == "sum")}


def feature_unit(feature: str, samples: Sequence[Mapping[str, Any]]) -> str:
    """What a feature's scores are, given its cell line's samples as run.json lists them."""
    units: dict[str, str] = {}
    # `CTCF` is the sum wherever there is one, so sums come last.
    for sample in sorted(samples, key=lambda sample: sample["score"] == "sum"):
        name, kind, score = sample["feature"], sample["kind"], sample["score"]
        if name == METHYLATION and kind != "table":
            units |= _METHYLATION
        elif kind != "table":
            units |= dict.fromkeys((name, f"{name}:{score}"), _TRACKS[kind, score])
    stem, _, region = feature.rpartition(":")
    if feature in units or region not in get_args(Region):
        return units.get(feature, AS_GIVEN)
    unit = units.get(stem, AS_GIVEN)
    return f"{unit}, scaled to the promoter's width" if region == "body" and unit in _SUMS else unit
