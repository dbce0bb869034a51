"""Under the open-web rule, keeps a request's ordinary headers from carrying anything that the agent chose."""

import time

from mitmproxy import http

from plainview.policy.leaks.narrowing import is_ordinary_header, narrowed_headers
from plainview.policy.leaks.open_web import is_restricted
from plainview.policy.leaks.standing import is_named
from plainview.policy.origins import origin_of
from plainview.proxy.exchange import Exchange
from plainview.proxy.stage import Stage


class Narrowing(Stage):
    async def request(self, exchange: Exchange) -> None:
        policy, asked, decision, sent = exchange.policy, exchange.request, exchange.decision, exchange.flow.request
        task, memory, now = exchange.task, exchange.memory, time.time()
        if policy.observe or not decision or decision.reach != "public":
            return
        if not is_restricted(policy, task, asked, decision, memory, now):
            # The address of a page on another origin may hold what the agent wrote there.
            page = origin_of(asked.headers.get("referer", ""))
            if page and page != asked.origin and not is_named(policy, task, asked.origin, now):
                sent.headers["referer"] = f"{page}/"
            return
        headers = {"host": asked.origin.authority} if "host" in sent.headers else {}
        headers |= narrowed_headers(policy, task, asked, memory)
        # Only a request that a person approved gets here with any of these.
        if asked.body:
            headers["content-length"] = str(len(asked.body))
        if "upgrade" in sent.headers:
            headers["connection"] = "Upgrade"
        others = [field for field in sent.headers.fields if not is_ordinary_header(field[0].decode("latin-1").lower())]
        # Built anew, since the order and the letter case of names could carry data too.
        sent.headers = http.Headers(others)
        for name, value in headers.items():
            sent.headers[name if sent.is_http2 else name.title()] = value
        if sent.authority:
            sent.authority = asked.origin.authority
