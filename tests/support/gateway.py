"""A gateway as a real process, and clients for its three ports."""

import base64
import contextlib
import http.client
import json
import os
import ssl
from unittest import mock
from urllib.parse import urlsplit

from support.proxy import Reply, eventually, running_proxy

ADMIN_TOKEN = "the-admin-token-of-the-tests"
SECRETS = {"PLAINVIEW_ADMIN_TOKEN": ADMIN_TOKEN, "PLAINVIEW_SECRET": "a secret that all of the tests' replicas share"}


def basic(task):
    pair = f"{task['username']}:{task['password']}".encode()
    return {"Proxy-Authorization": f"Basic {base64.b64encode(pair).decode()}"}


def ask(connection, method, target, body=None, headers=None):
    connection.request(method, target, body, headers or {})
    response = connection.getresponse()
    return Reply(response.status, response.headers, response.read())


class Gateway:
    def __init__(self, proxy):
        self.proxy = proxy
        listening = eventually(lambda: next((e for e in proxy.events if e["event"] == "listening"), None))
        self.admin_port, self.status_port = (urlsplit(listening[name]).port for name in ("admin", "status"))

    def admin(self, method, path, body=None, token=ADMIN_TOKEN):
        data = body if body is None or isinstance(body, bytes) else json.dumps(body)
        reply = self._call(self.admin_port, method, f"/v1{path}", data, {"Authorization": f"Bearer {token}"})
        return reply.status, json.loads(reply.body)

    def status(self, path):
        return self._call(self.status_port, "GET", path)

    def create(self, **fields):
        status, task = self.admin("POST", "/tasks", fields)
        assert status == 201, task
        return task

    def fetch(self, task, url, method="GET", body=None, headers=None):
        """For plain HTTP."""
        return self.proxy.fetch(url, method, body, basic(task) | (headers or {}))

    def tunnel(self, task, site, ca=None):
        context = ssl.create_default_context(cafile=ca or self.proxy.ca)
        connection = http.client.HTTPSConnection("127.0.0.1", self.proxy.port, timeout=60, context=context)
        connection.set_tunnel("127.0.0.1", site.port, basic(task) if task else {})
        return contextlib.closing(connection)

    def _call(self, port, *request):
        with contextlib.closing(http.client.HTTPConnection("127.0.0.1", port, timeout=60)) as connection:
            return ask(connection, *request)


@contextlib.contextmanager
def running_gateway(*arguments, environment=None, **options):
    given = {str(argument).partition("=")[0] for argument in arguments}
    defaults = [f"{name}=0" for name in ("--admin-port", "--status-port", "--drain-delay") if name not in given]
    arguments = ["--gateway", *defaults, *arguments]
    with contextlib.ExitStack() as stack:
        with mock.patch.dict(os.environ, SECRETS | (environment or {})):
            proxy = stack.enter_context(running_proxy(arguments=arguments, **options))
        yield Gateway(proxy)
