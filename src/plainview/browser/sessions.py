"""The protected browser with Playwright attached, for sync and async code."""

import asyncio
import contextlib
from collections.abc import AsyncIterator, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any, Unpack

from playwright import async_api, sync_api

from plainview.browser.lockdown import HEIGHT, WIDTH
from plainview.browser.protected import Options, ProtectedBrowser, start_browser


@dataclass(frozen=True)
class Session[Context, Page]:
    """A Playwright context with one open page, and the processes behind them."""

    context: Context
    page: Page
    browser: ProtectedBrowser


@contextlib.contextmanager
def launch(
    *, context: Mapping[str, Any] | None = None, **options: Unpack[Options]
) -> Iterator[Session[sync_api.BrowserContext, sync_api.Page]]:
    """`start_browser`, with Playwright attached. `context` holds keywords for Playwright's `new_context`."""
    chosen = _chosen(context)
    with start_browser(**options) as browser, sync_api.sync_playwright() as playwright:
        attached = playwright.chromium.connect_over_cdp(browser.chromium.ws_url, is_local=True)
        opened = attached.new_context(**chosen, **_fixed(browser.proxy.url))
        try:
            yield Session(opened, opened.new_page(), browser)
        except Exception:  # A recording matters most after a failure.
            with contextlib.suppress(sync_api.Error):
                opened.close()
            raise
        if browser.chromium.running:
            opened.close()  # Writes out any recording.


@contextlib.asynccontextmanager
async def launch_async(
    *, context: Mapping[str, Any] | None = None, **options: Unpack[Options]
) -> AsyncIterator[Session[async_api.BrowserContext, async_api.Page]]:
    """`launch` for asyncio. It never blocks the event loop, and cleans up when cancelled."""
    chosen = _chosen(context)
    async with _in_thread(start_browser(**options)) as browser, async_api.async_playwright() as playwright:
        attached = await playwright.chromium.connect_over_cdp(browser.chromium.ws_url, is_local=True)
        opened = await attached.new_context(**chosen, **_fixed(browser.proxy.url))
        try:
            yield Session(opened, await opened.new_page(), browser)
        except Exception:
            with contextlib.suppress(async_api.Error):
                await opened.close()
            raise
        if browser.chromium.running:
            await opened.close()


def _chosen(context: Mapping[str, Any] | None) -> dict[str, Any]:
    chosen = {"viewport": {"width": WIDTH, "height": HEIGHT}, **(context or {})}
    if clashes := chosen.keys() & _fixed("").keys():
        raise ValueError(f"the context option {min(clashes)!r} is set by plainview and can't be changed")
    return chosen


def _fixed(proxy_url: str) -> dict[str, Any]:
    # Playwright sends `page.request` and `route.fetch` itself, and directly unless the context names a proxy.
    # It can't be handed a CA, but its only peer is the proxy, which verifies the origins.
    proxy = {"server": proxy_url, "bypass": "<-loopback>"}
    return {"proxy": proxy, "ignore_https_errors": True, "accept_downloads": False}


@contextlib.asynccontextmanager
async def _in_thread[T](manager: contextlib.AbstractContextManager[T]) -> AsyncIterator[T]:
    # With one worker, the clean-up queues behind a start that was cancelled midway.
    worker, stack = ThreadPoolExecutor(1), contextlib.ExitStack()
    try:
        yield await asyncio.wrap_future(worker.submit(stack.enter_context, manager))
    finally:
        closing = worker.submit(stack.close)
        worker.shutdown(wait=False)
        await asyncio.shield(asyncio.wrap_future(closing))
