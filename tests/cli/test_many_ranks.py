"""Jobs of more ranks than are kept whole: merged from files, saved again, and traced live."""

import copy
import json
import re
import resource
import subprocess

import pytest

from harness.host import BINARY
from harness.runner import LONGEST_RUN
from harness.saved_profiles import FINDING, FRAMES, LOGGING, operator, profile_around
from harness.tracing import ENVIRONMENT, TRAINING, program

HOSTS, GPUS_OF_A_HOST = 10, 4
RANKS = HOSTS * GPUS_OF_A_HOST
SLOWEST = 21
THREAD = {"stack": 0, "wait": "lock", "frozen_seconds": 0, "longest_earlier_freeze": 0, "loop_seconds": 0}
WATCHED = {
    "seconds": 3,
    "cores": 0,
    "write_rate": 0,
    "gpu_state": "idle",
    "quiet_seconds": 0,
    "thread": THREAD,
    "frames": FRAMES[:1],
}


def result_of(run, rank):
    """It sees all GPUs of its host, and its smallest operator is a collective."""
    number, own = divmod(rank, GPUS_OF_A_HOST)
    result = profile_around(run, host=f"node{number}")
    owner = {"host": f"node{number}", "pid": 100 + rank, "rank": rank, "gpu": own}
    gpus = [copy.deepcopy(result["gpus"][0]) for _ in range(GPUS_OF_A_HOST)]
    for index, gpu in enumerate(gpus):
        left_out = None if index == own else f"in use by someone else: PID {rank}{index}"
        gpu |= {"index": index, "used_by_command": not left_out, "left_out": left_out}
        gpu["recording"]["gpu"]["uuid"] = f"GPU-{number:08x}-{index:04x}-4000-8000-000000000000"
    (process,) = result["processes"]
    process |= owner | {"world_size": RANKS, "collectives": {"rows": 2, "number": "7 8", "seconds": "0.1 0.2"}}
    whole = process["whole"]
    whole["operators"] = [
        *whole["operators"],
        *(operator(f"op{i}", 0.02 if rank == SLOWEST else 0.01, ("k", "other")) for i in range(40)),
        operator("all_reduce", 0.001, ("nccl", "communication")),
    ]
    whole["idle"] = [
        {"cause": "host_work", **LOGGING, "line": i, "seconds": 0.1, "share": 1, "stack": 6} for i in range(20)
    ]
    findings = [FINDING | owner | {"command": [], "line": line, "advice": f"Pad by {rank}."} for line in range(12)]
    findings = [one | {"evidence": f"{one['evidence']} At {one['line']}."} for one in findings]
    findings.append({"id": "slow_start", "kind": "remark", "evidence": f"It took {rank} s.", **owner})
    problems = [{"id": "not_traced", "message": f"{rank} records were dropped.", "advice": "None."}]
    watched = [WATCHED | owner]
    return result | {
        "monotonic_start": 1 + rank,
        "gpus": gpus,
        "findings": findings,
        "problems": problems,
        "watched": watched,
    }


@pytest.fixture(scope="module")
def files(run, tmp_path_factory):
    paths = [tmp_path_factory.getbasetemp() / f"rank-{rank}.json" for rank in range(RANKS)]
    for rank, path in enumerate(paths):
        path.write_text(json.dumps(result_of(run, rank)))
    return paths


def test_the_answer_fits_a_screen(gpufacts, files):
    shown = gpufacts("profile", "--from", *files, env={"COLUMNS": "100"})
    assert len(shown.lines) <= 45
    assert shown.width <= 100
    assert shown.line("GPUs 0-39. Save about 23 ms")
    assert shown.line("--json and --report have all", "findings in full")
    assert shown.line("Tracing: 0 records were dropped. (39 more like it)")
    assert shown.line("40 GPUs: NVIDIA H100")
    assert shown.line("The GPUs of 10 hosts")


def test_scattered_gpus_are_counted(gpufacts, files):
    shown = gpufacts("profile", "--from", *(path for i, path in enumerate(files) if i % 2 == 0), env={"COLUMNS": "100"})
    assert shown.line("20 GPUs, such as 0,2,4. Save about")
    assert shown.line("Left out: 20 GPUs, such as 1,3,5, in use by someone else.")


def test_slim_processes_keep_what_compares_ranks(gpufacts, run, files):
    job = gpufacts("profile", "--json", "--from", *files).json
    assert job["processes"][0]["rank"] == SLOWEST
    assert [len(one["frames"]) for one in job["processes"]] == [len(FRAMES)] * 4 + [1] * (RANKS - 4)
    for process in job["processes"][4:]:
        operators, idle = process["whole"]["operators"], process["whole"]["idle"]
        assert process["gpu"] == process["rank"]
        assert (process["world_size"], process["collectives"]["seconds"]) == (RANKS, "0.1 0.2")
        assert [row["name"] for row in operators[23:]] == ["op20", "all_reduce", "(smaller operators)"]
        assert operators[0]["line"] == 697
        assert sum(row["seconds"] for row in operators) == pytest.approx(2.001)
        assert (len(idle), sum(row["share"] for row in idle)) == (9, pytest.approx(20))
    assert [(one["rank"], one["gpu"]) for one in job["watched"]] == [(rank, rank) for rank in range(RANKS)]
    with_timelines = [gpu["index"] for gpu in job["gpus"] if gpu["recording"]["intervals"]["rows"] > 3]
    assert sorted(one["gpu"] for one in job["processes"][:4]) == with_timelines
    for gpu in job["gpus"]:
        assert (gpu["left_out"], gpu["working"]) == (None, run["gpus"][0]["working"])
        assert gpu["activity.sm"] == pytest.approx(run["gpus"][0]["activity.sm"])


def test_a_left_out_gpu_keeps_its_figures(gpufacts, run, files):
    gpu = gpufacts("profile", "--json", "--from", *files[1:]).gpus[0]
    assert gpu["left_out"]
    for key in ["activity.sm", "power.mean", "memory.peak"]:
        assert gpu[key] == pytest.approx(run["gpus"][0][key])


def test_the_merged_job_opens_again(gpufacts, files, tmp_path):
    merged = gpufacts("profile", "--from", *files, "--json", "-o", "job.json", "--report", "job.html")
    assert gpufacts("profile", "--from", "job.json").out in merged.err
    report = (tmp_path / "job.html").read_text()
    assert len(re.findall(r"<h2>GPU \d+:", report)) == 4
    assert "node9" in report


def test_the_first_bad_file_is_the_one_named(gpufacts, files):
    assert "cannot read one.json" in gpufacts("profile", "--from", *files[:3], "one.json", "two.json", code=2).err
    assert "hold the same run" in gpufacts("profile", "--from", *files, files[5], code=2).err


def test_a_result_with_too_many_frames_is_saved_with_fewer(gpufacts, run, tmp_path):
    names = [f"{rank}.json" for rank in range(3)]
    for rank, name in enumerate(names):
        result = result_of(run, rank)
        result["processes"][0]["frames"] = FRAMES + [{"caller": 0, "origin": "own", "function": "f" * 24_000}] * 1000
        (tmp_path / name).write_text(json.dumps(result))
    gpufacts("profile", "--from", *names, "--json", "-o", "job.json")
    assert gpufacts("profile", "--from", "job.json").line("Step: 100 ms")


def test_live_ranks_all_keep_a_row_with_few_open_files(gpufacts, tmp_path):
    body = f"""
        import resource
        all_started, started = os.pipe()
        for rank in [*range({RANKS}), 0, 0, 0]:
            if os.fork() == 0:
                os.environ["RANK"] = str(rank)
                import standin_gpu as gpu
                gpu.step(); gpu.synchronize()
                os.close(started)
                os.read(all_started, 1)
                sys.exit()
        os.close(started)
        for _ in range({RANKS} + 3): os.wait()
        print(resource.getrlimit(resource.RLIMIT_NOFILE)[0])
        """
    command = program(tmp_path, body)
    # CUDA must not start before the forks.
    (tmp_path / "train.py").write_text((tmp_path / "train.py").read_text().replace(", standin_gpu as gpu", "", 1))
    few = (40, resource.getrlimit(resource.RLIMIT_NOFILE)[1])
    done = subprocess.run(
        [BINARY, "profile", "--json", "-o", "p.json", "--", *command],
        cwd=tmp_path,
        env=gpufacts.host(plus=TRAINING).environment | ENVIRONMENT,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, few),
        capture_output=True,
        timeout=LONGEST_RUN,
        check=True,
    )
    assert done.stdout == b"40\n"
    processes = json.loads((tmp_path / "p.json").read_text())["processes"]
    assert {one["rank"] for one in processes} == set(range(RANKS))
