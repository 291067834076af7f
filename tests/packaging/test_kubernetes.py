"""deploy/daemonset.yaml under a real kubelet and containerd. The tests play the GPU Operator's part."""

import json
from contextlib import suppress
from pathlib import Path

import pytest

from harness.host import ROOT
from harness.kubernetes import IMAGE, NODE, running_cluster
from harness.tools import eventually

MANIFEST = ROOT / "deploy/daemonset.yaml"
RUNTIME_CLASS = {
    "apiVersion": "node.k8s.io/v1",
    "kind": "RuntimeClass",
    "metadata": {"name": "nvidia"},
    "handler": "nvidia",
}
OLDER_LABELS = ["operator-validator", "dcgm-exporter"]
LABELS = [*OLDER_LABELS, "client"]


@pytest.fixture(scope="module")
def started(tmp_path_factory):
    with running_cluster(tmp_path_factory.mktemp("kubernetes")) as cluster:
        cluster.kubectl("create", "namespace", "gpu-operator")
        cluster.kubectl("label", "node", NODE, "nvidia.com/gpu.present=true")
        cluster.kubectl("taint", "node", NODE, "nvidia.com/gpu=present:NoSchedule")
        yield cluster


@pytest.fixture
def cluster(started):
    yield started
    label(started, LABELS, None)
    started.kubectl("delete", "daemonsets,pods,runtimeclasses", "--all", "--all-namespaces")
    (started.folder / "nri").unlink(missing_ok=True)


def label(cluster, names, value):
    change = "-" if value is None else f"={value}"
    cluster.kubectl("label", "--overwrite", "node", NODE, *(f"nvidia.com/gpu.deploy.{name}{change}" for name in names))


def install(cluster, nri=False):
    if nri:
        (cluster.folder / "nri").touch()
    else:
        cluster.kubectl("apply", "-f", "-", given=RUNTIME_CLASS)
    apply(cluster)


def apply(cluster):
    cluster.kubectl("apply", "--validate=strict", "--warnings-as-errors", "-f", MANIFEST)


def pods_on_the_node(cluster):
    choice = ["--selector=app.kubernetes.io/name=gpufacts", f"--field-selector=spec.nodeName={NODE}"]
    return cluster.get("pods", "--all-namespaces", *choice)["items"]


def the_pod_of(cluster, daemonset):
    """Waits until it is ready, and the only one on the node."""

    def is_settled(pods):
        states = [
            (pod["metadata"]["ownerReferences"][0]["name"], status["ready"])
            for pod in pods
            for status in pod["status"].get("containerStatuses", [{"ready": False}])
        ]
        return states == [(daemonset, True)]

    return eventually(lambda: pods_on_the_node(cluster), is_settled)[0]


def processes_of(pod):
    found = []
    for folder in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            if pod["metadata"]["uid"] in (folder / "cgroup").read_text():
                found.append(folder)
    return found


def metrics_of(cluster, pod, wanted="gpufacts_gpu_up"):
    return eventually(lambda: cluster.scrape(pod), lambda metrics: metrics.values(wanted) == [1])


@pytest.mark.parametrize(
    ("daemonset", "labels", "nri"),
    [
        ("gpufacts", LABELS, False),
        ("gpufacts-older-operator", OLDER_LABELS, False),
        ("gpufacts-nri", LABELS, True),
        ("gpufacts-nri-older-operator", OLDER_LABELS, True),
    ],
    ids=["class", "older-class", "nri", "older-nri"],
)
def test_one_pod_serves_and_leaves_for_a_driver_upgrade_and_a_change_of_mig(cluster, daemonset, labels, nri):
    label(cluster, labels, "true")
    install(cluster, nri)
    # The MIG manager leaves the validator's label alone.
    for paused, reason in [(labels, "driver-upgrade"), (labels[1:], "mig-change")]:
        pod = the_pod_of(cluster, daemonset)
        metrics = metrics_of(cluster, pod)
        assert metrics.values("gpufacts_gpu_up", node=NODE) == [1]
        assert metrics.values("DCGM_FI_DEV_GPU_TEMP", Hostname=NODE, hostname=NODE)
        # The driver manager waits for a pod by this key.
        assert ("nvidia.com/gpu.deploy.client" in pod["spec"].get("nodeSelector", {})) == ("client" in labels)
        assert processes_of(pod)
        label(cluster, paused, f"paused-for-{reason}")
        eventually(lambda: pods_on_the_node(cluster), lambda pods: not pods)
        assert not processes_of(pod)
        label(cluster, paused, "true")
    the_pod_of(cluster, daemonset)


def test_another_pods_process_is_named(cluster):
    cluster.kubectl("create", "namespace", "research")
    container = {"name": "trainer", "image": IMAGE, "command": ["sleep", "1000"]}
    spec = {"nodeName": NODE, "containers": [container], "automountServiceAccountToken": False}
    spec |= {"terminationGracePeriodSeconds": 1, "securityContext": {"runAsUser": 54321}}
    worker = {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "llama-0", "namespace": "research"}, "spec": spec}
    eventually(lambda: cluster.get("serviceaccounts", "--namespace=research")["items"])
    cluster.kubectl("create", "-f", "-", given=worker)
    worker = eventually(
        lambda: cluster.get("pod", "llama-0", "--namespace=research"), lambda pod: pod["status"]["phase"] == "Running"
    )
    (pid,) = [one.name for one in processes_of(worker) if (one / "cmdline").read_text() == "sleep\x001000\x00"]
    cluster.play(f"include h100\ncompute_processes = {pid}:{2**30}")
    label(cluster, LABELS, "true")
    install(cluster)
    metrics = metrics_of(cluster, the_pod_of(cluster, "gpufacts"), "gpufacts_owner_gpu_ratio")
    names = {"pod": "llama-0", "namespace": "research", "container": "trainer"}
    assert metrics.values("gpufacts_owner_memory_bytes", user="54321", node=NODE, **names) == [2**30]
    assert metrics.values("DCGM_FI_DEV_FB_USED", Hostname=NODE, **names)


def test_the_nri_pod_waits_for_the_plugin_and_gives_way_to_the_runtime_class(cluster):
    label(cluster, LABELS, "true")
    apply(cluster)

    def exits_of_the_wait():
        statuses = [one for pod in pods_on_the_node(cluster) for one in pod["status"].get("initContainerStatuses", [])]
        return [one[key].get("terminated", {}).get("exitCode") for one in statuses for key in ["state", "lastState"]]

    eventually(exits_of_the_wait, lambda codes: 1 in codes)
    (cluster.folder / "nri").touch()
    metrics_of(cluster, the_pod_of(cluster, "gpufacts-nri"))
    install(cluster)
    metrics_of(cluster, the_pod_of(cluster, "gpufacts"))


def test_the_pod_follows_an_upgrade_of_the_operator_and_avoids_nodes_for_virtual_machines(cluster):
    label(cluster, OLDER_LABELS, "true")
    install(cluster)
    the_pod_of(cluster, "gpufacts-older-operator")
    label(cluster, ["client"], "true")
    metrics_of(cluster, the_pod_of(cluster, "gpufacts"))
    label(cluster, OLDER_LABELS, None)
    eventually(lambda: cluster.get("pods", "--all-namespaces")["items"], lambda pods: not pods)


def test_only_what_owners_need_goes_beyond_the_restricted_level(cluster):
    apply(cluster)
    cluster.kubectl("create", "namespace", "strict")
    cluster.kubectl("label", "namespace", "strict", "pod-security.kubernetes.io/warn=restricted")

    def warnings(daemonset):
        moved = daemonset | {"metadata": {"name": "gpufacts", "namespace": "strict"}}
        return cluster.run("kubectl", "create", "--dry-run=server", "-f", "-", given=json.dumps(moved)).stderr

    daemonsets = cluster.get("daemonsets", "--all-namespaces")["items"]
    assert len(daemonsets) == 4
    for daemonset in daemonsets:
        eventually(lambda one=daemonset: warnings(one), lambda text: "hostPID" in text and "hostPath" in text)
        pod = daemonset["spec"]["template"]["spec"]
        del pod["hostPID"], pod["volumes"], pod["containers"][0]["volumeMounts"]
        assert warnings(daemonset) == ""
