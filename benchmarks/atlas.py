"""Seven real cell lines together: shared classes beside separate ones, the atlas, and swaps.

Run `python -m benchmarks.atlas DATA`, where DATA is the folder of real public data.
"""

import argparse
import tempfile
from dataclasses import replace
from itertools import combinations
from pathlib import Path

import numpy as np
import pandas as pd
import xarray as xr
from sklearn.metrics import adjusted_rand_score

from benchmarks.markdown import show
from benchmarks.real_studies import SEVEN_LINES, SEVEN_MARKS, peak_study
from promotree.models.search.splits import leaf_numbers
from promotree.models.shared import ladders, swaps
from promotree.models.shared.atlas import Elsewhere, totals
from promotree.pipeline.analysis.graph import analyse
from promotree.pipeline.analysis.outcomes import TableRows
from promotree.pipeline.analysis.prepared import Lines
from promotree.pipeline.analysis.together.classes import share_classes
from promotree.pipeline.analysis.together.members import Member, common_scale
from promotree.pipeline.analysis.together.spread import Spread
from promotree.pipeline.cluster.workers import Cluster, Workers
from promotree.pipeline.inputs.check import check_inputs
from promotree.pipeline.scoring.compute import score_tracks
from promotree.pipeline.store.store import Store
from promotree.pipeline.study.recipe import Recipes


def main() -> None:
    """Print the tables in Markdown."""
    parser = argparse.ArgumentParser(prog="python -m benchmarks.atlas", description=__doc__)
    parser.add_argument("data", type=Path)
    data, regions = parser.parse_args().data.resolve(), "upstream, downstream, body"
    with tempfile.TemporaryDirectory() as scratch, Workers(Cluster(), scratch) as workers:
        store = Store.open(scratch)
        study = peak_study(data, SEVEN_MARKS, SEVEN_LINES, regions=regions, compare=[])
        inputs = check_inputs(study, store, fit=True)
        scores = score_tracks(inputs, store, workers)
        scores["score"].load()
        lines = Lines(scores, inputs.recipes)
        show("Swaps that are caught", caught(lines, workers))
        table = accuracy(scores, inputs.recipes, workers)
        table["ARI without it"] = recurrence(lines, workers)
        show(
            "Seven lines, seven marks, three regions",
            pd.concat([table, table.mean().to_frame("mean").T]),
        )


def accuracy(scores: xr.Dataset, recipes: Recipes, workers: Workers) -> pd.DataFrame:
    """Held-out R2 of the trees, and of the atlas with each line left out."""
    columns: dict[str, dict[str, float]] = {}
    for classes in ("separate", "shared"):
        own = {
            line: [replace(r, settings=r.settings.model_copy(update={"classes": classes}))]
            for line, [r] in recipes.items()
        }
        for finding in analyse(scores, own, workers):
            match finding:
                case TableRows("accuracy" | "atlas", rows, str(line)):
                    rows = rows.set_index("model").rename(index={"tree": classes})
                    for model, r2 in rows["r2"].items():
                        columns.setdefault(str(model), {})[line] = r2
                    if "covered" in rows:
                        columns.setdefault("covered", {})[line] = rows["covered"]["atlas"]
    return pd.DataFrame(columns)


def recurrence(lines: Lines, workers: Workers) -> dict[str, float]:
    """The adjusted Rand index, over all lines' genes, of the trees with and without each line."""
    held = {name: Member.of(*lines[name][:2]) for name in lines.recipes}
    members = Spread.of(workers.client(), list(held), held.__getitem__)
    common = common_scale(members, lines.folds.folds.fold >= 0)
    steps = [
        [ladders.steps(common.scores(own, f), common.ladder(own, f)) for f in common.usual]
        for own in (member.chromatin for member in held.values())
    ]
    # The tree of all genes does not depend on the folds, so none are fitted.
    folds = replace(lines.folds, settings=lines.folds.settings.model_copy(update={"folds": 0}))

    def classes(without: str) -> np.ndarray:
        rest = members.only([name for name in held if name != without])
        shape = share_classes(rest, "all", list(common.usual), common, folds).shape
        return leaf_numbers(np.hstack(steps).T[np.tile(common.genes, len(held))], shape)

    whole = classes("")
    return {name: adjusted_rand_score(whole, classes(name)) for name in held}


def caught(lines: Lines, workers: Workers) -> pd.DataFrame:
    """Swap every two lines' expression, and every two marks of each line."""
    held = {name: Member.of(*lines[name][:2]) for name in lines.recipes}
    members = Spread.of(workers.client(), list(held), held.__getitem__)
    common = common_scale(members, lines.folds.folds.fold >= 0)
    values = np.array([member.values(common) for member in held.values()])
    layout = np.arange(1, values.shape[2]).reshape(len(SEVEN_MARKS), -1).T
    total = sum(map(totals, values))
    everywhere, others = Elsewhere.of(total), [Elsewhere.of(total - totals(v)) for v in values]
    given = everywhere, swaps.chromatin_weights(everywhere), layout
    sound = [swaps.weigh(own, rest, *given) for own, rest in zip(values, others, strict=True)]
    rows = []
    for pair in combinations(range(len(held)), 2):
        evidence = list(sound)
        for ours, theirs in (pair, pair[::-1]):
            swapped = np.column_stack([values[theirs, :, 0], values[ours, :, 1:]])
            evidence[ours] = swaps.weigh(swapped, others[ours], *given)
        found = {found[:2] for found in swaps.swapped_expression(evidence)}
        rows.append(("two lines' expression", found == {pair, pair[::-1]}))
    for a, b in combinations(range(len(SEVEN_MARKS)), 2):
        for own, rest in zip(values, others, strict=True):
            swapped = own.copy()
            swapped[:, layout[:, [a, b]]] = own[:, layout[:, [b, a]]]
            found = {m[:2] for m in swaps.swapped_marks(swaps.weigh(swapped, rest, *given))}
            rows.append((f"{SEVEN_MARKS[a]} and {SEVEN_MARKS[b]}", found == {(a, b)}))
    table = pd.DataFrame(rows, columns=["swap", "caught"])
    return table.groupby("swap", sort=False)["caught"].agg(caught="sum", of="size")


if __name__ == "__main__":
    main()
