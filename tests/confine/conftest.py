import sys

import pytest
from support.coding import Machine


@pytest.fixture
def machine(tmp_path):
    if sys.platform != "linux":
        pytest.skip("confinement needs Linux")
    with Machine(tmp_path) as machine:
        yield machine
