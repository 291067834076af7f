"""Conditions that have broken GPU tools on users' machines."""

import pytest

from harness.runner import reason


def test_no_driver_names_the_card_and_what_to_install(gpufacts):
    status = gpufacts(on="no-driver", code=12)
    assert status.line("00000000:01:00.0", "AD102")
    assert "Install NVIDIA's driver" in status.err


def test_the_systems_id_list_gives_the_product_name(gpufacts):
    listed = r"!file /usr/share/misc/pci.ids = 10dd  Other\x0a10de  NVIDIA\x0a\x092684  AD102 [GeForce RTX 4090]"
    assert gpufacts(on="no-driver", plus=listed, code=12).line("GeForce RTX 4090")


def test_a_module_that_is_not_loaded(gpufacts):
    status = gpufacts(on="driver-not-loaded", code=9)
    assert status.line("GH100")
    assert "modprobe nvidia" in status.err


def test_nouveau_holds_the_card(gpufacts):
    held = "!card 0000:00:06.0 = 0x10de 0x2330 0x030200 nouveau"
    assert "nouveau" in gpufacts(on="driver-not-loaded", plus=held, code=9).err


def test_no_card_at_all_points_to_the_demo(gpufacts):
    assert "--demo" in gpufacts(on="no-gpu", code=12).err


def test_an_upgrade_without_a_reboot_shows_both_versions(gpufacts):
    status = gpufacts(on="driver-mismatch", code=18)
    assert all(words in status.err for words in ["580.178.04", "570.133.20", "reboot"])
    assert "no gpu" not in (status.out + status.err).lower()


def test_the_nvml_stub_is_named_and_never_called(gpufacts):
    snapshot = gpufacts("snapshot", on="nvml-stub")
    assert "nvml-stub/libnvidia-ml.so.1 is the CUDA toolkit's stub" in snapshot.err
    assert snapshot.gpu["sm.count"] == 132  # the banner would have broken the JSON


def test_the_cuda_stub_leaves_nvml_working(gpufacts):
    snapshot = gpufacts("snapshot", on="cuda-stub")
    assert "cuda-stub/libcuda.so.1 is the CUDA toolkit's stub" in snapshot.err
    assert snapshot.gpu["temperature.gpu"] == 40
    assert reason(snapshot.gpu, "cuda.warp_size").startswith("driver unavailable")


def test_two_stubs_are_both_named(gpufacts):
    status = gpufacts(plus="!library nvml-stub cuda-stub", code=9)
    assert status.err.count("toolkit's stub") == 2
    assert "WARNING" not in status.out


def test_a_container_that_lost_its_devices(gpufacts):
    message = gpufacts(on="lost-devices", code=255).err
    assert all(words in message for words in ["/dev/nvidiactl", "not a hardware fault", "recreate the container"])


@pytest.mark.parametrize("scenario", ["driver-470", "driver-535", "driver-535-early"])
def test_an_old_driver_falls_back_to_older_calls(gpufacts, scenario):
    gpu = gpufacts("snapshot", on=scenario).gpu
    assert (gpu["temperature.gpu"], gpu["throttling"], gpu["pci.baseClass"]) == (71, "power cap", 3)
    held = {process["pid"]: process["used_memory"] for process in gpu["processes"]}
    assert held == {1251: 68176314368, 1300: 543162368, 900: 4194304}
    assert reason(gpu, "temperature.gpu.tlimit") == "driver too old"
    assert reason(gpu, "cuda.host_memory_pools_supported") == "driver too old"


def test_driver_470_cannot_tell_reserved_memory(gpufacts):
    gpu = gpufacts("snapshot", on="driver-470").gpu
    assert (gpu["memory.total"], reason(gpu, "memory.reserved")) == (80 << 30, "driver too old")


def test_after_a_suspend_only_cuda_fails(gpufacts):
    snapshot = gpufacts("snapshot", on="after-suspend")
    assert "nvidia_uvm" in snapshot.err
    assert snapshot.gpu["power.draw"] == 21.5
    assert "CUDA" in reason(snapshot.gpu, "cuda.warp_size")
    assert gpufacts(on="after-suspend").err == ""


def test_an_older_jetson_works_from_cuda_alone(gpufacts):
    assert gpufacts(on="jetson").line("Orin")
    gpu = gpufacts("snapshot", on="jetson").gpu
    assert (gpu["chip"], gpu["cores.cuda"], gpu["memory.shared"]) == ("GA10B", 2048, True)
    assert "misreports" in reason(gpu, "peak.bandwidth")


def test_a_lost_gpu_keeps_its_row(gpufacts):
    status = gpufacts(on="gpu-lost", code=15)
    assert [line[0] for line in status.lines if "GPU lost" in line] == ["1", "2"]
    assert status.line("3 NVIDIA H100", "40 °C")
    assert "dmesg" in status.err
    gpus = gpufacts("snapshot", on="gpu-lost", code=15).gpus
    assert [gpu["cuda.index"] for gpu in gpus] == [0, None, None, 1]
    assert reason(gpus[2], "memory.total") == "GPU lost"


def test_a_bad_gpu_that_is_not_asked_about_is_not_touched(gpufacts):
    status = gpufacts("-i", "0,3", on="gpu-hung")
    assert {call.gpu for call in status.calls("nvmlDevice")} == {-1, 0, 3}


def test_a_null_handle_is_never_used(gpufacts):
    status = gpufacts("--json", on="mixed", plus="[gpu 0]\nnvmlDeviceGetHandleByIndex_v2 = null", code=255)
    assert [gpu["state"] for gpu in status.gpus] == ["unreadable", "ok"]


def test_a_forbidden_gpu_is_a_row_and_no_error(gpufacts):
    status = gpufacts(on="mixed", plus="[gpu 0]\nnvmlDeviceGetHandleByIndex_v2 = error 4")
    assert status.line("0 ", "no permission")
    assert status.line("RTX 4090", "40 °C")


@pytest.mark.simulated_time
def test_a_hung_gpu_does_not_hide_the_others(gpufacts):
    snapshot = gpufacts("snapshot", "--timeout", "2", on="gpu-hung", code=15)
    assert [gpu["state"] for gpu in snapshot.gpus] == ["ok", "hung", "ok", "ok"]
    assert snapshot.gpus[1]["name"] == "NVIDIA H100 80GB HBM3"
    assert reason(snapshot.gpus[1], "temperature.gpu") == "timed out"
    assert "--timeout" in snapshot.err


@pytest.mark.simulated_time
def test_gpus_are_read_side_by_side(gpufacts):
    status = gpufacts("--timeout", "2", on="nvswitch", plus="nvmlDeviceGetName = hang", code=15)
    stuck = status.calls("nvmlDeviceGetName")
    assert sorted(call.gpu for call in stuck) == [*range(8)]
    assert len({call.thread for call in stuck}) == 8


@pytest.mark.parametrize(("function", "library"), [("nvmlInit_v2", "NVML"), ("cuInit", "CUDA")])
@pytest.mark.simulated_time
def test_a_library_that_never_starts(gpufacts, function, library):
    info = gpufacts("info", "--timeout", "1", plus=f"{function} = hang", code=15)
    assert f"{library} did not answer within 1 s" in info.err


def test_no_wake_leaves_a_sleeping_card_alone(gpufacts):
    status = gpufacts("--no-wake", on="laptop-asleep")
    assert status.line("AD106", "suspended")
    assert status.calls() == []
    assert gpufacts(on="laptop-asleep").line("40 °C")
    assert gpufacts("--no-wake", on="rtx4090").line("40 °C")


def test_a_container_with_one_mig_slice(gpufacts):
    gpu = gpufacts("snapshot", on="mig-container").gpu
    (instance,) = gpu["mig"]
    assert reason(gpu, "memory.total") == "no permission"
    assert (instance["index"], instance["memory.total"], instance["cuda.index"]) == (2, 10468982784, 0)
    assert [process["pid"] for process in instance["processes"]] == [3200]


def test_mig_gives_reasons_and_no_guesses(gpufacts):
    gpu = gpufacts("snapshot", on="mig").gpu
    for field in ["utilization.gpu", "cores.cuda", "peak.fp32"]:
        assert "MIG is on" in reason(gpu, field)
    assert [(instance["index"], instance["sm.count"]) for instance in gpu["mig"]] == [(0, 60), (2, 16), (5, 16)]


def test_a_vgpu_has_no_full_card_peak(gpufacts):
    gpu = gpufacts("snapshot", on="vgpu").gpu
    assert all("share" in reason(gpu, field) for field in gpu if field.startswith("peak."))
    assert reason(gpu, "clocks.max.sm") == reason(gpu, "energy.total") == "not supported"
    assert gpu["memory.total"] == 20 << 30


def test_gb10_shares_memory_and_has_no_pcie_figure(gpufacts):
    assert gpufacts(on="gb10").line("GB10", "shared with host")
    gpu = gpufacts("snapshot", "-i", "000f:01:00.0", on="gb10").gpu
    assert (gpu["pci.bus_id"], gpu["pci.domain"]) == ("0000000F:01:00.0", 15)
    assert {value for field, value in gpu.items() if field.startswith("pcie.")} == {None}
    assert gpu["peak.bandwidth"] == pytest.approx(273e9, rel=0.01)


def test_gh200_keeps_the_module_apart(gpufacts):
    gpu = gpufacts("snapshot", on="gh200").gpu
    assert (gpu["power.draw"], gpu["module.power.draw.average"]) == (110, 185)
    assert (gpu["affinity.numa"], gpu["numa.id"]) == ("0", 1)


def test_wsl2(gpufacts):
    gpu = gpufacts("--json", on="wsl2").gpu
    assert reason(gpu["processes"][0], "used_memory") == "not supported"
    assert gpu["name"].startswith("\ufffd")
    status = gpufacts(on="wsl2")
    assert status.line("410", "n/a")
    assert "\x1b" not in status.out


def test_a_hosts_pid_never_names_a_local_process(gpufacts):
    status = gpufacts(on="pid-namespace")
    assert status.line("1251", "518 MiB", "outside this PID namespace")
    assert "bystander" not in status.out
    assert gpufacts(on="pid-namespace", plus="!link /proc/1251/fd/4 = /dev/nvidia0").line("1251", "bystander")


def test_mixed_cards_are_joined_by_uuid(gpufacts):
    gpus = gpufacts("snapshot", on="mixed").gpus
    assert [(gpu["index"], gpu["cuda.index"], gpu["chip"], gpu["sm.count"]) for gpu in gpus] == [
        (0, 1, "GP107", 6),
        (1, 0, "AD102", 128),
    ]


def test_a_gpu_hidden_from_cuda(gpufacts):
    gpus = gpufacts("snapshot", on="hidden-from-cuda").gpus
    assert [gpu["cuda.index"] for gpu in gpus] == [1, None, 0, None]
    assert (gpus[1]["temperature.gpu"], reason(gpus[1], "cuda.warp_size")) == (40, "hidden from CUDA")


@pytest.mark.parametrize("visible", ["", "0,0"])
def test_all_gpus_hidden_from_cuda(gpufacts, visible):
    snapshot = gpufacts("snapshot", env={"CUDA_VISIBLE_DEVICES": visible})
    assert reason(snapshot.gpu, "cuda.index") == "hidden from CUDA"
    assert "CUDA_VISIBLE_DEVICES" in snapshot.err


def test_a_card_newer_than_the_catalogue(gpufacts):
    gpu = gpufacts("snapshot", on="future-card").gpu
    assert (gpu["name"], gpu["compute_cap"], gpu["sm.count"], gpu["cores.cuda"]) == ("NVIDIA Z900", "19.0", 250, 40000)
    for field in ["chip", "architecture", "memory.type", "cores.tensor", "peak.fp32", "peak.bandwidth"]:
        assert reason(gpu, field) == "not in the catalogue"


def test_no_energy_counter_is_null_and_never_zero(gpufacts):
    gpu = gpufacts("snapshot", on="pascal").gpu
    assert (gpu["power.draw"], reason(gpu, "energy.total")) == (35, "not supported")


def test_593_watts_on_a_laptop_is_implausible(gpufacts):
    assert gpufacts(on="laptop-593w").line("implausible", "160 W")
    assert reason(gpufacts("snapshot", on="laptop-593w").gpu, "power.draw.instant").startswith("implausible")


def test_a_live_machine_says_why_its_driver_did_not_load(gpufacts):
    plus = "!file /dev/kmsg = 5,1,5000000,-;Loading of unsigned module is rejected"
    assert "signature was refused" in gpufacts(on="driver-not-loaded", plus=plus, code=9).err


def test_rubin_has_its_name_and_no_guessed_peak(gpufacts):
    plus = "capability = 10 7\nnvmlDeviceGetArchitecture = 13\npci = 00000000:2A:00.0 0x3FF010DE 0x16C110DE 3 2"
    gpu = gpufacts("snapshot", plus=plus).gpu
    assert (gpu["architecture"], gpu["compute_cap"], gpu["peak.tensor.bf16"]) == ("Rubin", "10.7", None)
