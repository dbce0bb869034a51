"""`plainview replay --serve`: a proxy that answers from a capture, through the defences."""

import asyncio
import signal
from collections import Counter
from typing import override

import structlog
from mitmproxy import http
from mitmproxy.proxy.server_hooks import ServerConnectionHookData

from plainview.audit.live import configure_logging
from plainview.policy import Policy
from plainview.proxy.ca.own import prepare_ca
from plainview.proxy.exchange import Exchange
from plainview.proxy.master import Master
from plainview.replay.capture import Capture
from plainview.replay.offline import OfflinePipeline, OfflineRuntime, offline_runtime, stored_response
from plainview.system.listening import LOOPBACK, url_of
from plainview.system.state_dir import CA_FILE

_SWITCHING_PROTOCOLS = 101

log = structlog.get_logger()


class ServingPipeline(OfflinePipeline):
    def __init__(self, runtime: OfflineRuntime, capture: Capture) -> None:
        super().__init__(runtime, capture)
        self._asked: Counter[tuple[str, str]] = Counter()

    @override
    def server_connect(self, data: ServerConnectionHookData) -> None:
        data.server.error = "a replay never uses the network"

    @override
    async def request(self, flow: http.HTTPFlow) -> None:
        await super().request(flow)
        if exchange := Exchange.of(flow):
            await self.answer(exchange, None if exchange.answered else self._next_response(exchange))
            response = exchange.response
            response.http_version = flow.request.http_version
            for name in ("transfer-encoding", "connection", "keep-alive"):
                response.headers.pop(name, None)
            if exchange.request.method != "HEAD":
                response.headers["content-length"] = str(len(response.raw_content or b""))
        self.runtime.audit.take()

    @override
    async def response(self, flow: http.HTTPFlow) -> None:
        """The response has been through the stages already."""

    def _next_response(self, exchange: Exchange) -> http.Response | None:
        asked = exchange.request.method, exchange.request.url
        response = stored_response(self.capture.nth(*asked, self._asked[asked]))
        if not response or response.status_code == _SWITCHING_PROTOCOLS:
            return None
        self._asked[asked] += 1
        return response


async def serve(capture: Capture, policy: Policy, port: int) -> None:
    """Serve until SIGTERM or SIGINT. Raises PlainviewError."""
    configure_logging(mask_personal_data=policy.audit.mask_personal_data)
    with offline_runtime(policy) as runtime:

        def announce(port: int) -> None:
            url, ca = url_of(LOOPBACK, port), str(runtime.state_dir / CA_FILE)
            log.info("listening", url=url, ca=ca, mode=f"{policy.mode}, offline", allow=list(policy.allow))

        master = Master(LOOPBACK, port, prepare_ca(runtime.state_dir), announce)
        for number in (signal.SIGTERM, signal.SIGINT):
            asyncio.get_running_loop().add_signal_handler(number, lambda: asyncio.create_task(master.stop()))
        await master.serve(ServingPipeline(runtime, capture))
