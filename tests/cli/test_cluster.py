"""Many hosts: a row for each, and their histories as one."""

import csv
import io
import shutil
import stat

import pytest

from harness.history import SAMPLE, UNITS_HISTORY, UTC, changed, recordings, rows
from harness.host import BINARY
from harness.tmux import terminal_running


@pytest.fixture
def four_hosts(cluster, gpufacts):
    for name, scenario in {"n1": "nvswitch", "n2": "nvswitch", "n3": "shared"}.items():
        cluster.add(name, gpufacts.host(scenario, "" if name == "n3" else "[gpu 0-7]\nthrottle = 0").environment)
    cluster.add_closed_port("n4")
    return cluster


def history_of(folder, host, *statements):
    """The sample as another machine's, on which all use is of job 7."""
    (folder / host).mkdir(exist_ok=True)
    return changed(
        folder / host,
        f"UPDATE fact_values SET value = '{host}' WHERE fact = (SELECT id FROM fact_keys WHERE field = 'host.name')",
        "UPDATE OR IGNORE holders SET job = '7' WHERE NOT is_nobody",
        *statements,
    )


def test_status_has_a_row_for_each_host_where_the_gpus_do_not_fit(four_hosts, gpufacts):
    status = four_hosts.run("--hosts", "n[1-4]", code=255)
    assert [line.split()[0] for line in status.lines[:5]] == ["Host", "n3", "n4", "n1", "n2"]
    assert status.line("n3 ####oX..", "GiB", "root", "GPU 5: uncorrected ECC errors", "GPU 2: throttled: thermal cap")
    assert status.line("24 GPUs on 3 hosts", "1 held (o)", "1 faulty (X)")
    assert status.lines[-1] == "Problems on n3, n4"
    tall = gpufacts("--hosts", "n[1-4]", env=four_hosts.path | {"LINES": "29"}, code=255)
    assert tall.line("n3 5 H100", "faulty")


def test_top_lists_hosts_and_a_key_opens_one(four_hosts):
    with terminal_running([str(BINARY), "top", "--hosts", "n[1-4]"], four_hosts.path | {"LANG": "C.UTF-8"}) as terminal:
        terminal.shows(">n3 ", "####oX..", "Enter open", "12 busy (#)")
        terminal.press("Enter")
        terminal.shows("n3 GPU 5 is faulty", "Esc hosts", without="n1")
        terminal.press("Escape")
        terminal.shows(">n3 ", "n1")
        terminal.press("/", "n2", "Enter", "Enter")
        terminal.shows("n2 GPU 0: ", without="n3")
        terminal.press("Escape")
        terminal.shows(">n2 ")
        terminal.resize(200, 50)
        terminal.shows("j/k GPU", without="Enter open")


def test_diff_says_a_difference_once(cluster, gpufacts):
    for name in ["a", "b"]:
        cluster.add(name, gpufacts.host("nvswitch").environment)
    cluster.add("c", gpufacts.host("nvswitch", "[gpu 0-7]\nnvmlDeviceGetP2PStatus = 5").environment)
    diff = cluster.run("diff", "--hosts", "a,b,c", code=1)
    assert diff.line("Each pair of GPUs 0-7")
    assert len(diff.lines) < 10
    assert len(cluster.run("diff", "--hosts", "a,b,c", "--json", code=1).json["groups"][1]["differences"]) >= 28


def test_a_job_on_several_hosts_is_one_row(cluster, gpufacts, tmp_path):
    paths = [history_of(tmp_path, host) for host in ["a", "b"]]
    for host in ["a", "b"]:
        cluster.add(host, gpufacts.host().environment, first=f"cd {tmp_path / host}")
    alone = gpufacts("usage", "--by", "job", "--json", "--from", paths[0]).json
    from_files = gpufacts("usage", "--by", "job", "--json", "--from", *paths).json
    from_hosts = cluster.run("usage", "--by", "job", "--json", "--hosts", "a,b", "--from", "changed.db").json
    for both in [from_files, from_hosts]:
        assert both["gpu_seconds"] == 2 * alone["gpu_seconds"]
        job, own = both["rows"][0], alone["rows"][0]
        assert (job["job"], job["hosts"], job["gpu_count"]) == ("7", ["a", "b"], 2 * own["gpu_count"])
        for key, factor in {"gpu_seconds": 2, "energy": 2, "memory.peak": 1}.items():
            assert job[key] == pytest.approx(factor * own[key])
        assert [job[key] for key in ["user", "start", "end"]] == [own[key] for key in ["user", "start", "end"]]
    by_gpu = gpufacts("usage", "--by", "gpu", "--format", "csv", "--from", *paths).out
    assert {("0", "a"), ("0", "b")} <= {(row["gpu"], row["host"]) for row in csv.DictReader(io.StringIO(by_gpu))}


def test_a_copy_of_a_history_counts_once(gpufacts, tmp_path):
    copy = shutil.copy(SAMPLE, tmp_path / "copy.db")
    for command in ["usage", "history"]:
        twice = gpufacts(command, "--json", "--from", SAMPLE, copy)
        assert twice.json == gpufacts(command, "--json", "--from", SAMPLE).json
        assert "is left out" in twice.err


def test_a_file_that_fills_anothers_gap_counts(gpufacts, tmp_path):
    _, (start, stop), _ = recordings(SAMPLE)
    within = f"time BETWEEN {start - start % 3600} AND {stop}"
    paths = []
    for name, kept in {"main": "NOT", "spare": ""}.items():
        (tmp_path / name).mkdir()
        removals = [f"DELETE FROM usage WHERE NOT {kept} {within}", f"DELETE FROM events WHERE NOT {kept} {within}"]
        paths.append(changed(tmp_path / name, f"DELETE FROM recordings WHERE NOT {kept} start = {start}", *removals))
    assert gpufacts("history", "--from", *paths).line("FAIL", "Xid 79")
    parts, whole = (gpufacts("usage", "--format", "csv", "--from", *files).out for files in [paths, [SAMPLE]])
    assert parts == whole


def test_machines_of_one_name_stay_apart(gpufacts, tmp_path):
    other = changed(tmp_path, "UPDATE fact_values SET value = value || 'f' WHERE value LIKE 'GPU-%'")
    assert len(gpufacts("usage", "--json", "--from", SAMPLE, other).json["hosts"]) == 2


def test_histories_of_hosts_are_one_post_mortem(cluster, gpufacts, tmp_path):
    paths = [history_of(tmp_path, "a"), history_of(tmp_path, "b", "DELETE FROM events WHERE severity = 'fail'")]
    for host in ["a", "b"]:
        machine = gpufacts.host()
        (machine.root / UNITS_HISTORY).parent.mkdir(parents=True)
        shutil.copy(tmp_path / host / "changed.db", machine.root / UNITS_HISTORY)
        cluster.add(host, machine.environment)
    cluster.add("bare", gpufacts.host().environment)
    from_files = gpufacts("history", "--from", *paths, env=UTC)
    assert from_files.line("FAIL", "a GPU 1", "Xid 79")
    from_hosts = cluster.run("history", "--hosts", "a,b,bare", "--report", "night.html", code=255)
    assert from_hosts.lines[from_hosts.lines.index("") :] == from_files.lines[1:]
    assert from_hosts.line("bare could not be read")
    assert "bare: " in from_hosts.err
    assert "--from FILE" in from_hosts.err
    assert stat.S_IMODE((tmp_path / "night.html").stat().st_mode) == 0o600
    events = cluster.run("history", "--hosts", "a,b", "--json").json["events"]
    assert len(events) == sum(rows(path, "SELECT count(*) FROM events")[0][0] for path in paths)
    for command in [["history"], ["history", "--json"], ["usage", "--by", "job", "--json"]]:
        hidden = cluster.run(*command, "--hosts", "a,b", "--redact").out
        assert not [word for word in ['"a"', "a GPU 1", "root", "train.py", '"7"'] if word in hidden]
