"""The few loops that NumPy cannot run quickly, compiled by numba and kept in its cache on disk.

Loading the first takes half a second, so none is loaded before a process needs it.
"""

from collections.abc import Callable
from functools import cache, wraps
from typing import Any, ParamSpec, TypeVar, cast

import numpy as np

P = ParamSpec("P")
R = TypeVar("R")

signed = cast("Callable[[Any], int]", np.int64)
"""Compiled, `int` leaves a number unsigned, and its sum with a signed one may be a float."""

_loaders: list[Callable[[], object]] = []


def compiled(*types: type, reorder: bool = False) -> Callable[[Callable[P, R]], Callable[P, R]]:
    """For a function of `int`s and of flat arrays of these NumPy types, to which it never writes.

    With one signature, an argument of another type is converted, and nothing is compiled twice.
    Indices are not checked, except in the tests. `reorder` lets a sum be taken in any order.
    """

    def decorate(function: Callable[P, R]) -> Callable[P, R]:
        _loaders.append(load := cache(lambda: _compile(function, types, reorder)))

        @wraps(function)
        def call(*given: P.args, **_: P.kwargs) -> R:
            pairs = zip(given, types, strict=True)
            result: R = load()(*(a if t is int else np.ascontiguousarray(a, t) for a, t in pairs))
            return result

        return call

    return decorate


def load_all() -> None:
    """Load those of the modules that have been imported, for the workers of a host to share."""
    for load in _loaders:
        load()


def _compile(function: Callable[..., Any], types: tuple[type, ...], reorder: bool) -> Any:
    import numba

    signature = tuple(
        numba.int64 if t is int else numba.types.Array(numba.from_dtype(t), 1, "C", readonly=True)
        for t in types
    )
    options: dict[str, Any] = {"nogil": True, "fastmath": reorder and {"reassoc", "contract"}}
    try:
        return numba.njit(signature, cache=True, **options)(function)
    except Exception:  # The cache cannot be written, or is damaged. Any other fault comes again.
        return numba.njit(signature, **options)(function)
