"""Write a contrast's tables, its tree, and its entry in the run record."""

from collections.abc import Iterable

import pandas as pd

from promotree.pipeline.analysis.outcomes import Contrasted
from promotree.pipeline.results.draft import Draft
from promotree.pipeline.results.record import FittedContrast
from promotree.pipeline.results.saved import contrast_file
from promotree.pipeline.results.schema import TABLES
from promotree.pipeline.results.tsv import append_rows
from promotree.pipeline.study.names import EXPRESSION


def write_contrasts(draft: Draft, contrasts: Iterable[Contrasted]) -> None:
    """Each is written as it comes."""
    for found in contrasts:
        _write(draft, found)


def _write(draft: Draft, found: Contrasted) -> None:
    """Of what a cell line's tables would hold, only the declared columns are kept."""
    inputs, contrast, shared = draft.inputs, found.plan.contrast, found.plan.shared
    sides = {side: getattr(contrast, side) for side in ("cell_line", "test", "reference")}
    tables = dict(found.tables)
    if inputs.labels:
        leaves = pd.CategoricalDtype(tables["contrast_nodes"].query("leaf")["node"].tolist())
        classes = tables["changes"]["class"].astype(leaves)
        # Both sides are scored at the same TSSs.
        tables["contrast_enrichment"] = draft.enrichment(contrast.lines[0], classes)
    for name, rows in tables.items():
        if name == "changes":
            rows = rows.reindex(inputs.genes.index)
            rows = rows.assign(gene_id=rows.index, name=inputs.names)
        append_rows(draft.path, name, rows.assign(**sides).filter(list(TABLES[name].columns)))
    (file := draft.path / contrast_file(contrast.name)).parent.mkdir(exist_ok=True)
    file.write_text(found.model.to_json())
    scale = "expression, as given" if EXPRESSION in shared.transformed else "arsinh expression"
    draft.facts.setdefault("contrasts", []).append(
        FittedContrast(
            name=contrast.name,
            **sides,
            changes=list(shared.predictors),
            states=list(shared.columns),
            response=contrast.response,
            change_scale="log fold change" if contrast.response else f"change in {scale}",
            held_out=found.held_out,
        )
    )
