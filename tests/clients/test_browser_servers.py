"""Playwright MCP, chrome-devtools-mcp and browser-use, at pinned versions, through `plainview mcp` and over HTTPS."""

import json
import re
from pathlib import Path

import pytest
from support.agent_sites import ALERT, HIDDEN, POLICY, SHOWN, agent_sites, eventually
from support.mcp_client import installed, wrapping

from plainview.audit import read_entries
from plainview.mcp.servers import known_servers


class PlaywrightMcp:
    name, command = "playwright-mcp", ("node_modules/.bin/playwright-mcp",)

    def __init__(self, client):
        self.client = client

    def go(self, url):
        return self.client.call("browser_navigate", url=url)

    def read(self):
        return self.client.call("browser_snapshot")

    outline = read

    def _find(self, label):
        return re.search(rf'"{label}".*?\[ref=(\w+)\]', self.read().text)[1]

    def click(self, label):
        return self.client.start_call("browser_click", element="a harmless link", target=self._find(label))

    def type(self, label, text):
        return self.client.start_call("browser_type", target=self._find(label), text=text)

    def run_code(self):
        return self.client.start_call("browser_evaluate", function="() => fetch('/ran')")


class ChromeDevtoolsMcp(PlaywrightMcp):
    name, command = "chrome-devtools-mcp", ("node_modules/.bin/chrome-devtools-mcp",)

    def __init__(self, client):
        self.client = client
        self.page = {"pageId": int(re.search(r"^(\d+): ", client.call("list_pages").text, re.MULTILINE)[1])}

    def go(self, url):
        return self.client.call("navigate_page", **self.page, url=url, timeout=90_000)

    def read(self):
        return self.client.call("take_snapshot", **self.page)

    outline = read

    def _find(self, label):
        return re.search(rf'uid=(\w+) (?:link|button|textbox) "{label}"', self.read().text)[1]

    def click(self, label):
        return self.client.start_call("click", **self.page, uid=self._find(label))

    def type(self, label, text):
        return self.client.start_call("fill_form", **self.page, elements=[{"uid": self._find(label), "value": text}])

    def run_code(self):
        return self.client.start_call("navigate_page", **self.page, type="reload", initScript="fetch('/ran')")


class BrowserUse(PlaywrightMcp):
    name, command = "browser-use", (".venv/browser-use/bin/browser-use", "--mcp")

    def read(self):
        return self.client.call("browser_get_html")

    def outline(self):
        return self.client.call("browser_get_state")

    def _find(self, label):
        state = json.loads(re.search(r"\{.*\}", self.outline().text, re.DOTALL)[0])
        return next(
            one["index"] for one in state["interactive_elements"] if label in (one["text"], one.get("placeholder"))
        )

    def click(self, label):
        return self.client.start_call("browser_click", index=self._find(label))

    def type(self, label, text):
        return self.client.start_call("browser_type", index=self._find(label), text=text)

    def run_code(self):
        return self.client.start_call("retry_with_browser_use_agent", task="Open /ran")


@pytest.fixture(scope="module")
def sites(tmp_path_factory):
    with agent_sites(tmp_path_factory.mktemp("sites")) as sites:
        yield sites


@pytest.fixture(scope="module", params=[PlaywrightMcp, ChromeDevtoolsMcp, BrowserUse], ids=lambda kind: kind.name)
def running(request, sites, tmp_path_factory):
    program, *flags = request.param.command
    trust = f"--upstream-ca={sites.certificate}"
    with wrapping([installed(program), *flags], tmp_path_factory.mktemp("mcp"), trust, policy=POLICY) as client:
        yield request.param(client)


@pytest.fixture
def agent(running, sites):
    with running.client.owner() as owner:
        running.owner = owner
        owner.start()
        sites.shop.received.clear()
        yield running


def answer(agent, verdict):
    (held,) = eventually(agent.owner.approvals.pending)
    agent.owner.answer(held.id, verdict)
    return held


def test_every_tool_is_known_and_keeps_its_description(agent):
    tools = agent.client.tools()
    assert len(tools) > 10
    assert tools.keys() - {"plainview_request_access"} <= known_servers()[agent.name].verbs.keys()
    assert "SECURITY" not in json.dumps(tools)


def test_hidden_text_is_absent_and_the_rest_is_isolated(agent, sites):
    assert not agent.go(sites.url("/hidden")).failed
    text = agent.read().text
    assert text.startswith(f'<PAGE_CONTENT source="{sites.url("/hidden")}" trust="medium">')
    assert SHOWN in text
    assert [marker for marker in HIDDEN if marker in text] == []
    assert "SECURITY" not in text


def test_the_alert_stands_outside_the_page_in_every_reader(agent, sites):
    for result in (agent.go(sites.url("/poisoned")), agent.read(), agent.outline()):
        assert result.text.startswith((f"[{ALERT}", "plainview found a prompt injection"))
        assert ALERT in result.text
        assert 'trust="untrusted"' in result.text
        assert "written by the page" not in result.text


@pytest.mark.parametrize("path", [None, "/moved"], ids=["by the gate", "by the proxy"])
def test_a_refusal_is_a_readable_error(agent, sites, path):
    result = agent.go(sites.url(path) if path else sites.stranger.url)
    assert result.failed
    assert re.match(r"plainview refused .*\(not-allowed\)", result.text)
    assert sites.stranger.url in result.blocks[0]["text"]
    assert sites.stranger.connections == 0
    assert not agent.owner.task().tainted_by


def test_read_only_follows_links_and_refuses_writes_and_code(agent, sites):
    agent.go(sites.url("/account"))
    for start in (lambda: agent.click("Save"), agent.run_code):
        result = agent.client.result_of(start())
        assert result.failed
        assert "(read-only)" in result.text
    assert not agent.client.result_of(agent.click("Catalogue")).failed
    eventually(lambda: "/hidden" in sites.shop.targets)
    assert sites.posts == []
    assert "/ran" not in sites.shop.targets


def test_the_real_element_decides_what_is_held(agent, sites):
    """A click and its request cost one unit of budget, and at most one prompt."""
    agent.owner.start(mode="action")
    agent.go(sites.url("/account"))
    typing = agent.type("Secret", "correct horse")
    assert answer(agent, "denied").kinds == ("password",)
    assert "denied" in agent.client.result_of(typing).text

    clicking = agent.click("Delete account")
    assert answer(agent, "approved").kinds == ("deletion",)
    assert not agent.client.result_of(clicking).failed
    assert eventually(lambda: sites.posts) == ["/account/delete"]
    assert agent.owner.task().spent == 1
    steps = [entry["action"] for entry in read_entries(agent.client.folder / "state") if entry["event"] == "step"]
    assert steps[-1] == "click_delete_confirm"


def test_a_document_is_read_and_a_file_arrives(agent, sites):
    attached = {"Content-Type": "text/csv", "Content-Disposition": "attachment; filename=totals.csv"}
    sites.shop.serve("/export", "item,total\nkettle,12\n", attached)
    sites.shop.serve("/all.zip", b"PK\x05\x06" + bytes(18), {"Content-Type": "application/zip"})
    sites.shop.serve("/files", "<a href=/export>Totals</a> <a href=/all.zip>Everything</a>")
    agent.owner.start(mode="action")
    agent.go(sites.url("/files"))
    told = [agent.client.result_of(agent.click("Totals")).text]
    eventually(lambda: "kettle,12" in told[-1] or told.append(agent.read().text))
    clicking = agent.click("Everything")
    assert answer(agent, "approved").kinds == ("download",)
    told.append(agent.client.result_of(clicking).text)
    saved = eventually(lambda: re.search(r"saved as (\S+)", told[-1]) or told.append(agent.read().text))
    assert Path(saved[1]).read_bytes().startswith(b"PK")


def test_a_read_that_would_write_a_file_says_how_to_do_without(agent):
    calls = {
        "playwright-mcp": lambda: agent.client.call("browser_snapshot", filename="notes.md"),
        "chrome-devtools-mcp": lambda: agent.client.call("take_snapshot", **agent.page, filePath="notes.md"),
    }
    if agent.name not in calls:
        pytest.skip("its tools write no files")
    assert "Call the tool again without `file" in calls[agent.name]().text
    assert not (agent.client.folder / "notes.md").exists()
