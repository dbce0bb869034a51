"""Sealed text: what stands in a page for text that is withheld.

A seal is `pv-1-`, the payload, then `-x-`. The payload is a tag (a keyed hash of the text) followed by the text,
encrypted with a key stream that the tag selects, so equal texts give equal seals and a forged one does not open.
BLAKE2s is the only primitive, because guard/js/seal.js has to do the same without `crypto.subtle`.

Text that was escaped in its source, as in a string of JSON, is sealed with each of its spellings, from the innermost
outwards. The plain text is then the byte 0xFF and a deflated JSON list. The guard never opens such a seal.
"""

import binascii
import hmac
import json
import re
import zlib
from collections.abc import Sequence
from hashlib import blake2s

PREFIX = "pv-"
# The one-letter groups at both ends can't occur in a payload, which keeps a search linear.
PATTERN = r"pv-[01]-(?:[A-Za-z0-9_.]{2,}+-)++x-"

_FOR_GUARD = "pv-1-"
_FOR_GOOD = "pv-0-"
_SUFFIX = "-x-"
# It never opens. It stands in what was changed past restoring, so that a request which carries that is refused.
UNRESTORABLE = f"{_FOR_GOOD}not-restorable{_SUFFIX}"
_SPELLINGS = b"\xff"
_MAX_SPELLINGS_BYTES = 256 << 20
_TAG_BYTES = 9
_BLOCK_BYTES = 32
_GROUP = 8
_SEAL = re.compile(PATTERN)
_TO_WIRE = bytes.maketrans(b"+/", b"_.")
_FROM_WIRE = bytes.maketrans(b"_.", b"+/")


def is_for_good(seal: str) -> bool:
    return seal.startswith(_FOR_GOOD)


class Sealer:
    """Seals and opens text under one key. Seals need no escaping in HTML, JSON, URLs or forms."""

    def __init__(self, key: bytes, *, for_good: bool = False) -> None:
        self._for_good = for_good
        self._tagger = blake2s(key + b"\0")
        self._streamer = blake2s(key + b"\1")

    def seal(self, text: str, *, takes_room: bool = False, for_good: bool = False) -> str:
        """The seal of `text`.

        With `takes_room` it wraps like words, so it does not widen a page on which no script can run.
        With `for_good` the guard leaves it shut, and it opens only on its way back to the origin.
        """
        return self._seal(text.encode(errors="replace"), takes_room, for_good or self._for_good)

    def seal_spelled(self, spellings: Sequence[str]) -> str:
        """The seal, for good, of a text and of the ways in which it was written."""
        if len(spellings) == 1:
            return self.seal(spellings[0], for_good=True)
        listed = json.dumps(spellings, ensure_ascii=False).encode(errors="replace")
        return self._seal(_SPELLINGS + zlib.compress(listed, wbits=-zlib.MAX_WBITS), False, True)

    def _seal(self, plain: bytes, takes_room: bool, for_good: bool) -> str:
        tag = self._tag(plain)
        encoded = binascii.b2a_base64(tag + self._crypt(tag, plain), newline=False)
        payload = encoded.translate(_TO_WIRE, b"=").decode()
        if takes_room:
            payload = "-".join([payload[start : start + _GROUP] for start in range(0, len(payload), _GROUP)])
        return (_FOR_GOOD if for_good else _FOR_GUARD) + payload + _SUFFIX

    def open(self, seal: str) -> str | None:
        """The text in one seal, or None if it was not made with this key."""
        spellings = self.open_spelled(seal)
        return spellings[0] if spellings else None

    def open_spelled(self, seal: str) -> tuple[str, ...]:
        """The text and then its spellings, or nothing."""
        payload = seal[len(_FOR_GUARD) : -len(_SUFFIX)].encode().translate(_FROM_WIRE, b"-")
        try:
            raw = binascii.a2b_base64(payload + b"==")
        except binascii.Error:
            return ()
        tag = raw[:_TAG_BYTES]
        plain = self._crypt(tag, raw[_TAG_BYTES:])
        if not hmac.compare_digest(tag, self._tag(plain)):
            return ()
        if plain.startswith(_SPELLINGS):
            return tuple(json.loads(zlib.decompressobj(-zlib.MAX_WBITS).decompress(plain[1:], _MAX_SPELLINGS_BYTES)))
        return (plain.decode(errors="replace"),)

    def unseal(self, text: str) -> str:
        """`text` with every seal of this key opened, and all else left as it is."""
        return _SEAL.sub(lambda match: match[0] if (opened := self.open(match[0])) is None else opened, text)

    def _tag(self, plain: bytes) -> bytes:
        tagger = self._tagger.copy()
        tagger.update(plain)
        return tagger.digest()[:_TAG_BYTES]

    def _crypt(self, tag: bytes, data: bytes) -> bytes:
        size = len(data)
        blocks = []
        for counter in range(-(-size // _BLOCK_BYTES)):
            streamer = self._streamer.copy()
            streamer.update(tag + counter.to_bytes(4, "little"))
            blocks.append(streamer.digest())
        return (int.from_bytes(data) ^ int.from_bytes(b"".join(blocks)[:size])).to_bytes(size)
