"""The genes furthest from their held-out prediction, and whether that is so in other lines too."""

import numpy as np
import pandas as pd

from promotree.models.stats.outliers import outlying, standardised
from promotree.pipeline.results.schema import TABLES

ABOVE, BELOW = "above_prediction", "below_prediction"
# In another line, a gene is off the same way from so many standard errors on.
OFF = 2
# The share of the other lines that may disagree, as one in forty will by chance.
STRAYS = 0.1


class Outliers:
    """Keeps each line's outliers, and four sums a gene however many lines there are."""

    def __init__(self, genes: pd.Index) -> None:
        self._sums = pd.DataFrame(0.0, genes, ["lines", "residual", "above", "below"])
        self._found: list[pd.DataFrame] = []

    def add(self, rows: pd.DataFrame) -> pd.DataFrame:
        """Take note of a line's rows of genes.tsv, by gene id. Gives them `residual` and flags."""
        residual = rows["measured"] - rows["predicted"]
        own = rows.assign(residual=residual).dropna(subset="residual")
        own["z"] = z = standardised(own["residual"].to_numpy(), own["class"].factorize()[0])
        sums = own[["residual"]].assign(lines=1, above=z >= OFF, below=z <= -OFF)
        self._sums += sums[self._sums.columns].astype(float).reindex(self._sums.index, fill_value=0)
        far = own[outlying(z)]
        flag = pd.Series(np.where(far["z"] > 0, ABOVE, BELOW), far.index, "str").reindex(rows.index)
        earlier = rows["flags"].astype("str")
        self._found.append(far)
        return rows.assign(
            residual=residual, flags=(earlier + "," + flag).fillna(earlier).fillna(flag)
        )

    def table(self) -> pd.DataFrame:
        """outliers.tsv, with the largest residuals first."""
        rows = pd.concat(self._found, ignore_index=True)
        sums, above = self._sums.loc[rows["gene_id"]].set_axis(rows.index), rows["z"] > 0
        others = sums["lines"] - 1
        agreeing = sums["above"].where(above, sums["below"]) - (rows["z"].abs() >= OFF)
        alone = ~rows.assign(above=above).duplicated(["gene_id", "above"], keep=False)
        scope = pd.Series("some", rows.index).case_when(
            [
                (others - agreeing <= STRAYS * others, "every"),
                (alone & (agreeing <= STRAYS * others), "one"),
            ]
        )
        rows = rows.assign(
            scope=scope.where(others > 0),
            other_lines=others,
            others_off=agreeing,
            residual_elsewhere=(sums["residual"] - rows["residual"]) / others.where(others > 0),
        )
        rows = rows.sort_values("residual", key=abs, ascending=False, kind="stable")
        return rows[list(TABLES["outliers"].columns)]
