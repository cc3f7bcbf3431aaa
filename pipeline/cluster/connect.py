"""Give a Dask client with workers, whatever kind of cluster the user chose."""

import logging
import os
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager

from distributed import Client, KilledWorker
from distributed.client import FutureCancelledError
from distributed.comm.core import CommClosedError
from distributed.deploy.cluster import Cluster
from distributed.scheduler import NoWorkerError
from distributed.utils import silence_logging_cmgr

from promotree.pipeline.cluster.kinds import Local, Slurm, load_profile
from promotree.pipeline.cluster.local import local_client
from promotree.pipeline.errors import InputError
from promotree.pipeline.io.environment import positive_number

WAIT_VARIABLE = "PROMOTREE_WAIT_SECONDS"
WAIT_SECONDS = 60

_PLAIN = "Check that it runs, and that the address is like tcp://host:8786, or tls://host:8786"
_TLS = (
    "Check the address, and the files named by DASK_DISTRIBUTED__COMM__TLS__CA_FILE, "
    "DASK_DISTRIBUTED__COMM__TLS__CLIENT__CERT and DASK_DISTRIBUTED__COMM__TLS__CLIENT__KEY"
)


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
    if address:
        seconds = positive_number(WAIT_VARIABLE, "seconds", WAIT_SECONDS)
        remedy = f"Start them with `dask worker {address}`, or raise {WAIT_VARIABLE}"
        opening = _joined(address, workers or 1, seconds, remedy)
    else:
        opening = _started(profile, workers)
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
            remedy = "Check their time and memory limits and run again; finished tracks are kept"
            raise InputError("the cluster lost all its workers", remedy=remedy) from None
        except (FutureCancelledError, CommClosedError) as error:
            cause = f"the connection to the cluster was lost ({getattr(error, 'reason', error)})"
            remedy = "Check the scheduler's log and run again; finished tracks are kept"
            raise InputError(cause, remedy=remedy) from None


@contextmanager
def _started(name: str | None, workers: int | None) -> Iterator[Client]:
    profile = load_profile(name) if name else Local()
    if workers:
        profile = profile.model_copy(update={"workers": workers})
    if isinstance(profile, Local):
        with local_client(profile) as client:
            yield client
        return
    starting: AbstractContextManager[str | Cluster]
    if isinstance(profile, Slurm):
        from promotree.pipeline.cluster import slurm

        starting, remedy = slurm.slurm_cluster(profile), slurm.NO_WORKER
    else:
        from promotree.pipeline.cluster import kubernetes

        starting, remedy = kubernetes.kubernetes_cluster(profile), kubernetes.NO_WORKER
    # One worker is waited for; the rest join as the queue lets them.
    with starting as cluster, _joined(cluster, 1, profile.wait_seconds, remedy) as client:
        yield client


@contextmanager
def _joined(cluster: str | Cluster, workers: int, seconds: float, remedy: str) -> Iterator[Client]:
    try:
        client = Client(cluster, set_as_default=False)
    except (OSError, ValueError, TypeError, RuntimeError) as error:
        cause = f"the scheduler at {cluster} cannot be reached ({error.__cause__ or error})"
        raise InputError(cause, remedy=_TLS if "tls://" in str(cluster) else _PLAIN) from None
    with client:
        try:
            client.wait_for_workers(workers, timeout=seconds)
        except TimeoutError:
            present = len(client.nthreads())
            who = f"only {present} of {workers} workers" if present else "no worker"
            raise InputError(f"{who} arrived within {seconds:g} seconds", remedy=remedy) from None
        yield client
