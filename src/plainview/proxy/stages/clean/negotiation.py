"""Keeps client and origin from agreeing on anything that would carry content past the proxy unread."""

from mitmproxy.net.http import status_codes

from plainview.caching import cache_short
from plainview.content.decode.codings import READABLE_CODINGS
from plainview.policy.leaks.secret_search import OWN_HEADERS
from plainview.proxy.exchange import Exchange
from plainview.proxy.stage import Stage

_REQUEST_HEADERS = ("available-dictionary", "sec-websocket-extensions")
_VALIDATORS = ("if-none-match", "if-modified-since")
_RESPONSE_HEADERS = (b"alt-svc", b"use-as-dictionary", b"sec-websocket-extensions", b"plainview-")


class Negotiation(Stage):
    async def request(self, exchange: Exchange) -> None:
        asked, headers = exchange.request, exchange.flow.request.headers
        unwanted = [*_REQUEST_HEADERS, *(name for name in asked.headers if name.startswith(OWN_HEADERS))]
        exchange.flow.request.trailers = None  # No policy has read them.
        if asked.headers.get("upgrade", "").lower() != "websocket":
            unwanted += ["upgrade", "http2-settings"]
        if asked.method == "GET" and asked.destination != "resource":
            unwanted += _VALIDATORS  # A 304 would have the client use a copy that this task never had scanned.
        for name in unwanted:
            if name in asked.headers:
                headers.pop(name, None)
        if fewer := _without_unreadable(asked.headers.get("accept-encoding", "")):
            headers["accept-encoding"] = fewer
        if exchange.flow.request.is_http2 and (asked.body or "content-length" in headers):
            # HTTP/2 needs no length, but without the right one an HTTP/1 origin would take a body for a request.
            headers["content-length"] = str(len(asked.body))

    async def response_head(self, exchange: Exchange) -> None:
        response = exchange.response
        fields = response.headers.fields
        if unwanted := {name for name, _ in fields if name.lower().startswith(_RESPONSE_HEADERS)}:
            response.headers.fields = tuple(field for field in fields if field[0] not in unwanted)
        hides_origin = response.headers.get("referrer-policy", "").lower().endswith("no-referrer")
        if hides_origin and exchange.request.origin.scheme == "http":
            # With no Sec-Fetch headers either, the site's own pages would be taken for strangers. Others learn no more.
            response.headers["referrer-policy"] = "same-origin"
        if response.reason:  # Free text that some clients show the model.
            response.reason = status_codes.RESPONSES.get(response.status_code, "")

    async def delivery(self, exchange: Exchange) -> None:
        headers = exchange.response.headers
        # What is sent depends on who asks, so a copy cached for a script or an image must not be reused as a page.
        headers["vary"] = ", ".join([*headers.get_all("vary"), "Sec-Fetch-Dest", "Accept"])
        # Each reading has to reach the proxy, or a paused task could go on reading, and the next one unscanned.
        if exchange.risk or _is_read_in_a_browser(exchange):
            headers["cache-control"] = "no-store"


def _is_read_in_a_browser(exchange: Exchange) -> bool:
    """Scripts, styles and media may be kept, since only a page that has passed can use them."""
    request = exchange.request
    if request.label == "unlabelled" or request.destination == "resource":
        return False
    # Over plain HTTP, only its type tells a script from data.
    return request.destination == "document" or "javascript" not in exchange.response.headers.get("content-type", "")


@cache_short(32, 256)
def _without_unreadable(accept_encoding: str) -> str | None:
    """None if every coding can be read."""
    offered = [coding.strip() for coding in accept_encoding.split(",") if coding]
    readable = [coding for coding in offered if coding.partition(";")[0].lower() in READABLE_CODINGS]
    return None if readable == offered else ", ".join(readable) or "identity"
