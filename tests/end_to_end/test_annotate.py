"""What the classes of real cell lines are rich and poor in."""

import pandas as pd
import pytest
from scipy.stats import fisher_exact

pytestmark = pytest.mark.slow


def test_silent_genes_lack_islands_and_active_ones_keep_house(peak_results):
    classes = peak_results.table("classes", "GM12878").sort_values("expression_median")
    tests = peak_results.table("enrichment", "GM12878").set_index(["class", "label"])
    silent = tests.loc[classes["class"].iloc[0], "islands"]
    assert silent["odds_ratio"] < 0.33
    assert silent["q_value"] < 1e-50
    active = classes.query("expression_median > 5")["class"]
    assert len(active)
    for name in active:
        rich = tests.loc[name].loc[["1_Active_Promoter", "housekeeping"]]
        assert (rich["odds_ratio"] > 1.5).all()
        assert (rich["q_value"] < 1e-10).all()


def test_a_row_can_be_had_again_from_the_genes_and_the_file(peak_results, data):
    genes = peak_results.table("genes", "K562").dropna(subset="class").set_index("gene_id")
    chroms = peak_results.scores["chrom"].to_series()[genes.index]
    islands = pd.read_csv(data / "labels/CpGIsland.hg19.bed.gz", sep="\t", header=None)
    inside = pd.Series(False, genes.index)
    for chrom, own in islands.groupby(0):
        tss = genes["tss"][chroms == chrom].to_numpy(int)[:, None]
        inside[chroms == chrom] = ((own[1].to_numpy() <= tss) & (tss < own[2].to_numpy())).any(
            axis=1
        )
    rows = peak_results.table("enrichment", "K562").query("label == 'islands'")
    assert rows["genes"].sum() == inside.sum()
    for row in rows.to_dict("records"):
        expected = fisher_exact(pd.crosstab(genes["class"] == row["class"], inside))
        assert (row["odds_ratio"], row["p_value"]) == pytest.approx(
            tuple(expected), abs=1e-290, rel=1e-6
        )
    assert (
        sum("/labels/" in note.path and bool(note.checksum) for note in peak_results.record.inputs)
        == 4
    )
