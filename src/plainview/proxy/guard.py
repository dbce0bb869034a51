"""Puts the guard into every page that a browser will render."""

from dataclasses import replace

from plainview.content.charset import DEFAULT_LEGACY
from plainview.content.routing import Route
from plainview.guard import csp, prelude
from plainview.policy.decision import refusal
from plainview.policy.origins import split_url
from plainview.proxy.exchange import Exchange, RefusedError
from plainview.proxy.stage import Stage


class Guard(Stage):
    async def request_head(self, exchange: Exchange) -> None:
        headers = exchange.request.headers
        is_worker = "service-worker" in headers or headers.get("sec-fetch-dest") == "serviceworker"
        if is_worker and not exchange.policy.content.service_workers:
            reason = "A service worker could serve pages that the proxy never sees."
            decision = refusal("service-worker", reason, "To allow it anyway:", "content.service_workers = true")
            raise RefusedError(replace(decision, quiet=True))

    async def response_head(self, exchange: Exchange) -> None:
        if exchange.route is not Route.CLEAN or exchange.parent:
            return
        if exchange.request.destination == "document":
            self._admit(exchange)
        elif "html" in exchange.response.headers.get("content-type", "").lower():
            self._seal_for_reader(exchange)

    def _admit(self, exchange: Exchange) -> None:
        settings, headers = exchange.settings, exchange.response.headers
        is_plain = exchange.request.origin.scheme == "http"
        inline = is_plain and csp.upgrades_requests(headers.get("content-security-policy", ""))
        element = prelude(settings.seal_key, withhold=settings.withhold, inline=inline)
        # Chromium never guesses UTF-8 for a tab, and its forms and links go by what it chose. A frame may inherit it.
        is_tab = exchange.request.headers.get("sec-fetch-dest") == "document"
        exchange.settings = replace(settings, prelude=element, default_charset=DEFAULT_LEGACY if is_tab else None)
        for name in csp.HEADERS:
            if policies := headers.get_all(name):
                headers.set_all(name, [csp.admit(policy, exchange.request.url) for policy in policies])

    def _seal_for_reader(self, exchange: Exchange) -> None:
        """Markup that one origin lets another fetch ends up in that other's page, whose guard has to open it."""
        reader = exchange.request.headers.get("origin", "null")
        if reader == "null" or exchange.response.headers.get("access-control-allow-origin") not in ("*", reader):
            return
        try:
            origin, _ = split_url(reader)
        except ValueError:
            return
        exchange.settings = replace(exchange.settings, seal_key=self.runtime.seal_key(origin))
        exchange.response.headers.add("vary", "Origin")
