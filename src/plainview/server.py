"""Runs the proxy: the stages, the console, the gateway and the recorder, and reloads of the policy.

What only a gateway or a company's network needs is imported where it is used, so the plain proxy starts without it.
"""

import asyncio
import contextlib
import gc
import signal
import sys
from collections.abc import Callable, Coroutine, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

import structlog

from plainview.audit.live import configure_logging
from plainview.audit.shipping.copying import kept_copy
from plainview.console.address import ConsoleAddress
from plainview.console.on_demand import console_on_demand
from plainview.detect import load_detector
from plainview.errors import PlainviewError
from plainview.gateway.settings import GatewaySettings
from plainview.policy import Policy, load_policy
from plainview.policy.urls.sites import site_of
from plainview.proxy.ca.own import prepare_ca, trusted_roots
from plainview.proxy.chain import STAGES
from plainview.proxy.master import Master
from plainview.proxy.pipeline import Pipeline
from plainview.proxy.runtime import Runtime
from plainview.proxy.stage import Stage
from plainview.proxy.stages.block.dial import Dial
from plainview.proxy.stages.task_state import TaskState
from plainview.system.listening import LOOPBACK, reserve, url_of
from plainview.system.other_proxy import ignored_proxy_advice, is_own_address
from plainview.system.state_dir import CA_FILE, policy_to_load, prepare_state_dir
from plainview.tasks import StoreError
from plainview.tasks.recovery import FOLLOW_SECONDS

if TYPE_CHECKING:
    from plainview.gateway.service import Gateway

_POLL_SECONDS = 0.25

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
    audit_copy: Path | None = None
    # What plainview has started behind it, as `Task.client` names that.
    client: str = ""
    # What the command that started it adds to the policy's lists.
    added: Mapping[str, Sequence[Any]] = field(default_factory=dict)

    def load_policy(self) -> Policy:
        file = policy_to_load(self.policy, self.state_dir)
        policy = load_policy(file, self.allow, observe=self.observe, added=self.added)
        if policy.content.classifier:  # A missing one is a fault of the policy.
            load_detector(policy.content_settings().detector)
        return policy


async def serve(config: ProxyConfig) -> None:
    """Serve until SIGTERM or SIGINT. Raises PlainviewError if the proxy can't start."""
    policy = config.load_policy()
    configure_logging(mask_personal_data=policy.audit.mask_personal_data)
    with contextlib.ExitStack() as stack:
        # Else the console, which takes any free port, could be given this one.
        with reserve(config.port, "--port", config.host):
            server = _prepared(config, policy, stack)
        await server.run()


def _prepared(config: ProxyConfig, policy: Policy, stack: contextlib.ExitStack) -> "_Server":
    state_dir, ports, gateway = prepare_state_dir(config.state_dir), config.reserved_ports, bool(config.gateway)
    try:
        runtime = Runtime(
            policy, state_dir, ports, config.store, gateway=gateway, policy_file=config.policy, client=config.client
        )
        stack.callback(runtime.close)
        if config.audit_copy:
            stack.enter_context(kept_copy(runtime.audit, state_dir, config.audit_copy))
        return _Server(config, runtime, stack)
    except OSError as error:
        raise PlainviewError(f"can't start in {state_dir}: {error.strerror or error}") from error


class _Server:
    """All that it opens and starts lasts until `stack` is closed."""

    def __init__(self, config: ProxyConfig, runtime: Runtime, stack: contextlib.ExitStack) -> None:
        self._config, self._runtime, self._stack = config, runtime, stack
        self._console: ConsoleAddress = stack.enter_context(console_on_demand(runtime.state_dir, config.store))
        runtime.own_ports.add(self._console.port)
        self._gateway = self._open_gateway()
        self._master = Master(config.host, config.port, self._ca_folder(), self._announce)
        if config.upstream_ca:
            roots = trusted_roots(runtime.state_dir, config.upstream_ca)
            self._master.options.ssl_verify_upstream_trusted_ca = str(roots)
        self._pipeline, self._addons = self._own_addons()

    async def run(self) -> None:
        config, loop = self._config, asyncio.get_running_loop()
        if config.reload:
            self._start(follow_policy(self._runtime, self._runtime.policy_file, config.load_policy))
        if not config.gateway:
            self._start(self._follow_task())
        loop.add_signal_handler(signal.SIGINT, lambda: self._start(self._master.stop()))
        loop.add_signal_handler(signal.SIGTERM, lambda: self._start(self._terminate()))
        await self._master.serve(self._pipeline, self._addons)

    def _announce(self, port: int) -> None:
        runtime = self._runtime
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
        if not self._config.upstream_proxy and (advice := ignored_proxy_advice(runtime.own_ports)):
            log.warning("proxy variable ignored", reason=advice)

    def _open_gateway(self) -> "Gateway | None":
        if not self._config.gateway:
            return None
        from plainview.gateway.service import Gateway

        return Gateway(self._runtime, self._config.gateway, self._config.host, self._stack)

    def _ca_folder(self) -> Path:
        state_dir, certificate = self._runtime.state_dir, self._config.ca_cert
        if not certificate:
            return prepare_ca(state_dir)
        from plainview.proxy.ca.company import company_ca

        return self._stack.enter_context(company_ca(state_dir, certificate, self._config.ca_key or certificate))

    def _own_addons(self) -> tuple[Pipeline, list[object]]:
        runtime, gateway = self._runtime, self._gateway
        substitutes: dict[type[Stage], Stage] = {TaskState: gateway.admission} if gateway else {}
        before: list[object] = [gateway] if gateway else []
        after: list[object] = [gateway.traffic] if gateway else []
        if self._config.upstream_proxy:
            from plainview.proxy.stages.block.upstream import ChainedDial, Upstream

            upstream = Upstream.parse(self._config.upstream_proxy)
            if is_own_address(upstream.url, [self._config.port]):
                raise PlainviewError(f"--upstream-proxy: {upstream.url} is plainview's own address")
            self._master.options.mode = [f"upstream:{upstream.url}"]
            substitutes[Dial] = dial = ChainedDial(runtime, upstream)
            after.append(dial.tunnels)
        pipeline = Pipeline(runtime, [substitutes.get(stage) or stage(runtime) for stage in STAGES])
        if self._config.record:
            from plainview.replay.record.recording import with_recording

            return pipeline, [*before, *with_recording(pipeline, self._config.record), *after]
        return pipeline, [*before, pipeline, *after]

    def _start(self, job: Coroutine[Any, Any, None]) -> None:
        self._stack.callback(asyncio.create_task(job).cancel)

    async def _warm_up(self) -> None:
        """Load what the first request would otherwise wait for, while the workers load theirs."""
        await asyncio.to_thread(load_detector, self._runtime.policy.content_settings().detector)
        await asyncio.to_thread(site_of, "example.test")
        gc.freeze()

    async def _follow_task(self) -> None:
        """An idle proxy must know the task too, to put it back if the store loses it."""
        while True:
            with contextlib.suppress(StoreError, OSError):
                await self._runtime.call(self._runtime.memories.read, self._runtime.task_id)
            await asyncio.sleep(FOLLOW_SECONDS)

    async def _terminate(self) -> None:
        """A second SIGTERM does not wait."""
        try:
            if self._gateway and not self._runtime.draining:
                await self._gateway.drain(self._master.listener)
        finally:
            await self._master.stop()


async def follow_policy(runtime: Runtime, file: Path, load: Callable[[], Policy]) -> None:
    """Runs until cancelled. A change counts once it has stood for one poll, so a half-saved file is not read."""
    applied = seen = _contents(file)
    while True:
        await asyncio.sleep(_POLL_SECONDS)
        before, seen = seen, _contents(file)
        if seen == applied or seen != before:
            continue
        applied = seen
        try:
            policy = await asyncio.to_thread(load)
            await runtime.call(runtime.adopt, policy)
            runtime.log_policy("policy-reloaded")
        except PlainviewError as error:
            log.error("policy not reloaded; the old one stays", reason=str(error))
        except OSError as error:
            log.error("the audit log can't be written", reason=str(error))
        else:
            log.info("policy reloaded", reason=str(file))


def _contents(file: Path) -> bytes | None:
    with contextlib.suppress(OSError):
        return file.expanduser().read_bytes()
    return None
