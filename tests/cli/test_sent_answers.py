"""Which GPUs a file of several answers describes: the rows of queries, loops, and the output of several commands."""

import re

import pytest

from harness.sent import TABLE, alarms, read, refusal

BROKEN = TABLE.replace("Off |                    0 |", "Off |                    7 |")
FAN_FAILS = re.sub(r"\| ?\d+%", "|ERR!", TABLE, count=1)
WITHOUT_GPU_1 = re.sub(r"\|   1  Tesla.*\n.*\n.*\n", "", TABLE)
ECC = "ecc.errors.uncorrected.volatile.total"


def report(*sections, address="03", count=3):
    return f"====NVSMI LOG====\n\nAttached GPUs : {count}\nGPU 00000000:{address}:00.0\n" + "".join(sections) + "\n"


TEMPERATURE = "    Temperature\n        GPU Current Temp : 35 C\n"
ERRORS = "    ECC Errors\n        Volatile\n            DRAM Uncorrectable : 2\n    Fan Speed : 30 %\n"


def states(gpufacts, text, *more):
    return [gpu["state"] for gpu in read(gpufacts, text, *more, code=None).gpus]


@pytest.mark.parametrize(
    "text",
    [
        BROKEN + report(TEMPERATURE),
        report(TEMPERATURE) + BROKEN,
        TABLE + report(ERRORS),
        f"{TABLE}index, {ECC}\n1, 4\n",
        f"{BROKEN}index, memory.used [MiB]\n0, 1 MiB\n1, 2 MiB\n",
        f"index, {ECC}\n0, 0\n1, 12\nindex, memory.used [MiB]\n0, 1 MiB\n1, 2 MiB\n",
        f"index, {ECC}\n3, 0\n1, 9\n",
        "index, ecc.errors.uncorrected.volatile.l2_cache\n0, 0\n1, 1\n",
    ],
)
def test_no_answer_hides_the_fault_of_gpu_1(gpufacts, text):
    assert alarms(gpufacts, text)["ecc.errors"]["gpu"] == 1


def test_reports_of_different_sections_add_up(gpufacts):
    text = f"$ nvidia-smi -q -d ECC\n{report(ERRORS)}$ nvidia-smi -q -d TEMPERATURE\n{report(TEMPERATURE)}"
    assert "ecc.errors" in alarms(gpufacts, text)
    assert read(gpufacts, text).gpu["temperature.gpu"] == 35


@pytest.mark.parametrize("text", [FAN_FAILS + 2 * TABLE, f"ada@a:~$ nvidia-smi\n{BROKEN}ada@a:~$ nvidia-smi\n{TABLE}"])
def test_errors_that_one_machine_has_lost_do_not_count(gpufacts, text):
    assert alarms(gpufacts, text) == {}


def test_the_later_answer_counts(gpufacts):
    assert alarms(gpufacts, f"{BROKEN}index, {ECC}\n1, 0\n") == {}


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (BROKEN + TABLE.replace("00000000:0", "00000000:8"), "different machines"),
        (f"ada@a:~$ nvidia-smi\n{BROKEN}[ada@b ~]$ nvidia-smi\n{TABLE}", "different machines"),
        (BROKEN + FAN_FAILS, "nothing says that they are of one machine"),
        (FAN_FAILS + TABLE, "nothing says that they are of one machine"),
        (f"ada@a:~$ srun -w n1 nvidia-smi\n{BROKEN}ada@a:~$ srun -w n2 nvidia-smi\n{TABLE}", "--at"),
        (f"ada@a:~$ for h in b c d; do ssh $h nvidia-smi; done\n{BROKEN}{TABLE}{TABLE}", "--at"),
        (BROKEN + TABLE, "nothing says that they are of one machine"),
        (f"node 1:\n{TABLE}node 2:\n{BROKEN}node 3:\n{TABLE}", "nothing says that they are of one machine"),
        (BROKEN + report(TEMPERATURE, address="99"), "different machines"),
        (f"{TABLE}name, memory.used [MiB]\nTesla K40c, 0 MiB\n", "which GPUs"),
        (
            "$ nvidia-smi --query-gpu=name,memory.used --format=csv -l 1\nname, memory.used [MiB]\n"
            "NVIDIA A10, 1 MiB\nNVIDIA A10, 2 MiB\n",
            "GPUs or moments",
        ),
    ],
)
def test_what_is_ambiguous_is_refused(gpufacts, text, words):
    assert words in refusal(gpufacts, text)


@pytest.mark.parametrize(
    ("name", "serial"), [("GeForce RTX 3090", "[N/A]"), ("GeForce RTX 3090", "0"), ("Tesla K80", "0321")]
)
def test_a_serial_number_that_gpus_share_starts_no_sample(gpufacts, name, serial):
    assert len(read(gpufacts, "name, serial, temperature.gpu\n" + f"{name}, {serial}, 40\n" * 2).gpus) == 2


@pytest.mark.parametrize("row", ["name, driver_version\nTITAN V, 550.54", "uuid, name\nGPU-0a1b, NVIDIA A10"])
def test_a_greeting_is_no_gpu(gpufacts, row):
    assert len(read(gpufacts, f"{row}\nThanks, Bob\n").gpus) == 1


def test_throttling_is_judged_by_its_flags(gpufacts):
    header = "index, clocks_throttle_reasons.hw_slowdown\n"
    assert alarms(gpufacts, header + "0, Active\n")["throttling"]["result"] == "warn"
    checks = gpufacts("check", "--json", "--from", "-", stdin=header + "0, Not Active\n").json["checks"]
    assert [check["result"] for check in checks if check["id"] == "throttling"] == ["skip"]


def test_a_gpu_that_leaves_a_loop_is_lost(gpufacts):
    assert states(gpufacts, TABLE + WITHOUT_GPU_1) == ["ok", "lost", "ok"]
    assert states(gpufacts, f"$ nvidia-smi\n{TABLE}$ nvidia-smi\n{WITHOUT_GPU_1}") == ["ok", "lost", "ok"]
    assert states(gpufacts, "index, temperature.gpu\n0, 30\n1, 30\n0, 30\n0, 30\n") == ["ok", "lost"]
    both = report(TEMPERATURE, f"\nGPU 00000000:04:00.0\n{TEMPERATURE}", count=2)
    assert states(gpufacts, both + report(TEMPERATURE, count=1)) == ["ok", "lost"]
    later = TABLE + WITHOUT_GPU_1.replace("04:00:00", "04:05:00")
    assert states(gpufacts, later, "--at", "2026-03-02 04:01") == ["ok"] * 3


@pytest.mark.parametrize(
    "text",
    [
        TABLE + TABLE[: TABLE.index("|   1  Tesla")],
        TABLE + WITHOUT_GPU_1 + TABLE,
        f"$ nvidia-smi\n{TABLE}$ nvidia-smi -i 0,2\n{WITHOUT_GPU_1}",
        f"{TABLE}And in the container:\n{WITHOUT_GPU_1}",
        "index, temperature.gpu\n0, 30\n1, 30\n2, 30\n0, 30\n",
    ],
)
def test_a_cut_or_another_command_loses_no_gpu(gpufacts, text):
    assert states(gpufacts, text) == ["ok"] * 3
