"""Samples that are gene tables: expression, and scores made elsewhere."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import pandas as pd

from promotree.pipeline.errors import InputError, Problems, redact
from promotree.pipeline.inputs.gene_filters import Annotated
from promotree.pipeline.inputs.methylation_units import percent_factors
from promotree.pipeline.inputs.provenance import FileNote, read_cached
from promotree.pipeline.io import files
from promotree.pipeline.readers.genes.gene_ids import check_join, read_id_map
from promotree.pipeline.readers.tables.gene_tables import AS_COUNTED, read_gene_table
from promotree.pipeline.readers.tables.quantifiers import FOLD_CHANGE
from promotree.pipeline.store.sources import InputFile
from promotree.pipeline.store.store import Store
from promotree.pipeline.study.contrasts import Contrast
from promotree.pipeline.study.names import (
    EXPRESSION,
    EXPRESSION_READS,
    METHYLATION,
    PERCENTS,
    RESPONSES,
    feature_name,
    mark_of,
)
from promotree.pipeline.study.samples import Sample
from promotree.pipeline.study.study import Study

_FOLD_CHANGES = "log fold change"


@dataclass(frozen=True)
class TableColumn:
    """One feature of one cell line and replicate, from a gene table."""

    sample: Sample
    """With `column` as the table spells it."""
    rows: pd.DataFrame
    """`gene_id`, `value` and, where the table says, `chrom`."""
    skipped: "pd.Series[str]"
    """Why rows of the table were not used, by their id."""

    def by_gene(self, column: str = "value") -> "pd.Series[Any]":
        """A column by gene id. An index that was kept would hold megabytes once it was searched."""
        return self.rows.set_index("gene_id")[column]


def load_tables(
    study: Study,
    samples: Sequence[Sample],
    annotated: Annotated | None,
    store: Store | None,
    problems: Problems,
    *,
    percent: bool = False,
) -> tuple[list[TableColumn], list[FileNote]]:
    """Read each table once, however many rows of the sheet name it, and check that they join.

    With `percent`, methylation in fractions always becomes percents, which a saved model takes.
    """
    reader = _TableReader(study, annotated, store)
    groups: dict[tuple[object, ...], list[Sample]] = defaultdict(list)
    for sample in samples:
        group = groups[sample.path, sample.format, sample.checksum, sample.feature == EXPRESSION]
        group.append(sample)
        if sample.feature == EXPRESSION and (reads := study.settings.reads_column):
            counted = replace(sample, feature=EXPRESSION_READS, column=reads, unit=AS_COUNTED)
            group.append(replace(counted, scale=None))
    columns: list[TableColumn] = []
    for group in groups.values():
        with problems.catch():
            columns += reader.read(group)
    columns = list(_named(sorted(columns, key=lambda c: c.sample.line), study.sheet, problems))
    _check_joins(columns, annotated, problems)
    factors = percent_factors(
        [(c.sample, c.rows["value"]) for c in columns], study, percent, problems
    )
    for column, factor in zip(columns, factors, strict=True):
        column.rows["value"] *= factor * (column.sample.scale or 1)
    return columns, reader.notes


def load_fold_changes(
    study: Study,
    contrast: Contrast,
    genes: pd.Index,
    annotated: Annotated | None,
    store: Store | None,
) -> tuple["pd.Series[float]", FileNote]:
    """The log fold changes in the table that a contrast names, which must join the `genes`."""
    path, reader = contrast.response or "", _TableReader(study, annotated, store)
    sample = Sample(contrast.name, _FOLD_CHANGES, path, column=contrast.column or FOLD_CHANGE)
    [column] = reader.read([sample])
    changes = column.by_gene().dropna()
    check_join(changes.index.to_series(), path, genes, study.settings.genes or "the other tables")
    if not changes.min() < 0 < changes.max():
        cause = f"the column {column.sample.column!r} has values of one sign only"
        remedy = "Give the logarithms of the fold changes, of all genes that were tested"
        raise InputError(cause, path, remedy=remedy)
    return changes, replace(reader.notes[-1], genes=int(genes.isin(changes.index).sum()))


def load_id_maps(study: Study) -> tuple[list["pd.Series[str]"], list[FileNote]]:
    """The study's maps between kinds of gene id."""
    maps, notes = [], []
    for id_map in study.settings.id_maps:
        location = study.locate(id_map.path)
        with files.local_copy(location) as file:
            maps.append(read_id_map(file.path, id_map.source, id_map.target))
        summary = f"{len(maps[-1]):,} pairs of {id_map.source} and {id_map.target}"
        notes.append(FileNote(redact(location), "id map", summary, file.checksum))
    return maps, notes


def id_options(
    study: Study, annotated: Annotated | None, maps: Sequence[FileNote]
) -> dict[str, object]:
    """All that decides which gene an id names, for the key of a cached file."""
    named = zip(study.settings.id_maps, maps, strict=True)
    return {
        "genes": annotated and annotated.file.identity,
        "genes_format": study.settings.genes_format,
        "id_maps": [(id_map.source, id_map.target, note.checksum) for id_map, note in named],
    }


class _TableReader:
    """Reads tables with the study's annotation and id maps."""

    def __init__(self, study: Study, annotated: Annotated | None, store: Store | None) -> None:
        self._study, self._annotated, self._store = study, annotated, store
        self._maps, self.notes = load_id_maps(study)
        settings = study.settings
        self._options = id_options(study, annotated, self.notes) | {
            "repeated_ids": settings.repeated_ids,
            "transformed": settings.transformed,
        }

    def read(self, samples: Sequence[Sample]) -> Iterator[TableColumn]:
        """The columns that these rows of the sheet, which name one file, take from it."""
        first, settings = samples[0], self._study.settings
        wanted = ["*" if "*" in sample.feature else sample.column for sample in samples]
        raw = first.feature == EXPRESSION and EXPRESSION not in settings.transformed
        frame, note = read_cached(
            self._store,
            InputFile.at(first.path, first.checksum),
            lambda path: self._parse(path, samples, wanted, raw),
            columns=wanted,
            format=first.format,
            features=[sample.feature for sample in samples],
            units=[sample.unit for sample in samples],
            name=files.file_name(first.path),
            **self._options,
        )
        self.notes.append(note)
        for sample in (sample for sample in samples if sample.scale):
            _check_scale(sample, note, self._study)
        names, frame.attrs = frame.attrs["columns"], {}
        used = frame[frame["skipped"].isna()]
        genes = used[["chrom"]].rename_axis("gene_id").reset_index()
        skipped = frame["skipped"].dropna()
        for entry, sample in enumerate(samples):
            for number, name in enumerate(names[entry]):
                rows = genes.assign(value=used[f"{entry}.{number}"].to_numpy())
                yield TableColumn(replace(sample, column=name), rows, skipped)

    def _parse(
        self, path: Path, samples: Sequence[Sample], columns: Sequence[str | None], raw: bool
    ) -> pd.DataFrame:
        """All that a table gives, as one frame for the cache."""

        def addable(entry: int, column: str) -> bool:
            feature = _feature_of(samples[entry], column)
            logs = (*self._study.settings.transformed, _FOLD_CHANGES)
            return not (mark_of(feature) in PERCENTS or feature in logs)

        table = read_gene_table(
            path,
            columns,
            format=samples[0].format,
            annotation=self._annotated.whole() if self._annotated else None,
            id_maps=self._maps,
            repeated=self._study.settings.repeated_ids,
            expression=raw,
            units=[sample.unit for sample in samples],
            addable=addable,
        )
        values = pd.DataFrame(
            {
                f"{entry}.{number}": frame[name]
                for entry, frame in enumerate(table.values)
                for number, name in enumerate(frame)
            }
        )
        values["chrom"] = pd.Series(table.positions, dtype=str)
        skipped = table.skipped.drop(values.index, errors="ignore")
        skipped = skipped[~skipped.index.duplicated()].astype(str)
        whole = pd.concat([values, skipped.to_frame("skipped")])
        names = [list(frame.columns) for frame in table.values]
        whole.attrs = {"format": table.format, "summary": table.summary, "columns": names}
        return whole


def _check_scale(sample: Sample, note: FileNote, study: Study) -> None:
    """A scale multiplies the table's own numbers, so they must be neither logs nor corrected."""
    if "counts as RPKM" in note.summary:
        cause = "has a scale, but counts are corrected for depth, which would undo a spike-in"
        remedy = "Give RPKM or TPM with the scale, or fold changes as the contrast's 'response'"
        raise InputError(cause, study.sheet, sample.line, remedy)
    if sample.scale != 1 and sample.feature in study.settings.transformed:
        cause = f"has a scale, which cannot multiply {sample.feature} once that is transformed"
        raise InputError(cause, study.sheet, sample.line, "Write 1 if it is absolute already")


def _feature_of(sample: Sample, column: str) -> str:
    return feature_name(sample.feature.replace("*", feature_name(column)))


def _named(columns: Sequence[TableColumn], sheet: str, problems: Problems) -> Iterator[TableColumn]:
    """Name the columns of `*` rows, and keep expression from being among its own predictors."""
    named = [column.sample for column in columns if "*" not in column.sample.feature]
    taken = {(sample.path, sample.column) for sample in named}
    responses = {(s.cell_line, s.path, s.column) for s in named if s.feature == EXPRESSION}
    for column in columns:
        sample = column.sample
        feature = _feature_of(sample, sample.column or "")
        if "*" not in sample.feature:
            if (
                feature not in RESPONSES
                and (sample.cell_line, sample.path, sample.column) in responses
            ):
                cause = f"the column '{sample.column}' is both {feature} and the expression"
                problems.add(InputError(cause, sheet, sample.line, "Check the sheet's 'column'"))
            yield column
        elif (sample.path, sample.column) not in taken:
            if feature in (*RESPONSES, METHYLATION):
                cause = f"'*' would take the column '{sample.column}' for {feature}"
                problems.add(InputError(cause, sheet, sample.line, "Give it a row of its own"))
            yield replace(column, sample=replace(sample, feature=feature))


def _check_joins(
    columns: Sequence[TableColumn], annotated: Annotated | None, problems: Problems
) -> None:
    """Hold each table's ids against the annotation or, without one, its cell line's first table."""
    firsts: dict[str, TableColumn] = {}
    checked = set()
    for column in columns:
        first = firsts.setdefault(column.sample.cell_line, column)
        ids, name = (
            (annotated.genes.index, annotated.file.location)
            if annotated
            else (first.by_gene().index, first.sample.path)
        )
        if (column.sample.path, name) not in checked:
            checked.add((column.sample.path, name))
            with problems.catch():
                check_join(column.rows["gene_id"], column.sample.path, ids, name)
        if column.rows["value"].isna().all():
            cause = f"has no value for {column.sample.feature} of {column.sample.cell_line}"
            problems.add(InputError(cause, column.sample.path, remedy="Check the sheet's 'column'"))
