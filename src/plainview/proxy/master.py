"""A mitmproxy master with only the addons that plainview needs, and none of the user's settings."""

import asyncio
import contextlib
import logging
from collections.abc import Callable, Sequence
from pathlib import Path

from mitmproxy import master, options
from mitmproxy.addons import core, next_layer, proxyserver, tlsconfig

from plainview.errors import PlainviewError
from plainview.proxy import mitm
from plainview.proxy.mitm.options import REQUIRED
from plainview.proxy.pipeline import Pipeline
from plainview.proxy.workers.backlog import Backlog

_HANG_UP_SECONDS = 2


class _Tls(tlsconfig.TlsConfig):
    # It would answer one path on every origin with a revocation list, which no certificate of ours names.
    request = None  # type: ignore[assignment]


class Master:
    """A process can have only one. `on_listening` is called with the port."""

    def __init__(self, host: str, port: int, ca_folder: Path, on_listening: Callable[[int], None]) -> None:
        self.options = options.Options(listen_host=host, listen_port=port, confdir=str(ca_folder))
        self.listener = proxyserver.Proxyserver()
        self._master = master.Master(self.options)
        self._on_listening = on_listening
        self._has_listened = False
        self._backlog = Backlog()
        logging.getLogger("mitmproxy").setLevel(logging.ERROR)

    async def serve(self, pipeline: Pipeline, addons: Sequence[object] = ()) -> None:
        """Until `stop`. Any `addons` have the pipeline among them. Raises PlainviewError if it can't start."""
        mitm.install(pipeline.peers)
        self._backlog = pipeline.runtime.workers.backlog
        self._master.addons.add(core.Core(), self.listener, *addons or [pipeline], next_layer.NextLayer(), _Tls(), self)
        self.options.update_known(**REQUIRED)
        await self._master.run()
        if not self._has_listened:
            raise PlainviewError(f"can't listen on port {self.options.listen_port}; choose another with --port")

    def running(self) -> None:
        """mitmproxy's hook."""
        if addresses := self.listener.listen_addrs():
            self._has_listened = True
            self._on_listening(addresses[0][1])
        else:
            self._master.shutdown()

    async def stop(self) -> None:
        """Hang up on clients first, so that requests in flight are logged and no handler is cancelled mid-way."""
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(_HANG_UP_SECONDS):
                while connections := self.listener.connections:
                    for connection in connections.values():
                        if (client := connection.transports.get(connection.client)) and client.handler:
                            client.handler.cancel()
                    await asyncio.sleep(0.02)
                await self._backlog.settle()
        self._master.shutdown()
