"""A stored track as a lazy xarray Dataset."""

import dask.array as da
import numpy as np
import xarray as xr
from dask.delayed import delayed

from promotree.pipeline.genome.tracks import COLUMNS, Rows
from promotree.pipeline.store.records import StoredTrack
from promotree.pipeline.store.store import Store


def open_track(store: Store, track: StoredTrack) -> xr.Dataset:
    """The track's columns and `chrom` along `row`, one Dask chunk a chromosome."""
    counts = {c: last - first for part in track.parts for c, (first, last) in part.rows.items()}
    rows = {
        chrom: delayed(_read, traverse=False)(store.folder.location, track, chrom)
        for chrom in counts
    }
    variables = {
        name: xr.Variable(
            "row",
            da.concatenate(
                [da.from_delayed(rows[c][name], (n,), dtype) for c, n in counts.items()]
            ),
            {"description": meaning},
        )
        for name, (dtype, meaning) in COLUMNS[track.kind].items()
    }
    chrom = da.concatenate(
        [da.full(n, c, dtype=np.dtype(object), chunks=-1) for c, n in counts.items()]
    )
    return xr.Dataset(
        variables,
        {"chrom": ("row", chrom)},
        track.model_dump(exclude={"parts", "unmatched", "excerpt"}),
    )


def _read(location: str, track: StoredTrack, chrom: str) -> Rows:
    return dict(Store.open(location).read(track, [chrom]))[chrom]
