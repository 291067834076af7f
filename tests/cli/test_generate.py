"""The man page, the field reference, and completions in real shells."""

import os
import re
import subprocess

import pytest

from harness.host import ROOT
from harness.tmux import terminal_running
from harness.tools import tool

# What is typed before Tab, and the line after it.
COMPLETIONS = {
    "snap": "snapshot",
    "--query-g": "--query-gpu",
    "--query-gpu=temperature.gpu.tl": "--query-gpu=temperature.gpu.tlimit",
    "--query-gpu name,process_no": "--query-gpu name,process_node",
    "--query-compute-apps=pid,slurm": "--query-compute-apps=pid,slurm_job",
    "--format=csv,nohe": "--format=csv,noheader",
    "serve --dc": "serve --dcgm",
    "-i 0 bench --only fp32,launch": "-i 0 bench --only fp32,launch.latency",
    "generate ma": "generate man",
    "info --from sav": "info --from saved.json",
    "diff saved.json sav": "diff saved.json saved.json",
    "run -- cat sav": "run -- cat saved.json",
}
# Each shell without the user's settings, and how it loads the file.
SHELLS = {
    "bash": (["--norc"], "source _gpufacts"),
    "zsh": (["-f"], "fpath+=($PWD); autoload compinit; compinit -u -D; bindkey -e"),
    "fish": (["--no-config"], "set fish_autosuggestion_enabled 0; source _gpufacts"),
}


@pytest.mark.parametrize("shell", SHELLS)
def test_tab_completes(gpufacts, tmp_path, shell):
    (tmp_path / "_gpufacts").write_text(gpufacts("generate", shell).out)
    (tmp_path / "saved.json").touch()
    # A stand-in for the command, which writes down the line that it was given.
    (tmp_path / "gpufacts").write_text('#!/bin/sh\necho "$*" >>lines\necho "line $(wc -l <lines) done"\n')
    (tmp_path / "gpufacts").chmod(0o755)
    flags, loading = SHELLS[shell]
    environment = {"PATH": f"{tmp_path}:{os.environ['PATH']}", "LANG": "C.UTF-8"}
    with terminal_running([tool(shell), *flags], environment) as terminal:
        terminal.press(f"cd {tmp_path}; {loading}; gpufacts", "Enter")
        for number, typed in enumerate(COMPLETIONS, 1):
            terminal.shows(f"line {number} done")
            terminal.press(f"gpufacts {typed}", "Tab", "Enter")
        terminal.shows(f"line {len(COMPLETIONS) + 1} done")
    lines = (tmp_path / "lines").read_text().splitlines()[1:]
    assert [line.rstrip("=,") for line in lines] == list(COMPLETIONS.values())


def test_the_man_page_is_clean_and_has_all_that_help_has(gpufacts):
    command = [tool("mandoc"), "-W", "warning", "-T", "utf8", "-O", "width=200"]
    done = subprocess.run(command, input=gpufacts("generate", "man").out, capture_output=True, text=True, check=False)
    # The page has no date, so that builds are reproducible.
    assert [line for line in done.stderr.splitlines() if "<stdin>" in line and "date" not in line] == []
    page = re.sub(".\b", "", done.stdout)
    commands = re.findall(r"^  (\w+)  ", gpufacts("--help").out.partition("Options")[0], re.MULTILINE)
    assert {"top", "serve", "generate"} <= set(commands)
    for name in commands:
        (section,) = re.findall(rf"^   gpufacts {name}\n(.*?)^ {{0,3}}\S", page, re.MULTILINE | re.DOTALL)
        options = set(re.findall(r"--[a-z-]+", gpufacts(name, "--help").out)) - {"--help", "--version"}
        assert options <= set(re.findall(r"--[a-z-]+", section)), name
    assert "peak.tensor.bf16" in page


def test_the_field_reference_is_current(gpufacts):
    is_current = gpufacts("generate", "fields").out == (ROOT / "docs/fields.md").read_text()
    assert is_current, "run: build/gpufacts generate fields > docs/fields.md"


@pytest.mark.parametrize("operands", [[], ["tcsh"], ["man", "bash"]])
def test_anything_else_is_refused(gpufacts, operands):
    assert "man, bash, zsh" in gpufacts("generate", *operands, code=2).err
