"""Sends everything on through a company's proxy. That one resolves the names, so no address can be pinned."""

import asyncio
import base64
from dataclasses import dataclass, field
from urllib.parse import unquote, urlsplit
from weakref import WeakSet

from mitmproxy import http
from mitmproxy.connection import Client

from plainview.errors import PlainviewError
from plainview.policy.addresses import refuse_unresolved
from plainview.policy.origins import DEFAULT_PORTS
from plainview.proxy.exchange import Exchange, RefusedError
from plainview.proxy.mitm.pins import resolve
from plainview.proxy.runtime import Runtime
from plainview.proxy.stages.block.dial import Dial
from plainview.secrets.redaction import Redactor
from plainview.system.listening import url_of

# Behind a company's proxy, outside names often have no answer at all.
_LOOKUP_SECONDS = 2
_HEADER = "Proxy-Authorization"


@dataclass(frozen=True)
class Upstream:
    scheme: str
    host: str
    port: int
    authorization: str = field(repr=False)

    @staticmethod
    def parse(url: str) -> "Upstream":
        """Raises PlainviewError."""
        try:
            parts = urlsplit(url.strip() if "://" in url else f"http://{url.strip()}")
            if parts.scheme not in ("http", "https") or not parts.hostname or parts.path.strip("/"):
                raise ValueError
            port = parts.port or DEFAULT_PORTS[parts.scheme]
        except ValueError:
            raise PlainviewError("--upstream-proxy: write http://[USER:PASSWORD@]HOST:PORT, or https://") from None
        basic = ""
        if parts.username:
            password = unquote(parts.password or "")
            basic = base64.b64encode(f"{unquote(parts.username)}:{password}".encode()).decode()
            for secret in (password, basic):
                Redactor().add(secret, pinned=True)
        return Upstream(parts.scheme, parts.hostname, port, basic and f"Basic {basic}")

    @property
    def url(self) -> str:
        return url_of(self.host, self.port, self.scheme)


class Tunnels:
    """An addon. mitmproxy's own `upstream_auth` would also send the password inside tunnels, to the origin."""

    def __init__(self, upstream: Upstream) -> None:
        self._upstream = upstream
        self.clients: WeakSet[Client] = WeakSet()

    def http_connected(self, flow: http.HTTPFlow) -> None:
        self.clients.add(flow.client_conn)

    def http_connect_upstream(self, flow: http.HTTPFlow) -> None:
        if self._upstream.authorization:
            flow.request.headers[_HEADER] = self._upstream.authorization


class ChainedDial(Dial):
    """In the place of Dial. Only the company's proxy is ever cleared for a connection."""

    def __init__(self, runtime: Runtime, upstream: Upstream) -> None:
        super().__init__(runtime)
        self._upstream = upstream
        self.tunnels = Tunnels(upstream)

    async def request(self, exchange: Exchange) -> None:
        await self._check_addresses(exchange)
        upstream, client, pins = self._upstream, exchange.flow.client_conn, self.runtime.pins
        if not pins.get(client, upstream.host, upstream.port):
            try:
                pins.set(client, upstream.host, upstream.port, await resolve(upstream.host, upstream.port))
            except (OSError, UnicodeError):
                exchange.fail("The name of the upstream proxy has no address.")
                return
        if self._is_read_by_upstream(exchange):
            exchange.flow.request.authority = exchange.request.origin.authority
            if upstream.authorization:
                exchange.flow.request.headers[_HEADER] = upstream.authorization

    async def response_head(self, exchange: Exchange) -> None:
        """The client would take this challenge for the gateway's."""
        if exchange.response.status_code == 407 and self._is_read_by_upstream(exchange):
            exchange.fail("The upstream proxy refused plainview's credentials.")

    def _is_read_by_upstream(self, exchange: Exchange) -> bool:
        return exchange.request.origin.scheme == "http" and exchange.flow.client_conn not in self.tunnels.clients

    async def _check_addresses(self, exchange: Exchange) -> None:
        origin, decision = exchange.request.origin, exchange.decision
        try:
            async with asyncio.timeout(_LOOKUP_SECONDS):
                addresses = await resolve(origin.host, origin.port)
        except (OSError, UnicodeError):
            if refused := decision and refuse_unresolved(origin, decision.reach):
                raise RefusedError(refused) from None
            return
        for address in addresses:
            if refused := self._refuse(exchange, address):
                raise RefusedError(refused)
