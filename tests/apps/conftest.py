import pytest
from support.proxy import running_proxy

pytest.register_assert_rewrite("apps.comparison")

# What an owner would write for applications of their own, in which the agent signs in and saves.
POLICY = """
mode = "action"
trust.high = ["127.0.0.1:*"]
actions.waive = ["password"]
"""


@pytest.fixture(scope="session")
def shared_proxy():
    with running_proxy("127.0.0.1:*", policy=POLICY) as proxy:
        yield proxy


@pytest.fixture
def proxy(shared_proxy):
    """The proxy with a new task, so that one test's taint does not reach the next."""
    with shared_proxy.owner() as owner:
        owner.start()
    return shared_proxy
