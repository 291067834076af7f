"""Machines other than our H100: scenarios with their real answers, and the captures that those came from."""

import re

import pytest

from harness.captures import CAPTURES, Capture

SCENARIOS = {
    "linux-h100-mig-590.48.01": "real-h100-mig-590",
    "linux-h200-590.48.01": "real-h200-590",
    "linux-rtx-2080-super-610.57.04": "real-rtx2080-super-610",
    "linux-rtx-4080-super-595.71.05": "real-rtx4080-super-595",
}
# The text and the query were taken a moment apart.
MOVING = "timestamp|power.draw|temperature|clocks.current|.*reasons(_counters|.active|.gpu_idle)|fan|encoder.stats"
ONLY_IN_THE_QUERY = (
    "inforom.checksum|clocks_event_reasons.supported|power.management|gsp|platform|remapped_rows.histogram|.*sram\\."
)


def cells(lines):
    header, row = lines
    return dict(zip(header.split(", "), row.split(", "), strict=True))


def is_missing(cell):
    return cell.strip("[]") == "N/A"


@pytest.mark.parametrize("name", CAPTURES)
@pytest.mark.parametrize("phase", ["idle", "load"])
def test_a_captures_text_agrees_with_its_query(gpufacts, name, phase):
    capture = Capture(name)
    text = capture.output(f"{phase} :: query (-q)")
    argument, answer = capture.query(phase)
    theirs, ours = cells(answer), cells(gpufacts("--from", "-", argument, stdin=text).out.splitlines())
    assert list(ours) == list(theirs)
    for header, cell in theirs.items():
        if is_missing(cell) or re.match(MOVING, header):
            assert is_missing(ours[header]) == is_missing(cell), header
        elif not (is_missing(ours[header]) and re.match(ONLY_IN_THE_QUERY, header)):
            assert ours[header] == cell, header
    assert float(ours["power.draw [W]"][:-2]) == pytest.approx(float(theirs["power.draw [W]"][:-2]), rel=0.02)

    argument, answer = capture.query(phase, "compute-apps")
    apps = gpufacts("--from", "-", argument, stdin=text).out.splitlines()
    assert sorted(row.split(", ")[5] for row in apps) == sorted(row.split(", ")[5] for row in answer)
    assert "implausible" not in gpufacts("snapshot", "--from", "-", stdin=text).out


@pytest.mark.parametrize("name", SCENARIOS)
def test_a_scenario_answers_as_its_machine_did(gpufacts, name):
    argument, answer = Capture(name).query("load")
    theirs, ours = cells(answer), cells(gpufacts(argument, on=SCENARIOS[name]).out.splitlines())
    assert list(ours) == list(theirs)
    # Identifiers are masked there. The stand-in has one curve of power, and no slot.
    ignored = "timestamp|serial|uuid|power.draw.instant|pcie.link.gen.hostmax"
    different = {
        key: (cell, ours[key]) for key, cell in theirs.items() if cell != ours[key] and not re.match(ignored, key)
    }
    assert different == {}


@pytest.mark.parametrize(
    ("scenario", "row"),
    [
        ("real-h100-mig-590", "590.48.01, GH100, HBM3, [N/A], 100.00 %, 433.78 W"),
        ("real-h200-590", "590.48.01, GH100, HBM3e, 100 %, 100.00 %, 627.40 W"),
        ("real-rtx2080-super-610", "610.57.04, TU104, GDDR6, 8 %, [N/A], [N/A]"),
        ("real-rtx4080-super-595", "595.71.05, AD103, GDDR6X, 7 %, [N/A], 84.24 W"),
    ],
)
def test_each_is_known_and_sound(gpufacts, scenario, row):
    query = "--query-gpu=kmd_version,chip,memory.type,utilization.gpu,edpp_multiplier,power.draw.average"
    header = "kmd_version, chip, memory.type, utilization.gpu [%], edpp_multiplier [%], power.draw.average [W]"
    assert gpufacts(query, on=scenario).lines == [header, row]
    checks = gpufacts("check", "--json", on=scenario).json["checks"]
    assert [check["id"] for check in checks if check["result"] in {"warn", "fail"}] == []
    assert gpufacts("--json", on=scenario).gpu["availability"] != "free"


NEWER_FIELDS = {
    "gpu.base.current": ("field(190 3) = u32 900000", "gpu.base.current [W]", "900.00 W"),
    "bbx.time_run": ("nvmlDeviceGetBBXTimeData_v1 = 86400", "bbx.time_run [seconds]", "86400 seconds"),
    "power_smoothing.enabled": ("field(251) = u32 1", "power_smoothing.enabled", "Yes"),
    "power_smoothing.tmp_ceil": ("field(254) = u32 1200", "power_smoothing.tmp_ceil [W]", "1200.00 W"),
    "power_smoothing.curr_profile.ramp_up_rate": ("field(261) = u32 20500", "ramp_up_rate [W/s]", "20.50 W/s"),
    "power_smoothing.admin_override.ramp_down_hysteresis": ("field(268) = u32 750", "hysteresis [ms]", "750 ms"),
    "power_smoothing.admin_override.ramp_up_rate": ("field(266) = u32 4294967295", "ramp_up_rate [W/s]", "[N/A]"),
    "power_smoothing.admin_override.primary_floor_act_offset": ("field(288) = u32 40", "offset [W]", "40.00 W"),
}


def test_newer_fields_are_read_where_the_driver_offers_them(gpufacts):
    plus, headers, values = zip(*NEWER_FIELDS.values(), strict=True)
    run = gpufacts("--query-gpu=" + ",".join(NEWER_FIELDS), on="real-rtx2080-super-610", plus="\n".join(plus))
    answer = cells(run.lines)
    assert tuple(answer.values()) == values
    assert all(map(str.endswith, answer, headers))


@pytest.mark.parametrize(
    ("driver", "field"), [("570.133.20", 254), ("575.57.08", 259), ("580.65.06", 259), ("580.82.07", 254)]
)
def test_smoothing_follows_the_ids_of_each_driver(gpufacts, driver, field):
    plus = f"nvmlSystemGetDriverVersion = {driver}\nfield({field}) = u32 1200\nfield(190 3) = u32 700000"
    run = gpufacts("--query-gpu=power_smoothing.tmp_ceil,gpu.base.current", "--format=noheader", plus=plus)
    assert run.out == "1200.00 W, [N/A]\n"
