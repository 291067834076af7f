"""The error messages that people paste."""

import pytest

from harness.sent import TABLE, alarms, read

NOT_LOADED = "NVIDIA-SMI has failed because it couldn't communicate with the NVIDIA driver."
REJECTED = "modprobe: ERROR: could not insert 'nvidia': Key was rejected by service"


@pytest.mark.parametrize(
    ("text", "check", "advice"),
    [
        (NOT_LOADED, "driver", "modprobe"),
        ("Failed to initialize NVML: Unknown Error", "driver", "container"),
        ("bash: nvidia-smi: command not found", "driver", "Install"),
        ("No devices were found", "driver", "NVRM"),
        ("Unable to determine the device handle for GPU3: 0000:3B:00.0: GPU is lost.", "response", "Reboot"),
        ("RuntimeError: Error 802: system not yet initialized", "cuda", "fabricmanager"),
        ("CUDA error: uncorrectable ECC error encountered", "cuda", "reset"),
        ("RuntimeError: Found no NVIDIA driver on your system.", "cuda", "--gpus all"),
        ("The NVIDIA driver on your system is too old (found version 11040).", "cuda", "Upgrade"),
        ("CUDA error: no CUDA-capable device is detected", "cuda", "CUDA_VISIBLE_DEVICES"),
        ("'nvidia-smi' is not recognized as an internal or external command,", "driver", "Windows"),
        ("NVIDIA-SMI has failed because you do not have sufficient permissions.", "device_nodes", "administrator"),
        (f"C:\\Users\\ada>nvidia-smi\n{NOT_LOADED}", "driver", "Device Manager"),
        (REJECTED, "driver", "mokutil"),
        (f"{NOT_LOADED}\n$ sudo modprobe nvidia\n{REJECTED}", "driver", "mokutil"),
        (f"{NOT_LOADED}\nmodprobe: FATAL: Module nvidia not found in directory /lib/modules/6.8", "driver", "Reinst"),
        (f"{NOT_LOADED}\n{REJECTED.replace('nvidia', 'nvidia_peermem')}", "driver", "modprobe"),
    ],
)
def test_a_pasted_error_fails_with_advice(gpufacts, text, check, advice):
    alarm = alarms(gpufacts, text)[check]
    assert (alarm["result"], advice in alarm["advice"]) == ("fail", True), alarm


def test_an_answer_ends_an_error_of_nvidia_smi_but_not_one_of_cuda(gpufacts):
    error = "Error 802: system not yet initialized\n"
    assert alarms(gpufacts, TABLE + error).keys() == alarms(gpufacts, error + TABLE).keys() == {"cuda"}
    assert alarms(gpufacts, f"{NOT_LOADED}\n$ nvidia-smi\n{TABLE}") == {}


@pytest.mark.parametrize(
    "text",
    [
        TABLE.replace("8800MiB", "/home/ada"),
        "index, name, memory.used [MiB]\n0, NVIDIA A10, ada\n",
        "Failed to initialize NVML: Unknown Error for ada",
        "Failed to initialize NVML: no luck for ada",
    ],
)
def test_redacting_removes_what_is_quoted_from_a_file(gpufacts, text):
    for words in [["snapshot"], [], ["check", "-v"]]:
        run = gpufacts(*words, "--from", "-", "--redact", stdin=text, code=None)
        assert run.code != 2
        assert " ada" not in (run.out + run.err).replace("/", " ").replace('"', " ")


def test_redacting_leaves_a_known_error(gpufacts):
    run = read(gpufacts, "Failed to initialize NVML: Driver/library version mismatch", "--redact", code=None)
    assert "Driver/library version mismatch" in run.out
