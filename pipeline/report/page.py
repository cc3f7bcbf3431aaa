"""Write report.html and figures/ from a run's results."""

from collections import deque
from collections.abc import Iterator, Mapping
from itertools import islice
from pathlib import Path

from promotree.pipeline.cluster.workers import Workers
from promotree.pipeline.report.contrast_view import ContrastView
from promotree.pipeline.report.figures.files import saved
from promotree.pipeline.report.figures.layout import Drawing, draw_all
from promotree.pipeline.report.figures.tree import FEATURES_SHOWN
from promotree.pipeline.report.text.markup import TEMPLATES
from promotree.pipeline.report.views import Comparison, Line, read_lines
from promotree.pipeline.results.saved import SavedResults

REPORT = "report.html"
# Up to so many cell lines, each is told of in the opening, and every pair of them is shown.
FEW_LINES = 4
# Up to so many, every figure is in the page. Beyond, a line has its tree, classes and accuracy
# there, and its other figures, which cost twenty times the tree, are left to `promotree figures`.
FULL_LINES = 12
# Each holds a few megabytes of tables here while it is drawn.
LINES_AT_ONCE = 64

Drawn = Iterator[tuple[Line, Mapping[str, Drawing]]]


def report(results: SavedResults, workers: Workers) -> None:
    """Add the report to a folder of results, with each cell line's figures drawn on the cluster."""
    with workers.timed("report"):
        write_report(
            results,
            Path(results.folder.location),
            _draw(results, workers) if results.cell_lines else iter(()),
        )


def _draw(results: SavedResults, workers: Workers) -> Drawn:
    """Start at once, and keep just enough cell lines under way for the workers to be busy."""
    client, advance = workers.client(), workers.bar("Drawing the report", len(results.cell_lines))
    names = None if len(results.cell_lines) <= FULL_LINES else ["tree"]
    tasks = ((one, client.submit(draw_all, one, names, pure=False)) for one in read_lines(results))
    running = deque(islice(tasks, min(2 + workers.threads(), LINES_AT_ONCE)))

    def finished() -> Drawn:
        while running:
            line, drawings = running.popleft()
            running.extend(islice(tasks, 1))
            yield line, drawings.result()
            advance(1)

    return finished()


def write_report(results: SavedResults, folder: Path, drawn: Drawn) -> None:
    """Each cell line is written as it is drawn, so memory does not grow with them."""
    lines = results.cell_lines
    few = len(lines) <= FEW_LINES
    # Genes can move between classes only where two cell lines have several.
    divided = results.table("nodes").dropna(subset="split")["cell_line"].nunique() > 1
    moves = divided and (few or not results.record.shared)  # else `flow` shows them
    study = Comparison.of(results, moves=moves) if lines else None
    contrasts = [ContrastView.of(results, facts) for facts in results.record.contrasts]
    page = TEMPLATES.get_template("report.html").stream(
        results=results,
        run=results.record,
        lines=lines,
        few=few,
        divided=divided,
        full=len(lines) <= FULL_LINES,
        features_shown=FEATURES_SHOWN,
        study=study,
        across=saved(folder, study, draw_all(study)) if study and len(lines) > 1 else {},
        sections=((line, saved(folder, line, drawings)) for line, drawings in drawn),
        transferred=study and not study.transfer.empty,
        contrasts=contrasts,
        few_contrasts=FEW_LINES,
        contrast_sections=((view, saved(folder, view, draw_all(view))) for view in contrasts),
    )
    page.dump(str(folder / REPORT), "utf-8")
