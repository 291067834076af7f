"""--hosts, against a real sshd on loopback."""

import json
import os
import signal
import subprocess
from pathlib import Path

import pytest

from harness.host import BINARY
from harness.hosts import SMI_ONLY, SMI_XML, top_of
from harness.runner import LONGEST_RUN
from harness.tools import eventually

BROKEN = "nvmlDeviceGetRemappedRows = 0 8 0 1"
LOST = "Unable to determine the device handle for GPU0000:03:00.0: Unknown Error"


def test_status_has_a_row_for_each_gpu_and_for_each_host_without_any(cluster):
    cluster.machine("lab", "shared", first="printf 'Welcome {'; echo 'a banner' >&2")
    cluster.machine("split", "mig")
    cluster.machine("bare", **SMI_ONLY)
    cluster.machine("empty", gpufacts=None)
    cluster.machine("unloaded", "driver-not-loaded")
    cluster.add_closed_port("down")
    status = cluster.run("--hosts", "lab,split,bare,empty,unloaded,down", code=255)
    assert status.line("lab 0 H100", "busy", "98%", "64.0/79.6 GiB", "root: python -u pretrain.py")
    assert status.line("lab 4", "held", "ipykernel")
    assert status.line("lab 5", "faulty", "uncorrected ECC errors")
    assert status.line("split 0 MIG 5", "free")
    assert status.line("bare 0 H100", "GiB")
    assert status.line("empty", "neither gpufacts nor nvidia-smi")
    assert status.line("unloaded", "kernel module is not loaded")
    assert status.line("down", "Connection refused")
    assert status.line("10 GPUs on 3 hosts", "1 faulty")
    assert status.line("2 hosts could not be read")
    assert status.calls() == []


def test_json_keeps_the_lists_order(cluster):
    cluster.machine("slow", "busy", first="sleep 1")
    cluster.machine("bare", **SMI_ONLY)
    cluster.add_closed_port("down")
    slow, bare, down = cluster.run("--hosts", "slow,bare,down,slow", "--json", code=255).json["hosts"]
    assert (slow["host"], slow["source"], slow["snapshot"]["gpus"][0]["availability"]) == ("slow", "gpufacts", "busy")
    assert (bare["source"], bare["error"], len(bare["snapshot"]["gpus"])) == ("nvidia-smi", None, 1)
    assert (down["snapshot"], "refused" in down["error"]) == (None, True)


def test_a_host_without_gpufacts_still_tells_who_uses_it(cluster, tmp_path):
    def listed(pid, name):
        return f"<process_info>\n<pid>{pid}</pid>\n<type>C</type><process_name>{name}</process_name></process_info>"

    with subprocess.Popen(["sleep --token=hush", "1234"], executable="sleep") as sleeper:
        processes = listed(sleeper.pid, "/usr/bin/sleep") + listed(os.getpid(), "of-another-namespace")
        before, _, rest = SMI_XML.read_text().partition("<processes>")
        (tmp_path / "smi.xml").write_text(
            f"{before}<processes>{processes}</processes>{rest.partition('</processes>')[2]}"
        )
        cluster.machine("bare", gpufacts=None, nvidia_smi=f"cat {tmp_path}/smi.xml")
        (host,) = cluster.run("--hosts", "bare", "--json").json["hosts"]
        sleeper.kill()
    known, stranger = host["snapshot"]["gpus"][0]["processes"]
    assert (known["command"], known["user"]) == ("sleep --token=*** 1234", Path("/proc/self").owner())
    assert (stranger["command"], stranger["user"]) == (None, None)


@pytest.mark.parametrize("words", [[], ["check"]])
def test_a_silent_host_delays_nobody_and_leaves_no_process(cluster, gpufacts, words):
    cluster.machine("quick")
    cluster.machine("silent", first=f"trap '' PIPE; while echo; do sleep 0.1; done; : >{cluster.folder}/hung-up; exit")
    command = [BINARY, *words, "--hosts", "silent,quick", "--timeout", "1000"]
    with subprocess.Popen(
        command, env=gpufacts.host().environment | cluster.path, stdout=subprocess.PIPE, text=True
    ) as process:
        assert next(line for line in process.stdout if "quick" in line)
        eventually(cluster.logins, lambda names: "silent" in names)
        process.send_signal(signal.SIGINT)
        assert process.wait(LONGEST_RUN) == 130
    eventually((cluster.folder / "hung-up").exists)


def test_a_gpufacts_that_cannot_start_gives_way_to_nvidia_smi(cluster):
    cluster.machine("broken", **SMI_ONLY | {"gpufacts": "exit 127"})
    assert cluster.run("--hosts", "broken").line("broken 0", "free")


def test_secrets_in_a_hosts_answer_are_masked(cluster, gpufacts):
    snapshot = gpufacts("--json", on="busy").json
    snapshot["gpus"][0]["processes"][0]["command"] = "serve --api-key hush"
    (cluster.folder / "answer").write_text(json.dumps(snapshot))
    cluster.machine("lab", gpufacts=f"cat {cluster.folder}/answer")
    answer = cluster.run("--hosts", "lab", "--json").out
    assert "serve --api-key ***" in answer
    assert "hush" not in answer


def test_our_ssh_never_becomes_the_master_of_other_sessions(cluster):
    control = cluster.folder / "control"
    cluster.machine("shared", first=f"[ ! -e {control} ] || exit")
    with (cluster.folder / "shared.host").open("a") as settings:
        settings.write(f"ControlMaster auto\nControlPath {control}\n")
    assert cluster.run("--hosts", "shared").line("shared 0", "free")


def test_a_host_that_takes_too_long_is_a_row(cluster):
    cluster.machine("silent", first="trap '' PIPE; while echo; do sleep 0.1; done; exit")
    assert cluster.run("--hosts", "silent", "--timeout", "0.5", code=255).line("silent", "no answer within 0.5 s")


def test_all_hosts_are_asked_at_once(cluster):
    # Each waits until all have logged in.
    barrier = f"until [ \"$(sed -n '$=' {cluster.folder}/logins)\" = 12 ]; do sleep 0.1; done"
    for number in range(1, 13):
        cluster.machine(f"node{number:02}", first=barrier, **SMI_ONLY)
    assert cluster.run("--hosts", "node[01-09,10],node1[1-2]").line("12 GPUs on 12 hosts")


@pytest.mark.parametrize(
    "names",
    [
        "-oProxyCommand=touch x",
        "a,-v",
        "u@-v",
        "a;touch x",
        "$(touch x)",
        "`id`",
        "a b",
        "a\x1b[2J",
        ",",
        "n[3-1]",
        "n[1-",
        "n[1-9999]",
    ],
)
def test_a_name_is_never_an_option_or_a_command(gpufacts, tmp_path, names):
    (tmp_path / "ssh").write_text("#!/bin/sh\n: >started\n")
    (tmp_path / "ssh").chmod(0o755)
    refusal = gpufacts(f"--hosts={names}", env={"PATH": str(tmp_path)}, code=2)
    assert "\x1b" not in refusal.err
    assert not (tmp_path / "started").exists()


def test_without_ssh_each_host_says_so(gpufacts):
    assert gpufacts("--hosts", "a", env={"PATH": "/nowhere"}, code=255).line("a", "cannot run ssh")


def test_what_a_host_sends_stays_text(cluster):
    cluster.machine("named", "busy", r"name = Evil\x1b[2J" + "\n" + r"!process 1251 = 0 a\x1b]0;title\x07\xff")
    cluster.machine("rude", gpufacts=r"printf '\033[31mred\377\n' >&2")
    cluster.machine("garbled", gpufacts="echo '{\"format\": 3'")
    cluster.machine("endless", gpufacts="cat /dev/zero")
    cluster.machine("failing", gpufacts=None, nvidia_smi="echo 'NVIDIA-SMI has failed'; exit 9")
    names = "named,rude,garbled,endless,failing"
    status = cluster.run("--hosts", names, code=255)
    assert "\x1b" not in status.out
    assert status.line("named", r"Evil\x1b[2J", r"a\x1b]0;title\x07")
    assert status.line("rude", r"\x1b[31mred")
    assert status.line("garbled", "cannot be read")
    assert status.line("endless", "larger than 16 MiB")
    assert status.line("failing", "could not reach")
    assert cluster.run("check", "--hosts", names, "--json", code=255).out.isascii()


def test_redacting_hides_hosts_and_users(cluster):
    cluster.machine("secret", "shared")
    cluster.add_closed_port("hidden")
    for words in [[], ["--json"], ["check"]]:
        out = cluster.run(*words, "--hosts", "secret,hidden", "--redact", code=255).out
        assert "host 2" in out
        assert not any(word in out for word in ["secret", "hidden", "pretrain", "root", "127.0.0.1"])


def test_check_judges_each_host_with_the_options_given(cluster):
    cluster.machine("good")
    cluster.machine("bad", plus=BROKEN)
    cluster.machine("bare", **SMI_ONLY)
    check = cluster.run("check", "--hosts", "good,bad,bare", "--since", "2h ago", code=1)
    assert check.line("FAIL bad", "remapped_rows")
    assert check.line("PASS good")
    assert check.line("PASS bare")
    assert check.line("through nvidia-smi", "1 host")
    assert cluster.run("check", "--hosts", "bad", "--ignore", "remapped_rows", "-v").line(
        "SKIP", "ignored; it would fail"
    )
    machines = cluster.run("check", "--hosts", "good,bare", "--expect-gpus", "2", "--json", code=1).json["machines"]
    assert [(one["host"], one["file"], one["result"]) for one in machines] == [
        ("good", None, "fail"),
        ("bare", None, "fail"),
    ]


def test_check_names_a_host_that_differs_from_its_peers(cluster):
    for name, count in [("a", 8), ("b", 8), ("c", 7)]:
        cluster.machine(name, plus=f"gpus = {count}")
    cluster.machine("lab", "rtx4090")
    cluster.machine("other", "t4")
    run = cluster.run("check", "--hosts", "a,b,c,lab,other")
    assert run.line("WARN c", "it has 7 GPUs, and its peers have 8")
    assert run.line("5 machines: 1 warn, 4 pass")
    cluster.run("check", "--hosts", "a,b,c", "--strict", code=1)
    cluster.run("check", "--hosts", "a,b,c", "--strict", "--ignore", "peers")
    assert cluster.run("check", "--hosts", "a,lab", "--expect-model", "H100", code=1).line("FAIL lab", "gpu_model")


def test_one_odd_card_warns_but_another_partition_does_not(cluster):
    for name, odd in [("a", ""), ("b", ""), ("mixed", "1"), ("p1", "0-1"), ("p2", "0-1")]:
        cluster.machine(name, plus="gpus = 2\n" + (f"[gpu {odd}]\nname = NVIDIA H100 PCIe" if odd else ""))
    assert cluster.run("check", "--hosts", "a,b,mixed").line("WARN mixed", "peers")
    cluster.run("check", "--hosts", "a,b,p1,p2", "--strict")


def test_several_hosts_of_odd_models_are_all_named(cluster):
    names = [*"abcdef", "t1", "t2", "lab"]
    for name in names:
        cluster.machine(name, *{"t1": ["t4"], "t2": ["t4"], "lab": ["rtx4090"]}.get(name, []))
    run = cluster.run("check", "--hosts", ",".join(names), "--strict", code=1)
    assert run.line("9 machines: 3 warn, 6 pass")
    assert run.line("WARN t2", "6 of the 9 hosts have")


def test_an_odd_model_hides_no_lost_gpu(cluster):
    for name in "abcdef":
        cluster.machine(name)
    for count in (3, 4):
        cluster.machine(f"t{count}", "t4", plus=f"gpus = {count}")
    assert cluster.run("check", "--hosts", "a,b,c,d,e,f,t3,t4").line("WARN t3", "it has 3 GPUs")


def test_a_value_for_a_host_is_never_a_command(cluster):
    cluster.machine("good")
    value = f"'; : >{cluster.folder}/ran; '$(: >{cluster.folder}/ran)"
    assert cluster.run("check", "--hosts", "good", "-i", value, code=255).line("ERROR good", "no GPU has the id")
    assert not (cluster.folder / "ran").exists()


def test_diff_names_the_outlier_and_the_host_that_is_down(cluster):
    for name in ["a", "b"]:
        cluster.machine(name)
    cluster.machine("odd", plus="nvmlDeviceGetEnforcedPowerLimit = 500000")
    cluster.add_closed_port("down")
    assert cluster.run("diff", "--hosts", "a,b").line("No difference between the 2 machines")
    assert cluster.run("diff", "--hosts", "odd", code=1).line("enforced.power.limit", "500 W", "700 W")
    diff = cluster.run("diff", "--hosts", "a,odd,b,down", "--json", code=255).json
    assert [group["machines"] for group in diff["groups"]] == [["a", "b"], ["odd"]]
    assert [error["host"] for error in diff["errors"]] == ["down"]
    assert cluster.run("diff", "--hosts", "a,down", code=255).line("Too few")


@pytest.mark.parametrize("words", ["-L", "--demo", "check --load 1", "check --from x", "top --json", "diff --demo"])
def test_what_cannot_work_on_hosts_is_refused(gpufacts, words):
    assert "cannot be used together" in gpufacts(*words.split(), "--hosts", "a", env={"PATH": "/nowhere"}, code=2).err


def test_top_keeps_one_connection_for_each_host_and_reconnects(cluster, gpufacts):
    pid_file = cluster.folder / "session"
    cluster.machine("lab", "shared", first=f"echo $$ >{pid_file}")
    cluster.machine("bare", **SMI_ONLY)
    cluster.add_closed_port("late")
    with top_of(cluster, gpufacts, "lab,bare,late") as terminal:
        terminal.shows("3 hosts, 1 not read", "Connection refused", "lab GPU 5 is faulty", "ipykernel", "96%")
        cluster.machine("late", "rtx4090")
        terminal.shows("RTX 4090", without="not read")
        assert cluster.logins() == ["bare", "lab", "late"]

        os.killpg(int(pid_file.read_text()), signal.SIGKILL)
        eventually(cluster.logins, lambda names: names == ["bare", "lab", "lab", "late"])
        terminal.shows("ipykernel", without="not read")


def add_host_without_its_third_gpu(cluster):
    head, _, rest = SMI_XML.read_text().partition("<gpu id=")
    gpu, _, tail = ("<gpu id=" + rest).rpartition("</gpu>")
    gpus = "".join(gpu.replace(":00:06.0", f":0{bus}:00.0") + "</gpu>\n" for bus in [1, 2, 4, 5, 6, 7, 8])
    (cluster.folder / "first.xml").write_text(head.replace("<attached_gpus>1", "<attached_gpus>7") + gpus[:99])
    (cluster.folder / "rest.xml").write_text(gpus[99:] + tail)
    smi = f"cat {cluster.folder}/first.xml; echo '{LOST}' >&2; cat {cluster.folder}/rest.xml; exit 15"
    cluster.machine("short", gpufacts=None, nvidia_smi=smi)


def test_a_gpu_that_nvidia_smi_names_on_standard_error_is_faulty(cluster, gpufacts):
    add_host_without_its_third_gpu(cluster)
    assert cluster.run("check", "--hosts", "short", code=1).line("FAIL short", "response")
    status = cluster.run("--hosts", "short", code=255)
    assert status.line("short 2", "faulty")
    assert status.line("8 GPUs on 1 host", "7 free", "1 faulty")
    with top_of(cluster, gpufacts, "short") as terminal:
        terminal.shows("7 free", "1 faulty")


@pytest.mark.parametrize(
    ("ending", "words"),
    [("exit 15", "exited with 15, which means that a GPU is lost"), ("echo oh no >&2; exit 7", "exited with 7: oh no")],
)
def test_no_failure_of_nvidia_smi_passes_silently(cluster, gpufacts, ending, words):
    cluster.machine("odd", gpufacts=None, nvidia_smi=f"cat {SMI_XML}; {ending}")
    assert cluster.run("check", "--hosts", "odd", "-v", code=1).line("FAIL", "driver", words)
    status = cluster.run("--hosts", "odd", code=255)
    assert status.line("odd 0 H100")
    assert f"odd: nvidia-smi {words}" in status.err
    with top_of(cluster, gpufacts, "odd") as terminal:
        terminal.shows(words)


def test_what_nvidia_smi_says_beside_or_in_place_of_an_answer(cluster):
    warning = "WARNING: infoROM is corrupted at gpu 0000:00:06.0"
    cluster.machine("chatty", gpufacts=None, nvidia_smi=f"echo '<a remark>' >&2; cat {SMI_XML}")
    cluster.machine("corrupt", gpufacts=None, nvidia_smi=f"cat {SMI_XML}; echo '{warning}' >&2; exit 14")
    cluster.machine("down", gpufacts=None, nvidia_smi="echo 'Failed to initialize NVML: Unknown Error' >&2; exit 255")
    cluster.machine("mute", gpufacts=None, nvidia_smi="exit 3")
    check = cluster.run("check", "--hosts", "chatty,corrupt,down,mute", code=1)
    assert check.line("PASS chatty")
    assert "driver" not in check.line("corrupt", "inforom")
    assert check.line("FAIL down", "driver", "Failed to initialize NVML")
    assert check.line("FAIL mute", "exited with 3")


def test_a_failing_nvidia_smi_gets_its_advice(cluster):
    mismatch = "echo 'Failed to initialize NVML: Driver/library version mismatch'; exit 18"
    cluster.machine("upgraded", gpufacts=None, nvidia_smi=mismatch)
    assert cluster.run("check", "--hosts", "upgraded", "-v", code=1).line("upgraded while in use")
    assert cluster.run("--hosts", "upgraded", code=18).line("upgraded", "version mismatch")
