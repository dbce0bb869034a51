"""A server is recognised however it is started, and can't be started in a way that passes plainview by."""

import shlex

import pytest

from plainview.errors import PlainviewError
from plainview.mcp.attach import attach, check_command
from plainview.mcp.servers import recognise
from plainview.policy import Policy


@pytest.mark.parametrize(
    ("command", "name"),
    [
        ("npx -y @playwright/mcp@latest", "playwright-mcp"),
        ("npx --package=@playwright/mcp@0.0.86 playwright-mcp", "playwright-mcp"),
        ("node '/My Tools/node_modules/@playwright/mcp/cli.js'", "playwright-mcp"),
        ("pnpm dlx chrome-devtools-mcp@1.13.0 --logFile /tmp/browser-use", "chrome-devtools-mcp"),
        ("uvx --from 'browser-use[cli]' browser-use --mcp", "browser-use"),
        ("uvx mcp-server-fetch==2026.10.24", "mcp-server-fetch"),
        ("python -m mcp_server_fetch", "mcp-server-fetch"),
        ("/opt/browser-use/bin/python server.py", "other"),
        ("npx @someone/playwright-mcp", "other"),
        ("python server.py --data /srv/browser-use", "other"),
    ],
)
def test_recognising(command, name):
    assert recognise(shlex.split(command)).name == name


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("env playwright-mcp --extension", "remove --extension"),
        ("env playwright-mcp --cdp-endpoint=http://127.0.0.1:1", "remove --cdp-endpoint"),
        ("env playwright-mcp --port 1", "remove --port"),
        ("env chrome-devtools-mcp --autoConnect", "remove --autoConnect"),
        ("env chrome-devtools-mcp -u http://127.0.0.1:1", "remove -u"),
        ("env chrome-devtools-mcp --no-browser-url", "remove --no-browser-url"),
        ("env chrome-devtools-mcp -- --headless", "second --"),
        ("env browser-use --cli-mcp", "remove --cli-mcp"),
        ("env mcp-server-fetch --proxy-url http://127.0.0.1:1", "remove --proxy-url"),
        ("sh -c 'npx @playwright/mcp'", "give its command directly"),
        ("docker run -i mcp/playwright", "run it directly"),
        ("no-such-program-here", "no such program"),
    ],
)
def test_a_way_around_is_refused(command, cause):
    words = shlex.split(command)
    with pytest.raises(PlainviewError, match=cause):
        check_command(recognise(words), words)


def test_a_variable_can_not_do_what_a_flag_may_not(monkeypatch):
    monkeypatch.setenv("PLAYWRIGHT_MCP_EXTENSION", "1")
    with pytest.raises(PlainviewError, match="remove PLAYWRIGHT_MCP_EXTENSION"):
        check_command(recognise(["playwright-mcp"]), ["env", "playwright-mcp"])


def test_the_users_own_flags_stand_and_a_runner_keeps_its_network(monkeypatch):
    monkeypatch.delenv("HTTPS_PROXY", raising=False)
    words = ["env", "-u", "X", "playwright-mcp", "--output-dir", "here"]
    check_command(server := recognise(words), words)
    command, environment = attach(server, words, Policy(), {"cdp_url": "CDP", "output": "there"})
    assert [word for word in command if not word.startswith("--cdp-header")] == [*words, "--cdp-endpoint=CDP"]
    assert "HTTPS_PROXY" not in environment
