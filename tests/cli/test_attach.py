"""`profile --pid` and `--for`, on real processes beside the stand-in driver."""

import json
import os
import shutil
import socket
import subprocess
import sys

import pytest

from harness.host import BINARY
from harness.jobs import LOCKED, SPINNING, attach, first_finding, running
from harness.pythons import KNOWN
from harness.recordings import judged_again
from harness.tracing import TRAINING

simulated = pytest.mark.simulated_time


@simulated
def test_a_hang_names_the_rank_the_host_and_the_line(gpufacts, tmp_path):
    with running(tmp_path, LOCKED) as job:
        text = " ".join(attach(gpufacts, job).lines)
        result = attach(gpufacts, job, "--json")
    (finding,) = result.json["findings"]
    guilty = next(row for row in result.json["ranks"] if row["rank"] == 1)
    assert (finding["id"], finding["rank"], finding["pid"], finding["line"]) == ("hung", 1, guilty["pid"], 5)
    assert finding["evidence"] == (
        f"Hung: no rank has made progress in 5 s of watching. Rank 1 ({socket.gethostname()}, PID {guilty['pid']}) "
        "waits for a lock at train.py:5, in `save_metrics`. The other 2 wait for it in a collective, at train.py:8."
    )
    assert [(row["rank"], row["waiting"], row["line"], row["gpu"]) for row in result.json["ranks"]] == [
        (0, 100, 8, 0),
        (1, 0, 5, 0),
        (2, 100, 8, 0),
    ]
    assert f"0,2 {socket.gethostname()} 2 of them 100% train.py:8 `loss.item()`" in text
    assert "Starting it under `gpufacts profile --` would add" in text
    assert "hunter2" not in result.out


def test_a_job_that_crashes_during_the_watch_is_named(gpufacts, tmp_path):
    body = """
        ready()
        while not os.path.exists("watched"): time.sleep(0.05)
        time.sleep(1); os.abort()
    """
    with running(tmp_path, body, 1, launched=False) as job:
        script = f"{BINARY} profile --pid {job.pids[0]} --for 6 & sleep 2; touch watched; wait"
        text = " ".join(gpufacts("-c", script, program="sh", plus=job.on_gpu()).lines)
    assert "died of an abort (SIGABRT). The last line seen was train.py:4" in text
    assert "The processes that were watched have ended." in text


HANGS = {
    "a file": ("os.mkfifo('feed'); ready(); open('feed')", "waits for feed at train.py:3"),
    "a file's lock": (
        "import fcntl; one, two = open('held', 'w'), open('held'); fcntl.flock(one, 2); ready(); fcntl.flock(two, 2)",
        "/held at train.py:3",
    ),
    "the network": ("one, two = socket.socketpair(); ready(); one.recv(1)", "waits for the network"),
    "the network, with a time-out": (
        "one, two = socket.socketpair(); one.settimeout(999); ready(); one.recv(1)",
        "waits for the network",
    ),
    "the GIL": ("ready(); ctypes.PyDLL(None).sleep(999)", "holds the GIL and sleeps"),
    "a signal": ("ready(); os.kill(os.getpid(), signal.SIGSTOP)", "is stopped by a signal"),
    "a stopped worker": (
        "from torch.utils.data.dataloader import load; load(lambda: (globals().update(rank=9), "
        "open(f'{os.getppid()}.ready', 'w'), os.kill(os.getpid(), signal.SIGSTOP)))",
        "waits for data at train.py:3. Its loader's worker, PID",
    ),
    "a dead child": (
        "import multiprocessing; q = multiprocessing.Queue(); child = os.fork() or os._exit(1); "
        "os.waitid(os.P_PID, child, os.WEXITED | os.WNOWAIT); ready(); q.get()",
        ", has exited.",
    ),
    "an event loop": ("import asyncio; ready(); asyncio.run(asyncio.Event().wait())", "waits at train.py:3"),
    "a name like a server's": ("def observe(): time.sleep(999)\nready(); observe()", "sleeps at train.py:3"),
    "a secret": ("os.mkfifo('a?token=hf_abcdefgh'); ready(); open('a?token=hf_abcdefgh')", "waits for a?token=*** at"),
    "a hook": (
        "from torch.autograd import backward; import queue\ndef hook(): ready(); queue.Queue().get()\nbackward(hook)",
        "waits for a queue at train.py:4, in `hook`",
    ),
    "a save beside a log": (
        "def log():\n  while True: open('log', 'w').write('x' * 9999); time.sleep(0.01)\n"
        "def save_metrics(): one, two = socket.socketpair(); ready(); one.recv(1)\n"
        "threading.Thread(target=log).start(); save_metrics()",
        "waits for the network",
    ),
    "eval": ("ready(); eval('time.sleep(999)')", "sleeps at train.py:3"),
    "a thread that outlives the main one": (
        "import queue; threading.Thread(target=lambda: queue.Queue().get()).start(); ready()",
        "has left its main code, and waits for a thread at train.py:3",
    ),
    "an exit": ("ready()", "has exited. The other 2 wait"),
}


@simulated
@pytest.mark.parametrize("cause", HANGS)
def test_what_the_late_rank_waits_for(gpufacts, tmp_path, cause):
    line, words = HANGS[cause]
    finding = first_finding(gpufacts, tmp_path, f"if rank != 2: ready(); loss.item()\n{line}")
    assert (finding["id"], finding["rank"]) == ("hung", 2)
    assert words in finding["evidence"].replace("Ranks 0-1 wait", "The other 2 wait")


@simulated
@pytest.mark.parametrize("python", KNOWN)
def test_the_thread_that_holds_the_gil_is_named(gpufacts, tmp_path, python):
    body = """
        def watch():
            ready(); ctypes.PyDLL(None).sleep(999)
        if rank == 0: threading.Thread(target=watch).start(); time.sleep(0.01)
        else: ready()
        loss.item()
    """
    finding = first_finding(gpufacts, tmp_path, body, python=python)
    assert (finding["id"], finding["rank"], finding["line"]) == ("hung", 0, 3)
    assert " the GIL" in finding["evidence"]


@simulated
@pytest.mark.parametrize("python", KNOWN)
def test_spawned_ranks_get_their_numbers(gpufacts, tmp_path, python):
    body = """
        from torch.multiprocessing.spawn import spawn
        def work(rank):
            ready()
            if rank == 2: time.sleep(999)
            loss.item()
        spawn(work, 3)
    """
    with running(tmp_path, body, launched=False, python=python) as job:
        result = gpufacts("profile", "--pid", job.launcher, "--json", plus=job.on_gpu()).json
    assert [row["rank"] for row in result["ranks"]] == [0, 1, 2]
    assert (result["findings"][0]["id"], result["findings"][0]["rank"]) == ("hung", 2)


@simulated
def test_mismatched_collectives(gpufacts, tmp_path):
    body = """
        import torch.distributed.distributed_c10d as dist
        ready()
        if rank == 1: dist.barrier()
        dist.all_reduce = id; dist.all_reduce(loss)
        loss.item()
    """
    finding = first_finding(gpufacts, tmp_path, body)
    assert (finding["id"], finding["rank"], finding["line"]) == ("hung", 1, 4)
    assert "waits in a barrier, at train.py:4. The other 2 wait in an all-reduce, at" in finding["evidence"]


@simulated
def test_a_collective_in_a_branch_is_not_the_others(gpufacts, tmp_path):
    body = "import torch.distributed.distributed_c10d as dist; ready()\nif rank == 1: dist.barrier()\nloss.item()"
    finding = first_finding(gpufacts, tmp_path, body, ranks=2)
    assert (finding["rank"], finding["evidence"].count("a barrier")) == (1, 1)


@simulated
@pytest.mark.parametrize(("ranks", "named"), [(3, 1), (2, None)])
def test_a_rank_that_came_to_the_same_line_another_way_is_named(gpufacts, tmp_path, ranks, named):
    body = "def receive(): loss.item()\nready()\nif rank == 1: receive()\nreceive()"
    finding = first_finding(gpufacts, tmp_path, body, ranks=ranks)
    assert (finding["id"], finding["rank"]) == ("hung", named)
    assert all(f"came there from train.py:{line}." in finding["evidence"] for line in (4, 5))


@simulated
def test_too_short_a_watch_says_so(gpufacts, tmp_path):
    with running(tmp_path, LOCKED) as job:
        (finding,) = attach(gpufacts, job, "--json", "--for", "1").json["findings"]
    assert (finding["id"], "so short a watch" in finding["evidence"]) == ("waiting", True)


@simulated
def test_ranks_at_one_line_name_the_gpu_with_an_xid_and_the_longer_watch(gpufacts, tmp_path):
    with running(tmp_path, "ready(); loss.item()") as job:
        xid = "!file /dev/kmsg = 4,1,99999999000000,-;NVRM: Xid (PCI:0000:00:06): 74, pid=1, NVLink: fatal error\n"
        finding = attach(gpufacts, job, "--json", state=SPINNING + xid).json["findings"][0]
    assert (finding["id"], finding["rank"]) == ("hung", None)
    assert "All 3 ranks stand at train.py:2" in finding["evidence"]
    assert "GPU 0 had Xid 74" in finding["evidence"]
    assert "--for 60" in finding["advice"]


@simulated
def test_a_rank_on_another_host_is_waited_for(gpufacts, tmp_path):
    finding = first_finding(gpufacts, tmp_path, "ready(); loss.item()", WORLD_SIZE="8")
    assert finding["id"] == "waiting"
    assert "the job has waited for 5 s, for one of the 5 ranks that cannot be seen" in finding["evidence"]
    assert "--for 60" in finding["advice"]


LOOK_ALIKES = {
    "a checkpoint": (
        "def save_checkpoint():\n  with open('state', 'wb') as file:\n"
        "    while True: file.seek(0); file.write(bytes(9999)); time.sleep(len(str(time.time())) / 9999)\n"
        "ready(); save_checkpoint()",
        "checkpointing",
        "saves a checkpoint",
    ),
    "a compilation": (
        f"os.symlink({shutil.which('sleep')!r}, 'ptxas'); child = subprocess.Popen(['./ptxas', '999']); "
        "ready(); child.wait()",
        "compiling",
        "compiles",
    ),
    "an evaluation": (
        "def evaluate():\n  for number in range(10**12): total = [number] * 9\nready(); evaluate()",
        "waiting",
        "evaluates at train.py:4",
    ),
    "an idle server": (
        "import http.server as h; server = h.HTTPServer(('127.0.0.1', 0), None); ready(); server.serve_forever()",
        "waiting",
        "is an idle server",
    ),
    "a server in a thread that outlives the main one": (
        "server = socket.create_server(('127.0.0.1', 0)); threading.Thread(target=server.accept).start(); ready()",
        "waiting",
        "is an idle server",
    ),
    "a server in asyncio": (
        "import asyncio; loop = asyncio.new_event_loop(); "
        "loop.run_until_complete(asyncio.start_server(print, '127.0.0.1', 0)); ready(); loop.run_forever()",
        "waiting",
        "is an idle server",
    ),
    "a download": (
        "one, two = socket.socketpair()\nwhile not os.fork():\n  while True: two.send(b'x'); time.sleep(0.01)\n"
        "ready(); one.recv(10**6, socket.MSG_WAITALL)",
        "waiting",
        "is busy",
    ),
    "a breakpoint": ("ready(); breakpoint()\npass", "waiting", "stands at a debugger's breakpoint"),
}


@pytest.mark.parametrize("name", LOOK_ALIKES)
def test_look_alikes_are_no_hangs(gpufacts, tmp_path, name):
    lines, right, words = LOOK_ALIKES[name]
    finding = first_finding(gpufacts, tmp_path, f"if rank != 0: ready(); loss.item()\n{lines}", busy=1)
    assert (finding["id"], finding["rank"]) == (right, 0)
    assert words in finding["evidence"]


@pytest.mark.parametrize("moment", [{"wait": "file", "frozen_seconds": 5}, {"wait": "running", "holds_gil": True}])
def test_a_checkpoint_is_no_hang_wherever_the_last_look_finds_it(gpufacts, tmp_path, moment):
    with running(tmp_path, f"if rank != 0: ready(); loss.item()\n{LOOK_ALIKES['a checkpoint'][0]}", busy=1) as job:
        result = attach(gpufacts, job, "--json").json
    saver = next(rank for rank in result["watched"] if rank["rank"] == 0)
    saver["thread"] |= {"longest_earlier_freeze": 0, "cycling": True} | moment
    assert judged_again(result)[0]["id"] == "checkpointing"


@simulated
def test_a_gpu_that_works_is_a_long_kernel(gpufacts, tmp_path):
    finding = first_finding(gpufacts, tmp_path, "ready(); loss.item()", state=TRAINING)
    assert (finding["id"], "long kernel" in finding["evidence"]) == ("waiting", True)


@simulated
@pytest.mark.parametrize(
    ("line", "is_hung"),
    [
        ("lock = threading.Lock(); lock.acquire(); ready(); lock.acquire()", True),
        (
            "import multiprocessing as m; l = m.Lock(); l.acquire(); os.fork() or time.sleep(999)"
            "; ready(); l.acquire()",
            False,
        ),
        ("ready(); threading.Semaphore(0).acquire()", True),
        ("ready(); threading.Semaphore(0).acquire(timeout=999)", False),
        ("s = threading.Semaphore(0); threading.Timer(999, s.release).start(); ready(); s.acquire()", False),
        ("ready(); time.sleep(999)", False),
        ("ready(); threading.Event().wait()", False),
        ("ready(); subprocess.run(['sleep', '999'])", False),
    ],
)
def test_a_lone_process_is_hung_only_where_nothing_can_wake_it(gpufacts, tmp_path, line, is_hung):
    finding = first_finding(gpufacts, tmp_path, line, state="", ranks=1, launched=False)
    assert (finding["id"], finding["line"]) == ("hung" if is_hung else "waiting", 2)


@simulated
def test_every_job_on_the_gpus_is_judged_alone(gpufacts, tmp_path):
    with running(tmp_path / "a", LOCKED) as one, running(tmp_path / "b", "ready(); loss.item()", 2) as other:
        scenario = f"gpus = 2\n[gpu 0]\n{one.on_gpu()}[gpu 1]\n{other.on_gpu(TRAINING)}"
        both = gpufacts("profile", "--for", "5", "--json", plus=scenario).json
        alone = gpufacts("profile", "--pid", one.launcher, "--json", plus=scenario).json
    assert [one["id"] for one in both["findings"]][:2] == ["hung", "waiting"]
    assert len({row["job"] for row in both["ranks"]}) == 2
    assert sorted(row["pid"] for row in alone["ranks"]) == one.pids
    assert [gpu.get("left_out") for gpu in alone["gpus"]] == [None, "not used by this job"]


@simulated
def test_in_a_container_the_drivers_pids_are_no_help(gpufacts, tmp_path):
    container = "!link /proc/self/ns/pid = pid:[4026532000]\ncompute_processes = 4000001:1073741824\n"
    with running(tmp_path, LOCKED) as job:
        finding = gpufacts("profile", "--pid", job.pids[0], "--json", plus=SPINNING + container).json["findings"][0]
    assert (finding["id"], finding["rank"], finding["gpu"]) == ("hung", 1, 0)


@simulated
def test_a_program_without_python(gpufacts, tmp_path):
    body = "ready(); os.execv('/bin/sleep', ['sleep', '999']) if rank else os.execv('/bin/dd', ['dd', 'if=/dev/zero', "
    finding = first_finding(gpufacts, tmp_path, body + "'of=/dev/null'])", ranks=2, busy=1)
    assert (finding["id"], finding["rank"]) == ("hung", 1)
    assert finding["evidence"].startswith("Probably hung")


@pytest.mark.skipif(os.geteuid() != 0, reason="it takes root to give up a capability")
def test_where_stacks_may_not_be_read_it_says_what_would_allow_it(gpufacts, tmp_path):
    with running(tmp_path, LOCKED) as job:
        host = gpufacts.host(plus=job.on_gpu())
        command = ["setpriv", "--bounding-set=-sys_ptrace", "--inh-caps=-sys_ptrace", BINARY, "profile", "--json"]
        done = subprocess.run([*command, "--pid", str(job.pids[0])], env=host.environment, capture_output=True)
    result = json.loads(done.stdout)
    assert "3 of the processes have no lines" in result["problems"][0]["message"]
    assert "SYS_PTRACE" in result["problems"][0]["advice"]
    assert sorted(row["pid"] for row in result["ranks"]) == job.pids


@simulated
def test_a_saved_result_shows_the_same_and_can_be_redacted(gpufacts, tmp_path):
    with running(tmp_path, LOCKED) as job:
        live = attach(gpufacts, job, "--json", "-o", "saved.json")
    again = gpufacts("profile", "--from", "saved.json", "--json").json
    assert again == json.loads((tmp_path / "saved.json").read_text())
    assert "waits for a lock" in live.err
    hidden = gpufacts("profile", "--from", "saved.json", "--json", "--redact", "--report", "page.html")
    assert hidden.json["findings"][0]["rank"] == 1
    for text in (hidden.out, (tmp_path / "page.html").read_text()):
        assert "waits for a lock" in text
        assert str(tmp_path) not in text
        assert f"({socket.gethostname()}," not in text


def test_hosts_give_one_answer(cluster, gpufacts, tmp_path):
    job = {"WORLD_SIZE": "4", "MASTER_ADDR": "node1", "MASTER_PORT": "29500"}
    with running(tmp_path / "a", "ready(); loss.item()", 2, **job) as first:
        cluster.add("a", gpufacts.host(plus=first.on_gpu()).environment)
        cluster.add_closed_port("down")
        with running(tmp_path / "b", LOCKED.replace("rank == 1", "rank == 3"), 2, FIRST_RANK="2", **job) as second:
            cluster.add("b", gpufacts.host(plus=second.on_gpu() + "uuid = GPU-b").environment)
            result = cluster.run("profile", "--hosts", "a,b,down", "--for", "4", "--json", code=255).json
    assert (result["findings"][0]["id"], result["findings"][0]["rank"]) == ("hung", 3)
    assert [row["rank"] for row in result["ranks"]] == [0, 1, 2, 3]
    assert result["problems"][0]["message"].startswith("down: ")


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["--pid", "4194303"], "no process with PID 4194303"),
        (["--pid", "x"], "--pid"),
        (["--for", "5", "--", sys.executable], "not both"),
        (["--for", "5", "--full"], "--full"),
        (["--from", "x.json", "--pid", "1"], "--pid"),
    ],
)
def test_bad_arguments(gpufacts, words, message):
    assert message in gpufacts("profile", *words, code=2).err
