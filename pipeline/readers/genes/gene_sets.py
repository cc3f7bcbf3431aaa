"""GMT files, and lists of genes."""

import csv
import re
import sys
from collections.abc import Callable
from itertools import chain
from pathlib import Path

import numpy as np
import pandas as pd

from promotree.pipeline import limits
from promotree.pipeline.errors import InputError
from promotree.pipeline.io.text import text_lines
from promotree.pipeline.io.text.spreadsheet import table_text
from promotree.pipeline.io.text.text_lines import matching
from promotree.pipeline.io.wording import count

Identify = Callable[["pd.Series[str]"], "pd.Series[str]"]
"""Gives the genes that texts name, under the texts' index: a label may repeat, or be absent."""

# Fewer genes than these in another column of a list are words of its title.
_STRAYS = 5
_PLACE = re.compile(r"\bchr\w+\W+\d+\W+\d", re.I)
_ONE_SET = "Give each list its own file, with a gene a line. If it has a set a line, name it .gmt"


def read_gene_sets(path: Path, identify: Identify) -> pd.DataFrame:
    """The `label`, the `text` and the `gene_id`, if known, of each member of a GMT file or a list.

    A list's genes are its column that names most, so a heading or a title is merely no gene.
    """
    rows = _rows(path)
    cells = _cells(rows, identify)
    if re.search(r"\.gmt(\.txt)?(\.gz)?$", path.name, re.I) or _has_sets(cells, rows, path):
        _check_descriptions(cells, rows, path)
        cells = cells[cells["column"] >= 2]
        names = _set_names(rows, cells["row"].unique().tolist(), path)
        members = cells.assign(label=cells["row"].astype("category").map(names))
        format, summary = "gmt", count(len(names), "set")
    elif _in_one_row(cells):
        members, format, summary = cells.assign(label=""), "gene list", "one row"
    else:
        best = _gene_column(cells, path)
        members = cells[cells["column"] == best].assign(label="")
        format, summary = "gene list", f"column {best + 1}"
    members = members[["label", "text", "gene_id"]].astype("category").reset_index(drop=True)
    members.attrs = {"format": format, "summary": summary}
    return members


def _cells(rows: list[list[str]], identify: Identify) -> pd.DataFrame:
    """The `row`, `column`, `text` and any `gene_id` of each, and whether a `word` names it."""
    widths = np.array([len(row) for row in rows])
    codes, texts = pd.factorize(np.fromiter(chain.from_iterable(rows), object))
    row = np.repeat(np.arange(len(rows)), widths)
    column = np.arange(len(row)) - (widths.cumsum() - widths)[row]
    # Enrichr's sets may weigh their genes, as in `TP53,1.0`.
    bare = pd.Series(texts, dtype="str").str.replace(r",[\d.]+$", "", regex=True)
    named = bare[bare != ""].to_frame("text").join(identify(bare).rename("gene_id"))
    # A count, a position or a row's number may be some gene's Entrez id by chance.
    word = named["gene_id"].notna().to_numpy() & matching(named["text"], r"\pL")
    cells = pd.DataFrame({"row": row, "column": column}, codes, dtype=np.int32)
    # As categories: a large collection names each gene hundreds of times.
    return cells.join(named.astype("category").assign(word=word), how="inner")


def _in_one_row(cells: pd.DataFrame) -> bool:
    return cells["row"][cells["gene_id"].notna()].nunique() == 1


def _has_sets(cells: pd.DataFrame, rows: list[list[str]], path: Path) -> bool:
    """Whether it is laid out as GMT. What only resembles that, or a list, is refused."""
    placed = 2 * sum(bool(_PLACE.search(" ".join(row[:6]))) for row in rows) > len(rows)
    if placed and not cells["word"].any():
        remedy = "Save it as BED: the chromosome, the start and the end come first, between tabs"
        raise InputError("holds intervals, but is no BED file", path, remedy=remedy)
    if cells["word"].groupby(cells["column"]).sum().max() > len(rows) / 2:
        cells = cells.assign(gene_id=cells["gene_id"].where(cells["word"]))
    found = cells.groupby("column")["gene_id"].count()
    if found.loc[2:].sum() <= 2 * found.max() or _in_one_row(cells):
        return False
    if 2 * found.get(1, 0) > (cells["column"] == 1).sum():
        raise InputError("has genes in several rows and columns", path, remedy=_ONE_SET)
    return True


def _check_descriptions(cells: pd.DataFrame, rows: list[list[str]], path: Path) -> None:
    """A gene in the second column is a description only if the set is named after it."""
    seconds = (rows[at][:2] for at in cells["row"][(cells["column"] == 1) & cells["word"]])
    if 2 * sum(gene.upper() not in name.upper() for name, gene in seconds) > len(rows):
        remedy = "Put a description, or an empty cell, between each set's name and its first gene"
        raise InputError("its second column names genes", path, remedy=remedy)


def _gene_column(cells: pd.DataFrame, path: Path) -> int:
    """The first that names about as many genes as any. None may be a list of other genes."""
    columns = cells.groupby("column")
    found, words = columns["gene_id"].count(), columns["word"].sum()
    found = words if 2 * words.max() > found.max() else found
    best = int(found.index[found >= 0.8 * found.max()][0])
    others = cells["gene_id"].where(~cells["gene_id"].isin(columns.get_group(best)["gene_id"]))
    new = others.groupby(cells["column"]).count().clip(upper=found)
    for rival in new.index[(new >= _STRAYS) & (2 * new > columns.size())]:
        cause = f"columns {min(best, rival) + 1} and {max(best, rival) + 1} name different genes"
        raise InputError(cause, path, remedy=_ONE_SET)
    return best


def _rows(path: Path) -> list[list[str]]:
    """The cells of each line that is neither empty nor a remark."""
    lines = text_lines.lines(table_text(path))
    texts = lines.filter(~matching(lines, r'^\s*"?#|^[\s,;"]*$')).to_pylist()
    if not texts:
        raise InputError("the file is empty", path, remedy=text_lines.FETCH_AGAIN)
    for delimiter in "\t;,":
        if 2 * sum(delimiter in text for text in texts) > len(texts):
            try:
                return [_split(text, delimiter) for text in texts]
            except csv.Error as error:
                raise InputError(f"it is no table of genes ({error})", path) from None
    return [re.findall(r'[^\s,;"]+', text) for text in texts]


def _split(text: str, delimiter: str) -> list[str]:
    # A quote that is never closed would swallow the rest of the line.
    quoted = text.count('"') % 2 == 0
    cells = next(csv.reader([text], delimiter=delimiter)) if quoted else text.split(delimiter)
    return [sys.intern(cell.strip()) for cell in cells]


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
