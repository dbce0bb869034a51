"""A cookie, and the rules of RFC 6265bis for where it goes."""

import re
from collections.abc import Iterable
from email.utils import mktime_tz, parsedate_tz
from functools import cached_property
from typing import Literal
from urllib.parse import unquote

from pydantic import Field

from plainview.policy.leaks.cookies import is_session_like
from plainview.policy.origins import Origin, is_address
from plainview.policy.request import Request
from plainview.policy.task import Stored
from plainview.policy.urls.sites import site_of
from plainview.secrets.names import classes_of
from plainview.secrets.randomness import could_be_token, looks_random

MAX_COOKIE_CHARACTERS = 4096
# Control characters, and bytes that were not UTF-8.
CONTROL = re.compile(r"[\x00-\x1f\x7f\ud800-\udfff]")
_MAX_AGE_SECONDS = 400 * 86400
# Longer than a UUID, which may be the id of an account or a cart and stand in links.
_MIN_UNNAMED_SECRET = 40
_MIN_SECRET = 12

type SameSite = Literal["strict", "lax", "none"]
SAME_SITES: dict[str, SameSite] = {"strict": "strict", "lax": "lax", "none": "none"}


class Cookie(Stored):
    name: str
    value: str = Field(repr=False)
    # With a leading dot it covers subdomains too.
    domain: str
    path: str = "/"
    expires: float | None = None
    secure: bool = False
    http_only: bool = False
    same_site: SameSite = "lax"

    @property
    def key(self) -> tuple[str, str, str]:
        return self.name, self.domain, self.path

    @property
    def site(self) -> str:
        return site_of(self.domain.lstrip("."))

    @property
    def is_private(self) -> bool:
        """No script of the page needs it, so the agent's browser never gets it."""
        return self.http_only or (self._is_session and not self._is_repeated)

    @property
    def _is_session(self) -> bool:
        return is_session_like(self.name, ()) and could_be_token(self.value)

    @property
    def _is_repeated(self) -> bool:
        return "repeated_cookie" in classes_of(self.name)

    @cached_property
    def is_secret(self) -> bool:
        """It signs somebody in, so an echo of it must go. An echo of a language or a user's name must stay."""
        if not self.is_private or self._is_repeated or len(self.value) < _MIN_SECRET:
            return False
        if is_session_like(self.name, ()):
            return could_be_token(self.value) and "@" not in unquote(self.value)
        return len(self.value) >= _MIN_UNNAMED_SECRET and looks_random(self.value)

    def is_live(self, now: float) -> bool:
        return self.expires is None or self.expires > now

    def belongs_at(self, origin: Origin) -> bool:
        return _domain_matches(origin.host, self.domain) and (not self.secure or _is_secure(origin))

    def goes_with(self, request: Request, *, cross_site: bool) -> bool:
        if not self.belongs_at(request.origin) or not _path_matches(request.path, self.path):
            return False
        if not cross_site or self.same_site == "none":
            return True
        is_top_level = request.destination == request.headers.get("sec-fetch-dest", "document") == "document"
        return self.same_site == "lax" and is_top_level and request.method == "GET"

    def as_set_cookie(self) -> str:
        """For a browser, which is to keep it no longer than it runs."""
        attributes = [f"Path={self.path}", f"SameSite={self.same_site.title()}", *["Secure"] * self.secure]
        attributes += [f"Domain={self.domain[1:]}"] * self.domain.startswith(".")
        return "; ".join([f"{self.name}={self.value}", *attributes])


def parse_set_cookie(header: str, request: Request, now: float, jar: Iterable[Cookie] = ()) -> Cookie | None:
    """None if a browser that holds the cookies in `jar` would ignore it."""
    pairs = [[side.strip() for side in part.partition("=")[::2]] for part in header.split(";")]
    (name, value), attributes = pairs[0], {key.lower(): text for key, text in pairs[1:]}
    host, domain = request.origin.host, attributes.get("domain", "").lstrip(".").lower()
    if domain and not (_domain_matches(host, f".{domain}") and site_of(domain) == site_of(host)):
        return None
    if not name or CONTROL.search(header.replace("\t", " ")) or len(name) + len(value) > MAX_COOKIE_CHARACTERS:
        return None
    path = attributes.get("path", "")
    cookie = Cookie(
        name=name,
        value=value,
        domain=f".{domain}" if domain and not is_address(host) and "." in domain else host,
        path=path if path.startswith("/") else request.path.rpartition("/")[0] or "/",
        expires=_expiry(attributes, now),
        secure="secure" in attributes,
        http_only="httponly" in attributes,
        same_site=SAME_SITES.get(attributes.get("samesite", "").lower(), "lax"),
    )
    is_for_host = not domain and path == "/"
    return cookie if _keeps_its_promises(cookie, is_for_host) and _may_set(request.origin, cookie, jar) else None


def _keeps_its_promises(cookie: Cookie, is_for_host: bool) -> bool:
    """A server trusts a prefix to say how the cookie was set."""
    name = cookie.name.lower()
    if name.startswith("__host-") and not is_for_host:
        return False
    return cookie.secure or not (name.startswith(("__host-", "__secure-")) or cookie.same_site == "none")


def _may_set(origin: Origin, cookie: Cookie, jar: Iterable[Cookie]) -> bool:
    """Anyone on the network can answer for plain HTTP, so it can't set a secure cookie, or replace or shadow one."""
    if _is_secure(origin):
        return True
    return not cookie.secure and not any(
        old.secure and old.name == cookie.name and _overlap(old, cookie) and _path_matches(cookie.path, old.path)
        for old in jar
    )


def _overlap(one: Cookie, other: Cookie) -> bool:
    first, second = one.domain.lstrip("."), other.domain.lstrip(".")
    return _domain_matches(first, f".{second}") or _domain_matches(second, f".{first}")


def _path_matches(path: str, cookie_path: str) -> bool:
    return path == cookie_path or path.startswith(cookie_path.removesuffix("/") + "/")


def _expiry(attributes: dict[str, str], now: float) -> float | None:
    if re.fullmatch(r"-?[0-9]{1,18}", age := attributes.get("max-age", "")):
        return now + min(int(age), _MAX_AGE_SECONDS)
    date = parsedate_tz(attributes.get("expires", ""))
    try:
        return mktime_tz(date) if date else None
    except (ValueError, OverflowError):
        return None


def _domain_matches(host: str, domain: str) -> bool:
    return host == domain.lstrip(".") or (domain.startswith(".") and host.endswith(domain) and not is_address(host))


def _is_secure(origin: Origin) -> bool:
    """Browsers count this machine as secure."""
    is_loopback = is_address(origin.host) and (origin.host == "::1" or origin.host.startswith("127."))
    return origin.scheme == "https" or is_loopback or origin.host.rpartition(".")[2] == "localhost"
