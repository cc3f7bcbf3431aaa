"""Give a Dask client with workers, whatever kind of cluster the user chose."""

import logging
import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress

from distributed import Client, KilledWorker
from distributed.client import FutureCancelledError
from distributed.comm.core import CommClosedError
from distributed.scheduler import NoWorkerError
from distributed.utils import silence_logging_cmgr

from promotree.pipeline.cluster.local import local_client
from promotree.pipeline.cluster.profiles import Local, Slurm, load_profile
from promotree.pipeline.errors import InputError

WAIT_VARIABLE = "PROMOTREE_WAIT_SECONDS"
WAIT_SECONDS = 60


@contextmanager
def connect(
    *, scheduler: str | None = None, profile: str | None = None, workers: int | None = None
) -> Iterator[Client]:
    """Join the cluster at `scheduler`, or start the one in `profile`, or else a local one.

    DASK_SCHEDULER_ADDRESS stands in for `scheduler` when neither is given. `workers` is the number
    to start or, on a cluster that exists already, to wait for. What was started is stopped again.
    """
    if scheduler and profile:
        raise InputError("both a scheduler and a cluster profile were given", remedy="Choose one")
    if workers is not None and workers < 1:
        raise InputError(f"{workers} workers can do no work", remedy="Ask for at least one")
    address = None if profile else scheduler or os.environ.get("DASK_SCHEDULER_ADDRESS")
    opening = _joined(address, workers) if address else _started(profile, workers)
    # Dask logs a traceback for each lost connection; the errors below say what matters.
    with silence_logging_cmgr(logging.CRITICAL), opening as client:
        try:
            yield client
        except KilledWorker:
            raise InputError(
                "one task killed its worker each time it was tried, most likely for want of memory",
                remedy="Use fewer workers or give each more memory; finished tracks are kept",
            ) from None
        except NoWorkerError:
            raise InputError(
                "the cluster lost all its workers",
                remedy="Check their time and memory limits and run again; finished tracks are kept",
            ) from None
        except (FutureCancelledError, CommClosedError) as error:
            raise InputError(
                f"the connection to the cluster was lost ({getattr(error, 'reason', error)})",
                remedy="Check the scheduler's log and run again; finished tracks are kept",
            ) from None


@contextmanager
def _started(name: str | None, workers: int | None) -> Iterator[Client]:
    profile = load_profile(name) if name else Local()
    if workers:
        profile = profile.model_copy(update={"workers": workers})
    if isinstance(profile, Local):
        with local_client(profile) as client:
            yield client
        return
    if isinstance(profile, Slurm):
        from promotree.pipeline.cluster.slurm import NO_WORKER, slurm_cluster

        starting, remedy = slurm_cluster(profile), NO_WORKER
    else:
        from promotree.pipeline.cluster import kubernetes

        starting, remedy = kubernetes.kubernetes_cluster(profile), kubernetes.NO_WORKER
    with starting as cluster, Client(cluster) as client:
        # The rest join as the queue lets them.
        _wait_for_workers(client, 1, profile.wait_seconds, remedy)
        yield client


@contextmanager
def _joined(address: str, workers: int | None) -> Iterator[Client]:
    seconds = _wait_seconds()
    with ExitStack() as stack:
        try:
            client = stack.enter_context(Client(address))
        except (OSError, ValueError, TypeError, RuntimeError) as error:
            raise InputError(
                f"the scheduler at {address} cannot be reached ({error.__cause__ or error})",
                remedy=_connection_remedy(address),
            ) from None
        remedy = f"Start them with `dask worker {address}`, or raise {WAIT_VARIABLE}"
        _wait_for_workers(client, workers or 1, seconds, remedy)
        yield client


def _connection_remedy(address: str) -> str:
    if address.startswith("tls://"):
        return (
            "Check the address, and the files named by DASK_DISTRIBUTED__COMM__TLS__CA_FILE, "
            "DASK_DISTRIBUTED__COMM__TLS__CLIENT__CERT and DASK_DISTRIBUTED__COMM__TLS__CLIENT__KEY"
        )
    return "Check that it runs, and that the address is like tcp://host:8786, or tls://host:8786"


def _wait_seconds() -> float:
    text = os.environ.get(WAIT_VARIABLE) or WAIT_SECONDS
    with suppress(ValueError):
        if 0 < float(text) < float("inf"):
            return float(text)
    raise InputError(f"{WAIT_VARIABLE} is {text!r}", remedy="Set it to a number of seconds")


def _wait_for_workers(client: Client, count: int, seconds: float, remedy: str) -> None:
    try:
        client.wait_for_workers(count, timeout=seconds)
    except TimeoutError:
        present = len(client.nthreads())
        who = f"only {present} of {count} workers" if present else "no worker"
        raise InputError(f"{who} arrived within {seconds:g} seconds", remedy=remedy) from None
