"""Runs the proxy: a mitmproxy master with only the addons that plainview needs, and none of the user's settings.

What only a gateway or a company's network needs is imported where it is used, so the plain proxy starts without it.
"""

import asyncio
import contextlib
import gc
import logging
import signal
import sys
from collections.abc import Coroutine, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

import structlog
from mitmproxy import master, options
from mitmproxy.addons import core, next_layer, proxyserver, tlsconfig

from plainview.audit.live import configure_logging
from plainview.console.door import Door
from plainview.console.on_demand import console_on_demand
from plainview.detect import load_detector
from plainview.errors import PlainviewError
from plainview.gateway.settings import GatewaySettings
from plainview.policy import Policy, load_policy
from plainview.policy.sites import site_of
from plainview.proxy import dispatch, shortcuts
from plainview.proxy.authority import prepare_ca, trusted_roots
from plainview.proxy.chain import STAGES
from plainview.proxy.dial import Dial
from plainview.proxy.listening import LOOPBACK, listen, url_of
from plainview.proxy.options import REQUIRED
from plainview.proxy.pipeline import Pipeline
from plainview.proxy.reload import follow_policy
from plainview.proxy.runtime import Runtime
from plainview.proxy.stage import Stage
from plainview.proxy.task_state import TaskState
from plainview.state import CA_FILE, prepare_state_dir
from plainview.tasks import StoreError
from plainview.tasks.recovery import FOLLOW_SECONDS

if TYPE_CHECKING:
    from plainview.gateway.service import Gateway

_HANG_UP_SECONDS = 2

log = structlog.get_logger()


@dataclass(frozen=True)
class ProxyConfig:
    port: int
    state_dir: Path
    policy: Path | None = None
    allow: Sequence[str] = ()
    upstream_ca: Path | None = None
    reserved_ports: Sequence[int] = ()
    observe: bool = False
    # Off where the agent could write to the policy file.
    reload: bool = True
    host: str = LOOPBACK
    store: str | None = field(default=None, repr=False)
    gateway: GatewaySettings | None = None
    upstream_proxy: str | None = field(default=None, repr=False)
    ca_cert: Path | None = None
    # By default the key is in the certificate's file.
    ca_key: Path | None = None
    record: Path | None = None

    def load_policy(self) -> Policy:
        policy = load_policy(self.policy, self.allow, observe=self.observe)
        if policy.content.classifier:  # A missing one is a fault of the policy.
            load_detector(policy.content_settings().detector)
        return policy


async def serve(config: ProxyConfig) -> None:
    """Serve until SIGTERM or SIGINT. Raises PlainviewError if the proxy can't start."""
    policy = config.load_policy()
    configure_logging(mask_personal_data=policy.audit.mask_personal_data)
    listen(config.host, config.port, "--port").close()
    state_dir = prepare_state_dir(config.state_dir)
    shortcuts.install()
    dispatch.install()
    with contextlib.ExitStack() as stack:
        try:
            runtime = Runtime(policy, state_dir, config.reserved_ports, config.store, gateway=bool(config.gateway))
            stack.callback(runtime.close)
            server = _Server(config, runtime, stack)
        except OSError as error:
            raise PlainviewError(f"can't start in {state_dir}: {error.strerror or error}") from error
        await server.run()


class _Tls(tlsconfig.TlsConfig):
    # It would answer one path on every origin with a revocation list, which no certificate of ours names.
    request = None  # type: ignore[assignment]


class _Server:
    """An addon, for `running`. All that it opens and starts lasts until `stack` is closed."""

    def __init__(self, config: ProxyConfig, runtime: Runtime, stack: contextlib.ExitStack) -> None:
        self._config, self._runtime, self._stack = config, runtime, stack
        self._console: Door = stack.enter_context(console_on_demand(runtime.state_dir, config.store))
        runtime.own_ports.add(self._console.port)
        self._gateway = self._open_gateway()
        self._listener = proxyserver.Proxyserver()
        self._announced = False
        settings = options.Options(listen_host=config.host, listen_port=config.port, confdir=str(self._ca_folder()))
        if config.upstream_ca:
            settings.ssl_verify_upstream_trusted_ca = str(trusted_roots(runtime.state_dir, config.upstream_ca))
        self._master = master.Master(settings)
        logging.getLogger("mitmproxy").setLevel(logging.ERROR)
        own = self._own_addons(settings)
        self._master.addons.add(core.Core(), self._listener, *own, next_layer.NextLayer(), _Tls(), self)
        settings.update_known(**REQUIRED)

    async def run(self) -> None:
        config, loop = self._config, asyncio.get_running_loop()
        if config.policy and config.reload:
            self._start(follow_policy(self._runtime, config.policy, config.load_policy))
        if config.store and not config.gateway:
            self._start(self._follow_task())
        loop.add_signal_handler(signal.SIGINT, lambda: self._start(self._stop()))
        loop.add_signal_handler(signal.SIGTERM, lambda: self._start(self._terminate()))
        await self._master.run()
        if not self._announced:
            raise PlainviewError(f"can't listen on port {config.port}")

    def running(self) -> None:
        if not (addresses := self._listener.listen_addrs()):
            self._master.shutdown()
            return
        runtime, port, self._announced = self._runtime, addresses[0][1], True
        runtime.own_ports.add(port)
        runtime.workers.start()
        self._start(self._warm_up())
        log.info(
            "listening",
            url=url_of(self._config.host, port),
            ca=str(runtime.state_dir / CA_FILE),
            mode="observe: the policy is logged, not enforced" if runtime.policy.observe else runtime.policy.mode,
            allow=list(runtime.policy.allow),
            state_dir=str(runtime.state_dir),
            # A pipe may lead to the agent or to a log service, so only a terminal is shown the token.
            console=self._console.link if sys.stdout.isatty() else self._console.url,
            **(self._gateway.urls if self._gateway else {"task": runtime.task_id}),
        )

    def _open_gateway(self) -> "Gateway | None":
        if not self._config.gateway:
            return None
        from plainview.gateway.service import Gateway

        return Gateway(self._runtime, self._config.gateway, self._config.host, self._stack)

    def _ca_folder(self) -> Path:
        state_dir, certificate = self._runtime.state_dir, self._config.ca_cert
        if not certificate:
            return prepare_ca(state_dir)
        from plainview.gateway.company_ca import company_ca

        return self._stack.enter_context(company_ca(state_dir, certificate, self._config.ca_key or certificate))

    def _own_addons(self, settings: options.Options) -> list[object]:
        runtime, gateway = self._runtime, self._gateway
        substitutes: dict[type[Stage], Stage] = {TaskState: gateway.admission} if gateway else {}
        before: list[object] = [gateway] if gateway else []
        after: list[object] = [gateway.traffic] if gateway else []
        if self._config.upstream_proxy:
            from plainview.gateway.upstream import ChainedDial, Upstream

            upstream = Upstream.parse(self._config.upstream_proxy)
            settings.mode = [f"upstream:{upstream.url}"]
            substitutes[Dial] = dial = ChainedDial(runtime, upstream)
            after.append(dial.tunnels)
        pipeline = Pipeline(runtime, [substitutes.get(stage) or stage(runtime) for stage in STAGES])
        if self._config.record:
            from plainview.replay.recording import with_recording

            return [*before, *with_recording(pipeline, self._config.record), *after]
        return [*before, pipeline, *after]

    def _start(self, job: Coroutine[Any, Any, None]) -> None:
        self._stack.callback(asyncio.create_task(job).cancel)

    async def _warm_up(self) -> None:
        """Load what the first request would otherwise wait for, while the workers load theirs."""
        await asyncio.to_thread(load_detector, self._runtime.policy.content_settings().detector)
        await asyncio.to_thread(site_of, "example.test")
        gc.freeze()

    async def _follow_task(self) -> None:
        """An idle replica must know the task too, to put it back if the store loses it."""
        while True:
            with contextlib.suppress(StoreError, OSError):
                await self._runtime.call(self._runtime.memories.read, self._runtime.task_id)
            await asyncio.sleep(FOLLOW_SECONDS)

    async def _terminate(self) -> None:
        """A second SIGTERM does not wait."""
        try:
            if self._gateway and not self._runtime.draining:
                await self._gateway.drain(self._listener)
        finally:
            await self._stop()

    async def _stop(self) -> None:
        """Hang up on clients first, so that requests in flight are logged and no handler is cancelled mid-way."""
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(_HANG_UP_SECONDS):
                while connections := self._listener.connections:
                    for connection in connections.values():
                        if (client := connection.transports.get(connection.client)) and client.handler:
                            client.handler.cancel()
                    await asyncio.sleep(0.02)
        self._master.shutdown()
