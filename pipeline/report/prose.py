"""The opening of the report: what was found, in sentences written from the tables."""

from collections.abc import Iterator

import pandas as pd

from promotree.pipeline.report.words import MINUS, amount, fixed, listing, percent, rule, span
from promotree.pipeline.results.findings import count, main_accuracy, verdict
from promotree.pipeline.results.saved import Results

_RIVALS = {
    "linear": "one linear model",
    "log_linear": "one log-linear model",
    "boosting": "gradient boosting",
    "svr": "support vector regression",
}


def line_finding(results: Results, line: str) -> dict[str, str]:
    """A cell line's `classes`, its `accuracy`, and the `verdict` on its tree."""
    return {
        "classes": " ".join(_classes(results, line)),
        "accuracy": _accuracy(results, line),
        "verdict": verdict(results, line).replace("R2", "R²").replace(" -", f" {MINUS}"),
    }


def _classes(results: Results, line: str) -> Iterator[str]:
    classes = results.table("classes", line)
    genes = count(classes["genes"].sum(), "gene")
    if len(classes) == 1:
        yield f"The tree has no split, so the {genes} form one class."
        return
    splits = listing(results.table("nodes", line)["split"].dropna())
    yield f"The {genes} fall into {len(classes)} classes, divided by {splits}."
    level = classes["expression_median"]
    for word, end in (("highest", level.max()), ("lowest", level.min())):
        rows = classes[level == end]
        if len(rows) == 1:
            where = f"where {rule(rows['rule'].iloc[0])}"
        else:
            where = f"in classes {listing(map(str, rows.index + 1))}"
        if len(rows) < len(classes):
            share = percent(rows["share"].sum())
            yield f"Median expression is {word} ({amount(end)}) {where}: {share} of genes."
    for number in classes.index[classes["bivalent"].astype(bool)] + 1:
        yield f"Class {number} is bivalent: most of its promoters carry H3K4me3 and H3K27me3."


def _accuracy(results: Results, line: str) -> str:
    models = main_accuracy(results).set_index("cell_line").loc[line].set_index("model")
    tree = models.loc["tree"]
    unseen = "chromosomes" if tree["held_out"] == "chromosome" else "genes"
    rivals = listing(
        f"{fixed(r2)} for {_RIVALS[str(model)]}" for model, r2 in models["r2"].drop("tree").items()
    )
    reach = f"explains {percent(tree['r2'])}" if tree["r2"] > 0 else "explains none"
    return (
        f"On {unseen} that it had not seen, the tree {reach} of the variance in transformed "
        f"expression: R² is {fixed(tree['r2'])}, against {rivals}."
    )


def study_finding(results: Results) -> str:
    """The classes, the accuracy and the tree's gain, over several cell lines."""
    lines, table = len(results.cell_lines), overview_table(results)
    roots = table["first_split"].value_counts()
    gains = (table["verdict"] == "gain").sum()
    sentences = [
        f"The trees of {lines:,} cell lines have {span(table['classes'], 0)} "
        f"class{'es' * int(table['classes'].max() > 1)}."
    ]
    if len(roots):
        first = listing((f"{feature} in {n:,}" for feature, n in roots.items()), most=3)
        sentences.append(f"The first split is on {first}.")
    sentences += [
        f"Their held-out R² is {span(table['tree'])}, against {span(table['linear'])} for one "
        "linear model.",
        f"The tree beat the linear model in {_of(gains, lines)} cell lines.",
    ]
    return " ".join(sentences)


def _of(some: int, every: int) -> str:
    if some == every:
        return "both" if every == 2 else f"all {every:,}"
    return f"{some:,} of the {every:,}" if some else f"none of the {every:,}"


def transfer_finding(transfer: pd.DataFrame) -> str:
    """Whether a tree from another cell line is worth more than each gene's usual level."""
    if transfer.empty:
        return ""
    pairs = transfer.pivot(index=["train", "test"], columns="model", values="r2")
    wins = int((pairs["gene_mean"] > pairs["tree"]).sum())
    differences = transfer["difference_r"][transfer["model"] == "tree"]
    outcome = (
        f"That baseline, which uses no chromatin, beats the tree in {_of(wins, len(pairs))}"
        if wins
        else f"The tree does at least as well as that baseline in {_of(len(pairs), len(pairs))}"
    )
    return (
        f"Carried to another cell line, a tree reaches a held-out R² of {span(pairs['tree'])}; "
        f"each gene's mean expression in the other cell lines reaches {span(pairs['gene_mean'])}. "
        f"{outcome} transfers. Predicted and measured differences between two cell lines "
        f"correlate with r = {span(differences)}."
    )


def overview_table(results: Results) -> pd.DataFrame:
    """A row a cell line: its tree's row of accuracy.tsv, each model's R2, and its tree's size."""
    accuracy = main_accuracy(results).replace({"model": {"log_linear": "linear"}})
    nodes = results.table("nodes").groupby("cell_line")
    return (
        accuracy[accuracy["model"] == "tree"]
        .set_index("cell_line")
        .join(accuracy.pivot(index="cell_line", columns="model", values="r2"))
        .assign(classes=nodes["leaf"].sum(), first_split=nodes["split"].first())
        .reset_index()
    )
