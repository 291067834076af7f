"""Scripts that use the Python package. Each is a process of its own, since the driver starts once in a process."""

import subprocess
import sys
import textwrap

from harness.runner import LONGEST_RUN
from harness.tools import environment_for

PRELUDE = """
import gpufacts

def error_of(work, kind=gpufacts.Error):
    try:
        work()
    except kind as error:
        return error
    raise AssertionError("it raised nothing")
"""


def run_script(gpufacts, script, on="h100", plus="", **options):
    """The script asserts for itself. This gives the driver calls that it made."""
    host = gpufacts.host(on, plus)
    command = [sys.executable, "-S", "-c", PRELUDE + textwrap.dedent(script)]
    settings = {"env": environment_for(host, **options), "cwd": gpufacts.folder, "timeout": LONGEST_RUN}
    done = subprocess.run(command, capture_output=True, text=True, check=False, **settings)
    assert (done.returncode, done.stderr) == (0, ""), done.stderr
    return host.log.read_text() if host.log.exists() else ""
