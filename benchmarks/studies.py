"""Drive promotree as a user does: a study file, a sample sheet and the command."""

import json
import os
import sysconfig
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import xarray as xr
import yaml
from numpy.typing import NDArray

from benchmarks.inputs import Inputs
from benchmarks.measure import Run, run

PROMOTREE = Path(sysconfig.get_path("scripts"), "promotree")


@dataclass(frozen=True)
class Bench:
    """What every comparison is given."""

    inputs: Inputs
    scratch: Path
    """An empty folder, removed after the comparison."""
    tracks: int
    """The number of bigWigs in a study."""
    deeptools: Path
    python312: str
    data: Path | None
    """The real public data, if at hand."""


@dataclass(frozen=True)
class Result:
    """A finished command, with the seconds of its stages."""

    whole: Run
    timings: dict[str, float]
    out: Path

    def scores(self, features: list[str], genes: pd.Index) -> NDArray[np.float64]:
        """(features, genes), of a study with one cell line and one replicate."""
        score = xr.open_zarr(self.out / "scores.zarr", consolidated=False)["score"]
        chosen = score.sel(feature=features, gene=list(genes)).squeeze(["cell_line", "replicate"])
        return np.asarray(chosen.transpose("feature", "gene"), np.float64)


class Study:
    """A sample sheet in a folder, with one store for all its runs."""

    def __init__(self, folder: Path, genes: Path, samples: Iterable[Mapping[str, object]]) -> None:
        self.file, self.store = folder / "study.yaml", folder / "store"
        self._folder = folder
        self._settings = {"genes": str(genes), "samples": "samples.tsv", "simulated": True}
        folder.mkdir()
        pd.DataFrame(list(samples)).to_csv(folder / "samples.tsv", sep="\t", index=False)

    def promotree(self, verb: str, cores: list[int] | None = None, **settings: object) -> Result:
        """Run `score` or `run` with these settings, with a worker on each core."""
        study, out = self.file, self._folder / "out"
        study.write_text(yaml.safe_dump(self._settings | settings))
        workers = len(cores or os.sched_getaffinity(0))
        places = ["--out", out, "--store", self.store]
        whole = run([PROMOTREE, verb, study, *places, "--workers", workers], cores)
        return Result(whole, json.loads((out / "run.json").read_text())["timings"], out)
