"""Takes plainview's seals and marks out of what a client sends, or refuses to send it."""

import asyncio
from collections import deque
from dataclasses import replace

from cachetools import LRUCache
from mitmproxy.websocket import WebSocketMessage

from plainview.caching import cache_short
from plainview.content.strip.packs import check_pack
from plainview.content.strip.restore import restore_body, restore_target
from plainview.content.strip.traces import UnrestorableError, check_nothing_left, may_need_restoring
from plainview.content.values import UnreadableError
from plainview.policy import Request
from plainview.policy.decision import refusal
from plainview.policy.parse.body import plain_body
from plainview.policy.parse.git_push import Push, read_push
from plainview.proxy.exchange import Exchange, RefusedError
from plainview.proxy.runtime import Runtime
from plainview.proxy.stage import Stage
from plainview.proxy.stages.block.leak_search import off_loop_if, weight
from plainview.proxy.stages.bodies import checksums_in

# The origins whose marks can be taken out of a request to another.
_REMEMBERED_ORIGINS = 512
_REMEMBERED_BODIES = 512
# With one of these, or a checksum, the origin expects the very bytes that the client has.
_FIXED_BODY_HEADERS = ("content-range", "upload-offset", "x-amz-content-sha256", "x-amz-decoded-content-length")
_REMEDY = (
    "Send the content without what plainview put in it, or get the original with a tool that checks its bytes, such "
    "as git. To have files from an origin arrive unchanged, turn off `withhold` and `detect` for it in "
    "`[[content.origins]]`."
)
# A client sends the same headers again and again.
_headers_may_need_restoring = cache_short(256, 4096)(may_need_restoring)


class WriteBack(Stage):
    """Runs before the policy is asked, so that the policy judges what will really be sent."""

    def __init__(self, runtime: Runtime) -> None:
        super().__init__(runtime)
        self._keys: LRUCache[bytes, None] = LRUCache(_REMEMBERED_ORIGINS)
        self._originals: deque[str] = deque(maxlen=_REMEMBERED_BODIES)

    async def request(self, exchange: Exchange) -> None:
        if exchange.parent:
            return
        try:
            await self._restore_head(exchange)
            if exchange.request.body:
                await self._restore_body(exchange)
        except UnrestorableError as error:
            raise _refused(error) from error

    async def response_head(self, exchange: Exchange) -> None:
        if exchange.request.destination != "resource":
            self._keys[exchange.settings.seal_key] = None

    async def delivery(self, exchange: Exchange) -> None:
        if exchange.findings and exchange.content_sha256:
            self._originals.append(exchange.content_sha256)

    async def message(self, exchange: Exchange, message: WebSocketMessage) -> None:
        content = message.content
        if not (message.from_client and await off_loop_if(len(content), may_need_restoring, content)):
            return
        try:
            if message.is_text:
                message.content = await self.runtime.workers.run(restore_body, content, "", *self._keys_for(exchange))
            else:
                await self.runtime.workers.run(check_nothing_left, content, content)
        except UnrestorableError as error:
            raise _refused(error) from error

    async def _restore_head(self, exchange: Exchange) -> None:
        sent, run = exchange.flow.request, self.runtime.workers.run
        if may_need_restoring(sent.data.path):
            sent.path = await run(restore_target, sent.path, *self._keys_for(exchange))
            exchange.request = replace(exchange.request, target=sent.path)
        # A browser writes the Referer, and a site does not keep it.
        values = b"\t".join(value for name, value in sent.headers.fields if name.lower() != b"referer")
        if _headers_may_need_restoring(values):
            await run(check_nothing_left, values, values)

    async def _restore_body(self, exchange: Exchange) -> None:
        sent, asked = exchange.flow.request, exchange.request
        if (push := read_push(asked)) and not push.unreadable:
            # Its objects are named by their hashes, so nothing in them can be put back.
            await asyncio.to_thread(_check_push, asked, push, list({exchange.settings.seal_key, *self._keys}))
            return
        if not (body := await off_loop_if(weight(asked), _body_with_traces, asked)):
            return
        content_type = asked.headers.get("content-type", "")
        arguments = (body, content_type, *self._keys_for(exchange), set(self._originals))
        restored = await self.runtime.workers.run(restore_body, *arguments)
        if restored == body:
            return
        if checksums_in(sent.headers) or any(name in asked.headers for name in _FIXED_BODY_HEADERS):
            raise UnrestorableError("what plainview changed, under a checksum or an offset that restoring would break")
        if body != asked.body and "content-encoding" not in asked.headers:
            raise UnrestorableError("what plainview changed, in a compressed file")
        sent.content = restored
        headers = {name: value for name, value in asked.headers.items() if name in sent.headers}
        exchange.request = replace(asked, headers=headers, body=sent.raw_content or b"")

    def _keys_for(self, exchange: Exchange) -> tuple[bytes, list[bytes]]:
        return exchange.settings.seal_key, list(self._keys)


def _check_push(request: Request, push: Push, keys: list[bytes]) -> None:
    if push.pack_at is not None:
        check_pack(memoryview(_plain(request))[push.pack_at :], len(push.updates[0].new) // 2, keys)


def _body_with_traces(request: Request) -> bytes | None:
    return body if may_need_restoring(body := _plain(request)) else None


def _plain(request: Request) -> bytes:
    try:
        return plain_body(request)
    except UnreadableError:  # The leak check decides about such a body.
        return request.body


def _refused(error: UnrestorableError) -> RefusedError:
    return RefusedError(refusal("unrestorable", f"This request holds {error}. It was not sent.", _REMEDY))
