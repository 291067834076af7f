"""Recordings of real programs, judged again by build/replay."""

import json
import lzma
import subprocess
from functools import cache

from harness.host import BINARY
from harness.runner import DATA, LONGEST_RUN


@cache
def lines_of(name):
    return lzma.decompress((DATA / f"profiles/{name}.txt.xz").read_bytes())


def words_after(name, opening):
    return next(line for line in lines_of(name).decode().splitlines() if line.startswith(opening)).split()[1:]


@cache
def replayed(name, command="profile", form="json"):
    arguments = [BINARY.with_name("replay"), command, form]
    text = subprocess.check_output(arguments, input=lines_of(name), timeout=LONGEST_RUN).decode()
    return json.loads(text) if form == "json" else text
