"""Account for every gene of a cell line: a result, or the reason that it has none."""

import pandas as pd

from promotree.pipeline.inputs.check import Inputs
from promotree.pipeline.study.names import EXPRESSION


def gene_rows(inputs: Inputs, cell_line: str, scored: pd.DataFrame) -> pd.DataFrame:
    """Add, to rows for the scored genes, those of the annotation and the tables that were not."""
    tables = [table for table in inputs.tables if table.sample.cell_line == cell_line]
    ids = inputs.genes.index
    if not inputs.study.settings.genes:  # then the study's genes may span species
        ids = ids[ids.isin(ids[:0].append([table.by_gene().index for table in tables]))]
    reasons = [inputs.left_out]
    for table in tables:
        if table.sample.feature == EXPRESSION or not inputs.study.settings.genes:
            unknown = table.by_gene().index.difference(ids, sort=False)
            reasons += [pd.Series("not in the annotation", unknown, dtype=str), table.skipped]
    rows = pd.concat([scored.reindex(ids), pd.concat(reasons).to_frame("dropped")])
    rows = rows[~rows.index.duplicated()]
    return rows.assign(gene_id=rows.index, name=inputs.names)
