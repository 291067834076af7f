"""`cmake --install`, and the ways in which another project links the libraries."""

import re
import shutil

import pytest

from harness.host import ROOT
from harness.packages import (
    assert_examples_work,
    assert_has_generated_files,
    assert_shows_demo,
    build_consumer,
    run,
)


def without(*packages):
    return [f"-DCMAKE_DISABLE_FIND_PACKAGE_{package}=ON" for package in packages]


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    """Moved after the installation, which shows up any absolute path."""
    folder = tmp_path_factory.mktemp("installed")
    run("cmake", "--install", ROOT / "build", "--prefix", folder / "first")
    return (folder / "first").rename(folder / "moved")


def test_command(prefix):
    assert_shows_demo(prefix / "bin/gpufacts")
    assert_has_generated_files(prefix)


def test_find_package_needs_no_dependency(prefix, consumer):
    hidden = without("fmt", "nlohmann_json", "pugixml")
    commands = build_consumer(consumer, f"-DCMAKE_PREFIX_PATH={prefix}", *hidden)
    assert_examples_work(consumer / "build")
    archives = re.findall(r"\S+\.a\b", commands)
    assert archives
    assert all(archive.startswith(str(prefix)) for archive in archives)
    headers = run("ninja", "-C", consumer / "build", "-t", "deps")
    assert "moved/include/gpufacts/tracker.hpp" in headers
    assert not re.search("/fmt/|nlohmann|pugixml|/CLI/|/boost/|curses", headers)


def test_pkg_config(prefix, consumer):
    (folder,) = prefix.glob("lib*/pkgconfig")

    def flags(package):
        return run("pkg-config", "--cflags", "--libs", package, env={"PKG_CONFIG_PATH": str(folder)}).split()

    run("gcc", "list_gpus.c", "-o", "list_gpus", *flags("gpufacts"), f"-Wl,-rpath,{folder.parent}", cwd=consumer)
    run("g++", "-std=c++20", "training_loop.cpp", "-o", "training_loop", *flags("gpufacts-cpp"), cwd=consumer)
    assert_examples_work(consumer)


def test_add_subdirectory_brings_only_the_libraries(consumer, tmp_path):
    commands = build_consumer(consumer, f"-DCHECKOUT={ROOT}", *without("GTest"))
    assert_examples_work(consumer / "build")
    (ours,) = [line for line in commands.splitlines() if line.endswith("/training_loop.cpp")]
    assert not re.search(r" -(W|O|f|D)", ours)
    assert f"{ROOT}/src" not in ours
    assert "NCURSES" not in (consumer / "build/CMakeCache.txt").read_text()
    run("cmake", "--install", consumer / "build", "--prefix", tmp_path / "prefix")
    assert not (tmp_path / "prefix").exists()


def test_one_line_installs_all_that_is_missing(tmp_path):
    no_fmt = "-DFMT_INCLUDE_DIR:STRING=OFF"
    no_archives = [f"-DCMAKE_FIND_ROOT_PATH={tmp_path}", "-DCMAKE_FIND_ROOT_PATH_MODE_LIBRARY=ONLY"]
    output = run("cmake", "-S", ROOT, "-B", tmp_path, "-G", "Ninja", no_fmt, *no_archives, code=1)
    assert "sudo apt-get install libfmt-dev libpugixml-dev libncurses-dev libsqlite3-dev zlib1g-dev\n" in output


def test_a_missing_compiler_is_named(tmp_path, monkeypatch):
    monkeypatch.delenv("CXX", raising=False)
    output = run(shutil.which("cmake"), "-S", ROOT, "-B", tmp_path, env={"PATH": str(tmp_path)}, code=1)
    assert "sudo apt-get install g++ libfmt-dev" in output
