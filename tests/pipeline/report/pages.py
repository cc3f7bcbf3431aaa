"""Read a report as a browser would, and make a large study by copying a small one's tables."""

import json
from html.parser import HTMLParser
from itertools import cycle
from pathlib import Path

import pandas as pd

from promotree import Results
from promotree.pipeline.report.views import LINE_TABLES
from promotree.pipeline.results.saved import model_file
from promotree.pipeline.results.tsv import append_rows


class Page(HTMLParser):
    """A page's tags, the text of each section, and its tables' rows by section and class."""

    def __init__(self, html):
        super().__init__()
        self.tags, self.sections, self.tables = [], {None: ""}, {}
        self._section = self._rows = None
        self._in_cell = self._in_code = False
        self.feed(html.replace("<wbr>", ""))
        self.sections = {name: " ".join(text.split()) for name, text in self.sections.items()}
        self.text = " ".join(self.sections.values())

    @classmethod
    def of(cls, results):
        return cls(Path(results.folder.location, "report.html").read_text("utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, attributes := dict(attributes)))
        self._in_code = tag in ("script", "style")
        if tag == "section":
            self._section = attributes["id"]
            self.sections[self._section] = ""
        elif tag == "table":
            self._rows = self.tables[self._section, attributes.get("class")] = []
        elif tag == "tr":
            self._rows.append([])
        elif tag in ("td", "th"):
            self._rows[-1].append([])
            self._in_cell = True

    def handle_endtag(self, tag):
        self._in_code = False
        self._in_cell &= tag not in ("td", "th")

    def handle_data(self, data):
        self.sections[self._section] += "" if self._in_code else data
        if self._in_cell and data.strip():
            self._rows[-1][-1].append(data.strip())

    def values(self, tag, attribute):
        return [found[attribute] for name, found in self.tags if name == tag and attribute in found]


def number(text):
    return float(text.replace("\N{MINUS SIGN}", "-").replace(",", "").removesuffix("%"))


def copied_lines(results, folder, count, *, genes=300):
    """Results with `count` cell lines, each a copy of one in `results` with its first `genes`."""
    folder.mkdir(exist_ok=True)
    copies = list(zip((f"line {n}" for n in range(count)), cycle(results.cell_lines)))
    origins = pd.DataFrame(copies, columns=["name", "origin"]).rename_axis("order").reset_index()
    for table in (*LINE_TABLES, "outliers"):
        rows = {line: results.table(table, line) for line in results.cell_lines}
        most = genes if table == "genes" else None
        parts = [rows[origin][:most].assign(cell_line=name) for name, origin in copies]
        append_rows(folder, table, pd.concat(parts))
    for table, ends in (("transfer", ["train", "test"]), ("moves", ["from", "to"])):
        rows = results.table(table)
        for end in ends:
            rows = rows.merge(origins.add_prefix(end), left_on=end, right_on=f"{end}origin")
            rows[end] = rows[f"{end}name"]
        if table == "moves":
            rows = rows[rows["fromorder"] < rows["toorder"]]
        rows = rows.sort_values([f"{end}order" for end in ends], kind="stable")
        append_rows(folder, table, rows[results.table(table).columns])
    scores = results.scores.sel(cell_line=origins["origin"].tolist()).isel(gene=slice(genes))
    scores = scores.assign_coords(cell_line=origins["name"].to_numpy(object)).drop_encoding()
    scores.to_zarr(folder / "scores.zarr", zarr_format=2)
    (folder / "models").mkdir()
    for name, origin in copies:
        (folder / model_file(name)).symlink_to(Path(results.folder.location, model_file(origin)))
    run = results.run
    record = run | {
        "cell_lines": [name for name, _ in copies],
        "fitted": {name: run["fitted"][origin] for name, origin in copies},
        "shared": None,
        "atlas": [],
        "predicted": [],
        "contrasts": [],
        "samples": [
            sample | {"cell_line": name}
            for name, origin in copies
            for sample in run["samples"]
            if sample["cell_line"] == origin
        ],
        "inputs": run["inputs"] * -(-count // len(results.cell_lines)),
    }
    (folder / "run.json").write_text(json.dumps(record))
    return Results(folder)
