"""The process from which local workers are forked, so that their imports are paid for once.

This module imports nothing heavy: call `warm_up` before the client's own imports, and the two
proceed side by side.
"""

import atexit
import multiprocessing
import os
import signal
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from multiprocessing import forkserver, resource_tracker

# macOS's system libraries are not safe to use after a fork.
START_METHOD = "forkserver" if sys.platform == "linux" else "spawn"

WORKER_ENVIRONMENT = {
    # Dask's default returns freed memory at once, and each array then faults its pages in anew.
    "MALLOC_TRIM_THRESHOLD_": str(1 << 30),
    "MALLOC_MMAP_THRESHOLD_": str(32 << 20),
    # There is a worker for each core already. Arrow follows OMP_NUM_THREADS.
    "OMP_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
    "MKL_NUM_THREADS": "1",
    "VECLIB_MAXIMUM_THREADS": "1",
    # Dask hashes alike on all workers only if they share a seed.
    "PYTHONHASHSEED": "6640",
}


def warm_up(modules: Sequence[str] = ()) -> None:
    """Start importing Dask and `modules` for the workers, and return at once.

    Only the first call in a process has an effect. The launcher ends when this process does.
    """
    if START_METHOD != "forkserver":
        return
    multiprocessing.set_forkserver_preload(
        ["distributed", *modules, "promotree.pipeline.cluster.preloaded"]
    )
    # The tracker frees what stopped workers held. That is routine, yet it would warn of a leak.
    with environment({"PYTHONWARNINGS": "ignore", "PYTHONSAFEPATH": "1"}):
        resource_tracker.ensure_running()
    # Workers inherit the mask: Ctrl-C reaches the client alone, which then stops them.
    mask = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
    try:
        # PYTHONSAFEPATH keeps a script in the user's folder from being taken for a library.
        with environment({**WORKER_ENVIRONMENT, "PYTHONSAFEPATH": "1"}):
            forkserver.ensure_running()
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, mask)


@atexit.register
def _stop() -> None:
    """After an early exit the launcher may still be importing, and would outlive us by seconds."""
    process = forkserver._forkserver._forkserver_pid  # type: ignore[attr-defined]
    if process and not multiprocessing.active_children():
        with suppress(ProcessLookupError):
            os.kill(process, signal.SIGKILL)


@contextmanager
def environment(variables: Mapping[str, str]) -> Iterator[None]:
    """Set environment variables, and put back what was there."""
    before = {name: os.environ.get(name) for name in variables}
    os.environ.update(variables)
    try:
        yield
    finally:
        for name, value in before.items():
            if value is None:
                os.environ.pop(name, None)
            else:
                os.environ[name] = value
