"""Playwright MCP must not offer Chromium to compress their connection, which is on loopback."""

import json
import socket
import subprocess

from support.mcp_client import HELLO, PATIENCE, installed

from plainview.mcp.attach import attach
from plainview.mcp.servers import known_servers


def test_playwright_asks_for_no_compression(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as browser:
        browser.settimeout(PATIENCE)
        places = {"cdp_url": f"ws://127.0.0.1:{browser.getsockname()[1]}/", "output": str(tmp_path)}
        program = [installed("node_modules/.bin/playwright-mcp")]
        command, environment = attach(known_servers()["playwright-mcp"], program, None, places)
        messages = [
            {"id": 1, "method": "initialize", "params": HELLO},
            {"method": "notifications/initialized"},
            {"id": 2, "method": "tools/call", "params": {"name": "browser_snapshot", "arguments": {}}},
        ]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.DEVNULL, "text": True}
        with subprocess.Popen(command, env=environment, cwd=tmp_path, **pipes) as server:
            try:
                for message in messages:
                    print(json.dumps({"jsonrpc": "2.0", **message}), file=server.stdin, flush=True)
                with browser.accept()[0] as connection:
                    head = connection.recv(4096).lower()
            finally:
                server.kill()
    assert b"upgrade: websocket" in head
    assert b"deflate" not in head
