"""The report and the summary claim that marks interact, or add up, only where the tables do."""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure

from promotree import Results, plot
from promotree.pipeline.cli.summary import run_summary
from promotree.pipeline.report.text import outlier_words
from promotree.pipeline.report.text.effects import answer, marks_finding, study_answer
from tests.pipeline.report.pages import Page, number

LINE = "simulated-1"


@pytest.fixture
def edited(demo_results, tmp_path):
    """The demo's results, with columns of some tables replaced in the rows of LINE."""

    def edit(**tables):
        for path in Path(demo_results.folder.location).glob("*.*"):
            if path.is_file():
                shutil.copy(path, tmp_path)
        for name, columns in tables.items():
            rows = pd.read_csv(tmp_path / f"{name}.tsv", sep="\t")
            for column, values in columns.items():
                rows.loc[rows["cell_line"] == LINE, column] = values
            rows.to_csv(tmp_path / f"{name}.tsv", sep="\t", index=False)
        return Results(tmp_path)

    return edit


def test_the_page_and_the_summary_lead_with_the_strongest_conditional_split(demo_results):
    split = demo_results.table("nodes", LINE).set_index("node").loc["MMFS-"]
    headline = "The effect of H3K27me3 depends on H2A.Z."
    assert [split["slope_below"], split["slope_above"]] == pytest.approx([-0.8, -0.1], abs=0.05)
    size = f"{-split['slope_below']:.2f} below that. Beyond what curves and a floor"
    interval = f"(95% interval {split['difference_low']:.2f} to {split['difference_high']:.2f})"
    sections, printed = Page.of(demo_results).sections, list(run_summary(demo_results))
    opening = sections["findings"] + sections["line-1"]
    for text in (opening, printed[1]):
        assert text.startswith("A mark's effect depends on another in all 3 cell lines")
    for text in (opening, " ".join(printed)):
        assert text.index(headline) < text.index(size) < text.index(interval)
    assert "".join(printed).isascii()


def test_the_summary_says_what_the_classes_are_rich_in_only_if_asked(awkward_results, demo_results):
    rows = awkward_results.table("enrichment", awkward_results.cell_lines[0])
    [name] = rows.query("label == 'responsive' and odds_ratio > 1")["class"]
    assert f"    {name}: sets: responsive (" in "\n".join(run_summary(awkward_results))
    assert "rich in" not in "\n".join(run_summary(demo_results))


def test_the_outliers_of_each_scope_add_up_to_all(edited):
    results = edited()
    rows = pd.DataFrame({"gene_id": [*"abc"], "cell_line": LINE, "scope": ["one", None, None]})
    path = Path(results.folder.location, "outliers.tsv")
    rows.reindex(columns=pd.read_csv(path, sep="\t").columns).to_csv(path, sep="\t", index=False)
    told = outlier_words.finding(results)
    assert told.startswith("3 genes")
    assert told.endswith("1 in one line (a) and 2 with no other line to compare.")


CURVES = {"kind": ["curve", "curve", None, None, None]}


@pytest.mark.parametrize(
    ("accuracy", "told"),
    [
        ({"verdict": [None, "gain", "no gain", "no gain"]}, "The marks simply add up"),
        ({"gain": 0.004}, "The marks nearly add up"),
        ({"gain": 0.2}, "This tree has no conditional split, but the marks may not add up"),
        ({"r2_low": -0.01, "verdict": "no gain"}, "No model predicts held-out expression"),
    ],
)
def test_marks_add_up_only_if_no_freer_model_does_better(edited, accuracy, told):
    results = edited(nodes=CURVES, accuracy=accuracy)
    found = answer(results, LINE)
    assert found.headline.startswith(told)
    assert found.details[0].startswith("2 splits on MMFS and H2A.Z may just follow a curve")
    assert "depends on another in 2 of the 3 cell lines" in study_answer(results)
    assert ("simply add up in 1 of the 3" in study_answer(results)) == ("simply" in told)


def test_a_named_tree_without_a_conditional_split_does_not_show_that_marks_add_up(k562_results):
    assert "add up" not in " ".join(run_summary(k562_results))


def test_a_curve_and_a_split_that_seldom_recurs_are_said_to_be_so(edited):
    kinds, recurs = ["conditional", "curve", None, None, None], [1, 0.25, *[np.nan] * 3]
    found = answer(edited(nodes={"kind": kinds, "recurs": recurs}), LINE)
    assert found.headline == "The effect of H3K9me3 depends on MMFS."
    assert " where MMFS > " in found.details[0]
    assert " lower (95% interval " in found.details[0]
    assert found.details[-2].startswith("The other split on H2A.Z may just follow a curve")
    assert found.details[-1].startswith("The split on H2A.Z recurs in 25%")


def test_only_a_named_split_has_a_p_value(demo_results, k562_results):
    assert "has p = " in Page.of(k562_results).text
    assert "has p = " not in Page.of(demo_results).text


def test_the_table_of_splits_is_nodes_tsv(demo_results):
    rows = Page.of(demo_results).tables["line-1", "splits"][1:]
    splits = demo_results.table("nodes", LINE).dropna(subset="split")
    for cells, split in zip(rows, splits.itertuples(), strict=True):
        feature, _, percentile, kind, gain, recurs, _ = (cell[0] for cell in cells)
        assert (feature, kind) == (split.split, split.kind)
        assert number(percentile) == round(split.percentile)
        assert number(gain) == round(split.conditional_gain, 3)
        assert number(recurs) == round(100 * split.recurs)


def test_the_marks_that_matter_are_named(k562_results):
    told = marks_finding(k562_results, "K562")
    assert told.startswith("Alone, H3K4me3 predicts best")
    assert "Leaving out H3K4me3 costs most" in told
    panels = k562_results.table("panels")
    assert f"({panels['marks'][(panels['loss'] <= 0.01).idxmax()]})" in told


def test_curves_and_importance_are_drawn_as_their_tables_give_them(k562_results):
    ax = plot(k562_results, "curves", ax=Figure().subplots(), mark="H3K27me3")
    knots = k562_results.table("curves").query("feature == 'H3K27me3'")
    np.testing.assert_allclose(ax.lines[-1].get_xydata()[1:], knots[["percentile", "predicted"]])
    ax = plot(k562_results, "importance", ax=Figure().subplots(), measure="loss")
    names = [label.get_text() for label in ax.get_yticklabels()]
    losses = k562_results.table("importance").set_index("mark")["loss"]
    assert dict(zip(names, ax.lines[0].get_xdata(), strict=True)) == losses.to_dict()
