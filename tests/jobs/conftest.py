from functools import partial

import pytest
from support.jobs import working_agent


@pytest.fixture(params=["unwrapped", "wrapped"])
def agent_with(request, tmp_path):
    """Each job is done twice, so that one that fails only with plainview stands out."""
    return partial(working_agent, tmp_path, is_wrapped=request.param == "wrapped")
