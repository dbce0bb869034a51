"""Undoes seals and marks in what a client sends, so that a site never stores anything of plainview's.

Whatever holds neither keeps its bytes. What is left of either, in any encoding that the leak check reads, is a reason
to refuse the request.
"""

import base64
import binascii
import hashlib
import html
import re
from bisect import bisect_right
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from email.parser import BytesHeaderParser
from functools import partial

from plainview.content import escapes, marks, seal
from plainview.content.decode import sniff
from plainview.content.decode.charset import UTF8, Decoded, decode_html, decode_text, decode_xml
from plainview.content.decode.media import media_type
from plainview.content.decode.readers import has_framed_label
from plainview.content.decode.writing import MAIL_LINE, base64_like, codec_of, encode_like, with_length
from plainview.content.edits import Edit, own_edits, undo
from plainview.content.escapes import JSON_STRING, Escaping, Offsets
from plainview.content.limits import MAX_MAIL_DEPTH
from plainview.content.strip.traces import UnrestorableError, check_nothing_left, has_plain_traces, may_need_restoring

type _Find = Callable[[str], Iterable[Edit]]

_FIELD = re.compile(r"[^&=]+")
# Socket.IO and SockJS put a few characters in front, and a stream of events the name of a field.
_JSON_START = re.compile(r"""\ufeff?\s*(?:\)\]\}',?\s*|data: ?|\w{0,8})[\[{]\s*(?:[\[{"\d-]|true|false|null)|\"""")
_XML_START = re.compile(r"\s*<(?:\?xml|rss|feed|svg|rdf:)")
_NEWLINE = re.compile(r"\r\n|\r|\n")
_BARE_NEWLINE = re.compile(r"(?<!\r)\n")
_END_TAG = re.compile(r"</[a-zA-Z]\w*>")
# In markup: what is not escaped, such as a comment; a tag; or text.
_MARKUP_PART = re.compile(
    r"<!\[CDATA\[(?P<cdata>.*?)(?:\]\]>|\Z)|(?P<raw><!--.*?(?:-->|\Z)|<\?.*?(?:\?>|\Z))"
    r"""|(?P<tag><(?:[^<>=]++|=\s*+(?:"[^"]*+"|'[^']*+')?)*+>)|(?P<text>[^<]+)""",
    re.DOTALL,
)
_BASE64 = re.compile(r"(?<![\w+/-])[\w+/-]{24,}+(?:\r?\n[\w+/-]++)*+={0,2}", re.ASCII)
_HEAD = re.compile(rb"(?:[^\r\n]++(?:\r?\n|\Z))*+(?:\r?\n)?")
_MAIL = re.compile(
    rb"(?:From .*\n)?(?:(?:[!-9;-~]++:|[ \t]).*\n)*?(?:mime-version|content-transfer-encoding):", re.IGNORECASE
)


def restore_target(target: str, key: bytes, other_keys: Sequence[bytes] = ()) -> str:
    """A request's path and query. Raises UnrestorableError."""
    restored = Restorer(key, other_keys).target(target)
    check_nothing_left(_bytes(target), _bytes(restored))
    return restored


def restore_body(
    body: bytes, content_type: str, key: bytes, other_keys: Sequence[bytes] = (), originals: Collection[str] = ()
) -> bytes:
    """A request's body with no content coding, or a WebSocket message, which has no type. Raises UnrestorableError."""
    restored = Restorer(key, other_keys, originals).body(body, content_type)
    check_nothing_left(body, restored)
    return restored


class Restorer:
    """Only seals of `key`, that of the request's origin, are opened. Marks of `other_keys` are removed too.

    A page is written anew when it is cleaned, so a whole one has to come out with a SHA-256 that is in `originals`.
    That is None where the result is only read.
    """

    def __init__(self, key: bytes, other_keys: Sequence[bytes] = (), originals: Collection[str] | None = ()) -> None:
        self._originals = originals
        self._own = partial(own_edits, sealer=seal.Sealer(key), keys=[key, *other_keys])
        self._depth = 0

    def target(self, target: str) -> str:
        path, question_mark, query = target.partition("?")
        path = undo(path, _within(path, (0, len(path)), escapes.PATH, self._own))
        return path + question_mark + undo(query, self._form(query))

    def body(self, body: bytes, content_type: str = "", *, is_field: bool = False) -> bytes:
        if self._depth > MAX_MAIL_DEPTH or not may_need_restoring(body):
            return body
        media = media_type(content_type)
        self._depth += 1
        try:
            if media.essence.startswith("multipart/") and media.boundary:
                return self._parts(body, media.boundary)
            if media.essence.startswith("message/") or (not is_field and _MAIL.match(body)):
                return self._part(body)
            if has_framed_label(media) or sniff.is_binary(body[:1024]) or sniff.has_pdf_header(body):
                return body  # An edit would break its lengths.
            decoded = decode_html(body, media.charset, UTF8) if media.is_html else decode_xml(body, media.charset)
            text = undo(decoded.text, self._edits(decoded.text, content_type, is_field))
            return encode_like(body, decoded, text) or body if text else b""
        finally:
            self._depth -= 1

    def _edits(self, text: str, content_type: str, is_field: bool) -> Iterable[Edit]:
        media = media_type(content_type)
        if media.essence == "application/x-www-form-urlencoded" and not _is_json(text) and not _NEWLINE.search(text):
            return self._form(text)
        if media.essence == "text/csv":  # Text from a seal must not end its field.
            return [edit for edit in self._value(text) if not re.search(r'[",\r\n]', edit.text)]
        if media.is_xml:
            return self._xml(text, is_certain=True)
        is_form = is_field or (content_type == "text/plain" and text.endswith("\r\n"))  # Its enctype may be that.
        return self._submitted(text) if is_form else self._value(text)

    def _parts(self, body: bytes, boundary: str) -> bytes:
        name = re.escape(boundary.encode(errors="replace"))
        pieces = re.split(rb"((?:\A|\r?\n)--%b(?:--)?[ \t]*+(?:\r?\n|\Z))" % name, body)
        pieces[::2] = map(self._part, pieces[::2])
        return b"".join(pieces)

    def _part(self, source: bytes) -> bytes:
        match = _HEAD.match(source)
        head, body = source[: match.end() if match else 0], source[match.end() if match else 0 :]
        fields = BytesHeaderParser().parsebytes(head)
        content_type = " ".join(str(fields.get("content-type", "")).split())
        transfer = str(fields.get("content-transfer-encoding", "")).strip().lower()
        newline = b"\r\n" if b"\r\n" in head else b"\n"
        if transfer == "base64":
            restored = self._base64(body, content_type, MAIL_LINE, newline)
        elif transfer == "quoted-printable":
            decoded = decode_text(binascii.a2b_qp(body), media_type(content_type).charset)
            restored = self._quoted_printable(body, decoded, content_type, newline)
        else:
            is_field = fields.get_content_disposition() == "form-data" and fields.get_filename() is None
            restored = self.body(body, content_type, is_field=is_field)
        text = head.decode(errors="surrogateescape")
        # A line break in a seal would add fields to the head.
        edits = (edit for edit in self._own(text) if not re.search(r"[\r\n](?![ \t\n])|\n\n", edit.text) or not fields)
        head = undo(text, edits).encode(errors="surrogateescape")
        return (head if restored == body else with_length(head, restored)) + restored

    def _base64(self, source: bytes, content_type: str = "", width: int = 0, newline: bytes = b"\n") -> bytes:
        try:
            data = base64.urlsafe_b64decode(source + b"==")
        except binascii.Error:
            return source
        restored = self.body(data, content_type)
        is_exact = restored != data and base64_like(source, data) == source
        return base64_like(source, restored, width, newline) if is_exact else source

    def _quoted_printable(self, source: bytes, decoded: Decoded, content_type: str, newline: bytes) -> bytes:
        codec = codec_of(decoded.encoding)
        try:
            text, find = source.decode(codec), partial(self._edits, content_type=content_type, is_field=False)
            escaping = escapes.quoted_printable(codec, newline.decode())
            return undo(text, _within(text, (0, len(text)), escaping, find)).encode(codec)
        except (UnicodeError, LookupError):
            return source

    def _form(self, text: str) -> Iterator[Edit]:
        for field in _FIELD.finditer(text):
            yield from _within(text, field.span(), escapes.FORM, self._submitted)

    def _submitted(self, text: str) -> Iterator[Edit]:
        """A browser sends each line break in a field as CRLF."""
        has_crlf = "\r\n" in text and not _BARE_NEWLINE.search(text)
        for edit in self._value(text):
            yield edit._replace(text=_NEWLINE.sub("\r\n", edit.text)) if edit.is_parsed or has_crlf else edit

    def _value(self, text: str) -> Iterable[Edit]:
        if _is_json(text):
            strings = (string for string in JSON_STRING.finditer(text) if may_need_restoring(_bytes(string[1])))
            return [edit for string in strings for edit in _within(text, string.span(1), escapes.JSON, self._value)]
        if _XML_START.match(text):
            return self._xml(text, is_certain=False)
        edits = list(self._own(text))
        if (is_parsed := any(edit.is_parsed for edit in edits)) and _END_TAG.search(text):
            edits = _escaped_for_html(text, edits)
        is_page = (is_parsed or (edits and marks.BANNER_ATTRIBUTE in text)) and "</body></html>" in text
        originals = self._originals if is_page else None
        if originals is not None and hashlib.sha256(_bytes(undo(text, edits))).hexdigest() not in originals:
            raise UnrestorableError("a whole page, whose markup plainview wrote anew when it cleaned it")
        return edits or self._encoded_runs(text)

    def _encoded_runs(self, text: str) -> Iterator[Edit]:
        for run in _BASE64.finditer(text):
            if (restored := self._base64(run[0].encode()).decode()) != run[0]:
                yield Edit(*run.span(), restored)

    def _xml(self, text: str, *, is_certain: bool) -> Iterator[Edit]:
        for part in _MARKUP_PART.finditer(text):
            if not (kind := part.lastgroup) or not may_need_restoring(_bytes(part[0])):
                continue
            if kind in ("cdata", "raw"):
                start = part.start(kind)
                yield from (_moved(edit, start) for edit in (self._value if kind == "cdata" else self._own)(part[kind]))
            else:
                escaping, find = (escapes.XML_TEXT, self._value) if kind == "text" else (escapes.ATTRIBUTE, self._own)
                yield from _within(text, part.span(), escaping, find, escaping.fits if is_certain else bool)


def _within(
    source: str, span: tuple[int, int], escaping: Escaping, find: _Find, is_source: Callable[[str], bool] | None = None
) -> Iterator[Edit]:
    """The edits for a stretch in which text is escaped. `is_source` tells a seal that holds such text already."""
    stretch = source[span[0] : span[1]]
    edits = list(find(escaping.read(stretch)))
    offsets = Offsets(stretch, escaping) if edits else None
    for edit in edits:
        assert offsets
        if (index := escaping.spelling(edit.text, edit.spellings)) is not None:
            text, spellings = edit.spellings[index], edit.spellings[index + 1 :]
        elif is_source and not edit.is_parsed and is_source(edit.text):
            text, spellings = edit.text, edit.spellings
        else:
            text, spellings = escaping.escape(edit.text), ()
        yield _moved(Edit(*offsets.span(edit.start, edit.end), text, spellings), span[0])


def _escaped_for_html(text: str, edits: list[Edit]) -> list[Edit]:
    parts = [(part.start(), part.lastgroup, part[0][:8].lower()) for part in _MARKUP_PART.finditer(text)]
    escaped = []
    for edit in edits:
        index = bisect_right(parts, edit.start, key=lambda part: part[0]) - 1
        kind, in_script = parts[index][1], index > 0 and parts[index - 1][2] in ("<script>", "<script ")
        is_escaped = edit.is_parsed and (kind == "tag" or (kind == "text" and not in_script))
        escaped.append(edit._replace(text=html.escape(edit.text, quote=kind == "tag")) if is_escaped else edit)
    return escaped


def _moved(edit: Edit, by: int) -> Edit:
    return edit._replace(start=edit.start + by, end=edit.end + by)


def _is_json(text: str) -> bool:
    """Prose may open with a quote or a bracket too, but in JSON all that was changed lies in whole strings."""
    if not _JSON_START.match(text):
        return False
    return not has_plain_traces(_bytes(JSON_STRING.sub(lambda string: "" if string[2] else string[0], text)))


def _bytes(text: str) -> bytes:
    return text.encode(errors="replace")
