"""A reading that cannot be true is a reason, and a real one never is."""

import json

import pytest

from harness.exporter import serving
from harness.runner import DATA, reason, reference
from harness.tools import eventually

UTILIZATION = (DATA / "cases/utilisation-range.scenario").read_text()


@pytest.mark.parametrize(
    ("name", "plus"),
    [
        ("utilization.gpu", UTILIZATION),
        ("utilization.memory", "nvmlDeviceGetUtilizationRates = 0 101"),
        ("utilization.encoder", "nvmlDeviceGetEncoderUtilization = 4294967295 1"),
        ("activity.sm", "gpm(2) = 250"),
        ("activity.tensor", "gpm(5) = -1"),
        ("pcie.rx", "pcie_rx = 1e13"),
        ("temperature.gpu", "temperature = 511"),
        ("fan.speed", "nvmlDeviceGetFanSpeed = 65535"),
        ("clocks.current.sm", "nvmlDeviceGetClockInfo(1) = 65535"),
        ("enforced.power.limit", "nvmlDeviceGetEnforcedPowerLimit = 4294967295"),
        ("pcie.link.width.current", "nvmlDeviceGetCurrPcieLinkWidth = 255"),
        ("memory.used", "memory = 85520809984 0 1000000000000"),
    ],
)
def test_from_the_driver(gpufacts, name, plus):
    gpu = gpufacts("--json", f"--query-gpu={name},name", plus=plus).gpu
    assert reason(gpu, name).startswith("implausible")
    assert gpu["name"]


def test_the_ends_of_a_range_are_values(gpufacts):
    plus = "nvmlDeviceGetUtilizationRates = 100 0\nnvmlDeviceGetFanSpeed = 115\ngpm(2) = 100.4"
    fields = "--query-gpu=utilization.gpu,utilization.memory,fan.speed,activity.sm"
    assert gpufacts(fields, "--format=noheader,nounits", plus=plus).out == "100, 0, 115, 100.0\n"


def test_it_enters_no_mean_and_no_metric(gpufacts):
    gpu = gpufacts("run", "--json", "-o", "-", "--for", "0.5", plus=UTILIZATION).gpu
    assert reason(gpu, "utilization.gpu").startswith("implausible")
    with serving(gpufacts.host(plus=UTILIZATION), "--dcgm") as exporter:
        metrics = eventually(exporter.scrape, lambda now: now.values("gpufacts_utilization_memory_ratio"))
    assert not {"gpufacts_utilization_gpu_ratio", "DCGM_FI_DEV_GPU_UTIL"} & metrics.names()


def test_from_files(gpufacts):
    snapshot = gpufacts("snapshot", on="busy").json
    wrong = {"utilization.gpu": 808334905, "memory.free": 10**12, "power.draw": 5000}
    snapshot["gpus"][0] |= wrong
    snapshot["gpus"][0]["processes"][0]["utilization.sm"] = 101
    gpu = gpufacts("snapshot", "--from", "-", stdin=json.dumps(snapshot)).gpu
    assert all(reason(gpu, name).startswith("implausible") for name in wrong)
    assert reason(gpu["processes"][0], "utilization.sm").startswith("implausible")

    xml = (DATA / "h100-smi.xml").read_text().replace("<gpu_util>0 %", "<gpu_util>101 %")
    assert reason(gpufacts("snapshot", "--from", "-", stdin=xml).gpu, "utilization.gpu") == "implausible: above 100%"


def test_no_real_capture_has_one(gpufacts):
    files = sorted(reference("public/xml").glob("*.xml"))
    assert files
    for file in files:
        assert "implausible" not in gpufacts("snapshot", "--from", file, code=None).out, file
