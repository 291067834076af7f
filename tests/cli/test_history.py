"""Reading a history: its events, any view of a moment, usage, and files that must be refused."""

import csv
import json
import re

import pytest

from harness.history import LOST, OUT_OF_MEMORY, SAMPLE, SAMPLE_2, UTC, changed, rows
from harness.host import ROOT
from harness.runner import DATA


@pytest.fixture
def ask(gpufacts):
    """Without a driver, so that nothing can come from one."""
    return lambda *words, file=SAMPLE, **options: gpufacts(*words, "--from", file, on="no-driver", env=UTC, **options)


def test_events_are_chosen_by_time_and_gpu(ask):
    events = ask("history", "--json", "-i", "1", "--since", "2026-03-02 03:12", "--until", "2026-03-02 03:13").json[
        "events"
    ]
    # The first began before that time, and lasted into it.
    assert [one["id"] for one in events] == ["throttling", "xid", "check", "gpu_lost", "gpu_back", "not_recorded"]
    xid, gap = events[1], events[-1]
    assert (xid["subject"], xid["pid"], xid["user"], xid["severity"]) == ("79", 2001, "root", "fail")
    assert (gap["gpu"], gap["seconds"], gap["message"]) == (None, 473, "Nothing was recorded: serve was stopped")
    page = ask("history", "-v", "-i", "6", terminal=60)
    assert page.line("03:12:01", "GPU 6", "memory_full")
    assert page.width <= 60
    assert ask("history", terminal=60).width <= 60


def test_events_of_version_1_come_back_word_for_word(ask):
    for file in [SAMPLE, OUT_OF_MEMORY]:
        shown = [(one["message"], one["command"]) for one in ask("history", "--json", file=file).json["events"]]
        assert sorted(shown, key=str) == sorted(rows(file, "SELECT message, command FROM events"), key=str)


def test_a_check_of_version_1_shows_its_evidence_alone(ask):
    assert ask("check", "--json", "--at", LOST, code=1).line('"Xid 79 (fell off the bus) 1 time (recorded')


def test_the_sample_of_version_2_opens_whole(ask):
    events = ask("history", "--json", file=SAMPLE_2).json["events"]
    assert len(events) == len(rows(SAMPLE_2, "SELECT * FROM events"))
    assert [one["count"] for one in events if one["id"] == "xid"] == [1]
    assert ask("history", "--redact", file=SAMPLE_2).line("Process 5100 ended after", "the memory was full")
    assert ask("check", "--json", "--at", LOST, file=SAMPLE_2, code=1).line(
        '"Xid 79 (fell off the bus) 1 time (recorded'
    )
    usage = ask("usage", "--json", file=SAMPLE_2).json
    assert (usage["skipped_seconds"], usage["gpu_seconds"] < 8 * 60) == (3600, True)


def test_every_view_shows_the_moment(ask):
    status = ask("--at", LOST, code=15)
    assert status.text.startswith(f"Recording from {SAMPLE} at {LOST}")
    assert status.line("5100", "python train.py")
    query = ["--query-gpu=memory.used,power.draw,vbios_version,cuda.warp_size", "--format=csv,noheader", "-i", "6"]
    assert ask(*query, "--at", LOST).out.startswith("80896 MiB, 91.47 W, 96.00.")
    assert ask(*query).out.startswith("0 MiB")
    assert ask("info", "-i", "0").line("Serial")
    assert ask("topo").line("GPU0", "NV18")
    assert ask("fetch").line("H100")
    assert ask("snapshot", "--redact").gpus[4]["processes"][0]["user"].startswith("redacted")
    assert ask("diff", SAMPLE, "--at", LOST, code=1).line("GPU 1", "state", "lost")


def test_beyond_the_seconds_it_shows_a_minute_and_says_so(ask):
    result = ask("--json", "--at", "2026-02-27 22:01:02")
    assert result.json["recording"] == "the means of the minute from 2026-02-27T22:01:00Z"
    assert [[one["pid"] for one in instance["processes"]] for instance in result.gpu["mig"]] == [[3100], [3200], []]
    assert result.gpu["unavailable"]["utilization.gpu"] == "not supported: MIG is on"


def test_check_has_the_xid_only_from_its_time_on(ask):
    def failures(*words):
        checks = ask("check", "--json", *words, code=1).json["checks"]
        return {(one["gpu"], one["id"]) for one in checks if one["result"] == "fail"}

    ecc, later = {(5, "ecc.errors")}, "2026-03-02 03:12:05"
    assert failures("--at", "2026-03-02 03:11:57") == ecc
    assert failures("--at", LOST) == ecc | {(1, "xid"), (1, "response")}
    assert failures("--at", later) == ecc | {(1, "xid")}
    assert (
        failures("--at", later, "--since", "2026-03-02 03:12:04") == failures("--at", later, "--ignore", "xid") == ecc
    )


@pytest.mark.parametrize("by", ["user", "job", "pod", "gpu"])
def test_usage_adds_up_in_every_format(ask, by):
    words = ["usage", "--by", by, "--since", "2026-03-02 03:11:55", "--until", "2026-03-02 03:12:15"]
    usage = ask(*words, "--json").json
    # Two seconds of the lost GPU, and eight after serve stopped.
    assert (usage["gpu_seconds"], usage["not_recorded_seconds"]) == (8 * 20, 2 + 8 * 8)
    assert sum(row["gpu_seconds"] for row in usage["rows"]) == 8 * 20 - 66
    assert [row[by] for row in usage["rows"]].count(None) == 1
    assert by != "gpu" or [row[by] for row in usage["rows"]] == [*range(8), None]
    table = list(csv.DictReader(ask(*words, "--format", "csv").out.splitlines()))
    assert sum(float(row["gpu_hours"]) for row in table) == pytest.approx(160 / 3600, abs=1e-5)
    assert ask(*words).line("Total 0.0444")


def test_usage_finds_the_idle_holder(ask):
    users = {row["user"]: row for row in ask("usage", "--json", "--since", "2026-03-01").json["rows"]}
    notebook = users["daemon"]
    assert (notebook["gpu_seconds"], notebook["idle_seconds"], notebook["memory.peak"]) == (16, 16, 31117541376)
    assert notebook["energy"] == pytest.approx(16 * 91.471)
    assert users["root"]["idle_seconds"] == 0


def test_a_real_run_that_ran_out_of_memory_is_found_again(ask, tmp_path):
    events = ask("history", "--json", "--report", "page.html", file=OUT_OF_MEMORY).json["events"]
    assert [one["id"] for one in events] == ["process_start", "memory_full", "process_end"]
    assert "the memory was full at its end" in events[-1]["message"]
    lines = ask("top", "--json", "--at", events[0]["time"], file=OUT_OF_MEMORY).out.splitlines()
    used = [json.loads(line)["gpus"][0]["memory.used"] / 2**30 for line in lines]
    assert (used[0] < 5, max(used) > 77, used[-1]) == (True, True, 0)
    page = (tmp_path / "page.html").read_text()
    assert page.count("<h2>Around") == 1
    assert len(set(re.findall(r"V(-[\d.]+)", re.search(r'data-name="used" d="(.*?)"', page)[1]))) > 5


def test_outside_text_stays_text(ask, tmp_path):
    nasty = "'=<script>' || char(27) || '[2J'"
    path = changed(
        tmp_path, f"UPDATE events SET message = {nasty}", f"UPDATE holders SET user = {nasty} WHERE user = 'bin'"
    )
    outputs = [ask("history", "--report", "page.html", file=path).out, ask("usage", file=path).out]
    assert all("=<script>" in text and "\x1b" not in text for text in outputs)
    assert "\n'=<script>" in ask("usage", "--format", "csv", file=path).out
    assert "<script>" not in (tmp_path / "page.html").read_text()


@pytest.mark.parametrize(
    ("words", "file", "message"),
    [
        (["--at", "2026-03-02 03:15"], SAMPLE, "recorded times are 2026-03-02 03:12:06 and 2026-03-02 03:20:00"),
        (["check", "--at", "2026-01-01"], SAMPLE, "it covers 2026-02-27 22:00:57 to 2026-03-02 03:20:03"),
        (["--at", "7"], SAMPLE, '--at "7" is ambiguous'),
        (["--at", "2h"], DATA / "snapshot-v1.json", "it is not a history"),
        (["usage"], DATA / "snapshot-v1.json", "it is not a history"),
        (["history"], "nowhere.db", "No such file"),
        (["usage", "--since", "1h", "--until", "2h"], SAMPLE, "--since must be before --until"),
        (["history", "--at", "2h"], SAMPLE, "--at needs --report"),
    ],
)
def test_what_cannot_be_shown_is_an_error_with_its_cause(ask, words, file, message):
    assert message in ask(*words, file=file, code=2).err


@pytest.mark.parametrize(
    ("statement", "message"),
    [("PRAGMA user_version = 3", "upgrade gpufacts"), ("PRAGMA application_id = 7", "another program's SQLite")],
)
def test_a_file_that_is_newer_or_not_ours_is_refused_untouched(gpufacts, ask, tmp_path, statement, message):
    path = changed(tmp_path, "PRAGMA journal_mode = WAL", statement)
    before = (path.read_bytes(), path.stat().st_mtime_ns, path.stat().st_mode)
    assert message in gpufacts("serve", "--listen", "127.0.0.1:0", "--history", path, code=2).err
    for command in [[], ["history"], ["usage"], ["check"], ["top", "--json"]]:
        assert message in ask(*command, file=path, code=2).err
    assert (path.read_bytes(), path.stat().st_mtime_ns, path.stat().st_mode) == before
    assert list(tmp_path.glob("changed.db?*")) == []


def test_no_output_replaces_a_history(ask, tmp_path):
    path = changed(tmp_path)
    for words in [["snapshot", "-o"], ["check", "--report"], ["history", "--report"], ["-L", "-f"]]:
        assert "it is a history" in ask(*words, path, code=2).err
    assert path.read_bytes() == SAMPLE.read_bytes()


def test_a_damaged_file_is_named_as_such(gpufacts, ask, tmp_path):
    assert "tables were changed" in ask(file=changed(tmp_path, "DROP TABLE reasons"), code=2).err
    (tmp_path / "short.db").write_bytes(SAMPLE.read_bytes()[:100_000])
    assert "cut short" in ask("usage", file="short.db", code=2).err
    assert "give its path" in gpufacts("--from", "-", stdin=SAMPLE.read_bytes(), code=2).err


def test_the_manual_names_every_column_and_its_queries_run():
    manual = (ROOT / "docs/history-format.md").read_text()
    for query in re.search(r"```sql\n(.*?);\n```", manual, re.DOTALL)[1].split(";"):
        assert rows(SAMPLE, query)
        assert rows(SAMPLE_2, query)
    columns = rows(
        SAMPLE_2, "SELECT c.name FROM sqlite_master t, pragma_table_info(t.name) c WHERE t.name NOT LIKE 'fact%'"
    )
    assert {name for (name,) in columns if f"`{name.removesuffix('.max')}`" not in manual} == set()


def test_history_opens_with_what_went_wrong(gpufacts):
    summary = gpufacts("history", "--from", SAMPLE, env=UTC)
    assert "failure" in summary.lines[0]
    assert summary.lines[2].startswith("FAIL")
    assert "process_start" not in summary.out
    assert summary.line("Routine:", "process starts")
    assert gpufacts("history", "--from", SAMPLE, "-v").line("process_start")
    assert "No event is of that" in gpufacts("history", "--from", SAMPLE, "--job", "404").err
