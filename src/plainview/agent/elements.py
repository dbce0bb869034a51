"""Finds the element under a point or in focus, down through frames, from JavaScript worlds that no page can reach."""

import json
from dataclasses import dataclass
from typing import Any, Protocol

from plainview.agent.target import TARGET_JS, Target
from plainview.content.strip.thresholds import FRAME_TAGS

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
# And these are functions of a point.
AT_POINT = """((x, y) => {
  let found = document.elementFromPoint(x, y);
  for (let inner; found?.shadowRoot && (inner = found.shadowRoot.elementFromPoint(x, y)) && inner !== found; )
    found = inner;
  return found;
})"""
# A transform can put the pointer elsewhere in a frame than the arithmetic says.
UNDER_POINTER = f"""((x, y) => {{
  const found = {AT_POINT}(x, y);
  return found?.matches("iframe, frame, object, embed, :hover:not(x)") ? found : null;
}})"""
_CORNER = """function () {
  const box = this.getBoundingClientRect(), style = getComputedStyle(this);
  const left = this.clientLeft + parseFloat(style.paddingLeft), top = this.clientTop + parseFloat(style.paddingTop);
  return [box.x + left, box.y + top];
}"""

# The page's address, and then its links. plainview's page for a refused address has none to give, not even that one.
_LINKS = """(() => {
  if (performance.getEntriesByType("navigation")[0]?.responseStatus !== 200) return "[]";
  const linksIn = (root) => [...root.querySelectorAll("*")].flatMap((node) =>
    node instanceof HTMLAnchorElement ? [node.href] : node.shadowRoot ? linksIn(node.shadowRoot) : []);
  return JSON.stringify([...new Set([location.href, ...linksIn(document)])].slice(0, 10000));
})()"""

type Point = tuple[float, float]


class ExaminationError(Exception):
    """The browser refused a command or did not answer, or the element is gone."""


class Session(Protocol):
    """A CDP session with one of the browser's processes. Its methods raise ExaminationError."""

    async def send(self, method: str, parameters: dict[str, Any], /) -> dict[str, Any]: ...

    async def of_frame(self, frame_id: str, /) -> "Session":
        """The session of a frame that has a process of its own."""
        ...


@dataclass(frozen=True)
class Element:
    session: Session
    object_id: str

    async def call(self, function: str) -> Any:
        arguments = {"objectId": self.object_id, "functionDeclaration": function, "returnByValue": True}
        reply = await self.session.send("Runtime.callFunctionOn", arguments)
        if "exceptionDetails" in reply:
            raise ExaminationError("the element could not be examined")
        return reply["result"].get("value")

    async def facts(self) -> Target:
        return Target.model_validate(await self.call(TARGET_JS))


async def root_frame(session: Session) -> str:
    return str((await session.send("Page.getFrameTree", {}))["frameTree"]["frame"]["id"])


async def evaluate(session: Session, frame_id: str, script: str) -> tuple[Session, dict[str, Any]]:
    """The script's result in that frame's isolated world, and the session that it belongs to."""
    arguments = {"frameId": frame_id, "worldName": "plainview"}
    try:
        world = await session.send("Page.createIsolatedWorld", arguments)
    except ExaminationError:
        session = await session.of_frame(frame_id)
        world = await session.send("Page.createIsolatedWorld", arguments)
    reply = await session.send("Runtime.evaluate", {"expression": script, "contextId": world["executionContextId"]})
    return session, reply["result"]


async def links_of(session: Session, frame_id: str) -> list[str]:
    """The frame's own address comes first."""
    return list(json.loads((await evaluate(session, frame_id, _LINKS))[1].get("value", "[]")))


async def find_element(session: Session, frame_id: str, finder: str, point: Point | None = None) -> Element | None:
    """Where the finder gives a frame's element, it is run again inside that frame."""
    for _ in range(_MAX_DEPTH):
        script = f"{finder}({float(point[0])}, {float(point[1])})" if point else finder
        session, found = await evaluate(session, frame_id, script)
        if found.get("subtype") != "node":
            return None
        element = Element(session, found["objectId"])
        node = (await session.send("DOM.describeNode", {"objectId": element.object_id}))["node"]
        if node["nodeName"].lower() not in FRAME_TAGS or "frameId" not in node:
            return element
        frame_id = node["frameId"]
        if point:
            left, top = await element.call(_CORNER)
            point = (point[0] - left, point[1] - top)
    return None
