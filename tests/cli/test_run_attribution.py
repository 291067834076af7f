"""Which GPUs `run` speaks of, and over what time."""

import re

import pytest

pytestmark = pytest.mark.simulated_time

TRAINING = "include parts/training\n"
# The stand-in's /proc learns that process 4000 is the command's child from the command itself.
ADOPT = 'echo "4000 (python) S $PPID" > "$GPUFACTS_SYSROOT/proc/4000/stat"; sleep 2'
OWN_PROCESS = "[all]\n!process 4000 = 0 python train.py\n[gpu {} at 1]\ncompute_processes = 4000:1\n" + TRAINING


def summary(gpufacts, *command, **options):
    return gpufacts("run", "--json", "-o", "-", "--", *command, **options)


def marks(run):
    return [(gpu["used_by_command"], gpu["left_out"] is not None) for gpu in run.gpus]


def findings(run):
    return [(finding["id"], finding["gpu"]) for finding in run.json["findings"]]


@pytest.mark.parametrize("visible", ["6,7", "GPU-0a1b2c3d-0006,GPU-0a1b2c3d-0007"])
def test_hidden_gpus_are_left_out_but_stay_in_the_json(gpufacts, visible):
    run = summary(gpufacts, "sleep", "1", on="nvswitch", env={"CUDA_VISIBLE_DEVICES": visible})
    assert marks(run) == [(False, True)] * 6 + [(False, False)] * 2
    assert run.gpus[0]["activity.tensor"] == pytest.approx(70)
    assert findings(run) == [("unused", None)]


def test_choosing_gpus_does_not_change_which_are_hidden(gpufacts):
    run = gpufacts(
        "run", "--json", "-o", "-", "-i", "0,6", "--", "true", on="nvswitch", env={"CUDA_VISIBLE_DEVICES": "6"}
    )
    assert [gpu["left_out"] for gpu in run.gpus] == ["hidden from the command by CUDA_VISIBLE_DEVICES", None]


def test_only_the_commands_own_work_is_diagnosed(gpufacts):
    run = summary(gpufacts, "sh", "-c", ADOPT, on="nvswitch", plus=OWN_PROCESS.format(5))
    assert marks(run) == [(False, True)] * 4 + [(False, False), (True, False), (False, False), (False, False)]
    assert run.gpus[0]["left_out"].startswith("in use by someone else: 2000 (")
    assert {gpu for _, gpu in findings(run)} == {5}


def test_a_command_that_chooses_another_gpu_itself_is_followed(gpufacts):
    run = summary(
        gpufacts, "sh", "-c", ADOPT, plus="gpus = 2\n" + OWN_PROCESS.format(1), env={"CUDA_VISIBLE_DEVICES": "0"}
    )
    assert marks(run)[1] == (True, False)


@pytest.mark.parametrize(
    ("scenario", "plus"),
    [
        ("pid-namespace", ""),
        ("h100", ""),
        ("h100", "nvmlDeviceGet*RunningProcesses* = error 4"),
        ("h100", "compute_processes = 77:1\n!process 77 = 0 nvidia-cuda-mps-server"),
        ("h100", "!process 77 = 0 python\n[at 1]\ncompute_processes = 77:1"),
    ],
)
def test_where_it_cannot_tell_it_keeps_the_gpu(gpufacts, scenario, plus):
    run = summary(gpufacts, "sleep", "1.5", on=scenario, plus=TRAINING + plus)
    assert marks(run) == [(None, False)]
    assert run.gpu["unavailable"]["used_by_command"]
    assert ("tensor_bound", 0) in findings(run)


def test_another_users_later_job_is_left_out(gpufacts):
    plus = "!process 77 = 54321 python\n!file /proc/77/cgroup = 0::/user.slice\n[at 1]\ncompute_processes = 77:1\n"
    assert marks(summary(gpufacts, "sleep", "2", plus=plus + TRAINING)) == [(False, True)]


def test_several_gpus_share_a_table_and_only_equal_findings_merge(gpufacts):
    plus = TRAINING + "gpus = 3\nthrottle = 0x4\n[gpu 1]\nthrottle = 0x20"
    run = gpufacts("run", "-o", "-", "--for", "2", plus=plus)
    assert run.line("GPUs 0-2: NVIDIA H100")
    rows = [line.split() for line in run.lines if re.match(r"(\d|Total) +\d+ J", line)]
    assert [row[0] for row in rows] == ["0", "1", "2", "Total"]
    assert int(rows[3][1]) == pytest.approx(sum(int(row[1]) for row in rows[:3]), abs=2)
    assert run.line("GPUs 0-2. Tensor-bound")
    assert run.lines[run.lines.index(run.line("GPU 1. Save about")) + 1].startswith("Throttled by heat")
    assert run.out.count("Throttled by heat") == 1
    assert "Throttled by the power limit" in run.out


def test_the_table_covers_the_span_of_the_findings(gpufacts):
    run = gpufacts("run", "-o", "-", "--", "sleep", "3", plus="[at 2]\n" + TRAINING)
    in_table = re.search(r"tensor (\d+)%", run.line("Activity"))[1]
    assert run.line(f"the tensor cores were {in_table}% active")
    assert int(in_table) >= 69
