"""Claims are shared by the whole machine, so each test's GPUs have UUIDs of their own."""

import os
import signal
import subprocess
import sys
import uuid
from contextlib import ExitStack, contextmanager
from pathlib import Path

import pytest

from harness.host import BINARY
from harness.python import run_script
from harness.runner import IS_SANITIZED, LONGEST_RUN
from harness.tools import eventually

HOLD = ["sh", "-c", 'echo "$CUDA_VISIBLE_DEVICES $$"; read line']
HUNG = "gpus = 3\n[gpu 0]\nnvmlDeviceGetTemperatureV = hang\n"


def used(gpus, gibibytes=20):
    size = gibibytes * 2**30
    return f"[gpu {gpus}]\nmemory = 85520809984 503316480 {size}\ncompute_processes = 70{{gpu}}:{size}\n[all]\n"


class Machine:
    def __init__(self, gpufacts, on, plus=""):
        self.tag = uuid.uuid4().hex[:8]
        self.gpufacts, self.on = gpufacts, on
        self.plus = f"uuid = {self.uuid('{gpu}')}\n[mig 0-6]\nuuid = {self.uuid('{gpu}', '{mig}')}\n[all]\n{plus}"

    def uuid(self, gpu, instance=None):
        return f"{'GPU' if instance is None else 'MIG'}-{self.tag}-000{gpu}-400{instance or 0}-8000-00000000a100"

    def run(self, *words, **options):
        return self.gpufacts(*words, on=self.on, plus=self.plus, **options)

    def picks(self, *words, **variables):
        """The indices of the GPUs."""
        return [int(one.split("-")[2]) for one in self.run("pick", *words, env=variables).out.strip().split(",")]

    @contextmanager
    def starting(self, *words, **options):
        environment = self.gpufacts.host(self.on, self.plus).environment
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        with subprocess.Popen([BINARY, "pick", *words], env=environment, **pipes, **options) as process:
            try:
                yield process
            finally:
                process.kill()


@pytest.fixture
def machine(gpufacts):
    return lambda on="h100", plus="": Machine(gpufacts, on, plus)


def test_it_names_free_and_healthy_gpus_without_cuda(machine):
    lab = machine("shared")
    found = lab.run("pick", "-n", "2")
    assert (found.out, found.err, found.calls("cu")) == (f"{lab.uuid(6)},{lab.uuid(7)}\n", "", [])
    assert found.calls("nvmlDeviceGetTopologyCommonAncestor") == []


def test_where_too_few_fit_it_says_who_holds_the_others(machine):
    refusal = machine("shared").run("pick", "-n", "3", "--", "echo", "ran", code=1)
    assert refusal.out == ""
    for words in [
        "found 2 out of 8",
        "GPU 0: kept busy by root (PID 2000, python -u",
        "GPU 4: held by",
        "GPU 5: faulty",
    ]:
        assert words in refusal.err


def test_free_takes_used_gpus_with_room_but_prefers_unused_ones(machine):
    lab = machine("shared")
    assert lab.picks("--free", "10G") == [6]
    assert lab.picks("--free", "50 GiB", "-n", "3") == [4, 6, 7]
    assert "GPU 4: only 50.2 GiB is free; held by" in lab.run("pick", "--free", "51g", "-n", "3", code=1).err


@pytest.mark.parametrize("size", ["20", "", "G", "-1G", "0G", "20X", "1e3G", "20,5G"])
def test_a_size_needs_a_number_and_a_unit(gpufacts, size):
    assert "not a memory size" in gpufacts("pick", f"--free={size}", code=2).err


@pytest.mark.parametrize(
    ("plus", "words"),
    [
        ("nvmlDeviceGetComputeMode = 2", "prohibits"),
        ("nvmlDeviceGetComputeMode = 3\n" + used(0), "held by"),
        ("nvmlDeviceGetMigMode = 1 1", "no instance"),
        ("nvmlDeviceGetMemoryInfo* = error 999", "cannot tell whether it is in use"),
        ("nvmlDeviceGetTemperatureV = error 15", "faulty"),
    ],
)
def test_a_gpu_that_cannot_take_work_is_not_picked_for_its_room(machine, plus, words):
    assert words in machine(plus=plus).run("pick", "--free", "1G", code=1).err


def test_it_prefers_gpus_that_are_close_and_of_one_model(machine):
    assert machine("dual-socket").picks("-n", "2") == [0, 1]
    assert machine("dual-socket", used(0)).picks("-n", "2") == [2, 3]
    assert machine("dual-socket", "[gpu 1]\nname = NVIDIA A100").picks("-n", "2") == [2, 3]
    assert machine("dual-socket", "[gpu 1]\nname = NVIDIA A100").picks("-n", "4") == [0, 1, 2, 3]
    assert machine("mixed").picks() == [1]
    bridge = "[gpu {}]\nnvmlDeviceGetNvLinkState(0) = 1\nnvmlDeviceGetNvLinkRemotePciInfo_v2(0) = 00000000:0{}:06.0\n"
    assert machine("dual-socket", bridge.format(1, 2) + bridge.format(2, 1)).picks("-n", "2") == [1, 2]


def test_it_stays_inside_cuda_visible_devices(machine):
    four = machine("dual-socket")
    assert four.picks("-n", "2", CUDA_VISIBLE_DEVICES="3,1") == [1, 3]
    assert four.picks(CUDA_VISIBLE_DEVICES=four.uuid(2)[:17]) == [2]
    for value in ["", "-1", "0,0", "all", "7,0"]:
        assert "not in CUDA_VISIBLE_DEVICES" in four.run("pick", env={"CUDA_VISIBLE_DEVICES": value}, code=1).err


def test_among_unlike_cards_cuda_says_what_a_number_means(machine):
    found = machine("mixed", "cuda_order = 1").run("pick", env={"CUDA_VISIBLE_DEVICES": "0"})
    assert "-0001-" in found.out
    assert (len(found.calls("cuInit")), found.calls("cuCtx"), found.calls("cuDevicePrimaryCtx")) == (1, [], [])
    assert machine("mixed").picks(CUDA_VISIBLE_DEVICES="0", CUDA_DEVICE_ORDER="PCI_BUS_ID") == [0]
    assert machine("mixed").run("pick", env={"CUDA_VISIBLE_DEVICES": "1,0"}).calls("cu") == []


def test_instances_count_but_never_beside_whole_gpus(machine):
    split = machine("mig")
    assert split.run("pick").out.strip() == split.uuid(0, 5)
    only_the_second = {"CUDA_VISIBLE_DEVICES": split.uuid(0, 2)}
    assert split.run("pick", "--free", "1G", env=only_the_second).out.strip() == split.uuid(0, 2)
    whole = "gpus = 2\n[gpu 1]\nnvmlDeviceGetMigMode = 0 0\ncompute_processes =\nmemory = 85520809984 0 0"
    assert machine("mig", whole).picks() == [1]
    assert "cannot be used together" in machine("mig", whole).run("pick", "-n", "2", code=1).err


def test_the_command_gets_the_gpus_and_gives_its_exit_code(machine):
    lab = machine("shared")
    ran = lab.run("pick", "-n", "2", "sh", "-c", "echo $CUDA_VISIBLE_DEVICES; cat; exit 7", stdin="in", code=7)
    assert ran.out == f"{lab.uuid(6)},{lab.uuid(7)}\nin"
    assert "cannot run no-such-command" in lab.run("pick", "--", "no-such-command", code=127).err


def test_a_claim_shows_and_keeps_every_other_pick_away(machine):
    one = machine()
    with one.starting("--", *HOLD) as holder:
        holder.stdout.readline()
        for words in [[], ["--free", "1G"], ["--", "true"]]:
            assert f"pick (PID {holder.pid})" in one.run("pick", *words, code=1).err
        gpu = one.run("--json").gpu
        assert (gpu["availability"], gpu["claim.pid"], gpu["claim.user"]) == (
            "held",
            holder.pid,
            Path("/proc/self").owner(),
        )
        assert one.run().line("claimed by", str(holder.pid))


@pytest.mark.skipif(os.getuid() != 0, reason="it takes root to be another user")
def test_a_claim_holds_between_users(machine):
    one = machine()
    # It keeps only the right to read, since the checkout may lie where others cannot.
    nobody = ["setpriv", "--reuid=65534", "--inh-caps=+dac_read_search", "--ambient-caps=+dac_read_search", BINARY]
    environment = one.gpufacts.host(one.on, one.plus).environment
    del environment["STANDIN_LOG"]
    with one.starting("--", *HOLD) as holder:
        holder.stdout.readline()
        refusal = subprocess.run(
            [*nobody, "pick", "true"], env=environment, capture_output=True, text=True, check=False
        )
        assert (refusal.returncode, "root's pick" in refusal.stderr) == (1, True), refusal.stderr
    eventually(lambda: one.run("pick", code=None).code == 0)
    with subprocess.Popen(
        [*nobody, "pick", *HOLD], env=environment, stdin=subprocess.PIPE, stdout=subprocess.PIPE
    ) as other:
        other.stdout.readline()
        assert "nobody's pick" in one.run("pick", code=1).err


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGTERM, signal.SIGINT, signal.SIGHUP])
@pytest.mark.parametrize("victim", ["command", "group"])
def test_however_the_command_ends_its_gpus_are_free(machine, victim, number):
    one = machine()
    with one.starting("--", *HOLD, start_new_session=True) as holder:
        command = int(holder.stdout.readline().split()[1])
        os.kill(command if victim == "command" else -holder.pid, number)
        assert holder.wait(LONGEST_RUN) in (128 + number, -number)
        eventually(lambda: one.run("pick", code=None).code == 0)


def test_the_claim_outlives_a_killed_pick_for_as_long_as_the_command(machine):
    one = machine()
    with one.starting("--", *HOLD) as holder:
        holder.stdout.readline()
        holder.kill()
        holder.wait()
        one.run("pick", code=1)
        holder.stdin.close()
        eventually(lambda: one.run("pick", code=None).code == 0)


@pytest.mark.parametrize("closes_descriptors", [True, False])
def test_after_pick_is_killed_the_claim_still_ends_with_the_command(machine, closes_descriptors):
    one = machine()
    script = f"""
import os, subprocess, sys
child = subprocess.Popen(["sleep", "1000"], close_fds={closes_descriptors})
os.closerange(3, 1000)
print(child.pid, flush=True)
sys.stdin.read()
"""
    with one.starting("--", sys.executable, "-c", script) as holder:
        child = int(holder.stdout.readline())
        try:
            holder.kill()
            holder.wait()
            one.run("pick", code=1)
            holder.stdin.close()
            eventually(lambda: one.run("pick", code=None).code == 0)
        finally:
            os.kill(child, signal.SIGKILL)


@pytest.mark.parametrize("between", [[], ["env", "-u", "GPUFACTS_CLAIMS"], [BINARY, "pick", "--wait", "-n", "2"]])
def test_a_pick_inside_a_pick_uses_its_gpus(machine, between):
    two = machine(plus="gpus = 2")
    inner = [BINARY, "pick", "--wait", "-n", "2"]
    assert two.run("pick", "-n", "2", "--", *between, *inner).out == f"{two.uuid(0)},{two.uuid(1)}\n"
    assert "waiting cannot change that" in two.run("pick", "--", *inner, code=1).err


def test_a_pick_inside_a_pick_uses_its_instance(machine):
    split = machine("mig")
    assert split.run("pick", "--", BINARY, "pick", "--wait", "--", BINARY, "pick").out.strip() == split.uuid(0, 5)


def test_a_daemon_that_the_command_started_is_inside_the_pick(machine):
    one = machine()
    script = f"""
import os
parent = os.getpid()
if os.fork() == 0:
    os.closerange(3, 1000)
    while os.getppid() == parent:
        pass
    os.execv("{BINARY}", ["gpufacts", "pick"])
"""
    assert one.run("pick", "sh", "-c", '"$0" -c "$1" | cat', sys.executable, script).out.strip() == one.uuid(0)


def test_picks_inside_one_pick_exclude_each_other(machine, tmp_path):
    four = machine(plus="gpus = 4")
    work = "mkdir $CUDA_VISIBLE_DEVICES && sleep 0.05 && rmdir $CUDA_VISIBLE_DEVICES && echo $CUDA_VISIBLE_DEVICES"
    many = f"cd {tmp_path}; for n in 1 2 3 4 5 6 7 8; do {BINARY} pick --wait sh -c '{work}' & done; wait"
    used_gpus = four.run("pick", "-n", "2", "sh", "-c", many).out.split()
    assert len(used_gpus) == 8
    assert set(used_gpus) <= {four.uuid(0), four.uuid(1)}


def test_an_inner_claim_keeps_others_away_and_outlives_the_outer_one(machine):
    one = machine()
    script = (
        f"exec 3<&0; {{ {BINARY} pick sh -c 'echo $PPID; read line' <&3 & }} | head -n 1; {BINARY} pick 2>&1; exit 0"
    )
    with one.starting("sh", "-c", script) as outer:
        inner = int(outer.stdout.readline())
        outer.stdout.readline()
        assert f"pick (PID {inner})" in outer.stdout.readline()
        outer.wait(LONGEST_RUN)
        assert f"pick (PID {inner})" in one.run("pick", "true", code=1).err
        assert one.run("--json").gpu["claim.pid"] == inner
        outer.stdin.close()
        eventually(lambda: one.run("pick", code=None).code == 0)


def test_claims_have_the_released_layout(machine):
    one = machine()
    digest = 2166136261
    for byte in one.uuid(0).encode():
        digest = (digest ^ byte) * 16777619 % 2**32
    first = (digest % (2**29 - 1) + 1) * 2**34
    with one.starting("--", *HOLD) as holder:
        holder.stdout.readline()
        locks = Path(f"/proc/{holder.pid}/fdinfo/100").read_text()
    assert f" {first} {first + holder.pid - 1}\n" in locks
    assert f" {first + 2**33} {first + 2**33 + os.getuid()}\n" in locks


def test_what_the_command_leaves_running_holds_nothing(machine):
    one = machine()
    orphan = one.run("pick", "sh", "-c", "sleep 60 >/dev/null 2>&1 & echo $!").out
    assert one.picks() == [0]
    os.kill(int(orphan), signal.SIGKILL)


def test_it_waits_for_a_gpu_unless_that_cannot_help(machine):
    one = machine()
    with one.starting("--", *HOLD) as holder:
        holder.stdout.readline()
        assert one.run("pick", "--wait", "0.3", code=1).out == ""
        with one.starting("--wait") as waiter:
            assert "waiting" in waiter.stderr.readline()
            holder.stdin.close()
            assert waiter.stdout.read() == one.uuid(0) + "\n"
    for words in [["-n", "2"], ["--free", "79.5G"]]:
        assert "waiting cannot change that" in one.run("pick", "--wait", *words, code=1).err


def test_of_many_picks_at_once_each_gpu_goes_to_one(machine):
    eight = machine(plus="gpus = 8")
    with ExitStack() as stack:
        racers = [stack.enter_context(eight.starting("-n", "2", "--", *HOLD)) for _ in range(24)]
        won = [gpu for racer in racers for gpu in racer.stdout.readline().partition(" ")[0].split(",") if gpu]
    assert sorted(won) == [eight.uuid(index) for index in range(8)]


def test_in_a_long_race_no_gpu_is_ever_shared_and_all_get_their_turn(machine, tmp_path):
    four = machine(plus="gpus = 4")
    # mkdir fails where another command is on the GPU.
    work = "IFS=,; mkdir $CUDA_VISIBLE_DEVICES && sleep 0.05 && rmdir $CUDA_VISIBLE_DEVICES"
    with ExitStack() as stack:
        counts = [str(1 + number % 3) for number in range(24)]
        racers = [stack.enter_context(four.starting("--wait", "-n", n, "sh", "-c", work, cwd=tmp_path)) for n in counts]
        assert [racer.wait(LONGEST_RUN) for racer in racers] == [0] * len(racers)
    assert four.picks("-n", "4") == [0, 1, 2, 3]


def test_a_hung_gpu_does_not_hold_up_the_choice(machine):
    assert machine(plus=HUNG).picks("-n", "2", "--timeout", "1000") == [1, 2]


@pytest.mark.simulated_time
def test_a_hung_gpu_does_not_let_the_choice_grow_old(machine):
    later = "[gpu 1]\ncompute_processes = 7:1\n[gpu 2]\ncompute_processes = 8:1\n[gpu 2 at 2]\ncompute_processes ="
    assert machine(plus=HUNG + later).picks("--timeout", "4") == [2]


@pytest.mark.parametrize("words", ["2", "--wait 5m -- true"])
def test_a_stray_number_is_not_taken_for_the_command(gpufacts, words):
    assert "is not a command" in gpufacts("pick", *words.split(), code=2).err


def test_a_driver_that_is_down_is_no_shortage(gpufacts):
    assert gpufacts("pick", "--wait", on="driver-not-loaded", code=9).out == ""


@pytest.mark.skipif(IS_SANITIZED, reason="Python cannot load a sanitized library")
def test_python(gpufacts, machine):
    lab = machine("shared")
    script = f"""
        assert gpufacts.pick() == gpufacts.pick() == ["{lab.uuid(6)}"]
        assert len(gpufacts.pick(3, free="40G")) == len(gpufacts.pick(3, free=40 * 2**30)) == 3
        assert [gpufacts.pick(hold=True), gpufacts.pick(hold=True)] == [["{lab.uuid(6)}"], ["{lab.uuid(7)}"]]
        error = error_of(lambda: gpufacts.pick())
        assert error.code == 1 and "GPU 4: held by" in str(error) and "pick (PID" in str(error)
        assert error_of(lambda: gpufacts.pick(0)).code == error_of(lambda: gpufacts.pick(free="lots")).code == 2
        error_of(lambda: gpufacts.pick("two"), TypeError)
    """
    assert "cuInit" not in run_script(gpufacts, script, lab.on, lab.plus)
    assert lab.picks("-n", "2") == [6, 7]
    ambiguous = 'assert "PCI_BUS_ID" in str(error_of(gpufacts.pick))'
    assert "cuInit" not in run_script(gpufacts, ambiguous, "mixed", "!env CUDA_VISIBLE_DEVICES = 0")


@pytest.mark.skipif(IS_SANITIZED, reason="Python cannot load a sanitized library")
def test_python_around_and_inside_a_pick(gpufacts, machine):
    two = machine(plus="gpus = 2")
    inner = "import gpufacts; print(*gpufacts.pick(2, wait=True, hold=True))"
    script = f"""
        import subprocess, sys
        def words_of(*command):
            return subprocess.check_output(command, text=True).replace(",", " ").split()
        both = ["{two.uuid(0)}", "{two.uuid(1)}"]
        assert words_of("{BINARY}", "pick", "-n", "2", sys.executable, "-c", "{inner}") == both
        assert gpufacts.pick(hold=True) == both[:1]
        assert words_of("{BINARY}", "pick") == both[1:]
        assert words_of(sys.executable, "-c", "{inner}") == both
        assert "waiting cannot change that" in str(error_of(lambda: gpufacts.pick(2, wait=True)))
    """
    run_script(gpufacts, script, two.on, two.plus)
