"""What `plainview config` prints works as it is printed."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from support.agent_sites import HIDDEN, SHOWN, agent_sites
from support.mcp_client import CLIENTS, QUIET, installed

from plainview.browser.protected import start_browser
from plainview.clients import Setup, settings_for
from plainview.errors import PlainviewError
from plainview.mcp.servers import recognise

NODE = ["node", "--input-type=module"]


@pytest.fixture(scope="module")
def setup(tmp_path_factory):
    folder = tmp_path_factory.mktemp("settings")
    state_dir = folder / "it's $HOME"
    with (
        agent_sites(folder) as sites,
        start_browser(allow=[sites.shop.url], state_dir=state_dir, upstream_ca=sites.certificate) as browser,
    ):
        yield Setup(browser.proxy.port, int(browser.cdp_url.rpartition(":")[2]), state_dir, allow=[sites.shop.url])


def assert_protected(command, script, **variables):
    env = os.environ | QUIET | variables
    run = subprocess.run(command, input=script, capture_output=True, text=True, cwd=CLIENTS, env=env, timeout=150)
    assert SHOWN in run.stdout, run.stderr
    assert [marker for marker in HIDDEN if marker in run.stdout] == []


@pytest.mark.parametrize(
    ("client", "command"),
    [
        ("curl", ["sh"]),
        ("requests", [sys.executable]),
        ("node", NODE),
        ("playwright", [sys.executable]),
        ("playwright-node", NODE),
        ("puppeteer", NODE),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_script_reads_through_the_proxy(setup, client, command):
    assert_protected(command, settings_for(client, setup))


def test_httpx_reads_through_the_proxy(setup):
    assert_protected([installed(".venv/mcp-server-fetch/bin/python")], settings_for("httpx", setup))


def test_browser_use_reads_through_the_proxy(setup, tmp_path):
    python = installed(".venv/browser-use/bin/python")
    assert_protected([python], settings_for("browser-use-python", setup), HOME=str(tmp_path))


@pytest.mark.skipif(not shutil.which("chromedriver"), reason="there is no chromedriver")
def test_selenium_reads_through_the_proxy(setup):
    offline = {"SE_CHROMEDRIVER": shutil.which("chromedriver"), "SE_OFFLINE": "true", "SE_AVOID_STATS": "true"}
    assert_protected([installed(".venv/selenium/bin/python")], settings_for("selenium", setup), **offline)


def test_the_variables_serve_urllib(setup):
    read = f"import urllib.request as u; print(u.urlopen('{setup.allow[0]}').read())"
    assert_protected(
        ["sh"], f'export no_proxy=127.0.0.1\n{settings_for("python", setup)}"{sys.executable}" -c "{read}"'
    )


@pytest.mark.parametrize("name", ["playwright-mcp", "chrome-devtools-mcp", "browser-use", "mcp-server-fetch"])
def test_an_mcp_entry_names_the_version_that_is_tested(name, tmp_path):
    entry = json.loads(settings_for(name, Setup(1, 2, tmp_path)))["mcpServers"][name]
    server = entry["args"][entry["args"].index("--") + 1 :]
    assert Path(entry["command"]).is_absolute()
    assert recognise(server).name == name
    package, _, version = next(word for word in server if "@" in word).rpartition("@")
    pins = "".join(file.read_text() for file in (CLIENTS / "package.json", *CLIENTS.glob("*.pins")))
    assert f'"{package}": "{version}"' in pins or f"{package}=={version}\n" in pins


def test_a_name_is_taken_as_people_type_it(tmp_path):
    setup = Setup(1, 2, tmp_path)
    assert settings_for(" Playwright MCP", setup) == settings_for("playwright-mcp", setup)
    with pytest.raises(PlainviewError, match="did you mean selenium"):
        settings_for("selenum", setup)
