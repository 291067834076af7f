"""`check --load` on GPUs that are sound, wrong, hung, busy or interrupted."""

import json
import os
import pty
import re
import select
import shlex
import signal
import subprocess

import pytest

from harness.exporter import xids_again_and_again
from harness.host import BINARY, ROOT
from harness.page import Page
from harness.runner import DATA, LONGEST_RUN


def load(gpufacts, *arguments, seconds="1", **options):
    return gpufacts("check", "--json", "--load", seconds, *arguments, **options)


def results(run, *wanted):
    return {(one["id"], one["gpu"]): one["evidence"] for one in run.json["checks"] if one["result"] in wanted}


@pytest.mark.simulated_time
def test_a_sound_gpu_passes_and_a_hidden_one_is_listed(gpufacts, tmp_path):
    run = load(gpufacts, "--report", "report.html", plus="gpus = 2\ncuda_order = 0\npower = 690")
    passed = results(run, "pass")
    assert run.json["result"] == "pass"
    assert passed["load.memory", 0] == "4 patterns over 71.3 GiB read back correctly"
    assert "theoretical rate at its clock" in passed["load.sustained", 0]
    assert {("load.benchmarks", 0), ("load.xid", 0), ("load.ecc", 0), ("load.replays", 0)} <= set(passed)
    assert results(run, "skip")["load.sustained", 1] == "hidden from CUDA"
    page = Page(tmp_path / "report.html")
    assert all(words in page.text for words in ["PASS", "tensor.fp16", "Power, W", "GPU-0a1b2c3d"])


@pytest.mark.simulated_time
def test_wrong_sums_and_a_bad_word_name_their_gpus(gpufacts):
    # The benchmarks do not reach this far into memory.
    run = load(gpufacts, plus="gpus = 2\n[gpu 0]\nwrong_sums = f16\n[gpu 1]\nbad_word = 70e9", code=1)
    failed = results(run, "fail")
    assert set(failed) == {("load.benchmarks", 0), ("load.sustained", 0), ("load.memory", 1)}
    assert failed["load.memory", 1].endswith(": 1")


@pytest.mark.simulated_time
def test_a_wrong_sm_and_a_slow_sm_are_named(gpufacts):
    run = load(gpufacts, plus="gpus = 2\n[gpu 0]\nwrong_sm = 17\n[gpu 1]\nslow_sm = 40 0.85", code=1)
    assert "the result of SM 17 differs" in results(run, "fail")["load.sustained", 0]
    assert results(run, "warn")["load.sms", 1].startswith("SM 40 ran at 85% of the others' pace")
    assert ("load.sms", 0) in results(run, "pass")


@pytest.mark.simulated_time
def test_the_readmes_acceptance_recipe_fails_a_gpu_at_half_its_siblings_speed(gpufacts, tmp_path):
    (recipe,) = re.findall(r"^sudo gpufacts (check --load 60 [^#\n]*)", (ROOT / "README.md").read_text(), re.MULTILINE)
    arguments = shlex.split(recipe.replace("--load 60", "--load 1").replace("--expect-gpus 8", "--expect-gpus 3"))
    run = gpufacts(*arguments, plus="memory = 2147483648 0 0\ngpus = 3\n[gpu 1]\nload_clock = 990", code=1)
    assert run.lines[0].startswith("FAIL GPU 1 load.siblings: 50% of the other GPUs' rate")
    text = " ".join(Page(tmp_path / "node.html").text.split())
    parts = ["GPU health of", "FAIL: 1 failed", "load.siblings ✓ fail ✓", "Rate GPU 0", "Evidence", "Not tested"]
    places = [text.index(part) for part in [*parts, "All-reduce"]]
    assert places == sorted(places)


@pytest.mark.simulated_time
def test_a_card_that_is_slow_by_design_and_a_cloud_slot_raise_no_alarm(gpufacts):
    card = (DATA / "cases/rtx6000d.txt").read_text()
    slot = "nvmlDeviceGetVirtualizationMode = 1\nnvmlDeviceGetCurrPcieLinkWidth = 8\nhost_bandwidth = 12e9"
    passed = results(load(gpufacts, "--strict", "--force", seconds="2", on="rtx4090", plus=card + slot), "pass")
    assert "x8 of x16" in passed["load.pcie", 0]


@pytest.mark.simulated_time
def test_an_nvlink_event_without_its_line_only_warns(gpufacts):
    run = load(gpufacts, on="b200", plus=xids_again_and_again(145), seconds="1.5")
    assert "Xid 145" in results(run, "warn")["load.xid", 0]


@pytest.mark.simulated_time
def test_a_hang_names_its_gpu_and_the_other_is_tested(gpufacts):
    small = "memory = 104857600 0 0"
    run = load(gpufacts, "--timeout", "6", plus=f"{small}\ngpus = 2\n[gpu 0]\ncuEventSynchronize = hang", code=1)
    assert set(results(run, "fail")) == {("load.benchmarks", 0)}
    assert "hung" in results(run, "fail")["load.benchmarks", 0]
    assert ("load.sustained", 1) in results(run, "pass")


@pytest.mark.simulated_time
def test_the_gpu_is_watched_meanwhile(gpufacts):
    xids = " ".join(f"{half / 2}:94" for half in range(120))
    plus = f"xids = {xids}\nnvmlDeviceGetCurrPcieLinkGeneration = 3\nthrottle = 0x20\nthrottled(269) = 1"
    warned = results(load(gpufacts, seconds="2.5", plus=plus), "warn")
    assert "Xid 94" in warned["load.xid", 0]
    assert "Gen3 under load" in warned["load.pcie", 0]
    assert "thermal" in warned["load.throttling", 0]


@pytest.mark.parametrize(("scenario", "code"), [("busy", 255), ("after-suspend", 1), ("no-driver", 1)])
def test_a_refused_run_never_says_pass(gpufacts, scenario, code):
    run = gpufacts("check", "--load", on=scenario, code=code)
    assert "PASS" not in run.out
    assert run.line("the load test did not finish")
    assert run.calls("cuDevicePrimaryCtxRetain") == []


def test_progress_shows_and_an_interrupted_run_never_says_pass(gpufacts):
    ours, theirs = pty.openpty()
    command = [BINARY, "check", "--json", "--load", "600"]
    with subprocess.Popen(command, env=gpufacts.host().environment, stdout=subprocess.PIPE, stderr=theirs) as run:
        os.close(theirs)
        try:
            shown = b""
            while b"TFLOP/s" not in shown:
                assert select.select([ours], [], [], LONGEST_RUN)[0]
                shown += os.read(ours, 65536)
            run.send_signal(signal.SIGINT)
            out, _ = run.communicate(timeout=LONGEST_RUN)
        finally:
            run.kill()
            os.close(ours)
    assert b"s left, 40 " in shown
    assert (run.returncode, json.loads(out)["result"]) == (130, "warn")


@pytest.mark.parametrize("arguments", ["--load 0", "--load --demo", "--force", "--load --report absent/a.html"])
def test_bad_arguments_are_refused_at_once(gpufacts, arguments):
    assert gpufacts("check", *arguments.split(), code=2).calls() == []


@pytest.mark.simulated_time
def test_an_expected_gpu_that_cuda_hides_keeps_the_run_from_passing(gpufacts):
    run = load(gpufacts, "--expect-gpus", "2", plus="gpus = 2\ncuda_order = 0", code=255)
    assert run.json["result"] == "warn"
    assert "only 1 of the 2 expected GPUs were tested" in run.out
