import functools

import pytest

from harness.python import run_script
from harness.runner import Runner


@pytest.fixture
def gpufacts(tmp_path):
    return Runner(tmp_path)


@pytest.fixture
def python(gpufacts):
    return functools.partial(run_script, gpufacts)
