"""Reads and writes the `data:` URL of a frame."""

import base64
import binascii
import re
from dataclasses import dataclass
from urllib.parse import unquote_to_bytes

from plainview.content.decode.charset import decode_html
from plainview.content.decode.media import MediaType, media_type

_DATA_URL = re.compile(r"[\0- ]*data:([^,#]*?)(; *base64 *)?,([^#]*)", re.IGNORECASE)
_DROPPED = str.maketrans("", "", "\t\n\r")


@dataclass(frozen=True, slots=True)
class DataUrl:
    url: str
    media: MediaType
    text: str

    def with_text(self, text: str) -> str:
        payload = base64.b64encode(text.encode()).decode()
        return self.url if text == self.text else f"data:{self.media.essence};charset=utf-8;base64,{payload}"


def read_data_url(url: str) -> DataUrl | None:
    """None unless the URL holds text."""
    match = _DATA_URL.match(url.translate(_DROPPED))
    if not match:
        return None
    body = unquote_to_bytes(match[3])
    try:
        body = base64.b64decode(body + b"==") if match[2] else body
    except binascii.Error:
        return None
    media = media_type(match[1])
    return DataUrl(url, media, decode_html(body, media.charset).text) if media.is_text or not media.essence else None
