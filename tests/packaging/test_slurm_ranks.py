"""`profile` inside each task of `srun`, under Debian's Slurm."""

import json
import socket

import pytest

from harness.host import BINARY, Host
from harness.runner import Runner
from harness.slurm import HEALTHY, running_cluster, write_wrapper
from harness.tracing import ENVIRONMENT, STEPS, TRAINING, program

TASKS = 4


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    folder = tmp_path_factory.mktemp("slurm")
    with running_cluster(folder, HEALTHY) as running:
        host = Host(f"include h100\n[all]\n{TRAINING}", folder / "task-host")
        write_wrapper(folder / "task-gpufacts", host.environment | ENVIRONMENT, BINARY)
        yield running


@pytest.fixture
def gpufacts(tmp_path):
    return Runner(tmp_path)


def profile_tasks(cluster, name):
    gpufacts = [cluster.folder / "task-gpufacts", "profile", "--json", "-o", name, "--"]
    cluster(
        "srun", f"--ntasks={TASKS}", "--overcommit", "--mpi=none", *gpufacts, *program(cluster.folder, STEPS.format(20))
    )


def ranks_in(gpufacts, files):
    job = gpufacts("profile", "--json", "--from", *files)
    assert f"these are {TASKS} saved results, as one job" in job.err
    assert len(job.gpus) == 1
    return sorted(process["rank"] for process in job.json["processes"])


def test_a_file_for_each_task_gives_one_job(cluster, gpufacts):
    profile_tasks(cluster, "p-%h-%p.json")
    files = [*cluster.folder.glob(f"p-{socket.gethostname()}-*.json")]
    assert ranks_in(gpufacts, files) == [*range(TASKS)]
    assert gpufacts("profile", "--from", *files).line("Step:")


def test_tasks_with_one_name_keep_all_results_and_a_rerun_overwrites(cluster, gpufacts):
    starts = set()
    for _ in range(2):
        for beside in cluster.folder.glob("same-*.json"):
            beside.unlink()
        profile_tasks(cluster, "same.json")
        assert ranks_in(gpufacts, cluster.folder.glob("same*.json")) == [*range(TASKS)]
        starts.add(json.loads((cluster.folder / "same.json").read_text())["monotonic_start"])
    assert len(starts) == 2
