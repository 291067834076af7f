"""`profile --from`, and what the outputs of a profile say."""

import json
import re
import shlex
import socket

import pytest

from harness.runner import DATA
from harness.saved_profiles import FINDING, OPERATORS, profile_around
from harness.tracing import ENVIRONMENT, STEPS, TRAINING, program


@pytest.fixture
def profile(run):
    return profile_around(run)


@pytest.fixture
def show(gpufacts, tmp_path):
    def shown(documents, *options, code=0):
        names = []
        for document in documents if isinstance(documents, list) else [documents]:
            names.append(f"{len(names)}.json")
            (tmp_path / names[-1]).write_text(json.dumps(document))
        return gpufacts("profile", "--from", *names, *options, env={"COLUMNS": "100"}, code=code)

    return shown


def assert_reads_back(gpufacts, tmp_path, *arguments, **options):
    outputs = ["--json", "-o", "live.json", "--report", "live.html"]
    live = gpufacts(arguments[0], *outputs, *arguments[1:], **options)
    saved = gpufacts("profile", "--from", "live.json", "--json", "-o", "saved.json", "--report", "saved.html")
    assert (tmp_path / "saved.json").read_text() == (tmp_path / "live.json").read_text()
    assert (tmp_path / "saved.html").read_text() == (tmp_path / "live.html").read_text()
    text = gpufacts("profile", "--from", "live.json").out
    assert "exit code 0" in text
    assert live.err.endswith(text)
    assert saved.err.endswith(text)


@pytest.mark.parametrize("scenario", ["busy", "gpu-lost", "driver-not-loaded", "mig", "rtx4090"])
def test_a_run_reads_back_whole(gpufacts, tmp_path, scenario):
    assert_reads_back(gpufacts, tmp_path, "run", "--", "sleep", "0.7", on=scenario)


def test_a_traced_program_reads_back_whole(gpufacts, tmp_path):
    command = program(tmp_path, STEPS.format(100))
    assert_reads_back(gpufacts, tmp_path, "profile", "--", *command, plus=TRAINING, env=ENVIRONMENT)
    assert json.loads((tmp_path / "saved.json").read_text())["operators"]


def test_the_recent_power_of_a_long_run_stays_apart(show, run):
    recent = {"rows": 2, "start": "2 2.02", "end": "2.02 2.04", "watts": "600"}
    recording = run["gpus"][0]["recording"] | {"all_power_is_recent": False, "recent_power": recent}
    assert show(run | {"gpus": [run["gpus"][0] | {"recording": recording}]}, "--json").gpu["recording"] == recording


def test_the_answer_comes_first(show, profile):
    text = show(profile)
    assert text.lines[2] == "Step: 100 ms and 60.0 J. It does 12.0 TFLOP, which is 12% of this GPU's BF16 peak."
    first = text.lines.index(f"1. {FINDING['headline']}")
    assert text.lines[first + 1 : first + 3] == ["50257 is no multiple of 8.", FINDING["advice"]]
    command = text.out.splitlines()[first + 3]
    assert shlex.split(command) == FINDING["command"]
    assert max(len(line) for line in text.out.splitlines() if line != command) <= 100
    titles = ["Phases", "The largest operators", "The GPU was idle for 20%", "Driver calls", "GPU 0: "]
    places = [text.lines.index(text.line(title)) for title in titles]
    assert [first, *places] == sorted([first, *places])


def test_operators_stand_beside_their_limits(show, profile):
    text = show(profile)
    assert text.line("50.0 ms mm 16384 x 768 x 50257 bf16 120 of 1000 TFLOP/s 12% by arithmetic")
    assert text.line("modeling_gpt2.py:697 `logits = self.lm_head(hidden)`, called from train.py:19")
    assert text.line("gelu 16384 x 3072 bf16, backward 2000 of 3200 GB/s 62% by memory")
    assert text.line("stencil 10.0 ms a call")
    assert text.line("grid 8 x 4, block 256, 32 registers")
    assert text.line("88% of the kernels' time has a line. 12% has none: it was launched by a thread without Python.")
    assert text.line("10% 10.0 ms 1 cuMemcpyDtoH in item train.py:23")


def test_sizes_and_lines_that_do_not_fit_move_down(show, profile):
    whole = profile["processes"][0]["whole"]
    whole["operators"][0]["name"] = "_scaled_dot_product_attention"
    whole["driver_calls"][0]["source"] = "log(epoch, step, loss.item(), scheduler.get_last_lr())"
    text = show(profile)
    assert text.line("16384 x 768 x 50257 bf16 modeling_gpt2.py:697")
    assert "train.py:23 `log(epoch, step, loss.item(), scheduler.get_last_lr())`" in text.lines


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"flops_coverage": 80}, "The work of only 80% of the kernels' time is known."),
        ({"estimate": True, "peak_type": None}, "about 12% of this GPU's peak, as an estimate"),
        ({"flops": None, "share_of_peak": None, "unavailable": {"flops": "no data: no sizes"}}, "FLOPs: no sizes."),
    ],
)
def test_the_step_says_how_sure_its_work_is(show, profile, changes, words):
    assert words in " ".join(show(profile | {"step": profile["step"] | changes}).lines)


def test_the_lists_for_scripts(show, profile):
    shown = show(profile, "--json").json
    product, _, own = shown["operators"]
    same = ["name", "sizes", "type", "file", "line", "count", "seconds", "share", "flops", "bytes", "limit_seconds"]
    assert {key: product[key] for key in same} == {key: OPERATORS[0][key] for key in same}
    assert (product["backward"], product["limited_by"], product["gpu"], product["pid"]) == (False, "arithmetic", 0, 71)
    assert (own["file"], own["flops"], own["unavailable"]["flops"]) == (None, None, "no data: its work is not known")
    assert [(one["start"], one["step"]["seconds"]) for one in shown["phases"]] == [(0.5, 0.08), (1.5, 0.125)]
    assert {key: shown["findings"][0][key] for key in FINDING} == FINDING
    del profile["processes"][0]["phases"]
    assert [(one["start"], one["end"]) for one in show(profile, "--json").json["phases"]] == [(0.5, 2.5)]


def test_rows_beyond_the_cap_are_summed(show, profile):
    rows = [OPERATORS[0] | {"name": f"mm{number}", "share": 0.04} for number in range(2500)]
    profile["processes"][0]["whole"]["operators"] = rows
    shown = show(profile, "--json").json
    for listed, most in [(shown["operators"], 1001), (shown["processes"][0]["whole"]["operators"], 2001)]:
        assert (len(listed), listed[-1]["name"]) == (most, "(smaller operators)")
        for key in ["count", "seconds", "share", "flops"]:
            assert sum(row[key] for row in listed) == pytest.approx(sum(row[key] for row in rows))


def test_the_report_folds_frames_and_keeps_text_as_text(show, profile, tmp_path):
    profile["processes"][0]["frames"][1]["function"] = "<script>alert(1)</script>"
    show(profile, "--report", "page.html")
    page = (tmp_path / "page.html").read_text()
    gpu_time, idle_time = (re.findall(r"<p>(.*?): (\d+)%", part) for part in page.split("by Python stack")[1:])
    assert gpu_time[2:5] == [
        ("modeling_gpt2.py:697 in forward", "62"),
        ("torch.nn.modules.linear.forward", "62"),
        ("(no Python stack)", "12"),
    ]
    assert idle_time[:2] == [("All", "100"), ("train.py:23 in main", "100")]
    assert page.count("<script>") == 1
    assert "Step, ms" in page
    assert not re.search(r"\b(src|href)=|url\(", page)


def test_gpus_of_different_hosts_stay_apart(show, run):
    parts = [profile_around(run, host) for host in ["node1", "node2"]]
    parts[1]["findings"][0]["saving"] = 40.0
    job = show(parts, "--json").json
    gpus = [(gpu["index"], gpu["host"], gpu["index_on_host"]) for gpu in job["gpus"]]
    assert gpus == [(0, "node1", None), (1, "node2", 0)]
    assert [(one["gpu"], one["host"]) for one in job["findings"]] == [(1, "node2"), (0, "node1")]
    assert {row["gpu"] for row in job["operators"]} == {row["gpu"] for row in job["idle"]} == {0, 1}
    assert job["step"]["energy"] == pytest.approx(120)
    assert show(parts).line("GPU 1: on node2, as its GPU 0.")
    assert show(job).out == show(parts).out


def test_a_gpu_that_two_ranks_saw_counts_once(show, run):
    first, second = profile_around(run), profile_around(run) | {"duration": 3.5, "exit_code": 1}
    second["processes"][0] |= {"pid": 72, "rank": 1}
    job = show([first, second], "--json").json
    assert (len(job["gpus"]), len(job["processes"]), job["duration"], job["exit_code"]) == (1, 2, 3.5, 1)
    assert job["step"]["energy"] == pytest.approx(60)
    assert sum(row["share"] for row in job["kernels"]) == pytest.approx(100)
    assert "hold the same run" in show([first, first], code=2).err


def test_files_that_an_earlier_run_has_left_are_refused(show, run):
    first, rerun = profile_around(run), profile_around(run, "node2") | {"duration": 3.5}
    for one in (first, rerun):
        one["processes"][0]["world_size"] = 2
    assert "both have rank 0" in show([first, rerun], code=2).err
    run["gpus"][0]["used_by_command"] = True
    later = run | {"monotonic_start": run["monotonic_start"] + 4}
    assert "one after the other" in show([run, later], code=2).err
    assert show([run | {"exit_code": 134}, later], "--json").json["exit_code"] == 134
    assert show([run, later | {"monotonic_start": run["monotonic_start"] + 1}], "--json").json["gpus"]


def test_redacted_files_are_refused_only_if_they_seem_to_share_a_gpu(gpufacts):
    for name, pids in {"a": (7, 8), "b": (7, 8), "elsewhere": (9, 10)}.items():
        shared = "compute_processes = " + " ".join(f"{pid}:900000000" for pid in pids)
        gpufacts("run", "--for", "0.3", "--redact", "--json", "-o", name, plus=shared)
    assert "seem to have shared a GPU" in gpufacts("profile", "--from", "a", "b", code=2).err
    assert len(gpufacts("profile", "--from", "a", "elsewhere", "--json").json["gpus"]) == 2


@pytest.mark.parametrize("name", ["run-v1.json", "profile-v1.json"])
def test_a_released_file_keeps_all_that_it_holds(gpufacts, name):
    def assert_holds(now, then):
        if isinstance(then, dict):
            for key, value in then.items():
                assert_holds(now[key], value)
        elif isinstance(then, list):
            for pair in zip(now, then, strict=True):
                assert_holds(*pair)
        else:
            assert now == (pytest.approx(then) if isinstance(then, float) else then)

    released = json.loads((DATA / name).read_text())
    shown = gpufacts("profile", "--from", DATA / name, "--json")
    assert_holds(shown.json, released)
    assert shown.gpu["unavailable"]["recording"] == "not in this file"
    text = gpufacts("profile", "--from", DATA / name)
    assert all(finding["evidence"] in " ".join(text.lines) for finding in released["findings"])
    assert gpufacts("profile", "--from", "-", stdin=shown.out).out == text.out


def test_what_a_released_profile_lacks_has_a_reason(gpufacts, tmp_path):
    shown = gpufacts("profile", "--from", DATA / "profile-v1.json", "--json", "--report", "page.html").json
    assert (shown["operators"], shown["unavailable"]["operators"]) == (None, "not in this file")
    assert (shown["step"]["flops"], shown["step"]["unavailable"]["flops"]) == (None, "not in this file")
    assert "readings over time: not in this file" in (tmp_path / "page.html").read_text()
    text = gpufacts("profile", "--from", DATA / "profile-v1.json")
    assert text.line("71% 552 Matrix products")
    assert text.line("Operators, their lines and driver calls: not in this file.")


def test_a_saved_result_can_be_redacted(gpufacts, show, profile, tmp_path):
    profile["host_use"]["last_line"] = {"file": "/home/ada/train.py", "line": 1}
    done = show(profile | {"command": ["/home/ada/train"]}, "--redact", "--json", "-o", "a", "--report", "b")
    for text in [done.err, (tmp_path / "a").read_text(), (tmp_path / "b").read_text()]:
        assert "modeling_gpt2.py" in text
        assert not re.search(f"/ada|node1|{profile['gpus'][0]['uuid']}", text)
    assert "viewer" not in gpufacts("profile", "--from", DATA / "run-v1.json", "--redact").out


def test_secrets_are_masked_on_reading(show, profile):
    text = json.dumps(profile).replace("log(loss.item())", "login(token='SECRET')").replace("--name", "--token=SECRET")
    shown = show(json.loads(text) | {"command": ["train", "--api-key", "SECRET"]}, "--json").out
    assert "***" in shown
    assert "SECRET" not in shown


def test_a_finding_of_a_later_release_is_told(show, profile):
    later = {"id": "cosmic_rays", "evidence": "A ray struck.", "advice": "Move underground."}
    assert "A ray struck." in show(profile | {"findings": [later]}).err


@pytest.mark.parametrize(
    ("path", "value", "words"),
    [
        ("processes/0/frames/2/caller", 2, "processes[0].frames[2].caller must be a frame that comes before it"),
        ("processes/0/frames", [], "processes[0].frames must start with a blank frame"),
        ("processes/0/gpu", 3, "processes[0].gpu must be the index of one of the GPUs"),
        ("processes/0/whole/operators/0/stack", 7, "whole.operators names the stack 7, but the last frame is 6"),
        ("processes/0/phases/1/stacks/stack", "0 1 2 9", "phases[1].stacks names the stack 9"),
        ("processes/0/whole/operators/0/kernels", [], "has a row without kernels"),
        ("processes/0/whole/operators/0/seconds", None, "operators[0].seconds must be a number"),
        ("processes/0/whole/operators/0/flops", 1e300, "flops must be below 1e30"),
        ("processes/0/whole/driver_calls/0/kind", 5, "kind must be text"),
        ("processes/0/steps/count", "0", "steps.count must be above 0"),
        ("processes/0/steps/end", "1 2", "steps.end must hold 3 numbers"),
        ("processes/0/steps/end", "1 2 x", "steps.end must hold only numbers"),
        ("processes/0/steps/rows", 10**12, "steps has more rows than one file may hold"),
        ("gpus/0/recording/intervals/end", "=end", "intervals.end must hold only numbers"),
        ("step/seconds", -1, "step.seconds must not be negative"),
        ("duration", -1, "duration must be from 0"),
    ],
)
def test_a_bad_file_is_refused_with_the_place(show, profile, path, value, words):
    *outer, last = (int(step) if step.isdigit() else step for step in path.split("/"))
    part = profile
    for step in outer:
        part = part[step]
    part[last] = value
    assert words in show(profile, code=2).err


def test_a_run_without_time_has_a_report(show, profile, tmp_path):
    show(profile | {"duration": 0}, "--report", "page.html")
    assert "<figure" not in (tmp_path / "page.html").read_text()


def test_from_takes_only_results(gpufacts, show, profile):
    assert "is a machine" in gpufacts("profile", "--from", DATA / "snapshot-v1.json", code=2).err
    assert "cannot be used together" in show(profile, "--trace", "trace.json", code=2).err


def test_a_name_can_hold_the_host_and_the_process(gpufacts, tmp_path):
    outputs = ["-o", "%h.%p.txt", "--report", "%p%%p%.html", "--trace", "%h.json"]
    pid = gpufacts("run", *outputs, "--", "sh", "-c", "echo $PPID").out.strip()
    host = socket.gethostname()
    assert {path.name for path in tmp_path.glob("[!.]*")} == {f"{host}.{pid}.txt", f"{pid}%p%.html", f"{host}.json"}


def test_json_on_a_standard_stream_comes_alone(gpufacts):
    assert gpufacts("run", "--json", "-o", "-", "--", "true").err == ""
    assert json.loads(gpufacts("run", "--json", "--", "true").err)["exit_code"] == 0


def test_the_trace_has_python_stacks_and_each_kernels_line(gpufacts, tmp_path):
    command = program(tmp_path, "def train():\n    for _ in range(100): gpu.step()\ntrain()\ngpu.synchronize()\n")
    gpufacts("profile", "--trace", "trace.json", "--", *command, plus=TRAINING, env=ENVIRONMENT)
    events = json.loads((tmp_path / "trace.json").read_text())["traceEvents"]
    lines = [event["args"] for event in events if "line" in event.get("args", {})]
    assert ("standin_gpu.py", "train.py:3") in {
        (one["line"].partition(":")[0], one.get("called_from")) for one in lines
    }
    outer, inner = (
        [(one["ts"], one["ts"] + one["dur"]) for one in events if one.get("cat") == "python" and line in one["name"]]
        for line in ["train.py:4 in", "train.py:3 in"]
    )
    assert inner
    assert all(any(first <= start and end <= last for first, last in outer) for start, end in inner)
