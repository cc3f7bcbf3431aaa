"""What each class is rich and poor in, in a few words."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from promotree.pipeline.io.wording import number
from promotree.pipeline.results.enrichment_schema import SIGNIFICANT

TOLD = 3


def full_label(annotation: str, label: str) -> str:
    """`ChromHMM: 1_TssA`, or the name alone of a file that is one set."""
    return annotation if annotation == label else f"{annotation}: {label}"


def surest(tests: pd.DataFrame, classes: list[str]) -> Iterator[tuple[str, list[str], list[str]]]:
    """Each class, with the labels in which it is most surely rich, and those in which poor."""
    found = tests[tests["q_value"] < SIGNIFICANT]
    # Many a p-value is too small to be told from 0.
    weakness = np.fmin(found["odds_ratio"], 1 / found["odds_ratio"])
    found = found.assign(rich=found["odds_ratio"] > 1, weakness=weakness)
    best = found.sort_values(["p_value", "weakness"]).groupby(["class", "rich"]).head(TOLD)
    rows = best.to_dict("records")
    for name in classes:
        rich, poor = (
            [
                f"{full_label(row['annotation'], row['label'])} ({_ratio(row['odds_ratio'])})"
                for row in rows
                if row["class"] == name and row["rich"] == side
            ]
            for side in (True, False)
        )
        yield name, rich, poor


def _ratio(odds: float) -> str:
    return "\N{INFINITY}" if np.isinf(odds) else number(odds)
