"""`top` in a real terminal. tests/unit/app/top_test.cpp has its layout."""

import json
import os
import re
import shlex
import shutil
import signal
import subprocess
import termios
from contextlib import contextmanager
from pathlib import Path

import pytest

from harness.exporter import serving, xids_again_and_again
from harness.history import UNITS_HISTORY, changed, recorded_seconds
from harness.host import BINARY
from harness.runner import IS_SANITIZED, LONGEST_RUN
from harness.tmux import terminal_running
from harness.tools import eventually

COLOUR = re.compile(r"\x1b\[(\d+;)*3[1-6]m")


@pytest.fixture
def top(gpufacts):
    """Starts it from dash, which has job control but, unlike bash, does not restore the terminal's modes itself."""

    @contextmanager
    def start(on="busy", plus="", **variables):
        host = gpufacts.host(on, plus)
        with terminal_running(["dash", "-i"], host.environment | {"PS1": "ready> "}) as terminal:
            terminal.host = host
            terminal.shows("ready>")
            terminal.modes_before = modes_of(terminal)
            settings = [f"{name}={value}" for name, value in variables.items()]
            terminal.press(shlex.join(["env", *settings, str(BINARY), "top", "-d", "0.25"]), "Enter")
            terminal.shows("q quit")
            yield terminal

    return start


def modes_of(terminal):
    descriptor = os.open(terminal.variable("pane_tty"), os.O_RDONLY | os.O_NOCTTY)
    try:
        return termios.tcgetattr(descriptor)
    finally:
        os.close(descriptor)


def pid_of_top(terminal):
    shell = terminal.variable("pane_pid")
    foreground_group = Path(f"/proc/{shell}/stat").read_text().rpartition(")")[2].split()[5]
    return int(foreground_group)


def assert_restored(terminal):
    terminal.shows("ready>", without="q quit")
    eventually(lambda: modes_of(terminal), lambda modes: modes == terminal.modes_before)
    assert [terminal.variable(name) for name in ["alternate_on", "cursor_flag", "keypad_cursor_flag"]] == list("010")


def test_eight_gpus_and_the_keys(top):
    with top("nvswitch") as terminal:
        text = terminal.shows("Tens", "70%", "thermal", "pretrain", "━")
        assert re.findall(r"^[ >] (\d) .*/700", text, re.MULTILINE) == list("01234567")
        assert COLOUR.search(terminal.text("-e"))
        terminal.press("Right", "j", "g")
        terminal.shows("GPU 2: ", "2002", without="2001")
        terminal.press("g", "s", "/", "rank 33", "BSpace", "Enter")
        terminal.shows("sort: GPU", "filter: rank 3 ", "2003", without="2002")
        terminal.press("Escape")
        terminal.shows("2000", without="filter:")
        terminal.press("+", "?")
        terminal.shows("every 0.5 s", "Press any key to go back")
        terminal.press("x", "p")
        terminal.shows("paused", "2000")


def test_it_tells_free_held_busy_and_faulty_apart(top):
    with top("shared") as terminal:
        text = terminal.shows(
            "2 free, 1 held, 4 busy, 1 faulty", "GPU 5 is faulty: uncorrected ECC", "RAM 404.3/2016 GiB"
        )
        assert re.search(r"4100 .* 0% +>\d+s ", text)


@contextmanager
def process_on_the_gpu(folder, has_gpu_open=True):
    """A real one, and the lines of a scenario that list it."""
    (folder / "dev").mkdir()
    with (
        (folder / ("dev/nvidia0" if has_gpu_open else "dev/other")).open("w") as device,
        subprocess.Popen(["sleep", "999"], stdout=device) as process,
    ):
        try:
            yield process, f"compute_processes = {process.pid}:4096\n!link /proc/{process.pid} = /proc/{process.pid}\n"
        finally:
            process.kill()


def answer_whether_to_end(terminal, process, key):
    terminal.shows("sleep 999")
    terminal.press("Down", "x")
    terminal.shows(f"End {process.pid} of")
    terminal.press(key)


@pytest.mark.parametrize(("key", "number"), [("y", signal.SIGTERM), ("K", signal.SIGKILL)])
def test_a_process_is_ended_only_after_a_yes(top, tmp_path, key, number):
    with process_on_the_gpu(tmp_path) as (process, plus), top("h100", plus) as terminal:
        answer_whether_to_end(terminal, process, "n")
        terminal.shows("q quit")
        terminal.press("x" + key)
        terminal.shows(f"End {process.pid} of")
        assert process.poll() is None
        terminal.press(key)
        assert process.wait(LONGEST_RUN) == -number


@pytest.mark.parametrize(
    ("has_gpu_open", "more", "why"),
    [(False, "", "it has no GPU open"), (True, "!link /proc/self/ns/pid = pid:[4026532999]", "in a container")],
)
def test_a_pid_that_may_be_another_processes_gets_no_signal(top, tmp_path, has_gpu_open, more, why):
    with process_on_the_gpu(tmp_path, has_gpu_open) as (process, plus), top("h100", plus + more) as terminal:
        answer_whether_to_end(terminal, process, "y")
        terminal.shows("No signal was sent", why)
        assert process.poll() is None


def test_a_pid_that_is_reused_during_the_question_gets_no_signal(top, tmp_path):
    with process_on_the_gpu(tmp_path) as (first, plus), top("h100", plus) as terminal:
        terminal.shows("sleep 999")
        terminal.press("Down", "x")
        terminal.shows(f"End {first.pid} of")
        (tmp_path / "later").mkdir()
        with process_on_the_gpu(tmp_path / "later") as (second, _):
            (link,) = tmp_path.glob(f".host*/root/proc/{first.pid}")
            link.unlink()
            link.symlink_to(f"/proc/{second.pid}")
            terminal.press("y")
            terminal.shows("No signal was sent", "already ended")
            assert (first.poll(), second.poll()) == (None, None)


def test_it_follows_any_size(top):
    with top(COLUMNS=50, LINES=10) as terminal:
        for columns, lines in [(1, 1), (200, 3), (3, 70), (180, 50)]:
            terminal.resize(columns, lines)
        text = terminal.shows("Temperature", "H100 80GB HBM3", "PCIe GB/s", "train.py")
        assert len(text.splitlines()[0]) == 180
        assert text.splitlines()[49].startswith("q quit")


RESIZE_BEFORE_THE_HANDLER = """
#include <dlfcn.h>
#include <signal.h>
#include <sys/ioctl.h>
int sigaction(int number, const struct sigaction* wanted, struct sigaction* old) {
  if (number == SIGWINCH && wanted) ioctl(1, TIOCSWINSZ, &(struct winsize){.ws_row = 20, .ws_col = 70});
  return ((typeof(sigaction)*)dlsym(RTLD_NEXT, "sigaction"))(number, wanted, old);
}
"""


@pytest.mark.skipif(IS_SANITIZED, reason="a sanitizer must be the first library")
def test_it_follows_a_resize_during_its_start(top, tmp_path):
    compiler = ["cc", "-D_GNU_SOURCE", "-shared", "-fPIC", "-xc", "-", "-o", tmp_path / "resize.so"]
    subprocess.run(compiler, input=RESIZE_BEFORE_THE_HANDLER, text=True, check=True)
    with top(LD_PRELOAD=tmp_path / "resize.so") as terminal:
        eventually(terminal.text, lambda text: text.splitlines()[19].startswith("q quit"))


@pytest.mark.parametrize("term", ["no-such-terminal", "dumb"])
def test_ascii_without_colour_on_an_unknown_terminal(top, term):
    with top(TERM=term, LANG="C", NO_COLOR=1) as terminal:
        assert terminal.shows("96%", "train.py", "#").isascii()
        assert not COLOUR.search(terminal.text("-e"))
        terminal.press("q")
        assert_restored(terminal)


@pytest.mark.parametrize("way", ["q", "C-c", "C-\\", signal.SIGTERM, signal.SIGHUP])
def test_each_exit_restores_the_terminal(top, way):
    with top() as terminal:
        assert modes_of(terminal) != terminal.modes_before
        if isinstance(way, str):
            terminal.press(way)
        else:
            os.kill(pid_of_top(terminal), way)
        assert_restored(terminal)
        terminal.press("echo status $?", "Enter")
        terminal.shows("status 0")


def test_suspending_gives_the_terminal_back(top):
    with top() as terminal:
        terminal.press("C-z")
        assert_restored(terminal)
        terminal.press("fg", "Enter")
        terminal.shows("train.py")
        terminal.press("?")
        terminal.shows("Press any key to go back")
        terminal.press("q")
        assert_restored(terminal)


def test_a_hung_gpu_goes_stale_while_the_others_and_the_keys_go_on(top):
    faults = f"""
        [gpu 1 after faults]
        nvmlDeviceGetTemperature* = hang
        [gpu 2 after faults]
        nvmlDevice* = error 15
        [gpu 0]
        {xids_again_and_again(79)}
        [gpu 3 after heat]
        temperature = 77
    """
    with top("dual-socket", faults) as terminal:
        terminal.shows("1  free", "2  free")
        terminal.host.cue("faults")
        terminal.shows("1  faulty  no answer for", "2  faulty  GPU lost", "GPU 0: Xid 79", without=" 77 ")
        terminal.host.cue("heat")
        terminal.shows("1  faulty  no answer for", " 77 ")
        terminal.press("1")
        terminal.shows("GPU 1: NVIDIA H100", "Processes: timed out")
        terminal.press("q")
        assert_restored(terminal)


def test_a_gpu_that_is_slow_to_start_is_not_faulty(gpufacts):
    slow = "gpus = 2\n[gpu 1]\nnvmlDeviceGetTemperature* = hang\n[gpu 1 at 5]\nnvmlDeviceGetTemperature* = normal"
    seen = []
    with subprocess.Popen(
        [BINARY, "top", "--json", "-d", "0.25"], env=gpufacts.host(plus=slow).environment, stdout=subprocess.PIPE
    ) as top:
        while not seen or seen[-1] is None:
            seen.append(json.loads(top.stdout.readline())["gpus"][1]["availability"])
        top.kill()
    assert (seen[0], seen[-1]) == (None, "free")


def test_cards_without_gpm_say_so_once(top):
    with top("mixed") as terminal:
        text = terminal.shows("No activity readings for GPUs 0-1", "later", "Util", "Watts", without="Tens")
        assert text.count("No activity") == 1


def test_it_ends_when_its_terminal_goes_away(gpufacts):
    ours, theirs = os.openpty()
    # It is no controlling terminal, so no SIGHUP comes.
    with subprocess.Popen([BINARY, "top"], env=gpufacts.host().environment, stdin=theirs, stdout=theirs) as process:
        os.close(theirs)
        try:
            with open(ours, "rb", buffering=0) as screen:
                assert screen.read(1)
            assert process.wait(LONGEST_RUN) == 0
        finally:
            process.kill()


def test_off_a_terminal_it_points_to_a_query_that_works(gpufacts):
    refusal = gpufacts("top", code=2)
    (query,) = re.findall(r"gpufacts (--query-gpu=\S+) -l 1", refusal.err)
    assert (refusal.out, refusal.calls()) == ("", [])
    assert gpufacts(query, on="busy").line("96", "642.50 W")


def test_top_has_the_idle_time_that_the_history_knows(gpufacts):
    host = gpufacts.host("shared")
    path = host.root / UNITS_HISTORY
    path.parent.mkdir(parents=True)
    with serving(host, "--history", str(path)):
        eventually(lambda: recorded_seconds(path) > 2)
    # As if the recorder had seen it work five hours before.
    update = "UPDATE packed_process_seconds SET idle = 183000, seen_working = 1 WHERE idle > 50"
    shutil.move(changed(path.parent, update, sample=path), path)
    with terminal_running([str(BINARY), "top"], host.environment) as terminal:
        assert ">5h" not in terminal.shows("5h05m")
