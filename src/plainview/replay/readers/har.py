"""HAR, entry by entry. mitmproxy's own reader loads the whole file, and gives up at the first odd entry."""

import base64
import codecs
import io
import itertools
import json
import re
from collections.abc import Callable, Iterator
from datetime import datetime
from types import SimpleNamespace
from typing import Any
from urllib.parse import urlencode

import ijson
from mitmproxy import http

from plainview.replay.entry import Entry, Fault, Message, may_have_body, request_to, response_with
from plainview.text import without_lone_surrogates

type _Json = dict[str, Any]
type _Attached = Callable[[str], bytes | None]

_CHARSET = re.compile(r";\s*charset\s*=[^;]*", re.IGNORECASE)
_LOCAL_URL = re.compile(r"(?:data|blob|about|file|chrome|devtools|[a-z]+-extension):", re.IGNORECASE)
# Playwright names an attached body by its hash. Any other name could lead to a file that is not the capture's.
_ATTACHMENT = re.compile(r"(?:resources/)?[0-9a-f]{40}(?:\.\w+)?")
_STRAY_BYTE = re.compile("[\udc80-\udcff]")
_STRAY_MARKER = "\ufdd0\ufffd\ufdef"
_ESCAPE_BYTES = 6
_BLOCK_BYTES = 1 << 20
_TEXT_OPCODE = 1
# Where Firefox cuts a body off.
_FIREFOX_LIMIT = 1 << 20
_BAD_FIELDS = (KeyError, TypeError, ValueError, AttributeError, ArithmeticError, RecursionError)
# A line of a trace holds no body.
_MAX_LINE_BYTES = 64 << 20


def read_har(stream: io.BufferedIOBase, attached: _Attached) -> Iterator[Entry | Fault]:
    number, events = 0, _Events(stream)
    try:
        for number, fields in enumerate(ijson.items(iter(events), "log.entries.item"), 1):
            position = f"entry {number}"
            if events.had_stray_bytes:
                events.had_stray_bytes = False
                yield Fault(position, "some of its text is not UTF-8, and is lost; save the file as UTF-8")
            try:
                yield _entry(position, fields, attached)
            except _BAD_FIELDS as error:
                yield Fault.of(position, error)
    except (ijson.JSONError, UnicodeDecodeError, ArithmeticError) as error:
        cause = "is cut off" if "premature EOF" in str(error) else "is not valid JSON from here on"
        yield Fault(f"entry {number + 1}", f"the file {cause}")
    else:
        if not events.had_entries:
            yield Fault("", "this is JSON, but not a HAR file: it has no log.entries")


def read_trace(stream: io.BufferedIOBase, attached: _Attached) -> Iterator[Entry | Fault]:
    """The network file of a Playwright trace, which has a HAR entry on each line."""
    for number in itertools.count(1):
        if not (line := stream.readline(_MAX_LINE_BYTES)):
            return
        try:
            if line.strip() and (event := json.loads(without_lone_surrogates(line)))["type"] == "resource-snapshot":
                yield _entry(f"line {number}", event["snapshot"], attached)
        except _BAD_FIELDS as error:
            yield Fault.of(f"line {number}", error)


class _Events:
    """The parser would stop at bytes that are not UTF-8, so they pass through it as a marker."""

    def __init__(self, stream: io.BufferedIOBase) -> None:
        self._texts = codecs.iterdecode(_blocks(stream), "utf-8", "surrogateescape")
        self.had_entries = False
        self.had_stray_bytes = False

    def __iter__(self) -> Iterator[tuple[str, str, Any]]:
        for path, kind, value in ijson.parse(SimpleNamespace(read=self._read)):
            if kind == "string" and _STRAY_MARKER in value:
                value = value.replace(_STRAY_MARKER, "\ufffd")
                self.had_stray_bytes |= path.startswith("log.entries")
            self.had_entries |= kind == "start_array" and path == "log.entries"
            yield path, kind, value

    def _read(self, size: int) -> bytes:
        text = next(self._texts, "") if size else ""
        try:
            return without_lone_surrogates(text.encode())
        except UnicodeEncodeError:
            return without_lone_surrogates(_STRAY_BYTE.sub(_STRAY_MARKER, text).encode())


def _blocks(stream: io.BufferedIOBase) -> Iterator[bytes]:
    """Large ones, since the parser starts a long string afresh with each. None ends inside an escape."""
    block = bytearray()
    try:
        while data := stream.read1(_BLOCK_BYTES):
            block += data
            if len(block) >= _BLOCK_BYTES and b"\\" not in block[-_ESCAPE_BYTES:]:
                yield bytes(block)
                block.clear()
    except EOFError:  # A gzip stream is cut off, and so will the JSON be.
        pass
    yield bytes(block)


def _entry(position: str, fields: _Json, attached: _Attached) -> Entry:
    asked = fields["request"]
    url, started = asked["url"], fields.get("startedDateTime")
    entry = Entry(position, datetime.fromisoformat(started).timestamp() if started else 0, url)
    if _LOCAL_URL.match(url):
        return entry
    headers = _headers(asked)
    if "cookie" not in headers and (cookies := asked.get("cookies")):
        headers["cookie"] = "; ".join(f"{cookie['name']}={cookie['value']}" for cookie in cookies)
    entry.request = request_to(asked["method"], url, headers, _sent_body(asked, headers, attached))
    answer = fields.get("response") or {}
    if (status := int(float(answer.get("status") or 0))) > 0:  # Browsers write 0 or -1 for a request that failed.
        headers = _headers(answer)
        content = answer.get("content") or {}
        body = _received_body(content, headers, attached)
        if body is None and _was_empty(answer, content, headers):
            body = b""
        entry.partial = _is_partial(content, body)
        if not body and not may_have_body(entry.request.method, status):
            body = b""
        entry.response = response_with(status, headers, None if status == 304 and not body else body)
        entry.live_verdict = "block" if "plainview-blocked" in headers else ""
    entry.messages = [_message(message) for message in fields.get("_webSocketMessages") or ()]
    return entry


def _headers(message: _Json) -> http.Headers:
    """Without HTTP/2's pseudo-headers. Chrome joins the values of a repeated header with line breaks."""
    pairs = (
        (field["name"], field["value"]) if isinstance(field, dict) else field for field in message.get("headers") or ()
    )
    fields = ((name.encode(), b"" if value is None else str(value).encode()) for name, value in pairs)
    return http.Headers((name, line) for name, value in fields if name[:1] != b":" for line in value.split(b"\n"))


def _sent_body(asked: _Json, headers: http.Headers, attached: _Attached) -> bytes | None:
    posted = asked.get("postData") or {}
    if posted.get("mimeType"):
        headers.setdefault("content-type", posted["mimeType"])
    if body := _stored(posted, attached):
        return body
    if fields := posted.get("params"):
        headers["content-type"] = "application/x-www-form-urlencoded"
        return urlencode([(field["name"], field.get("value", "")) for field in fields], safe="%+").encode()
    return None if float(asked.get("bodySize") or 0) > 0 else b""


def _received_body(content: _Json, headers: http.Headers, attached: _Attached) -> bytes | None:
    """HAR stores a body decompressed, and text as Unicode, so the headers are made to say so."""
    if (media_type := content.get("mimeType")) and "unknown" not in media_type:
        headers.setdefault("content-type", media_type)
    if not (body := _stored(content, attached)):
        return None
    if not body.startswith(b"\x1f\x8b"):
        headers.pop("content-encoding", None)
    if content.get("text") and not content.get("encoding") and "content-type" in headers:
        headers["content-type"] = _CHARSET.sub("", headers["content-type"]) + "; charset=utf-8"
    headers["content-length"] = str(len(body))
    return body


def _was_empty(answer: _Json, content: _Json, headers: http.Headers) -> bool:
    """A size of 0 alone proves nothing: programs also write it for a body that they did not keep."""
    if content.get("size"):
        return False
    if "content-length" in headers:
        return str(headers["content-length"]) == "0"
    sent = answer.get("bodySize")
    return sent == 0 or (content.get("text") == "" and sent in (None, -1))


def _is_partial(content: _Json, body: bytes | None) -> bool:
    """`size` counts bytes in the original charset, so a smaller difference proves nothing."""
    size, stored = float(content.get("size") or 0), len(body or b"")
    return size > 4 * stored or (size > stored and len(content.get("text") or "") == _FIREFOX_LIMIT)


def _stored(content: _Json, attached: _Attached) -> bytes | None:
    text: str | None = content.get("text")
    name = content.get("_file") or f"resources/{content.get('_sha1')}"
    if not text and _ATTACHMENT.fullmatch(name):
        return attached(name)
    if text is None:
        return None
    if (content.get("encoding") or "").lower() != "base64":
        return text.encode(errors="replace")
    digits = "".join(text.split())
    try:
        return base64.b64decode(digits + "=" * (-len(digits) % 4), validate=True)
    except ValueError:
        raise ValueError("its body is not valid base64") from None


def _message(fields: _Json) -> Message:
    is_text = fields.get("opcode", _TEXT_OPCODE) == _TEXT_OPCODE
    content = fields["data"].encode(errors="replace") if is_text else base64.b64decode(fields["data"])
    return Message(float(fields.get("time", 0)), fields["type"] == "send", is_text, content)
