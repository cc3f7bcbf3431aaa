"""The result tables: their columns, and how they are written so that a spreadsheet sees text."""

import hashlib
import io
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import IO, Any
from urllib.parse import quote

import pandas as pd


def _columns(text: str) -> dict[str, str]:
    """`name` is a number, `name:s` text, `name:i` a count and `name:b` true or false."""
    kinds = {"": "float64", "s": "str", "i": "Int64", "b": "boolean"}
    return {name: kinds[kind] for name, _, kind in (word.partition(":") for word in text.split())}


TABLES: Mapping[str, Mapping[str, str]] = {
    "accuracy": _columns(
        "cell_line:s features:s model:s genes:i r2 r2_low r2_high pearson_r pearson_r_low "
        "pearson_r_high auc auc_low auc_high gain gain_low gain_high verdict:s held_out:s "
        "adj_r2 adj_r2_sd adj_r2_on:s replicate_r2"
    ),
    "nodes": _columns(
        "cell_line:s node:s parent:s leaf:b genes:i share adj_r2 parent_adj_r2 delta_adj_r2 "
        "split:s threshold threshold_low threshold_high scan_side:s p_value condition:s rule:s"
    ),
    "genes": _columns(
        "cell_line:s gene_id:s name:s class:s measured predicted predicted_linear fold:i "
        "stability dropped:s"
    ),
    "classes": _columns(
        "cell_line:s class:s genes:i share rule:s bivalent:b both_marks expression_q1 "
        "expression_median expression_q3 stability rmse_tree rmse_linear r2_tree r2_linear "
        "gain gain_low gain_high"
    ),
    "coefficients": _columns(
        "cell_line:s class:s feature:s coefficient coefficient_low coefficient_high contribution "
        "intercept score_q1 score_median score_q3 missing"
    ),
    "scans": _columns(
        "cell_line:s node:s feature:s side:s percentile threshold genes:i adj_r2 delta_adj_r2 "
        "null_mean null_sd"
    ),
    "roles": _columns("cell_line:s feature:s component:s loading weighted_loading adj_r2 genes:i"),
    "components": _columns(
        "cell_line:s class:s component:s best:b feature:s loading weighted_loading adj_r2 genes:i"
    ),
    "methylation": _columns(
        "cell_line:s score:s replicate:s expression_replicate:s genes:i r delta_adj_r2"
    ),
    "profiles": _columns("cell_line:s feature:s class:s distance signal unit:s"),
    "transfer": _columns("train:s test:s model:s genes:i r2 pearson_r difference_r lacking:s"),
    "moves": _columns("from:s to:s from_class:s to_class:s genes:i share"),
    "predictions": _columns("cell_line:s gene_id:s name:s class:s predicted expression dropped:s"),
}

# A spreadsheet runs a cell that starts with one of these, unless an apostrophe comes first.
_FORMULA = ("=", "+", "-", "@", "'")
_DIALECT: dict[str, Any] = {"sep": "\t", "keep_default_na": False, "na_values": [""]}


def as_text(values: "pd.Series[str]") -> "pd.Series[str]":
    """Text that a spreadsheet will not take for a formula."""
    return values.mask(values.str.startswith(_FORMULA), "'" + values)


def append_rows(folder: Path, name: str, rows: pd.DataFrame) -> None:
    """Add rows to one of TABLES, starting it with its header if need be."""
    write_tsv(folder / f"{name}.tsv", rows.reindex(columns=list(TABLES[name])).astype(TABLES[name]))


def write_tsv(path: Path, rows: pd.DataFrame) -> None:
    """Append to a tab-separated file, in which a missing value is an empty cell."""
    rows = rows.reset_index(drop=True)
    for number, dtype in enumerate(rows.dtypes):
        if dtype in ("str", "category"):
            rows.isetitem(number, as_text(rows.iloc[:, number].astype("str")).array)
    header = not path.exists() and as_text(pd.Series(rows.columns, dtype="str")).tolist()
    rows.to_csv(path, sep="\t", mode="a", header=header, index=False, float_format="%.10g")


def read_tsv(content: bytes, columns: Mapping[str, str] | None = None) -> pd.DataFrame:
    """A table as it was before it was written; all text, if its columns are not given."""
    dtype = dict(columns) if columns else "str"
    return _as_written(pd.read_csv(io.BytesIO(content), dtype=dtype, **_DIALECT))


def read_pieces(file: IO[bytes], columns: Mapping[str, str]) -> Iterator[pd.DataFrame]:
    """The same, some rows at a time. A table without rows is one empty piece."""
    yield from map(
        _as_written, pd.read_csv(file, dtype=dict(columns), chunksize=50_000, **_DIALECT)
    )


def _as_written(rows: pd.DataFrame) -> pd.DataFrame:
    for name in rows.columns[rows.dtypes == "str"]:
        rows[name] = rows[name].str.removeprefix("'")
    return rows.rename(columns=lambda name: name.removeprefix("'"))


def file_stem(name: str) -> str:
    """A user's name as a file name of its own: never a path, a hidden file or an option."""
    stem = quote(name, safe="+")
    if stem.startswith((".", "-", "~")):
        stem = f"%{ord(stem[0]):02X}{stem[1:]}"
    return (
        stem
        if len(stem) <= 120
        else f"{stem[:100]}-{hashlib.sha256(name.encode()).hexdigest()[:12]}"
    )
