import shutil

import pytest

from tests.processes import ROOT, Processes, family, listening_hosts, wait_until
from tests.services.kubernetes import SCHEDULER_POD, Kubernetes
from tests.services.studies import downloaded

pytestmark = pytest.mark.services


@pytest.fixture(scope="module")
def control_plane(tmp_path_factory):
    with Processes(tmp_path_factory.mktemp("kubernetes")) as running:
        yield Kubernetes(running)


@pytest.fixture
def kubernetes(control_plane):
    yield control_plane
    control_plane.kubectl("delete", "daskjobs,daskclusters", "--all")
    wait_until(lambda: not control_plane.get("pods"), "the pods to go")


def edit(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


def test_the_jobs_own_pods_complete_a_study(
    kubernetes, reference, bucket, s3_settings, processes, tmp_path
):
    folder = shutil.copytree(ROOT / "deploy/kubernetes", tmp_path / "deploy")
    reference.uploaded(folder / "study", bucket)
    (folder / "credentials.env").write_text("\n".join(map("=".join, s3_settings.items())))
    edit(folder / "kustomization.yaml", "s3://my-bucket", bucket)
    edit(folder / "kustomization.yaml", "newName: promotree", "newName: example/promotree")
    edit(folder / "daskjob.yaml", "replicas: 8", "replicas: 2")
    kubernetes.kubectl("apply", "--kustomize", folder)

    (scheduler,), workers = kubernetes.pods("scheduler", 1), kubernetes.pods("worker", 2)
    (runner,) = kubernetes.pods("job-runner", 1)
    guarded = kubernetes.get("networkpolicy", "promotree")["spec"]["podSelector"]["matchLabels"]
    service = kubernetes.get("service", "promotree-scheduler")["spec"]
    assert service["selector"].items() <= scheduler["metadata"]["labels"].items()
    for pod in (scheduler, *workers, runner):
        (container,) = pod["spec"]["containers"]
        assert guarded.items() <= pod["metadata"]["labels"].items()
        assert container["image"] == "example/promotree:0.1.0"
        assert container["resources"]["limits"]["memory"]

    # The runner goes first, as it may on a real cluster.
    run, *dask = (kubernetes.run_pod(pod, processes) for pod in (runner, scheduler, *workers))
    processes.finish(run)
    members = [member for process in dask for member in family(process.pid)]
    assert listening_hosts(members) == {"127.0.0.1", SCHEDULER_POD}
    reference.assert_same_results(downloaded(f"{bucket}/results", tmp_path / "out"))

    kubernetes.set_phase(runner, "Succeeded")
    kubernetes.kubectl("wait", "daskjob/promotree", "--for=jsonpath={.status.jobStatus}=Successful")
    wait_until(lambda: len(kubernetes.get("pods")) == 1, "all but the runner to go")


def start_with_profile(kubernetes, processes, settings, *arguments):
    (processes.folder / "mine.yaml").write_text(f"kind: kubernetes\nimage: promotree\n{settings}")
    command = ["promotree", "score", *arguments, "--cluster", "mine.yaml", "--workers", 1]
    return processes.start(*command, env=kubernetes.environment)


def test_the_profile_starts_and_removes_a_cluster(
    kubernetes, reference, bucket, s3_settings, processes, tmp_path
):
    literals = [f"--from-literal={name}={value}" for name, value in s3_settings.items()]
    kubernetes.kubectl("create", "secret", "generic", "aws", *literals)
    study = reference.uploaded(tmp_path / "study", bucket)
    where = ["--out", tmp_path / "out", "--store", f"{bucket}/store"]
    run = start_with_profile(kubernetes, processes, "secret: aws", study, *where)
    for component in ("scheduler", "worker"):
        kubernetes.run_pod(*kubernetes.pods(component, 1), processes)
    processes.finish(run)
    reference.assert_same_scores(tmp_path / "out")
    assert not kubernetes.get("daskclusters")


@pytest.mark.parametrize(
    ("settings", "message"),
    [("wait_seconds: 3", "no scheduler pod was ready"), ("namespace: absent", "not be created")],
)
def test_a_cluster_that_never_comes_is_explained(
    kubernetes, reference, processes, settings, message
):
    run = start_with_profile(kubernetes, processes, settings, reference.study, "--out", "out")
    printed = processes.finish(run, status=2)
    assert message in printed
    assert "Traceback" not in printed
    assert not kubernetes.get("daskclusters")
