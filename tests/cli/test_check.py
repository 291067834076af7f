"""`check` from the driver to the exit code. tests/unit/health_test.cpp has each rule's cases."""

import pytest

from harness.page import Page
from harness.runner import DATA

FAILING_SENSORS = "\n".join(
    f"nvmlDeviceGet{name} = error 999" for name in ["Temperature*", "PowerUsage", "ClockInfo", "UtilizationRates"]
)


def alarms(run):
    return [(one["id"], one["gpu"], one["result"]) for one in run.alarms]


def test_a_healthy_h100_gets_a_few_lines_and_no_context(gpufacts):
    run = gpufacts("check")
    assert run.line("Result: PASS", "could not be checked")
    assert run.line("SKIP", "retired_pages")
    assert len(run.lines) < 10
    assert run.calls("cuDevicePrimaryCtx") + run.calls("cuCtxCreate") == []


@pytest.mark.parametrize("scenario", ["busy", "gb10", "mig", "mixed", "vgpu", "wsl2", "hidden-from-cuda"])
def test_odd_but_healthy_machines_raise_no_alarm(gpufacts, scenario):
    run = gpufacts("check", "--json", "--strict", on=scenario)
    assert (run.json["format"], run.json["result"]) == ("gpufacts.check", "pass")


@pytest.mark.parametrize(
    ("scenario", "plus", "failures"),
    [
        ("no-driver", "", [("driver", None), ("kernel_module", None)]),
        ("driver-mismatch", "", [("driver", None)]),
        ("nvml-stub", "", [("driver", None)]),
        ("lost-devices", "", [("device_nodes", None)]),
        ("after-suspend", "", [("cuda", None)]),
        ("gpu-lost", "", [("response", 1), ("response", 2)]),
        ("nvlink", "", [("nvlink.links", 2)]),
        ("h100", "cuInit = error 100\n!env CUDA_VISIBLE_DEVICES = 9", [("cuda", None)]),
        ("h100", "!card 0000:09:00.0 = 0x10de 0x2330 0x030200 nouveau", [("kernel_module", None)]),
        ("h100", "!card 0000:09:00.0 = 0x10de 0x2330 0x030200 nvidia", [("gpu_count", None)]),
        ("h100", "fabric = 2\ncuInit = error 802", [("cuda", None), ("fabric", 0)]),
        (
            "h100",
            "nvmlDeviceGetTotalEccErrors(1 0) = 1\nfield(230) = u32 1",
            [("ecc.errors", 0), ("recovery_action", 0)],
        ),
        (
            "h100",
            "nvmlDeviceGetUnrepairableMemoryFlag_v1 = 1\nfield(230) = u32 6",
            [("repair", 0), ("recovery_action", 0)],
        ),
        ("h100", "fabric_v2_only = 1\nfabric = 3 0 7 0x1a", [("fabric", 0)]),
        ("h100", FAILING_SENSORS, [("sensors", 0)]),
        ("nvswitch", "throttle = 0\nnvmlDeviceGetNvLinkState(0-17) = 0", [("nvlink.links", gpu) for gpu in range(8)]),
        ("h100", "nvmlDeviceGetRemappedRows = 0 8 0 1\nthrottle = 0x88", [("remapped_rows", 0), ("throttling", 0)]),
    ],
)
def test_a_failure_exits_1_with_advice(gpufacts, scenario, plus, failures):
    run = gpufacts("check", "--json", on=scenario, plus=plus, code=1)
    failed = [one for one in run.json["checks"] if one["result"] == "fail"]
    assert [(one["id"], one["gpu"]) for one in failed] == failures
    assert all(one["evidence"] and one["advice"] for one in failed)


@pytest.mark.simulated_time
def test_a_hung_gpu_fails_alone(gpufacts):
    run = gpufacts("check", "--json", "--timeout", "2", on="gpu-hung", code=1)
    assert alarms(run) == [("response", 1, "fail")]


def test_a_lost_gpu_is_one_failure_and_comes_first(gpufacts):
    run = gpufacts("check", plus="gpus = 2\n[gpu 1]\nnvmlDevice* = error 15", code=1)
    assert [line for line in run.lines if "GPU 1" in line] == run.lines[:1]
    assert run.line("Result: FAIL 1 failed")


def test_a_link_to_the_switches_that_is_down_fails_the_one_chosen_gpu(gpufacts):
    run = gpufacts("check", "-i", "5", on="nvswitch", plus="nvmlDeviceGetNvLinkState(3) = 0", code=1)
    assert run.line("FAIL GPU 5 nvlink.links: 17 of its 18")


def test_one_links_error_does_not_hide_those_that_are_down(gpufacts):
    plus = "nvmlDeviceGetNvLinkState(0-4) = 0\nnvmlDeviceGetNvLinkState(5) = error 999"
    assert gpufacts("check", "-i", "5", on="nvswitch", plus=plus, code=1).line("FAIL GPU 5 nvlink.links")


def test_a_healthy_mask_of_the_older_fabric_struct_passes(gpufacts):
    assert gpufacts("check", "-v", plus="fabric_v2_only = 1\nfabric = 3 0 7 0xaa").line("PASS GPU 0 fabric")


def test_a_bad_inforom_and_a_pending_repair_warn(gpufacts):
    run = gpufacts("check", "--json", plus="nvmlDeviceValidateInforom = error 14\nnvmlDeviceGetRepairStatus = 0 1")
    assert alarms(run) == [("repair", 0, "warn"), ("inforom", 0, "warn")]


def test_a_lost_gpu_that_was_chosen_by_uuid_is_a_verdict(gpufacts):
    run = gpufacts("check", "--json", "-i", "GPU-0a1b2c3d-0001", on="gpu-lost", code=1)
    assert ("response", 1, "fail") in alarms(run)
    assert not any(one["gpu"] in {0, 3} for one in run.json["checks"])


def test_a_warning_counts_only_when_strict(gpufacts):
    plus = "nvmlDeviceGetCurrPcieLinkWidth = 8\nnvmlDeviceGetEnforcedPowerLimit = 500000"
    assert alarms(gpufacts("check", "--json", plus=plus)) == [("pcie.width", 0, "warn"), ("power_limit", 0, "warn")]
    assert gpufacts("check", "--strict", plus=plus, code=1).line("WARN GPU 0 pcie.width", "x8 of x16")


def test_expect_gpus(gpufacts):
    assert gpufacts("check", "--demo", "--expect-gpus", "2", code=1).line("FAIL gpu_count", "2 were expected")
    assert gpufacts("check", "--demo", "--expect-gpus", "1").line("Recording")


def test_xids_come_from_the_kernel_log(gpufacts):
    log = [
        "4,1,5000000,-;NVRM: Xid (PCI:0000:00:06): 31, pid=7, name=python, MMU Fault",
        "4,2,6000000,-;NVRM: Xid (PCI:0000:01:06): 48, pid=7, An uncorrectable double bit error",
        "4,3,7000000,-;NVRM: Xid (PCI:0000:01:06): 48, pid=7, An uncorrectable double bit error",
        "4,4,8000000,-;NVRM: Xid (PCI:0000:7f:00): 79, GPU has fallen off the bus.",
    ]
    plus = "gpus = 2\n!file /proc/uptime = 100.0 1.0\n!file /dev/kmsg = " + r"\x0a".join(log)
    run = gpufacts("check", "--json", plus=plus, code=1)
    assert alarms(run) == [("xid.other", None, "fail"), ("xid", 1, "fail")]
    assert run.line("Xid 48 (double-bit ECC error) 2 times, last at 2")


def test_a_saved_snapshot_gets_the_machines_verdict(gpufacts):
    snapshot = gpufacts("snapshot", on="nvlink").out
    assert alarms(gpufacts("check", "--json", "--from", "-", stdin=snapshot, code=1)) == [("nvlink.links", 2, "fail")]
    assert gpufacts("check", "--strict", "--from", DATA / "h100-smi.xml").line("Result: PASS")


def test_the_report_holds_the_verdict_and_can_be_redacted(gpufacts, tmp_path):
    gpufacts("check", "--from", DATA / "odd-machine.xml", "--redact", "--report", "report.html", code=1)
    text = Page(tmp_path / "report.html").text
    assert "FAIL: 3 failed" in text
    assert "uncorrected ECC errors" in text
    assert "0a1b2c3d" not in text
    assert "odd-machine" not in text
