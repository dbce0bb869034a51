"""Finds the secrets and keys that a request carries, wherever and however it spells them."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from plainview.caching import cache_short
from plainview.content.values import UnreadableError
from plainview.policy.leaks.cookies import cookies_sent
from plainview.policy.leaks.memory import Memory
from plainview.policy.parse.body import plain_body
from plainview.policy.parse.git_push import without_pack
from plainview.policy.request import Request
from plainview.policy.urls.sites import site_of
from plainview.secrets.encodings import Occurrence, decoded_runs, readings
from plainview.secrets.key_formats import PRIVATE_KEY, KeyFormat, find_keys

type Place = Literal["host name", "URL", "cookies", "credentials", "headers", "body"]

_CREDENTIAL_HEADER = re.compile(
    r"authorization|(?:.*-)?(?:api-?key|api-secret|subscription-key|(?:x|api|auth|access|private|security|session|vault)"
    r"-?token|auth-key|access-key|functions-key)"
)
# The proxy takes these out of a request before it leaves.
OWN_HEADERS = ("proxy-authorization", "proxy-connection", "plainview-")

# A long body is searched piece by piece, so that a thread that does it lets others run.
_WINDOW = 1 << 17
_OVERLAP = 1 << 14
_MAX_REMEMBERED = 1024
_MAX_REMEMBERED_LENGTH = 2048
# No header can have this name.
_HOST = "\nhost"
# Enough for the shortest key.
_SHORTEST_BASE64, _SHORTEST_HEX = 26, 40
_FOLDED_AWS_KEY = re.compile(r"akia(?=[a-z]{0,15}\d)[a-z0-9]{16}")
_SHORT_WORD = re.compile(r"[A-Za-z]{1,11}|\d{1,11}")


@dataclass(frozen=True, slots=True, repr=False)
class Item:
    """The needle of a secret that the task knows, or else a whole key of a well-known `format`."""

    value: str
    place: Place
    format: KeyFormat | None = None


@dataclass(frozen=True, slots=True)
class Carried:
    items: tuple[Item, ...] = ()
    # The body's compression could not be undone, so there may be more.
    unreadable: bool = False


_NOTHING = Carried()


def search(request: Request, memory: Memory) -> Carried:
    """Takes time in proportion to the body, so the proxy calls it off its event loop for all but small ones."""
    items = [] if request.is_message else list(_search_head(request, memory))
    if not (items or request.body or "content-encoding" in request.headers):
        return _NOTHING
    bodies, unreadable = [without_pack(request)], False
    try:
        if (plain := plain_body(request)) != request.body:
            bodies.append(plain)
    except UnreadableError:
        unreadable = True
    for body in bodies:
        for start in range(0, len(body), _WINDOW):
            items += search_text(body[start : start + _WINDOW + _OVERLAP], "body", memory)
    return Carried(tuple(dict.fromkeys(items)), unreadable)


def search_host(host: str, memory: Memory) -> list[Item]:
    """A name has no letter case, and its labels are too short for most secrets."""
    joined = host.replace(".", "")
    spellings = "\0".join({host, joined, joined.replace("-", "")}).encode()
    return [*secrets_in(spellings, "host name", memory), *_keys_in_host(host)]


def search_text(text: bytes, place: Place, memory: Memory) -> list[Item]:
    return [*secrets_in(text, place, memory), *_keys_in(text, place)]


def secrets_in(text: bytes, place: Place, memory: Memory) -> Iterator[Item]:
    for found in memory.needles.find(text):
        if not _is_part_of_a_word(text, found):
            yield Item(memory.needle_spelled(found.value), place)


def _search_head(request: Request, memory: Memory) -> Iterator[Item]:
    host, searched = request.origin.host, memory.searched
    # A site may be sent whatever it has set.
    cookies = cookies_sent(request.headers.get("cookie", ""), site_of(host))
    lines = [
        (_HOST, host),
        (":method", request.method),
        *(("cookie", pair) for pair, _, fact in cookies if fact not in memory),
    ]
    lines += [line for line in request.headers.items() if line[0] != "cookie"]
    for line in lines:
        if (found := searched.get(line)) is None:
            found = _search_line(*line, memory)
            if len(searched) >= _MAX_REMEMBERED:
                searched.clear()
            if len(line[0]) + len(line[1]) <= _MAX_REMEMBERED_LENGTH:
                searched[line] = found
        if found:
            yield from found
    yield from search_text(request.target.encode(errors="replace"), "URL", memory)


def _search_line(name: str, value: str, memory: Memory) -> list[Item]:
    if name == _HOST:
        return search_host(value, memory)
    if name.startswith(OWN_HEADERS):
        return []
    place: Place = "cookies" if name == "cookie" else "credentials" if is_credential_header(name) else "headers"
    return search_text(f"{name}: {value}".encode(errors="replace"), place, memory)


@cache_short(512, 256)
def is_credential_header(name: str) -> bool:
    return _CREDENTIAL_HEADER.fullmatch(name) is not None and not name.startswith(OWN_HEADERS)


def _is_part_of_a_word(text: bytes, found: Occurrence) -> bool:
    """A password such as "summer" is not sent by a link to "midsummer"."""
    if not _SHORT_WORD.fullmatch(found.value) or found.end - found.start != len(found.value):
        return False
    before, after = text[max(found.start - 3, 0) : found.start], text[found.end : found.end + 1]
    return after.isalnum() or (before[-1:].isalnum() and not before.startswith(b"%"))


def _keys_in_host(host: str) -> list[Item]:
    labels = host.removesuffix(site_of(host)).split(".")
    tails = ["".join(labels[first:]) for first in range(len(labels))]
    shouted = [key.upper() for key in _FOLDED_AWS_KEY.findall(tails[0])]
    return list(_keys_in("\0".join([host, *tails, *shouted]).encode(), "host name"))


def _keys_in(text: bytes, place: Place) -> Iterator[Item]:
    private: list[Item] = []
    for reading, _ in readings(text):
        found = _plain_keys(reading, place)
        # A private key runs across escapes and lines, so only the last reading that has one has it whole.
        private = [item for item in found if item.format is PRIVATE_KEY] or private
        yield from (item for item in found if item.format is not PRIVATE_KEY)
        yield from _plain_keys(decoded_runs(reading, _SHORTEST_BASE64, _SHORTEST_HEX), place)
    yield from private


def _plain_keys(text: bytes, place: Place) -> list[Item]:
    return [Item(text[key.start : key.end].decode(), place, key.format) for key in find_keys(text)]
