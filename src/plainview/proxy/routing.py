"""Chooses, from its first bytes, whether a response is passed on, streamed or cleaned whole."""

from dataclasses import replace

from plainview.content.decode.flow import route_response
from plainview.content.decode.media import media_type
from plainview.content.decode.readers import is_framed, reader_of
from plainview.content.decode.routing import Route
from plainview.content.values import Document
from plainview.proxy.exchange import Exchange


def route_of(exchange: Exchange, first_bytes: bytes, complete: bool, *, waited: bool = False) -> Route:
    """It also tells the exchange its reader."""
    request, headers = exchange.request, exchange.response.headers
    content_type, coding = headers.get("content-type", ""), headers.get("content-encoding", "")
    exchange.reader = reader_of(request.method, request.origin.scheme, request.headers)
    if request.destination == "data" and is_framed(media_type(content_type), coding, first_bytes):
        exchange.reader = "program" if exchange.reader == "client" else exchange.reader
    if (complete and not first_bytes) or exchange.bare or (exchange.parent and request.destination == "resource"):
        return Route.CLEAN  # Nothing to stream, or a certificate or style sheet that the proxy itself is waiting for.
    if exchange.model:
        return Route.PASS
    start = Document(first_bytes, content_type, coding, request.url, request.destination, reader=exchange.reader)
    length = int(declared) if (declared := headers.get("content-length", "")).isdecimal() else None
    settings = replace(exchange.settings, images=True) if exchange.content.images else exchange.settings
    return route_response(start, settings, length, complete=complete, waited=waited)
