"""Tells the guard when a picture from another origin, whose pixels no script may read, is all of one colour."""

import json

from cachetools import LRUCache

from plainview.content.decode.routing import Route
from plainview.content.strip.guard.rendered import Picture
from plainview.content.values import UnreadableError
from plainview.policy.origins import Origin, origin_of
from plainview.proxy.exchange import Exchange
from plainview.proxy.runtime import Runtime

# A picture of one colour compresses to less than this.
_MAX_BYTES = 64 << 10
_MAX_PICTURES = 256
_MAX_PIXELS = 9_000_000
# Of 255, for the noise of lossy formats.
_MAX_SPREAD = 8


def flat_color(body: bytes) -> tuple[int, ...] | None:
    """Red, green, blue and alpha."""
    from plainview.content.formats.image import picture

    try:
        with picture.opened(body) as image:
            if image.width * image.height > _MAX_PIXELS or getattr(image, "is_animated", False):
                return None
            levels = [band.histogram() for band in image.convert("RGBA").split()]
    except UnreadableError:
        return None
    used = [[level for level, count in enumerate(band) if count] for band in levels]
    is_flat = used[3] == [0] or all(band[-1] - band[0] <= _MAX_SPREAD for band in used)
    return tuple(band[0] for band in used) if is_flat else None


class FlatPictures:
    """Keeps small pictures as they pass. Few lie behind text, so they are decoded only when the guard asks."""

    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime
        self._bodies: LRUCache[tuple[str, Origin | None, str], bytearray] = LRUCache(_MAX_PICTURES)

    def keep(self, exchange: Exchange) -> None:
        """For each response: at its head, and again once a buffered body is whole."""
        request, response = exchange.request, exchange.response
        if request.destination != "resource" or not request.headers.get("accept", "").startswith("image/"):
            return
        page, length = origin_of(request.headers.get("referer", "")), response.headers.get("content-length", "")
        if page == request.origin or (length.isdecimal() and int(length) > _MAX_BYTES):
            return
        self._bodies[exchange.task.run, page, request.url] = body = bytearray(
            (response.raw_content or b"")[:_MAX_BYTES]
        )

        async def copy(chunk: bytes, *, last: bool) -> bytes:
            body.extend(chunk[: _MAX_BYTES - len(body)])
            return chunk

        if exchange.route is Route.PASS:
            exchange.filters.append(copy)

    async def answer(self, exchange: Exchange) -> bytes:
        """Raises ValueError for a bad report. A page learns nothing of a picture that names another as its referrer."""
        address = Picture.read(exchange.request.body, exchange.settings.seal_key).address.partition("#")[0]
        bodies = (self._bodies.get((exchange.task.run, page, address)) for page in (exchange.request.origin, None))
        body = next(filter(None, bodies), None)
        return json.dumps(await self._runtime.workers.run(flat_color, bytes(body)) if body else None).encode()
