"""`profile` on programs whose bottleneck is known. They need the GPU to themselves, for about ten minutes."""

import json
import os
import re
import subprocess

import pytest

from record import WORKLOADS, command_of, workloads

LEAST_GAIN = 1.2


def items_a_second(command):
    output = subprocess.check_output(command, cwd=WORKLOADS, env=os.environ | {"SECONDS_OF_WORK": "4"}, text=True)
    return float(re.search(r"([\d.]+) items/s", output)[1])


@pytest.mark.parametrize("workload", workloads().values(), ids=list(workloads()))
def test_the_first_finding_is_right_and_its_advice_helps(binary, tmp_path, workload):
    command, summary = command_of(workload, tmp_path), tmp_path / "profile.json"
    subprocess.run([binary, "profile", "--json", "-o", summary, "--", *command], cwd=WORKLOADS, check=False)
    assert json.loads(summary.read_text())["findings"][0]["id"] in workload["first finding"].split()
    if workload["fix"] != "-":
        assert items_a_second([*command, workload["fix"]]) > LEAST_GAIN * items_a_second(command)
