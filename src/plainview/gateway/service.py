"""What a gateway has beyond the plain proxy, from its start to its draining."""

import asyncio
import contextlib
from collections.abc import Awaitable, Callable
from http import HTTPStatus

import structlog
from mitmproxy import http
from mitmproxy.addons.proxyserver import Proxyserver
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response
from starlette.routing import request_response

from plainview.gateway.admin import Admin
from plainview.gateway.admission import Admission
from plainview.gateway.expiry import sweeping
from plainview.gateway.settings import GatewaySettings
from plainview.gateway.traffic import Traffic
from plainview.gateway.web import serving
from plainview.policy.decision import Decision
from plainview.proxy.runtime import Runtime
from plainview.system.listening import listen, url_of
from plainview.system.state_dir import CA_FILE
from plainview.tasks import StoreError
from plainview.tasks.owner import Owner

_POLL_SECONDS = 0.05

log = structlog.get_logger()


class Gateway:
    """An addon, which comes before the pipeline. Its ports stay open until `stack` is closed."""

    def __init__(self, runtime: Runtime, settings: GatewaySettings, host: str, stack: contextlib.ExitStack) -> None:
        self._runtime, self._settings = runtime, settings
        self._listening = False
        self.admission = Admission(runtime, settings.admin_token)
        self.traffic = Traffic()
        runtime.on_held.append(lambda _: self.traffic.held.inc())
        stack.enter_context(sweeping(Owner(runtime.store, runtime.audit)))
        self.urls: dict[str, str] = {}
        services: dict[str, tuple[int, Callable[[Request], Awaitable[Response] | Response]]] = {
            "admin": (settings.admin_port, Admin(runtime, settings.admin_token).answer),
            "status": (settings.status_port, self._status),
        }
        for name, (port, answer) in services.items():
            listener = listen(host, port, f"--{name}-port")
            stack.enter_context(serving(listener, request_response(answer)))
            runtime.own_ports.add(port := listener.getsockname()[1])
            self.urls[name] = url_of(host, port)

    def running(self) -> None:
        self._listening = True

    async def http_connect(self, flow: http.HTTPFlow) -> None:
        if decision := await self.admission.open_tunnel(flow):
            self._record_refused_tunnel(flow, decision)

    async def drain(self, server: Proxyserver) -> None:
        """Fail readiness, serve on while the load balancer notices, then let what is in flight finish."""
        self._runtime.draining = True
        self.traffic.draining.set(1)
        log.info("draining")
        await asyncio.sleep(self._settings.drain_delay)
        self.admission.closed = True
        await server.servers.update([])
        try:
            async with asyncio.timeout(self._settings.drain_timeout):
                # A response counts as done a moment before it is written, so look twice.
                while await self._is_busy(server) or await self._is_busy(server):
                    pass
        except TimeoutError:
            log.warning("requests were cut off", reason=f"{len(self.traffic.in_flight)} outlasted --drain-timeout")

    async def _is_busy(self, server: Proxyserver) -> bool:
        await asyncio.sleep(_POLL_SECONDS)
        writers = (io.writer for handler in server.connections.values() for io in handler.transports.values())
        unsent = (w.transport.get_write_buffer_size() for w in writers if isinstance(w, asyncio.StreamWriter))
        return bool(self.traffic.in_flight) or any(unsent)

    def _record_refused_tunnel(self, flow: http.HTTPFlow, decision: Decision) -> None:
        assert flow.response
        self.traffic.count(decision)
        fields = {
            "method": "CONNECT",
            "url": url_of(flow.request.host, flow.request.port, "https"),
            "verdict": "block",
            "status": flow.response.status_code,
            "code": decision.code,
            "reason": decision.reason,
        }
        try:
            self._runtime.audit.append("request", durable=False, **fields)
        except OSError as error:
            log.error("the audit log can't be written", reason=str(error))
        if not decision.quiet:
            log.info("request", **fields)

    def _status(self, request: Request) -> Response:
        match (request.method, request.scope["path"].strip("/")):
            case ("GET", "healthz"):
                return PlainTextResponse("ok\n")
            case ("GET", "readyz"):
                fault = self._why_not_ready()
                return PlainTextResponse(
                    f"{fault or 'ok'}\n", HTTPStatus.SERVICE_UNAVAILABLE if fault else HTTPStatus.OK
                )
            case ("GET", "metrics"):
                self.traffic.store_up.set(self._store_answers())
                return Response(generate_latest(self.traffic.registry), media_type=CONTENT_TYPE_LATEST)
            case ("GET", "ca.pem"):
                return Response((self._runtime.state_dir / CA_FILE).read_bytes(), media_type="application/x-pem-file")
        return PlainTextResponse("There are /healthz, /readyz, /metrics and /ca.pem.\n", HTTPStatus.NOT_FOUND)

    def _why_not_ready(self) -> str:
        if self._runtime.draining:
            return "draining"
        if not self._listening:
            return "starting"
        return "" if self._store_answers() else "the task store is unavailable"

    def _store_answers(self) -> bool:
        try:
            self._runtime.tasks.all_stopped()
        except StoreError:
            return False
        return True
