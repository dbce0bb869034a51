"""Finds the element that a tool call would act on, through the server's own references or over CDP."""

import base64
import json
import re
import secrets
from typing import Any
from urllib.parse import unquote

from mcp.types import JSONRPCResponse

from plainview.agent.mcp.devtools import DevTools, DevToolsError
from plainview.agent.mcp.relay import Ask, Json
from plainview.agent.mcp.servers import Evaluator, Server
from plainview.agent.target import TARGET_JS, Target
from plainview.policy.origins import origin_of

_POINTS = (("x", "y"), ("coordinate_x", "coordinate_y"))
# Describes what `pick` finds in the document, down through open shadow roots.
_PICKED = """() => {{
  const pick = (root) => root.{pick};
  let element = pick(document) ?? document.body;
  for (let inner; (inner = element.shadowRoot && pick(element.shadowRoot)) && inner !== element; ) element = inner;
  return {describe}(element);
}}"""
# A server prints a function's result among other text, in a format of its own.
_ENCODED = '(element) => "{marker}" + ":" + btoa(encodeURIComponent(JSON.stringify(({function})(element))))'


class NoElementError(Exception):
    """The reference names nothing on the page, so the call would fail."""


class Elements:
    def __init__(self, server: Server, devtools: DevTools | None) -> None:
        self._server, self._devtools = server, devtools
        # The server may have been started without its evaluator.
        self.can_evaluate = True

    async def find(self, arguments: Json, page_url: str, ask: Ask) -> list[Target]:
        """Each element that the arguments may mean: by reference, by coordinates, or else the one in focus.

        The list is empty if it can't be known. Raises NoElementError.
        """
        if not self._devtools:
            return []
        try:
            if not self._server.evaluator:
                found = await self._over_cdp(self._devtools, arguments, page_url)
            else:
                found = [await self._evaluate(self._server.evaluator, arguments, ask)] if self.can_evaluate else []
            targets = [Target.model_validate(facts) for facts in found]
        except (DevToolsError, ValueError):
            return []
        # A page's script takes part in describing it, and so could claim to be another site.
        open_origins = {origin_of(url) for url in self._devtools.tabs}
        is_known = all(t.tag not in ("iframe", "frame") and origin_of(_top(t)) in open_origins for t in targets)
        return targets if is_known else []

    async def _evaluate(self, evaluator: Evaluator, arguments: Json, ask: Ask) -> Any:
        named = {name: arguments[name] for name in evaluator.pointers if arguments.get(name)}
        if reference := arguments.get(evaluator.listed_pointer):
            named["args"] = [reference]
        point = _point(arguments)
        function = TARGET_JS if named.keys() - {"element"} and not point else _picking(point)
        marker = secrets.token_hex(8)
        call = {name: arguments[name] for name in evaluator.context if name in arguments} | evaluator.extra
        call |= named if function is TARGET_JS else {}
        call["function"] = _ENCODED.format(marker=marker, function=function)
        reply = await ask("tools/call", {"name": evaluator.tool, "arguments": call})
        result = json.dumps(reply.result) if isinstance(reply, JSONRPCResponse) else ""
        if not (encoded := re.search(rf"{marker}:([A-Za-z0-9+/=]+)", result)):
            raise NoElementError
        return json.loads(unquote(base64.b64decode(encoded[1]).decode()))

    async def _over_cdp(self, devtools: DevTools, arguments: Json, page_url: str) -> list[Any]:
        node, point = arguments.get(self._server.node_argument), _point(arguments)
        if point:
            found = await devtools.call_on_documents(_picking(point))
        elif type(node) is int:
            found = await devtools.call_on_node(node, TARGET_JS)
        else:
            return []
        if not (found := [facts for facts in found if facts]):
            raise NoElementError
        on_page = [facts for facts in found if origin_of(_top(Target.model_validate(facts))) == origin_of(page_url)]
        return on_page or found


def _point(arguments: Json) -> tuple[float, float] | None:
    """Raises ValueError."""
    for x, y in _POINTS:
        if arguments.get(x) is not None and arguments.get(y) is not None:
            return float(str(arguments[x])), float(str(arguments[y]))
    return None


def _picking(point: tuple[float, float] | None) -> str:
    return _PICKED.format(pick=f"elementFromPoint{point}" if point else "activeElement", describe=TARGET_JS)


def _top(target: Target) -> str:
    return target.origins[-1] if target.origins else target.url
