"""Nothing that a view or a rule uses is lost when the profile of a real program is saved."""

import json

import pytest

from harness.recordings import judged_again, replayed
from record import workloads

MOST_BYTES = 4_000_000


@pytest.mark.parametrize("command", ["run", "profile"])
@pytest.mark.parametrize("name", workloads())
def test_the_rules_find_the_same_in_a_saved_result(name, command):
    live = replayed(name, command)
    # A share that was saved in percent can be off in its last bit.
    expected = [one | {"saving": pytest.approx(one["saving"])} for one in live["findings"]]
    assert judged_again(live) == expected


@pytest.mark.parametrize("name", ["gpt2_bf16", "hf_generate", "resnet_loader", "torchrun_exchange"])
def test_a_saved_profile_is_small_and_has_the_same_report(gpufacts, tmp_path, name):
    gpufacts("profile", "--from", "-", "--json", "-o", "a.json", "--report", "a.html", stdin=json.dumps(replayed(name)))
    assert (tmp_path / "a.html").read_text() == replayed(name, form="html")
    assert (tmp_path / "a.json").stat().st_size < MOST_BYTES
