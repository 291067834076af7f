"""--hosts through a jump host, against a real sshd on loopback."""

import socket
from contextlib import contextmanager

from harness.hosts import SMI_ONLY, top_of
from harness.runner import LONGEST_RUN
from harness.tools import eventually


def add_hosts_behind_a_jump_host(cluster, count):
    for number in range(count):
        cluster.machine(f"node{number}", **SMI_ONLY)
        cluster.put_behind_a_jump_host(f"node{number}")
    return f"node[0-{count - 1}]"


def test_no_host_is_lost_behind_a_jump_host(cluster):
    names = add_hosts_behind_a_jump_host(cluster, 30)
    assert cluster.run("--hosts", names, "--timeout", "100").line("30 GPUs on 30 hosts")
    assert len(cluster.logins()) == 30


@contextmanager
def full_sshd(cluster):
    """It drops each further connection once a hundred have not logged in."""
    waiting = []
    try:
        while len(waiting) < 100:
            waiting.append(socket.create_connection(("127.0.0.1", cluster.port), LONGEST_RUN))
            if not waiting[-1].recv(4).startswith(b"SSH-"):
                waiting.pop().close()
        yield
    finally:
        for connection in waiting:
            connection.close()


def test_a_server_that_stays_full_is_given_up(cluster):
    names = add_hosts_behind_a_jump_host(cluster, 1)
    with full_sshd(cluster):
        assert cluster.run("--hosts", names, code=255).line("node0", "Connection")


def test_top_loses_no_host_behind_a_jump_host(cluster, gpufacts):
    with top_of(cluster, gpufacts, add_hosts_behind_a_jump_host(cluster, 24)) as terminal:
        screens = []
        eventually(lambda: screens.append(terminal.text()) or screens[-1], lambda screen: "24 free" in screen)
    assert not [screen for screen in screens if "trying again" in screen]


def test_a_jump_hosts_refusal_is_told_and_not_tried_again(cluster):
    cluster.add_closed_port("down")
    cluster.put_behind_a_jump_host("down")
    cluster.machine("barred")
    (cluster.folder / "strict.host").write_text("Host strict\nPubkeyAuthentication no\n")
    cluster.put_behind_a_jump_host("barred", "strict")
    status = cluster.run("--hosts", "down,barred", code=255)
    assert status.line("down", "Connection refused")
    assert status.line("barred", "Permission denied")
    log = eventually(cluster.log.read_text, lambda text: "[preauth]" in text)
    assert (log.count("Accepted publickey"), log.count("[preauth]")) == (1, 1)
