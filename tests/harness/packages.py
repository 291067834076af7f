"""What the packaging tests share."""

import os
import shutil
import subprocess
from pathlib import Path
from typing import Any

from harness.host import Host

GENERATED = {
    "man": "share/man/man1/gpufacts.1",
    "bash": "share/bash-completion/completions/gpufacts",
    "zsh": "share/zsh/site-functions/_gpufacts",
    "fish": "share/fish/vendor_completions.d/gpufacts.fish",
}
LICENSES = {"LICENSE", "fmt", "nlohmann-json", "pugixml", "ncurses"}
BUILD_ENVIRONMENT = {"CMAKE_CXX_COMPILER_LAUNCHER": "ccache"} if shutil.which("ccache") else {}


def run(*command: str | Path, code: int = 0, env: dict[str, str] | None = None, **options: Any) -> str:
    """Asserts the exit code, and returns both streams. `env` adds to the environment."""
    environment = os.environ | BUILD_ENVIRONMENT | (env or {})
    done = subprocess.run(
        command, env=environment, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, check=False, **options
    )
    assert done.returncode == code, done.stdout
    return done.stdout


def assert_shows_demo(*command: str | Path) -> None:
    assert "H100" in run(*command, "fetch", "--demo", cwd="/")


def assert_has_generated_files(prefix: Path) -> None:
    for kind, path in GENERATED.items():
        assert (prefix / path).read_text() == run(prefix / "bin/gpufacts", "generate", kind)


def on_h100(folder: Path) -> dict[str, str]:
    """The environment of the stand-in driver."""
    return Host("include h100", folder / "host").environment


def build_consumer(source: Path, *options: str) -> str:
    """Returns the commands of the build."""
    run("cmake", "-S", source, "-B", source / "build", "-G", "Ninja", *options)
    return run("cmake", "--build", source / "build", "--verbose", "--parallel", str(os.cpu_count()))


def assert_examples_work(folder: Path) -> None:
    driver = on_h100(folder)
    assert "each of 20 steps" in run(folder / "training_loop", env=driver)
    assert "H100 80GB HBM3: 79.6 GiB" in run(folder / "list_gpus", env=driver)
