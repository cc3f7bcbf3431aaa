"""Cells as the page's script reads them: JSON and arrays of codes, deflated, in base64.

So no name can end a script or be read as markup, and nothing is unpacked until it is asked for.
"""

import json
import zlib
from base64 import b64encode
from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from promotree.pipeline.report.explain.cards import Cell, Row


def packed(tables: Mapping[str, Sequence[Row]], **plain: object) -> str:
    """A line of JSON, and after it each Cell's codes: their low bytes, then the next, and so on.

    A row's later Cells are in the order that sorts its first. A percentile or a term mostly follows
    from the score, so this halves the size.
    """
    stored = bytearray()

    def cells(row: Row) -> Iterator[object]:
        order = None
        for cell in row:
            if not isinstance(cell, Cell):
                yield cell
                continue
            codes, planes = cell.codes if order is None else cell.codes[order], []
            order = np.argsort(codes, kind="stable") if order is None else order
            for shift in range(0, int(codes.max(initial=0)).bit_length(), 8):
                planes.append(len(stored))
                stored.extend((codes >> shift).astype(np.uint8).tobytes())
            yield {"words": cell.words, "planes": planes, "genes": len(codes)}

    content = plain | {name: [list(cells(row)) for row in rows] for name, rows in tables.items()}
    text = json.dumps(content, separators=(",", ":")).encode()
    # Codes are mostly noise, in which a search for short repeats only costs time and room.
    deflate = zlib.compressobj(4, strategy=zlib.Z_FILTERED)
    return b64encode(deflate.compress(text + b"\n" + stored) + deflate.flush()).decode()
