"""`pip install`, of a wheel and of a git URL. The second builds what is committed."""

import sys

import pytest

from harness.host import ROOT
from harness.packages import LICENSES, assert_has_generated_files, assert_shows_demo, on_h100, run

# The same folder within each source tree lets ccache serve the second build from the first.
CACHED = {"SKBUILD_BUILD_DIR": "build/wheel", "CCACHE_BASEDIR": "/"}


@pytest.fixture
def venv(tmp_path):
    run(sys.executable, "-m", "venv", tmp_path / "venv")
    return tmp_path / "venv"


def assert_installed(venv):
    assert (venv / "bin/gpufacts").read_bytes().startswith(b"\x7fELF")
    assert_shows_demo(venv / "bin/gpufacts")
    assert_has_generated_files(venv)
    program = "import gpufacts; print(gpufacts.snapshot().gpus[0]['chip'])"
    assert run(venv / "bin/python", "-I", "-c", program, env=on_h100(venv), cwd="/") == "GH100\n"
    (packages,) = venv.glob("lib/python3*/site-packages")
    assert (packages / "gpufacts/py.typed").exists()
    assert [path.name for path in packages.glob("gpufacts/lib*")] == ["libgpufacts.so"]
    assert {path.name for path in packages.glob("gpufacts-*.dist-info/licenses/*")} == LICENSES


def test_wheel(venv, tmp_path):
    run(venv / "bin/pip", "wheel", ROOT, "--wheel-dir", tmp_path, env=CACHED)
    (wheel,) = tmp_path.glob("gpufacts-*-py3-none-linux_*.whl")
    run(venv / "bin/pip", "install", "--no-index", wheel)
    assert_installed(venv)


def test_git_url(venv):
    run(venv / "bin/pip", "install", f"git+file://{ROOT}", env=CACHED)
    assert_installed(venv)


def test_pip_shows_the_line_that_installs_what_is_missing(venv):
    hidden = {"CMAKE_ARGS": "-DFMT_INCLUDE_DIR:STRING=OFF -DJSON_INCLUDE_DIR:STRING=OFF"}
    output = run(venv / "bin/pip", "install", ROOT, env=hidden, code=1)
    assert "sudo apt-get install libfmt-dev nlohmann-json3-dev\n" in output
