"""Asks the policy about each request and each WebSocket message that the client sends."""

from dataclasses import replace

from mitmproxy.websocket import WebSocketMessage

from plainview.policy import Decision, decide
from plainview.policy.decide import check_origin
from plainview.proxy.exchange import Exchange, RefusedError
from plainview.proxy.stage import Stage


class Egress(Stage):
    async def request_head(self, exchange: Exchange) -> None:
        exchange.decision = _enforced(check_origin(exchange.policy, exchange.request))

    async def request(self, exchange: Exchange) -> None:
        exchange.decision = _enforced(decide(exchange.policy, exchange.request))

    async def message(self, exchange: Exchange, message: WebSocketMessage) -> None:
        if message.from_client:
            _enforced(decide(self.runtime.policy, replace(exchange.request, body=message.content, is_message=True)))


def _enforced(decision: Decision) -> Decision:
    if not decision.allowed:
        raise RefusedError(decision)
    return decision
