"""The proxy as a real process, and a plain client for it."""

import contextlib
import http.client
import json
import ssl
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit

from plainview.process.proxy_process import ProxyProcess
from plainview.tasks.owner import open_owner


@dataclass
class Reply:
    status: int
    headers: http.client.HTTPMessage
    body: bytes

    @property
    def text(self):
        return self.body.decode()

    @property
    def blocked(self):
        return self.headers["Plainview-Blocked"]


def fetch(port, url, method="GET", body=None, headers=None, ca=None):
    """One request through the proxy on this port, as a client that runs no scripts."""
    parts = urlsplit(url)
    if parts.scheme == "https":
        context = ssl.create_default_context(cafile=ca)
        connection = http.client.HTTPSConnection("127.0.0.1", port, timeout=60, context=context)
        connection.set_tunnel(parts.hostname, parts.port)
        url = url.removeprefix(f"https://{parts.netloc}")
    else:
        connection = http.client.HTTPConnection("127.0.0.1", port, timeout=60)
    with contextlib.closing(connection):
        connection.request(method, url, body, headers or {})
        response = connection.getresponse()
        return Reply(response.status, response.headers, response.read())


class Proxy(ProxyProcess):
    def __init__(self, **options):
        self.events = []
        super().__init__(on_event=self.events.append, **options)

    def fetch(self, url, method="GET", body=None, headers=None):
        return fetch(self.port, url, method, body, headers, self.ca)

    def audit(self, event="request"):
        entries = map(json.loads, (self.state_dir / "audit.jsonl").read_text().splitlines())
        return [entry for entry in entries if entry["event"] == event]

    def owner(self):
        """A context manager that acts on this proxy's tasks and approvals."""
        return open_owner(self.state_dir)

    def reset(self, policy):
        """Switch to another policy and a fresh task, which is far quicker than starting another proxy."""
        reloads = len(self.audit("policy-reloaded"))
        self.policy_file.write_text(f"{policy}\n# {reloads}")
        eventually(lambda: len(self.audit("policy-reloaded")) > reloads)
        with self.owner() as owner:
            owner.start()

    @property
    def playwright(self):
        """The `proxy` argument for a Playwright context."""
        return {"server": self.url, "bypass": "<-loopback>"}


@contextlib.contextmanager
def running_proxy(*allow, policy="", **options):
    """Start a proxy that allows these origins, with `policy` as the text of its policy file."""
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "policy.toml")
        file.write_text(policy)
        with Proxy(allow=allow, policy=file, **options) as proxy:
            proxy.policy_file = file
            yield proxy


def eventually(condition, seconds=30):
    """The first true value of `condition()`."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "the condition never came true"
        time.sleep(0.02)
    return value
