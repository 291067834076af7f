import functools
import os
import signal

import pytest

from harness.history import UTC
from harness.python import run_script
from harness.runner import Runner
from harness.sshd import cluster_in
from harness.tracing import TRAINING

# Under nohup or in the background these are ignored, which children would inherit. A handler is not inherited.
for number in (signal.SIGHUP, signal.SIGINT, signal.SIGQUIT):
    if signal.getsignal(number) == signal.SIG_IGN:
        signal.signal(number, lambda *_: None)


@pytest.fixture
def gpufacts(tmp_path, request):
    return Runner(tmp_path, is_time_simulated=request.node.get_closest_marker("simulated_time") is not None)


@pytest.fixture
def python(gpufacts):
    return functools.partial(run_script, gpufacts)


@pytest.fixture
def cluster(gpufacts, tmp_path):
    with cluster_in(tmp_path / "cluster") as started:
        started.path = {"PATH": f"{started.bin}:{os.environ['PATH']}"} | UTC
        started.run = lambda *words, **options: gpufacts(*words, env=started.path, **options)
        started.machine = lambda name, on="h100", plus="", **more: started.add(
            name, gpufacts.host(on, plus).environment, **more
        )
        yield started


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    runner = Runner(tmp_path_factory.mktemp("run"))
    return runner("run", "--json", "-o", "-", "--", "sleep", "3", plus=TRAINING).json
