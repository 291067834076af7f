"""How `serve` starts: slowly, with a broken driver, and again after a failure."""

import json
import sqlite3
import time
from contextlib import closing

import pytest

from harness.exporter import serving, xids_again_and_again
from harness.history import SAMPLE, changed, recorded_seconds, rows, wait_for_event
from harness.tools import eventually

UUID = "GPU-0a1b2c3d-0000-4000-8000-00000000a100"
LONG = ["--timeout", "1000"]


def boot(name, uptime=1000):
    return f"!file /proc/sys/kernel/random/boot_id = {name}\n!file /proc/uptime = {uptime} 1\n"


def status_of(exporter, check):
    return exporter.scrape().values("gpufacts_health_status", check=check)


def once_up(exporter, count=1):
    return eventually(exporter.scrape, lambda now: now.values("gpufacts_gpu_up") == [1] * count)


@pytest.mark.parametrize("choice", [[], ["-i", UUID]])
def test_it_serves_a_broken_driver_and_finds_its_gpus_later(gpufacts, tmp_path, choice):
    path, alarms = tmp_path / "history.db", tmp_path / "alarms"
    host = gpufacts.host("driver-mismatch", "[after repair]\nnvmlInit_v2 = normal")
    with serving(host, "--history", str(path), "--on-event", f"cat >>{alarms}", "--dcgm", *choice) as exporter:
        code, text = exporter.get("/health")
        assert (code, "the loaded kernel module is 570.133.20" in text) == (503, True)
        assert (status_of(exporter, "driver"), exporter.scrape().values("gpufacts_gpu_up")) == ([2], [])
        wait_for_event(path, "subject = 'driver' AND severity = 'fail'")
        assert gpufacts("check", "--from", path, code=1).line("FAIL", "driver")
        assert "570.133.20" in gpufacts("--from", path, code=255).err
        alarm = json.loads(eventually(lambda: alarms.exists() and alarms.read_text()))
        assert (alarm["subject"], "reboot" in alarm["advice"]) == ("driver", True)

        host.cue("repair")
        metrics = once_up(exporter)
        assert metrics.values("gpufacts_gpu_info", uuid=UUID, driver_version="580.178.04") == [1]
        assert metrics.values("gpufacts_health_status", check="driver") == [0]
        assert exporter.get("/health")[0] == 200
        wait_for_event(path, "subject = 'driver' AND severity = 'info'")
        eventually(lambda: rows(path, "SELECT * FROM facts WHERE field = 'power.max_limit' AND value > 0"))
    assert rows(path, "SELECT * FROM events WHERE id = 'gpu_lost'") == []
    assert [sum(words in line for line in exporter.log) for words in ["570.133.20", "works again"]] == [1, 1]


@pytest.mark.parametrize("scenario", ["driver-not-loaded", "no-driver", "nvml-stub"])
def test_each_kind_of_broken_driver_is_served(gpufacts, scenario):
    host = gpufacts.host(scenario)
    if host.installed_libraries_that_it_lacks():
        pytest.skip("a driver is installed")
    with serving(host) as exporter:
        assert (exporter.get("/health")[0], status_of(exporter, "driver")) == (503, [2])


def test_it_finds_a_driver_that_is_installed_later(gpufacts, tmp_path):
    host = gpufacts.host()
    folder, installed = tmp_path / "libraries", host.environment["LD_LIBRARY_PATH"].split(":")[0]
    folder.mkdir()
    host.environment["LD_LIBRARY_PATH"], host.libraries = str(folder), []
    if host.installed_libraries_that_it_lacks():
        pytest.skip("a driver is installed")
    with serving(host) as exporter:
        assert status_of(exporter, "driver") == [2]
        (folder / "libnvidia-ml.so.1").symlink_to(f"{installed}/libnvidia-ml.so.1")
        once_up(exporter)


def test_it_outwaits_a_driver_that_hangs_as_it_starts(gpufacts):
    host = gpufacts.host(plus="nvmlInit_v2 = hang\n[after repair]\nnvmlInit_v2 = normal")
    with serving(host, "--timeout", "0.5") as exporter:
        assert "did not answer" in exporter.get("/health")[1]
        host.cue("repair")
        once_up(exporter)


def test_a_driver_that_breaks_later_fails_its_check_too(gpufacts):
    host = gpufacts.host(plus="[after fault]\nnvml* = error 18\n[after repair]\nnvml* = normal")
    with serving(host) as exporter:
        once_up(exporter)
        host.cue("fault")
        eventually(lambda: status_of(exporter, "driver") == [2])
        host.cue("repair")
        assert 2 not in once_up(exporter).values("gpufacts_health_status", check="driver")


def test_a_chosen_gpu_that_is_lost_is_served_but_a_wrong_id_is_refused(gpufacts):
    host = gpufacts.host(plus="[gpu 0]\nnvmlDevice* = error 15\n[gpu 0 after repair]\nnvmlDevice* = normal")
    with serving(host, "-i", UUID) as exporter:
        assert "A chosen GPU is missing" in exporter.get("/health")[1]
        host.cue("repair")
        once_up(exporter)
    assert "no GPU has the id" in gpufacts("serve", "--listen", "127.0.0.1:0", "-i", "3", code=6).err


@pytest.mark.parametrize("slow", ["nvmlDeviceGetTemperature*", "nvmlDevice*"])
def test_a_slow_start_is_no_lost_gpu(gpufacts, tmp_path, slow):
    path = tmp_path / "history.db"
    host = gpufacts.host(plus=f"gpus = 2\n[gpu 1]\n{slow} = hang\n[gpu 1 after ready]\n{slow} = normal")
    with serving(host, "--history", str(path), "--dcgm", "--owners", *LONG) as exporter:
        once_up(exporter)
        # By then a sampler counts as hung.
        eventually(lambda: recorded_seconds(path) > 4)
        starting = exporter.scrape()
        assert starting.names(gpu="1") == {"gpufacts_gpu_info"}
        assert set(starting.values("gpufacts_health_status")) == {0}
        assert "faulty" not in gpufacts("--from", path).out
        checks = gpufacts("check", "--from", path, "--json").json["checks"]
        assert [one["result"] for one in checks if one["id"] == "response"] == ["pass", "skip"]
        assert exporter.get("/health") == (200, "Starting: 1 of 2 GPUs answer\n")
        host.cue("ready")
        once_up(exporter, 2)
    assert rows(path, "SELECT * FROM events WHERE id != 'not_recorded'") == []
    assert exporter.log == []


def test_a_gpu_that_hangs_from_the_start_is_lost_after_the_timeout(gpufacts, tmp_path):
    path = tmp_path / "history.db"
    with serving(gpufacts.host("gpu-hung"), "--history", str(path), "--timeout", "2") as exporter:
        metrics = eventually(exporter.scrape, lambda now: now.values("gpufacts_gpu_up") == [1, 0, 1, 1])
        assert metrics.values("gpufacts_health_status", gpu="1", check="response") == [2]
        wait_for_event(path, "id = 'gpu_lost' AND gpu = 1")


def record(gpufacts, path, plus, condition):
    with serving(gpufacts.host(plus=plus), "--history", str(path)):
        wait_for_event(path, condition)


def after_a_restart(gpufacts, path, plus, *words, count=1):
    with serving(gpufacts.host(plus=plus), "--history", str(path), "--dcgm", *words) as exporter:
        return once_up(exporter, count)


def failures_in(metrics):
    checks = [(its, value) for name, its, value in metrics.series if name == "gpufacts_health_status"]
    return {(its["check"], its.get("gpu")) for its, value in checks if value == 2}


def test_an_xid_stays_until_the_next_boot_or_since(gpufacts, tmp_path):
    path = tmp_path / "history.db"
    record(gpufacts, path, boot("first") + xids_again_and_again(79), "id = 'xid'")
    # With the boot's id, a clock that has stepped makes no difference.
    again = after_a_restart(gpufacts, path, boot("first", uptime=0))
    assert (failures_in(again), again.values("DCGM_FI_DEV_XID_ERRORS")) == ({("xid", "0")}, [79])
    assert failures_in(after_a_restart(gpufacts, path, boot("first"), "--since", "0s")) == set()
    assert failures_in(after_a_restart(gpufacts, path, boot("first"), "--since", "1h")) == {("xid", "0")}
    assert failures_in(after_a_restart(gpufacts, path, boot("second"))) == set()


def test_a_failure_follows_its_gpu_and_stays_when_the_driver_no_longer_lists_it(gpufacts, tmp_path):
    path = tmp_path / "history.db"
    host = gpufacts.host(
        plus=f"{boot('first')}gpus = 2\n[gpu 1]\n{xids_again_and_again(79)}\n[gpu 1 after fall]\nnvmlDevice* = error 15"
    )
    with serving(host, "--history", str(path)):
        wait_for_event(path, "id = 'xid'")
        host.cue("fall")
        wait_for_event(path, "id = 'gpu_lost' AND severity = 'fail'")
    assert failures_in(after_a_restart(gpufacts, path, boot("first"))) == {("xid.other", None), ("gpu_count", None)}
    assert failures_in(after_a_restart(gpufacts, path, boot("first"), "-i", "0")) == set()
    moved = boot("first") + "uuid = " + UUID.replace("-0000-", "-0001-")
    assert failures_in(after_a_restart(gpufacts, path, moved)) == {("xid", "0")}


@pytest.mark.parametrize(("uptime", "failures"), [(100_000, {("xid", "0")}), (10, set())])
def test_in_a_history_of_version_1_the_time_tells_the_boot(gpufacts, tmp_path, uptime, failures):
    xid = f"({time.time() - 3600}, 'xid', 0, '79', '{UUID}', 'fail', 'Xid 79')"
    columns = "(time, id, gpu, subject, uuid, severity, message)"
    path = changed(tmp_path, "DELETE FROM events", f"INSERT INTO events {columns} VALUES {xid}", sample=SAMPLE)
    assert failures_in(after_a_restart(gpufacts, path, boot("first", uptime))) == failures


def test_a_history_that_is_locked_at_the_start_is_read_later(gpufacts, tmp_path):
    path = tmp_path / "history.db"
    record(gpufacts, path, boot("first") + xids_again_and_again(79), "id = 'xid'")
    with closing(sqlite3.connect(path, isolation_level=None)) as other:
        other.execute("BEGIN EXCLUSIVE")
        with serving(gpufacts.host(plus=boot("first")), "--history", str(path)) as exporter:
            other.close()
            eventually(lambda: status_of(exporter, "xid") == [2])
