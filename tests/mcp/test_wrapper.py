"""However the wrapper ends, the client hears why, and nothing is left running."""

import os
import sys

import anyio
import pytest
from mcp import Client, StdioServerParameters
from mcp.types.version import MODERN_PROTOCOL_VERSIONS
from support.agent_sites import eventually
from support.mcp_client import HELLO, mock_server, wrapping
from support.processes import processes_naming

SDK_SERVER = """
from mcp.server import MCPServer
server = MCPServer("sums")
@server.tool()
def add(a: int, b: int) -> int:
    return a + b
server.run()
"""
# This server needs no browser, so it starts sooner.
NO_BROWSER = "--server=mcp-server-fetch"


def test_a_server_that_dies_leaves_no_browser(tmp_path_factory):
    folder = tmp_path_factory.mktemp("m")
    with wrapping(mock_server(), folder, "--read-tool=say", env={"TMPDIR": str(folder)}) as client:
        assert processes_naming(folder / "plainview-browser-")
        reply = client.receive(client.start_call("say", exit=3))
        assert reply["error"]["message"].startswith("plainview: the MCP server ended")
        assert client.process.wait(60) == 2
        eventually(lambda: not processes_naming(folder))
        assert list(folder.glob("plainview-*")) == []
        assert "Traceback" not in client.log


@pytest.mark.parametrize("fault", [{"line": "Listening…"}, {"result": {"content": "text"}}], ids=["line", "result"])
def test_a_malformed_message_ends_the_session_with_a_clear_error(tmp_path, fault):
    with wrapping(mock_server(), tmp_path, NO_BROWSER) as client:
        assert "malformed message" in client.receive(client.start_call("fetch", **fault))["error"]["message"]
        assert client.process.wait(60) == 2
        assert "Traceback" not in client.log


def test_a_server_that_never_starts_fails_the_greeting(tmp_path):
    with wrapping(["false"], tmp_path, NO_BROWSER, greet=False) as client:
        assert "the MCP server ended" in client.request("initialize", HELLO)["error"]["message"]


def test_sigterm_stops_everything(tmp_path):
    with wrapping(mock_server(str(tmp_path)), tmp_path, NO_BROWSER) as client:
        client.process.terminate()
        assert client.process.wait(60) == 0
        assert not processes_naming(tmp_path)


def test_the_official_client_and_server_speak_the_newest_protocol_through_it(tmp_path):
    options = [f"--state-dir={tmp_path}", "--read-tool=add"]
    arguments = ["-m", "plainview", "mcp", *options, "--", sys.executable, "-c", SDK_SERVER]

    async def converse():
        async with Client(
            StdioServerParameters(command=sys.executable, args=arguments, env=dict(os.environ))
        ) as client:
            assert [tool.name for tool in (await client.list_tools()).tools] == ["add", "plainview_request_access"]
            return client.protocol_version, await client.call_tool("add", {"a": 2, "b": 3}), await client.call_tool("x")

    version, added, refused = anyio.run(converse)
    assert version in MODERN_PROTOCOL_VERSIONS
    assert added.content[0].text.endswith("\n5\n</PAGE_CONTENT>")
    assert refused.is_error
    assert "(read-only)" in refused.content[0].text
