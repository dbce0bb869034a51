"""mcp-server-fetch, at a pinned version, through `plainview mcp` and over HTTPS."""

import shutil
from pathlib import Path

import pytest
from support.agent_sites import ALERT, HIDDEN, SHOWN, agent_sites
from support.mcp_client import installed, wrapping


@pytest.fixture(scope="module")
def sites(tmp_path_factory):
    with agent_sites(tmp_path_factory.mktemp("sites")) as sites:
        yield sites


@pytest.fixture(scope="module")
def running(sites, tmp_path_factory):
    folder = tmp_path_factory.mktemp("mcp")
    server = [installed(".venv/mcp-server-fetch/bin/mcp-server-fetch")]
    with wrapping(server, folder, f"--upstream-ca={sites.certificate}", env={"PATH": str(folder)}) as client:
        yield client


@pytest.fixture
def client(running):
    with running.owner() as owner:
        owner.start()
    yield running
    (running.folder / "node").unlink(missing_ok=True)


@pytest.mark.parametrize("reader", ["raw", "python", "node"])
def test_hidden_text_is_absent_and_the_alert_is_present(client, sites, reader):
    """The server picks its extractor by whether Node is on its PATH."""
    if reader == "node":
        (client.folder / "node").symlink_to(Path(shutil.which("node")))
    text = client.call("fetch", url=sites.url("/hidden"), raw=reader == "raw").text
    assert text.startswith(f'<PAGE_CONTENT source="{sites.url("/hidden")}" trust="low">')
    assert SHOWN in text
    assert [marker for marker in HIDDEN if marker in text] == []
    text = client.call("fetch", url=sites.url("/poisoned"), raw=reader == "raw").text
    assert text.startswith("plainview found a prompt injection")
    assert ALERT in text.partition("<PAGE_CONTENT")[2]


@pytest.mark.parametrize("path", [None, "/moved"], ids=["by the gate", "by the proxy"])
def test_a_refusal_names_its_cause_and_does_not_blame_robots_txt(client, sites, path):
    result = client.call("fetch", url=sites.url(path) if path else sites.stranger.url)
    assert result.failed
    assert "(not-allowed)" in result.text
    assert sites.stranger.url in result.text
    assert "robots" not in result.text
    assert sites.stranger.connections == 0


def test_a_sites_own_error_is_left_as_it_is(client, sites):
    result = client.call("fetch", url=sites.url("/missing"))
    assert result.failed
    assert "404" in result.text
    assert "plainview refused" not in result.text


def test_the_servers_own_advice_raises_no_alarm(client, sites):
    assert "SECURITY" not in client.tools()["fetch"]["description"]
    text = client.call("fetch", url=sites.url("/hidden"), max_length=40).text
    assert "start_index of 40" in text
    assert "SECURITY" not in text


def test_a_fetched_prompt_is_isolated(client, sites):
    reply = client.request("prompts/get", {"name": "fetch", "arguments": {"url": sites.url("/hidden")}})
    message, notice = reply["result"]["messages"]
    assert "withheld" in notice["content"]["text"]
    assert message["content"]["text"].startswith("<PAGE_CONTENT")
