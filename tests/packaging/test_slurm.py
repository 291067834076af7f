"""The prolog of docs/health.md, under Debian's Slurm."""

import re

import pytest

from harness.slurm import HEALTHY, running_cluster
from harness.tools import eventually


def test_a_healthy_node_runs_its_job(tmp_path):
    with running_cluster(tmp_path, HEALTHY) as cluster:
        cluster.submit()
        eventually(lambda: cluster.job("%T"), "COMPLETED".__eq__)
        assert (tmp_path / "job.out").read_text() == "ran on gpu1\n"
        assert cluster.node("%T") == "idle"
    assert (tmp_path / "host/calls.log").read_text(), "the prolog never asked the driver"
    assert not (tmp_path / "syslog").exists()


@pytest.mark.parametrize(
    ("fault", "reason"),
    [
        # Its line is longer than 80 columns.
        ("[gpu 5]\nnvmlDevice* = error 15", "GPU 5 response: the GPU is lost: .* needs a reset"),
        ("[gpu 3]\nnvmlDeviceGetRemappedRows = 0 8 0 1", "GPU 3 remapped_rows: .* could not be remapped"),
    ],
    ids=["lost", "remapping"],
)
def test_a_faulty_node_drains(tmp_path, fault, reason):
    with running_cluster(tmp_path, HEALTHY + fault) as cluster:
        assert re.fullmatch(rf"{reason} \(gpufacts\)", cluster.reason_for_draining())
    assert "Result: FAIL" in (tmp_path / "syslog").read_text()


def test_a_node_without_gpufacts_drains(tmp_path):
    with running_cluster(tmp_path, HEALTHY) as cluster:
        (tmp_path / "gpufacts").unlink()
        assert cluster.reason_for_draining() == "no verdict (gpufacts)"
    assert "not found" in (tmp_path / "syslog").read_text()
