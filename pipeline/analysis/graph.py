"""Fit every cell line on the cluster, a few at a time, and then compare them."""

import itertools
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from copy import copy
from typing import Any

import pandas as pd
import xarray as xr
from distributed import Future, as_completed

from promotree.pipeline.analysis import transfer
from promotree.pipeline.analysis.line import LineResult, line_tasks
from promotree.pipeline.analysis.outcomes import Classes, Finding, Fit, TableRows
from promotree.pipeline.analysis.prepared import Lines, Prepared
from promotree.pipeline.analysis.tables import moves
from promotree.pipeline.analysis.together.across import Across
from promotree.pipeline.analysis.together.members import Member
from promotree.pipeline.analysis.together.spread import Spread
from promotree.pipeline.analysis.together.stage import Together, fit_together
from promotree.pipeline.cluster.workers import Workers
from promotree.pipeline.errors import Problems
from promotree.pipeline.io.wording import count
from promotree.pipeline.study.names import RESPONSES
from promotree.pipeline.study.recipe import Recipes

# With more cell lines, the tables of every pair are empty, and the atlas leaves each out instead.
MOST_PAIRED = 20
# Each cell line under way holds its scores in the client and the scheduler.
LINES_AT_ONCE = 32


def analyse(scores: xr.Dataset, recipes: Recipes, workers: Workers) -> Iterator[Finding]:
    """What the cell lines settle together, each one's findings in turn, and those between them."""
    lines, problems = Lines(scores, recipes), Problems()
    with workers.timed("share"):
        together = _together(lines, workers)
    advance = workers.bar(f"Fitting {count(len(recipes), 'cell line')}", len(recipes))
    across, paired = Across(scores, recipes, together), len(recipes) <= MOST_PAIRED
    classes, transferables = {}, []
    with workers.timed("fit"):
        for prepared, tasks in _in_turn(lines.each(problems), together, workers):
            with problems.catch():
                result = _await(tasks, advance)
                name = result.model.cell_line
                classes[name] = result.model.categorical(result.tables["genes"]["class"])
                across.add(result.model, result.tables)
                yield from _findings(prepared, result)
                yield Classes(name, classes[name])
                classes[name] = classes[name].reindex(scores.indexes["gene"])
                if paired:
                    # Sent anew: a future of the line's graph would keep all that graph in memory.
                    lent = workers.client().submit(copy, result.transferable, pure=False)
                    transferables.append(lent)
        problems.raise_any()
    with workers.timed("compare"):
        yield from across.findings()
        yield TableRows("gene_classes", moves.gene_class_table(classes))
        yield TableRows("moves", pd.DataFrame())
        yield from (TableRows("moves", r) for r in moves.move_tables(classes if paired else {}))
        for rows in _transfer(workers, transferables, scores.sizes["gene"]):
            yield TableRows("transfer", rows)


def _together(lines: Lines, workers: Workers) -> Together:
    """Nothing, unless some other line has scores to be compared with, or predicted from."""
    features = lines.scores["features"].to_numpy()
    if sum(bool(own.keys() - RESPONSES) for own in features) < 2:
        return Together()
    advance = workers.bar("Comparing cell lines", 1)
    members = Spread.of(workers.client(), list(lines.recipes), lambda n: Member.of(*lines[n][:2]))
    with Problems() as problems:
        for name in members.names:
            with problems.catch():
                members.hold(name)
    together = fit_together(members, lines.recipes, lines.folds)
    advance(1)
    return together


def _in_turn(
    lines: Iterator[Prepared], together: Together, workers: Workers
) -> Iterator[tuple[Prepared, list[Any]]]:
    """The cell lines in order, with just enough of them under way to keep the workers busy."""
    running: deque[tuple[Prepared, list[Any]]] = deque()
    # Each line takes two priorities, and goes before the later lines so that it can be written.
    for prepared, priority in zip(lines, itertools.count(0, -2)):
        settled = together.settled(prepared.sets[0][0].cell_line)
        tasks = line_tasks(prepared.line, prepared.sets, settled, priority)
        futures = workers.client().compute(tasks, optimize_graph=False, priority=priority)
        running.append((prepared, futures))
        while len(running) > min(1 + workers.threads() // 4, LINES_AT_ONCE):
            yield running.popleft()
    yield from running


def _await(tasks: Sequence["Future[Any]"], advance: Callable[[float], None]) -> LineResult:
    last, *steps = tasks
    share = 1 / 2 ** len(steps).bit_length()  # powers of two add up to exactly 1
    for _ in as_completed(steps, last.client.loop):
        advance(share)
    result: LineResult = last.result()
    advance(1 - share * len(steps))
    return result


def _findings(prepared: Prepared, result: LineResult) -> Iterator[Finding]:
    recipe, training = prepared.sets[0]
    genes = pd.concat([result.tables["genes"], prepared.dropped.to_frame("dropped")])
    for table, rows in (result.tables | {"genes": genes}).items():
        yield TableRows(table, rows, recipe.cell_line)
    yield Fit(result.model, recipe, training.folds.by)


def _transfer(
    workers: Workers, lines: Sequence["Future[transfer.Transferable]"], genes: int
) -> Iterator[pd.DataFrame]:
    if len(lines) < 2:
        yield pd.DataFrame()
        return
    submit = workers.client().submit
    totals = submit(sum, [submit(transfer.gene_totals, genes, line) for line in lines])
    tables = [submit(transfer.transfer_table, lines, [test], totals) for test in lines]
    advance = workers.bar("Testing across cell lines", len(tables))
    for table in tables:
        yield table.result()
        advance(1)
