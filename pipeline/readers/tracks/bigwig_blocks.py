"""Decode a bigWig's data blocks with NumPy, many at a time.

Libraries hand over runs as Python objects or as one value a base, which costs several times more
than inflating the blocks. pyBigWig is the reference against which the tests hold this decoder.
"""

from collections.abc import Iterator
from itertools import pairwise, repeat
from typing import NamedTuple

import deflate
import numpy as np
from numpy.typing import NDArray

from promotree.pipeline.readers.tracks.bigwig_index import BigWig, Blocks

_HEADER = np.dtype(
    [
        *((name, "u4") for name in ("chrom", "start", "end", "step", "span")),
        ("type", "u1"),
        ("reserved", "u1"),
        ("count", "u2"),
    ]
)
_BEDGRAPH, _VARIABLE_STEP, _FIXED_STEP = 1, 2, 3
_WORDS_PER_RUN = {_BEDGRAPH: 3, _VARIABLE_STEP: 2, _FIXED_STEP: 1}
# Enough to spread the cost of a NumPy call, and little enough to stay in the processor's cache.
_BATCH_BYTES = 4 << 20


class Runs(NamedTuple):
    """Runs in order of position, which do not overlap. They may be empty or hold NaN."""

    start: NDArray[np.uint32]
    end: NDArray[np.uint32]
    value: NDArray[np.float32]

    def take(self, rows: NDArray[np.intp]) -> "Runs":
        """Some of the runs."""
        return Runs(self.start[rows], self.end[rows], self.value[rows])


def decode(file: BigWig, chrom: str, blocks: Blocks) -> Iterator[Runs]:
    """The checked runs of some of a chromosome's blocks, a batch at a time."""
    reached = 0
    step = _BATCH_BYTES // max(file.section_bytes, 1 << 12)
    for first in range(0, len(blocks), step):
        headers, bodies = _read_sections(file, blocks[first : first + step])
        changes = np.flatnonzero(np.diff(headers["type"])) + 1
        for low, high in pairwise([0, *changes, len(headers)]):
            runs = _decode_sections(file, headers[low:high], bodies[low:high])
            start, end, _ = runs
            if not len(start):
                continue
            if start[0] < reached or (end < start).any() or (start[1:] < end[:-1]).any():
                raise file.damaged(f"runs on {chrom} overlap or are out of order")
            if start[-1] >= file.lengths[chrom] and end[-1] > start[-1]:
                raise file.damaged(f"it has data beyond the length it declares for {chrom}")
            reached = end[-1]
            yield runs


def _read_sections(file: BigWig, blocks: Blocks) -> tuple[NDArray[np.void], list[memoryview]]:
    """The header and the body of the one section in each block."""
    sections = file.read_blocks(blocks)
    if file.compressed:
        sections = map(deflate.zlib_decompress, sections, repeat(file.section_bytes))
    try:
        views = list(map(memoryview, sections))
    except deflate.DeflateError:
        raise file.damaged("a block does not inflate to its checksum") from None
    if min(map(len, views)) < _HEADER.itemsize:
        raise file.damaged("a block is too short")
    headers = np.frombuffer(
        b"".join([view[: _HEADER.itemsize] for view in views]), _HEADER.newbyteorder(file.order)
    )
    if any((headers[name] != blocks[name]).any() for name in ("chrom", "start", "end")):
        raise file.damaged("a block is not where the index says")
    return headers, [view[_HEADER.itemsize :] for view in views]


def _decode_sections(file: BigWig, headers: NDArray[np.void], bodies: list[memoryview]) -> Runs:
    """The runs of sections that are all of one type."""
    kind, counts = int(headers["type"][0]), headers["count"].astype(np.intp)
    width = _WORDS_PER_RUN.get(kind)
    if width is None or [len(body) for body in bodies] != (4 * width * counts).tolist():
        raise file.damaged("a block's size does not fit its type and its count of runs")
    words = np.frombuffer(b"".join(bodies), f"{file.order}u4").astype(np.uint32, copy=False)
    words = words.reshape(-1, width)
    firsts = np.cumsum(counts) - counts
    if kind == _FIXED_STEP:
        steps = np.arange(len(words)) - np.repeat(firsts, counts)
        start = np.repeat(headers["start"], counts) + steps * np.repeat(headers["step"], counts)
        if start.max(initial=0) > np.iinfo(np.uint32).max:
            raise file.damaged("a block steps past the last possible base")
        start = start.astype(np.uint32)
    else:
        start = words[:, 0]  # Not copied, as most runs are only passed over.
    end = words[:, 1] if kind == _BEDGRAPH else start + np.repeat(headers["span"], counts)

    filled = counts > 0
    first, last = firsts[filled], (firsts + counts - 1)[filled]
    if ((start[first] < headers["start"][filled]) | (end[last] > headers["end"][filled])).any():
        raise file.damaged("a block has runs outside its bounds")
    return Runs(start, end, words[:, -1].view(np.float32))
