"""`diff` of two runs or profiles."""

import json

import pytest

from harness.recordings import replayed
from harness.runner import DATA


@pytest.fixture
def saved(tmp_path):
    def save(name, command="profile", /, **changes):
        path = tmp_path / f"{len(list(tmp_path.glob('*.json')))}.json"
        path.write_text(json.dumps(replayed(name, command) | changes))
        return path.name

    return save


def test_the_step_comes_first_and_then_what_changed(gpufacts, saved):
    files = saved("gpt2_fp32"), saved("gpt2_bf16")
    text = gpufacts("diff", *files, code=1)
    assert text.line("Step", "335 ms", "107 ms", "-68%")
    assert text.line("Matrix products")
    assert text.line("Findings that are gone: tensor_unused")
    diff = gpufacts("diff", "--json", *files, code=1).json
    assert (diff["format"], diff["unit"], diff["classes"][0]["class"]) == ("gpufacts.run_diff", "s", "matmul")
    for side in ("before", "after"):
        parts = sum(row[side] for row in diff["classes"] + diff["causes"])
        assert parts == pytest.approx(diff["figures"][0][side])


def test_a_line_is_followed_through_an_edit(gpufacts, saved):
    moved = [idle | {"line": 500, "share": idle["share"] / 2} for idle in replayed("resnet_loader")["idle"]]
    # Without its processes, a file is read from its lists.
    files = saved("resnet_loader"), saved("resnet_loader", idle=moved, processes=[])
    line = gpufacts("diff", "--json", *files).json["lines"][0]
    assert (line["source"], line["line"], line["after"]) == ("x, y = next(it)", 500, pytest.approx(line["before"] / 2))


def test_only_runs_that_ended_alike_are_equal(gpufacts, saved):
    assert gpufacts("diff", saved("odd_hidden"), saved("odd_hidden")).line("are within 2% of each other")
    assert gpufacts("diff", saved("odd_hidden"), saved("odd_hidden", exit_code=1), code=1).line("exit code 0")


@pytest.mark.parametrize("sample", ["run-v1.json", "profile-v1.json"])
def test_each_released_format_opens(gpufacts, saved, sample):
    diff = gpufacts("diff", "--json", DATA / sample, saved("odd_hidden", "run"), code=1).json
    figures = {figure["name"]: figure["before"] for figure in diff["figures"]}
    assert figures["duration"] == json.loads((DATA / sample).read_text())["duration"]
    assert diff["kernels"] == []


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"version": 2}, "takes a newer gpufacts"),
        ({"kernels": [{"gpu": "one"}]}, "kernels[0].gpu must be a whole number"),
        ({"step": []}, "step must be an object"),
        ({"duration": None}, "duration must be a number"),
        ({"format": "gpufacts.snapshot", "gpus": []}, "is a run and"),
    ],
)
def test_what_cannot_be_compared_is_named(gpufacts, saved, changes, words):
    assert words in gpufacts("diff", saved("odd_hidden"), saved("odd_hidden", **changes), code=2).err


def test_it_takes_two(gpufacts, saved):
    assert "before and after" in gpufacts("diff", saved("odd_hidden"), code=2).err
