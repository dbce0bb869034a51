"""Runs the proxy: a mitmproxy master with only the addons that plainview needs, and none of the user's settings."""

import asyncio
import errno
import logging
import signal
import socket
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import structlog
from mitmproxy import master, options
from mitmproxy.addons import core, next_layer, proxyserver, tlsconfig

from plainview.audit.live import configure_logging
from plainview.console.door import Door
from plainview.console.on_demand import console_on_demand
from plainview.detect import load_detector
from plainview.errors import PlainviewError
from plainview.policy import Policy, load_policy
from plainview.proxy.authority import prepare_ca, trusted_roots
from plainview.proxy.chain import STAGES
from plainview.proxy.options import REQUIRED
from plainview.proxy.pipeline import Pipeline
from plainview.proxy.reload import follow_policy
from plainview.proxy.runtime import Runtime
from plainview.state import CA_FILE, prepare_state_dir

LOOPBACK = "127.0.0.1"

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

    def load_policy(self) -> Policy:
        policy = load_policy(self.policy, self.allow, observe=self.observe)
        load_detector(policy.content_settings().detector)  # A missing classifier is a fault of the policy.
        return policy


async def serve(config: ProxyConfig) -> None:
    """Serve until SIGTERM or SIGINT. Raises PlainviewError if the proxy can't start."""
    policy = config.load_policy()
    configure_logging(mask_personal_data=policy.audit.mask_personal_data)
    _check_port(config.port)
    state_dir = prepare_state_dir(config.state_dir)
    runtime = Runtime(policy, state_dir, config.reserved_ports)
    reloading = config.policy and asyncio.create_task(follow_policy(runtime, config.policy, config.load_policy))
    try:
        runtime.workers.start()
        with console_on_demand(state_dir) as console:
            runtime.own_ports.add(console.port)
            proxy = _build_master(config, runtime, console)
            for number in (signal.SIGTERM, signal.SIGINT):
                asyncio.get_running_loop().add_signal_handler(number, proxy.shutdown)
            await proxy.run()
        if not runtime.own_ports - {*config.reserved_ports, console.port}:
            raise PlainviewError(f"can't listen on port {config.port}")
    finally:
        if reloading:
            reloading.cancel()
        runtime.close()


class _Announcer:
    def __init__(self, proxy: master.Master, runtime: Runtime, server: proxyserver.Proxyserver, console: Door) -> None:
        self._proxy, self._runtime, self._server, self._console = proxy, runtime, server, console

    def running(self) -> None:
        if not (addresses := self._server.listen_addrs()):
            self._proxy.shutdown()
            return
        runtime, port = self._runtime, addresses[0][1]
        runtime.own_ports.add(port)
        log.info(
            "listening",
            url=f"http://{LOOPBACK}:{port}",
            ca=str(runtime.state_dir / CA_FILE),
            mode="observe: nothing is refused" if runtime.policy.observe else runtime.policy.mode,
            task=runtime.task_id,
            allow=list(runtime.policy.allow),
            state_dir=str(runtime.state_dir),
            # A pipe may lead to the agent or to a log service, so only a terminal is shown the token.
            console=self._console.link if sys.stdout.isatty() else self._console.url,
        )


def _build_master(config: ProxyConfig, runtime: Runtime, console: Door) -> master.Master:
    settings = options.Options(
        listen_host=LOOPBACK, listen_port=config.port, confdir=str(prepare_ca(runtime.state_dir))
    )
    if config.upstream_ca:
        settings.ssl_verify_upstream_trusted_ca = str(trusted_roots(runtime.state_dir, config.upstream_ca))
    proxy = master.Master(settings)
    logging.getLogger("mitmproxy").setLevel(logging.ERROR)
    server = proxyserver.Proxyserver()
    proxy.addons.add(
        core.Core(),
        server,
        Pipeline(runtime, [stage(runtime) for stage in STAGES]),
        next_layer.NextLayer(),
        tlsconfig.TlsConfig(),
        _Announcer(proxy, runtime, server, console),
    )
    settings.update_known(**REQUIRED)
    return proxy


def _check_port(port: int) -> None:
    try:
        socket.create_server((LOOPBACK, port)).close()
    except OSError as error:
        cause = "is in use" if error.errno == errno.EADDRINUSE else f"can't be used ({error.strerror})"
        raise PlainviewError(f"port {port} {cause}; choose another with --port") from error
