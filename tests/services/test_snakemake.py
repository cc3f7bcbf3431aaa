"""The Snakefile of the manual, as it stands there."""

import os
import subprocess
import sysconfig

import pytest

from promotree import Results
from tests.conftest import unavailable
from tests.manual import ROOT, blocks
from tests.studies import planted_table, table_study

pytestmark = pytest.mark.services

SNAKEMAKE = ROOT / ".services/snakemake/bin/snakemake"


def test_snakemake_makes_results_and_figures_and_knows_when_they_are_stale(tmp_path):
    if not SNAKEMAKE.exists():
        unavailable("Snakemake is not installed; run .ci/install-services")
    table_study(tmp_path, {"A": planted_table(300)}, folds=2)
    [snakefile] = blocks("docs/workflows.md", "snakemake")
    (tmp_path / "Snakefile").write_text(snakefile)
    path = os.pathsep.join([sysconfig.get_path("scripts"), os.environ["PATH"]])
    environment = os.environ | {"PATH": path, "XDG_CACHE_HOME": str(tmp_path / "cache")}

    def snakemake(*options):
        words = [SNAKEMAKE, "--cores", "1", *options]
        return subprocess.check_output(words, cwd=tmp_path, env=environment, text=True, timeout=200)

    snakemake()
    assert Results(tmp_path / "results").table("nodes")["split"][0] == "B"
    assert (tmp_path / "figures/cell_lines/A/tree.pdf").read_bytes().startswith(b"%PDF")
    assert "Nothing to be done" in snakemake("--dry-run")
    planted_table(300, seed=1).to_csv(tmp_path / "table0.tsv", sep="\t")
    assert "rule promotree" in snakemake("--dry-run")
