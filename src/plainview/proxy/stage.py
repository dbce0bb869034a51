"""What a stage of the pipeline can do."""

from mitmproxy.websocket import WebSocketMessage

from plainview.proxy.exchange import Exchange
from plainview.proxy.runtime import Runtime


class Stage:
    """One concern of the proxy. Override the steps that you need, listed here in the order in which they run.

    To refuse, raise RefusedError. Any other exception refuses too. To reply in the origin's place, call
    `exchange.answer`. After any of these, no later step or stage sees the exchange.
    """

    # Calls to the agent's own model pass unchanged, so few stages see them.
    sees_model_calls = False
    # It checks and pins addresses, so it sees every request, even the proxy's own for a certificate.
    dials = False

    def __init__(self, runtime: Runtime) -> None:
        self.runtime = runtime

    async def request_head(self, exchange: Exchange) -> None:
        """The request's body has not been read yet."""

    async def request(self, exchange: Exchange) -> None:
        """The request is whole, and nothing has been sent."""

    async def issuer_missing(self, exchange: Exchange) -> None:
        """The origin's certificate leads to no known root. The origin is dialled once more after this step."""

    async def response_head(self, exchange: Exchange) -> None:
        """`exchange.route` says whether the body will be buffered or streamed. The client has nothing yet."""

    async def response(self, exchange: Exchange) -> None:
        """A buffered body is whole. Streamed ones skip this step, and go through `exchange.filters`."""

    async def delivery(self, exchange: Exchange) -> None:
        """The last step before the client gets the response, or the head of a streamed one."""

    async def trailers(self, exchange: Exchange) -> None:
        """`exchange.response.trailers` have arrived: after `delivery` in a stream, and else before `response`."""

    async def message(self, exchange: Exchange, message: WebSocketMessage) -> None:
        """A WebSocket message, in either direction. A refusal drops that message alone."""
