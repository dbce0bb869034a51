"""Starts the proxy, the browser and the server, and stops them all when one of them or the client goes."""

import contextlib
import logging
import os
import signal
import sys
import tempfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import anyio
from anyio import to_thread
from mcp.client.stdio import StdioServerParameters, stdio_client
from mcp.server.stdio import stdio_server

from plainview.agent.gate import Gate
from plainview.agent.mcp.attach import attach, output_folder, prepare_places
from plainview.agent.mcp.checks import McpChecks
from plainview.agent.mcp.devtools import open_devtools
from plainview.agent.mcp.encoding import ENCODING
from plainview.agent.mcp.gate import WrapperGate
from plainview.agent.mcp.relay import Relay
from plainview.agent.mcp.servers import Server
from plainview.agent.mcp.traffic import Traffic
from plainview.audit.lines import render
from plainview.browser.chromium import ChromiumProcess
from plainview.browser.protected import Options, proxy_for, start_browser
from plainview.children.proxy_process import ProxyProcess
from plainview.detect import load_detector
from plainview.errors import PlainviewError

STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
_WATCH_SECONDS = 0.5


@dataclass(frozen=True)
class _Parts:
    server: Server
    parameters: StdioServerParameters
    proxy: ProxyProcess
    chromium: ChromiumProcess | None
    gate: Gate
    traffic: Traffic
    output: Path


class _Stdin(anyio.AsyncFile[str]):
    """Unlike the SDK's own, it can be ended while the client is silent."""

    def __init__(self) -> None:
        # A reader of its own, since a thread that is blocked on sys.stdin stops the interpreter from exiting.
        super().__init__(os.fdopen(os.dup(sys.stdin.fileno()), encoding="utf-8-sig", errors="replace"))
        self._reading = anyio.CancelScope()
        self._has_ended = False

    async def readline(self) -> str:
        with anyio.CancelScope() as self._reading:
            if not self._has_ended:
                return await to_thread.run_sync(self.wrapped.readline, abandon_on_cancel=True)
        return ""

    def end(self) -> None:
        self._has_ended = True
        self._reading.cancel()


def wrap(server: Server, command: Sequence[str], options: Options) -> None:
    """Serve MCP on standard input and output until the client leaves. Raises PlainviewError."""
    logging.getLogger("mcp").setLevel(logging.CRITICAL)  # It would print a malformed message, which may be a page's.
    for number in STOP_SIGNALS:
        signal.signal(number, lambda *_: sys.exit(0))
    traffic = Traffic()
    gate: WrapperGate | None = None

    def on_event(event: dict[str, Any]) -> None:
        traffic.record(event)
        if gate and event["event"] == "policy reloaded":
            gate.reload()
        print(render(event) + "\n", end="", file=sys.stderr, flush=True)

    options = options | Options(on_event=on_event)
    with contextlib.ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="plainview-mcp-")))
        output = stack.enter_context(output_folder())
        if server.browser:
            browser = stack.enter_context(start_browser(**options))
            proxy, chromium = browser.proxy, browser.chromium
            places = prepare_places(folder, proxy.url, proxy.ca, browser.cdp_url, chromium.ws_url)
        else:
            proxy, chromium = stack.enter_context(proxy_for(options)), None
            places = prepare_places(folder, proxy.url, proxy.ca)
        gate = stack.enter_context(WrapperGate(proxy.state_dir, options))
        load_detector(gate.policy.content_settings().detector)
        (program, *arguments), environment = attach(server, command, gate.policy, places | {"output": str(output)})
        parameters = StdioServerParameters(command=program, args=arguments, env=environment, encoding=ENCODING)
        parts = _Parts(server, parameters, proxy, chromium, gate, traffic, output)
        if failure := anyio.run(_serve, parts, stack.close):
            raise PlainviewError(failure)


async def _serve(parts: _Parts, release: Callable[[], None]) -> str:
    """Returns why it could not go on, or "" if it was told to stop."""
    stdin, signals = _Stdin(), anyio.CancelScope()
    async with anyio.create_task_group() as tasks, stdio_server(stdin) as client:
        tasks.start_soon(_end_on_signal, stdin, signals)
        async with open_devtools(parts.chromium.ws_url) if parts.chromium else contextlib.nullcontext() as devtools:
            relay = Relay(client, McpChecks(parts.server, parts.gate, parts.traffic, devtools, parts.output))
            try:
                async with stdio_client(parts.parameters) as server:
                    await relay.run(server, lambda: _first_loss(parts))
            except OSError as error:
                relay.failure = f"{parts.parameters.command} did not start: {error.strerror}"
        await to_thread.run_sync(release)  # First, so that no browser is left by the time that the client hears.
        if relay.failure:
            await relay.report_failure()
        stdin.end()
        await client[1].aclose()
        async for _ in client[0]:
            pass
        signals.cancel()
    return relay.failure


async def _end_on_signal(stdin: _Stdin, scope: anyio.CancelScope) -> None:
    with scope, anyio.open_signal_receiver(*STOP_SIGNALS) as signals:
        async for _ in signals:
            stdin.end()


async def _first_loss(parts: _Parts) -> str:
    while parts.proxy.running:
        if parts.chromium and not parts.chromium.running:
            return f"the browser {'crashed' if parts.chromium.crashed else 'was closed'}, so the MCP server was stopped"
        await anyio.sleep(_WATCH_SECONDS)
    return "the proxy stopped, so the MCP server was stopped"
