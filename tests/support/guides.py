"""Follows a guide as its reader would, with loopback sites for its hosts. docs/internals/manual.md has the rules."""

import contextlib
import json
import os
import re
import shlex
import signal
import socket
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

from support.mcp_client import CLIENTS, speaking_to
from support.site import Site
from support.tls import make_certificate

SITES = Path(__file__).parents[1] / "docs/sites"
PATIENCE = 60
DEFAULT_PORTS = {"8080": "--port", "8081": "--admin-port", "8082": "--status-port", "9222": "--cdp-port"}
BLOCK = re.compile(r"^(?:<!-- ([^\n]*) -->\n)?```(\w*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)
HOST = re.compile(r"https://([a-z.-]+\.example)\b")
ID = re.compile(r"\b(?=\d*[a-f])[0-9a-f]{8}\b")
SERVER = re.compile(r"plainview (proxy|browser)\b.*&$", re.MULTILINE)
PLAINVIEW = """#!/bin/sh
case $1 in
proxy) shift; set -- proxy {8080} {8081} {8082} {ca} "$@" ;;
browser) shift; set -- browser {9222} {ca} "$@" ;;
mcp | run) command=$1; shift; set -- "$command" {ca} "$@" ;;
esac
exec {python} -m plainview "$@"
"""
NPX = """#!/bin/sh
case $2 in @playwright/mcp@*) shift 2; exec {clients}/node_modules/.bin/playwright-mcp "$@" ;; esac
echo "the tests have not installed $2" >&2; exit 1
"""


@dataclass
class Block:
    directive: str
    argument: str
    language: str
    text: str


def blocks_of(markdown):
    for comment, language, text in BLOCK.findall(markdown):
        directive, _, argument = comment.partition(": ")
        yield Block(directive, argument, language, text)


def follow(markdown, folder):
    """Raises AssertionError where the guide's reader would get something else than it shows."""
    with contextlib.ExitStack() as stack:
        reader = Reader(markdown, folder, stack)
        for block in blocks_of(markdown):
            reader.do(block)


class Reader:
    def __init__(self, markdown, folder, stack):
        self.folder, self.stack, self.client = folder, stack, None
        self.work = folder / "work"
        self.work.mkdir()
        certificate, tls = make_certificate(folder)
        self.ports = {port: _free_port() for port in DEFAULT_PORTS}
        # Each host gets an address of its own, so that no two are one site.
        hosts = enumerate(dict.fromkeys(HOST.findall(markdown)), 1)
        self.sites = {host: stack.enter_context(Site(f"127.0.0.{number}", tls)) for number, host in hosts}
        self.ids = {}
        for host, site in self.sites.items():
            for file in (SITES / host).rglob("*.*"):
                self._publish(site, file.relative_to(SITES / host).as_posix(), file.read_text("utf-8"))
        options = {port: f"{DEFAULT_PORTS[port]}={free}" for port, free in self.ports.items()}
        quoted = {"ca": f"--upstream-ca={certificate}", "python": sys.executable, "clients": str(CLIENTS), **options}
        for name, script in {"plainview": PLAINVIEW, "npx": NPX}.items():
            (folder / name).write_text(re.sub(r"{(\w+)}", lambda found: shlex.quote(quoted[found[1]]), script))
            (folder / name).chmod(0o755)
        self.environment = {
            **{name: value for name, value in os.environ.items() if name.startswith(("PYTHON", "PLAY", "LD_"))},
            "PATH": os.pathsep.join([str(folder), str(Path(sys.executable).parent), os.environ["PATH"]]),
            "HOME": str(self.work / "home"),
            "PLAINVIEW_CHROMIUM": os.environ.get("PLAINVIEW_CHROMIUM", ""),
        }
        self.environment.setdefault("PLAYWRIGHT_BROWSERS_PATH", str(Path.home() / ".cache/ms-playwright"))
        (self.work / "home").mkdir()
        self.shell = stack.enter_context(_Shell(self.work, self.environment))

    def _publish(self, site, path, text):
        site.serve("/" + re.sub(r"(index)?\.html$", "", path), self.real(text))

    def real(self, text):
        """With the addresses, ports and ids of this run."""
        text = re.sub(rf"\b({'|'.join(self.ports)})\b", lambda found: self.ports[found[0]], text)
        text = ID.sub(lambda found: self.ids.get(found[0], found[0]), text)
        return HOST.sub(lambda found: self.sites[found[1]].url if found[1] in self.sites else found[0], text)

    def do(self, block):
        if block.directive == "not run":
            assert block.argument, "say why the block is not run"
        elif block.directive == "file":
            (self.work / block.argument).write_text(self.real(block.text), "utf-8")
        elif block.directive == "mcp client":
            (entry,) = json.loads(self.real(block.text))["mcpServers"].values()
            self._start_client([entry["command"], *entry["args"]], entry.get("env", {}))
        elif block.directive == "mcp call":
            tool, _, arguments = self.real(block.argument).partition(" ")
            self._expect(block, block.text, lambda: self.client.call(tool, **json.loads(arguments or "{}")).text)
        elif block.language == "console":
            for command, shown in re.findall(r"^\$ ((?:.*\\\n)*.*)\n((?:(?!\$ ).*\n)*)", block.text, re.MULTILINE):
                self._expect(block, shown, lambda command=command, shown=shown: self._run(command, not shown))
        elif block.language in ("sh", "bash", "shell"):
            self._run(block.text, must_succeed=True)
        else:
            assert not block.directive, f"unknown directive: {block.directive}"

    def _start_client(self, command, variables):
        previous = self.client and self.client.process
        if previous:
            previous.stdin.close()
            previous.wait(PATIENCE)
        self.client = self.stack.enter_context(speaking_to(command, self.work, self.environment | variables))

    def _run(self, commands, must_succeed):
        succeeded, output = self.shell.run(self.real(commands))
        assert succeeded or not must_succeed, f"{commands}\nfailed:\n{output.read_text()}"
        if server := SERVER.search(commands):
            port = self.ports["8080" if server[1] == "proxy" else "9222"]
            assert _soon(lambda: _listens(port)), f"{commands}\nnever listened:\n{output.read_text()}"
        return output.read_text("utf-8")

    def _expect(self, block, shown, produce):
        outputs = []

        def matches():
            outputs.append(produce())
            return self._matches(shown, outputs[-1])

        is_met = _soon(matches) if block.directive == "repeated until it matches" else matches()
        assert is_met, f"the guide shows:\n{self.real(shown)}\nbut the output was:\n{outputs[-1]}"

    def _matches(self, shown, output):
        """Whether the lines occur in order. The ids that stand in the place of the guide's are remembered."""
        pieces = [" ".join(piece.split()) for piece in re.split(r"…|\n", self.real(shown))]
        pattern = ".*?".join(ID.sub("([0-9a-f]{8})", re.escape(piece)) for piece in pieces if piece)
        if found := re.search(pattern, " ".join(output.split())):
            self.ids |= zip(ID.findall(shown), found.groups(), strict=False)
        return bool(found)


class _Shell:
    """One bash for a whole guide, so that its variables and background jobs last from block to block."""

    def __init__(self, folder, environment):
        self._folder, self._count = folder.parent, 0
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        self._process = subprocess.Popen(
            ["bash"], **pipes, text=True, cwd=folder, env=environment, start_new_session=True
        )
        print("trap : TERM", file=self._process.stdin)  # So that it outlives its jobs, and can wait for them.

    def __enter__(self):
        return self

    def __exit__(self, *_):
        os.killpg(self._process.pid, signal.SIGTERM)
        self._process.communicate("wait\n")

    def run(self, commands):
        """Whether every command succeeded, and the file with their output."""
        self._count += 1
        script, output = (self._folder / f"{self._count}.{ending}" for ending in ("sh", "out"))
        script.write_text(f"trap 'guide_failed=1' ERR\n{commands}\n", "utf-8")
        run = f". {shlex.quote(str(script))} </dev/null >{shlex.quote(str(output))} 2>&1"
        print(f"guide_failed=0; {run}; echo $((guide_failed + $?))", file=self._process.stdin, flush=True)
        return self._process.stdout.readline() == "0\n", output


def _soon(condition):
    deadline = time.monotonic() + PATIENCE
    while not (is_met := condition()) and time.monotonic() < deadline:
        time.sleep(0.1)
    return is_met


def _listens(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", int(port))) == 0


def _free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return str(listener.getsockname()[1])
