"""A scripted agent that works through Playwright MCP as a model does, and the applications that it works in."""

import contextlib
import json
import os
import re
import shutil
import socket
import subprocess
from pathlib import Path

from plainview.browser import find_chromium
from support.chromium import FLAGS
from support.mcp_client import HELLO, installed, speaking_to, wrapping
from support.proxy import eventually

APPLICATIONS = Path(__file__).parents[1] / "jobs/.venv"
READING = ""
ACTING = 'mode = "action"\ntrust.medium = ["127.0.0.1:*"]\n'


class Agent:
    """It finds elements in snapshots alone. Its owner answers every question for the whole task."""

    def __init__(self, client, is_wrapped):
        self._client, self.is_wrapped = client, is_wrapped
        self.told = ""
        client.on_elicitation = lambda _: {"action": "accept", "content": {"answer": "task"}}
        client.request("initialize", HELLO | {"capabilities": {"elicitation": {}}})
        client.write(method="notifications/initialized")

    @property
    def questions(self):
        return self._client.questions

    def do(self, tool, **arguments):
        result = self._client.call(f"browser_{tool}", **arguments)
        self.told += f"\n{result.text}"
        assert not result.failed, f"{result.text}\n{self._client.log[-3000:]}"
        return result.text

    def sees(self, pattern):
        """The match in the first snapshot that has one."""
        try:
            return eventually(lambda: re.search(pattern, self.do("snapshot")), 90)
        except AssertionError as error:
            raise AssertionError(f"no {pattern} in {self.told[-9000:]}\n{self._client.log[-3000:]}") from error

    def ref(self, pattern):
        return self.sees(rf"{pattern}.*?\[ref=(?P<ref>\w+)\]")["ref"]

    def click(self, pattern):
        return self.do("click", target=self.ref(pattern))

    def type(self, pattern, text, **options):
        return self.do("type", target=self.ref(pattern), text=text, **options)

    def press(self, *keys):
        for key in keys:
            self.do("press_key", key=key)

    def saved(self, name):
        """The bytes of the download whose path the agent was told."""

        def told_file():
            self.do("snapshot")
            paths = (self._client.folder / path for path in re.findall(rf"[\w./-]*/{re.escape(name)}", self.told))
            return next((path for path in paths if path.is_file()), None)

        return eventually(told_file).read_bytes()

    def was_asked(self, times):
        """Without plainview nobody is asked. With it, nothing ordinary may have been refused or flagged either."""
        assert len(self.questions) == (times if self.is_wrapped else 0), self.questions
        assert "SECURITY" not in self.told, re.findall(r".*SECURITY.*", self.told)


@contextlib.contextmanager
def working_agent(folder, policy, is_wrapped):
    server = ["node", installed("node_modules/@playwright/mcp/cli.js")]
    if is_wrapped:
        started = wrapping(server, folder, policy=policy, greet=False)
    else:
        launch = {"args": FLAGS, "executablePath": str(find_chromium()), "chromiumSandbox": False}
        (folder / "plain.json").write_text(json.dumps({"browser": {"launchOptions": launch}}))
        started = speaking_to([*server, "--headless", "--isolated", "--config", "plain.json"], folder, greet=False)
    with started as client:
        yield Agent(client, is_wrapped)


def program(name):
    folders = (APPLICATIONS / "bin", APPLICATIONS / name / "bin", os.environ["PATH"])
    found = shutil.which(name, path=os.pathsep.join(map(str, folders)))
    assert found, f"{name} is missing; run make jobs"
    return found


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


@contextlib.contextmanager
def application(command, port, folder, **options):
    """Run a server with `folder` as its home, and yield its URL once it listens."""
    environment = {"PATH": f"{APPLICATIONS / 'bin'}{os.pathsep}{os.environ['PATH']}", "HOME": str(folder)}
    log = folder / ".application.log"
    with log.open("w") as output:
        streams = {"stdin": subprocess.DEVNULL, "stdout": output, "stderr": output}
        process = subprocess.Popen(list(map(str, command)), cwd=folder, env=environment, **streams, **options)

    def listens():
        assert process.poll() is None, log.read_text()
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    try:
        eventually(listens, 120)
        yield f"http://127.0.0.1:{port}"
    finally:
        process.terminate()
        process.wait(60)
