"""The action gate on a Playwright page, for sync and for async code."""

from collections.abc import Coroutine
from typing import Any

from playwright import async_api, sync_api

from plainview.agent.driver import Driver, Wish
from plainview.agent.gate import Gate
from plainview.agent.isolation import PageContent
from plainview.agent.screenshot import Screenshot


class GatedPage:
    """Each method is one step. It is logged with `intent`, waits if it is held, and raises StepRefusedError if refused.

    A `target` is a selector or a locator. `description` is the agent's name for it, and can only make a step stricter.
    """

    def __init__(self, page: sync_api.Page, gate: Gate) -> None:
        self.page, self.gate = page, gate
        self._driver = Driver(page, gate, is_async=False)

    def goto(self, url: str, *, intent: str = "") -> sync_api.Response | None:
        response: sync_api.Response | None = _run(self._driver.goto(url, intent))
        return response

    def click(self, target: str | sync_api.Locator, *, intent: str = "", description: str = "") -> None:
        _run(self._driver.click(target, Wish("click", intent, description=description)))

    def click_at(self, x: float, y: float, *, intent: str = "", description: str = "") -> None:
        """Click whatever is at this point of the viewport, seen or not."""
        _run(self._driver.click_at((x, y), Wish("click", intent, description=description)))

    def double_click(self, target: str | sync_api.Locator, *, intent: str = "", description: str = "") -> None:
        _run(self._driver.click(target, Wish("click", intent, description=description), count=2))

    def double_click_at(self, x: float, y: float, *, intent: str = "", description: str = "") -> None:
        _run(self._driver.click_at((x, y), Wish("click", intent, description=description), count=2))

    def hover(self, target: str | sync_api.Locator, *, intent: str = "") -> None:
        _run(self._driver.hover(target, intent))

    def hover_at(self, x: float, y: float, *, intent: str = "") -> None:
        _run(self._driver.hover_at((x, y), intent))

    def drag(self, source: str | sync_api.Locator, target: str | sync_api.Locator, *, intent: str = "") -> None:
        _run(self._driver.drag(source, target, intent))

    def drag_at(self, x: float, y: float, to_x: float, to_y: float, *, intent: str = "") -> None:
        _run(self._driver.drag_at((x, y), (to_x, to_y), intent))

    def back(self, *, intent: str = "") -> sync_api.Response | None:
        response: sync_api.Response | None = _run(self._driver.back(intent))
        return response

    def type(self, text: str, *, intent: str = "") -> None:
        """Type key by key into whatever has the focus. A line break is Enter, and a tab is Tab."""
        _run(self._driver.type(text, intent))

    def fill(self, target: str | sync_api.Locator, text: str, *, submit: bool = False, intent: str = "") -> None:
        """With `submit`, press Enter too, as part of the same step."""
        _run(self._driver.fill(target, text, submit, intent))

    def select(self, target: str | sync_api.Locator, option: str, *, intent: str = "") -> None:
        _run(self._driver.select(target, option, intent))

    def press(self, key: str, *, intent: str = "") -> None:
        """Press a key on whatever has the focus."""
        _run(self._driver.press(Wish("press", intent, key)))

    def scroll(self, down: float, right: float = 0, *, intent: str = "") -> None:
        _run(self._driver.scroll(down, right, intent))

    def read(self, text: str | None = None, *, intent: str = "") -> PageContent:
        """The page's text, or your own rendering of the page such as an ARIA snapshot, isolated for a prompt."""
        return _run(self._driver.read(text, intent))

    def screenshot(self, *, full_page: bool = False, intent: str = "") -> Screenshot:
        """The picture with its OCR verdict, and with flagged text masked. If OCR fails, it is refused."""
        return _run(self._driver.screenshot(full_page, intent))


class AsyncGatedPage:
    """GatedPage for asyncio. Waiting for a person or for OCR does not block the event loop."""

    def __init__(self, page: async_api.Page, gate: Gate) -> None:
        self.page, self.gate = page, gate
        self._driver = Driver(page, gate, is_async=True)

    async def goto(self, url: str, *, intent: str = "") -> async_api.Response | None:
        response: async_api.Response | None = await self._driver.goto(url, intent)
        return response

    async def click(self, target: str | async_api.Locator, *, intent: str = "", description: str = "") -> None:
        await self._driver.click(target, Wish("click", intent, description=description))

    async def click_at(self, x: float, y: float, *, intent: str = "", description: str = "") -> None:
        await self._driver.click_at((x, y), Wish("click", intent, description=description))

    async def double_click(self, target: str | async_api.Locator, *, intent: str = "", description: str = "") -> None:
        await self._driver.click(target, Wish("click", intent, description=description), count=2)

    async def double_click_at(self, x: float, y: float, *, intent: str = "", description: str = "") -> None:
        await self._driver.click_at((x, y), Wish("click", intent, description=description), count=2)

    async def hover(self, target: str | async_api.Locator, *, intent: str = "") -> None:
        await self._driver.hover(target, intent)

    async def hover_at(self, x: float, y: float, *, intent: str = "") -> None:
        await self._driver.hover_at((x, y), intent)

    async def drag(self, source: str | async_api.Locator, target: str | async_api.Locator, *, intent: str = "") -> None:
        await self._driver.drag(source, target, intent)

    async def drag_at(self, x: float, y: float, to_x: float, to_y: float, *, intent: str = "") -> None:
        await self._driver.drag_at((x, y), (to_x, to_y), intent)

    async def back(self, *, intent: str = "") -> async_api.Response | None:
        response: async_api.Response | None = await self._driver.back(intent)
        return response

    async def type(self, text: str, *, intent: str = "") -> None:
        await self._driver.type(text, intent)

    async def fill(self, target: str | async_api.Locator, text: str, *, submit: bool = False, intent: str = "") -> None:
        await self._driver.fill(target, text, submit, intent)

    async def select(self, target: str | async_api.Locator, option: str, *, intent: str = "") -> None:
        await self._driver.select(target, option, intent)

    async def press(self, key: str, *, intent: str = "") -> None:
        await self._driver.press(Wish("press", intent, key))

    async def scroll(self, down: float, right: float = 0, *, intent: str = "") -> None:
        await self._driver.scroll(down, right, intent)

    async def read(self, text: str | None = None, *, intent: str = "") -> PageContent:
        return await self._driver.read(text, intent)

    async def screenshot(self, *, full_page: bool = False, intent: str = "") -> Screenshot:
        return await self._driver.screenshot(full_page, intent)


def _run[T](step: Coroutine[Any, Any, T]) -> T:
    try:
        step.send(None)
    except StopIteration as finished:
        result: T = finished.value
        return result
    step.close()
    raise TypeError("this page is of Playwright's async API; use AsyncGatedPage")
