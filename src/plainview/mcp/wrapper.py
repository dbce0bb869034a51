"""Relays the server's messages, and stops everything when one part or the client goes."""

import asyncio
import contextlib
from typing import Any

import anyio
from anyio import to_thread

from plainview.agent.gate import Gate
from plainview.detect import load_detector
from plainview.errors import PlainviewError
from plainview.mcp.asking.client import asking_in
from plainview.mcp.checks import McpChecks
from plainview.mcp.client_pipe import ClientPipe
from plainview.mcp.devtools import open_devtools
from plainview.mcp.gate import WrapperGate
from plainview.mcp.launching import STOP_SIGNALS, Launch
from plainview.mcp.peers import ClientPeer, server_peer
from plainview.mcp.relay import Relay
from plainview.mcp.servers import Server
from plainview.mcp.traffic import Traffic

_WATCH_SECONDS = 0.5


def wrap(server: Server, launch: Launch, client: ClientPipe) -> None:
    """Serve MCP until the client leaves. Raises PlainviewError."""
    gate = launch.stack.enter_context(WrapperGate(launch.state_dir, launch.options))

    def reload(event: dict[str, Any]) -> None:
        if event["event"] == "policy reloaded":
            gate.reload()

    launch.listeners.append(reload)
    load_detector(gate.policy.content_settings().detector)
    try:
        failure = anyio.run(_serve, server, launch, gate, client)
    finally:
        client.end()
    if failure:
        raise PlainviewError(failure)


async def _serve(server: Server, launch: Launch, gate: Gate, pipe: ClientPipe) -> str:
    """Returns why it could not go on, or "" if it was told to stop."""
    client, traffic = ClientPeer(pipe), Traffic()
    launch.listeners.append(traffic.record)
    async with anyio.create_task_group() as tasks:
        tasks.start_soon(client.listen)
        tasks.start_soon(_end_on_signal, pipe)
        async with asking_in(client, gate) as asked:
            relay = Relay(asked, checks := McpChecks(server, gate, traffic, launch.output))
            async with server_peer(launch.process) as started:
                await relay.run(started, lambda: _first_loss(launch, checks))
                if not relay.failure:  # At once, since a client that has left soon kills what it started.
                    launch.start.finish()
            await to_thread.run_sync(launch.stack.close)  # First, so that no browser is left when the client hears.
            if relay.failure:
                await relay.report_failure()
        tasks.cancel_scope.cancel()
    return relay.failure


async def _end_on_signal(pipe: ClientPipe) -> None:
    with anyio.open_signal_receiver(*STOP_SIGNALS) as signals:
        async for _ in signals:
            pipe.end()


async def _first_loss(launch: Launch, checks: McpChecks) -> str:
    """Attaches the checks once the proxy and the browser are up, and returns when one of them is not."""
    try:
        proxy, browser = await asyncio.wrap_future(launch.running)
    except PlainviewError as error:
        return str(error)
    async with open_devtools(browser.chromium.ws_url) if browser else contextlib.nullcontext() as devtools:
        checks.attach(devtools, browser.downloads if browser else None)
        while proxy.running:
            if browser and not browser.chromium.running:
                how = "crashed" if browser.chromium.crashed else "was closed"
                return f"the browser {how}, so the MCP server was stopped"
            await anyio.sleep(_WATCH_SECONDS)
    return "the proxy stopped, so the MCP server was stopped"
