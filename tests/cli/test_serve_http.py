"""How `serve` treats its clients, and how it starts and stops."""

import os
import signal
import subprocess
from contextlib import ExitStack, suppress

import pytest

from harness.exporter import serving
from harness.host import BINARY
from harness.runner import LONGEST_RUN
from harness.tools import eventually

SCRAPE = b"GET /metrics HTTP/1.1\r\n\r\n"


@pytest.fixture
def exporter(gpufacts):
    with serving(gpufacts.host()) as running:
        eventually(lambda: running.get("/health")[0] == 200)
        yield running


def until_closed(connection):
    received = b""
    with suppress(ConnectionResetError):
        while block := connection.recv(65536):
            received += block
    return received


def exchange(exporter, request):
    with exporter.connect() as connection:
        connection.sendall(request)
        return until_closed(connection)


def test_each_request_gets_its_status(exporter):
    statuses = {
        b"GET /metrics?x=1 HTTP/1.0\r\n\r\n": b"200",
        b"GET / HTTP/1.0\r\n\r\n": b"200",
        b"GET /other HTTP/1.0\r\n\r\n": b"404",
        b"POST /metrics HTTP/1.0\r\n\r\n": b"405",
        b"GET /metrics HTTP/1.1\r\nContent-Length: 99999999999\r\n\r\n": b"413",
        b"GET /metrics HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n": b"413",
        b"GET /metrics HTTP/1.1\r\nCookie: " + b"x" * 9000 + b"\r\n\r\n": b"431",
        b"\x16\x03\x01\x00 hello\r\n\r\n": b"400",
    }
    assert {request: exchange(exporter, request)[9:12] for request in statuses} == statuses
    head = exchange(exporter, b"HEAD /metrics HTTP/1.0\r\n\r\n")
    assert b"version=0.0.4" in head
    assert head.endswith(b"\r\n\r\n")
    assert exchange(exporter, SCRAPE * 2 + b"GET /health HTTP/1.0\r\n\r\n").count(b" 200 OK\r\n") == 3


def test_idle_and_slow_clients_are_cut_off_and_not_even_a_deaf_one_starves_others(exporter):
    with ExitStack() as stack:
        # More than it keeps open, so the first have to make room.
        idle = [stack.enter_context(exporter.connect()) for _ in range(300)]
        deaf, slow = (stack.enter_context(exporter.connect()) for _ in range(2))
        deaf.sendall(SCRAPE * 1000)
        slow.sendall(b"GET /metrics HTTP/1.1\r\nSlow: ")
        assert exporter.get("/health")[0] == 200
        assert len(os.listdir(f"/proc/{exporter.process.pid}/fd")) < len(idle) - 10

        def is_cut_off_while_others_are_served():
            assert exporter.get("/health")[0] == 200
            try:
                slow.sendall(b"x")
            except ConnectionError:
                return True
            return False

        eventually(is_cut_off_while_others_are_served)
        assert {until_closed(connection) for connection in idle} == {b""}


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT])
def test_a_signal_stops_it_cleanly_with_a_client_connected(exporter, number):
    with exporter.connect():
        exporter.process.send_signal(number)
        assert exporter.process.wait(LONGEST_RUN) == 0


def test_sigterm_ends_a_start_that_hangs_in_the_driver(gpufacts):
    host = gpufacts.host(plus="nvmlInit* = hang")
    command = [BINARY, "serve", "--listen", "127.0.0.1:0", "--timeout", "600"]
    with subprocess.Popen(command, env=host.environment) as process:
        try:
            eventually(lambda: host.count_of_calls("nvmlInit"))
            process.terminate()
            assert process.wait(LONGEST_RUN) == -signal.SIGTERM
        finally:
            process.kill()


@pytest.mark.parametrize("address", ["127.0.0.1", "127.0.0.1:65536", "127.0.0.1:http", "no address:0"])
def test_a_bad_address_is_refused(gpufacts, address):
    assert "--listen takes" in gpufacts("serve", "--listen", address, code=2).err


def test_a_port_in_use_is_named(gpufacts, exporter):
    address = f"127.0.0.1:{exporter.port}"
    assert f"cannot listen on {address}" in gpufacts("serve", "--listen", address, code=2).err
