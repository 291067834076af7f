"""What is safe to paste into a bug report."""

import json

import pytest

from harness.host import STANDIN
from harness.runner import DATA

SECRETS = ["0a1b2c3d", "1650000000001", "train.py", "viewer", "54321"]


@pytest.mark.parametrize("command", ["snapshot", "", "info", "-L", "--query-compute-apps=name,gpu_serial,user"])
def test_no_identifier_is_left(gpufacts, command):
    plain, redacted = (gpufacts(*command.split(), *flag, on="busy") for flag in ([], ["--redact"]))
    assert any(secret in plain.out for secret in SECRETS)
    assert [secret for secret in SECRETS if secret in redacted.out + redacted.err] == []


def test_a_redacted_snapshot_stays_useful(gpufacts):
    run = gpufacts("snapshot", "--redact", on="nvswitch")
    assert run.json["system"]["host.name"] == "redacted-1"
    assert len({gpu["uuid"] for gpu in run.gpus}) == 8
    assert gpufacts("diff", "-", stdin=run.out, on="nvswitch").line("No difference")


def test_keys_of_a_later_release_go(gpufacts):
    snapshot = json.loads((DATA / "snapshot-v1.json").read_text())
    snapshot["owner"] = snapshot["gpus"][0]["owner"] = "lovelace"
    assert "lovelace" not in gpufacts("snapshot", "--redact", "--from", "-", stdin=json.dumps(snapshot)).out


@pytest.mark.parametrize("command", ["snapshot --redact", "check --redact", "info --format markdown"])
def test_problems_keep_their_sense_without_paths_or_settings(gpufacts, command):
    stub = gpufacts(*command.split(), on="cuda-stub", code=None)
    assert "stub" in stub.out
    assert str(STANDIN) not in stub.out + stub.err
    hidden = gpufacts(*command.split(), plus="cuInit = error 100", env={"CUDA_VISIBLE_DEVICES": "GPU-77aa"}, code=None)
    assert "CUDA_VISIBLE_DEVICES" in hidden.out
    assert "77aa" not in hidden.out + hidden.err


def test_markdown_is_short_and_redacted(gpufacts):
    run = gpufacts("info", "--format", "markdown", on="nvswitch")
    assert run.line("| 0-7 | NVIDIA H100 80GB HBM3 | sm_90 | 79.6 GiB | 700 W | Gen5 x16 |")
    assert len(run.lines) < 15
    assert [secret for secret in SECRETS if secret in run.out] == []


def test_markdown_tells_of_a_broken_driver(gpufacts):
    run = gpufacts("info", "--format", "markdown", on="driver-mismatch", code=18)
    assert run.line("Problem", "580.178.04", "570.133.20")
    assert run.line("NVIDIA GH100")


def test_a_name_cannot_become_markdown(gpufacts):
    assert gpufacts("info", "--format", "markdown", plus="name = a|[b](c)<d>").line(r"| a\|\[b\](c)\<d\> |")
