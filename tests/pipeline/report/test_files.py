"""Figures as PDF and PNG, from saved results."""

import re
import shutil
from pathlib import Path

import matplotlib as mpl
import numpy as np
import pytest
from matplotlib.figure import Figure
from matplotlib.image import imread

from promotree import InputError, Results, plot, save_figure, write_figures
from promotree.pipeline.report.figures.canvas import TEXT, inches
from promotree.pipeline.results.output import open_output
from tests.studies import command

FROZEN = Path(__file__).parents[2] / "frozen/format-1/results"


def fonts(pdf):
    return set(re.findall(rb"/Subtype /(Type3|CIDFontType2)", pdf.read_bytes()))


@pytest.fixture
def old(tmp_path):
    return Results(shutil.copytree(FROZEN, tmp_path / "results"))


def test_the_command_writes_pdf_and_png_at_a_journal_s_widths(k562_results, tmp_path):
    done = command("figures", k562_results.folder.location, "tree", "rules", "--out", tmp_path)
    assert done.stdout == f"Wrote 4 files in {tmp_path}/cell_lines/K562.\n", done.stderr
    for name, millimetres in (("tree", 183), ("rules", 89)):
        pdf, png = (tmp_path / f"cell_lines/K562/{name}.{end}" for end in ("pdf", "png"))
        assert fonts(pdf) == {b"CIDFontType2"}
        points = float(re.search(rb"/MediaBox \[ 0 0 ([\d.]+)", pdf.read_bytes())[1])
        assert points / 72 * 25.4 == pytest.approx(millimetres)
        assert imread(png).shape[1] == int(300 * millimetres / 25.4)


def test_text_in_a_png_is_as_wide_as_it_was_measured(tmp_path):
    figure, text = Figure((4, 0.5)), "Transmission across chemical synapses in all cell lines"
    figure.text(0, 0.5, text, **TEXT)
    save_figure(figure, tmp_path / "text.png", dpi=110)
    inked = np.flatnonzero((imread(tmp_path / "text.png") < 0.9).any(axis=(0, 2)))
    assert inked[-1] / 110 == pytest.approx(inches(text), abs=0.03)


def test_a_composite_is_saved_with_editable_text(k562_results, tmp_path):
    figure, before = Figure(), mpl.rcParams.copy()
    plot(k562_results, "roles", ax=figure.add_subplot())
    for name in ("figure.pdf", "figure.svg"):
        save_figure(figure, tmp_path / name)
    assert fonts(tmp_path / "figure.pdf") == {b"CIDFontType2"}
    assert ">H3K4me3</text>" in (tmp_path / "figure.svg").read_text()
    assert mpl.rcParams.copy() == before


def test_figures_go_with_their_results_and_replace_no_file_of_the_user_s(old):
    [tree] = map(Path, write_figures(old, formats="PDF", names="tree", cell_lines="B"))
    first = tree.read_bytes()
    (mine := tree.with_suffix(".png")).write_text("mine")
    with pytest.raises(InputError, match=r"B/tree\.png, which promotree did not write"):
        write_figures(old, names="tree", cell_lines="B")
    assert tree.read_bytes() == first
    with open_output(old.folder, "run") as output:
        (Path(old.folder.location) / "run.json").rename(output.draft / "run.json")
        output.publish()
    assert not tree.exists()
    assert mine.read_text() == "mine"


@pytest.mark.parametrize(
    ("wanted", "message"),
    [
        ({"names": ["tre"]}, "no figure 'tre'. Did you mean 'tree'"),
        ({"formats": ["tiff"]}, "no format 'tiff'. The choices are pdf, png, svg"),
        ({"cell_lines": ["C"]}, "no fitted cell line 'C'"),
        ({"names": ["enrichment"]}, "nothing to show in enrichment"),
    ],
)
def test_a_wrong_request_is_explained(old, wanted, message):
    with pytest.raises(InputError, match=message):
        write_figures(old, **wanted)
