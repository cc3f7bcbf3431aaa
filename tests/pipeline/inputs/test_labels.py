"""The files of `annotate`, from their text to the table of enrichment."""

import gzip

import numpy as np
import pandas as pd
import pytest
from scipy.stats import fisher_exact
from statsmodels.stats.multitest import multipletests

from promotree import InputError, Study
from promotree.pipeline.inputs.check import check_inputs
from promotree.pipeline.readers.genes.labelled_bed import read_labelled_bed
from promotree.pipeline.results.enrichment import enrichment_table
from promotree.pipeline.store.store import Store
from tests.studies import write_rows, write_study

GENES = pd.Index([f"ENSG{n:011}" for n in range(300)])
NAMES = [f"SYM{n}" for n in range(300)]
CHROMS = np.array(["chr1", "chr17"]).repeat(150)
TSS = 10_000 * (1 + np.arange(300))
# Each gene has a second TSS, so far downstream.
SECOND = 3000
CLASSES = pd.Series(pd.Categorical.from_codes(np.arange(300) % 4 - 1, [*"abc", "empty"]), GENES)


@pytest.fixture
def load(tmp_path):
    """Gives the inputs of a study that annotates with these files, each of rows or a text."""
    rows = []
    for gene, name, chrom, tss in zip(GENES, NAMES, CHROMS, TSS, strict=True):
        for n, start in enumerate((tss, tss + SECOND)):
            ids = f'gene_id "{gene}"; transcript_id "{name}.{n}"; gene_name "{name}";'
            rows.append((chrom, "t", "transcript", start + 1, tss + 5000, ".", "+", ".", ids))
    write_rows(tmp_path / "genes.gtf", rows)
    write_rows(tmp_path / "rna.tsv", [("gene_id", "tpm"), *zip(GENES, TSS, strict=True)])

    def load(files, within=0, store=None, **settings):
        for name, content in files.items():
            if isinstance(content, list):
                write_rows(tmp_path / name, content)
            elif content is not None:
                text = content.encode()
                (tmp_path / name).write_bytes(gzip.compress(text) if name[-2:] == "gz" else text)
        annotate = {name: {"path": name, "within": within} if within else name for name in files}
        settings = {"genes": "genes.gtf", "assembly": "hg19", "annotate": annotate} | settings
        study = write_study(tmp_path, [("A", "expression", "rna.tsv")], **settings)
        return check_inputs(Study.load(study), store)

    return load


def carriers(inputs, tss=TSS):
    [labels] = inputs.labels
    carried = labels.carried(tss).toarray()
    return {name: np.flatnonzero(carried[:, n]).tolist() for n, name in enumerate(labels.labels)}


def at_genes(genes, *more):
    return [(CHROMS[n], TSS[n], TSS[n] + 1, *more) for n in genes]


@pytest.mark.parametrize("within", [0, 700])
def test_an_interval_labels_the_tss_that_a_line_uses(load, within):
    random = np.random.default_rng(within)
    tss = TSS + SECOND * random.integers(2, size=300)
    rows = []
    for n in random.integers(300, size=600):
        # Many end just at a TSS, or just short of it, and some reach over several genes.
        start = tss[n] + random.choice([-9000, -within - 10, -within - 9, within, within + 1])
        rows.append((CHROMS[n][3:], start, start + random.choice([10, 10, 40_000]), f"E{n % 3}"))
    expected = {f"E{n}": set() for n in range(3)}
    for chrom, start, end, label in rows:
        near = (start - within <= tss) & (tss < end + within)
        expected[label] |= set(np.flatnonzero(near & (f"chr{chrom}" == CHROMS)))
    inputs = load({"states.txt": rows}, within)
    assert carriers(inputs, tss) == {label: sorted(genes) for label, genes in expected.items()}
    assert carriers(inputs, tss) != carriers(inputs)


@pytest.mark.parametrize(
    ("word", "gap", "labels"),
    [
        (lambda n: ["1_TssA", "Weak Enhancer", "15_Repetitive/CNV"][n % 3], 5, 3),
        (lambda n: f"E{n % 15 + 1}", 5, 15),
        (lambda n: n % 15 + 1, 0, 15),
        (lambda n: n % 15 + 1, 5, 0),
        (lambda n: f"CpG: {14 + n % 7 * 30}", 5, 0),
        (lambda n: f"CpG:_{14 + n % 7 * 30}", 5, 0),
        (lambda n: n % 9 / 4, 0, 0),
        (lambda n: f"peak_{n}", 5, 0),
        (lambda n: ".", 5, 0),
    ],
)
def test_a_fourth_column_holds_labels_or_else_names_or_counts(word, gap, labels, tmp_path):
    rows = [("chr1", 100 * n, 100 * n + 100 - gap, word(n)) for n in range(90)]
    found = read_labelled_bed(write_rows(tmp_path / "x.bed", rows))
    assert len(set(found["label"]) - {""}) == labels
    assert ("as one set" in found.attrs["summary"]) == (not labels)


@pytest.mark.parametrize(
    "text",
    [
        "\n".join(NAMES[:20]),
        "\ufeffMy genes, May 2020\r\n\r\ngene\r\n" + "\r\n".join(NAMES[:20]),
        ", ".join(NAMES[:20]),
        "My genes\n" + ", ".join(NAMES[:20]),
        "\n".join(NAMES[:20]).lower(),
        "sym99\n" + "\n".join(NAMES[:20]),
        "\n".join(f"{gene}.7" for gene in GENES[:20]),
        "#Source: x\n" + "\n".join(f"{name} \tNM_{n}" for n, name in enumerate(NAMES[:20])),
        '"","x"\n' + "\n".join(f'"{n}","{name}"' for n, name in enumerate(NAMES[:20])),
        "\n".join(f"{GENES[n]};{NAMES[n]};1,5;{NAMES[n]}" for n in range(20)),
        "\n".join(f"{name}\t{n}\t{n + 50}" for n, name in enumerate([*NAMES[:20], "UNKNOWN"])),
    ],
)
def test_a_list_as_people_save_it(load, text):
    assert carriers(load({"list.txt": text})) == {"": list(range(20))}


@pytest.mark.parametrize("name", ["sets.gmt", "sets.gmt.gz", "library.txt"])
def test_gene_sets(load, name):
    rows = [
        ["Cell cycle, late", "R-1", *NAMES[:20], "SYM0", "gag"],
        ["twice", "R-2", *(f"{name},1.0" for name in NAMES[10:16]), ""],
        ["SYM7", "", *GENES[40:50]],
        ["twice", "R-3", *NAMES[:2]],
        ["quote", '"5 prime', *NAMES[:3]],
    ]
    inputs = load({name: "".join("\t".join(row) + "\n" for row in rows)})
    assert carriers(inputs) == {
        "Cell cycle, late": list(range(20)),
        "twice (R-2)": list(range(10, 16)),
        "SYM7": list(range(40, 50)),
        "twice (R-3)": [0, 1],
        "quote": [0, 1, 2],
    }
    assert inputs.notes[-1].describe() == "5 sets; 30 of 31 ids name a gene; 30 genes joined"


@pytest.mark.parametrize(
    "rows",
    [
        [[n] for n in range(100, 110)],
        [[150 + n, NAMES[n], *range(200 + n, 260, 10)] for n in range(10)],
    ],
)
def test_ids_go_through_the_study_s_map_but_other_numbers_do_not(load, tmp_path, rows):
    write_rows(tmp_path / "map.tsv", [("entrez", "gene"), *enumerate(GENES, 100)])
    id_maps = [{"path": "map.tsv", "source": "entrez", "target": "gene"}]
    inputs = load({"list.txt": rows}, id_maps=id_maps)
    assert carriers(inputs) == {"": list(range(10))}


@pytest.mark.parametrize("files", [{"a.bed": at_genes(range(9))}, {"a.txt": "\n".join(NAMES[:9])}])
def test_a_file_is_read_once_and_its_checksum_is_noted(load, files, tmp_path):
    store = Store.open(tmp_path / "store")
    first, second = load(files, store=store), load(dict.fromkeys(files), store=store)
    assert carriers(first) == carriers(second) == {"": list(range(9))}
    assert [inputs.notes[-1].read for inputs in (first, second)] == [True, False]
    assert first.notes[-1].checksum == second.notes[-1].checksum is not None


@pytest.mark.parametrize(
    ("files", "settings", "message"),
    [
        ({"a.txt": "\n".join(map(str.title, NAMES))}, {}, "0 of its 300 ids .* it has Sym0"),
        ({"a.gmt": [["set", "", *range(30)]]}, {}, "0 of its 30 ids"),
        ({"a.gmt": "\n".join(NAMES)}, {}, "has 0 sets"),
        ({"a.gmt": [["set", "", *NAMES[:9]]] * 2}, {}, "two sets are named"),
        ({"a.txt": "\n".join(NAMES[:4])}, {}, "labels 4 of 300 genes"),
        ({"a.txt": "\n".join(NAMES)}, {}, "labels 300 of 300 genes"),
        ({"a.txt": "\n".join(NAMES[:9])}, {"within": 5}, "holds genes, not intervals"),
        (
            {"a.txt": [[NAMES[n] * (n < 6), NAMES[50 + n]] for n in range(20)]},
            {},
            "columns 1 and 2",
        ),
        ({"a.gmx": [NAMES[n:160:20] for n in range(20)]}, {}, "several rows and columns"),
        ({"a.txt": [(585, *row) for row in at_genes(range(9))]}, {}, "is no BED file"),
        ({"a.txt": "# none\n"}, {}, "is empty"),
        ({"a.txt": None}, {}, "a.txt"),
        ({"a.bed": [("2L", 5, 9)]}, {}, r"none of its chromosomes \(2L\)"),
        ({"a.bed": [("chr1", 5, 9)]}, {}, "labels 0 of 300 genes.* 'within'"),
        ({"a.bed": [("chr1", 9, 5)]}, {}, "line 1: the end, 5, is before"),
        ({"a.bed": [*at_genes(range(9)), ("17", 83_000_000, 83_000_900)]}, {}, "past that chrom"),
        ({"a.hg38.bed": at_genes(range(9))}, {}, "named after the assembly GRCh38"),
        ({"a.bed": at_genes(range(9))}, {"genes": None}, "the genes have no positions"),
    ],
)
def test_a_file_that_cannot_label_these_genes_is_refused(load, files, settings, message):
    with pytest.raises(InputError, match=message):
        load(files, **settings)


def test_genes_on_a_chromosome_that_a_dense_file_lacks_are_no_background(load):
    inputs = load({"cut.hg38ToHg19.bed": at_genes(range(60)), "few.bed": at_genes(range(12))})
    assert [note.incomplete for note in inputs.notes[-2:]] == [True, False]
    table = enrichment_table(CLASSES, TSS, inputs.labels)
    assert table["background"].tolist() == [CLASSES[:150].count()] * 3 + [CLASSES.count()] * 3


def test_enrichment_is_scipy_s_test_corrected_over_all_files(load):
    members = {
        "planted": GENES[CLASSES.isin(["a", "c"])][:70],
        "any": GENES[7:90],
        "few": GENES[:6],
    }
    sets = [[name, "", *genes] for name, genes in members.items()]
    inputs = load({"sets.gmt": sets, "b.bed": at_genes(range(0, 300, 7))})
    table = enrichment_table(CLASSES, TSS, inputs.labels)
    members["b.bed"], fitted = GENES[::7], CLASSES.dropna()
    assert set(table["label"]) == {"planted", "any", "b.bed"}
    assert len(table) == table["tests"].max() == 9
    for row in table.to_dict("records"):
        counts = pd.crosstab(fitted == row["class"], fitted.index.isin(members[row["label"]]))
        assert row["genes"] == counts.loc[True, True]
        assert (row["odds_ratio"], row["p_value"]) == pytest.approx(tuple(fisher_exact(counts)))
    np.testing.assert_allclose(
        table["q_value"], multipletests(table["p_value"], method="fdr_bh")[1]
    )
    assert set(table.query("q_value < 0.05")["label"]) == {"planted"}
    assert enrichment_table(CLASSES.where(CLASSES == "a"), TSS, inputs.labels).empty


def test_random_sets_give_no_findings_and_a_large_file_few_rows(load):
    random = np.random.default_rng(0)
    sets = [[f"set {n}", "", *random.choice(NAMES, 20 + n % 60)] for n in range(500)]
    labels = load({"sets.gmt": [*sets, ["planted", "", *GENES[CLASSES == "a"][:40]]]}).labels
    table = enrichment_table(CLASSES, None, labels)
    assert set(table["tests"]) == {3 * 501}
    assert table["label"].tolist().count("planted") == 3 >= len(table) - 1
    shuffled = (CLASSES.sample(frac=1, random_state=n).set_axis(GENES) for n in range(20))
    tables = [enrichment_table(classes, None, labels) for classes in shuffled]
    assert sum((table["q_value"] < 0.05).any() for table in tables) <= 2
    assert all(table["class"].nunique() == 3 for table in tables)


def test_sets_without_descriptions_are_refused_and_lose_no_gene(load):
    sets = [(f"{NAMES[n]}_targets", NAMES[n], *NAMES[n + 1 : n + 9]) for n in (0, 20, 40)]
    assert carriers(load({"sets.gmt": sets}))["SYM0_targets"] == list(range(1, 9))
    with pytest.raises(InputError, match="second column names genes"):
        load({"sets.gmt": [(f"set{n}", *genes) for n, (_, *genes) in enumerate(sets)]})
