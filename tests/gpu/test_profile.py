"""`profile` on programs whose bottleneck is known. They need the GPU to themselves, for about half an hour."""

import json
import os
import re
import subprocess

import pytest

from record import WORKLOADS, command_of, workloads

LEAST_SAVING = 0.15


def cost_of(command):
    """Of an item where the program counts them, since a fix may change the batch, and else of a step."""
    output = subprocess.check_output(command, cwd=WORKLOADS, env=os.environ | {"SECONDS_OF_WORK": "4"}, text=True)
    rate = re.search(r"([\d.]+) items/s", output)
    return 1 / float(rate[1]) if rate else float(re.findall(r"([\d.]+) ms/step", output)[-1])


@pytest.mark.parametrize("workload", workloads().values(), ids=list(workloads()))
def test_the_first_finding_is_right_and_its_advice_helps(binary, tmp_path, workload):
    command, summary = command_of(workload, tmp_path), tmp_path / "profile.json"
    subprocess.run([binary, "profile", "--json", "-o", summary, "--", *command], cwd=WORKLOADS, check=False)
    finding = json.loads(summary.read_text())["findings"][0]
    assert finding["id"] in workload["first finding"].split()
    assert workload["text of its line"] in finding["evidence"] or workload["text of its line"] == "-"
    if workload["fix"] != "-":
        saving = 1 - cost_of([*command, workload["fix"]]) / cost_of(command)
        print(f"{workload['name']}: stated {finding['saving']:.0f}%, measured {100 * saving:.0f}%")
        assert saving > LEAST_SAVING
