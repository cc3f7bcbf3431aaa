"""Files that label genes or places: BED, with or without labels; GMT; and lists of genes."""

import csv
import re
import sys
from collections.abc import Callable
from itertools import chain
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from promotree.pipeline import limits
from promotree.pipeline.errors import InputError
from promotree.pipeline.io.text import text_lines
from promotree.pipeline.io.text.spreadsheet import table_text
from promotree.pipeline.io.text.text_columns import Fields, Head, Text
from promotree.pipeline.io.text.text_lines import matching
from promotree.pipeline.io.wording import count
from promotree.pipeline.readers.genes.gene_lists import BED3
from promotree.pipeline.readers.genes.gene_loci import places

Identify = Callable[["pd.Series[str]"], "pd.Series[str]"]
"""Gives the genes that texts name, under the texts' index: a label may repeat, or be absent."""

# More distinct words than these in a BED's fourth column are names, and higher numbers are counts.
MOST_LABELS, HIGHEST_STATE = 2000, 100
_INTERVAL = re.compile(r'^"?[^\s#,;]+"?([\t ]+"?\d[\d.e+]*"?){2}(\s|$)', re.M)
_NUMBER = r"[-+]?\d[\d.,]*(?:e[-+]?\d+)?"


def is_bed(path: Path) -> bool:
    """By its name or else its rows, most of which are a word, a start and a later end."""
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


def read_gene_sets(path: Path, identify: Identify) -> pd.DataFrame:
    """The `label`, the `text` and the `gene_id`, if known, of each member of a GMT file or a list.

    A list's genes are its column that names most, so a heading or a title is merely no gene.
    """
    rows = _rows(path)
    widths = np.array([len(row) for row in rows])
    codes, texts = pd.factorize(np.fromiter(chain.from_iterable(rows), object))
    row = np.repeat(np.arange(len(rows)), widths)
    column = np.arange(len(row)) - (widths.cumsum() - widths)[row]
    # Enrichr's sets may weigh their genes, as in `TP53,1.0`.
    bare = pd.Series(texts, dtype="str").str.replace(r",[\d.]+$", "", regex=True)
    # As categories: a large collection names each gene hundreds of times.
    named = bare.to_frame("text").join(identify(bare).rename("gene_id"))
    cells = pd.DataFrame({"row": row, "column": column}, codes, dtype=np.int32)
    cells = cells.join(named[named["text"] != ""].astype("category"), how="inner")
    found = cells.groupby("column")["gene_id"].count()
    in_sets = found.loc[2:].sum() > 2 * found.max() and len(rows) > 1
    if in_sets or re.search(r"\.gmt(\.txt)?(\.gz)?$", path.name, re.I):
        cells = cells[cells["column"] >= 2]
        names = _set_names(rows, cells["row"].unique().tolist(), path)
        members = cells.assign(label=cells["row"].astype("category").map(names))
        format, summary = "gmt", count(len(names), "set")
    else:
        best = found.index[found >= 0.8 * found.max()][0]
        members = (cells[cells["column"] == best] if len(rows) > 1 else cells).assign(label="")
        format, summary = "gene list", f"column {best + 1}"
    members = members[["label", "text", "gene_id"]].astype("category").reset_index(drop=True)
    members.attrs = {"format": format, "summary": summary}
    return members


def _rows(path: Path) -> list[list[str]]:
    """The cells of each line that is neither empty nor a remark."""
    lines = text_lines.lines(table_text(path))
    texts = lines.filter(~matching(lines, r'^\s*"?#|^[\s,;"]*$')).to_pylist()
    if not texts:
        raise InputError("the file is empty", path, remedy=text_lines.FETCH_AGAIN)
    for delimiter in "\t;,":
        if 2 * sum(delimiter in text for text in texts) > len(texts):
            try:
                split = (next(csv.reader([text], delimiter=delimiter)) for text in texts)
                return [[sys.intern(cell.strip()) for cell in row] for row in split]
            except csv.Error as error:
                raise InputError(f"it is no table of genes ({error})", path) from None
    return [re.findall(r'[^\s,;"]+', text) for text in texts]


def _set_names(rows: list[list[str]], used: list[int], path: Path) -> dict[int, str]:
    """By row. Two sets of one name are told apart by their second column, as Reactome's are."""
    if not 0 < len(used) <= limits.GENE_SETS:
        cause = f"it has {count(len(used), 'set')}, where 1 to {limits.GENE_SETS:,} are allowed"
        remedy = "A GMT file has a set a line: its name, a description and its genes, between tabs"
        raise InputError(cause, path, remedy=remedy)
    names, notes = (pd.Series([rows[at][column] for at in used], used) for column in (0, 1))
    names = names.mask(names.duplicated(keep=False) | (names == ""), names + " (" + notes + ")")
    for name in names[names.duplicated()][:1]:
        raise InputError(f"two sets are named {name!r}", path, remedy="Give each its own name")
    return dict(zip(used, names, strict=True))
