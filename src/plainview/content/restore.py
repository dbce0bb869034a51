"""Undoes seals and annotations in what a client sends, so that a site never stores anything of plainview's.

Whatever holds neither keeps its bytes. Only the key of the origin that a request goes to is tried.
"""

import html
import json
import re
from collections.abc import Callable
from email.message import Message
from urllib.parse import quote, quote_plus, unquote_plus

from plainview.content import marks, seal

_TRACES = (b"pv-0-", b"pv-1-", b"SECURITY", b"plainview")
_SEAL = re.compile(seal.PATTERN)
_FIELD = re.compile(r"[^&=]+")
_JSON_STRING = re.compile(r'"(?:[^"\\]++|\\.)*+("?)', re.DOTALL)
_NEWLINE = re.compile(r"\r\n|\r|\n")
_END_TAG = re.compile(r"</[a-zA-Z]\w*>")
# In markup: a comment or a script, whose text is not escaped; a tag; or text.
_MARKUP_PART = re.compile(r"(<!--.*?(?:-->|\Z)|<script\b.*?(?:</script|\Z))|(<[^<>]*>)|[^<]+", re.DOTALL)
_FILE_PART = re.compile(r";\s*filename\*?=", re.IGNORECASE)


def may_need_restoring(data: bytes) -> bool:
    """A quick test. These traces read the same in every encoding that is handled."""
    return any(trace in data for trace in _TRACES)


def restore_target(target: str, key: bytes) -> str:
    """A request's path and query."""
    restorer = _Restorer(key)
    path, question_mark, query = target.partition("?")
    return restorer.seals(path, lambda text: quote(text, safe="")) + question_mark + restorer.form(query)


def restore_body(body: bytes, content_type: str, key: bytes) -> bytes:
    """A request's body, or a WebSocket text message, which has no type. Uploaded files are left alone."""
    restorer = _Restorer(key)
    header = Message()
    header["content-type"] = content_type
    media_type, boundary = header.get_content_type(), header.get_boundary()
    text = body.decode(errors="surrogateescape")
    if media_type == "application/x-www-form-urlencoded" and not _is_json(text):
        text = restorer.form(text)
    elif media_type == "multipart/form-data" and boundary:
        text = f"--{boundary}".join(map(restorer.part, text.split(f"--{boundary}")))
    elif media_type.endswith("xml"):
        text = restorer.value(text, html.escape)
    elif media_type.startswith("text/") or media_type.endswith(("json", "urlencoded", "graphql")):
        is_form = text.endswith("\r\n")  # as enctype="text/plain" writes one
        text = restorer.json(text) if _is_json(text) else restorer.value(text, _as_submitted if is_form else str)
    return text.encode(errors="surrogateescape")


def _is_json(text: str) -> bool:
    """Prose may open with a quote or a bracket too, but in JSON all that was changed lies in whole strings."""
    # Socket.IO and SockJS put a few characters in front.
    if not re.match(r'\ufeff?\s*\w{0,8}[\[{]\s*[\[{"\d]|"', text):
        return False
    outside = _JSON_STRING.sub(lambda string: "" if string[1] else string[0], text)
    return not may_need_restoring(outside.encode(errors="replace"))


def _as_submitted(text: str) -> str:
    return _NEWLINE.sub("\r\n", text)


class _Restorer:
    def __init__(self, key: bytes) -> None:
        self._key = key
        self._sealer = seal.Sealer(key)

    def seals(self, text: str, write: Callable[[str], str]) -> str:
        def opened(match: re.Match[str]) -> str:
            plain = self._sealer.open(match[0])
            return match[0] if plain is None else write(self._sealer.unseal(plain))

        return _SEAL.sub(opened, text)

    def value(self, text: str, write: Callable[[str], str] = str) -> str:
        """Marks go last, because hidden text that was flagged is annotated inside its seal."""
        if write is not html.escape and _END_TAG.search(text):
            opened = _MARKUP_PART.sub(lambda part: self._markup(part, write), text)
        else:
            opened = self.seals(text, write)
        is_ours = opened != text or marks.DISCLAIMER in text or any(marks.own_marks(text, self._key))
        return marks.remove_marks(opened) if is_ours else text

    def _markup(self, part: re.Match[str], write: Callable[[str], str]) -> str:
        """A seal made for good holds what was in an editor's source; any other, the text of a parsed node."""
        if part[1] or "pv-0-" in part[0]:
            return self.seals(part[0], write)
        return self.seals(part[0], lambda text: write(html.escape(text, quote=bool(part[2]))))

    def form(self, text: str) -> str:
        def field(match: re.Match[str]) -> str:
            sent = unquote_plus(match[0], errors="surrogateescape")
            restored = self.value(sent, _as_submitted)
            if restored == sent:
                return match[0]
            return quote_plus(restored, safe="*", errors="surrogateescape").replace("~", "%7E")

        return _FIELD.sub(field, text)

    def part(self, text: str) -> str:
        head, gap, content = text.partition("\r\n\r\n")
        return text if _FILE_PART.search(head) else head + gap + self.value(content, _as_submitted)

    def json(self, text: str) -> str:
        def string(match: re.Match[str]) -> str:
            try:
                sent = json.loads(match[0])
            except ValueError:
                return match[0]
            restored = self.json(sent) if _is_json(sent) else self.value(sent)
            if restored == sent:
                return match[0]
            return json.dumps(restored, ensure_ascii=False).encode(errors="backslashreplace").decode()

        return _JSON_STRING.sub(string, text)
