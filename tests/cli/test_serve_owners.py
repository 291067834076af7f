import subprocess

import pytest

from harness.exporter import serving
from harness.tools import eventually, tool

GIB = 2**30
ID = "0123456789abcdef" * 4
POD = "1b2c3d4e-0000-4000-8000-123456789abc"
THREE_OWNERS = f"""
memory = 85520809984 503316480 {10 * GIB}
compute_processes = 11:{4 * GIB} 12:{2 * GIB} 13:{3 * GIB} 14:{GIB}
graphics_processes = 900:4096
nvmlDeviceGetUtilizationRates = 90 10
process_work = 11:50 12:30
!process 11 = 0 python secret.py
!process 12 = 0 python secret.py
!process 13 = 54321 python secret.py
!process 14 = 54322 python secret.py
!process 900 = 54323 Xorg
!file /proc/11/cgroup = 0::/system.slice/slurmstepd.scope/job_4711/step_0/user/task_0
!file /proc/12/cgroup = 0::/system.slice/slurmstepd.scope/job_4711/step_0/user/task_1
!file /proc/13/cgroup = 0::/kubepods/pod{POD}/{ID}
!file /var/log/containers/train"er-0_team_main-{ID}.log =
"""


def scrape(host, *words, until="gpufacts_owner_gpu_ratio"):
    with serving(host, *words) as exporter:
        return eventually(exporter.scrape, lambda metrics: metrics.values(until))


def test_each_owner_has_its_part_of_the_gpu(gpufacts):
    metrics = scrape(gpufacts.host(plus=THREE_OWNERS), "--owners")
    job = {"gpu": "0", "user": "root", "job": "4711", "pod": ""}
    pod = {"user": "54321", "job": "", "pod": r"train\"er-0", "namespace": "team", "container": "main"}
    assert metrics.values("gpufacts_owner_gpu_ratio") == pytest.approx([0.6, 0.3, 0.1])
    assert metrics.values("gpufacts_owner_memory_bytes", **job) == [6 * GIB]
    assert metrics.values("gpufacts_owner_utilization_ratio", **job) == [0.8]
    assert metrics.values("gpufacts_owner_idle_seconds", **job) < metrics.values("gpufacts_owner_idle_seconds", **pod)
    assert metrics.values("gpufacts_availability", state="busy") == [1]
    assert not any(word in metrics.text for word in ["secret", "54323"])
    subprocess.run([tool("promtool"), "check", "metrics"], input=metrics.text.encode(), check=True)


def test_owners_are_named_only_on_request(gpufacts):
    metrics = scrape(gpufacts.host(plus=THREE_OWNERS), "--dcgm", until="gpufacts_availability")
    assert not any(word in metrics.text for word in ["owner", "user=", "pod=", "hpc_job"])


def test_dcgm_series_gain_its_pod_and_job_labels(gpufacts):
    metrics = scrape(gpufacts.host(plus=THREE_OWNERS), "--owners", "--dcgm")
    assert metrics.values("DCGM_FI_DEV_GPU_UTIL") == [90, 90]
    assert metrics.values("DCGM_FI_DEV_GPU_UTIL", hpc_job="4711") == [90]
    assert metrics.values("DCGM_FI_DEV_GPU_UTIL", namespace="team", container="main") == [90]


def test_the_number_of_series_is_bounded(gpufacts):
    pids = range(100, 300)
    plus = "compute_processes = " + " ".join(f"{pid}:{2**20}" for pid in pids) + "\n"
    plus += "".join(f"!process {pid} = {50000 + pid} python\n" for pid in pids)
    with serving(gpufacts.host(plus=plus), "--owners") as exporter:
        metrics = eventually(exporter.scrape, lambda now: now.values("gpufacts_owner_memory_bytes", user="(others)"))
    shares = metrics.values("gpufacts_owner_gpu_ratio")
    assert (len(shares), sum(shares)) == (16, pytest.approx(1))
    assert sum(metrics.values("gpufacts_owner_memory_bytes")) == 200 * 2**20


def test_instances_have_their_own_activity_and_owners(gpufacts):
    host = gpufacts.host("mig", "[mig 0]\ngpm(1-2) = 80\ngpm(5) = 40")
    metrics = scrape(host, "--owners", "--dcgm", until="gpufacts_mig_activity_sm_ratio")
    assert metrics.values("gpufacts_mig_activity_sm_ratio") == pytest.approx([0.8, 0, 0])
    assert metrics.values("DCGM_FI_PROF_PIPE_TENSOR_ACTIVE", GPU_I_ID="10") == [pytest.approx(0.4)]
    assert metrics.values("gpufacts_owner_gpu_ratio", mig="0") == [pytest.approx(0.5, abs=0.01)]
    assert metrics.values("gpufacts_availability", state="busy") == [1]
    assert metrics.values("gpufacts_mig_availability", mig="5", state="free") == [1]


@pytest.mark.parametrize(
    "plus",
    ["gpm(60-61) = 1000", f"nvmlGpmQueryDeviceSupport = 0\nnvlink_traffic(138-139) = {1000 * 2**20}"],
    ids=["GPM", "counters"],
)
def test_nvlink_bandwidth_is_a_rate_in_dcgms_unit(gpufacts, plus):
    with serving(gpufacts.host(plus=plus), "--dcgm") as exporter:
        eventually(
            exporter.scrape,
            lambda now: now.values("DCGM_FI_DEV_NVLINK_BANDWIDTH_TOTAL") == [pytest.approx(2048, rel=0.02)],
        )


@pytest.mark.parametrize(("answer", "status"), [("0 0", 0), ("1 2 0 0", 0), ("1 2 0 1", 1)])
def test_the_vgpu_licence(gpufacts, answer, status):
    name = "DCGM_FI_DEV_VGPU_LICENSE_STATUS"
    host = gpufacts.host(plus=f"nvmlDeviceGetGridLicensableFeatures_v4 = {answer}")
    assert scrape(host, "--dcgm", until=name).values(name) == [status]
