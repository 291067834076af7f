"""`top --from`, in a real terminal."""

from harness.history import OUT_OF_MEMORY, SAMPLE, UTC
from harness.host import BINARY
from harness.tmux import terminal_running


def replay(gpufacts, *words):
    return terminal_running(
        [str(BINARY), "top", "--from", *map(str, words)], gpufacts.host("no-driver").environment | UTC
    )


def test_keys_move_in_time_and_between_events(gpufacts):
    with replay(gpufacts, SAMPLE, "--at", "2026-03-02 03:11:56") as terminal:
        terminal.shows("replay", "2026-03-02 03:11:56", "paused", "Check ecc.errors fails")
        for keys, *shown in [
            (["Right"], "2026-03-02 03:11:57"),
            (["n"], "2026-03-02 03:11:59", "> 6", "train.py"),
            (["n"], "2026-03-02 03:12:00", "> 1", "Xid 79"),
            (["Right"], "2026-03-02 03:12:01", "GPU lost"),
            (["."], "2026-03-02 03:20:00"),
            (["Left"], "2026-03-02 03:12:06"),
            (["b"], "2026-03-02 03:12:03", "answers again"),
            (["Home"], "2026-02-27 22:00:57", "1-minute means", "MIG"),
            (["b"], "There is no earlier event."),
            (["t", "2026-03-02 03:15", "Enter"], "has no recording of"),
            (["t", "2026-03-02 03:12:02", "Enter", "+"], "2026-03-02 03:12:02", "step 5s"),
            (["Down", "x"], "no process can be ended"),
            (["?"], "Go to the next event"),
            (["?", "End", "Left", "p"], "2026-03-02 03:20:03", "the end"),
        ]:
            terminal.press(*keys)
            terminal.shows(*shown)


def test_a_real_run_that_ran_out_of_memory_is_replayed(gpufacts):
    with replay(gpufacts, OUT_OF_MEMORY) as terminal:
        terminal.shows("the end", "No processes.")
        terminal.press("b", "b")
        terminal.shows("Memory ran full", "busy", "train_until_full.py", "Memory used 7")
