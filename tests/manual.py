"""The manual's examples, and the end of docs/results.md, which `python -m tests.manual` writes."""

import re
from pathlib import Path

from promotree.pipeline.results.schema import TABLES
from promotree.pipeline.scoring.variables import VARIABLES

ROOT = Path(__file__).parents[1]
PAGE = ROOT / "docs" / "results.md"
HEADING = "### scores.zarr\n"
KINDS = {"str": "text", "float64": "number", "Int64": "count", "boolean": "true or false"}


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", (ROOT / page).read_text(), re.M | re.S)


def declared():
    yield f"{HEADING}\n| Variable | Along | Meaning |\n|---|---|---|"
    for name, (dims, _, meaning, stored) in VARIABLES.items():
        if stored:
            yield f"| `{name}` | {', '.join(dims)} | {meaning[0].upper()}{meaning[1:]} |"
    for name, table in TABLES.items():
        yield f"\n### {name}.tsv\n\nA row for each {table.row}.\n"
        yield "| Column | Type | Meaning |\n|---|---|---|"
        for field in table.fields:
            kind = KINDS[field.dtype] + ", with interval" * field.interval
            if field.name != "cell_line":
                yield f"| `{field.name}` | {kind} | {field.meaning} |"


def results_page():
    return PAGE.read_text().partition(HEADING)[0] + "\n".join(declared()) + "\n"


if __name__ == "__main__":
    PAGE.write_text(results_page())
