"""What the Windows build says of a GPU."""

import csv
import re
import shutil
import subprocess

import pytest

from harness.captures import Capture
from harness.runner import DATA
from harness.wine import BUILD, DESKTOP, PROGRAM

NO_DRIVER = {"WINEDLLOVERRIDES": "nvml,nvcuda=d"}
LINUX_WORDS = re.compile("sudo|dmesg|lspci|modprobe|libcuda|/dev/")


def test_the_unit_tests_pass(windows):
    names = windows("--gtest_list_tests", program=BUILD / "unit_tests.exe").out.split()
    for suite in [name for name in names if name.endswith(".") and name != "."]:
        run = windows(
            f"--gtest_filter={suite}*", program=BUILD / "unit_tests.exe", code=None, env={"RC_PARAMS": "seed=1"}
        )
        assert run.code == 0, run.out[-4000:]


@pytest.mark.parametrize("file", [PROGRAM, BUILD / "gpufacts.dll"])
def test_it_needs_only_windows(file):
    headers = subprocess.check_output(["x86_64-w64-mingw32-objdump", "-p", file], text=True)
    needed = set(re.findall(r"DLL Name: (\w+)", headers))
    assert {name.lower() for name in needed} <= {"advapi32", "kernel32", "msvcrt", "ntdll", "ws2_32"}


def test_a_desktop_leaves_its_gpu_free(windows):
    run = windows()
    assert run.line("RTX 2080 SUPER", "free", "39/250 W")
    assert "\r" not in run.out


def test_it_answers_as_the_real_machine_did(windows):
    argument, answer = Capture("windows-rtx-2080-super-591.86").query("idle")
    theirs, ours = (
        dict(zip(*csv.reader(rows, skipinitialspace=True), strict=True))
        for rows in (answer, windows(argument).out.splitlines())
    )
    steady = r"name|driver_|pci\.|memory\.|clocks\.(current|max)|power\.(\w+_)?limit|compute_|vbios|pstate|fan|persist"
    assert {key: ours[key] for key in theirs if re.match(steady, key)} == {
        key: cell for key, cell in theirs.items() if re.match(steady, key)
    }


@pytest.mark.parametrize("on", ["h100", "nvlink", "mixed"])
def test_the_driver_reads_the_same_as_on_linux(windows, linux, on):
    # The rest comes from sysfs, or moves.
    left_out = re.compile(r"claim|avail|unavailable|processes|energy|.*_counters|numa|pci\w*\.|adapter|affinity|.*time")
    for ours, theirs in zip(windows("snapshot", on=on).gpus, linux("snapshot", on=on).gpus, strict=True):
        assert {
            key: (ours[key], value) for key, value in theirs.items() if ours[key] != value and not left_out.match(key)
        } == {}


@pytest.mark.parametrize(("number", "words"), [(0, "WDDM (Windows Display"), (1, "TCC (Tesla Compute"), (2, "MCDM (")])
def test_device_query_has_the_driver_mode(windows, linux, number, words):
    lines = windows("info", "--format", "devicequery", plus=f"nvmlDeviceGetDriverModel_v2 = {number} {number}").lines
    after_ecc = lines[1 + next(place for place, line in enumerate(lines) if "ECC support" in line)]
    assert after_ecc.startswith(f"CUDA Device Driver Mode (TCC or WDDM): {words}")
    assert "Driver Mode" not in linux("info", "--format", "devicequery", on=DESKTOP).out


@pytest.mark.parametrize(
    ("command", "words"),
    [
        ("fetch", "TU104"),
        ("info", "WDDM"),
        ("info --format markdown", "WDDM"),
        ("topo", "GPU0"),
        ("check", "Result: PASS"),
    ],
)
def test_the_views(windows, command, words):
    assert words in windows(*command.split()).out


def test_what_is_not_read_has_a_reason_and_no_zero(windows):
    system = windows("snapshot").json["system"]
    assert system["host.kernel"].startswith("Windows 10.")
    assert system["host.memory.total"] > system["host.memory.used"] > 0
    for key in ["count.on_bus", "count.rdma_ports", "count.nvswitches"]:
        assert (system[key], "Windows" in system["unavailable"][key]) == (None, True)


@pytest.mark.parametrize("command", [[], ["check"], ["check", "-v"]])
@pytest.mark.parametrize(
    "options",
    [
        {"env": NO_DRIVER},
        {"plus": "nvmlInit_v2 = error 9"},
        {"plus": "nvmlInit_v2 = error 999"},
        {"plus": "nvmlDevice* = error 15"},
        {"plus": "nvmlDevice* = hang"},
    ],
)
def test_advice_is_in_windows_terms(windows, command, options):
    run = windows(*command, "--timeout", "1", code=None, **options)
    assert run.code != 0
    assert re.search("Device\\s+Manager|Event\\s+Viewer|estart\\s+Windows", run.out + run.err)
    assert not LINUX_WORDS.search(run.out + run.err)


def test_composed_advice_is_in_windows_terms(windows):
    out = windows("check", "--json", on="eventful", code=None).out
    assert ("restart Windows" in out, "nvidia-smi -r)" in out) == (True, False)


def test_no_driver_is_loaded_from_beside_the_program(windows, tmp_path):
    shutil.copy(PROGRAM, tmp_path)
    shutil.copy(BUILD / "gpufacts.dll", tmp_path / "nvml.dll")
    assert windows(program=tmp_path / "gpufacts.exe").line("RTX 2080 SUPER")


@pytest.mark.parametrize(
    "words", ["pick", "--hosts a", "check --hosts a", "top --hosts a", "profile -- cmd", "profile --for 1"]
)
def test_what_only_linux_has(windows, words):
    assert re.search("not available on Windows.*WSL2", windows(*words.split(), code=2).err)


def test_a_saved_profile_is_shown(windows, linux):
    assert (
        windows("profile", "--from", DATA / "profile-v1.json", "--json").json
        == linux("profile", "--from", DATA / "profile-v1.json", "--json").json
    )


def test_bench_and_a_load_test_tolerate_a_desktop(windows):
    drawing = "nvmlDeviceGetUtilizationRates = 30 5"
    assert "busy" not in windows("bench", "--only", "fp32", plus=drawing).out
    assert windows("check", "--load", "1", "--json", plus=drawing, code=None).json["result"] != "fail"


def test_the_memory_test_leaves_the_desktops_memory_alone(windows):
    # CUDA counts those 3 GiB as free.
    desktop = f"memory = {8 * 2**30} 0 {3 * 2**30}\ncuda_ignores_others = 1"
    checks = windows("check", "--load", "1", "--json", plus=desktop, code=None).json["checks"]
    (evidence,) = [one["evidence"] for one in checks if one["id"] == "load.memory"]
    assert 3.5 < float(re.findall(r"([\d.]+) GiB", evidence)[0]) < 4.5
