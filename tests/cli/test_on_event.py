"""`serve --on-event`"""

import json
import re
from pathlib import Path

from harness.exporter import serving, xids_again_and_again
from harness.surface import keys_in, listed
from harness.tools import eventually


def test_each_failure_and_idle_holder_runs_the_command_once(gpufacts, tmp_path):
    log = tmp_path / "events"
    log.touch()
    host = gpufacts.host(
        "shared", f"!process 4100 = 1 python $(touch${{IFS}}{tmp_path}/ran)\n[gpu 1]\n" + xids_again_and_again(79)
    )
    with serving(host, "--on-event", f"cat >> {log}; echo no mail >&2; exit 3", "--idle-after", "10s") as exporter:
        eventually(log.read_text, lambda text: text.count("\n") >= 3)
        eventually(exporter.scrape, lambda now: now.values("gpufacts_xid_errors_total")[0] > 4)
    events = {one["id"]: one for one in map(json.loads, log.read_text().splitlines())}
    assert len(log.read_text().splitlines()) == 3
    assert {name: one["gpu"] for name, one in events.items()} == {"check": 5, "idle_holder": 4, "xid": 1}
    assert events["idle_holder"]["command"].startswith("python $(touch")
    assert not (tmp_path / "ran").exists()
    assert {f"key event {key}" for key in keys_in(events["xid"])} == listed("key event")
    assert any("the command for the event xid failed: it exited with 3: no mail" in line for line in exporter.log)


def test_a_command_that_hangs_stalls_nothing_and_ends_with_serve(gpufacts, tmp_path):
    note = tmp_path / "pid"
    with serving(
        gpufacts.host("busy", xids_again_and_again(79)), "--on-event", f"echo $$ > {note}; exec sleep 99"
    ) as exporter:
        folder = Path("/proc", eventually(lambda: note.exists() and note.read_text().strip()))
        eventually(lambda: [entry.name for entry in (folder / "fd").iterdir()], lambda names: names == ["0", "1", "2"])
        assert re.search(r"SigBlk:\s0+\n", (folder / "status").read_text())
        count = exporter.scrape().values("gpufacts_xid_errors_total")[0]
        eventually(exporter.scrape, lambda now: now.values("gpufacts_xid_errors_total")[0] > count)
    assert not folder.exists()
    assert "it was killed because serve is stopping" in exporter.log[-1]
