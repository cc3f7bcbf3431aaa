"""Fit every cell line on the cluster, compare the cell lines, and draft the tables."""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from copy import copy
from dataclasses import dataclass
from itertools import chain, product

import pandas as pd
from distributed import Client, Future, as_completed

from promotree.pipeline.analysis import moves, transfer
from promotree.pipeline.analysis.cohort import Cohort, build_cohorts
from promotree.pipeline.analysis.line import LineResult, Origin, analyse_line
from promotree.pipeline.analysis.profiles import ProfiledTrack
from promotree.pipeline.analysis.selection import Selection
from promotree.pipeline.errors import Problems
from promotree.pipeline.results.exports import export_classes
from promotree.pipeline.results.findings import count
from promotree.pipeline.results.saved import model_file
from promotree.pipeline.results.tables import append_rows, write_tsv
from promotree.pipeline.scoring.graph import describe_scoring
from promotree.pipeline.stages.gene_rows import gene_rows
from promotree.pipeline.stages.scoring import Scored
from promotree.pipeline.stages.session import Session

# Transfer is computed between blocks of cell lines, so that no worker needs all of them at once.
LINES_PER_BLOCK = 20
# Each cell line under way holds its scores in the client and the scheduler.
LINES_AT_ONCE = 32


@dataclass(frozen=True)
class _Running:
    cohort: Cohort
    result: Future[LineResult]
    steps: list[Future[object]]


def fit_models(
    session: Session, scored: Scored, selections: Sequence[Selection]
) -> dict[str, object]:
    """Draft every table and model, and give what run.json says of each fitted cell line."""
    client = session.client([])
    advance = session.bar(f"Fitting {count(len(selections), 'cell line')}", len(selections))
    fitted: dict[str, object] = {}
    classes, transferables, problems = {}, [], Problems()
    with session.timed("fit"):
        for line in _in_turn(session, client, scored, selections, problems):
            with problems.catch():
                result = _await(line, advance)
                name = line.cohort.cell_line
                classes[name] = _draft_line(session, scored, line.cohort, result)
                fitted[name] = _facts(line.cohort, result)
                # Sent anew: a future of the line's own graph would keep all that graph in memory.
                transferables.append(client.submit(copy, result.transferable, pure=False))
        problems.raise_any()
    with session.timed("compare"):
        genes, draft = scored.inputs.genes.index, session.output.draft
        write_tsv(draft / "gene_classes.tsv", moves.gene_class_table(classes))
        for name, tables in (
            ("moves", moves.move_tables(classes)),
            ("transfer", _transfer(session, client, transferables, len(genes))),
        ):
            for table in chain([pd.DataFrame()], tables):  # the header, even with no row
                append_rows(draft, name, table)
    return fitted


def _in_turn(
    session: Session,
    client: Client,
    scored: Scored,
    selections: Sequence[Selection],
    problems: Problems,
) -> Iterator[_Running]:
    """The cell lines in order, with just enough of them under way to keep the workers busy."""
    running: deque[_Running] = deque()
    for selection in selections:
        with problems.catch():
            line = scored.scores.sel(cell_line=selection.cell_line).load()
            cohorts = build_cohorts(line, selection, scored.inputs.study)
            tasks = analyse_line(cohorts, _origin(session, scored, cohorts[0]))
            result, *steps = client.compute([tasks.result, *tasks.steps], optimize_graph=False)
            running.append(_Running(cohorts[0], result, steps))
        while len(running) > min(1 + sum(client.nthreads().values()) // 4, LINES_AT_ONCE):
            yield running.popleft()
    yield from running


def _origin(session: Session, scored: Scored, cohort: Cohort) -> Origin:
    inputs, columns = scored.inputs, set(cohort.features.columns)
    numbers = inputs.genes.index.get_indexer(cohort.scores.index)
    tracks = [t for t in inputs.tracks if t.sample.cell_line == cohort.cell_line]
    used = (ProfiledTrack(t.sample.feature, t.source) for t in tracks if columns & set(t.features))
    loci = inputs.genes.filter(["chrom", "tss", "strand"]).iloc[numbers].reset_index(drop=True)
    scoring = describe_scoring(inputs, cohort.cell_line)
    return Origin(session.store, numbers, loci, list(dict.fromkeys(used)), scoring)


def _await(line: _Running, advance: Callable[[float], None]) -> LineResult:
    share = 1 / 2 ** len(line.steps).bit_length()  # powers of two add up to exactly 1
    for _ in as_completed(line.steps):
        advance(share)
    result: LineResult = line.result.result()
    advance(1 - share * len(line.steps))
    return result


def _draft_line(
    session: Session, scored: Scored, cohort: Cohort, result: LineResult
) -> "pd.Series[str]":
    """Write a cell line's rows and files, and give the class of every gene of the study."""
    inputs, draft, name = scored.inputs, session.output.draft, cohort.cell_line
    used = result.tables["genes"]
    genes = gene_rows(inputs, name, pd.concat([used, cohort.dropped.to_frame("dropped")]))
    for table, rows in (result.tables | {"genes": genes}).items():
        append_rows(draft, table, rows.assign(cell_line=name))
    (draft / "models").mkdir(exist_ok=True)
    (draft / model_file(name)).write_text(result.model.to_json())
    leaves = pd.CategoricalDtype([leaf.name for leaf in result.model.tree.leaves()])
    classes = used["class"].astype(leaves)
    export_classes(draft, name, classes, inputs.genes, inputs.study.settings.window)
    return classes.reindex(inputs.genes.index)


def _facts(cohort: Cohort, result: LineResult) -> dict[str, object]:
    return {
        "feature_set": cohort.features.name,
        "features": cohort.features.columns,
        "predictors": cohort.features.predictors,
        "expression_scale": result.model.scale.label,
        "held_out": cohort.fold_by,
    }


def _transfer(
    session: Session, client: Client, lines: Sequence[Future[transfer.Transferable]], genes: int
) -> Iterator[pd.DataFrame]:
    if len(lines) < 2:
        return
    blocks = [list(lines[i : i + LINES_PER_BLOCK]) for i in range(0, len(lines), LINES_PER_BLOCK)]
    sums = [client.submit(transfer.gene_totals, genes, *block) for block in blocks]
    totals = client.submit(transfer.add_totals, *sums)
    pairs = [
        client.submit(transfer.transfer_table, *pair, totals) for pair in product(blocks, blocks)
    ]
    advance = session.bar("Testing across cell lines", len(pairs))
    for pair in pairs:
        yield pair.result()
        advance(1)
