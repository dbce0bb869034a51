"""Takes plainview's seals and annotations out of what a client sends to the origin that they came from."""

from dataclasses import replace

from mitmproxy.websocket import WebSocketMessage

from plainview.content.restore import may_need_restoring, restore_body, restore_target
from plainview.proxy.exchange import Exchange
from plainview.proxy.stage import Stage


class WriteBack(Stage):
    """Runs before the policy is asked, so that the policy judges what will really be sent."""

    async def request(self, exchange: Exchange) -> None:
        sent, asked, key = exchange.flow.request, exchange.request, exchange.settings.seal_key
        if may_need_restoring(sent.data.path):
            sent.path = await self.runtime.workers.run(restore_target, sent.path, key)
            exchange.request = asked = replace(asked, target=sent.path)
        if may_need_restoring(asked.body) and "content-encoding" not in asked.headers:
            body = await self.runtime.workers.run(restore_body, asked.body, asked.headers.get("content-type", ""), key)
            if body != asked.body:
                sent.content = body
                exchange.request = replace(asked, body=body)

    async def message(self, exchange: Exchange, message: WebSocketMessage) -> None:
        if message.from_client and message.is_text and may_need_restoring(message.content):
            key = exchange.settings.seal_key
            message.content = await self.runtime.workers.run(restore_body, message.content, "", key)
