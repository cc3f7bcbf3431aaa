"""The tools that people use now, each giving its scores in the order of the simulated genes."""

import io
import os
import shutil
import sys
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from benchmarks.measure import BenchmarkError, run


@dataclass(frozen=True)
class Answer:
    """A peer's scores, and the time of its whole process."""

    scores: NDArray[np.float64]
    seconds: float
    after_startup: float = np.nan


def install_deeptools(folder: Path, python: str) -> Path:
    """The path of multiBigwigSummary 4, installed on first use in an environment of its own."""
    program = folder / "bin/multiBigwigSummary"
    if not program.exists():
        if shutil.which(python) is None:
            raise BenchmarkError(f"deepTools 4 needs Python 3.12, and {python} is not installed")
        run([python, "-m", "venv", "--clear", folder])
        run([folder / "bin/python", "-m", "pip", "install", "deeptools>=4,<5"])
    return program


def pybigtools(
    bigwigs: list[Path], promoters: Path, out: Path, decay: tuple[int, int] | None = None
) -> Answer:
    """(files, scores, genes): promoter sums and, given a length and a reach, decay scores."""
    saved = out / "pybigtools.npz"
    loop = Path(__file__).with_name("pybigtools_loop.py")
    # BLAS threads would fight the loop's own processes for the cores.
    command = ["env", "OPENBLAS_NUM_THREADS=1", sys.executable, loop, promoters, saved, *bigwigs]
    took = run(command + (["--decay", *decay] if decay else []))
    with np.load(saved) as result:
        return Answer(result["scores"], took.seconds, float(result["seconds"]))


def multibigwigsummary(program: Path, bigwigs: list[Path], promoters: Path, out: Path) -> Answer:
    """(files, genes): promoter means, which deepTools estimates from zoom levels."""
    table = out / "deeptools.tsv"
    files = ["-b", *bigwigs, "--BED", promoters, "-o", out / "deeptools.npz"]
    cores = len(os.sched_getaffinity(0))
    took = run([program, "BED-file", *files, "--outRawCounts", table, "-p", cores])
    means = pd.read_csv(table, sep="\t", header=None, skiprows=1, index_col=[0, 1, 2])
    wanted = pd.read_csv(promoters, sep="\t", header=None, index_col=[0, 1, 2]).index
    return Answer(means[~means.index.duplicated()].reindex(wanted).to_numpy().T, took.seconds)


def featurecounts(bam: Path, promoters: Path, out: Path, shift: int, core: int) -> Answer:
    """(genes,): shifted 5' ends in each promoter, per ten million reads, on one core."""
    saf, table = out / "promoters.saf", out / "featurecounts.tsv"
    bed = pd.read_csv(promoters, sep="\t", names=["Chr", "Start", "End", "GeneID"], index_col=3)
    bed.assign(Start=bed["Start"] + 1, Strand="+").to_csv(saf, sep="\t")
    shifted = ["--read2pos", 5, "--readShiftSize", shift, "--readShiftType", "downstream"]
    took = run(["featureCounts", "-F", "SAF", "-a", saf, "-o", table, "-O", *shifted, bam], [core])
    counts = pd.read_csv(table, sep="\t", comment="#", index_col=0).iloc[:, -1]
    reads = pd.read_csv(f"{table}.summary", sep="\t").iloc[:, -1].sum()
    return Answer(counts[bed.index].to_numpy() * 1e7 / reads, took.seconds)


def bedtools_map(bedmethyl: Path, promoters: Path) -> Answer:
    """(genes,): the mean percent methylated of each promoter's sites."""
    mean = ["-c", 11, "-o", "mean", "-null", "nan", "-prec", 12]
    took = run(["bedtools", "map", "-a", promoters, "-b", bedmethyl, *mean])
    table = pd.read_csv(io.StringIO(took.output), sep="\t", header=None)
    return Answer(table[4].to_numpy(), took.seconds)
