"""The CPythons that are installed here; $GPUFACTS_PYTHONS may name more."""

import os
import shutil
import subprocess
import sys

import pytest

OLDEST_KNOWN, NEWEST_KNOWN = 10, 14


def installed_pythons():
    names = [*os.environ.get("GPUFACTS_PYTHONS", "").split(), sys.executable, *(f"python3.{n}" for n in range(8, 20))]
    found = {}
    for python in filter(None, map(shutil.which, names)):
        script = "import ctypes, os, sys; print(sys.version_info[1], os.path.realpath(sys.executable))"
        done = subprocess.run([python, "-c", script], capture_output=True, text=True)
        if done.returncode == 0:
            minor, path = done.stdout.strip().split(" ", 1)
            found[path] = int(minor)
    return found


PYTHONS = installed_pythons()


def pythons(is_wanted):
    return [pytest.param(path, id=f"3.{minor}") for path, minor in PYTHONS.items() if is_wanted(minor)]


KNOWN = pythons(lambda minor: OLDEST_KNOWN <= minor <= NEWEST_KNOWN)
