"""The Dask graph of a study's scores: cell lines x features x replicates x chunks of genes."""

import uuid
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from dask.task_spec import DataNode, GraphNode, Task, TaskRef
from dask.typing import Key

from promotree.pipeline import files
from promotree.pipeline.inputs.check import Inputs
from promotree.pipeline.inputs.sources import Source, TrackSample
from promotree.pipeline.regions import Regions
from promotree.pipeline.scoring import tasks
from promotree.pipeline.scoring.equations import EQUATIONS
from promotree.pipeline.scoring.tasks import GeneChunk, TrackJob
from promotree.pipeline.scoring.windows import Loci, Scoring, regions_near
from promotree.pipeline.store.fingerprints import fingerprint
from promotree.pipeline.store.store import Store
from promotree.pipeline.study.settings import Settings

GENES_PER_CHUNK = 10_000

Graph = dict[Key, Any]


@dataclass(frozen=True)
class Slot:
    """Where a feature of a cell line and replicate is found: a row of a job's scores."""

    cell_line: str
    feature: str
    replicate: str
    job: TrackJob
    row: int


@dataclass(frozen=True)
class ScorePlan:
    """The jobs that score a study's tracks. Making one reads no track and computes nothing."""

    inputs: Inputs
    store: Store
    genes_per_chunk: int = GENES_PER_CHUNK

    @cached_property
    def slots(self) -> list[Slot]:
        """Every score. A file that several rows name is one job, read and decoded once."""
        settings = self.inputs.study.settings
        wanted = [(track, dict(scorings_of(track, settings))) for track in self.inputs.tracks]
        by_source: dict[Source, set[Scoring]] = defaultdict(set)
        for track, scorings in wanted:
            by_source[track.source].update(scorings.values())
        jobs = {s: TrackJob(s, tuple(sorted(by_source[s], key=repr))) for s in by_source}
        return [
            Slot(
                track.sample.cell_line, feature, track.sample.replicate, job, job.scorings.index(s)
            )
            for track, scorings in wanted
            for job in [jobs[track.source]]
            for feature, s in scorings.items()
        ]

    @cached_property
    def names(self) -> dict[TrackJob, str]:
        """The name of each job's scores in the store."""
        if not self.slots:
            return {}
        genes = fingerprint(self.inputs.genes[["chrom", *Loci._fields]])
        jobs = dict.fromkeys(slot.job for slot in self.slots)
        return {job: f"scores/{fingerprint(job, genes)}" for job in jobs}

    @cached_property
    def pending(self) -> list[TrackJob]:
        """The jobs whose scores the store does not hold."""
        held = {f"scores/{name}" for name in (self.store.folder / "scores").names()}
        return [job for job, name in self.names.items() if f"{name}.parquet" not in held]

    def key(self, job: TrackJob) -> Key:
        """The key of a job's TrackScores in the graph."""
        return "scores", self._token, self.names[job]

    def regions(self, job: TrackJob) -> Regions:
        """The part of the genome that a job needs."""
        if job.extent not in self._regions:
            radius, bodies = job.extent
            self._regions[job.extent] = regions_near(self.inputs.genes, radius, bodies=bodies)
        return self._regions[job.extent]

    def graph(self, workers: int = 1) -> Graph:
        """The tasks of all jobs. With fewer tracks than workers, bigWigs are read in parts."""
        graph: Graph = {
            self.key(job): Task(self.key(job), tasks.load_scores, self.store, name)
            for job, name in self.names.items()
        }
        for job in self.pending:
            local = not files.is_remote(job.source.file.location)
            divisible = local and job.source.format == "bigwig" and job.source.role == "signal"
            parts = max(1, workers // len(self.pending)) if divisible else 1
            graph.update((node.key, node) for node in self._nodes(job, parts))
        return graph

    def _nodes(self, job: TrackJob, parts: int) -> Iterator[GraphNode]:
        store, source, token, name = self.store, job.source, self._token, self.names[job]
        keep = DataNode(("regions", token, *map(int, job.extent)), self.regions(job))
        reads = [
            Task(
                ("read", token, name, part, parts),
                tasks.read_part,
                *(store, source, keep.ref(), self._reference.ref(), part, parts),
            )
            for part in range(parts)
        ]
        track = Task(("track", token, name), tasks.finish, store, source, keep.ref(), *_refs(reads))
        chunks = [
            Task(("score", token, name, i), tasks.score_chunk, store, job, track.ref(), genes.ref())
            for i, genes in enumerate(self._chunks)
        ]
        yield from (keep, self._reference, *self._chunks, *reads, track, *chunks)
        yield Task(self.key(job), tasks.save_scores, store, name, track.ref(), *_refs(chunks))

    @cached_property
    def _token(self) -> str:
        """Keeps this plan's keys apart from those of other runs on the same cluster."""
        return uuid.uuid4().hex

    @cached_property
    def _regions(self) -> dict[tuple[int, bool], Regions]:
        return {}

    @cached_property
    def _reference(self) -> DataNode:
        return DataNode(("reference", self._token), self.inputs.reference)

    @cached_property
    def _chunks(self) -> list[DataNode]:
        chunks = gene_chunks(self.inputs.genes, self.genes_per_chunk)
        return [DataNode(("genes", self._token, i), chunk) for i, chunk in enumerate(chunks)]


def _refs(nodes: list[Task]) -> list[TaskRef]:
    return [TaskRef(node.key) for node in nodes]


def scorings_of(track: TrackSample, study: Settings) -> Iterator[tuple[str, Scoring]]:
    """How each of a track's features is scored. Levels without depth give no MMFR or SMRR."""
    settings = study.for_feature(track.sample.feature)
    for feature, (score, region) in track.features.items():
        if score in EQUATIONS[track.source.kind]:
            scoring = Scoring(score, region, settings.window)
            if score in ("decay", "SMRR"):
                scoring = replace(scoring, decay_length=settings.decay_length)
            if score == "decay":
                scoring = replace(scoring, reach=settings.reach)
            if track.source.kind == "calls":
                scoring = replace(scoring, min_depth=settings.min_depth)
            yield feature, scoring


def gene_chunks(genes: pd.DataFrame, size: int) -> list[GeneChunk]:
    """Chunks of at most `size` genes. A chromosome is cut only if it would not fit in one."""
    chunks: list[dict[str, tuple[Any, Loci]]] = []
    room = 0
    numbered = genes.reset_index(drop=True).sort_values("tss", kind="stable")
    for chrom, rows in numbered.groupby("chrom"):
        for first in range(0, len(rows), size):
            piece = rows.iloc[first : first + size]
            if len(piece) > room:
                chunks.append({})
                room = size
            chunks[-1][str(chrom)] = piece.index.to_numpy(np.intp), Loci.of(piece)
            room -= len(piece)
    return list(chunks)


def describe_scoring(inputs: Inputs, cell_line: str) -> dict[str, dict[str, Any]]:
    """How each feature that a cell line has from a track is scored, as plain values."""
    return {
        feature: asdict(scoring) | {"peaks": track.source.kind == "peaks"}
        for track in inputs.tracks
        if track.sample.cell_line == cell_line
        for feature, scoring in scorings_of(track, inputs.study.settings)
    }
