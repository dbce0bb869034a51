"""Runs mitmproxy's hooks with less ceremony, for a proxy whose addons never change.

Stock mitmproxy searches every addon twice for each hook, resumes the connection a turn of the event loop later, and
makes a system call for each piece of a message.
"""

import asyncio
import logging
from collections import deque
from collections.abc import Callable, Iterator
from functools import cache, partial
from typing import Any

from mitmproxy.addonmanager import AddonManager, traverse
from mitmproxy.connection import Connection
from mitmproxy.proxy import commands, events, mode_servers

type _Handle = Callable[[events.Event], Iterator[commands.Command]]

# The event loop holds its tasks only weakly.
_waiting_hooks: set[asyncio.Task[None]] = set()


class DirectHandler(mode_servers.ProxyConnectionHandler):
    # Set while an event is being handled: what follows from it, such as the end of a hook that did not wait.
    _ready: deque[events.Event] | None = None

    async def handle_client(self) -> None:
        top: Any = self.layer
        top.handle_event = partial(self._commands, top.handle_event)
        await super().handle_client()

    async def handle_hook(self, hook: commands.StartHook) -> None:
        """It leaves mitmproxy's idle timer alone, since `peers` keeps the time."""
        arguments = hook.args()
        for function in _functions_for(self.master.addons, hook.name):
            try:
                if pending := function(*arguments):
                    await pending
            except Exception as error:
                self.log(f"Addon error: {error}", logging.ERROR, exc_info=True)

    async def hook_task(self, hook: commands.StartHook) -> None:
        await self.handle_hook(hook)
        if hook.blocking and self._ready is not None:
            self._ready.append(events.HookCompleted(hook))
        elif hook.blocking:
            await self.server_event(events.HookCompleted(hook))

    async def drain_writers(self) -> None:
        for io in self.transports.values():
            if isinstance(io.writer, asyncio.StreamWriter) and _needs_draining(io.writer.transport):
                await super().drain_writers()
                return

    def _commands(self, handle: _Handle, event: events.Event) -> Iterator[commands.Command]:
        """What is left for mitmproxy to do, once the hooks have been started and the writes joined."""
        self._ready = ready = deque([event])
        unsent: dict[Connection, list[bytes]] = {}
        try:
            while ready:
                hooks = []
                for command in self._guarded(handle, ready.popleft()):
                    if isinstance(command, commands.SendData):
                        unsent.setdefault(command.connection, []).append(command.data)
                    elif isinstance(command, commands.StartHook):
                        hooks.append(command)
                    else:
                        yield from _flush(unsent)
                        yield command
                for hook in hooks:
                    self._start(hook)
            yield from _flush(unsent)
        finally:
            self._ready = None

    def _guarded(self, handle: _Handle, event: events.Event) -> Iterator[commands.Command]:
        """One stream's fault must not lose the hooks and writes of the others."""
        try:
            yield from handle(event)
        except Exception:
            self.log("mitmproxy has crashed!", logging.ERROR, exc_info=True)

    def _start(self, hook: commands.StartHook) -> None:
        task = asyncio.Task(self.hook_task(hook), loop=self.master.event_loop, eager_start=True)
        if not task.done():
            _waiting_hooks.add(task)
            task.add_done_callback(_waiting_hooks.discard)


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


def install() -> None:
    module: Any = mode_servers
    module.ProxyConnectionHandler = DirectHandler
