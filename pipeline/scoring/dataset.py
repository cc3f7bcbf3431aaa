"""A study's scores as a lazy xarray Dataset."""

import uuid
from collections.abc import Mapping, Sequence
from itertools import product
from typing import Any, NamedTuple

import dask.array as da
import numpy as np
import xarray as xr
from dask.task_spec import DataNode, Task, TaskRef

from promotree.pipeline.inputs.check import Inputs
from promotree.pipeline.scoring.graph import Graph, ScorePlan
from promotree.pipeline.study.names import EXPRESSION, EXPRESSION_READS, RESPONSES


class Variable(NamedTuple):
    """A variable of scores.zarr. All are float64, untransformed, and NaN where missing."""

    dims: tuple[str, ...]
    meaning: str


VARIABLES = {
    "score": Variable(("cell_line", "feature", "replicate", "gene"), "the feature's score"),
    EXPRESSION: Variable(("cell_line", "replicate", "gene"), "expression, in its table's unit"),
    EXPRESSION_READS: Variable(("cell_line", "replicate", "gene"), "the study's reads_column"),
}
GENE_COORDINATES = ("chrom", "tss", "strand", "name")


def coordinates(inputs: Inputs) -> dict[str, Any]:
    """The labels of each dimension, and where each gene lies."""
    given = [pair for line in inputs.features.values() for pair in line.items()]
    named = [*(name for name, _ in given), *(name for t in inputs.tracks for name in t.features)]
    labels = {
        "cell_line": inputs.study.cell_lines,
        "feature": list(dict.fromkeys(name for name in named if name not in RESPONSES)),
        "replicate": sorted({sample.replicate for _, samples in given for sample in samples}),
        "gene": inputs.genes.index,
    }
    return {name: np.array(values, object) for name, values in labels.items()} | {
        name: ("gene", inputs.genes[name].to_numpy())
        for name in GENE_COORDINATES
        if name in inputs.genes
    }


def score_dataset(plan: ScorePlan) -> xr.Dataset:
    """The scores, a Dask chunk for each cell line, feature and replicate. Nothing is computed."""
    inputs = plan.inputs
    rows: dict[tuple[str, str, str], TaskRef | DataNode] = {
        (slot.cell_line, slot.feature, slot.replicate): TaskRef(plan.key(slot.name))
        for slot in plan.slots
    }
    for column in inputs.tables:
        values = DataNode(None, column.by_gene().reindex(inputs.genes.index).to_numpy())
        sample = column.sample
        rows[sample.cell_line, sample.feature, sample.replicate] = values
    coords, graph = coordinates(inputs), plan.graph()
    present = {feature for _, feature, _ in rows} | {"score"}
    return xr.Dataset(
        {
            name: (
                dims,
                _array(name, rows, [coords[d] for d in dims], graph),
                {"description": meaning},
            )
            for name, (dims, meaning) in VARIABLES.items()
            if name in present
        },
        coords,
    )


def _array(
    variable: str,
    rows: Mapping[tuple[str, str, str], TaskRef | DataNode],
    labels: Sequence[Sequence[str]],
    graph: Graph,
) -> da.Array:
    name, (*outer, genes) = f"{variable}-{uuid.uuid4().hex}", labels
    shape = (1,) * len(outer) + (len(genes),)
    if not all(map(len, outer)):
        return da.empty([len(names) for names in labels])  # type: ignore[no-any-return]
    blocks, missing = dict(graph), Task(None, np.full, len(genes), np.nan)
    for place in product(*map(enumerate, outer)):
        index, (line, *feature, replicate) = zip(*place, strict=True)
        row = rows.get((line, *(feature or [variable]), replicate), missing)
        blocks[name, *index, 0] = Task((name, *index, 0), np.reshape, row, shape)
    return da.Array(blocks, name, [*((1,) * len(names) for names in outer), shape[-1:]], float)
