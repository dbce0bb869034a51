"""A page with 50 subresources, and Chromium to load it."""

import contextlib
from collections.abc import AsyncIterator

from playwright.async_api import Browser, Page, async_playwright

from plainview.browser.locate import find_chromium
from speed_rig.bodies import Bodies
from speed_rig.origin import Origin, Resource

_SHEETS, _SCRIPTS, _PICTURES = 4, 12, 34
_FLAGS = ["--disable-background-networking", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]
_LOADED = """() => performance.getEntriesByType("resource")
    .filter(entry => entry.name.includes("/static/") && entry.responseStatus === 200).length"""


def put_page(origin: Origin, bodies: Bodies) -> str:
    def put(suffix: str, content_type: str, body: bytes) -> str:
        return origin.put(f"/static/{bodies.name()}.{suffix}", Resource(content_type, body))

    head = [f"<link rel=stylesheet href={put('css', 'text/css', bodies.sheet(15_000))}>" for _ in range(_SHEETS)]
    head += [f"<script src={put('js', 'text/javascript', bodies.script(30_000))}></script>" for _ in range(_SCRIPTS)]
    tail = [f"<img alt=Teapot src={put('png', 'image/png', bodies.picture(20_000))}>" for _ in range(_PICTURES)]
    markup = bodies.page(30_000, "".join(head), "".join(tail))
    return origin.put(f"/{bodies.name()}", Resource("text/html; charset=utf-8", markup))


@contextlib.asynccontextmanager
async def chromium() -> AsyncIterator[Browser]:
    async with (
        async_playwright() as playwright,
        await playwright.chromium.launch(executable_path=find_chromium(), args=_FLAGS) as browser,
    ):
        yield browser


@contextlib.asynccontextmanager
async def fresh_tab(browser: Browser, port: int) -> AsyncIterator[Page]:
    """It has no connection and an empty cache. Leaving the block checks that the whole page arrived."""
    proxy = {"server": f"http://127.0.0.1:{port}", "bypass": "<-loopback>"}
    async with await browser.new_context(proxy=proxy, ignore_https_errors=True) as context:
        yield (tab := await context.new_page())
        if (loaded := await tab.evaluate(_LOADED)) != _SHEETS + _SCRIPTS + _PICTURES:
            raise RuntimeError(f"only {loaded} subresources were loaded")
