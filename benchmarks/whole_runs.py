"""The comparisons of whole runs with default settings. Each is one round, and gives its rows."""

import io
import pickle
import subprocess
import sys
import tarfile
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import pandas as pd

import promotree
from benchmarks.inputs import GENES
from benchmarks.measure import BenchmarkError, Row, check_equal, megabytes, run
from benchmarks.real_studies import GENCODE, SEVEN_LINES, SEVEN_MARKS, peak_samples
from benchmarks.studies import PROMOTREE, Bench, Study
from promotree.pipeline.inputs.check import check_inputs
from promotree.pipeline.scoring.plan import ScorePlan
from promotree.pipeline.scoring.score_graph import ScoreGraph
from promotree.pipeline.store.store import Store

FIRST_RELEASE = "3067265"
MANY_LINES = 200


def seven_lines(bench: Bench) -> Iterator[Row]:
    """Seven marks in three regions of seven real lines, against 0.1.0 on the same libraries."""
    if not bench.data:
        print("The seven real lines are left out, for want of --data.", file=sys.stderr)
        return
    samples = peak_samples(bench.data, SEVEN_MARKS, SEVEN_LINES).to_dict("records")
    study = Study(bench.scratch / "seven", bench.data / GENCODE, samples)
    regions = ["upstream", "downstream", "body"]
    ours = study.promotree(
        "run", simulated=False, exclude_chromosomes=["chrY", "chrM"], regions=regions
    )
    python = ["env", f"PYTHONPATH={_first_release(bench.scratch / 'release')}", sys.executable]
    out = bench.scratch / "released"
    theirs = run([*python, "-P", "-m", "promotree", "run", study.file, "--out", out])
    if (out / "atlas.json").exists():
        raise BenchmarkError("the installed promotree ran in place of 0.1.0")
    check_equal(_fitted_genes(ours.out), _fitted_genes(out), "0.1.0")
    yield Row("Seven real lines with regions", ours.whole.seconds, "0.1.0", theirs.seconds, 1)


def many_lines(bench: Bench) -> Iterator[Row]:
    """Simulated lines of six marks, methylation and two replicates of expression, and a tenth."""
    lines = max(round(MANY_LINES * bench.inputs.scale), 2)
    few, many = (_simulated(bench, count) for count in (max(lines // 10, 1), lines))
    small = run([PROMOTREE, "run", few, "--out", bench.scratch / "few"])
    large = run([PROMOTREE, "run", many, "--out", (out := bench.scratch / "many")])
    store, graphs = megabytes(out / "store"), [_graph_mb(study, bench) for study in (many, few)]
    rows = [
        Row("processor time", large.processor_seconds, "a tenth", small.processor_seconds, 11),
        Row("the client's time", large.own_seconds, "a tenth", small.own_seconds, None),
        Row("the client's memory", large.own_peak_mb, "2 GB", 2000, 1, "MB"),
        Row("any process's memory", large.peak_mb, "a tenth", small.peak_mb, None, "MB"),
        Row("scoring graph", graphs[0], "a tenth", graphs[1], None, "MB"),
        Row("results", megabytes(out) - store, "their store", store, None, "MB"),
        Row("report.html", megabytes(out / "report.html"), "25 MB", 25, 1, "MB"),
    ]
    return (replace(row, work=f"{lines} lines, {row.work}") for row in rows)


def _fitted_genes(out: Path) -> "pd.Series[int]":
    genes = pd.read_csv(out / "genes.tsv", sep="\t", usecols=["cell_line", "measured"])
    return genes.groupby("cell_line")["measured"].count()


def _first_release(folder: Path) -> Path:
    """Its source, with bytecode, as if it were installed."""
    command = ["git", "-C", Path(__file__).parents[1], "archive", FIRST_RELEASE]
    archive = subprocess.run(list(map(str, command)), capture_output=True)
    if archive.returncode:
        raise BenchmarkError(f"0.1.0 is not in this clone: {archive.stderr.decode()}")
    with tarfile.open(fileobj=io.BytesIO(archive.stdout)) as files:
        files.extractall(folder, filter="data")
    run([sys.executable, "-m", "compileall", "-q", folder])
    return folder


def _simulated(bench: Bench, lines: int) -> Path:
    study = bench.inputs.folder / f"lines-{lines}" / "study.yaml"
    if not study.exists():
        genes = round(GENES * bench.inputs.scale)
        promotree.simulate_study(study.parent, lines, genes, extra_marks=("H3K27ac", "H3K36me3"))
    return study


def _graph_mb(study: Path, bench: Bench) -> float:
    inputs = check_inputs(promotree.Study.load(study))
    graph = ScoreGraph(ScorePlan(inputs, Store.open(bench.scratch / "empty")))
    graph.work()
    return len(pickle.dumps(graph.nodes)) / 1e6
