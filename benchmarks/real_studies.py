"""Studies of the real ENCODE peak files, with Roadmap expression."""

import re
from collections.abc import Collection
from pathlib import Path
from typing import Any

import pandas as pd

from promotree.pipeline.study.names import feature_name
from promotree.pipeline.study.study import Study

EPIGENOMES = {"GM12878": "E116", "K562": "E123", "HeLa-S3": "E117"}
SEVEN_LINES = EPIGENOMES | {"H1-hESC": "E003", "HepG2": "E118", "HMEC": "E119", "HSMM": "E120"}
FOUR_MARKS = ("H2A.Z", "H3K4me3", "H3K27me3", "H3K9me3")
SIX_MARKS = ("H3K4me1", "H3K4me3", "H3K9me3", "H3K27me3", "H3K36me3", "H3K27ac")
SEVEN_MARKS = ("H3K4me3", "H3K9ac", "H3K27ac", "H3K27me3", "H3K36me3", "H3K79me2", "H4K20me1")
EIGHT_MARKS = (*SEVEN_MARKS, "H3K9me3")
GENCODE = "annotation/gencode.v19.annotation.ONLY_GENES.gtf.gz"
GENCODE_TSS = "annotation/gencode.v19.tss.gtf.gz"
ROADMAP = "expression/roadmap_56_rpkm.tsv.gz"


def peak_files(data: Path, cell_line: str) -> dict[str, Path]:
    """A cell line's peak files, by mark."""
    folder = "encode-peaks" if cell_line in EPIGENOMES else "atlas-peaks"
    paths = sorted((data / folder / cell_line).iterdir())
    names = [re.search(r"(H2az|H[34]k\d+(?:me\d|ac))", path.name) for path in paths]
    return {feature_name(name[1]): path for name, path in zip(names, paths, strict=True) if name}


def peak_samples(data: Path, marks: Collection[str], cell_lines: Collection[str]) -> pd.DataFrame:
    """The sample sheet of some marks and expression."""
    rows = []
    for line in cell_lines:
        files = peak_files(data, line)
        rows += [(line, mark, files[mark], None) for mark in marks]
        rows.append((line, "expression", data / ROADMAP, SEVEN_LINES[line]))
    return pd.DataFrame(rows, columns=["cell_line", "feature", "path", "column"])


def peak_study(
    data: Path, marks: Collection[str], cell_lines: Collection[str] = EPIGENOMES, **settings: Any
) -> Study:
    """Some marks against expression, on the genes of GENCODE v19 outside chrY and chrM."""
    settings = {"genes": data / GENCODE, "exclude_chromosomes": "chrY, chrM"} | settings
    return Study.build(peak_samples(data, marks, cell_lines), **settings)
