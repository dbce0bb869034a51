"""Puts the guard into every page that Chromium will render."""

import re
import time
from collections import deque
from dataclasses import replace

import structlog

from plainview.content.decode.charset import DEFAULT_LEGACY
from plainview.content.decode.media import media_type
from plainview.content.decode.readers import is_chromium, unsupported_browser
from plainview.content.decode.routing import Route
from plainview.content.strip.guard import csp, prelude
from plainview.policy.decision import refusal
from plainview.policy.leaks.open_web import check_typing
from plainview.policy.origins import split_url
from plainview.proxy.exchange import Exchange, RefusedError
from plainview.proxy.runtime import Runtime
from plainview.proxy.stage import Stage

_REMEMBERED_TASKS = 1024
_ATTACHMENT = re.compile(r"attachment *(?:;|\Z)", re.IGNORECASE | re.ASCII)

log = structlog.get_logger()


class Guard(Stage):
    def __init__(self, runtime: Runtime) -> None:
        super().__init__(runtime)
        self._reported: deque[tuple[str, str, str]] = deque(maxlen=_REMEMBERED_TASKS)

    async def request_head(self, exchange: Exchange) -> None:
        headers = exchange.request.headers
        is_worker = "service-worker" in headers or headers.get("sec-fetch-dest") == "serviceworker"
        if is_worker and not exchange.content.service_workers:
            reason = "A service worker could serve pages that the proxy never sees."
            decision = refusal("service-worker", reason, "To allow it anyway:", "content.service_workers = true")
            raise RefusedError(replace(decision, quiet=True))

    async def response_head(self, exchange: Exchange) -> None:
        if exchange.route is not Route.CLEAN or exchange.parent:
            return
        request = exchange.request
        if request.destination == "document" and is_chromium(request.headers):
            self._admit(exchange)
        elif request.destination == "document" and (browser := unsupported_browser(request.headers)):
            self._report_unsupported(exchange, browser)
        elif exchange.reader == "script" and exchange.is_shown:
            self._seal_for_reader(exchange)

    def _report_unsupported(self, exchange: Exchange, browser: str) -> None:
        if (key := (exchange.task.id, exchange.task.run, browser)) in self._reported:
            return
        reason = (
            f"The guard does not support {browser}, which is treated as a client that runs no scripts. "
            "Text that a page hides at first stays withheld, and what its scripts write is not judged. Use Chromium."
        )
        self.runtime.audit.append("unsupported-browser", task=exchange.task.id, url=exchange.request.url, reason=reason)
        log.warning("unsupported browser", reason=reason)
        self._reported.append(key)

    def _admit(self, exchange: Exchange) -> None:
        settings, headers = exchange.settings, exchange.response.headers
        media = media_type(headers.get("content-type", ""))
        if media.is_xml and _ATTACHMENT.match(headers.get("content-disposition", "")):
            return  # It is saved, and must keep its bytes.
        if (media.is_html or media.is_xml) and (sandboxes := headers.get_all("content-security-policy")):
            headers.set_all("content-security-policy", [csp.without_script_sandbox(header) for header in sandboxes])
        is_plain = exchange.request.origin.scheme == "http"
        enforced = headers.get("content-security-policy", "")
        inline, types = is_plain and csp.upgrades_requests(enforced), csp.requires_types(enforced)
        task = exchange.task
        asks = task.gated and bool(check_typing(exchange.policy, task, exchange.request.url, time.time()))
        if asks and any("sync-xhr" in headers.get(name, "") for name in ("permissions-policy", "feature-policy")):
            headers.add("permissions-policy", "sync-xhr=*")  # The guard can't put off a key until it has an answer.
        element = prelude(
            settings.seal_key,
            withhold=settings.withhold,
            inline=inline,
            gated=task.gated,
            asks_to_hear=asks,
            enforces_types=types,
            has_policy=any(name in headers for name in csp.HEADERS),
        )
        # Chromium never guesses UTF-8 for a tab, and its forms and links go by what it chose. A frame may inherit it.
        is_tab = exchange.request.headers.get("sec-fetch-dest") == "document"
        exchange.settings = replace(settings, prelude=element, default_charset=DEFAULT_LEGACY if is_tab else None)
        for name in csp.HEADERS:
            if policies := headers.get_all(name):
                headers.set_all(
                    name, [csp.admit(policy, exchange.request.url, enforces_types=types) for policy in policies]
                )
        if not types:
            headers.add("content-security-policy-report-only", csp.ASK_DEFAULT_POLICY)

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
