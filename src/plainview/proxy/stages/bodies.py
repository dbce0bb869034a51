"""Keeps a response's headers true while its body is changed."""

import asyncio

from mitmproxy import http

from plainview.content.decode.codings import Decompressor
from plainview.proxy.exchange import Exchange

# Each of these vouches for the origin's bytes.
_CHECKSUM_PREFIXES = (
    *("content-md5", "digest", "content-digest", "repr-digest", "unencoded-digest", "docker-content-digest"),
    *("x-checksum", "x-amz-checksum-", "x-goog-hash", "x-ms-blob-content-md5", "x-ms-content-crc64"),
)
_INLINE_BYTES = 1 << 13
# Where the flow of a range keeps the file that its whole is being written to.
SPOOL_KEY = "plainview-spool"


def is_fetched_whole(exchange: Exchange) -> bool:
    """Whether the proxy made this request in order to cut a range from its answer."""
    return exchange.parent is not None and SPOOL_KEY in exchange.parent.flow.metadata


def checksums_in(headers: http.Headers) -> list[str]:
    return [name for name in headers if name.lower().startswith(_CHECKSUM_PREFIXES)]


def drop_checksums(response: http.Response) -> None:
    for name in (*checksums_in(response.headers), "etag", "x-goog-stored-content-length"):
        response.headers.pop(name, None)


def replace_body(response: http.Response, body: bytes) -> None:
    """`body` has no content coding."""
    drop_checksums(response)
    response.headers.pop("content-encoding", None)
    set_length(response, len(body))
    response.raw_content = body


def set_length(response: http.Response, length: int) -> None:
    response.headers.pop("transfer-encoding", None)
    response.headers["content-length"] = str(length)


def unknown_length(exchange: Exchange) -> None:
    """For a stream that may be edited. In chunks, a client can still tell its end from a cut."""
    response = exchange.response
    drop_checksums(response)
    response.headers.pop("content-length", None)
    if exchange.flow.request.is_http11 and (response.is_http11 or response.is_http10):
        if response.is_http10:
            response.http_version, response.headers["connection"] = "HTTP/1.1", "close"
        response.headers["transfer-encoding"] = "chunked"


def undo_coding(exchange: Exchange) -> None:
    """Have every filter of a stream, and its client, get it with no content coding."""
    if not (coding := exchange.response.headers.pop("content-encoding", "")):
        return
    decompressor = Decompressor(coding)

    async def decompress(chunk: bytes, *, last: bool) -> bytes:
        is_quick = len(chunk) <= _INLINE_BYTES
        return decompressor.feed(chunk) if is_quick else await asyncio.to_thread(decompressor.feed, chunk)

    unknown_length(exchange)
    exchange.filters.insert(0, decompress)
