"""Adds the owner's credentials and a task's session to requests, and keeps that session up to date.

Only what is sent changes. The policy, the log and a person who approves all see the request as the agent made it.
"""

import time

from mitmproxy import http

from plainview.broker.cookies import Cookie, parse_set_cookie
from plainview.broker.keyring import Key
from plainview.broker.session import Session, change_session
from plainview.policy.actions.login_form import swap_placeholders
from plainview.policy.actions.table import parties, trust_in
from plainview.policy.config.trust import Level
from plainview.policy.leaks.cookies import split_cookies
from plainview.policy.leaks.memory import Lesson, Secret
from plainview.policy.origins import Origin
from plainview.policy.urls.sites import site_of
from plainview.proxy.exchange import Exchange
from plainview.proxy.stage import Stage
from plainview.proxy.stages.block.learning import teach


class BrokeredSecrets(Stage):
    """Makes each secret its site's before anything is searched for leaks, whether or not it has been used."""

    async def request_head(self, exchange: Exchange) -> None:
        self.runtime.keyring.refresh()
        if self.runtime.keys or exchange.task.session:
            secrets = [Secret(key.value, key.site) for key in self.runtime.keys]
            cookies = self.runtime.session_of(exchange.task).cookies
            # These are added to a request only after it is judged, which has to be as one that is signed in.
            sites = {key.site for key in self.runtime.keys if not key.credential.placeholder}
            sites |= {cookie.site for cookie in cookies}
            secrets += [Secret(cookie.value, cookie.site) for cookie in cookies if cookie.is_secret]
            await teach(self.runtime, exchange, Lesson(tuple(secrets), signed_in=tuple(sites)))


class Broker(Stage):
    async def request(self, exchange: Exchange) -> None:
        if not self.runtime.keys and not exchange.task.session:
            return
        session, sent = self.runtime.session_of(exchange.task), exchange.flow.request
        keys, cookies = self._keys_for(exchange), _cookies_for(exchange, session)
        fixed = [(name, session.renewed.get(key.id, key.value)) for key in keys if (name := key.credential.cookie)]
        swaps = [(key.credential, key.value) for key in keys if key.credential.placeholder]
        body = swap_placeholders(exchange.request, swaps) if swaps else exchange.request.body
        if not (any(key.header for key in keys) or fixed or cookies or body != exchange.request.body):
            return
        why = "it was given a session" if cookies else "it used a brokered credential"
        await teach(self.runtime, exchange, Lesson(private=f"{why} for {exchange.request.origin}"))
        add_headers(sent, keys)
        if fixed or cookies:
            _add_cookies(sent, fixed, cookies)
        if body != exchange.request.body:
            sent.content = body

    async def response_head(self, exchange: Exchange) -> None:
        headers = exchange.response.headers
        if "set-cookie" not in headers or not (self.runtime.keys or exchange.task.session):
            return
        session, now = self.runtime.session_of(exchange.task), time.time()
        named = {key.credential.cookie: key for key in self._keys_for(exchange) if key.credential.cookie}
        known = {cookie.key: cookie for cookie in session.cookies}
        is_brokered = bool(named) or site_of(exchange.request.origin.host) in session.sites
        passed, kept, renewed = [], [], {}
        for header in headers.get_all("set-cookie"):
            cookie = parse_set_cookie(
                header, exchange.request, now, (old for old in known.values() if old.is_live(now))
            )
            if cookie and (key := named.get(cookie.name)):
                renewed[key.id] = cookie.value if cookie.is_live(now) and cookie.value else key.value
            elif cookie and cookie.site in session.sites and (cookie.is_private or cookie.key in known):
                was_private = cookie.key in known and known[cookie.key].is_private
                kept.append(cookie.but(http_only=True) if was_private else cookie)
                # The browser may have a copy from before the sign-in, so it hears of a deletion.
                passed += [header] if not kept[-1].is_private or not (cookie.value or cookie.is_live(now)) else []
            elif cookie or not is_brokered:  # One that a browser would ignore may still hold the session.
                passed.append(header)
        headers.set_all("set-cookie", passed)
        await self._remember(exchange, session, kept, renewed)

    async def delivery(self, exchange: Exchange) -> None:
        """A page's scripts get the cookies that they could read in the person's browser."""
        request, headers = exchange.request, exchange.response.headers
        if not exchange.task.session or request.destination != "document":
            return
        has = {cookie.name for _, cookie in split_cookies(request.headers.get("cookie", ""))}
        has |= {header.partition("=")[0].strip() for header in headers.get_all("set-cookie")}
        for cookie in self.runtime.session_of(exchange.task).cookies:
            is_needed = not cookie.is_private and cookie.name not in has and cookie.belongs_at(request.origin)
            if is_needed and cookie.is_live(time.time()):
                headers.add("set-cookie", cookie.as_set_cookie())

    def _keys_for(self, exchange: Exchange) -> list[Key]:
        keys = [key for key in self.runtime.keys if key.credential.covers(exchange.task.id, exchange.request)]
        return keys if keys and _may_use_credentials(exchange) else []

    async def _remember(
        self, exchange: Exchange, session: Session, kept: list[Cookie], renewed: dict[str, str]
    ) -> None:
        def update(current: Session) -> Session:
            return current.with_cookies(kept).but(renewed=current.renewed | renewed)

        if (kept or renewed) and update(session) != session:
            changed = await self.runtime.call(change_session, self.runtime.tasks, exchange.task, update)
            if changed.run == exchange.task.run:
                exchange.task = exchange.task.but(session=changed.session)


def add_headers(sent: http.Request, keys: list[Key]) -> None:
    for name, value in filter(None, (key.header for key in keys)):
        sent.headers[name.lower() if sent.is_http2 else name] = value


def _pages_behind(exchange: Exchange) -> list[Origin | None]:
    """The pages that caused the request. None is one that does not say where it is from."""
    request = exchange.request
    hidden: list[Origin | None] = [None] if request.headers.get("sec-fetch-site") == "cross-site" else []
    return [*parties(request)[1:], *hidden, *([exchange.parent.request.origin] if exchange.parent else [])]


def _may_use_credentials(exchange: Exchange) -> bool:
    """An API that takes a key often lets any page read its answers, so a sister origin has to be a trusted one."""
    origin, now = exchange.request.origin, time.time()

    def is_trusted_sister(page: Origin) -> bool:
        is_sister = site_of(page.host) == site_of(origin.host)
        return is_sister and trust_in(exchange.policy, exchange.task, page, now) >= Level.MEDIUM

    return all(page and (page == origin or is_trusted_sister(page)) for page in _pages_behind(exchange))


def _cookies_for(exchange: Exchange, session: Session) -> list[Cookie]:
    request, now = exchange.request, time.time()
    site = site_of(request.origin.host)
    if site not in session.sites:
        return []
    is_sister = request.headers.get("sec-fetch-site") == "same-site"
    cross_site = not is_sister and any(not page or site_of(page.host) != site for page in _pages_behind(exchange))
    going = [c for c in session.cookies if c.is_live(now) and c.goes_with(request, cross_site=cross_site)]
    return sorted(going, key=lambda cookie: -len(cookie.path))


def _add_cookies(sent: http.Request, fixed: list[tuple[str, str]], cookies: list[Cookie]) -> None:
    """The client's own copy of a cookie counts only if scripts may have changed it."""
    own = split_cookies("; ".join(sent.headers.get_all("cookie")))
    overridden = {cookie.name for _, cookie in own} | {name for name, _ in fixed}
    added = [*fixed, *((c.name, c.value) for c in cookies if c.is_private or c.name not in overridden)]
    replaced = {name for name, _ in added}
    pairs = [
        *(f"{name}={value}" for name, value in added),
        *(pair for pair, cookie in own if cookie.name not in replaced),
    ]
    sent.headers["cookie" if sent.is_http2 else "Cookie"] = "; ".join(pairs)
