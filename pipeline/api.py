"""promotree from Python. The package's `__init__` exports these names."""

from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

import xarray as xr

from promotree.pipeline.analysis.atlas.atlas import Atlas
from promotree.pipeline.analysis.atlas.atlas_file import model_or_atlas
from promotree.pipeline.analysis.model import Model
from promotree.pipeline.cluster.workers import Cluster
from promotree.pipeline.errors import InputError
from promotree.pipeline.inputs.check import check_inputs
from promotree.pipeline.io import files
from promotree.pipeline.report.notebook import Results
from promotree.pipeline.run import predict_study, run_study
from promotree.pipeline.score import score_study
from promotree.pipeline.scoring.dataset import score_dataset
from promotree.pipeline.scoring.plan import ScorePlan
from promotree.pipeline.scoring.score_graph import GENES_PER_CHUNK, ScoreGraph
from promotree.pipeline.scoring.variables import stored_part
from promotree.pipeline.session import open_session
from promotree.pipeline.store.opening import open_track
from promotree.pipeline.store.store import Store
from promotree.pipeline.study.study import Study

if TYPE_CHECKING:
    from distributed import Client

Location = str | PathLike[str]


def lazy_scores(
    study: Study | Location, store: Location, *, genes_per_chunk: int = GENES_PER_CHUNK
) -> xr.Dataset:
    """A study's scores as a Dask-backed Dataset, laid out like scores.zarr.

    The study is checked and its gene tables are read. A track is read, into `store`, only when
    some of its scores are computed, or others at the TSSs that it helps to choose. That happens on
    the current Dask client if there is one.
    """
    if genes_per_chunk < 1:
        raise ValueError(f"genes_per_chunk must be at least 1, not {genes_per_chunk}")
    opened = Store.open(store)
    plan = ScorePlan(check_inputs(_loaded(study), opened), opened)
    return stored_part(score_dataset(ScoreGraph(plan, chunk=genes_per_chunk)))


def score(
    study: Study | Location,
    out: Location,
    *,
    store: Location | None = None,
    client: "Client | None" = None,
    progress: bool = False,
) -> Results:
    """Do what `promotree score` does, on `client` or else on a local cluster of its own."""
    study = _loaded(study)
    with open_session("score", out, store, Cluster(client), progress=progress) as session:
        return Results(score_study(study, session))


def run(
    study: Study | Location,
    out: Location,
    *,
    store: Location | None = None,
    client: "Client | None" = None,
    progress: bool = False,
) -> Results:
    """Do what `promotree run` does, on `client` or else on a local cluster of its own."""
    study = _loaded(study)
    with open_session("run", out, store, Cluster(client), progress=progress) as session:
        return Results(run_study(study, session))


def predict(
    model: Model | Atlas | Location,
    study: Study | Location,
    out: Location,
    *,
    store: Location | None = None,
    client: "Client | None" = None,
    progress: bool = False,
) -> Results:
    """Do what `promotree predict` does, on `client` or else on a local cluster of its own."""
    model = model if isinstance(model, Model | Atlas) else load_model(model)
    study = _loaded(study)
    with open_session("predict", out, store, Cluster(client), progress=progress) as session:
        return Results(predict_study(model, study, session))


def open_tracks(store: Location) -> list[xr.Dataset]:
    """Every finished track of a store, as a lazy Dataset whose attrs name its file."""
    opened = Store.open(store, create=False)
    return [open_track(opened, track) for track in opened.tracks()]


def load_model(path: Location) -> Model | Atlas:
    """A model or an atlas from its JSON file. A folder of results gives its one model, or atlas."""
    location = files.absolute(path)
    if not Path(location).is_dir():
        with files.local_copy(location) as file:
            return model_or_atlas(file.path.read_bytes(), location)
    results = Results(location)
    if len(results.cell_lines) > 1 and results.record.atlas:
        return results.atlas()
    if len(results.cell_lines) != 1:
        cause = f"holds {len(results.cell_lines)} models"
        raise InputError(cause, location, remedy="Name one of the files in its folder models/")
    return results.model(results.cell_lines[0])


def _loaded(study: Study | Location) -> Study:
    return study if isinstance(study, Study) else Study.load(study)
