"""Workers as pods of a DaskCluster, for a client outside it. deploy/ runs the client inside."""

import asyncio
import math
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from distributed.deploy.cluster import Cluster

from promotree.pipeline.cluster.profiles import Kubernetes
from promotree.pipeline.errors import InputError

NO_WORKER = (
    "See `kubectl describe pods -l app.kubernetes.io/name=promotree`, and check the profile's "
    "`image` and `secret`; if the pods were only slow to start, raise `wait_seconds`"
)


@contextmanager
def kubernetes_cluster(profile: Kubernetes) -> Iterator[Cluster]:
    """Have the Dask operator make the pods, and delete them afterwards."""
    try:
        from dask_kubernetes.operator import KubeCluster
    except ImportError:
        raise InputError(
            "Kubernetes support is not installed", remedy="Install the extra `kubernetes`"
        ) from None

    class Bounded(KubeCluster):  # type: ignore[misc]
        """KubeCluster would wait for ever for a pod that stays pending."""

        async def _start(self) -> None:
            try:
                await asyncio.wait_for(super()._start(), profile.wait_seconds)
            except BaseException:
                with suppress(Exception):
                    await self._close()
                self.shutdown_on_close = False  # Or it is tried again at exit.
                raise

        async def _wait_for_controller(self) -> None:
            """Go by the pod alone: a race in the operator can leave a sound cluster `Pending`."""

    try:
        cluster = Bounded(
            custom_cluster_spec=cluster_spec(profile), namespace=profile.namespace, quiet=True
        )
    except TimeoutError:
        raise InputError(
            f"no scheduler pod was ready within {profile.wait_seconds:g} seconds",
            remedy=f"Check that the Dask operator runs. {NO_WORKER}",
        ) from None
    except Exception as error:  # Its several client libraries each have their own.
        raise InputError(
            f"the cluster could not be created ({error or type(error).__name__})",
            remedy="Check that `kubectl get daskclusters` works in the profile's namespace",
        ) from None
    with cluster:
        yield cluster


def cluster_spec(profile: Kubernetes) -> dict[str, Any]:
    """A DaskCluster of a fixed size: the operator's scaling down can lose work."""
    name = f"promotree-{uuid.uuid4().hex[:8]}"
    ports = {"tcp-comm": 8786, "http-dashboard": 8787}
    listen = ["--host", "0.0.0.0", "--dashboard-address", "0.0.0.0:8787", "--no-dashboard"]
    scheduler = {
        "name": "scheduler",
        "args": ["dask", "scheduler", *listen],
        "ports": [{"name": port, "containerPort": number} for port, number in ports.items()],
        "readinessProbe": {"httpGet": {"port": "http-dashboard", "path": "/health"}},
    }
    unlisted = ["--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    worker = {
        "name": "worker",
        "args": ["dask", "worker", "--name", "$(DASK_WORKER_NAME)", "--nthreads", "1", *unlisted],
        "env": [{"name": "PROMOTREE_SCRATCH_GB", "value": str(profile.scratch_gb)}],
        "envFrom": [{"secretRef": {"name": profile.secret}}] if profile.secret else [],
    }
    return {
        "apiVersion": "kubernetes.dask.org/v1",
        "kind": "DaskCluster",
        "metadata": {"name": name, "labels": {"app.kubernetes.io/name": "promotree"}},
        "spec": {
            # The operator removes the cluster if its client was killed.
            "idleTimeout": math.ceil(profile.wait_seconds) + 3600,
            "worker": {
                "replicas": profile.workers,
                "spec": _pod(worker, profile, profile.scratch_gb),
            },
            "scheduler": {
                "spec": _pod(scheduler, profile, 0),
                "service": {
                    "type": "ClusterIP",
                    "selector": {"dask.org/cluster-name": name, "dask.org/component": "scheduler"},
                    "ports": [
                        {"name": port, "port": number, "targetPort": port}
                        for port, number in ports.items()
                    ],
                },
            },
        },
    }


def _pod(container: dict[str, Any], profile: Kubernetes, scratch_gb: float) -> dict[str, Any]:
    memory = f"{math.ceil(profile.memory_gb * 1024)}Mi"
    disk = f"{math.ceil(scratch_gb) + 1}Gi"
    common = {
        "image": profile.image,
        "resources": {
            "requests": {"cpu": "1", "memory": memory, "ephemeral-storage": disk},
            "limits": {"memory": memory},
        },
        "securityContext": {"allowPrivilegeEscalation": False, "capabilities": {"drop": ["ALL"]}},
    }
    return {
        "automountServiceAccountToken": False,
        "securityContext": {"runAsNonRoot": True, "seccompProfile": {"type": "RuntimeDefault"}},
        "containers": [container | common],
    }
