"""What the tests of --hosts share."""

from contextlib import contextmanager

from harness.host import BINARY
from harness.runner import DATA
from harness.tmux import terminal_running

SMI_XML = DATA / "h100-smi.xml"
SMI_ONLY = {"gpufacts": None, "nvidia_smi": f"cat {SMI_XML}"}


@contextmanager
def top_of(cluster, gpufacts, names):
    command = [str(BINARY), "top", "-d", "0.25", "--hosts", names]
    with terminal_running(command, gpufacts.host().environment | cluster.path) as terminal:
        terminal.resize(160, 60)
        yield terminal
