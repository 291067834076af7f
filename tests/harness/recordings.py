"""Recordings of real programs, judged again by build/replay."""

import json
import lzma
import subprocess
from functools import cache

import pytest

from harness.host import BINARY
from harness.runner import DATA, IS_SANITIZED, LONGEST_RUN

MOST_SANITIZED_BYTES = 2_000_000


@cache
def lines_of(name):
    return lzma.decompress((DATA / f"profiles/{name}.txt.xz").read_bytes())


def words_after(name, opening):
    return next(line for line in lines_of(name).decode().splitlines() if line.startswith(opening)).split()[1:]


def replay(lines, command, form):
    if IS_SANITIZED and len(lines) > MOST_SANITIZED_BYTES:
        pytest.skip("the longest recordings take up to a minute each under a sanitizer")
    arguments = [BINARY.with_name("replay"), command, form]
    text = subprocess.check_output(arguments, input=lines, timeout=LONGEST_RUN).decode()
    return json.loads(text) if form == "json" else text


@cache
def replayed(name, command="profile", form="json"):
    return replay(lines_of(name), command, form)


def judged_again(result):
    """The findings that the rules give for a saved result."""
    program = BINARY.with_name("judge_again")
    text = subprocess.check_output([program], input=json.dumps(result).encode(), timeout=LONGEST_RUN)
    return json.loads(text)["findings"]
