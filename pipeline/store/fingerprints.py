"""Names for stored things, made from everything that their content depends on."""

import hashlib

import pandas as pd

FORMAT_VERSION = 1
"""The layout of the store. A change needs a migration: stored tracks must stay readable."""

REVISION = 1
"""Raise this when a reader or an equation gives other values, so that no old one is served."""


def fingerprint(*parts: object) -> str:
    """128 bits for plain values, dataclasses of them and DataFrames; the same on every machine."""
    digest = hashlib.sha256(f"{FORMAT_VERSION}.{REVISION}".encode())
    for part in parts:
        if isinstance(part, pd.DataFrame):
            part = hashlib.sha256(pd.util.hash_pandas_object(part).to_numpy().tobytes()).hexdigest()
        digest.update(repr(part).encode() + b"\0")
    return digest.hexdigest()[:32]
