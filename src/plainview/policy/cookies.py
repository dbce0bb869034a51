"""Tells cookies that are credentials from those that only remember a choice or count a visitor."""

import fnmatch
import re
import tomllib
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from importlib.resources import files
from urllib.parse import unquote

from plainview.caching import cache_short
from plainview.policy.memory import SecretKind, digest

_NAMES = tomllib.loads(files(__package__).joinpath("cookie_names.toml").read_text(encoding="utf-8"))
_SESSION, _PREFERENCE = (re.compile(_NAMES[kind].replace("\n", "")) for kind in ("session", "preference"))
_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")

_MIN_RANDOM_CHARACTERS = 12
_PART = re.compile(r"[A-Za-z0-9]+")
_WORDY = re.compile(r"[a-z]{0,15}(?:[A-Z][a-z]{2,15})*[A-Z]?\d{0,4}|[A-Z]{1,10}\d{0,4}|\d{1,13}")
_UUID = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}", re.IGNORECASE)
# A word, a count, a time or a place to go back to, which session-like names hold too.
_PLAIN = re.compile(r"[A-Za-z_ -]{0,15}|[\d.]{0,9}|[12]\d{9}(?:\d{3})?(?:\.\d+)?|\d{4}-\d\d-\d\d[\dTZ:.+ -]*|.{0,7}")
# As the name of a host, a mail address or a version is.
_PUNCTUATED = re.compile(r"[.@:/]")
_LOCATION = re.compile(r"https?://|/(?:[a-z0-9_-]+(?:[/?.]|$)|$)")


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
    return tuple((pair, cookie := Cookie.parse(pair), cookie.was_set_by(site)) for pair in _pairs(header))


def _pairs(header: str) -> Iterator[str]:
    return filter(None, map(str.strip, header.split(";")))


def looks_random(value: str) -> bool:
    """Whether enough of a value is neither word nor number for it to be hard to guess."""
    odd = sum(len(part) for part in _PART.findall(value) if not _WORDY.fullmatch(part))
    return odd >= _MIN_RANDOM_CHARACTERS or _UUID.search(value) is not None


def could_be_token(value: str) -> bool:
    """The lower bar for a value whose name already says that it is a credential."""
    if _PUNCTUATED.search(value) and not looks_random(value):
        return False
    return not _PLAIN.fullmatch(value) and not _LOCATION.match(value)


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
    if in_url or _LOCATION.match(cookie.value) or not looks_random(cookie.value):
        return None
    if "preference" in roles:
        return "identifier" if http_only else None
    return "cookie" if http_only else "identifier"


@cache_short(2048, 256)
def _roles(name: str, also_public: tuple[str, ...]) -> frozenset[str]:
    if _public_names(also_public).match(name):
        return frozenset({"public"})
    words = " ".join(_WORD.findall(name)).lower()
    return frozenset(role for role, cue in (("session", _SESSION), ("preference", _PREFERENCE)) if cue.search(words))


@lru_cache(maxsize=8)
def _public_names(also_public: tuple[str, ...]) -> re.Pattern[str]:
    return re.compile("|".join(map(fnmatch.translate, (*_NAMES["public"], *also_public))), re.IGNORECASE)
