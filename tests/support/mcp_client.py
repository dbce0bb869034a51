"""An MCP client that speaks to `plainview mcp` line by line, so that tests see exactly what a model would."""

import contextlib
import itertools
import json
import os
import queue
import subprocess
import sys
import threading
from dataclasses import dataclass
from pathlib import Path

from plainview.tasks.owner import open_owner

CLIENTS = Path(__file__).parents[1] / "clients"
PATIENCE = 150
# Nothing but loopback is ever contacted.
QUIET = {
    "ANONYMIZED_TELEMETRY": "false",
    "BROWSER_USE_CLOUD_SYNC": "false",
    "BROWSER_USE_DISABLE_EXTENSIONS": "1",
    "BROWSER_USE_VERSION_CHECK": "false",
    "CHROME_DEVTOOLS_MCP_NO_UPDATE_CHECKS": "1",
    "CHROME_DEVTOOLS_MCP_NO_USAGE_STATISTICS": "1",
}
HELLO = {"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": {"name": "tests", "version": "1"}}


def installed(path):
    assert (CLIENTS / path).exists(), f"{path} is missing; run scripts/setup clients"
    return str(CLIENTS / path)


@dataclass
class ToolResult:
    blocks: list
    failed: bool

    @property
    def text(self):
        return "\n".join(block["text"] for block in self.blocks if block["type"] == "text")

    @property
    def pictures(self):
        return [block["data"] for block in self.blocks if block["type"] == "image"]


class McpClient:
    def __init__(self, process, folder):
        self.process, self.folder = process, folder
        self.notifications = []
        # Set it to a function from an elicitation's params to its result, to play the person at the client.
        self.on_elicitation = None
        self.questions = []
        self._ids = itertools.count(100)
        self._lines = queue.Queue()
        threading.Thread(target=self._read, daemon=True).start()

    def _read(self):
        for line in self.process.stdout:
            self._lines.put(line)
        self._lines.put("")

    @property
    def log(self):
        return (self.folder / "stderr").read_text()

    def owner(self):
        return open_owner(self.folder / "state")

    def write(self, **message):
        self.process.stdin.write(json.dumps({"jsonrpc": "2.0", **message}) + "\n")
        self.process.stdin.flush()

    def send(self, method, params=None):
        self.write(id=(number := next(self._ids)), method=method, params=params or {})
        return number

    def receive(self, number):
        while line := self._lines.get(timeout=PATIENCE):
            message = json.loads(line)
            if message.get("method") == "elicitation/create" and self.on_elicitation:
                self.questions.append(message["params"]["message"])
                self.write(id=message["id"], result=self.on_elicitation(message["params"]))
            elif "method" in message:
                self.notifications.append(message)
            elif message["id"] == number:
                return message
        raise AssertionError(f"plainview mcp ended:\n{self.log}")

    def request(self, method, params=None):
        return self.receive(self.send(method, params))

    def start_call(self, tool, /, **arguments):
        return self.send("tools/call", {"name": tool, "arguments": arguments})

    def result_of(self, number):
        reply = self.receive(number)
        assert "result" in reply, f"{reply}\n{self.log}"
        return ToolResult(reply["result"]["content"], reply["result"].get("isError", False))

    def call(self, tool, /, **arguments):
        return self.result_of(self.start_call(tool, **arguments))

    def tools(self):
        return {tool["name"]: tool for tool in self.request("tools/list")["result"]["tools"]}


@contextlib.contextmanager
def speaking_to(command, folder, env=None, greet=True):
    """Its home and its temporary files are in `folder`."""
    (folder / "home").mkdir(exist_ok=True)
    kept = {name: value for name, value in os.environ.items() if name.startswith(("PATH", "PYTHON", "PL", "LD_"))}
    kept["PLAYWRIGHT_BROWSERS_PATH"] = kept.get("PLAYWRIGHT_BROWSERS_PATH") or str(Path.home() / ".cache/ms-playwright")
    environment = {**kept, **QUIET, "HOME": str(folder / "home"), **(env or {})}
    with (folder / "stderr").open("w") as errors:
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": errors}
        process = subprocess.Popen(command, **pipes, text=True, cwd=folder, env=environment)
    client = McpClient(process, folder)
    try:
        if greet:
            client.greeting = client.request("initialize", HELLO)["result"]
            client.write(method="notifications/initialized")
        yield client
    finally:
        with contextlib.suppress(BrokenPipeError):
            process.stdin.close()
        try:
            process.wait(60)
        finally:
            process.kill()


def wrapping(server, folder, *options, policy="", **keywords):
    """`plainview mcp` around the server's command, allowing every site on 127.0.0.1."""
    (folder / "policy.toml").write_text(f'allow = ["127.0.0.1:*"]\n{policy}')
    own = [f"--state-dir={folder / 'state'}", f"--policy={folder / 'policy.toml'}", *options]
    return speaking_to([sys.executable, "-m", "plainview", "mcp", *own, "--", *server], folder, **keywords)


def mock_server(*arguments):
    return [sys.executable, str(Path(__file__).with_name("mcp_server.py")), *arguments]
