"""Read and score every track, and write scores.zarr."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import xarray as xr

from promotree.pipeline.errors import Problems
from promotree.pipeline.folder import Folder
from promotree.pipeline.inputs.check import Inputs
from promotree.pipeline.inputs.provenance import FileNote
from promotree.pipeline.results.saved import SCORES, open_scores
from promotree.pipeline.scoring.dataset import score_dataset
from promotree.pipeline.scoring.graph import ScorePlan
from promotree.pipeline.scoring.tasks import TrackJob, TrackScores, load_scores
from promotree.pipeline.stages.session import Session


@dataclass(frozen=True)
class Scored:
    """A study's scores, as drafted, and what was learned of each file."""

    inputs: Inputs
    scores: xr.Dataset
    notes: list[FileNote]


def score_tracks(session: Session, inputs: Inputs) -> Scored:
    """Compute the scores that the store lacks, then draft all of them."""
    plan = ScorePlan(inputs, session.store)
    with session.timed("score"):
        notes = {job: _note(inputs, job, scores) for job, scores in _compute(session, plan)}
    with session.timed("write"):
        for job, name in plan.names.items():
            if job not in notes:
                notes[job] = _note(inputs, job, load_scores(session.store, name))
        path = session.output.draft / SCORES
        # A new plan finds every score in the store. One chunk a cell line keeps memory flat.
        dataset = score_dataset(ScorePlan(inputs, session.store))
        for variable, values in dataset.data_vars.items():
            dataset[variable] = values.variable.chunk(dict.fromkeys(values.dims[1:], -1))
        dataset.to_zarr(path, zarr_format=2, compute=False).compute(scheduler="synchronous")
    tracks = [notes[job] for job in plan.names]
    return Scored(inputs, open_scores(Folder(str(path))), [*inputs.notes, *tracks])


def _compute(session: Session, plan: ScorePlan) -> Iterator[tuple[TrackJob, TrackScores]]:
    """Each pending job as it ends. A bad file stops nothing; all are reported at the end."""
    if not plan.pending:
        return
    from distributed import as_completed  # a run with nothing to compute starts no cluster

    client = session.client([job.source.file.location for job in plan.pending])
    jobs = {plan.key(job): job for job in plan.pending}
    graph = plan.graph(workers=sum(client.nthreads().values()))
    advance = session.bar(f"Scoring {len(jobs)} tracks", len(jobs))
    problems = Problems()
    for future in as_completed(client.get(graph, list(jobs), sync=False)):
        with problems.catch():
            yield jobs[future.key], future.result()
        future.release()
        advance(1)
    problems.raise_any()


def _note(inputs: Inputs, job: TrackJob, scores: TrackScores) -> FileNote:
    return replace(inputs.headers[job.source], checksum=scores.checksum, read=scores.read)
