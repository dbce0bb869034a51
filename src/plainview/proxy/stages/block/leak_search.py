"""Searches each request for secrets, and keeps what it finds out of logs and block pages."""

import asyncio
import time
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from plainview.policy import Request, decide
from plainview.policy.leaks.check import find_leak
from plainview.policy.leaks.secret_search import Carried, search, search_host
from plainview.policy.parse.body import is_compressed
from plainview.policy.urls.sites import site_of
from plainview.proxy.exchange import Exchange, RefusedError
from plainview.proxy.runtime import Runtime
from plainview.proxy.stage import Stage

INLINE_BYTES = 1 << 14


class HeadSearch(Stage):
    """Comes before every stage that may refuse a request and quote its URL."""

    async def request_head(self, exchange: Exchange) -> None:
        policy, request, memory = exchange.policy, exchange.request, exchange.memory
        carried = await carried_by(self.runtime, exchange, request)
        leak = find_leak(policy, request, memory, carried)
        if not leak or leak.place != "host name":
            return
        self.runtime.audit.redactor.add(request.origin.host)
        if not policy.observe:
            decision = decide(policy, exchange.task, request, time.time(), memory, carried=carried)
            site = site_of(request.origin.host)
            host = f"redacted.{'invalid' if search_host(site, memory) else site}"
            exchange.request = replace(request, origin=replace(request.origin, host=host))
            raise RefusedError(decision)


async def carried_by(runtime: Runtime, exchange: Exchange, request: Request) -> Carried:
    """What a request carries. The stages of an exchange share one search."""
    if exchange.searched:
        searched, carried = exchange.searched
        if searched is request or (searched.body is request.body and searched == request):
            return carried
    carried = await off_loop_if(weight(request), search, request, exchange.memory)
    for item in carried.items:
        runtime.audit.redactor.add(item.value)
    exchange.searched = request, carried
    return carried


def weight(request: Request) -> int:
    """The bytes that reading a request may involve."""
    return len(request.target) + len(request.body) + INLINE_BYTES * is_compressed(request)


async def off_loop_if[T](size: int, function: Callable[..., T], *arguments: Any) -> T:
    """A large job goes to a thread. A worker would have to be sent the task's whole memory."""
    return await asyncio.to_thread(function, *arguments) if size > INLINE_BYTES else function(*arguments)
