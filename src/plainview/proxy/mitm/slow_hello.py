"""Answers the TLS greeting of Node's https-proxy-agent no sooner than a distant server would.

Node 26 hangs up if a socket has anything to read when the agent hands it to a request, just after sending the greeting.
Only a proxy on the same machine is that quick. Playwright's `page.request` and `route.fetch` use this agent.
"""

import asyncio
from weakref import WeakSet

from mitmproxy import http, tls
from mitmproxy.connection import Client

PAUSE_SECONDS = 0.02


class SlowHello:
    def __init__(self) -> None:
        self._node_clients: WeakSet[Client] = WeakSet()

    def http_connect(self, flow: http.HTTPFlow) -> None:
        """Browsers and curl name themselves, and Python's clients send neither header."""
        headers = flow.request.headers
        if "proxy-connection" in headers and "user-agent" not in headers:
            self._node_clients.add(flow.client_conn)

    async def tls_clienthello(self, hello: tls.ClientHelloData) -> None:
        if hello.context.client in self._node_clients:
            await asyncio.sleep(PAUSE_SECONDS)
