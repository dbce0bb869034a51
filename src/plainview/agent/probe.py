"""Examines and watches elements on a Playwright page of either API."""

import contextlib
import inspect
from dataclasses import dataclass
from typing import Any

from playwright.async_api import Error

from plainview.agent.elements import Element, ExaminationError, Point, evaluate, find_element, links_of, root_frame
from plainview.agent.lettering import lettering_of
from plainview.agent.target import TARGET_JS
from plainview.content.formats.image.lines import Lettering

# Cancels real input that arrives at another element, or at this one once it would do something else.
_WATCH = f"""function () {{
  const facts = {TARGET_JS};
  const effect = ({{ tag, type, method, downloads, submits, form, is_masked }}) =>
    JSON.stringify([tag, type, method, downloads, submits, form?.method, form?.action, is_masked]);
  const checked = facts(this), stop = new AbortController();
  let swapped = false, begun = false, finished = false;
  const watch = (event) => {{
    if (!event.isTrusted || finished) return;
    const node = event.composedPath()[0], now = facts(node);
    const differs = effect(now) !== effect(checked) || (!begun && node !== this && now.labels[0] !== checked.labels[0]);
    // A menu that opens when the button goes down takes the rest of the click, which is harmless if it sends nothing.
    swapped ||= differs && Boolean(!begun || now.form || now.method || now.downloads || now.is_masked);
    begun = true;
    if (swapped) (event.preventDefault(), event.stopImmediatePropagation());
    // What follows these is the browser's own doing, such as the click that Enter gives a form's button.
    else finished = event.type === "click" || event.type === "keypress";
  }};
  for (const type of ["pointerdown", "mousedown", "click", "keydown", "keypress", "beforeinput"])
    addEventListener(type, watch, {{ capture: true, signal: stop.signal }});
  globalThis.stopWatching = () => (stop.abort(), swapped);
}}"""


async def done(result: Any) -> Any:
    """Playwright's two APIs differ only in whether a result has to be awaited."""
    return await result if inspect.isawaitable(result) else result


async def watch(element: Element) -> None:
    await element.call(_WATCH)


async def was_swapped(element: Element) -> bool:
    """Ends the watch. If its document is gone, the step has led somewhere."""
    with contextlib.suppress(ExaminationError):
        return bool(await element.call("() => stopWatching()"))
    return False


@dataclass(frozen=True)
class _Session:
    cdp: Any
    probe: "Probe"

    async def send(self, method: str, parameters: dict[str, Any], /) -> dict[str, Any]:
        try:
            return dict(await done(self.cdp.send(method, parameters)))
        except Error as error:
            raise ExaminationError(error.message) from error

    async def of_frame(self, frame_id: str, /) -> "_Session":
        return await self.probe.of_frame(frame_id)


class Probe:
    """The CDP sessions of one step: the page's own, and one for each frame in another process that is entered."""

    def __init__(self, page: Any) -> None:
        self._page = page
        self._sessions: dict[Any, _Session | None] = {}

    async def find(self, finder: str, frame: Any = None, point: Point | None = None) -> Element | None:
        """Go down through frames from the process that holds `frame`. Raises ExaminationError."""
        session = await self._holding(frame or self._page.main_frame)
        return await find_element(session, await root_frame(session), finder, point)

    async def text(self) -> str:
        """What the top frame shows. Raises ExaminationError."""
        session = await self._holding(self._page.main_frame)
        script = '(document.documentElement?.innerText ?? document.documentElement?.textContent ?? "").toWellFormed()'
        return str((await evaluate(session, await root_frame(session), script))[1].get("value", ""))

    async def links(self) -> list[str]:
        """The top frame's address, and its links. Raises ExaminationError."""
        session = await self._holding(self._page.main_frame)
        return await links_of(session, await root_frame(session))

    async def lettering(self, screenshot: bytes) -> Lettering | None:
        return await lettering_of(await self._holding(self._page.main_frame), screenshot)

    async def of_frame(self, frame_id: str) -> _Session:
        for frame in self._page.frames:
            if (session := await self._session(frame)) and await root_frame(session) == frame_id:
                return session
        raise ExaminationError("the frame is gone")

    async def close(self) -> None:
        for session in filter(None, self._sessions.values()):
            with contextlib.suppress(Error):
                await done(session.cdp.detach())

    async def _holding(self, frame: Any) -> _Session:
        while not (session := await self._session(frame)):
            frame = frame.parent_frame
        return session

    async def _session(self, frame: Any) -> _Session | None:
        """None for a frame that shares its parent's process."""
        if frame not in self._sessions:
            try:
                self._sessions[frame] = _Session(await done(self._page.context.new_cdp_session(frame)), self)
            except Error:
                if frame.parent_frame is None:
                    raise
                self._sessions[frame] = None
        return self._sessions[frame]
