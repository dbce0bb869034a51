"""Has pictures read in a worker of their own, so that OCR never holds up a page."""

import asyncio
import hashlib
from dataclasses import replace
from functools import partial

from cachetools import LRUCache

from plainview.content import clean
from plainview.content.decode.codings import decompress
from plainview.content.formats.image.installation import require_engine
from plainview.content.values import Cleaned, Document, Settings, UnreadableError
from plainview.errors import PlainviewError
from plainview.proxy.exchange import Exchange
from plainview.proxy.runtime import Runtime

MAX_CACHED = 2048


def is_icon(document: Document) -> bool:
    from plainview.content.formats.image import picture

    with picture.opened(decompress(document.body, document.content_encoding)) as image:
        return picture.is_icon(image)


def judge(document: Document, settings: Settings) -> Cleaned:
    """As a picture alone, whatever its label. The result has no body unless that was replaced."""
    try:
        cleaned = clean(replace(document, content_type="", destination="resource"), settings, {})
    except PlainviewError as error:
        raise UnreadableError("unreadable", str(error)) from error
    return cleaned if cleaned.risk else replace(cleaned, body=b"")


class ImageScanner:
    def __init__(self, runtime: Runtime) -> None:
        """Raises PlainviewError."""
        if runtime.policy.content.may_read_images:
            require_engine()
        self._runtime = runtime
        self._turn = asyncio.Lock()
        self._verdicts: LRUCache[object, asyncio.Task[Cleaned]] = LRUCache(MAX_CACHED)

    async def clean(self, exchange: Exchange, document: Document) -> Cleaned:
        """A picture that is not flagged comes back as it was sent, with its content coding."""
        settings = Settings(images=True, detector=exchange.settings.detector)
        digest = await asyncio.to_thread(hashlib.sha256, document.body)
        key = (digest.digest(), document.content_encoding, settings.detector)
        if key not in self._verdicts:
            self._verdicts[key] = asyncio.create_task(self._judge(document, settings, exchange.content.timeout))
            self._verdicts[key].add_done_callback(partial(self._forget_failure, key))
        # Other requests may be waiting for the same picture.
        cleaned = await asyncio.shield(self._verdicts[key])
        return cleaned if cleaned.risk else replace(cleaned, body=document.body, content_type=document.content_type)

    async def _judge(self, document: Document, settings: Settings, seconds: float) -> Cleaned:
        async with asyncio.timeout(seconds):
            if await self._runtime.workers.run(is_icon, document):
                return await self._runtime.workers.run(judge, document, settings)
        # The time spent waiting for other pictures does not count.
        async with self._turn, asyncio.timeout(seconds):
            return await self._runtime.image_workers.run(judge, document, settings)

    def _forget_failure(self, key: object, task: asyncio.Task[Cleaned]) -> None:
        if task.cancelled() or task.exception():
            self._verdicts.pop(key, None)
