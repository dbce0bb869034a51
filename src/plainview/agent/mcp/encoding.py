"""UTF-8 for a server's JSON, with U+FFFD in the place of each half of a surrogate pair that stands alone.

A script that shortens a text can cut an emoji in two. A server passes the half on as an escape, and the SDK would then
reject the whole message. Its transport has no other hook than the encoding.
"""

import codecs
import re
from collections.abc import Buffer

ENCODING = "plainview_json_lines"

# An escaped backslash and a whole pair are matched too, so that no match starts inside one.
_ESCAPE = re.compile(rb"\\(?:\\|ud[89ab]\w\w\\ud[c-f]\w\w|(ud[89a-f]\w\w))", re.IGNORECASE)


class _Decoder(codecs.IncrementalDecoder):
    """Gives whole lines, since an escape may be split across chunks."""

    def __init__(self, errors: str = "strict") -> None:
        super().__init__(errors)
        self._pending = bytearray()

    def decode(self, input: Buffer, final: bool = False) -> str:
        chunk = bytes(input)
        end = len(chunk) if final else chunk.rfind(b"\n") + 1
        if not (end or final):
            self._pending += chunk
            return ""
        lines, self._pending = bytes(self._pending) + chunk[:end], bytearray(chunk[end:])
        return _ESCAPE.sub(lambda match: rb"\ufffd" if match[1] else match[0], lines).decode(errors=self.errors)


_UTF_8 = codecs.lookup("utf-8")
_CODEC = codecs.CodecInfo(_UTF_8.encode, _UTF_8.decode, incrementaldecoder=_Decoder, name=ENCODING)
codecs.register(lambda name: _CODEC if name == ENCODING else None)
