"""The metrics that `serve` gives."""

import json
import socket
import subprocess

import pytest

from harness.exporter import serving, xids_again_and_again
from harness.tools import eventually, tool

UUID = "GPU-0a1b2c3d-0000-4000-8000-00000000a100"


def lint(metrics):
    command = [tool("promtool"), "check", "metrics"]
    done = subprocess.run(command, input=metrics.text, capture_output=True, text=True, check=False)
    return done.returncode, done.stdout + done.stderr


def once_sampled(exporter):
    return eventually(
        exporter.scrape, lambda now: sum(now.values("gpufacts_gpu_up")) == len(now.values("gpufacts_gpu_info"))
    )


def with_rates_and_xids(exporter):
    wanted = {"gpufacts_activity_sm_seconds_total", "gpufacts_energy_joules_total", "gpufacts_xid_errors_total"}
    return eventually(exporter.scrape, lambda metrics: wanted <= metrics.names())


def test_series_are_in_base_units_and_name_nobody(gpufacts):
    with serving(gpufacts.host("busy", xids_again_and_again(13, 13, 79))) as exporter:
        metrics = with_rates_and_xids(exporter)
        assert exporter.get("/health") == (200, "OK: 1 of 1 GPUs answer\n")
    expected = {
        "gpu_up": 1,
        "utilization_gpu_ratio": 0.98,
        "activity_sm_ratio": 0.96,
        "activity_tensor_ratio": 0.7,
        "memory_used_bytes": 2**36,
        "power_draw_watts": 642.5,
        "clock_sm_hertz": 1755e6,
        "temperature_gpu_celsius": 71,
        "ecc_uncorrected_errors_total": 0,
    }
    for name, value in expected.items():
        assert metrics.values(f"gpufacts_{name}", gpu="0", uuid=UUID) == [pytest.approx(value)], name
    (doubled,), (single,) = (metrics.values("gpufacts_xid_errors_total", code=code) for code in ["13", "79"])
    assert doubled == 2 * single > 0
    assert metrics.values("gpufacts_energy_joules_total")[0] > 0
    assert metrics.values("gpufacts_throttled_seconds_total", reason="power")[0] > 0
    assert [metrics.values("gpufacts_health_status", check=check) for check in ["response", "xid"]] == [[0], [2]]
    assert metrics.values("gpufacts_throttled_seconds_total", reason="thermal") == [0]
    assert metrics.names() - metrics.names(gpu="0", uuid=UUID) == {"gpufacts_build_info"}
    assert "gpufacts_sample_age_seconds" in metrics.names()
    assert not any(word in metrics.text for word in ["train.py", "root", "DCGM"])
    assert lint(metrics) == (0, "")


def test_a_missing_value_has_no_series_and_labels_are_escaped(gpufacts):
    host = gpufacts.host("mixed", "[gpu 1]\n" + r'name = A "B" \x5c C\x0aup 1\xff')
    with serving(host) as exporter:
        metrics = once_sampled(exporter)
    assert metrics.values("gpufacts_gpu_info", name='A \\"B\\" \\\\ C\\\\x0aup 1\ufffd') == [1]
    assert "gpufacts_fan_speed_ratio" in metrics.names(gpu="1")
    assert "gpufacts_activity_sm" not in metrics.text
    assert "gpufacts_ecc" not in metrics.text
    assert lint(metrics) == (0, "")
    assert not any(line.startswith("cu") for line in host.log.read_text().splitlines())


def test_dcgm_has_its_own_names_units_and_labels(gpufacts):
    with serving(gpufacts.host("busy", xids_again_and_again(79)), "--dcgm") as exporter:
        metrics = with_rates_and_xids(exporter)
    labels = {
        "gpu": "0",
        "UUID": UUID,
        "pci_bus_id": "00000000:00:06.0",
        "modelName": "NVIDIA H100 80GB HBM3",
        "DCGM_FI_DRIVER_VERSION": "580.178.04",
    }
    expected = {
        "DEV_SM_CLOCK": 1755,
        "DEV_GPU_UTIL": 98,
        "DEV_FB_USED": 65536,
        "DEV_FB_RESERVED": 480,
        "DEV_POWER_USAGE": 642.5,
        "DEV_ROW_REMAP_FAILURE": 0,
        "PROF_SM_ACTIVE": 0.96,
        "PROF_DRAM_ACTIVE": 0.55,
    }
    for name, value in expected.items():
        assert metrics.values(f"DCGM_FI_{name}", **labels) == [pytest.approx(value)], name
    assert metrics.values("DCGM_FI_DEV_XID_ERRORS", err_code="79") == [79]
    (joules,) = metrics.values("gpufacts_energy_joules_total")
    assert metrics.values("DCGM_FI_DEV_TOTAL_ENERGY_CONSUMPTION") == [pytest.approx(1000 * joules, abs=1)]
    (its_labels,) = [its for name, its, _ in metrics.series if name == "DCGM_FI_DEV_GPU_TEMP"]
    assert its_labels["Hostname"] == its_labels["hostname"] != ""
    assert its_labels["device"].startswith("nvidia")
    # promtool objects to dcgm-exporter's style of names, and must object to nothing else.
    assert all(line.startswith("DCGM_FI_") for line in lint(metrics)[1].splitlines())


def test_mig_memory_is_counted_once(gpufacts):
    with serving(gpufacts.host("mig"), "--dcgm") as exporter:
        metrics = once_sampled(exporter)
    assert metrics.values("gpufacts_mig_memory_used_bytes", mig="2", profile="1g.10gb") == [2**30]
    assert metrics.values("DCGM_FI_DEV_FB_USED") == [20480, 1024, 0]
    assert metrics.values("DCGM_FI_DEV_FB_USED", GPU_I_PROFILE="3g.40gb", GPU_I_ID="10") == [20480]


def test_it_outlives_a_gpu_that_hangs_and_one_that_is_lost(gpufacts):
    faults = "[gpu 1 at 3]\nnvmlDeviceGetTemperature* = hang\n[gpu 2 at 3]\nnvmlDevice* = error 15"
    with serving(gpufacts.host("nvswitch", faults), "--dcgm", "--owners") as exporter:
        eventually(exporter.scrape, lambda now: now.values("gpufacts_sample_age_seconds", gpu="1")[0] > 3)
        metrics = eventually(exporter.scrape, lambda now: now.values("gpufacts_gpu_up") == [1, 0, 0, 1, 1, 1, 1, 1])
        assert exporter.get("/health")[0] == 200
    lasting = ["gpu_info", "gpu_up", "sample_age_seconds", "health_status", "availability"]
    for gpu in ["1", "2"]:
        assert metrics.values("gpufacts_health_status", gpu=gpu, check="response") == [2]
        assert 0 not in metrics.values("gpufacts_health_status", gpu=gpu)
        assert {f"gpufacts_{name}" for name in lasting} == metrics.names(gpu=gpu)
    assert metrics.values("gpufacts_nvlink_links_up") == [18] * 6


def test_health_fails_only_when_no_gpu_answers(gpufacts):
    with serving(gpufacts.host(plus="[gpu 0]\nnvmlDevice* = error 15")) as exporter:
        assert exporter.get("/health") == (503, "Failing: 0 of 1 GPUs answer\n")
        assert exporter.scrape().values("gpufacts_gpu_up") == [0]
    with serving(gpufacts.host(plus="gpus = 0")) as exporter:
        assert exporter.get("/health")[0] == 200
        assert exporter.scrape().names() == {"gpufacts_build_info", "gpufacts_health_status"}


@pytest.mark.parametrize("node", ["gpu-node-7", ""])
def test_serve_calls_the_machine_by_the_name_of_its_node(gpufacts, tmp_path, node):
    history, alarms = tmp_path / "history.db", tmp_path / "alarms"
    alarms.touch()
    host = gpufacts.host("shared", f"!env NODE_NAME = {node}")
    with serving(host, "--dcgm", "--owners", "--history", str(history), "--on-event", f"cat >> {alarms}") as exporter:
        metrics = eventually(exporter.scrape, lambda now: now.values("gpufacts_owner_gpu_ratio"))
        alarm = eventually(alarms.read_text, lambda text: "\n" in text).splitlines()[0]
    name = node or socket.gethostname()
    own = [labels for series, labels, _ in metrics.series if series.startswith("gpufacts_")]
    dcgm = [labels for series, labels, _ in metrics.series if series.startswith("DCGM_")]
    assert {labels.get("node") for labels in own} == {node or None}
    assert {(labels["Hostname"], labels["hostname"], labels.get("node")) for labels in dcgm} == {(name, name, None)}
    assert json.loads(alarm)["host"] == name
    assert gpufacts("--query-gpu=host.name", "--format=csv,noheader", "-i", "0", "--from", history).lines == [name]
