import shutil

from harness.runner import DATA


def save(gpufacts, name, on="h100", plus=""):
    gpufacts("snapshot", "-o", name, on=on, plus=plus, code=None)
    return name


def differences(run):
    return {one["field"]: one for one in run.json["groups"][-1]["differences"]}


def test_identifiers_and_moving_readings_count_only_with_all(gpufacts):
    files = save(gpufacts, "a"), save(gpufacts, "b", "busy", "uuid = GPU-ffffffff-0000-4000-8000-00000000a100")
    assert gpufacts("diff", *files).lines == ["No difference between the 2 machines."]
    assert {"uuid", "temperature.gpu"} <= set(differences(gpufacts("diff", "--all", "--json", *files, code=1)))


def test_one_file_is_held_against_this_machine(gpufacts):
    run = gpufacts("diff", save(gpufacts, "there"), plus="nvmlDeviceGetEnforcedPowerLimit = 500000", code=1)
    assert run.lines == ["Where Field there this machine", "GPU 0 enforced.power.limit 700 W 500 W"]


def test_a_broken_driver_is_a_difference(gpufacts):
    run = gpufacts("diff", "--json", save(gpufacts, "there"), plus="cuInit = error 999", code=1)
    assert {field: one["value"] for field, one in differences(run).items()} == {"problems": "cuda_failed"}


def test_lost_gpus_and_pairs_are_named(gpufacts):
    usual = save(gpufacts, "usual", "dual-socket")
    assert gpufacts("diff", usual, on="gpu-lost", code=1).lines[1:] == ["GPUs 1-2 state ok lost"]
    moved = "[gpu 0-1]\nnvmlDeviceGetTopologyCommonAncestor(0-1) = 30"
    assert gpufacts("diff", usual, on="dual-socket", plus=moved, code=1).line("GPU 0 to 1", "path PIX PHB")


def test_values_that_round_alike_are_shown_apart(gpufacts):
    run = gpufacts("diff", save(gpufacts, "a"), plus="nvmlDeviceGetEnforcedPowerLimit = 700100", code=1)
    assert run.line("700 W 700.1 W")


def test_many_machines_are_grouped_and_the_odd_named(gpufacts, tmp_path):
    save(gpufacts, "odd", plus="nvmlDeviceGetVbiosVersion = 1.2")
    usual = [shutil.copy(tmp_path / save(gpufacts, "usual"), tmp_path / "node").name] * 7
    # The XML lacks every CUDA field, which is no difference.
    files = ["odd", *usual, DATA / "h100-smi.xml"]
    run = gpufacts("diff", *files, code=1)
    assert run.line("Usual, 8 machines", "and 3 more")
    assert run.line("Different, 1 machine: odd")
    groups = gpufacts("diff", "--json", *files, code=1).json["groups"]
    odd = {"field": "vbios_version", "gpus": [0], "value": "1.2", "usual": "96.00.DA.00.0C"}
    assert groups[1:] == [{"machines": ["odd"], "differences": [odd]}]


def test_the_file_at_fault_is_named(gpufacts, tmp_path):
    (tmp_path / "blank").write_text("")
    four, one = save(gpufacts, "four", "dual-socket"), save(gpufacts, "one")
    assert "blank: it is empty" in gpufacts("diff", one, "blank", four, code=2).err
    assert "in one, no GPU" in gpufacts("diff", "-i", "3", four, one, code=6).err
    assert "only once" in gpufacts("diff", "-", "--from", "-", code=2).err
    assert "takes one file" in gpufacts("diff", code=2).err


def test_a_file_that_lacks_gpus_is_not_called_equal(gpufacts):
    gpufacts("snapshot", "-i", "0", "-o", "one", on="dual-socket")
    run = gpufacts("diff", "one", on="dual-socket")
    assert "No difference" not in run.out
    assert run.line("Only 1 of the 4 GPUs", "in one")
    assert gpufacts("diff", "one", "-i", "0", on="dual-socket").line("No difference")
    none = save(gpufacts, "none", "no-gpu")
    assert gpufacts("diff", "--json", none, none).json["notes"] == ["There is no GPU in none."] * 2


def test_few_fields_are_not_called_equal(gpufacts):
    run = gpufacts("diff", "-", stdin=gpufacts("--json", "--query-gpu=name,memory.total").out)
    assert "No difference" not in run.out
    assert run.line("fields of a GPU could be compared")
    assert "No difference" not in gpufacts("diff", "-", stdin=gpufacts("--json").out).out
