import pytest


def test_shows_versions_load_and_throttling(gpufacts):
    status = gpufacts(on="busy")
    assert status.line("580.178.04", "CUDA 13.0")
    assert status.line("NVIDIA H100 80GB HBM3", "busy", "71 °C", "642/700 W", "98%", "64.0/79.6 GiB", "1755 MHz")
    assert status.line("power cap")
    assert status.err == ""


def test_an_idle_gpu_is_not_called_throttled(gpufacts):
    assert "throttled" not in gpufacts(plus="throttle = 1").out


def test_processes_have_user_command_and_memory(gpufacts):
    status = gpufacts(on="busy")
    assert status.line("1251", "root", "63.5 GiB", "python train.py --epochs 3")
    assert status.line("1300", "54321", "518 MiB", "viewer scene.usd")


def test_a_process_in_two_lists_is_one_row(gpufacts):
    types = [(process["pid"], process["type"]) for process in gpufacts("--json", on="busy").gpu["processes"]]
    assert sorted(types) == [(900, "graphics"), (1251, "compute"), (1300, "compute+graphics")]


def test_a_long_process_list_is_whole(gpufacts):
    listed = " ".join(f"{pid}:4096" for pid in range(5000, 5300))
    processes = gpufacts("--json", plus=f"compute_processes = {listed}").gpu["processes"]
    assert [process["pid"] for process in processes] == [*range(5000, 5300)]


def test_eight_gpus_take_a_line_each(gpufacts):
    rows = [line for line in gpufacts(on="nvswitch").lines if "H100" in line and "MHz" in line]
    assert [row.split()[0] for row in rows] == [*"01234567"]


def test_instances_stand_under_their_parent(gpufacts):
    status = gpufacts(on="mig")
    parent = status.lines.index(status.line("H100"))
    assert status.lines[parent + 1] == status.line("MIG 0", "3g.40gb", "20.0/39.5 GiB")
    assert status.lines[parent + 3] == status.line("MIG 5", "1g.10gb")
    assert status.line("MIG 2", "3200", "embed.py")
    assert status.out.count("3200") == 1


def test_starts_no_cuda_and_makes_no_dear_call(gpufacts):
    status = gpufacts(on="busy")
    assert status.calls("nvmlDeviceGetPowerUsage")
    for expensive in ["cu", "nvmlDeviceGetTotalEnergyConsumption", "nvmlDeviceGetCpuAffinity", "nvmlDeviceGetSamples"]:
        assert status.calls(expensive) == []


def test_no_gpus_is_no_error(gpufacts):
    assert gpufacts("--json", plus="gpus = 0\n!remove /sys/bus").gpus == []


@pytest.mark.parametrize("scenario", ["mixed", "no-driver"])
def test_lists_what_only_sysfs_knows(gpufacts, scenario):
    (device,) = gpufacts("--json", on=scenario, code=None).json["other_devices"]
    assert (device["vendor"], device["kernel_driver"]) == {"mixed": ("Intel", "i915")}.get(scenario, ("NVIDIA", "none"))
