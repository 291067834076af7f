"""Whether a GPU is free, held, busy or faulty, and what each process does with it."""

import json
import re
import subprocess

import pytest

from harness.host import BINARY
from harness.runner import DATA, reference

GIB = 2**30
TOTAL = "memory = 85520809984 503316480"
NOTEBOOK = f"{TOTAL} {GIB}\ncompute_processes = 77:{GIB}\n"
WORKING = "nvmlDeviceGetUtilizationRates = 90 10\n"
DESKTOP = f"{TOTAL} {GIB + 300 * 2**20}\ngraphics_processes = 900:{GIB}\n"

STATES = {
    "nothing": ("", "free"),
    "utilisation that lingers": (WORKING + "\n[at 0.2]\nnvmlDeviceGetUtilizationRates = 0 0", "free"),
    "work without a process": (WORKING, "busy"),
    "work without persistence": (WORKING + "\nnvmlDeviceGetPersistenceMode = 0", "busy"),
    "video without a process": ("nvmlDeviceGetDecoderUtilization = 40 167000", "busy"),
    "a slowdown that flickers": ("throttle = 0x8\n[at 0.2]\nthrottle = 0", "free"),
    "stray memory": (f"{TOTAL} {116 * 2**20}", "free"),
    "a desktop": (DESKTOP + "nvmlDeviceGetUtilizationRates = 12 3\nprocess_work = 900:12", "free"),
    "a game": (DESKTOP + WORKING + "process_work = 900:90", "busy"),
    "a notebook": (NOTEBOOK, "held"),
    "work": (NOTEBOOK + WORKING + "process_work = 77:90", "busy"),
    "a pause": (NOTEBOOK + "process_work = 77:90:4", "busy"),
    "work long ago": (NOTEBOOK + "process_work = 77:90:13", "held"),
    "a notebook beside a desktop": (
        NOTEBOOK + "graphics_processes = 900:4096\nnvmlDeviceGetUtilizationRates = 8 1\nprocess_work = 900:8",
        "held",
    ),
    "video": (NOTEBOOK + "nvmlDeviceGetEncoderUtilization = 40 1000", "busy"),
    "an old driver": (NOTEBOOK + WORKING + "nvmlDeviceGetProcessUtilization = absent", "busy"),
    "a hidden holder": (f"{TOTAL} {GIB}", "held"),
    "a hidden worker": (f"{TOTAL} {GIB}\n" + WORKING, "busy"),
    "a small hidden worker": (f"{TOTAL} {200 * 2**20}\n" + WORKING, "busy"),
    "a list that is denied": (f"{TOTAL} {200 * 2**20}\nnvmlDeviceGet*RunningProcesses* = error 4", "held"),
    "no utilisation": (NOTEBOOK + "nvmlDeviceGet*Utilization* = error 3", None),
    "only a warning": ("nvmlDeviceGetRemappedRows = 0 8 1 0\nthrottle = 0x20", "free"),
}


@pytest.mark.simulated_time
@pytest.mark.parametrize("name", STATES)
def test_states(gpufacts, name):
    plus, state = STATES[name]
    assert gpufacts("--json", plus=plus).gpu["availability"] == state
    assert gpufacts(plus=plus).line("H100", f" {state or 'in use'} ")
    assert gpufacts("--query-gpu=availability", "--format=csv,noheader", plus=plus).lines == [state or "[N/A]"]


FAULTS = {
    "nvmlDeviceGetTotalEccErrors(1 0) = 7\nnvmlDeviceGetRemappedRows = 0 8 0 1": "uncorrected ECC errors",
    "nvmlDeviceGetRemappedRows = 0 8 0 1": "could not be remapped",
    "field(230) = u32 1": "asks for recovery",
    "nvmlDeviceGetUnrepairableMemoryFlag_v1 = 1": "beyond repair",
    "field(29) = u32 60\nfield(30) = u32 4": "pages are retired",
    "throttle = 0x48": "thermal slowdown in two readings",
    "nvmlDeviceGetRemappedRows = 0 512 0 0": "512 rows of memory",
    "fabric = 2": "fabric is not ready",
}


@pytest.mark.parametrize("plus", FAULTS)
def test_a_faulty_gpu_says_why_and_fails_check_too(gpufacts, plus):
    status = gpufacts(on="busy", plus=plus)
    assert status.line("H100", "faulty")
    assert status.line("faulty:", FAULTS[plus])
    evidence = [
        one["evidence"]
        for one in gpufacts("check", "--json", plus=plus, code=1).json["checks"]
        if one["result"] == "fail"
    ]
    assert gpufacts("--json", plus=plus).gpu["availability.reason"] in evidence


def test_a_lost_gpu_is_faulty_and_a_denied_one_is_unknown(gpufacts):
    assert gpufacts("--json", on="gpu-lost", code=15).gpus[1]["availability"] == "faulty"
    denied = gpufacts("--json", plus="nvmlDeviceGetHandleByIndex_v2 = error 4").gpu
    assert (denied["availability"], denied["unavailable"]["availability"]) == (None, "no permission")


def test_a_gpu_that_may_not_compute_is_not_free(gpufacts):
    assert gpufacts("--json", plus="nvmlDeviceGetComputeMode = 2").gpu["availability"] is None
    assert gpufacts(plus="nvmlDeviceGetComputeMode = 2").line("prohibits all work")


def test_under_mig_a_single_reading_tells_only_what_is_free(gpufacts):
    instances = gpufacts("--json", on="mig").gpu["mig"]
    assert [one["availability"] for one in instances] == [None, None, "free"]
    assert "in use" in instances[0]["unavailable"]["availability"]


def test_files(gpufacts):
    broken = re.sub("(<remapped_row_failure>)No", r"\1Yes", (DATA / "h100-smi.xml").read_text())
    assert gpufacts("--json", "--from", "-", stdin=broken).gpu["availability"] == "faulty"
    # The first release saved no state.
    old = json.loads(gpufacts("snapshot", "--from", "-", stdin=broken).out)
    del old["gpus"][0]["availability"], old["gpus"][0]["availability.reason"]
    assert gpufacts("--json", "--from", "-", stdin=json.dumps(old)).gpu["availability"] == "faulty"
    partial = gpufacts("--query-gpu=memory.used", "--json").out
    assert gpufacts("--json", "--from", "-", stdin=partial).gpu["availability"] is None


def test_real_captures(gpufacts):
    in_use = {"rtx-4000-sff-ada-595": "held", "tesla-t4-515": "held"}
    for path in reference("public/xml").glob("*.xml"):
        gpu = gpufacts("--json", "--from", path, code=None).gpus[0]
        assert gpu["availability"] == in_use.get(path.stem, "free") or "lost" in path.stem, path.name


def test_each_process_shows_its_shares_and_its_host_memory(gpufacts):
    assert gpufacts(on="shared").line("2000", "64 GiB", "98%", "101%", "13.8 GiB", "python -u")
    (idle,) = gpufacts("--json", on="shared").gpus[4]["processes"]
    assert (idle["utilization.sm"], idle["idle"], idle["seen_working"]) == (0, pytest.approx(10), False)
    assert (idle["utilization.cpu"], idle["host_memory"]) == (pytest.approx(100 * 900 / 270000), 6200 * 2**20)


@pytest.mark.parametrize(
    ("plus", "why"),
    [
        (WORKING, "does not attribute the GPU's work"),
        ("process_work = 77:4000000000", "implausible"),
        (f"mps_processes = 77:{GIB}", "MPS server"),
        ("compute_processes = 77:1 77:2", "several processes"),
        ("process_work = 123456:90\n!link /proc/self/ns/pid = pid:[4026532999]", "namespace"),
    ],
)
def test_a_share_that_the_driver_cannot_tell_is_not_zero(gpufacts, plus, why):
    process = gpufacts("--json", plus=NOTEBOOK + plus).gpu["processes"][0]
    assert (process["utilization.sm"], process["idle"]) == (None, None)
    assert why in process["unavailable"]["utilization.sm"]


def test_the_expensive_call_is_made_only_where_it_tells_something(gpufacts):
    counts = [len(gpufacts(on=on).calls("nvmlDeviceGetProcessUtilization")) for on in ["h100", "busy"]]
    assert counts == [0, 1]


@pytest.mark.parametrize("name", ["NVIDIA H100 80GB HBM3", "NVIDIA RTX PRO 6000 Blackwell Max-Q Workstation Edition"])
def test_eight_gpus_with_a_process_each_fit_the_usual_terminal(gpufacts, name):
    plus = f"name = {name}\ninclude parts/training\nthrottle = 4\ncompute_processes = 200{{gpu}}:68719476736"
    status = gpufacts(on="nvswitch", plus=plus)
    assert (len(status.lines) <= 23, status.width <= 80) == (True, True)
    assert re.fullmatch(r"\S+ · Driver .* · \d{4}/\d\d/\d\d \d\d:\d\d:\d\d", status.lines[0])
    assert status.line("GPUs 0-7 throttled: power cap")
    assert all(status.line(f"{gpu} 200{gpu}") and status.line(f"{gpu} ", "busy", "MHz") for gpu in range(8))


def test_top_follows_a_process_from_work_to_idleness(gpufacts):
    plus = NOTEBOOK + "process_work = 77:90\n[at 1.5]\nprocess_work ="
    with subprocess.Popen(
        [BINARY, "top", "--json", "-d", "0.5"],
        env=gpufacts.host("shared", "gpus = 1\n" + plus + "\nnvmlDeviceGetUtilizationRates = 0 0").environment,
        stdout=subprocess.PIPE,
    ) as top:
        documents = (json.loads(line) for line in top.stdout)
        held = next(one for one in documents if one["gpus"][0]["availability"] == "held")
        top.stdout.close()
        assert top.wait() == 0
    (process,) = held["gpus"][0]["processes"]
    assert (process["utilization.sm"], process["idle"] >= 10) == (0, True)
    assert held["system"]["host.memory.used"] == (2113929216 - 1690000000) * 1024
