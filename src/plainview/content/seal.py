"""Sealed text: what stands in a page for text that is withheld.

A seal is `pv-1-`, the payload, then `-x-`. The payload is a tag (a keyed hash of the text) followed by the text,
encrypted with a key stream that the tag selects, so equal texts give equal seals and a forged one does not open.
BLAKE2s is the only primitive, because guard/js/seal.js has to do the same without `crypto.subtle`.
"""

import binascii
import hmac
import re
from hashlib import blake2s

PREFIX = "pv-"
# The one-letter groups at both ends can't occur in a payload, which keeps a search linear.
PATTERN = r"pv-[01]-(?:[A-Za-z0-9_.]{2,}+-)++x-"

_FOR_GUARD = "pv-1-"
_FOR_GOOD = "pv-0-"
_SUFFIX = "-x-"
_TAG_BYTES = 9
_BLOCK_BYTES = 32
_GROUP = 8
_SEAL = re.compile(PATTERN)
_TO_WIRE = bytes.maketrans(b"+/", b"_.")
_FROM_WIRE = bytes.maketrans(b"_.", b"+/")


class Sealer:
    """Seals and opens text under one key. Seals need no escaping in HTML, JSON, URLs or forms."""

    def __init__(self, key: bytes) -> None:
        self._tagger = blake2s(key + b"\0")
        self._streamer = blake2s(key + b"\1")

    def seal(self, text: str, *, takes_room: bool = False, for_good: bool = False) -> str:
        """The seal of `text`.

        With `takes_room` it wraps like words, so it does not widen a page on which no script can run.
        With `for_good` the guard leaves it shut, and it opens only on its way back to the origin.
        """
        plain = text.encode(errors="replace")
        tag = self._tag(plain)
        encoded = binascii.b2a_base64(tag + self._crypt(tag, plain), newline=False)
        payload = encoded.translate(_TO_WIRE, b"=").decode()
        if takes_room:
            payload = "-".join([payload[start : start + _GROUP] for start in range(0, len(payload), _GROUP)])
        return (_FOR_GOOD if for_good else _FOR_GUARD) + payload + _SUFFIX

    def open(self, seal: str) -> str | None:
        """The text in one seal, or None if it was not made with this key."""
        payload = seal[len(_FOR_GUARD) : -len(_SUFFIX)].encode().translate(_FROM_WIRE, b"-")
        try:
            raw = binascii.a2b_base64(payload + b"==")
        except binascii.Error:
            return None
        tag = raw[:_TAG_BYTES]
        plain = self._crypt(tag, raw[_TAG_BYTES:])
        return plain.decode(errors="replace") if hmac.compare_digest(tag, self._tag(plain)) else None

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
