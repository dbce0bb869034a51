"""Runs mitmproxy's hooks with less ceremony, for a proxy whose addons never change.

Stock mitmproxy searches every addon twice for each hook, pauses the exchange until the event loop has come round,
and makes a system call for each piece of a message.
"""

import asyncio
import logging
from collections.abc import Callable, Iterator
from functools import cache, partial
from typing import Any, ClassVar, override

from mitmproxy.addonmanager import AddonManager, traverse
from mitmproxy.connection import Connection
from mitmproxy.proxy import commands, events, mode_servers
from mitmproxy.proxy.layer import CommandGenerator

from plainview.proxy.mitm.http_layer import InspectedStream

type _Handle = Callable[[events.Event], Iterator[commands.Command]]

# The event loop holds its tasks only weakly.
_waiting_hooks: set[asyncio.Task[None]] = set()
_stock_handle_event = InspectedStream._handle_event


class DirectHandler(mode_servers.ProxyConnectionHandler):
    # The one whose layers are running. They never wait, so there is one at most.
    active: ClassVar["DirectHandler | None"] = None

    @override
    async def handle_client(self) -> None:
        top: Any = self.layer
        top.handle_event = partial(self._commands, top.handle_event)
        self._started: set[commands.StartHook] = set()
        await super().handle_client()

    @override
    async def handle_hook(self, hook: commands.StartHook) -> None:
        """It leaves mitmproxy's idle timer alone, since `peers` keeps the time."""
        arguments = hook.args()
        for function in _functions_for(self.master.addons, hook.name):
            try:
                if pending := function(*arguments):
                    await pending
            except Exception as error:
                self.log(f"Addon error: {error}", logging.ERROR, exc_info=True)

    @override
    async def drain_writers(self) -> None:
        for io in self.transports.values():
            if isinstance(io.writer, asyncio.StreamWriter) and _needs_draining(io.writer.transport):
                await super().drain_writers()  # type: ignore[no-untyped-call]
                return

    def run_at_once(self, hook: commands.StartHook) -> bool:
        """Whether the hook ended without waiting. If not, it goes on, and its layer has to pause as usual."""
        if not _functions_for(self.master.addons, hook.name):
            return True
        DirectHandler.active = None  # The hook may drive layers of its own.
        try:
            task = asyncio.Task(self._run_hook(hook), loop=self.master.event_loop, eager_start=True)
        finally:
            DirectHandler.active = self
        if task.done():
            return True
        self._started.add(hook)
        _waiting_hooks.add(task)
        task.add_done_callback(_waiting_hooks.discard)
        return False

    async def _run_hook(self, hook: commands.StartHook) -> None:
        await self.handle_hook(hook)
        if hook in self._started:
            self._started.remove(hook)
            await self.server_event(events.HookCompleted(hook))

    def _commands(self, handle: _Handle, event: events.Event) -> Iterator[commands.Command]:
        """What is left for mitmproxy to do, without the hooks that have been started, and with writes joined."""
        unsent: dict[Connection, list[bytes]] = {}
        try:
            DirectHandler.active = self
            for command in handle(event):
                if isinstance(command, commands.SendData):
                    unsent.setdefault(command.connection, []).append(command.data)
                elif not (isinstance(command, commands.StartHook) and command in self._started):
                    DirectHandler.active = None
                    yield from _flush(unsent)
                    yield command
                    DirectHandler.active = self
        except Exception:  # One stream's fault must not lose the writes of the others.
            self.log("mitmproxy has crashed!", logging.ERROR, exc_info=True)
        finally:
            DirectHandler.active = None
        yield from _flush(unsent)


def _with_hooks_inline(steps: CommandGenerator[None]) -> CommandGenerator[None]:
    """A layer's commands, less the hooks that end without waiting."""
    reply = None
    while True:
        try:
            command = steps.send(reply)
        except StopIteration:
            return
        # An inner layer that has paused for its hook has put itself in `blocking`.
        handler = DirectHandler.active if command.blocking is True else None
        is_done = handler and isinstance(command, commands.StartHook) and handler.run_at_once(command)
        reply = None if is_done else (yield command)


@cache
def _functions_for(addons: AddonManager, hook_name: str) -> tuple[Callable[..., Any], ...]:
    return tuple(function for addon in traverse(addons.chain) if callable(function := getattr(addon, hook_name, None)))


def _needs_draining(transport: asyncio.WriteTransport) -> bool:
    """Draining is also how mitmproxy learns that a write has failed."""
    return transport.is_closing() or transport.get_write_buffer_size() > 0


def _flush(unsent: dict[Connection, list[bytes]]) -> Iterator[commands.SendData]:
    for connection, pieces in unsent.items():
        yield commands.SendData(connection, b"".join(pieces))
    unsent.clear()


def _handle_event(stream: InspectedStream, event: events.Event) -> CommandGenerator[None]:
    return _with_hooks_inline(_stock_handle_event(stream, event))


def patches() -> Iterator[tuple[object, str, object]]:
    yield mode_servers, "ProxyConnectionHandler", DirectHandler
    yield InspectedStream, "_handle_event", _handle_event
