"""Finds the element that a tool call would act on, and examines it as the Python gate does."""

import contextlib
import json
import secrets
from collections.abc import Iterator
from typing import Any

import anyio
from mcp_types.jsonrpc import JSONRPCResponse

from plainview.agent.elements import (
    AT_POINT,
    FOCUSED,
    Element,
    ExaminationError,
    Point,
    evaluate,
    find_element,
    links_of,
)
from plainview.agent.target import Target
from plainview.content.strip.thresholds import FRAME_TAGS
from plainview.mcp.devtools import DevTools, Sessions
from plainview.mcp.relay import Ask, Json
from plainview.mcp.servers import Evaluator, Server

_POINTS = (("x", "y"), ("coordinate_x", "coordinate_y"))
_MAX_FRAMES = 200
# A tab with a dialog open never answers.
_LINKS_SECONDS = 2
# A server runs this in the page's own world, where a page could lie about anything but what frame it is in.
# So it only tags the element, and the tag is then looked for from outside.
_TAG = '(element) => ((element ?? document.documentElement).setAttribute("{tag}", ""), "{tag}" + ":set")'
_TAGGED = """(() => {{
  const search = (root) => root.querySelector("[{tag}]") ?? [...root.querySelectorAll("*")]
    .reduce((found, node) => found ?? (node.shadowRoot && search(node.shadowRoot)), null);
  const found = search(document);
  if (found) Element.prototype.removeAttribute.call(found, "{tag}");
  return found;
}})()"""


class NoElementError(Exception):
    """The reference names nothing on the page, so the call would fail."""


class Elements:
    def __init__(self, server: Server) -> None:
        self._server = server
        self.devtools: DevTools | None = None
        # The server may have been started without its evaluator.
        self.can_evaluate = True

    async def find(self, arguments: Json, ask: Ask) -> list[Target]:
        """Each element that the arguments may mean: by reference, by coordinates, or else the one in focus.

        The list is empty if it can't be known. Raises NoElementError.
        """
        if not self.devtools:
            return []
        try:
            async with contextlib.aclosing(Sessions(self.devtools)) as sessions:
                targets = [await element.facts() for element in await self._elements(sessions, arguments, ask)]
        except (ExaminationError, ValueError):
            return []
        return [] if any(target.tag in FRAME_TAGS for target in targets) else targets

    async def links(self) -> list[list[str]]:
        """Of each tab that answers in time, its address and then its links."""
        found: list[list[str]] = []
        if self.devtools:
            async with contextlib.aclosing(Sessions(self.devtools)) as sessions:
                with anyio.move_on_after(_LINKS_SECONDS):
                    for tab in self.devtools.target_ids("page"):
                        with contextlib.suppress(ExaminationError):
                            found.append(await links_of(await sessions.of(tab), tab))
        return found

    async def _elements(self, sessions: Sessions, arguments: Json, ask: Ask) -> list[Element]:
        evaluator, node, point = self._server.evaluator, arguments.get(self._server.node_argument), _point(arguments)
        if type(node) is int and not point:
            return await _by_node_id(sessions, node)
        if evaluator and (pointers := _pointers(evaluator, arguments)).keys() - {"element"} and not point:
            tagged = await self._tagged(sessions, evaluator, arguments, pointers, ask)
            return [tagged[1]] if tagged else []
        tabs = sessions.devtools.target_ids("page")
        if evaluator and len(tabs) > 1 and (tagged := await self._tagged(sessions, evaluator, arguments, {}, ask)):
            tabs = [tagged[0]]
        found = [await find_element(await sessions.of(tab), tab, AT_POINT if point else FOCUSED, point) for tab in tabs]
        return [element for element in found if element]

    async def _tagged(
        self, sessions: Sessions, evaluator: Evaluator, arguments: Json, pointers: Json, ask: Ask
    ) -> tuple[str, Element] | None:
        """The element that the server takes the pointers for, or else its tab's root, with the id of its target."""
        if not self.can_evaluate:
            return None
        tag = f"data-plainview-{secrets.token_hex(8)}"
        call = {name: arguments[name] for name in evaluator.context if name in arguments} | evaluator.extra | pointers
        reply = await ask(
            "tools/call", {"name": evaluator.tool, "arguments": call | {"function": _TAG.format(tag=tag)}}
        )
        if not isinstance(reply, JSONRPCResponse) or f"{tag}:set" not in json.dumps(reply.result):
            raise NoElementError
        devtools = sessions.devtools
        for target in [*devtools.target_ids("page"), *devtools.target_ids("iframe")][:_MAX_FRAMES]:
            with contextlib.suppress(ExaminationError):  # It may have closed meanwhile.
                session = await sessions.of(target)
                for frame in _frame_ids((await session.send("Page.getFrameTree", {}))["frameTree"]):
                    holder, found = await evaluate(session, frame, _TAGGED.format(tag=tag))
                    if found.get("subtype") == "node":
                        return target, Element(holder, found["objectId"])
        return None


async def _by_node_id(sessions: Sessions, node_id: int) -> list[Element]:
    """Ids repeat from one process to another, so there may be several."""
    elements = []
    for target in sessions.devtools.target_ids("page", "iframe"):
        with contextlib.suppress(ExaminationError):
            session = await sessions.of(target)
            found = await session.send("DOM.resolveNode", {"backendNodeId": node_id})
            if "objectId" in found["object"] and not found["object"].get("className", "").endswith(
                ("Text", "Document")
            ):
                elements.append(Element(session, found["object"]["objectId"]))
    if not elements:
        raise NoElementError
    return elements


def _pointers(evaluator: Evaluator, arguments: Json) -> Json:
    named = {name: arguments[name] for name in evaluator.pointers if arguments.get(name)}
    return named | {"args": [reference]} if (reference := arguments.get(evaluator.listed_pointer)) else named


def _point(arguments: Json) -> Point | None:
    """Raises ValueError."""
    for x, y in _POINTS:
        if arguments.get(x) is not None and arguments.get(y) is not None:
            return float(str(arguments[x])), float(str(arguments[y]))
    return None


def _frame_ids(tree: dict[str, Any]) -> Iterator[str]:
    yield tree["frame"]["id"]
    for child in tree.get("childFrames", ())[:_MAX_FRAMES]:
        yield from _frame_ids(child)
