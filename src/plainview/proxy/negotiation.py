"""Keeps client and origin from agreeing on anything that would carry content past the proxy unread."""

from mitmproxy.net.http import status_codes

from plainview.policy.carried import OWN_HEADERS
from plainview.proxy.exchange import Exchange
from plainview.proxy.stage import Stage

_READABLE_CODINGS = ("gzip", "deflate", "br", "zstd", "identity")
_REQUEST_HEADERS = ("available-dictionary", "sec-websocket-extensions")
_VALIDATORS = ("if-none-match", "if-modified-since")
_RESPONSE_HEADERS = frozenset({b"alt-svc", b"use-as-dictionary", b"sec-websocket-extensions"})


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
        offered = [coding.strip() for coding in asked.headers.get("accept-encoding", "").split(",") if coding]
        readable = [coding for coding in offered if coding.partition(";")[0].lower() in _READABLE_CODINGS]
        if readable != offered:
            headers["accept-encoding"] = ", ".join(readable) or "identity"

    async def response_head(self, exchange: Exchange) -> None:
        response = exchange.response
        response.headers.fields = tuple(
            (name, value)
            for name, value in response.headers.fields
            if name.lower() not in _RESPONSE_HEADERS and not name.lower().startswith(b"plainview-")
        )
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
        if exchange.risk:
            headers["cache-control"] = "no-store"  # Each reading of it has to reach the log.
