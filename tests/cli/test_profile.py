"""`profile` from end to end, on the stand-in CUPTI and a real Python."""

import json
import shutil

import pytest

from harness.host import STANDIN
from harness.runner import IS_SANITIZED
from harness.tracing import (
    ENVIRONMENT,
    IMPORT_GPUFACTS,
    STEPS,
    TRAINING,
    kernel_named,
    profile,
    profile_of_tiny_kernels,
    program,
    tracing_problems,
)


def test_kernels_and_the_step(gpufacts):
    run = profile(gpufacts, STEPS.format(100), "--full")
    assert (run.json["format"], run.json["version"], run.json["dropped"]) == ("gpufacts.profile", 1, 0)
    assert [(one["name"], one["class"], round(one["share"], -1)) for one in run.json["kernels"][:1]] == [
        ("nvjet_sm90_tst_256x128", "matmul", 80)
    ]
    assert kernel_named(run, "mystery")["class"] == "other"
    assert kernel_named(run, "multi_tensor<FusedAdamMathFunctor>")["class"] == "optimizer"
    step = run.json["step"]
    assert (step["kernels"], step["energy"]) == (4, pytest.approx(642.5 * step["seconds"]))
    assert 0.0199 < step["seconds"] < 0.03
    assert run.gpu["used_by_command"] is True
    assert run.gpu["working"]["start"] >= step["start"]


def test_windows_trace_a_part_and_steps_are_counted_through_the_pauses(gpufacts):
    run = profile(gpufacts, STEPS.format(350))
    step = run.json["step"]
    assert run.json["traced_seconds"] < 0.75 * run.json["duration"]
    assert step["count"] > 1.2 * kernel_named(run, "mystery")["count"]
    assert step["count"] * step["seconds"] == pytest.approx(step["end"] - step["start"])
    assert 0.0199 < step["seconds"] < 0.03


def test_a_stall_is_charged_to_the_users_line(gpufacts, tmp_path):
    body = """
        from torch.serialization import save
        for _ in range(4):
            for _ in range(10): gpu.step()
            save(0.5)  # <b>
        gpu.step(); gpu.synchronize()
    """
    run = profile(gpufacts, body, "--full")
    finding, idle = run.json["findings"][0], run.json["idle"][0]
    assert (finding["id"], finding["file"], finding["line"]) == ("checkpointing", str(tmp_path / "train.py"), 5)
    assert "at train.py:5 `save(0.5)  # <b>`" in finding["evidence"]
    assert (idle["cause"], idle["line"], idle["inside"]) == ("checkpointing", 5, "torch.serialization.save")
    assert 45 < idle["share"] < 80


def test_the_thread_that_launches_is_followed(gpufacts):
    body = """
        import threading
        def work():
            for _ in range(15):
                for _ in range(4): gpu.step(0.005)
                time.sleep(0.1)
        thread = threading.Thread(target=work); thread.start(); thread.join()
    """
    finding = profile(gpufacts, body, "--full").json["findings"][0]
    assert (finding["id"], finding["line"]) == ("idle_gaps", 6)


def test_pageable_copies_are_named_with_their_line(gpufacts):
    finding = profile(gpufacts, "for _ in range(30):\n  gpu.copy(0.04)\n  gpu.step(0.01)", "--full").json["findings"][0]
    assert (finding["id"], finding["line"], finding["kernels"]) == ("pcie_bound", 3, ["copy from pageable memory"])


def test_waits_count_only_on_a_thread_that_launches(gpufacts):
    body = """
        import threading
        def help():
            while True: gpu.synchronize(); time.sleep(0.0001)
        if sys.argv[1:]: threading.Thread(target=help, daemon=True).start()
        for _ in range(400):
            gpu.kernel("mystery", 0.002)
            time.sleep(0.002) if sys.argv[1:] else gpu.synchronize()
            time.sleep(0.001)
    """

    def waiting_lines(*arguments):
        command = [*program(gpufacts.folder, body), *arguments]
        run = gpufacts("profile", "--full", "--json", "-o", "-", "--", *command, plus=TRAINING, env=ENVIRONMENT)
        return {idle["line"] for idle in run.json["idle"] if idle["cause"] == "synchronizing"}

    assert 8 in waiting_lines()
    assert waiting_lines("with a helper") == set()


def test_tracing_everything_sets_its_own_cost_aside(gpufacts):
    shares = {idle["cause"]: idle["share"] for idle in reversed(profile_of_tiny_kernels(gpufacts).json["idle"])}
    assert 0 < shares["tracing"] <= 60
    assert shares["launching"] > 0


def test_calls_that_free_memory_are_named(gpufacts):
    body = "import ctypes\nfor _ in range(80):\n  gpu.step(0.01)\n  gpu.cupti.standin_free(ctypes.c_double(0.02))"
    run = profile(gpufacts, body, "--full")
    finding, call = run.json["findings"][0], run.json["driver_calls"][0]
    assert (finding["id"], finding["line"], call["function"], call["line"]) == ("allocator", 5, "cuMemFree", 5)


def test_a_record_without_times_is_dropped_and_counted(gpufacts):
    run = profile(gpufacts, STEPS.format(40) + "gpu.kernel('mystery', 0)\n" + STEPS.format(40), "--full")
    assert run.json["dropped"] == 1


def test_a_gpu_with_one_kernel_is_not_unused(gpufacts):
    run = profile(gpufacts, "gpu.kernel('mystery', 0.0001); gpu.synchronize(); time.sleep(0.5)", plus="")
    assert [(one["name"], one["line"]) for one in run.json["operators"]] == [("mystery", 15)]
    assert "unused" not in {finding["id"] for finding in run.json["findings"]}


def test_new_kernels_in_a_pause_get_their_line(gpufacts):
    body = """
        while gpu.cupti.standin_traces_kernels(): gpu.step()
        for _ in range(100): gpu.kernel("evaluation", 0.01)
        gpu.synchronize()
    """
    (evaluation,) = (one for one in profile(gpufacts, body).json["operators"] if one["name"] == "evaluation")
    assert evaluation["called_from"]["line"] == 3
    assert evaluation["count"] > 50


def test_the_replays_of_a_graph_are_counted_through_the_pauses(gpufacts):
    run = profile(gpufacts, "for _ in range(500): gpu.graph(['first', 'second', 'FusedAdamMathFunctor'], 0.02)")
    assert run.json["step"]["kernels"] == 3
    assert run.json["step"]["count"] > 1.2 * kernel_named(run, "first")["count"]


@pytest.mark.skipif(IS_SANITIZED, reason="Python cannot load a sanitized library")
def test_a_trackers_regions_are_in_the_summary_the_report_and_the_trace(gpufacts, tmp_path):
    name = '<img src="x"> \x1b[2J'
    body = f"""
        {IMPORT_GPUFACTS}
        tracker = gpufacts.Tracker(0, synchronize=gpu.synchronize)
        for _ in range(30):
            with tracker.region("step"), tracker.region({name!r}):
                gpu.step()
        for number in range(70):
            with tracker.region(str(number)): pass
    """
    run = profile(gpufacts, body, "--trace", "trace.json", "--report", "report.html")
    inner, step = run.json["regions"][:2]
    assert (inner["name"], step["name"], step["timing"], step["count"]) == (name, "step", "host", 30)
    assert 0.02 <= step["median_seconds"] <= step["seconds"] / 15
    assert len(run.json["regions"]) == 64
    assert "first 64 region names" in tracing_problems(run)[0]

    events = json.loads((tmp_path / "trace.json").read_text())["traceEvents"]
    first = next(event for event in events if event.get("cat") == "region" and event["name"] == "step")
    kernel = next(event for event in events if event.get("cat") == "matmul")
    assert first["ts"] - 500 < kernel["ts"] < first["ts"] + first["dur"]
    page = (tmp_path / "report.html").read_text()
    assert "<title>step</title>" in page
    assert "<img" not in page
    text = gpufacts("profile", "-o", "-", "--", *program(tmp_path, body), plus=TRAINING, env=ENVIRONMENT)
    assert text.line("30", "host", "step")
    assert "\x1b" not in text.out


def test_kernels_that_do_not_repeat_have_no_step(gpufacts):
    body = "import random; random.seed(1)\nfor _ in range(1000): gpu.kernel(f'k{random.randrange(40)}', 0.001)"
    run = profile(gpufacts, body)
    assert run.json["step"] is None
    assert "do not repeat" in run.json["unavailable"]["step"]


def test_busy_work_before_the_steps_is_no_warm_up(gpufacts):
    run = profile(gpufacts, "for _ in range(100): gpu.kernel('ampere_sgemm_128x64_nn', 0.02)\n" + STEPS.format(150))
    assert run.json["findings"][0]["id"] == "tensor_unused"


def test_run_tells_a_workers_cpu_from_the_main_process(gpufacts, tmp_path):
    body = """
        end = time.time() + 3
        if os.fork() == 0:
            while time.time() < end: pass
            os._exit(0)
        os.wait()
    """
    arguments = ["run", "--trace", "trace.json", "--", *program(tmp_path, body)]
    gpufacts(*arguments, env=ENVIRONMENT)
    events = json.loads((tmp_path / "trace.json").read_text())["traceEvents"]
    assert max(event["args"]["processes"] for event in events if event["name"] == "workers") == 1
    cores = {
        name: sum(one["args"]["cores"] for one in events if one["name"] == name) for name in ("cpu.main", "cpu.workers")
    }
    assert cores["cpu.workers"] > cores["cpu.main"]


def test_every_process_is_traced_on_its_own_gpu(gpufacts):
    body = """
        import subprocess
        name = "of_child" if sys.argv[1:] else "of_parent"
        on_second_gpu = os.environ | {"CUDA_VISIBLE_DEVICES": "1"}
        if name == "of_parent": subprocess.run([sys.executable, "train.py", "child"], env=on_second_gpu)
        for _ in range(100): gpu.kernel(name, 0.01)
        gpu.synchronize()
    """
    run = profile(gpufacts, body, plus=TRAINING + "gpus = 2")
    assert [(one["name"], one["gpu"]) for one in run.json["kernels"]] == [("of_parent", 0), ("of_child", 1)]


def test_processes_that_run_in_turn_are_each_judged(gpufacts):
    body = """
        import subprocess
        if not sys.argv[1:]: subprocess.run([sys.executable, "train.py", "slow"])
        for _ in range(40 if sys.argv[1:] else 60):
            gpu.step()
            if sys.argv[1:]: time.sleep(0.08)
        gpu.synchronize()
    """
    findings = profile(gpufacts, body, "--full").json["findings"]
    assert (findings[0]["id"], findings[0]["line"]) == ("idle_gaps", 6)
    assert "tensor_bound" not in {finding["id"] for finding in findings}


def test_dropped_records_are_stated_and_are_no_idle_time(gpufacts):
    body = STEPS.format(40) + "gpu.cupti.standin_drop(123); time.sleep(0.05)\n" + STEPS.format(40)
    run = profile(gpufacts, body, "--full")
    assert run.json["dropped"] == 123
    assert "123 records were dropped" in tracing_problems(run)[0]


WITHOUT_CUPTI = "import ctypes, time; ctypes.CDLL('libcuda.so.1').cuInit(0); time.sleep(0.6)"


def test_without_cupti_it_says_what_to_install_and_gives_what_run_gives(gpufacts, tmp_path):
    python, _ = program(tmp_path, "")
    # This machine may have a real one, which must not be found.
    (tmp_path / "lib").mkdir()
    shutil.copy(STANDIN / "runtime/libcudart.so", tmp_path / "lib/libcupti.so.10")
    arguments = ["profile", "--json", "-o", "-", "--", python, "-c", WITHOUT_CUPTI]
    run = gpufacts(*arguments, plus=TRAINING, env={"CONDA_PREFIX": str(tmp_path)})
    assert "pip install nvidia-cuda-cupti" in tracing_problems(run)[0]
    assert (run.json["findings"][0]["id"], run.json["kernels"], run.json["step"]) == ("tensor_bound", [], None)


@pytest.mark.parametrize(
    ("variable", "folder"),
    [
        ("CUDA_HOME", "extras/CUPTI/lib64"),
        ("CONDA_PREFIX", "lib"),
        ("VIRTUAL_ENV", "lib/python3.12/site-packages/nvidia/cu13/lib"),
    ],
)
def test_cupti_is_found_where_it_is_installed(gpufacts, tmp_path, variable, folder):
    shutil.copytree(STANDIN / "cupti", tmp_path / folder)
    python, _ = program(tmp_path, "")
    run = gpufacts("profile", "--json", "-o", "-", "--", python, "-c", WITHOUT_CUPTI, env={variable: str(tmp_path)})
    assert tracing_problems(run)[0].startswith("The command started CUDA, but no kernel was traced")


@pytest.mark.parametrize(
    ("environment", "words"),
    [
        ({"STANDIN_CUPTI_STATUS": "39"}, "another profiler is using it"),
        ({"STANDIN_CUPTI_STATUS": "33"}, "this virtual GPU does not allow it"),
        ({"CUDA_INJECTION64_PATH": "/opt/nsight/inject.so"}, "another profiler is running"),
    ],
)
def test_where_it_cannot_trace_it_says_why(gpufacts, environment, words):
    run = profile(gpufacts, STEPS.format(30), env=environment)
    (problem,) = tracing_problems(run)
    assert words in problem
    assert run.json["findings"][0]["id"] == "tensor_bound"


def test_a_command_without_cuda_leaves_no_file_behind(gpufacts, tmp_path):
    run = gpufacts("profile", "--", "sh", "-c", 'echo "$CUDA_INJECTION64_PATH"; exit 4', code=4)
    assert "No process of the command started CUDA" in run.err
    assert run.out.endswith(".so\n")
    assert not (tmp_path / run.out.strip()).parent.exists()
    assert "needs a command" in gpufacts("profile", code=2).err


def test_the_trace_has_kernels_ranges_and_power_on_one_clock(gpufacts, tmp_path):
    body = "gpu.cupti.standin_range(b'epoch \"1\"\\n\\xff')\n" + STEPS.format(30) + "gpu.cupti.standin_range(None)"
    run = profile(gpufacts, body, "--trace", "trace.json")
    events = json.loads((tmp_path / "trace.json").read_text())["traceEvents"]
    (epoch,) = (event for event in events if event.get("cat") == "nvtx")
    kernels = [event for event in events if event.get("cat") == "matmul"]
    assert (epoch["name"], len(kernels)) == ('epoch "1" \ufffd', 60)
    assert epoch["ts"] <= kernels[0]["ts"] < kernels[-1]["ts"] < epoch["ts"] + epoch["dur"] < 1e6 * run.json["duration"]
    assert {event["pid"] for event in events if event["name"] == "power"} == {kernels[0]["pid"]}


def test_the_text_fits_and_outside_text_stays_text(gpufacts, tmp_path):
    command = program(
        tmp_path, "for _ in range(60): gpu.kernel('\\x1b[31m' + 'long' * 60, 0.01); time.sleep(0.02)  # \x1b[2J"
    )
    run = gpufacts("profile", "--full", "-o", "-", "--", *command, plus=TRAINING, env=ENVIRONMENT)
    assert "\x1b" not in run.out
    assert run.width <= 100
    assert run.line("train.py:2")
    assert run.line("100%", "longlong")
