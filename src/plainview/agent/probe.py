"""Looks at the element under the pointer or the focus, from a JavaScript world that the page can't reach."""

import contextlib
import inspect
from dataclasses import dataclass
from typing import Any

from playwright.async_api import Error

from plainview.agent.target import TARGET_JS, Target

_FRAME_OWNERS = ("IFRAME", "FRAME", "OBJECT", "EMBED")
_MAX_DEPTH = 20

# Each of these finds an element in one document.
HOVERED = """(() => {
  const isRelayed = (node) => [...(node.labels ?? [])].some((label) => label.matches("label:hover"));
  const last = (root) => [...root.querySelectorAll(":hover:not(x)")].findLast((node) => !isRelayed(node));
  let found = last(document);
  for (let inner; found?.shadowRoot && (inner = last(found.shadowRoot)); ) found = inner;
  return found;
})()"""
FOCUSED = """(() => {
  let found = document.activeElement ?? document.documentElement;
  while (found?.shadowRoot?.activeElement) found = found.shadowRoot.activeElement;
  return found;
})()"""
_AT_POINT = """((x, y) => {
  let found = document.elementFromPoint(x, y);
  for (let inner; found?.shadowRoot && (inner = found.shadowRoot.elementFromPoint(x, y)) && inner !== found; )
    found = inner;
  // A transform can put the pointer elsewhere in a frame than the arithmetic says.
  return found?.matches("iframe, frame, object, embed, :hover:not(x)") ? found : null;
})"""
_CORNER = """function () {
  const box = this.getBoundingClientRect(), style = getComputedStyle(this);
  const left = this.clientLeft + parseFloat(style.paddingLeft), top = this.clientTop + parseFloat(style.paddingTop);
  return [box.x + left, box.y + top];
}"""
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


@dataclass(frozen=True)
class Element:
    session: Any
    object_id: str

    async def call(self, function: str) -> Any:
        arguments = {"objectId": self.object_id, "functionDeclaration": function, "returnByValue": True}
        reply = await done(self.session.send("Runtime.callFunctionOn", arguments))
        if "exceptionDetails" in reply:
            raise Error("the element could not be examined")
        return reply["result"].get("value")

    async def facts(self) -> Target:
        return Target.model_validate(await self.call(TARGET_JS))

    async def watch(self) -> None:
        await self.call(_WATCH)

    async def was_swapped(self) -> bool:
        """Ends the watch. If its document is gone, the step has led somewhere."""
        with contextlib.suppress(Error):
            return bool(await self.call("() => stopWatching()"))
        return False


class Probe:
    """The CDP sessions of one step: the page's own, and one for each frame in another process that is entered."""

    def __init__(self, page: Any) -> None:
        self._page = page
        self._sessions: dict[Any, Any] = {}

    async def find(self, finder: str, frame: Any = None, point: tuple[float, float] | None = None) -> Element | None:
        """Go down through frames from the process that holds `frame`, by `point` if there is one."""
        frame = frame or self._page.main_frame
        while not (session := await self._session(frame)):
            frame = frame.parent_frame
        frame_id = await _root_id(session)
        for _ in range(_MAX_DEPTH):
            session, world = await self._world(session, frame_id)
            script = f"{_AT_POINT}({float(point[0])}, {float(point[1])})" if point else finder
            found = await done(session.send("Runtime.evaluate", {"expression": script, "contextId": world}))
            if found["result"].get("subtype") != "node":
                return None
            element = Element(session, found["result"]["objectId"])
            node = (await done(session.send("DOM.describeNode", {"objectId": element.object_id})))["node"]
            if node["nodeName"].upper() not in _FRAME_OWNERS or "frameId" not in node:
                return element
            frame_id = node["frameId"]
            if point:
                left, top = await element.call(_CORNER)
                point = (point[0] - left, point[1] - top)
        return None

    async def text(self) -> str:
        """What the top frame shows."""
        session = await self._session(self._page.main_frame)
        _, world = await self._world(session, await _root_id(session))
        script = '(document.documentElement?.innerText ?? document.documentElement?.textContent ?? "").toWellFormed()'
        reply = await done(session.send("Runtime.evaluate", {"expression": script, "contextId": world}))
        return str(reply["result"].get("value", ""))

    async def close(self) -> None:
        for session in filter(None, self._sessions.values()):
            with contextlib.suppress(Error):
                await done(session.detach())

    async def _session(self, frame: Any) -> Any:
        """None for a frame that shares its parent's process."""
        if frame not in self._sessions:
            try:
                self._sessions[frame] = await done(self._page.context.new_cdp_session(frame))
            except Error:
                if frame.parent_frame is None:
                    raise
                self._sessions[frame] = None
        return self._sessions[frame]

    async def _world(self, session: Any, frame_id: str) -> tuple[Any, int]:
        arguments = {"frameId": frame_id, "worldName": "plainview"}
        with contextlib.suppress(Error):
            return session, (await done(session.send("Page.createIsolatedWorld", arguments)))["executionContextId"]
        for frame in self._page.frames:
            if (other := await self._session(frame)) and await _root_id(other) == frame_id:
                return other, (await done(other.send("Page.createIsolatedWorld", arguments)))["executionContextId"]
        raise Error("the frame is gone")


async def _root_id(session: Any) -> str:
    return str((await done(session.send("Page.getFrameTree")))["frameTree"]["frame"]["id"])
