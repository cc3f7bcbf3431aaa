"""Imported last by the launcher of local workers. Anywhere else it does nothing."""

import atexit
import gc
import os
import sys
from multiprocessing import spawn
from typing import Any

_prepare = spawn.prepare


def _prepare_without_script(data: dict[str, Any]) -> None:
    """Spare a worker from running the user's script again, as it would for want of a main guard.

    Dask sends a script's functions by value, so the worker has no use for the script.
    """
    if data["name"].startswith("Dask Worker"):
        data = {key: value for key, value in data.items() if not key.startswith("init_main")}
    _prepare(data)


if any(word.startswith("from multiprocessing.forkserver") for word in sys.orig_argv):
    spawn.prepare = _prepare_without_script  # type: ignore[assignment]
    # The collector would walk every imported object in every worker, and so copy their pages.
    gc.freeze()
    # The launcher has nothing to save, and holds the terminal's pipes while it unloads libraries.
    atexit.register(os._exit, 0)
