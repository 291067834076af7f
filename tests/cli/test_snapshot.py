import json
import re

import pytest

from harness.host import scenario_names
from harness.runner import DATA

VIEWS = [[], ["info"], ["fetch"], ["topo"]]
each_view = pytest.mark.parametrize("view", VIEWS, ids=lambda view: "".join(view) or "status")


def test_values_are_flat_and_in_base_units(gpufacts):
    snapshot = gpufacts("snapshot")
    assert (snapshot.json["format"], snapshot.json["version"]) == ("gpufacts.snapshot", 1)
    expected = {
        "memory.total": 85520809984,
        "memory.reserved": 503316480,
        "power.draw": 91.471,
        "clocks.max.sm": 1_980_000_000,
        "cuda.clock_rate": 1_980_000_000,
        "temperature.gpu": 40,
        "ecc.errors.corrected.aggregate.sram": 2,
        "peak.bandwidth": 2 * 2619e6 * 5120 / 8,
        "fan.speed": None,
    }
    assert {key: snapshot.gpu[key] for key in expected} == expected
    assert snapshot.gpu["unavailable"]["fan.speed"] == "not supported"


def test_holds_every_field_of_the_table(gpufacts):
    fields = gpufacts("fields", "--json").json["fields"]
    names = {field["name"] for field in fields if field["scope"] == "gpu"}
    rates = {name for name in names if name.startswith("activity.") or name.endswith((".rx", ".tx"))}
    assert set(gpufacts("snapshot").gpu) - {"processes", "mig", "unavailable"} == names - rates
    assert names <= {line.partition(" ")[0] for line in gpufacts("fields").lines}


def test_knows_nvidia_smis_names(gpufacts):
    fields = gpufacts("fields", "--json").json["fields"]
    ours = {name for field in fields for name in [field["name"], *field["aliases"]]}
    rows = (DATA / "h100-query-fields.tsv").read_text().splitlines()[1:]
    assert {row.split("\t")[0] for row in rows} - ours == set()


@pytest.mark.parametrize("scenario", sorted(set(scenario_names()) - {"gpu-hung"}))
def test_any_machine_survives_a_file_and_shows_in_every_view(gpufacts, scenario):
    live = gpufacts("snapshot", on=scenario, code=None)
    for record in [live.json["system"], *live.gpus, *live.json["pairs"]]:
        assert {key for key, value in record.items() if value is None} == set(record["unavailable"])
    again = gpufacts("snapshot", "--from", "-", stdin=live.out, code=live.code)
    assert again.out == live.out
    assert again.calls() == []
    for view in VIEWS:
        shown = gpufacts(*view, "--from", "-", stdin=live.out, code=live.code)
        assert shown.out.startswith("Recording")
        assert shown.width <= 80 or (view == ["topo"] and len(live.gpus) == 8)


@each_view
def test_a_view_of_a_file_is_the_live_view(gpufacts, tmp_path, view):
    assert gpufacts("snapshot", "-o", "saved.json", on="nvswitch").out == ""

    def steady(result):
        return [re.sub(r" \d\d:\d\d:\d\d$", "", line) for line in result.lines if not line.startswith("Time ")]

    live = steady(gpufacts(*view, on="nvswitch"))
    recorded = steady(gpufacts(*view, "--from", tmp_path / "saved.json"))
    assert recorded[-len(live) :] == live


@each_view
def test_json_of_a_view_is_a_snapshot(gpufacts, view):
    document = gpufacts(*view, "--json", on="mixed")
    assert [gpu["index"] for gpu in document.gpus] == [0, 1]
    assert gpufacts(*view, "--from", "-", stdin=document.out).line("Recording")


@each_view
def test_the_demo_is_labelled_and_touches_no_driver(gpufacts, view):
    demo = gpufacts(*view, "--demo", on="rtx4090")
    assert demo.line("Recording", "H100")
    assert demo.calls() == []
    assert gpufacts(*view, "--demo", "--json").json["recording"]


@each_view
def test_version_1_stays_readable(gpufacts, view):
    assert gpufacts(*view, "--from", DATA / "snapshot-v1.json").line("NV18" if view == ["topo"] else "H100")


def test_what_a_file_lacks_has_that_reason(gpufacts):
    gpu = gpufacts("snapshot", "--from", DATA / "snapshot-v1.json").gpus[0]
    assert (gpu["memory.total"], gpu["unavailable"]["uuid"]) == (85520809984, "not in this file")


@pytest.mark.parametrize(
    ("path", "cause"),
    [("absent.json", "No such file"), (".", "directory"), ("/dev/null", "empty"), ("/dev/zero", "64 MiB")],
)
def test_a_bad_file_exits_2(gpufacts, path, cause):
    refusal = gpufacts("--from", path, code=2)
    assert path in refusal.err
    assert cause in refusal.err
    assert refusal.out == ""


def test_a_wrong_value_is_named(gpufacts):
    document = {"format": "gpufacts.snapshot", "version": 1, "gpus": [{"index": 0, "power.draw": "high"}]}
    assert "gpus[0].power.draw" in gpufacts("--from", "-", stdin=json.dumps(document), code=2).err


def test_a_bad_destination_is_refused_before_the_driver_starts(gpufacts):
    refusal = gpufacts("snapshot", "-o", "absent/saved.json", code=2)
    assert "absent/saved.json" in refusal.err
    assert refusal.calls() == []


def test_a_failed_run_leaves_the_old_file(gpufacts, tmp_path):
    (tmp_path / "saved.json").write_text("old")
    gpufacts("snapshot", "-o", "saved.json", "-i", "7", code=6)
    assert (tmp_path / "saved.json").read_text() == "old"
    assert [path.name for path in tmp_path.iterdir() if path.is_file()] == ["saved.json"]
