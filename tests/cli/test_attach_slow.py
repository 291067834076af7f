"""What attaching says of jobs that make progress, but slowly."""

import pytest

from harness.jobs import attach, first_finding, running
from harness.recordings import judged_again
from harness.tracing import TRAINING


def test_a_slow_rank_is_named_with_its_line(gpufacts, tmp_path):
    body = """
        def augment():
            time.sleep(0.15)
        loss.item = libc.usleep; ready()
        while True:
            if rank == 1: augment()
            else: loss.item(150_000)  # loss.item()
            time.sleep(0.05)
    """
    finding = first_finding(gpufacts, tmp_path, body, state=TRAINING + "gpm(2) = 26\n")
    assert (finding["id"], finding["rank"], finding["line"]) == ("slow_rank", 1, 3)
    assert finding["saving"] > 40


COUNTING = """
    def count():
        for number in range(10**12): total = [number] * 9
    if rank == 0: threading.Thread(target=count).start()
    loss.item = libc.usleep; ready()
    while True:
        if rank == 0: libc.getpid()
        else: loss.item(150_000)  # loss.item()
        if rank != 0: time.sleep(0.03)
"""


@pytest.mark.parametrize(("ranks", "right"), [(2, "slow_rank"), (1, "gil_bound")])
def test_a_thread_that_keeps_the_gil_from_the_feeder_is_named(gpufacts, tmp_path, ranks, right):
    state = TRAINING + "gpm(1-2) = 30\nnvmlDeviceGetUtilizationRates = 30 20\n"
    finding = first_finding(gpufacts, tmp_path, COUNTING, state=state, ranks=ranks, busy=1)
    assert (finding["id"], finding["rank"], finding["line"]) == (right, 0, 3)


def test_ranks_that_wait_in_turns_have_no_small_kernels(gpufacts, tmp_path):
    body = """
        loss.item = libc.usleep; ready()
        while True:
            time.sleep(0.05)
            loss.item(100_000)  # loss.item()
    """
    finding = first_finding(gpufacts, tmp_path, body, state=TRAINING + "gpm(2) = 2\n")
    assert (finding["id"], finding.get("rank"), finding.get("saving")) == ("waiting", None, None)
    assert "take turns" in finding["advice"]


def test_gaps_get_their_cause_and_line_from_the_stacks(gpufacts, tmp_path):
    body = """
        from torch.serialization import save
        ready()
        for number in range(9999):
            save(0.1)
            time.sleep(0.03)
    """
    state = TRAINING + "gpm(1-2) = 30\nnvmlDeviceGetUtilizationRates = 30 20\n"
    finding = first_finding(gpufacts, tmp_path, body, state=state, ranks=1, launched=False)
    assert (finding["id"], finding["line"]) == ("checkpointing", 5)
    assert 40 < round(finding["saving"]) <= 70


@pytest.mark.parametrize(("cores", "late"), [((1.8, 0.9), 1), ((1.8, 1.8), None)])
def test_a_rank_that_waits_for_its_own_kernels_is_named(gpufacts, tmp_path, cores, late):
    body = """
        loss.item = libc.usleep; ready()
        for step in range(9999):
            if rank == 1: loss.item(150_000)  # loss.item()
            else: loss.item(150_000)  # loss.item()
    """
    with running(tmp_path, body, ranks=2) as job:
        result = attach(gpufacts, job, "--json", state=TRAINING).json
    # A spinning thread and NCCL's proxy would take more cores than a test can count on.
    for rank in result["watched"]:
        rank["cores"] = cores[rank["rank"]]
    slow = [(one["rank"], one["line"]) for one in judged_again(result) if one["id"] == "slow_rank"]
    assert slow == ([] if late is None else [(late, 4)])
