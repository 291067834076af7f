"""`usage --by job` under Debian's Slurm, for jobs that never touch their GPUs."""

import shutil

import pytest

from harness.exporter import serving
from harness.history import recorded_seconds, rows
from harness.runner import Runner
from harness.slurm import HEALTHY, running_cluster
from harness.tools import eventually

UNUSED = "[gpu 0-7]\ncompute_processes =\nprocess_work =\nmemory = 85520809984 503316480 0\n"
UNUSED += "nvmlDeviceGetUtilizationRates = 0 0"


def gpus_by_job(path):
    found = rows(path, "SELECT job, gpu FROM holders WHERE job != '' ORDER BY gpu") if recorded_seconds(path) else []
    return {job: [gpu for its, gpu in found if its == job] for job, _ in found}


def test_a_gpu_that_slurm_gave_counts_for_its_job(tmp_path):
    gpufacts = Runner(tmp_path)
    host = gpufacts.host("nvswitch", UNUSED)
    shutil.rmtree(host.root / "proc")
    (host.root / "proc").symlink_to("/proc")
    path = tmp_path / "history.db"
    (tmp_path / "slurm").mkdir()
    with running_cluster(tmp_path / "slurm", HEALTHY, gpus=8) as cluster, serving(host, "--history", str(path)):
        wait = f"until [ -e {tmp_path}/done ]; do sleep 0.2; done"
        cluster("sbatch", "--gres=gpu:3", "--wrap", wait)
        eventually(lambda: gpus_by_job(path) == {"1": [0, 1, 2]})
        # A step without a batch script, which inherits the variable of a job elsewhere.
        cluster.environment["SLURM_JOB_GPUS"] = "6,7"
        cluster("srun", "--gres=gpu:2", "sleep", "6")
        (tmp_path / "done").touch()
        eventually(lambda: set(cluster.job("%T").split()) == {"COMPLETED"})
        ended = recorded_seconds(path)
        eventually(lambda: recorded_seconds(path) > ended + 8)
    assert gpus_by_job(path) == {"1": [0, 1, 2], "2": [3, 4]}
    report = gpufacts("usage", "--from", path, "--by", "job", "--json").json
    batch, step, _ = report["rows"]
    assert (batch["job"], batch["gpu_count"], batch["utilization.gpu"]) == ("1", 3, 0)
    assert batch["idle_seconds"] == batch["gpu_seconds"]
    assert step["gpu_seconds"] == pytest.approx(2 * 6, abs=4)
    assert batch["start"] < step["start"] < step["end"] <= batch["end"] < report["until"]
