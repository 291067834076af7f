"""A hung job under `run`, `profile`, `top` and `serve`, and the one question to NCCL."""

import json
import re
import subprocess
import sys
from contextlib import ExitStack
from itertools import islice

import pytest

from harness.host import BINARY
from harness.jobs import LOCKED, SPINNING, TORCHRUN, running, script_in
from harness.tools import free_port
from harness.tracing import PYTHON_PATH

simulated = pytest.mark.simulated_time


def ended_after(seconds, start):
    """As a scheduler ends a job. The draft is copied first."""
    ending = "cp out.json draft.json; for file in *.ready; do kill ${file%.ready}; done; exit 143"
    return ["sh", "-c", f"{start} & sleep {seconds}; {ending}"]


@simulated
@pytest.mark.parametrize("command", ["run", "profile"])
def test_a_hung_command_is_told_after_a_minute_and_kept_in_the_result(gpufacts, tmp_path, command):
    job = ended_after(70, f"{sys.executable} {TORCHRUN} 3 {script_in(tmp_path, LOCKED)}")
    run = gpufacts(command, "--json", "-o", "out.json", "--", *job, plus=SPINNING, env=PYTHON_PATH, code=143)
    assert run.err.count("gpufacts: Hung: no rank has made progress in 6") == 1
    draft, result = (json.loads((tmp_path / name).read_text()) for name in ("draft.json", "out.json"))
    assert (draft["exit_code"], result["exit_code"]) == (None, 143)
    for findings in (draft["findings"], result["findings"]):
        assert (findings[0]["id"], findings[0]["rank"], findings[0]["line"]) == ("hung", 1, 5)
        assert "few_sms" not in [one["id"] for one in findings]
    assert "still running after" in gpufacts("profile", "--from", "draft.json").text


@simulated
def test_a_command_that_ends_well_did_not_hang(gpufacts, tmp_path):
    script = script_in(tmp_path, "ready(); libc.nanosleep((ctypes.c_long * 2)(70, 0), None)")
    run = gpufacts("run", "--json", "-o", "-", "--", sys.executable, script, plus=SPINNING)
    assert (run.err, "watched" in run.json) == ("", False)
    assert "hung" not in [one["id"] for one in run.json["findings"]]


@simulated
@pytest.mark.parametrize("exits", [False, True])
def test_the_tasks_of_a_cancelled_job_give_one_answer(gpufacts, tmp_path, exits):
    for rank in range(3):
        folder = tmp_path / str(rank)
        start = f"cd {folder}; touch out.json; {sys.executable} {script_in(folder, LOCKED)}"
        task = {"SLURM_JOB_ID": "7", "SLURM_STEP_ID": "0", "SLURM_STEP_NUM_TASKS": "3", "RANK": str(rank)}
        options = ["--json", "-o", f"p-{rank}.json", "--", *ended_after(10, start)]
        if exits and rank == 1:
            options[4:] = [sys.executable, "-c", "import time; time.sleep(3)"]
        state = "" if rank == 1 else SPINNING
        gpufacts("profile", *options, plus=f"{state}uuid = GPU-{rank}", env=task | {"WORLD_SIZE": "3"}, code=None)
    alone = gpufacts("profile", "--json", "--from", "p-0.json").json["findings"][0]
    assert (alone["id"], "cannot be seen" in alone["evidence"]) == ("waiting", True)
    findings = gpufacts("profile", "--json", "--from", "p-0.json", "p-1.json", "p-2.json").json["findings"]
    assert [(one["id"], one["rank"]) for one in findings if one["id"] in ("hung", "waiting")] == [("hung", 1)]
    assert "The other 2 wait for it" in findings[0]["evidence"]


@simulated
def test_serve_tells_of_a_stuck_job_after_ten_minutes(gpufacts, tmp_path):
    with running(tmp_path, LOCKED) as job:
        options = ["--listen", "127.0.0.1:0", "--history", "h.db", "--on-event", "cat > event.json; kill $PPID"]
        gpufacts("serve", *options, plus=job.on_gpu(), code=None)
    event = json.loads((tmp_path / "event.json").read_text())
    assert (event["id"], event["severity"], event["gpu"]) == ("job_stuck", "fail", 0)
    # Simulated minutes go by while the real processes wait for a core.
    assert re.match(r"Its job has been stuck for (\d\dm|\dh)", event["message"])
    assert "waits for a lock at train.py:5" in event["message"]
    assert "job_stuck" in [one["id"] for one in gpufacts("history", "--json", "--from", "h.db").json["events"]]
    assert "train.py" not in gpufacts("history", "--redact", "--json", "--from", "h.db").out


@simulated
@pytest.mark.parametrize(("late", "is_stuck"), [("time.sleep(9999)", True), ("input()", False)])
def test_top_marks_a_hung_job_and_no_other(gpufacts, tmp_path, late, is_stuck):
    with running(tmp_path, f"ready()\nif rank == 1: {late}\nloss.item()") as job:
        environment = gpufacts.host(plus=job.on_gpu()).environment
        with subprocess.Popen([BINARY, "top", "--json", "-d", "5"], env=environment, stdout=subprocess.PIPE) as top:
            lines = list(islice(top.stdout, 125))
            top.kill()
    gpus = [json.loads(line)["gpus"][0] for line in lines]
    assert (gpus[115]["stuck"], gpus[-1]["stuck"], gpus[-1]["availability"]) == (False, is_stuck, "busy")


# As NCCL 2.28.9 answers.
ANSWER = """
Communicators... (0.000s)
    0         1         2         4         8         8   RUNNING  MISMATCH

#0-0 (fbe9b3d0c3e5ba27) MISMATCH
  Communicator ranks have different AllReduce operation counts
  7 ranks have launched up to operation 73
  Rank 5 has launched up to operation 71 -- GPU 1 managed by process 4086 on node 10.0.0.2
"""
SERVICE = f"""
    import torch.distributed.distributed_c10d as dist
    def serve():
        while True:
            client = server.accept()[0]
            print(client.recv(99), file=open("questions", "a"), flush=True)
            client.sendall({ANSWER.encode()!r}); client.close()
    server = socket.create_server(("127.0.0.1", int(os.environ["PORT"])), reuse_port=True)
    threading.Thread(target=serve, daemon=True).start()
    ready()
    if rank == 1 and "MAKES_ONE" in os.environ: threading.Thread(target=dist.new_group).start()
    loss.item()
"""


def test_nccl_is_asked_once_and_only_where_that_is_safe(gpufacts, tmp_path):
    """It takes a real minute, since the jobs answer in real time."""
    own, risky, shared, elsewhere, foreign = (str(free_port()) for _ in range(5))
    ports = {"own": own, "risky": risky, "shared": shared, "sharing": shared, "foreign": elsewhere}
    with ExitStack() as stack:
        jobs = {}
        for name, port in ports.items():
            variables = {"PORT": port, "NCCL_RAS_ADDR": f"localhost:{foreign if name == 'foreign' else port}"}
            variables |= {"WORLD_SIZE": "8"} | ({"MAKES_ONE": "1"} if name == "risky" else {})
            jobs[name] = stack.enter_context(running(tmp_path / name, SERVICE, 2, **variables))
        scenario = f"gpus = {len(jobs)}\n"
        scenario += "".join(f"[gpu {index}]\n{job.on_gpu()}" for index, job in enumerate(jobs.values()))
        gpufacts("profile", "--for", "3", plus=scenario)
        assert not list(tmp_path.glob("*/questions"))
        findings = gpufacts("profile", "--for", "62", "--json", plus=scenario).json["findings"]
    assert {file.parent.name: file.read_text() for file in tmp_path.glob("*/questions")} == {
        "own": "b'VERBOSE STATUS\\n'\n"
    }
    (named,) = (one for one in findings if one["rank"] == 5)
    assert "rank 5 (10.0.0.2, PID 4086) has launched 71 of AllReduce, and the others 73" in named["evidence"]
    evidence = " ".join(one["evidence"] for one in findings)
    for reason in ("may be making a communicator", "another job listens on port", "no rank listens on port"):
        assert reason in evidence


@simulated
@pytest.mark.parametrize("gpm", ["", "nvmlGpm* = absent\n"])
def test_the_sensors_alone_say_probably(gpufacts, gpm):
    findings = gpufacts("run", "--for", "3", "--json", "-o", "-", plus=SPINNING + gpm).json["findings"]
    assert (findings[0]["id"], findings[0]["evidence"][:13]) == ("hung", "Probably hung")
    assert "few_sms" not in [one["id"] for one in findings]
    working = SPINNING + gpm + ("nvmlDeviceGetUtilizationRates = 100 9\n" if gpm else "gpm(12) = 0.5\n")
    assert "hung" not in gpufacts("run", "--for", "3", "--json", "-o", "-", plus=working).out


@simulated
@pytest.mark.parametrize(("memory", "sent", "is_hung"), [(0.004, 7e8, True), (0.15, 7e8, False), (0.004, 6e9, False)])
def test_polling_the_hosts_memory_is_a_spin_and_a_transfer_is_none(gpufacts, memory, sent, is_hung):
    plus = f"{SPINNING}pcie_rx = 6e9\npcie_tx = {sent}\ngpm(10) = {memory}\n"
    assert ('"hung"' in gpufacts("run", "--for", "3", "--json", "-o", "-", plus=plus).out) == is_hung
