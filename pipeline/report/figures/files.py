"""Figures as files: where each lies, and how to get them in other formats without refitting."""

import io
from collections.abc import Collection, Iterator, Mapping
from os import PathLike
from pathlib import Path
from urllib.parse import quote

from matplotlib.figure import Figure

from promotree.pipeline.errors import InputError, suggest
from promotree.pipeline.io import files
from promotree.pipeline.io.folder import Folder
from promotree.pipeline.report.contrast_view import ContrastView
from promotree.pipeline.report.figures.charts import STUDY_CHARTS, Source
from promotree.pipeline.report.figures.layout import Drawing, editable_text, house_style, sheets
from promotree.pipeline.report.figures.plotting import FIGURES
from promotree.pipeline.report.views import Comparison, Line, read_lines
from promotree.pipeline.results.output import add_file
from promotree.pipeline.results.saved import SavedResults
from promotree.pipeline.results.tsv import file_stem

FOLDER = "figures"
DPI = 300
# Without dates, so that the same results give the same bytes.
_METADATA: dict[str, dict[str, None]] = {
    "pdf": {"CreationDate": None},
    "png": {},
    "svg": {"Date": None},
}


def figure_file(source: Source, name: str, format: str) -> str:
    """Its path within the folder of figures."""
    if isinstance(source, Line):
        return f"cell_lines/{file_stem(source.name)}/{name}.{format}"
    if isinstance(source, ContrastView):
        return f"contrasts/{file_stem(source.facts.name)}/{name}.{format}"
    return f"{name}.{format}"


def saved(
    folder: Path, source: Source, drawings: Mapping[str, Drawing]
) -> dict[str, tuple[Drawing, str]]:
    """Write the report's figures among the results, and give them with their links."""
    linked = {}
    for name, drawing in drawings.items():
        path = f"{FOLDER}/{figure_file(source, name, 'svg')}"
        Folder(str(folder)).write(path, drawing.svg)
        linked[name] = drawing, quote(path)
    return linked


def save_figure(figure: Figure, path: str | PathLike[str], *, dpi: int = DPI) -> None:
    """`savefig`, but text stays text: matplotlib would write Type 3 fonts, or outlines in SVG."""
    with editable_text():
        figure.savefig(path, dpi=dpi)


def write_figures(
    results: SavedResults,
    out: str | PathLike[str] | None = None,
    *,
    formats: Collection[str] = ("pdf", "png"),
    names: Collection[str] = (),
    cell_lines: Collection[str] = (),
    dpi: int = DPI,
) -> list[str]:
    """Do what `promotree figures` does, and give the files' locations.

    They go into `out`, or else among the results, where the next run removes them with the rest.
    `names` are some of FIGURES. With `cell_lines`, only those lines' own figures are drawn.
    """
    formats = _among([name.lower() for name in _listed(formats)], _METADATA, "format")
    names = _among(_listed(names), FIGURES, "figure")
    cell_lines = _among(_listed(cell_lines), results.cell_lines, "fitted cell line")
    folder, written = Folder(files.absolute(out)) if out else results.folder / FOLDER, []
    with house_style():
        for source in _sources(results, names, cell_lines):
            for name, _, figure in sheets(source, names or FIGURES):
                for format in formats:
                    path, content = figure_file(source, name, format), io.BytesIO()
                    figure.savefig(content, format=format, dpi=dpi, metadata=_METADATA[format])
                    if out:
                        folder.write(path, content.getvalue())
                    else:
                        add_file(results.folder, f"{FOLDER}/{path}", content.getvalue())
                    written.append((folder / path).location)
    if not written:
        cause = f"has nothing to show in {', '.join(names) or 'any figure'}"
        remedy = (
            "Figures need the results of `promotree run`; `promotree.plot` says what each needs"
        )
        raise InputError(cause, results.folder.location, remedy=remedy)
    return written


def _listed(given: Collection[str]) -> list[str]:
    return [given] if isinstance(given, str) else list(dict.fromkeys(given))


def _among(given: list[str], known: Collection[str], kind: str) -> list[str]:
    for name in given:
        if name not in known:
            raise InputError(f"there is no {kind} '{name}'", remedy=suggest(name, known))
    return given


def _sources(
    results: SavedResults, names: Collection[str], cell_lines: Collection[str]
) -> Iterator[Source]:
    if results.cell_lines:
        yield from (
            line for line in read_lines(results) if line.name in (cell_lines or [line.name])
        )
    if not cell_lines:
        if len(results.cell_lines) > 1 and STUDY_CHARTS.keys() & (names or FIGURES):
            yield Comparison.of(results, moves=True)
        yield from (ContrastView.of(results, facts) for facts in results.record.contrasts)
