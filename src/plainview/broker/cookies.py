"""A cookie, and the rules of RFC 6265 for where it goes."""

import re
from email.utils import mktime_tz, parsedate_tz
from functools import cached_property
from typing import Literal
from urllib.parse import unquote

from pydantic import Field

from plainview.policy.cookies import could_be_token, is_session_like, looks_random
from plainview.policy.origins import Origin, is_address
from plainview.policy.request import Request
from plainview.policy.sites import site_of
from plainview.policy.task import Stored

MAX_COOKIE_CHARACTERS = 4096
# Control characters, and bytes that were not UTF-8.
CONTROL = re.compile(r"[\x00-\x1f\x7f\ud800-\udfff]")
_MAX_AGE_SECONDS = 400 * 86400
_SESSION_NAME = re.compile(r"sess|(?<![a-z])sid$", re.IGNORECASE)
# Pages repeat these on purpose, in forms and links.
_REPEATED_NAME = re.compile(r"[cx]srf|forgery|verification|state|nonce|url|redirect|return|next", re.IGNORECASE)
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
        return self.http_only or bool(_SESSION_NAME.search(self.name) and not _REPEATED_NAME.search(self.name))

    @cached_property
    def is_secret(self) -> bool:
        """It signs somebody in, so an echo of it must go. An echo of a language or a user's name must stay."""
        if not self.is_private or _REPEATED_NAME.search(self.name) or len(self.value) < _MIN_SECRET:
            return False
        if is_session_like(self.name, ()):
            return could_be_token(self.value) and "@" not in unquote(self.value)
        return len(self.value) >= _MIN_UNNAMED_SECRET and looks_random(self.value)

    def is_live(self, now: float) -> bool:
        return self.expires is None or self.expires > now

    def belongs_at(self, origin: Origin) -> bool:
        return _domain_matches(origin.host, self.domain) and (not self.secure or _is_secure(origin))

    def goes_with(self, request: Request, *, cross_site: bool) -> bool:
        path, folder = request.path, self.path.removesuffix("/") + "/"
        if not self.belongs_at(request.origin) or not (path == self.path or path.startswith(folder)):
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


def split_cookies(header: str) -> list[tuple[str, str]]:
    """The name of each cookie in a Cookie header, with the cookie as it was written."""
    return [(pair.partition("=")[0].strip(), pair.strip()) for pair in header.split(";") if pair.strip()]


def parse_set_cookie(header: str, request: Request, now: float) -> Cookie | None:
    """None if a browser would ignore it."""
    pairs = [[side.strip() for side in part.partition("=")[::2]] for part in header.split(";")]
    (name, value), attributes = pairs[0], {key.lower(): text for key, text in pairs[1:]}
    host, domain = request.origin.host, attributes.get("domain", "").lstrip(".").lower()
    if domain and not (_domain_matches(host, f".{domain}") and site_of(domain) == site_of(host)):
        return None
    if not name or CONTROL.search(header.replace("\t", " ")) or len(name) + len(value) > MAX_COOKIE_CHARACTERS:
        return None
    path = attributes.get("path", "")
    return Cookie(
        name=name,
        value=value,
        domain=f".{domain}" if domain and not is_address(host) and "." in domain else host,
        path=path if path.startswith("/") else request.path.rpartition("/")[0] or "/",
        expires=_expiry(attributes, now),
        secure="secure" in attributes,
        http_only="httponly" in attributes,
        same_site=SAME_SITES.get(attributes.get("samesite", "").lower(), "lax"),
    )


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
