"""Starting the containers again never gives a browser other grants than were asked for, or credentials that fail."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
from support.gateway import ADMIN_TOKEN, running_gateway

from plainview.browser.gateway import Gateway, signed_in
from plainview.errors import PlainviewError

SCRIPT = Path(__file__).parents[2] / "docker" / "create_task.py"
PASSWORD = "p" * 32


@pytest.fixture(scope="module")
def gateway():
    with running_gateway() as gateway:
        yield gateway


def test_a_running_task_is_taken_up_only_with_the_same_grants(gateway):
    def create(mode, budget):
        variables = {"PLAINVIEW_ADMIN_TOKEN": ADMIN_TOKEN, "TASK_ID": "restock", "TASK_PASSWORD": PASSWORD}
        variables |= {"AGENT_MODE": mode, "MAX_ACTIONS": budget, "http_proxy": gateway.proxy.url, "no_proxy": ""}
        command = [sys.executable, SCRIPT, f"http://127.0.0.1:{gateway.admin_port}"]
        return subprocess.run(command, env=os.environ | variables, capture_output=True, text=True).stderr

    assert "refused the task" in create("action", "many")
    assert [create("action", "3"), create("Action", "3")] == ["", ""]
    assert "with the mode action" in create("read_only", "3")
    assert "with the budget 3" in create("action", "1")


def test_a_browser_does_not_start_with_credentials_that_the_gateway_refuses(gateway):
    task = gateway.create(password=PASSWORD)["id"]
    url, ca = gateway.proxy.url, str(gateway.proxy.ca)
    with signed_in(Gateway(url, ca, task, PASSWORD)) as (_, certificate):
        assert certificate.read_bytes() == gateway.proxy.ca.read_bytes()
    with pytest.raises(PlainviewError, match="TASK_PASSWORD"), signed_in(Gateway(url, ca, task, "another")):
        pass
