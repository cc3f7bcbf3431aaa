"""What a contrast's sentences and figures are made from."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, Self

import pandas as pd

from promotree.pipeline.results.contrast_schema import CONTRAST_TABLES
from promotree.pipeline.results.palette import class_colours
from promotree.pipeline.results.record import FittedContrast
from promotree.pipeline.results.saved import SavedResults

GENES_SHOWN = 10


def contrast_rows(table: pd.DataFrame, facts: FittedContrast) -> pd.DataFrame:
    """One contrast's."""
    sides = [facts.cell_line or "", facts.test, facts.reference]
    own = (table[["cell_line", "test", "reference"]].fillna("") == sides).all(axis=1)
    return table[own].reset_index(drop=True)


@dataclass(frozen=True)
class ContrastView:
    """One contrast's rows of each of its tables."""

    facts: FittedContrast
    tables: Mapping[str, pd.DataFrame]
    simulated: bool

    @classmethod
    def of(
        cls, results: SavedResults, facts: FittedContrast, names: Iterable[str] = CONTRAST_TABLES
    ) -> Self:
        """A contrast of the run record, with all its tables or some."""
        tables = {name: contrast_rows(results.table(name), facts) for name in names}
        return cls(facts, tables, results.record.settings.simulated)

    @property
    def models(self) -> dict[str, dict[Any, Any]]:
        """Each model's row of contrasts.tsv."""
        return {row["model"]: row for row in self.tables["contrasts"].to_dict("records")}

    @property
    def explained(self) -> bool:
        """Whether the changes in the marks surely predict more than the state does."""
        models = self.tables["contrasts"].set_index("model")
        return bool(models["explains"][["linear", "additive", "tree"]].any())

    @property
    def leaves(self) -> pd.DataFrame:
        """The classes, from low to high."""
        return self.tables["contrast_nodes"].query("leaf")

    @property
    def classes(self) -> list[str]:
        """Their names."""
        return self.leaves["node"].tolist()

    @property
    def colours(self) -> dict[str, str]:
        """Each class's colour."""
        return class_colours(self.classes)

    @property
    def genes(self) -> pd.DataFrame:
        """The genes that were modelled, each with the name to show."""
        genes = self.tables["changes"].dropna(subset="class")
        return genes.assign(label=genes["name"].fillna(genes["gene_id"]))

    @property
    def best_explained(self) -> pd.DataFrame:
        """Those of whose squared change a mark's held-out prediction takes away most."""
        genes = self.genes.dropna(subset="feature")
        taken = genes["measured"] ** 2 - (genes["measured"] - genes["predicted"]) ** 2
        return genes.loc[taken[taken > 0].nlargest(GENES_SHOWN).index]

    @property
    def least_explained(self) -> pd.DataFrame:
        """Those with the largest held-out errors."""
        genes = self.genes
        return genes.loc[(genes["measured"] - genes["predicted"]).abs().nlargest(GENES_SHOWN).index]
