"""Status, pick, top, serve and check agree on each GPU, and check passes no machine that is not fit."""

import json
import subprocess

import pytest

from harness.exporter import serving
from harness.history import recorded_seconds, rows
from harness.host import BINARY
from harness.runner import reference
from harness.sent import CASES
from harness.tools import eventually

STATES = ["busy"] * 4 + ["free", "faulty", "faulty", "free"]


def scenario(name):
    return (CASES / f"{name}.scenario").read_text()


def alarms(run):
    return {(check["id"], check["result"]) for check in run.alarms}


def states(snapshot):
    return [gpu["availability"] for gpu in snapshot["gpus"]]


def test_status_shows_what_check_fails_and_a_grave_xid(gpufacts):
    plus = scenario("faulty-but-free")
    assert states(gpufacts("--json", plus=plus).json) == STATES
    status = gpufacts(plus=plus, env={"COLUMNS": "200"})
    assert status.line("GPU 4", "Xid 119", "a reset may have cured it")
    assert status.line("GPU 5", "0 of its 18 NVLinks")
    assert "python" not in gpufacts("--json", plus=plus).gpus[4]["availability.warning"]


def test_a_file_gets_the_same_verdict_whatever_it_says_itself(gpufacts):
    saved = gpufacts("snapshot", plus=scenario("faulty-but-free")).json
    saved["gpus"][5]["availability"] = "free"
    assert states(gpufacts("--json", "--from", "-", stdin=json.dumps(saved)).json) == STATES


def test_pick_takes_a_gpu_with_a_grave_xid_last_and_says_why(gpufacts):
    plus = scenario("faulty-but-free")
    one, two = gpufacts("pick", plus=plus), gpufacts("pick", "-n", "2", plus=plus)
    assert ("-0007-" in one.out, "passed over GPU 4" in one.err, "Xid 119" in one.err) == (True, True, True)
    assert ("-0004-" in two.out, "had to take GPU 4" in two.err) == (True, True)
    assert "GPU 5: faulty" in gpufacts("pick", "-n", "3", plus=plus, code=1).err


@pytest.mark.parametrize("words", [["top", "--json", "-d", "0.25"], ["--json", "-lms", "250"]])
def test_commands_that_keep_watching_know_a_gpus_siblings(gpufacts, words):
    # Only its siblings show that a GPU without a fabric should have links.
    plus = scenario("faulty-but-free") + "\n[gpu 5]\nfabric = 0"
    environment = gpufacts.host(plus=plus).environment
    with subprocess.Popen([BINARY, *words], env=environment, stdout=subprocess.PIPE) as process:
        try:
            eventually(lambda: states(json.loads(process.stdout.readline())) == STATES)
        finally:
            process.kill()


def test_serve_exports_the_same_states(gpufacts):
    with serving(gpufacts.host(plus=scenario("faulty-but-free"))) as exporter:
        wanted = [float(state == "faulty") for state in STATES]
        eventually(exporter.scrape, lambda now: now.values("gpufacts_availability", state="faulty") == wanted)


@pytest.mark.simulated_time
def test_a_gpu_that_works_is_not_picked(gpufacts):
    assert "GPU 6: working, though no process" in gpufacts("pick", plus=scenario("no-process"), code=1).err


def test_a_process_that_codes_video_is_not_idle(gpufacts):
    gpu = gpufacts("--json", plus=scenario("encoding")).gpus[6]
    assert (gpu["availability"], gpu["processes"][0]["idle"]) == ("busy", None)


def test_serve_calls_a_notebook_idle_but_not_an_encoder(gpufacts, tmp_path):
    path = tmp_path / "history.db"
    with serving(gpufacts.host(plus=scenario("encoding")), "--history", str(path), "--idle-after", "10s"):
        eventually(lambda: recorded_seconds(path) > 2 and rows(path, "SELECT 1 FROM events WHERE id = 'idle_holder'"))
    assert rows(path, "SELECT DISTINCT gpu FROM events WHERE id = 'idle_holder'") == [(4,)]


@pytest.mark.parametrize(
    ("name", "alarm"),
    [
        ("no-nvlink-in-a-vm", ("nvlink.links", "warn")),
        ("no-p2p", ("nvlink.peers", "fail")),
        ("clocks-locked", ("clocks", "warn")),
        ("corrected-storm", ("ecc.corrected", "warn")),
        ("vgpu-unlicensed", ("vgpu.license", "warn")),
    ],
)
def test_no_false_pass(gpufacts, name, alarm):
    assert alarms(gpufacts("check", "--strict", "--json", plus=scenario(name), code=1)) == {alarm}


def test_a_fault_of_the_node_makes_no_gpu_faulty(gpufacts):
    assert "faulty" not in states(gpufacts("--json", plus=scenario("no-p2p")).json)


def test_sxm_gpus_whose_driver_has_nvlink_turned_off_warn(gpufacts):
    run = gpufacts("check", "--json", plus="gpus = 2\nnvmlDeviceGetP2PStatus = 5")
    assert alarms(run) == {("nvlink.links", "warn")}


def test_a_lock_that_the_driver_does_not_tell_of_shows_under_load(gpufacts):
    run = gpufacts("check", "--load", "1", "--json", plus="load_clock = 1000\nthrottle = 0")
    assert alarms(run) == {("load.clocks", "warn")}


def test_sensors_that_all_time_out_fail(gpufacts):
    sensors = ["Temperature*", "PowerUsage", "UtilizationRates", "PerformanceState", "ClockInfo", "CurrentClocks*"]
    plus = "\n".join(f"nvmlDeviceGet{sensor} = error 10" for sensor in sensors)
    assert alarms(gpufacts("check", "--json", plus=plus, code=1)) == {("sensors", "fail")}
    assert gpufacts("--json", plus=plus).gpu["availability"] == "faulty"


def test_expect_model(gpufacts):
    gpufacts("check", "--expect-model", "H100 SXM")
    assert gpufacts("check", "--expect-model", "H200", code=1).line("FAIL gpu_model", "NVIDIA H100 80GB HBM3")
    assert "takes a model's name" in gpufacts("check", "--expect-model", " - ", code=2).err


@pytest.mark.parametrize("name", ["wsl-desktop.txt", "table-windows.txt"])
def test_a_windows_desktop_is_no_job(gpufacts, name):
    assert set(states(gpufacts("--json", "--from", CASES / name).json)) == {"free"}


def test_the_desktop_of_a_real_windows_machine_is_no_job(gpufacts):
    path = reference("public/xml/gtx-1050-windows-436.xml")
    assert states(gpufacts("--json", "--from", path).json) == ["free"]


@pytest.mark.parametrize(("old", "new"), [("C+G   C:", "  C   C:"), (" 12% ", " 99% "), ("2400MiB", "7000MiB")])
def test_a_job_or_a_game_on_windows_is_one(gpufacts, old, new):
    table = (CASES / "table-windows.txt").read_text().replace(old, new)
    assert states(gpufacts("--json", "--from", "-", stdin=table).json)[0] == "busy"


@pytest.mark.parametrize(("device", "result"), [("1F95", "pass"), ("1F82", "warn")])
def test_a_laptop_is_known_by_its_id(gpufacts, device, result):
    text = (CASES / "laptop-x8.txt").read_text().replace("1F95", device)
    assert gpufacts("check", "--json", "--from", "-", stdin=text).json["result"] == result
