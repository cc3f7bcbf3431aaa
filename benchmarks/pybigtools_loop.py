"""Promoter scores as a careful user gets them from pybigtools: a process a core, a file at a time.

It is run as a program, so that its time includes its start-up, and imports only what it needs.
"""

import argparse
import multiprocessing
import os
import time
from functools import partial
from pathlib import Path

import numpy as np
import pybigtools
from numpy.typing import NDArray


def sums(promoters: Path, bigwig: str) -> NDArray[np.float64]:
    """(1, genes): the sum over each promoter."""
    return np.array([list(pybigtools.open(bigwig).average_over_bed(str(promoters), stats="sum"))])


def sums_and_decays(promoters: Path, length: int, reach: int, bigwig: str) -> NDArray[np.float64]:
    """(2, genes): the sum, and the decay score, from one look at the bases around each TSS."""
    file = pybigtools.open(bigwig)
    weights = np.exp(-np.abs(np.arange(-reach, reach + 1)) / length)
    scores = []
    for line in promoters.read_text().splitlines():
        chrom, start, end, _ = line.split()
        window = (int(end) - int(start)) // 2
        tss = int(start) + window
        bases = file.values(chrom, tss - reach, tss + reach + 1, fillna=0)
        scores.append((bases[reach - window : reach + window + 1].sum(), bases @ weights))
    return np.array(scores).T


def main() -> None:
    """Save the `scores` (files, scores, genes) and the `seconds` they took after start-up."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("promoters", type=Path)
    parser.add_argument("out", type=Path)
    parser.add_argument("bigwigs", nargs="+")
    parser.add_argument("--decay", type=int, nargs=2, metavar=("LENGTH", "REACH"))
    given = parser.parse_args()
    score = (
        partial(sums_and_decays, given.promoters, *given.decay)
        if given.decay
        else partial(sums, given.promoters)
    )
    with multiprocessing.get_context("fork").Pool(len(os.sched_getaffinity(0))) as pool:
        began = time.perf_counter()
        scores = pool.map(score, given.bigwigs, chunksize=1)
        np.savez(given.out, seconds=time.perf_counter() - began, scores=scores)


if __name__ == "__main__":
    main()
