"""`profile` harms no program, and it and `run` tell of one that crashes."""

import json
import os
import re
import subprocess
import sys

import pytest

from harness.host import BINARY, ROOT, STANDIN
from harness.runner import IS_SANITIZED, LONGEST_RUN
from harness.tracing import ENVIRONMENT, STEPS, TRAINING, kernel_named, profile, program, tracing_problems


@pytest.mark.parametrize(("ending", "code"), [("os.kill(os.getpid(), 9)", 137), ("os._exit(3)", 3), ("1 / 0", 1)])
def test_a_sudden_end_keeps_the_exit_code_and_nearly_all_kernels(gpufacts, tmp_path, ending, code):
    run = profile(gpufacts, STEPS.format(100) + ending, "--full", "--trace", "trace.json", code=code)
    events = json.loads((tmp_path / "trace.json").read_text())["traceEvents"]
    assert run.json["exit_code"] == code
    assert sum(event["name"] == "mystery" for event in events) >= (100 if code == 1 else 50)


def test_forks_and_closed_descriptors_harm_nothing(gpufacts, tmp_path):
    body = """
        for leave in [os._exit, sys.exit] * 5:
            gpu.step(0.05)
            if (child := os.fork()) == 0: leave(7)
            assert os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == 7
        os.closerange(3, 100)
        files = [open(f"file{number}", "w") for number in range(10)]
        for _ in range(30): gpu.step()
    """
    profile(gpufacts, body)
    assert {file.read_text() for file in tmp_path.glob("file?")} == {""}


def test_many_short_runs_end_cleanly(gpufacts, tmp_path):
    python, script = program(tmp_path, "gpu.step(0.001); time.sleep(float(sys.argv[1]) / 1000); print('done')")
    loop = f"for wait in $(seq 0 19); do {python} {script} $wait || exit; done"
    run = gpufacts("profile", "--", "sh", "-c", loop, env=ENVIRONMENT)
    assert run.out == "done\n" * 20
    assert "Traceback" not in run.err


def test_the_program_goes_on_untraced_when_gpufacts_is_killed(gpufacts, tmp_path):
    body = """
        gpu.step(); os.kill(os.getppid(), 9)
        for _ in range(1000):
            if not gpu.cupti.standin_traces_kernels(): sys.exit(print("free"))
            gpu.step(); gpu.synchronize()
    """
    environment = gpufacts.host().environment | ENVIRONMENT | {"TMPDIR": str(tmp_path)}
    command = [BINARY, "profile", "--", *program(tmp_path, body)]
    done = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, timeout=LONGEST_RUN)
    assert done.stdout == b"free\n"


def test_no_switch_or_flush_meets_a_thread_inside_a_call(gpufacts, tmp_path):
    """The stand-in aborts where one does."""
    body = """
        import threading
        def work(call):
            while True: call(); time.sleep(0.0002)
        calls = [lambda: gpu.step(1e-5), lambda: gpu.graph(["a", "b"], 1e-5), lambda: gpu.copy(1e-5), gpu.synchronize]
        calls.append(lambda: (gpu.cupti.standin_range(b"range"), gpu.cupti.standin_range(None)))
        for call in calls: threading.Thread(target=work, args=[call], daemon=True).start()
        print("ready", flush=True); sys.stdin.read()
    """
    switching = [sys.executable, ROOT / "tests/gpu/switch.py", "1000", str(LONGEST_RUN), *program(tmp_path, body)]
    result = gpufacts("profile", "--trace", "trace.json", "--", *map(str, switching), env=ENVIRONMENT).json
    assert (result["code"], result["switches"]) == (0, 1000)
    assert result["late_kernels"] > 0


def test_a_thread_that_never_leaves_the_driver_holds_up_no_profiler(gpufacts):
    body = """
        import threading
        threading.Thread(target=gpu.cupti.standin_wait_for_ever, daemon=True).start()
        time.sleep(0.5)
        assert gpu.cupti.cuptiSubscribe(gpu.ctypes.byref(gpu.ctypes.c_void_p()), gpu.cupti.standin_drop, None) == 0
        gpu.step()
        assert gpu.cupti.standin_traces_kernels() and not gpu.cupti.standin_has_a_buffer()
    """
    assert "started a profiler of its own" in tracing_problems(profile(gpufacts, body))[0]


SUBSCRIBE = "gpu.cupti.cuptiSubscribe(gpu.ctypes.byref(gpu.ctypes.c_void_p()), gpu.cupti.standin_drop, None)"


@pytest.mark.parametrize("steps_before", [0, 40])
def test_any_profiler_of_the_programs_own_gets_cupti_at_its_first_call(gpufacts, steps_before):
    body = STEPS.format(steps_before) + f"assert {SUBSCRIBE} == 0 and not gpu.cupti.standin_is_traced()\n"
    run = profile(gpufacts, body + f"assert {SUBSCRIBE} == 39", "--full")
    assert "started a profiler of its own" in tracing_problems(run)[0]
    assert steps_before == 0 or kernel_named(run, "mystery")["count"] > 20


def test_a_profiler_that_does_not_subscribe_keeps_what_it_has_enabled(gpufacts):
    body = "gpu.cupti.cuptiActivityEnable(10); gpu.cupti.cuptiActivityRegisterCallbacks(None, None)\n"
    run = profile(gpufacts, body + "time.sleep(0.3); assert gpu.cupti.standin_traces_kernels()")
    assert "started a profiler of its own" in tracing_problems(run)[0]


def test_a_profiler_that_came_first_keeps_cupti(gpufacts):
    script = "import ctypes, os; cupti = ctypes.CDLL(os.environ['STANDIN_CUPTI'])\n"
    script += "cupti.cuptiSubscribe(ctypes.byref(ctypes.c_void_p()), cupti.standin_drop, None)\n"
    script += "import standin_gpu; assert not standin_gpu.cupti.standin_is_traced()"
    run = gpufacts("profile", "--json", "-o", "-", "--", sys.executable, "-c", script, env=ENVIRONMENT)
    assert "another profiler is using it" in tracing_problems(run)[0]


CRASH = """
    import ctypes, threading
    def work():
        for _ in range(5): gpu.step()
        time.sleep(2); token = "made-up-0123456789"; {}
    thread = threading.Thread(target=work); thread.start(); thread.join()
"""


@pytest.mark.parametrize("command", ["run", "profile"])
@pytest.mark.parametrize(
    ("fault", "code", "words"), [("ctypes.string_at(0)", 139, "a segmentation fault"), ("os.abort()", 134, "an abort")]
)
def test_a_crash_is_the_first_finding_with_the_last_line(gpufacts, tmp_path, command, fault, code, words):
    crashing = program(tmp_path, CRASH.format(fault))
    run = gpufacts(command, "--json", "-o", "-", "--", *crashing, plus=TRAINING, env=ENVIRONMENT, code=code)
    first = run.json["findings"][0]
    assert (first["id"], first["file"], first["line"]) == ("crashed", str(tmp_path / "train.py"), 5)
    assert words in first["evidence"]
    assert 'train.py:5 `time.sleep(2); token = "***"' in first["evidence"]


def test_the_last_line_is_the_cuda_processs_and_not_a_heartbeats_or_a_clean_ups(gpufacts, tmp_path):
    body = """
        import threading
        def beat(): gpu.ctypes.CDLL(None).prctl(15, b"cuda-EvtHandlr"); time.sleep(60)
        for _ in range(20): threading.Thread(target=beat, daemon=True).start()
        time.sleep(3); os.abort()
    """
    python, train = program(tmp_path, body)
    script = f"{python} {train}; code=$?; {python} -c 'import time; time.sleep(2)'; exit $code"
    first = gpufacts("run", "--json", "-o", "-", "--", "sh", "-c", script, env=ENVIRONMENT, code=134).json["findings"][
        0
    ]
    assert (first["file"], first["line"]) == (str(tmp_path / train), 5)


def test_a_crash_shows_through_a_shell_and_its_folder_can_be_redacted(gpufacts, tmp_path):
    script = " ".join(program(tmp_path, CRASH.format("os.abort()"))) + "; exit $?"
    run = gpufacts("run", "--redact", "--json", "-o", "-", "--", "sh", "-c", script, env=ENVIRONMENT, code=134)
    assert [(one["id"], one["line"]) for one in run.json["findings"]] == [("crashed", 5)]
    assert str(tmp_path) not in run.out


LAUNCHER = """
import os, subprocess, sys, time
ranks = [subprocess.Popen(sys.argv[2:], env=os.environ | {"RANK": rank, "WORLD_SIZE": "2"}) for rank in "01"]
os.waitid(os.P_PID, ranks[1].pid, os.WEXITED | os.WNOWAIT)
time.sleep(2)
ranks[0].terminate()
sys.exit(int(sys.argv[1]))
"""


@pytest.mark.parametrize(
    ("ending", "code", "is_crash"), [("os.abort()", 1, True), ("os.abort()", 0, False), ("sys.exit(6)", 1, False)]
)
def test_a_ranks_crash_shows_through_its_launcher(gpufacts, tmp_path, ending, code, is_crash):
    body = f"""
        while os.environ["RANK"] == "0": gpu.step()
        time.sleep(3); {ending}
    """
    command = [sys.executable, "-c", LAUNCHER, str(code), *program(tmp_path, body)]
    run = gpufacts("run", "--redact", "--json", "-o", "-", "--", *command, env=ENVIRONMENT, code=code)
    crashes = [(one["rank"], one["line"]) for one in run.json["findings"] if one["id"] == "crashed"]
    assert crashes == [(1, 3)] * is_crash
    assert str(tmp_path) not in run.out


# The ranks are listed twice a second, so one of these ends just before that.
@pytest.mark.parametrize("seconds", [3.08, 3.16, 3.24, 3.32, 3.4])
def test_a_ranks_crash_shows_whenever_it_comes(gpufacts, tmp_path, seconds):
    body = f"""
        time.sleep(100 if os.environ["RANK"] == "0" else {seconds}); os.abort()
    """
    command = [sys.executable, "-c", LAUNCHER, "1", *program(tmp_path, body)]
    run = gpufacts("run", "--json", "-o", "-", "--", *command, env=ENVIRONMENT, code=1)
    assert [one["rank"] for one in run.json["findings"] if one["id"] == "crashed"] == [1]


@pytest.mark.skipif(IS_SANITIZED, reason="ASan deadlocks when it asks the preloaded clock")
def test_an_old_kernel_shows_a_crash_that_the_launcher_collects_between_two_looks(gpufacts, tmp_path):
    (tmp_path / "forgets").touch()
    old_kernel = {"LD_PRELOAD": str(STANDIN / "troubles/libtroubles.so"), "STANDIN_TROUBLES": str(tmp_path)}
    launcher = LAUNCHER.replace("time.sleep(2)", "time.sleep(0.05); ranks[1].wait()")
    body = """
        time.sleep(100 if os.environ["RANK"] == "0" else 3); os.abort()
    """
    command = ["env", "-u", "LD_PRELOAD", sys.executable, "-c", launcher, "1", *program(tmp_path, body)]
    run = gpufacts("run", "--json", "-o", "-", "--", *command, env=ENVIRONMENT | old_kernel, code=1)
    assert [one["rank"] for one in run.json["findings"] if one["id"] == "crashed"] == [1]


def crash_of_two_ranks(gpufacts, tmp_path, ending):
    """Rank 1 ends and is collected at once. Then rank 0 aborts, as a watchdog makes it."""
    launcher = LAUNCHER.replace(" | os.WNOWAIT", "").replace("terminate()", "send_signal(6); ranks[0].wait()")
    body = f"""
        time.sleep(100 if os.environ["RANK"] == "0" else 3); {ending}
    """
    command = [sys.executable, "-c", launcher, "1", *program(tmp_path, body)]
    return gpufacts("run", "--json", "-o", "-", "--", *command, env=ENVIRONMENT, code=1).json["findings"][0]


@pytest.mark.parametrize(("signal", "rank", "words"), [(11, 1, "segmentation"), (9, 0, "Rank 1 had ended before it")])
def test_of_ranks_that_die_within_one_look_the_first_is_named(gpufacts, tmp_path, signal, rank, words):
    launcher = LAUNCHER.replace("time.sleep(2)", "time.sleep(0.05)")
    launcher = launcher.replace("terminate()", "send_signal(6); time.sleep(1)")
    body = f"""
        time.sleep(100 if os.environ["RANK"] == "0" else 3); os.kill(os.getpid(), {signal})
    """
    command = [sys.executable, "-c", launcher, "1", *program(tmp_path, body)]
    finding = gpufacts("run", "--json", "-o", "-", "--", *command, env=ENVIRONMENT, code=1).json["findings"][0]
    assert (finding["id"], finding["rank"], words in finding["evidence"]) == ("crashed", rank, True)


KEEPS_EXIT_CODES = tuple(map(int, re.findall(r"\d+", os.uname().release)[:2])) >= (6, 15)


@pytest.mark.skipif(not KEEPS_EXIT_CODES, reason="this kernel forgets how a collected process ended")
def test_a_rank_that_is_collected_at_once_still_shows_its_crash(gpufacts, tmp_path):
    finding = crash_of_two_ranks(gpufacts, tmp_path, "os.kill(os.getpid(), 11)")
    assert (finding["id"], finding["rank"], "segmentation fault" in finding["evidence"]) == ("crashed", 1, True)


@pytest.mark.skipif(not KEEPS_EXIT_CODES, reason="this kernel forgets how a collected process ended")
@pytest.mark.parametrize("code", [0, 1])
def test_a_crash_names_the_rank_that_failed_before_it(gpufacts, tmp_path, code):
    finding = crash_of_two_ranks(gpufacts, tmp_path, f"sys.exit({code})")
    assert (finding["rank"], "Rank 1 had ended before it" in finding["evidence"]) == (0, code != 0)


@pytest.mark.parametrize(("ending", "code", "ids"), [("kill -BUS $$", 135, ["crashed"]), ("kill $$", 143, ["unused"])])
def test_only_a_fault_is_a_crash_and_it_needs_no_python(gpufacts, ending, code, ids):
    run = gpufacts("run", "--json", "-o", "-", "--", "sh", "-c", f"sleep 1; {ending}", code=code)
    assert [one["id"] for one in run.json["findings"]] == ids
    assert "line" not in run.json["findings"][0]
