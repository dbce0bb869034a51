"""Tells cookies that are credentials from those that only remember a choice or count a visitor."""

import fnmatch
import re
import tomllib
from dataclasses import dataclass
from functools import lru_cache
from importlib.resources import files
from urllib.parse import unquote

from plainview.caching import cache_short
from plainview.policy.leaks.memory import SecretKind, digest
from plainview.secrets.names import classes_of
from plainview.secrets.randomness import LOCATION, could_be_token, looks_random

_NAMES = tomllib.loads(files(__package__).joinpath("cookie_names.toml").read_text(encoding="utf-8"))


@dataclass(frozen=True, slots=True, repr=False)
class Cookie:
    """`value` has no quotes or percent-escapes, which clients add and take away."""

    name: str
    value: str

    @classmethod
    def parse(cls, pair: str) -> "Cookie":
        name, equals, value = pair.partition("=")
        if not equals:
            name, value = "", name
        return cls(name.strip(), unquote(value.strip().strip('"')))

    def was_set_by(self, site: str) -> bytes:
        """The fact that the task saw this cookie being set."""
        return digest("cookie", site, self.name, self.value)


@cache_short(256, 8192)
def cookies_sent(header: str, site: str) -> tuple[tuple[str, Cookie, bytes], ...]:
    """Each pair of a Cookie header as it stands, its cookie, and the fact that this site set it."""
    return tuple((pair, cookie, cookie.was_set_by(site)) for pair, cookie in split_cookies(header))


def split_cookies(header: str) -> list[tuple[str, Cookie]]:
    """Each pair of a Cookie header as it stands, and its cookie."""
    return [(pair, Cookie.parse(pair)) for pair in map(str.strip, header.split(";")) if pair]


def is_session_like(name: str, also_public: tuple[str, ...]) -> bool:
    return _roles(name, also_public) == {"session"}


@cache_short(2048, 4096, lambda cookie: len(cookie.name) + len(cookie.value))
def secrecy(
    cookie: Cookie, also_public: tuple[str, ...], *, http_only: bool = False, in_url: bool = False
) -> SecretKind | None:
    """`in_url` says that the value also stands in one of its site's URLs, as the id of a product or a cart does."""
    roles = _roles(cookie.name, also_public)
    if "public" in roles:
        return None
    if "session" in roles:
        if not could_be_token(cookie.value):
            return None
        return "cookie" if http_only or not (in_url or "preference" in roles) else "identifier"
    if in_url or LOCATION.match(cookie.value) or not looks_random(cookie.value):
        return None
    if "preference" in roles:
        return "identifier" if http_only else None
    return "cookie" if http_only else "identifier"


@cache_short(2048, 256)
def _roles(name: str, also_public: tuple[str, ...]) -> frozenset[str]:
    if _public_names(also_public).match(name):
        return frozenset({"public"})
    return frozenset(role for role in ("session", "preference") if f"{role}_cookie" in classes_of(name))


@lru_cache(maxsize=8)
def _public_names(also_public: tuple[str, ...]) -> re.Pattern[str]:
    return re.compile("|".join(map(fnmatch.translate, (*_NAMES["public"], *also_public))), re.IGNORECASE)
