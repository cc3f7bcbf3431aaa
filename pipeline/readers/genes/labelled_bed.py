"""BED files that label places: each as one set, or by the labels in its fourth column."""

import re
from pathlib import Path

import pandas as pd
import pyarrow as pa

from promotree.pipeline import limits
from promotree.pipeline.errors import InputError
from promotree.pipeline.io.text import text_lines
from promotree.pipeline.io.text.text_columns import Fields, Head, Text
from promotree.pipeline.io.wording import count
from promotree.pipeline.readers.genes.gene_lists import BED3
from promotree.pipeline.readers.genes.gene_loci import places

# More distinct words than these in a BED's fourth column are names, and higher numbers are counts.
MOST_LABELS, HIGHEST_STATE = 2000, 100
_INTERVAL = re.compile(r'^"?[^\s#,;]+"?([\t ]+"?\d[\d.e+]*"?){2}(\s|$)', re.M)
_NUMBER = r"[-+]?\d[\d.,]*(?:e[-+]?\d+)?"


def is_bed(path: Path) -> bool:
    """By its name or else its rows, most of which are a word and two numbers."""
    if re.search(r"\.(bed\d*|\w+peak)(\.b?gz)?$", path.name, re.I):
        return True
    head = next(text_lines.chunks(path), b"").decode(errors="replace").splitlines()
    rows = [line.replace('"', "").split() for line in head if _INTERVAL.match(line)]
    # A list of genes may have two columns of numbers too, but there no gene repeats.
    placed = len({row[0] for row in rows}) < len(rows) / 2 or all("chr" in row[0] for row in rows)
    return placed and 2 * len(rows) > sum(bool(line.strip()) for line in head)


def read_labelled_bed(path: Path) -> pd.DataFrame:
    """`chrom`, `start`, `end` and `label`, which is "" unless the fourth column holds labels."""
    head, parts, rows = Head.read(path), [], 0
    fields: Fields = {**BED3, "label": (3, "text")} if head.width > 3 else BED3
    for batch in Text(head, ragged=True).batches(fields):
        if (rows := rows + len(batch.lines)) > limits.LABELLED_ROWS:
            cause = f"it is past the limit of {limits.LABELLED_ROWS:,} intervals"
            raise InputError(cause, path, remedy="Keep only those near genes")
        parts.append(pa.table(places(batch, 0) | batch.texts))
    intervals = pd.DataFrame(pa.concat_tables(parts).to_pandas())
    words = intervals.get("label", pd.Series("", intervals.index)).str.strip(' "')
    summary = count(rows, "interval")
    if why_not := _why_no_labels(words, intervals):
        summary += f", as one set: column 4 holds {why_not}" * (head.width > 3)
    else:
        summary += f" with {count(words.nunique(), 'label')}"
    intervals["label"] = "" if why_not else words.replace("", ".")
    intervals = intervals.astype({"chrom": "category", "label": "category"})
    intervals.attrs = {"format": "bed", "summary": summary}
    return intervals


def _why_no_labels(words: "pd.Series[str]", intervals: pd.DataFrame) -> str:
    """`E7` and `1_TssA` are labels; `peak_812` is a name, and `CpG: 116` a count."""
    distinct = pd.Series(words.unique(), dtype="str")
    if len(distinct) == 1:
        return "one value"
    if len(distinct) > min(MOST_LABELS, len(words) / 2):
        return "names or values"
    stems = distinct.str.replace(_NUMBER, "", n=1, regex=True)
    if stems.nunique() > 1:
        return ""
    numbers = pd.to_numeric(distinct.str.extract(f"({_NUMBER})")[0], errors="coerce").abs()
    states = numbers.isin(range(HIGHEST_STATE + 1)).all()
    # Bare numbers are states only in a segmentation, whose intervals abut.
    abutting = intervals["start"].isin(intervals["end"]).mean() > 0.5
    return "" if states and (stems[0] or abutting) else "counts or values"
