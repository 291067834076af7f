"""The tarball and the .deb of `./run dist`."""

import gzip
import os
import pty
import re
import subprocess

import pytest

from harness import tracing
from harness.host import ROOT
from harness.packages import (
    GENERATED,
    LICENSES,
    assert_examples_work,
    assert_has_generated_files,
    assert_shows_demo,
    build_consumer,
    on_h100,
    run,
)


@pytest.fixture(scope="module")
def dist():
    run(ROOT / "run", "dist")
    return ROOT / "build/dist"


@pytest.fixture(scope="module")
def unpacked(dist, tmp_path_factory):
    folder = tmp_path_factory.mktemp("tarball")
    run("tar", "-C", folder, "-xf", *dist.glob("*.tar.gz"))
    (top,) = folder.iterdir()
    return top


@pytest.fixture(scope="module")
def usr(dist, tmp_path_factory):
    """dpkg installs into a root of the test's own, where it cannot see that libc6 is there."""
    root = tmp_path_factory.mktemp("deb")
    (root / "var/lib/dpkg").mkdir(parents=True)
    options = [f"--root={root}", f"--log={root}/log", "--force-not-root,bad-path", "--ignore-depends=libc6"]
    run("dpkg", *options, "--install", *dist.glob("*.deb"))
    return root / "usr"


def test_tarball(unpacked):
    assert_shows_demo(unpacked / "bin/gpufacts")
    assert_has_generated_files(unpacked)
    assert {path.name for path in (unpacked / "share/doc/gpufacts/licenses").iterdir()} == LICENSES


def test_nothing_but_glibc_2_28_is_needed(unpacked, usr):
    (library,) = usr.glob("lib/*/libgpufacts.so")
    for file in [unpacked / "bin/gpufacts", library]:
        report = run("readelf", "--wide", "--dynamic", "--version-info", file, env={"LC_ALL": "C"})
        versions = re.findall(r"Name: (\w+)_([\d.]+) ", report)
        assert {name for name, _ in versions} == {"GLIBC"}
        assert max(tuple(map(int, number.split("."))) for _, number in versions) <= (2, 28)
        needed = re.findall(r"Shared library: \[(.*)\]", report)
        assert all(re.match(r"lib(c|m|dl|rt|pthread)\.so|ld-linux", name) for name in needed), needed
        assert not re.search("RPATH|RUNPATH", report)
        assert bytes(ROOT) not in file.read_bytes()


def test_runs_on_glibc_2_28_itself(dist, unpacked):
    (loader,) = dist.glob("toolchain/*/sysroot/lib64/ld-2.28.so")
    assert_shows_demo(loader, "--library-path", loader.parent, unpacked / "bin/gpufacts")


def test_top_finds_the_terminal_description(unpacked, tmp_path):
    ours, theirs = pty.openpty()
    os.write(ours, b"q\n")
    environment = on_h100(tmp_path) | {"TERM": "xterm"}
    command = [unpacked / "bin/gpufacts", "top"]
    subprocess.run(command, stdin=theirs, stdout=theirs, env=environment, timeout=60, check=True)
    alternate_screen = b"\x1b[?1049h"
    assert alternate_screen in os.read(ours, 65536)
    os.close(ours)
    os.close(theirs)


def test_deb(usr):
    assert_shows_demo(usr / "bin/gpufacts")
    assert b".TH" in gzip.decompress((usr / f"{GENERATED['man']}.gz").read_bytes())
    assert all((usr / GENERATED[shell]).stat().st_size for shell in ["bash", "zsh", "fish"])


def test_deb_has_the_service_but_starts_nothing(usr):
    assert (usr / "lib/systemd/system/gpufacts.service").read_text() == (ROOT / "deploy/gpufacts.service").read_text()
    assert not (usr.parent / "etc").exists()
    assert not list(usr.parent.glob("var/lib/dpkg/info/*inst"))


def test_deb_serves_the_systems_compiler(usr, consumer):
    build_consumer(consumer, f"-DCMAKE_PREFIX_PATH={usr}")
    assert_examples_work(consumer / "build")


def test_profile_traces_and_ends(unpacked, tmp_path):
    """Built for an old glibc, the standard library waits in another way."""
    command = tracing.program(tmp_path, "for _ in range(20): gpu.step()\ngpu.synchronize()\n")
    arguments = [unpacked / "bin/gpufacts", "profile", "--", *command]
    assert "nvjet" in run(*arguments, env=on_h100(tmp_path) | tracing.ENVIRONMENT, cwd=tmp_path, timeout=60)
