"""Takes echoes of secrets out of what the agent is about to receive."""

import hashlib
import re
import string
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import lru_cache

from plainview.content.decode.codings import decompress
from plainview.secrets.encodings import MIN_VALUE_BYTES, KnownValues, readings

# A digit of hex and of base64, so that the rest of an encoded text still decodes.
_FILLER = b"A"
# No spelling that is recognised takes more bytes than this for one of the secret.
_WIDEST_SPELLING = 12
_NOT_ASCII = re.compile(r"[^ -~]")
# What escapes, hex, base64 and other charsets are written in.
_ENCODING_BYTES = (string.ascii_letters + string.digits + "%\\&#;+/_-=\0\r\n").encode() + bytes(range(0x80, 0x100))


@dataclass(frozen=True, slots=True)
class Watched:
    value: str = field(repr=False)
    # What the agent sees instead, if not the stand-in.
    placeholder: str = ""


def stand_in_for(site: str) -> bytes:
    """Each site has its own, so that one on its way back to be saved can be told from one that is only quoted."""
    return f"plainview-secret-{hashlib.sha256(site.encode()).hexdigest()[:6]}".encode()


class Scrubber:
    def __init__(self, secrets: frozenset[Watched]) -> None:
        self.secrets = secrets
        # How far from one byte of an echo its other bytes can be.
        self.reach = _WIDEST_SPELLING * max((len(secret.value.encode()) for secret in secrets), default=0)
        self._placeholders = {secret.value: secret.placeholder.encode() for secret in secrets if secret.placeholder}
        self._known = KnownValues()
        for secret in secrets:
            # The ASCII part of a secret reads the same in every legacy charset, and with NULs in UTF-16.
            ascii_part = max(_NOT_ASCII.split(secret.value), key=len)
            self._known.add(secret.value)
            if len(ascii_part) >= MIN_VALUE_BYTES:
                self._known.add(ascii_part)
                self._known.add("\0".join(ascii_part))

    def scrub(self, data: bytes, stand_in: bytes | None) -> bytes:
        """With no `stand_in` every other byte stays at its offset, as binary formats and ranges need."""
        parts, done = [], 0
        for start, end, value in self._echoes(data):
            mask = _FILLER * (end - start)
            if stand_in and "\0" not in value and _spells(data[start:end], value):
                mask = self._placeholders.get(value, stand_in)
            parts += [data[done:start], mask]
            done = end
        return b"".join([*parts, data[done:]]) if parts else data

    def _echoes(self, data: bytes) -> Iterator[tuple[int, int, str]]:
        """In order, and without overlaps."""
        done = 0
        for echo in sorted(self._known.find(data), key=lambda echo: (echo.start, -echo.end, echo.value)):
            if echo.end > done:
                yield max(echo.start, done), echo.end, echo.value
                done = echo.end


class StreamScrubber:
    """Holds back the end of each chunk, where an echo may have begun.

    A stream with a `stand_in` is text, and each line leaves as soon as it is whole. Any other keeps its length.
    """

    def __init__(self, scrubber: Scrubber, stand_in: bytes | None) -> None:
        self._scrubber = scrubber
        self._stand_in = stand_in
        self._held = b""
        spelling = _ENCODING_BYTES + "".join(secret.value for secret in scrubber.secrets).replace("+", " ").encode()
        self._spelling = spelling.replace(b"\n", b"") if stand_in else spelling

    def feed(self, chunk: bytes, last: bool) -> bytes:
        data = self._scrubber.scrub(self._held + chunk, self._stand_in)
        tail = b"" if last else data[-self._scrubber.reach :]
        cut = len(data) - len(tail) + len(tail.rstrip(self._spelling))
        self._held = data[cut:]
        return data[:cut]


scrubber_for = lru_cache(maxsize=128)(Scrubber)


def scrub_body(
    secrets: frozenset[Watched], body: bytes, content_encoding: str, stand_in: bytes | None
) -> tuple[bytes, str] | None:
    """The body, decompressed and scrubbed, and the hash of what the origin sent. None if it has no echo."""
    plain = decompress(body, content_encoding)
    scrubbed = scrubber_for(secrets).scrub(plain, stand_in)
    return None if scrubbed == plain else (scrubbed, hashlib.sha256(plain).hexdigest())


def _spells(echo: bytes, value: str) -> bool:
    """Whether the echo is the value as text, as opposed to a stretch of base64 or hex."""
    return any(text.replace(b"+", b" ") == value.encode().replace(b"+", b" ") for text, _ in readings(echo))
