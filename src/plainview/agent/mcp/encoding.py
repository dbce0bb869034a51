"""UTF-8 that mends a server's JSON for the SDK, whose transport has no other hook than the encoding."""

import codecs
from collections.abc import Buffer

from plainview.surrogates import without_lone_surrogates

ENCODING = "plainview_json_lines"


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
        return without_lone_surrogates(lines).decode(errors=self.errors)


_UTF_8 = codecs.lookup("utf-8")
_CODEC = codecs.CodecInfo(_UTF_8.encode, _UTF_8.decode, incrementaldecoder=_Decoder, name=ENCODING)
codecs.register(lambda name: _CODEC if name == ENCODING else None)
