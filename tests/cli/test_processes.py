"""Who holds the memory."""

import os

import pytest

from harness.runner import DATA

ID = "0123456789abcdef" * 4
POD = "1b2c3d4e-0000-4000-8000-123456789abc"
UNIT = f"kubepods-burstable-pod{POD.replace('-', '_')}.slice"
ONE_PROCESS = "compute_processes = 77:1048576\n!process 77 = 0 python\n"

# A cgroup file, and the container, pod and Slurm job that it names.
CGROUPS = {
    "a login": ("0::/user.slice/user-1000.slice/session-3.scope", None, None, None),
    "docker v1": (f"12:cpuset:/\\x0a4:memory:/docker/{ID}\\x0a0::/system.slice/containerd.service", ID, None, None),
    "docker v2": (f"0::/system.slice/docker-{ID}.scope", ID, None, None),
    "podman": (f"0::/machine.slice/libpod-{ID}.scope/container", ID, None, None),
    "kubernetes v1": (f"3:cpu,cpuacct:/kubepods/burstable/pod{POD}/{ID}", ID, POD, None),
    "kubernetes v2": (f"0::/kubepods.slice/kubepods-burstable.slice/{UNIT}/cri-containerd-{ID}.scope", ID, POD, None),
    "containerd": (f"5:memory:/system.slice/containerd.service/{UNIT}:cri-containerd:{ID}", ID, POD, None),
    "static pod": (f"0::/kubepods.slice/kubepods-pod{ID[:32]}.slice/crio-{ID}.scope", ID, ID[:32], None),
    "slurm v1": ("7:devices:/slurm/uid_1000/job_4711/step_0", None, None, "4711"),
    "slurm v2": ("0::/system.slice/slurmstepd.scope/job_4711/step_batch/user/task_0", None, None, "4711"),
    "slurm 26.05": ((DATA / "cases/slurm-26.cgroup").read_text().strip(), None, None, "s7Q2MMXB4H1E00"),
    "slurm itself": ("0::/system.slice/slurmstepd.scope/system", None, None, None),
    "another job": ("0::/batch/job_12", None, None, None),
}


@pytest.mark.parametrize("name", CGROUPS)
def test_cgroups_name_the_container_pod_or_job(gpufacts, name):
    text, *expected = CGROUPS[name]
    (process,) = gpufacts("snapshot", plus=f"{ONE_PROCESS}!file /proc/77/cgroup = {text}").gpu["processes"]
    keys = ["container", "pod", "slurm_job"]
    assert [process[key] for key in keys] == expected
    assert all(process[key] or process["unavailable"][key] for key in keys)


@pytest.mark.parametrize(
    ("name", "shown"), [("docker v2", "container 0123456789ab"), ("containerd", "pod 1b2c3d4e"), ("slurm v2", "4711")]
)
def test_status_shows_the_job(gpufacts, name, shown):
    assert gpufacts(plus=f"{ONE_PROCESS}!file /proc/77/cgroup = {CGROUPS[name][0]}").line("77", shown, "python")


@pytest.mark.parametrize(
    ("log", "names"),
    [
        (f"containers/trainer-0_team_main-gpu-{ID}.log", ["trainer-0", "team", "main-gpu"]),
        (f"pods/team_trainer-0_{POD}/main/0.log", ["trainer-0", "team", None]),
        (f"containers/other_team_main-{'f' * 64}.log", [None, None, None]),
    ],
)
def test_the_kubelets_log_folders_name_the_pod(gpufacts, log, names):
    plus = f"{ONE_PROCESS}!file /proc/77/cgroup = {CGROUPS['kubernetes v2'][0]}\n!file /var/log/{log} ="
    (process,) = gpufacts("snapshot", plus=plus).gpu["processes"]
    assert [process[key] for key in ["pod.name", "pod.namespace", "container.name"]] == names
    assert gpufacts(plus=plus).line("77", "pod team/trainer-0" if names[0] else "pod 1b2c3d4e")
    assert "trainer" not in gpufacts("snapshot", "--redact", plus=plus).out


def started_at(seconds):
    ticks = seconds * os.sysconf("SC_CLK_TCK")
    return f"{ONE_PROCESS}!file /proc/uptime = 10000.00 5.00\n!file /proc/77/stat = 77 (a) b) S {'0 ' * 18}{ticks} 0"


def test_age_survives_brackets_in_the_name(gpufacts):
    assert gpufacts("snapshot", plus=started_at(2500)).gpu["processes"][0]["age"] == 7500
    assert gpufacts(plus=started_at(2500)).line("77", "2h05m")


def test_a_start_in_the_future_gives_no_age(gpufacts):
    (process,) = gpufacts("snapshot", plus=started_at(20000)).gpu["processes"]
    assert process["age"] is None
    assert "implausible" in process["unavailable"]["age"]


def test_the_three_lists_are_merged(gpufacts):
    gpu = gpufacts("snapshot", on="busy", plus="mps_processes = 1251:68176314368 55:1024").gpu
    types = {process["pid"]: process["type"] for process in gpu["processes"]}
    assert types == {1251: "compute+mps", 1300: "compute+graphics", 900: "graphics", 55: "mps"}


@pytest.mark.parametrize("scenario", ["busy", "mig", "pid-namespace"])
def test_memory_adds_up(gpufacts, scenario):
    gpu = gpufacts("snapshot", on=scenario, plus="memory = 85520809984 503316480 75161927680").gpu
    held = sum(process["used_memory"] for holder in [gpu, *gpu["mig"]] for process in holder["processes"])
    assert min(held, gpu["memory.unattributed"]) > 0
    assert held + gpu["memory.reserved"] + gpu["memory.unattributed"] + gpu["memory.free"] == gpu["memory.total"]


def test_status_accounts_for_memory(gpufacts):
    status = gpufacts(plus=f"{ONE_PROCESS}memory = {2**33} {2**28} {2**29}")
    assert status.line("1 MiB processes, 256 MiB driver, 511 MiB unattributed, 7.2", "GiB free")


def test_an_unknown_share_leaves_the_rest_unknown(gpufacts):
    gpu = gpufacts("snapshot", on="busy", plus=f"mps_processes = 55:{2**64 - 1}").gpu
    assert gpu["memory.unattributed"] is None
    assert gpu["unavailable"]["memory.unattributed"]


def test_mig_processes_sit_under_their_instance(gpufacts):
    gpu = gpufacts("snapshot", on="mig").gpu
    pids = [[process["pid"] for process in holder["processes"]] for holder in [gpu, *gpu["mig"]]]
    assert pids == [[], [3100], [3200], []]
    assert gpufacts(on="mig").line("0 MIG 2", "3200", "embed.py")
