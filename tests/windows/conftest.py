import pytest

from harness.runner import Runner
from harness.wine import Wine


@pytest.fixture
def windows(tmp_path):
    return Wine(tmp_path)


@pytest.fixture
def linux(tmp_path):
    return Runner(tmp_path)
