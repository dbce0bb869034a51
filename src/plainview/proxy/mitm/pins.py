"""Makes mitmproxy dial the addresses that were checked, and never look a name up again on its own."""

import asyncio
import socket
from collections.abc import Awaitable, Callable
from contextvars import ContextVar
from typing import Any
from weakref import WeakKeyDictionary

from mitmproxy.connection import Client
from mitmproxy.proxy.server_hooks import ServerConnectionHookData

MAX_PINS_PER_CLIENT = 1024

type _Endpoint = tuple[str, int]

# Set by the `server_connect` hook, which runs in the task that then opens the connection.
_dialling: ContextVar[tuple[_Endpoint, list[str]] | None] = ContextVar("dialling", default=None)


class Pins:
    """A name is resolved once for each client connection, and keeps those addresses while it lasts."""

    def __init__(self) -> None:
        self._by_client: WeakKeyDictionary[Client, dict[_Endpoint, list[str]]] = WeakKeyDictionary()

    def get(self, client: Client, host: str, port: int) -> list[str] | None:
        return self._by_client.get(client, {}).get((host, port))

    def set(self, client: Client, host: str, port: int, addresses: list[str]) -> None:
        pins = self._by_client.setdefault(client, {})
        pins[host, port] = addresses
        if len(pins) > MAX_PINS_PER_CLIENT:
            del pins[next(iter(pins))]

    def admit(self, data: ServerConnectionHookData) -> None:
        """Let a connection open only if a request has been cleared for it."""
        endpoint = data.server.address
        addresses = self.get(data.client, *endpoint[:2]) if endpoint else None
        if endpoint and addresses:
            _dialling.set((endpoint[:2], addresses))
        else:
            data.server.error = "plainview has not cleared this address"


def pinned(look_up: Callable[..., Awaitable[Any]]) -> Callable[..., Awaitable[Any]]:
    """A `getaddrinfo` for the event loop, which answers a dial with its pin."""

    async def getaddrinfo(host: Any, port: Any, **options: Any) -> Any:
        pin = _dialling.get()
        if pin is None or pin[0] != (host, port):
            return await look_up(host, port, **options)
        return [_address_info(address, port) for address in pin[1]]

    return getaddrinfo


async def resolve(host: str, port: int) -> list[str]:
    """Raises OSError if the name has no address."""
    if host.endswith(".localhost"):  # Browsers never ask a resolver for these.
        host = "localhost"
    found = await asyncio.to_thread(socket.getaddrinfo, host, port, type=socket.SOCK_STREAM)
    return list(dict.fromkeys(str(info[4][0]) for info in found))


def _address_info(address: str, port: int) -> tuple[Any, ...]:
    family = socket.AF_INET6 if ":" in address else socket.AF_INET
    return family, socket.SOCK_STREAM, socket.IPPROTO_TCP, "", (address, port)
