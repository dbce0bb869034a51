"""Cleans mail and multipart bodies part by part. A part that does not change keeps its bytes."""

import base64
import binascii
import codecs
import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from email.header import Header

from plainview.content import marks, seal
from plainview.content.decode.charset import decode_text
from plainview.content.decode.media import media_type
from plainview.content.decode.writing import MAIL_LINE, base64_like, codec_of, with_length
from plainview.content.edits import carry_over
from plainview.content.escapes import quoted_printable
from plainview.content.flag.labels import Label, has_words
from plainview.content.flag.passages import Passage
from plainview.content.inspection import Inspection, Job, within
from plainview.content.limits import MAX_MAIL_DEPTH
from plainview.content.splice import Marked
from plainview.content.strip.comment import Comment
from plainview.content.values import Document, Finding, UnreadableError

type Cleaner = Callable[[Inspection, Document, str], Document]

_FIELD = re.compile(rb"([!-9;-~]++):([^\r\n]*+(?:(?:\r\n?|\n)[ \t][^\r\n]*+)*+)(?:\r\n?|\n|\Z)")
# A byte order mark, or the line that starts a message in a mailbox.
_PREFIX = re.compile(rb"(?:\xef\xbb\xbf)?(?:From [\w.@+-]{1,80} +[\w :+]{1,40}\r?\n)?")
_BLANK_LINE = re.compile(rb"(?:\r\n?|\n)?")
# A few hundred at a time, since the library's cost grows with the square of their number.
_ENCODED_WORDS = re.compile(r"(?:=\?[^?\s]*+\?[bqBQ]\?[^?]*+\?=[ \t]*+){1,256}")
_SHOWN_FIELDS = frozenset({"subject", "from", "to", "cc"})
_USUAL_PREAMBLE = re.compile(rb"\s*+(?:This is a (?:multi-?part )?message in MIME format\.)?\s*", re.IGNORECASE)
_DECODERS: dict[str, Callable[[bytes], bytes]] = {
    "base64": lambda data: base64.b64decode(data + b"=="),
    "quoted-printable": binascii.a2b_qp,
}
_TRANSFER_FIELDS = ("content-type", "content-length", "content-transfer-encoding")


def _decode_words(words: re.Match[str]) -> str:
    from email import policy  # Slow to import, and few bodies are mail.

    return str(policy.default.header_fetch_parse("subject", words[0]))


class Mime:
    """`clean` is called for the body of each part."""

    def __init__(self, inspection: Inspection, clean: Cleaner) -> None:
        self._inspection = inspection
        self._clean = clean

    def parts(self, body: bytes, boundary: str, where: str) -> bytes:
        name = re.escape(boundary.encode(errors="replace"))
        pieces = re.split(rb"((?:\A|\r\n?|\n)--%b(?:--)?[ \t]*+(?:\r\n?|\n|\Z))" % name, body)
        if len(pieces) == 1:
            return self._clean(self._inspection, Document(body), where).body
        for index in range(0, len(pieces), 2):
            if index == 0 or pieces[index - 1].strip() == b"--%s--" % boundary.encode(errors="replace"):
                pieces[index] = self._outside_parts(pieces[index], where)
            else:
                pieces[index] = self.message(pieces[index], within(where, f"part {index // 2}"))
        cleaned = b"".join(pieces)
        # A line that became a boundary would start a part that nobody inspected.
        if cleaned != body and _count(boundary, cleaned) > _count(boundary, body):
            raise UnreadableError("unreadable", "once cleaned, text in a part would read as the boundary of another")
        return cleaned

    def message(self, source: bytes, where: str) -> bytes:
        if source.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):  # Saved through PowerShell.
            source = decode_text(source).text.encode()
        start = position = _end(_PREFIX, source, 0)
        fields = []
        while field := _FIELD.match(source, position):
            fields.append(field)
            position = field.end()
        gap = source[position : _end(_BLANK_LINE, source, position)]
        newline = b"\r\n" if b"\r\n" in source[: position + 2] else b"\n"
        names = [field[1].decode().lower() for field in fields]
        values = {
            name: field[2].decode("latin-1").strip() for name, field in zip(names[::-1], fields[::-1], strict=True)
        }
        lines = self._fields(fields, newline, where)
        moved = b""
        for index, (name, field) in enumerate(zip(names, fields, strict=True)):
            if name == "content-type" and lines[index] != field[0]:
                # Readers still have to be told what the body is, so the flagged field moves aside.
                values[name] = _bare_type(values[name])
                lines[index] = b"Comments" + lines[index][len(name) :]
                names[index] = "comments"
                moved = b"Content-Type: " + values[name].encode("latin-1") + newline
        if moved:
            names, lines = [*names, "content-type"], [*lines, moved]
        body = source[position + len(gap) :]
        try:
            cleaned = self._body(body, values, newline, where)
        except UnreadableError as error:
            if not where:  # It is the whole mail, and no attachment.
                raise
            self._inspection.findings.append(Finding("hidden", "withheld", f"unreadable: {error.reason}", where, ""))
            notice = f"{marks.REDACTED} This part could not be inspected: {error.reason}. {seal.UNRESTORABLE}"
            kept = (line for name, line in zip(names, lines, strict=True) if name not in _TRANSFER_FIELDS)
            return b"".join([source[:start], *kept, b"Content-Type: text/plain", newline * 2, notice.encode()])
        if cleaned and cleaned.content_type != values.get("content-type", "") and cleaned.content_type:
            lines = [line for name, line in zip(names, lines, strict=True) if name != "content-type"]
            lines.append(b"Content-Type: " + cleaned.content_type.encode("latin-1") + newline)
            gap = newline
        head = source[:start] + b"".join(lines) + gap
        return with_length(head, cleaned.body) + cleaned.body if cleaned else head + body

    def unrestorable(self, message: bytes) -> bytes:
        """The message with a field that keeps it from being saved."""
        start, newline = _end(_PREFIX, message, 0), b"\r\n" if b"\r\n" in message[:1000] else b"\n"
        return b"%bComments: %b%b%b" % (message[:start], seal.UNRESTORABLE.encode(), newline, message[start:])

    def _body(self, body: bytes, fields: dict[str, str], newline: bytes, where: str) -> Document | None:
        """The new body, in its transfer encoding, or None if it is unchanged."""
        transfer = fields.get("content-transfer-encoding", "").lower()
        try:
            decoded = _DECODERS.get(transfer, bytes)(body)
        except binascii.Error:
            decoded, transfer = body, ""
        content_type = fields.get("content-type", "")
        part = Document(decoded, content_type if media_type(content_type).essence else "", security_policy=None)
        with self._inspection.embedded("parts of the message", MAX_MAIL_DEPTH):
            cleaned = self._clean(self._inspection, part, where)
        if cleaned.body == decoded:
            return None
        if transfer == "base64":
            return replace(cleaned, body=base64_like(body, cleaned.body, MAIL_LINE, newline))
        if transfer == "quoted-printable":
            return replace(cleaned, body=self._quoted_printable(body, part, cleaned, newline))
        return cleaned

    def _quoted_printable(self, source: bytes, part: Document, cleaned: Document, newline: bytes) -> bytes:
        charset, key = media_type(part.content_type).charset, self._inspection.settings.seal_key
        codec = codec_of(decode_text(part.body, charset).encoding)
        with suppress(UnicodeError, LookupError):
            escaping = quoted_printable(codec, newline.decode())
            spliced = carry_over(source.decode(codec), cleaned.body.decode(codec), escaping, key, is_nested=True)
            if spliced is not None and cleaned.content_type == part.content_type:
                return spliced.encode(codec)
        return re.sub(rb"\r?\n", newline, binascii.b2a_qp(cleaned.body))

    def _fields(self, fields: list[re.Match[bytes]], newline: bytes, where: str) -> list[bytes]:
        inspection = self._inspection
        texts = [_field_text(field[2]) for field in fields]
        sources = [field[2].decode(errors="replace").strip() for field in fields]
        jobs: list[Job | None] = []
        for field, text, source in zip(fields, texts, sources, strict=True):
            if field[1].decode().lower() in _SHOWN_FIELDS:
                jobs.append(Marked(inspection, Passage(inspection, [text])))
            else:
                label = Label(inspection, text, source=source, writable=False) if has_words(text) else None
                jobs.append(label and Marked(inspection, label))
        inspection.scan()
        lines = []
        for field, job, text, source in zip(fields, jobs, texts, sources, strict=True):
            new = job.finish(within(where, field[1].decode())) if job and not job.is_quiet else text
            if new in (text, source):
                lines.append(field[0])
            else:
                value = self._value(source, text, marks.in_ascii(new), newline)
                lines.append(field[0].replace(field[2], field[2].replace(field[2].strip(), value, 1), 1))
        return lines

    def _value(self, source: str, text: str, new: str, newline: bytes) -> bytes:
        """The source of a field whose `text` has been changed. A mark goes ahead of any encoded word."""
        own = list(marks.own_marks(new, self._inspection.settings.seal_key))
        if source == text or (new.isascii() and not self._inspection.without_own_work(new).strip()):
            return new.encode()
        if own and marks.MARK.sub("", new) == text:
            return (own[0][0] + source).encode()
        return Header(" ".join(new.split()), "utf-8").encode(linesep=newline.decode()).encode()

    def _outside_parts(self, source: bytes, where: str) -> bytes:
        """No mail client shows what stands before the first part or after the last."""
        if _USUAL_PREAMBLE.fullmatch(source):
            return source
        comment = Comment(self._inspection, source.decode(errors="replace"))
        self._inspection.scan()
        return source if comment.is_quiet else comment.finish(within(where, "outside the parts")).encode()


def _count(boundary: str, body: bytes) -> int:
    line = b"--" + boundary.encode(errors="replace")
    return body.count(b"\n" + line) + body.count(b"\r" + line)


def _bare_type(content_type: str) -> str:
    media = media_type(content_type)
    parameters = {"charset": media.charset, "boundary": media.boundary}
    listed = (f'; {name}="{" ".join(value.split())}"' for name, value in parameters.items() if value)
    return (media.essence or "text/plain") + "".join(listed)


def _field_text(source: bytes) -> str:
    text = source.decode(errors="replace").strip().replace("\r", "").replace("\n", "")
    try:
        text = _ENCODED_WORDS.sub(_decode_words, text)
    except UnicodeError as error:
        raise UnreadableError("unreadable", "a field of the message is not valid in its charset") from error
    return text.encode(errors="replace").decode()


def _end(pattern: re.Pattern[bytes], source: bytes, start: int) -> int:
    match = pattern.match(source, start)
    return match.end() if match else start
