"""Takes steps on a Playwright page of either API. With the sync one, none of these coroutines ever suspends."""

import asyncio
import contextlib
import re
from collections.abc import AsyncIterator, Awaitable, Callable
from dataclasses import dataclass
from typing import Any

from playwright.async_api import Error

from plainview.agent.classifier import Verb, classify_drag, classify_navigation, classify_step
from plainview.agent.elements import FOCUSED, HOVERED, UNDER_POINTER, Element, ExaminationError, Point
from plainview.agent.gate import Gate
from plainview.agent.isolation import PageContent
from plainview.agent.probe import Probe, done, was_swapped, watch
from plainview.agent.screenshot import Screenshot, screen
from plainview.agent.step import Step
from plainview.policy.decision import refusal
from plainview.policy.origins import origin_of

_NO_TARGET = refusal("no-target", "The element that this would act on could not be examined.")
_SWAPPED = refusal("target-changed", "The element changed after it was checked, so the step was not taken.")
_FOCUS_LEFT = refusal("target-changed", "The focus left the frame, so the rest of the text was not typed.")

_PIECES = re.compile(r"\t|[^\t\n]*\n|[^\t\n]+")
_HAS_FOCUS = '() => document.hasFocus() && !document.activeElement?.matches("iframe, frame, object, embed")'
_DRAG_MOVES = 5

type _Aim = Callable[[Probe], Awaitable[Element | None]]


@dataclass(frozen=True)
class Wish:
    """What the agent asked for."""

    verb: Verb
    intent: str
    text: str = ""
    description: str = ""


class Driver:
    def __init__(self, page: Any, gate: Gate, *, is_async: bool) -> None:
        self._page, self._gate, self._is_async = page, gate, is_async

    async def goto(self, url: str, intent: str) -> Any:
        step = classify_navigation(self._gate.policy, self._page.url, url)
        await self._note_links()
        await self._check(step, intent, await self._text())
        return await done(self._page.goto(url))

    async def back(self, intent: str) -> Any:
        await self._check(Step("back", self._page.url), intent, await self._text())
        return await done(self._page.go_back())

    async def click(self, target: Any, wish: Wish, count: int = 1) -> None:
        async with self._handle(target) as handle:
            await self._take(wish, _hovering(handle), lambda: handle.click(click_count=count))

    async def click_at(self, point: Point, wish: Wish, count: int = 1) -> None:
        await self._take(wish, self._pointing(point), lambda: self._page.mouse.click(*point, click_count=count))

    async def hover(self, target: Any, intent: str) -> None:
        await self._check(Step("hover", self._page.url), intent, await self._text())
        async with self._handle(target) as handle:
            await done(handle.hover())

    async def hover_at(self, point: Point, intent: str) -> None:
        await self._check(Step("hover", self._page.url), intent, await self._text())
        await done(self._page.mouse.move(*point))

    async def drag(self, source: Any, target: Any, intent: str) -> None:
        async with self._handle(source) as start, self._handle(target) as end:
            # Some pages take a drop only after a second move over their target.
            await self._drag(_hovering(start), _hovering(end), intent, end.hover, end.hover)

    async def drag_at(self, start: Point, end: Point, intent: str) -> None:
        aims = self._pointing(start), self._pointing(end)
        await self._drag(*aims, intent, lambda: self._page.mouse.move(*end, steps=_DRAG_MOVES))

    async def _drag(self, start: _Aim, end: _Aim, intent: str, *moves: Callable[[], Any]) -> None:
        async def classify(probe: Probe) -> Step | None:
            """Leaves the pointer at the start."""
            target, source = await end(probe), await start(probe)
            return (
                classify_drag(self._gate.policy, await source.facts(), await target.facts())
                if source and target
                else None
            )

        async with self._probing() as probe:
            if not (step := await classify(probe)):
                raise self._gate.refuse(Step("drag", self._page.url), _NO_TARGET, intent)
            if await self._check(step, intent, await probe.text()) and step != await classify(probe):
                raise self._gate.refuse(step, _SWAPPED, intent)
        for act in (self._page.mouse.down, *moves, self._page.mouse.up):
            await done(act())

    def _pointing(self, point: Point) -> _Aim:
        async def aim(probe: Probe) -> Element | None:
            await done(self._page.mouse.move(*point))
            return await probe.find(UNDER_POINTER, point=point)

        return aim

    async def fill(self, target: Any, text: str, submit: bool, intent: str) -> None:
        async with self._handle(target) as handle:
            acts = [lambda: handle.fill(text), lambda: handle.press("Enter")]
            await self._take(Wish("type", intent, text + "\n" * submit), _focusing(handle), *acts[: 1 + submit])

    async def type(self, text: str, intent: str) -> None:
        """A tab or a line break may move the focus, so what follows one is a step of its own."""
        for piece in _PIECES.findall(text.replace("\r\n", "\n").replace("\r", "\n")):
            if piece == "\t":
                await self.press(Wish("press", intent, "Tab"))
            elif piece == "\n":
                await self.press(Wish("press", intent, "Enter"))
            else:
                await self._type(Wish("type", intent, piece))

    async def _type(self, wish: Wish) -> None:
        aimed: list[Element | None] = []

        async def aim(probe: Probe) -> Element | None:
            aimed.append(await probe.find(FOCUSED))
            return aimed[-1]

        async def keys() -> None:
            for letter in wish.text:  # Another frame may take the focus between two keys.
                if not (aimed[-1] and await aimed[-1].call(_HAS_FOCUS)):
                    raise self._gate.refuse(Step("type", self._page.url), _FOCUS_LEFT, wish.intent)
                await done(self._page.keyboard.type(letter))

        await self._take(wish, aim, keys)

    async def select(self, target: Any, option: str, intent: str) -> None:
        async with self._handle(target) as handle:
            await self._take(Wish("select", intent, option), _focusing(handle), lambda: handle.select_option(option))

    async def press(self, wish: Wish) -> None:
        await self._take(wish, lambda probe: probe.find(FOCUSED), lambda: self._page.keyboard.press(wish.text))

    async def scroll(self, down: float, right: float, intent: str) -> None:
        await self._check(Step("scroll", self._page.url), intent, await self._text())
        await done(self._page.mouse.wheel(right, down))

    async def read(self, text: str | None, intent: str) -> PageContent:
        text = await self._text() if text is None else text
        await self._check(Step("read", self._page.url), intent, text)
        await self._note_links()
        return self._gate.isolate(text, self._page.url)

    async def screenshot(self, full_page: bool, intent: str) -> Screenshot:
        await self._check(Step("screenshot", self._page.url), intent, await self._text())
        png = await done(self._page.screenshot(full_page=full_page))
        async with self._probing() as probe:
            lettering = await probe.lettering(png)
        if self._is_async:
            return await asyncio.to_thread(screen, self._gate, png, self._page.url, lambda: lettering)
        return screen(self._gate, png, self._page.url, lambda: lettering)

    async def _take(self, wish: Wish, aim: _Aim, *acts: Callable[[], Any]) -> None:
        """Check what is really there, look again in case a person took a while, and watch it while acting."""
        async with self._probing() as probe:
            if not (element := await aim(probe)):
                raise self._gate.refuse(Step(wish.verb, self._page.url), _NO_TARGET, wish.intent)
            step = await self._classify(wish, element)
            was_shown = await self._check(step, wish.intent, await probe.text())
            try:
                element = await _again(aim, probe)
                now = element and await self._classify(wish, element)
                is_same = now and (now == step if was_shown else _judged_by(now) == _judged_by(step))
                is_taken = element and is_same and await _watched(element, acts)
            except BaseException:
                self._gate.void()
                raise
        if not is_taken:
            raise self._gate.refuse(step, _SWAPPED, wish.intent)

    async def _classify(self, wish: Wish, element: Element) -> Step:
        return classify_step(self._gate.policy, wish.verb, await element.facts(), wish.text, wish.description)

    async def _check(self, step: Step, intent: str, content: str) -> bool:
        return bool(await done((self._gate.check_async if self._is_async else self._gate.check)(step, intent, content)))

    async def _note_links(self) -> None:
        if self._gate.may_need_links():
            with contextlib.suppress(Error):
                async with self._probing() as probe:
                    self._gate.note_links(await probe.links())

    async def _text(self) -> str:
        """Empty for a page that has crashed or is on its way out, which the agent must still be able to leave."""
        with contextlib.suppress(Error):
            async with self._probing() as probe:
                return await probe.text()
        return ""

    @contextlib.asynccontextmanager
    async def _probing(self) -> AsyncIterator[Probe]:
        probe = Probe(self._page)
        try:
            yield probe
        except ExaminationError as error:
            raise Error(str(error)) from error
        finally:
            await probe.close()

    @contextlib.asynccontextmanager
    async def _handle(self, target: Any) -> AsyncIterator[Any]:
        """One element throughout, since a locator may mean another each time that it is used."""
        handle = await done((self._page.locator(target) if isinstance(target, str) else target).element_handle())
        try:
            yield handle
        finally:
            with contextlib.suppress(Error):
                await done(handle.dispose())


def _hovering(handle: Any) -> _Aim:
    async def aim(probe: Probe) -> Element | None:
        await done(handle.hover())
        return await probe.find(HOVERED, await done(handle.owner_frame()))

    return aim


def _focusing(handle: Any) -> _Aim:
    async def aim(probe: Probe) -> Element | None:
        await done(handle.wait_for_element_state("visible"))
        await done(handle.focus())
        return await probe.find(FOCUSED)

    return aim


async def _again(aim: _Aim, probe: Probe) -> Element | None:
    with contextlib.suppress(Error, ExaminationError):
        return await aim(probe)
    return None


def _judged_by(step: Step) -> object:
    """A tooltip or a token may change meanwhile, which matters only if a person has seen it."""
    sent = step.request and (step.request.method, step.request.origin, step.request.path)
    return step.name, step.kinds, step.origins, step.receivers, origin_of(step.destination), sent


async def _watched(element: Element, acts: tuple[Callable[[], Any], ...]) -> bool:
    await watch(element)
    try:
        for act in acts:
            await done(act())
    finally:
        swapped = await was_swapped(element)
    return not swapped
