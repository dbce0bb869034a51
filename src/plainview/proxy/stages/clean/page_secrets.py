"""Has cleaning seal passwords and keys, except in data that a page's own scripts asked for and may need."""

from dataclasses import replace

from plainview.content.decode.routing import Route
from plainview.proxy.exchange import Exchange
from plainview.proxy.stage import Stage


class PageSecrets(Stage):
    async def response_head(self, exchange: Exchange) -> None:
        if exchange.route is not Route.PASS and not exchange.policy.sensitive_data_access:
            is_read = exchange.request.method == "GET" and exchange.request.label != "subresource"
            exchange.settings = replace(exchange.settings, seal_secrets="all" if is_read else "pages")
