"""What programs may rely on. Additions join tests/data/released/surface.txt, and removals the changelog."""

import ast
import importlib
import json
import re
import subprocess
import sys

import pytest

from harness.exporter import serving, xids_again_and_again
from harness.host import BINARY, ROOT
from harness.jobs import running
from harness.recordings import replayed
from harness.runner import DATA, IS_SANITIZED, LONGEST_RUN
from harness.surface import LIST, flags_in, keys_in, listed, metrics_in, names_in
from harness.tools import environment_for, eventually
from harness.tracing import profile_of_tiny_kernels, profile_with_a_region
from record import workloads

pytestmark = pytest.mark.skipif(IS_SANITIZED, reason="the surface is the same in every build")

RELEASED = DATA / "released"


def assert_is_listed(kind, lines):
    found = {f"{kind} {line}" for line in lines}
    assert not listed(kind) - found, "programs may rely on these:\n" + "\n".join(sorted(listed(kind) - found))
    assert not found - listed(kind), f"add these to {LIST.name}:\n" + "\n".join(sorted(found - listed(kind)))


@pytest.fixture
def package(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "python")
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    return importlib.import_module("gpufacts")


def test_commands_and_flags(gpufacts):
    overview = gpufacts("--help").out
    commands = re.findall(r"^  (\w+)  ", overview.partition("\nOptions\n")[0], re.MULTILINE)
    assert_is_listed("command", commands)
    pages = {"gpufacts": overview} | {command: gpufacts(command, "--help").out for command in commands}
    assert_is_listed("flag", (f"{command} {flag}" for command, page in pages.items() for flag in flags_in(page)))


def test_fields(gpufacts):
    fields = gpufacts("fields", "--json").json["fields"]
    names = ((field, name) for field in fields for name in [field["name"], *field["aliases"]])
    assert_is_listed("field", (f"{one['scope']} {name} {one['type']} {one['unit']}".strip() for one, name in names))


# The title, the scenario and the arguments. Together the documents of one title hold all its keys.
DOCUMENTS = [
    ("status", "mig", "--json"),
    ("status", "driver-not-loaded", "--json"),
    ("list", "mig", "-L --json"),
    ("apps", "mig", "--query-compute-apps=pid --json"),
    ("snapshot", "nvlink", "snapshot"),
    ("snapshot", "cluster", "snapshot"),
    ("info", "nvlink", "info --json"),
    ("fetch", "h100", "fetch --json"),
    ("topo", "nvlink", "topo --json"),
    ("topo", "cluster", "topo --json"),
    ("fields", "h100", "fields --json"),
    ("check", "h100", "check --json"),
    ("checks", "h100", f"check --json --from {DATA / 'snapshot-v1.json'} {DATA / 'h100-smi.xml'}"),
    ("diff", "nvlink", f"diff --json {DATA / 'snapshot-v1.json'}"),
    ("history", "h100", f"history --json --from {DATA / 'history-v1.db'}"),
    *(
        ("usage", "h100", f"usage --json --by {key} --from {DATA / 'history-v1.db'}")
        for key in ["user", "job", "pod", "gpu"]
    ),
    ("bench", "nvlink", "bench --json --only peer"),
    ("bench", "mig-container", "bench --json --force --only fp32 --sustain 0.1"),
    ("run", "busy", "run --json -o - --for 0.3"),
    ("run", "gpu-lost", "run --json -o - -- sleep 0.3"),
    ("run", "driver-not-loaded", "run --json -o - -- true"),
]


@pytest.mark.parametrize("title", sorted({title for title, _, _ in DOCUMENTS}))
def test_json_keys(gpufacts, title):
    runs = (gpufacts(*words.split(), on=on, code=None) for its_title, on, words in DOCUMENTS if its_title == title)
    assert_is_listed(f"key {title}", (key for run in runs for key in keys_in(run.json)))


def test_the_keys_of_top_and_of_hosts(gpufacts, tmp_path):
    host = gpufacts.host("busy", xids_again_and_again(13))
    with subprocess.Popen([BINARY, "top", "--json"], env=host.environment, stdout=subprocess.PIPE) as top:
        line = next(one for one in map(json.loads, top.stdout) if one["watched"][0]["xids"])
        top.terminate()
    # The rest of each is a snapshot.
    assert_is_listed("key top", keys_in({"watched": line["watched"]}))
    without_ssh = {"env": {"PATH": str(tmp_path)}, "code": 255}
    assert_is_listed("key hosts", keys_in(gpufacts("--hosts", "a", "--json", **without_ssh).json))
    assert_is_listed("key hosts_diff", keys_in(gpufacts("diff", "--hosts", "a", "--json", **without_ssh).json))


def test_the_c_interfaces_keys(gpufacts):
    script = """
import json
import gpufacts
tracker = gpufacts.Tracker()
with tracker.region("one"):
    pass
tracker.summary("one")
asked = {"gpu": [], "update": [], "summary": [b"step"], "take": [b"one"]}
print(json.dumps({name: tracker._ask(f"tracker_{name}", *words) for name, words in asked.items()}))
"""
    environment = environment_for(gpufacts.host())
    out = subprocess.check_output([sys.executable, "-c", script], env=environment, timeout=LONGEST_RUN)
    assert_is_listed("key tracker", keys_in(json.loads(out)))


def test_event_ids(gpufacts):
    histories = [gpufacts("history", "--json", "--from", path).json for path in DATA.glob("history-v*.db")]
    ids = {one["id"] for history in histories for one in history["events"]}
    # The samples are older than this one, which test_hangs.py has.
    ids.add("job_stuck")
    assert_is_listed("event", ids)
    assert all(f"`{name}`" in (ROOT / "docs/history.md").read_text() for name in ids)


def test_check_ids(gpufacts):
    plus = "cuda_order = 0\n!card 0000:07:00.0 = 0x10de 0x22a3 0x068000 nvidia-nvswitch"
    ids = {one["id"] for one in gpufacts("check", "--load", "1", "--json", on="cluster", plus=plus).json["checks"]}
    # These three appear only where they apply.
    for name in ["no-p2p", "vgpu-unlicensed"]:
        lines = (DATA / f"cases/{name}.scenario").read_text()
        ids |= {
            one["id"]
            for one in gpufacts("check", "--expect-model", "H100", "--json", plus=lines, code=None).json["checks"]
        }
    assert_is_listed("check", ids)
    assert gpufacts("check", "--demo", "--ignore", ",".join(ids - {"load"})).line("Result: SKIP")
    documented = re.findall(r"^\| `([\w.]+)` \|", (ROOT / "docs/health.md").read_text(), re.MULTILINE)
    assert sorted(documented) == sorted(ids)


TRAINING = "include parts/training\n"
FINDINGS = {
    "unused": "",
    "cannot_tell": "nvmlGpmQueryDeviceSupport = 0",
    "tensor_bound": TRAINING,
    "tensor_unused": TRAINING + "gpm(5) = 0\ngpm(12) = 60",
    "low_tensor_use": TRAINING + "gpm(5) = 20",
    "memory_growth": TRAINING
    + "".join(f"[at {step / 5}]\nmemory = 85520809984 0 {step * 10**9}\n" for step in range(1, 60)),
    "memory_bound": TRAINING + "gpm(10) = 90",
    "pcie_bound": TRAINING + "pcie_rx = 50e9",
    "hung": "include parts/spinning\n",
    "few_sms": TRAINING + "gpm(2) = 5",
    "launch_bound": TRAINING + "gpm(1-2) = 30\npcie_rx = 0",
    "idle_gaps": TRAINING + "gpm(1-2) = square 100 0 1.4\npcie_rx = 0",
    "throttled": TRAINING + "throttle = 0x20",
    "other_process": TRAINING + "compute_processes = 1:1 2:1",
    "straggler": TRAINING + "gpus = 2\n[gpu 1]\nnvmlDeviceGetClockInfo(0-1) = 1000",
    "slow_start": "[at 2.5]\n" + TRAINING,
}


def test_the_keys_and_ids_of_profiles(gpufacts, tmp_path):
    profiles = [replayed(name) for name in workloads()]
    # No recording has a tracker or a problem in it.
    profiles[0] = profiles[0] | {"regions": profile_with_a_region(gpufacts).json["regions"]}
    profiles[1] = profiles[1] | {"problems": gpufacts("profile", "--json", "-o", "-", "--", "true").json["problems"]}
    # Its GPUs are as in `run`.
    assert_is_listed("key profile", (key for one in profiles for key in keys_in(one | {"gpus": []})))
    crash = gpufacts("run", "--json", "-o", "-", "--", "sh", "-c", "kill -SEGV $$", code=139).json
    with running(tmp_path, "ready(); time.sleep(999)", 1) as job:
        waiting = gpufacts("profile", "--pid", job.pids[0], "--json").json
    others = [crash, waiting, replayed("ranks_straggler")]
    # A unit test has the only padded batches.
    found = [finding["id"] for one in [*profiles, *others] for finding in one["findings"]]
    assert_is_listed("finding", [*FINDINGS, "padding", *found])
    assert_is_listed("class", (kernel["class"] for one in profiles for kernel in one["kernels"]))
    profiles.append(profile_of_tiny_kernels(gpufacts).json)
    assert_is_listed("cause", (idle["cause"] for one in profiles for idle in one["idle"]))
    (tmp_path / "after.json").write_text(json.dumps(replayed("resnet_loader")))
    diff = gpufacts("diff", "--json", DATA / "profile-v1.json", "after.json", code=1)
    assert_is_listed("key run_diff", keys_in(diff.json))


@pytest.mark.simulated_time
@pytest.mark.parametrize("finding", FINDINGS)
def test_each_finding_can_be_had(gpufacts, finding):
    seconds = {"idle_gaps": "3", "slow_start": "3.5", "hung": "2", "memory_growth": "3"}.get(finding, "0.6")
    run = gpufacts("run", "--json", "-o", "-", "--for", seconds, plus=FINDINGS[finding])
    ids = {f"finding {one['id']}" for one in run.json["findings"]}
    assert f"finding {finding}" in ids
    assert ids <= listed("finding")


def test_metrics_and_routes(gpufacts):
    plus = f"""gpus = 2
{xids_again_and_again(13)}
nvmlDeviceGetFanSpeed = 30
gpm(60-61) = 0
field(38) = u64 0
nvmlDeviceGetNvLinkState(0) = 1
nvmlDeviceGetNvLinkRemoteDeviceType(0) = 2
[gpu 1]
mig_slots = 0
nvmlDeviceGetMigMode = 1 1
nvmlDeviceGetGpuInstanceId = 3
nvmlDeviceGetMaxMigDeviceCount = 7
!pci pci0000:10/0000:10:01.0/0000:14:00.0 = 0
!adapter mlx5_0 = 0000:14:00.0 InfiniBand 400 MT_1 28.1
!file /sys/devices/system/edac/mc/mc0/ue_count = 0
"""
    with serving(gpufacts.host("busy", plus), "--dcgm", "--owners") as exporter:
        metrics = eventually(exporter.scrape, lambda now: listed("metric") <= set(metrics_in(now)))
        assert [exporter.get(route)[0] for route in ["/", "/health", "/metrics", "/other"]] == [200, 200, 200, 404]
    assert_is_listed("metric", (line.removeprefix("metric ") for line in metrics_in(metrics)))


def test_c_declarations_and_symbols():
    header = re.sub(r"/\*.*?\*/", "", (ROOT / "include/gpufacts/gpufacts.h").read_text(), flags=re.DOTALL)
    declarations = re.findall(r"^\w[^;{}#]*\);", header, re.MULTILINE) + re.findall(r"GPUFACTS_\w+ = \d+", header)
    assert_is_listed("c", (" ".join(declaration.split()) for declaration in declarations))
    symbols = subprocess.check_output(["nm", "-D", "--defined-only", BINARY.with_name("libgpufacts.so")], text=True)
    assert_is_listed("symbol", (line.split()[-1] for line in symbols.splitlines()))


def test_python_names(package):
    assert_is_listed("python", names_in(package))


@pytest.mark.parametrize("program", ["list_gpus.c", "training_loop.cpp", "every_name.cpp"])
def test_released_programs_compile_and_run(gpufacts, tmp_path, program):
    build = BINARY.parent
    compiler = ["cc", "-std=c99"] if program.endswith(".c") else ["c++", "-std=c++20"]
    library = [build / "libgpufacts.so"] if program.endswith(".c") else [build / "libgpufacts.a", "-lpugixml", "-ldl"]
    options = ["-Werror", "-pthread", f"-I{ROOT / 'include'}", "-o", tmp_path / "program"]
    subprocess.run([*compiler, RELEASED / program, *options, *library], check=True)
    environment = environment_for(gpufacts.host("busy"))
    assert subprocess.check_output([tmp_path / "program"], env=environment, timeout=LONGEST_RUN)


def test_the_released_python_example_finds_its_names(package):
    """It takes PyTorch to run."""
    owners = {"gpufacts": "", "tracker": "Tracker.", "step": "Summary."}
    nodes = ast.walk(ast.parse((RELEASED / "training_loop.py").read_text()))
    uses = (node for node in nodes if isinstance(node, ast.Attribute) and getattr(node.value, "id", "") in owners)
    assert {"Tracker"} < {owners[use.value.id] + use.attr for use in uses} <= set(names_in(package))


def test_a_reader_of_a_released_run_finds_its_keys_and_types(gpufacts):
    released = json.loads((DATA / "run-v1.json").read_text())
    now = gpufacts("run", "--json", "-o", "-", "--", "sleep", "0.5", on="busy").json
    assert (now["format"], now["version"]) == (released["format"], released["version"])
    assert set(keys_in(released)) <= set(keys_in(now))
    assert all(type(now["gpus"][0][key]) is type(value) for key, value in released["gpus"][0].items())
