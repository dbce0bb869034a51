"""A request's body as named fields. What an origin could read otherwise than we do counts as unreadable."""

import json
import re
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import unquote_plus

from plainview.policy.request import Request

type Field = tuple[str, str]

# Files in a multipart body are only stepped over, so they may be larger.
MAX_TEXT_BYTES = 1 << 20
MAX_MULTIPART_BYTES = 32 << 20
MAX_FIELDS = 4000
MAX_NAME = 300
_MAX_DEPTH = 32
# Of all names together, each of which repeats those of its parents.
_MAX_NAME_CHARACTERS = 150_000
FORM = "application/x-www-form-urlencoded"

_CHARSET = re.compile(r"charset\s*=\s*\"?([^\s\";]*)", re.IGNORECASE)
_ASCII_CHARSET = re.compile(r"utf-?8|(?:us-)?ascii|iso-8859-\d+|latin-?1|windows-125\d", re.IGNORECASE)
_BINARY = re.compile(r"[\x00-\x08]")
_BOUNDARY = re.compile(r";\s*boundary=(?:\"([^\"\\]{1,200})\"|([^\s\";,]{1,200}))\s*(?:;|$)", re.IGNORECASE)
# As clients write it, and as every origin reads it alike.
_PLAIN_MULTIPART = re.compile(r"multipart/form-data; ?boundary=([\w-]{1,70})", re.ASCII)
_PART_HEAD = re.compile(
    r"\r\ncontent-disposition: *form-data; *name=(?:\"(?P<quoted>[^\"\\\r\n]*)\"|(?P<bare>[\w.-]+))"
    r"(?:; *filename=(?P<file>\"[^\"\r\n]*\"|[\w.-]+)(?:; *filename\*=[^\s;]+)?)?"
    r"(?:\r\n(?:content-type: *(?P<type>[^\r\n]*)|content-length: *\d+"
    r"|content-transfer-encoding: *(?:binary|[78]bit)))*",
    re.IGNORECASE,
)
_XML_FIELD = re.compile(
    r"<(?:[\w.-]++:)?([\w.-]++)|(?<![\w.-])([\w.-]++)\s*+=\s*+(\"[^\"<]*+\"|'[^'<]*+')|>\s*+(?:<!\[CDATA\[)?([^<>]++)"
)
# Socket.IO puts a packet type and a namespace before its JSON.
_PACKET_PREFIX = re.compile(r"\d{1,2}(?:/[\w/-]{0,100},)?\d{0,9}(?=[\[{])")


class JsonObject(list[tuple[str, Any]]):
    """Its members in order, with those that repeat a key, since parsers differ on which one wins."""


class _UnreadableError(Exception):
    """Its message completes "The body can't be read: ..."."""


_DECODER = json.JSONDecoder(object_pairs_hook=JsonObject, parse_int=str, parse_float=str, parse_constant=str)


@dataclass(slots=True)
class Body:
    """`json` is set when the whole body is one JSON value, and `unreadable` says why `fields` is incomplete."""

    media_type: str = ""
    fields: list[Field] = field(default_factory=list)
    json: Any = None
    unreadable: str = ""
    _visited: int = 0
    _name_characters: int = 0

    def add(self, name: str, value: Any, depth: int = 0) -> None:
        """Add a value, or the leaves of one that is JSON or a string of JSON."""
        self._visited += 1
        self._name_characters += len(name)
        is_too_long = len(name) > MAX_NAME or self._name_characters > _MAX_NAME_CHARACTERS
        if self._visited > MAX_FIELDS or depth > _MAX_DEPTH or is_too_long:
            raise _UnreadableError("it has too many fields, or names too long or too deeply nested")
        if isinstance(value, str):
            value = parse_json(value) or value
        if isinstance(value, JsonObject) and value:
            for key, member in value:
                self.add(f"{name}.{key}" if name else key, member, depth + 1)
        elif isinstance(value, list) and value:
            for index, item in enumerate(value):
                self.add(f"{name}[{index}]", item, depth + 1)
        else:
            self.fields.append((name, value if isinstance(value, str) else json.dumps(value)))

    def add_form(self, text: str) -> None:
        for pair in text.split("&"):
            name, _, value = map(unquote_plus, pair.partition("="))
            if len(name.strip()) > MAX_NAME and "[" not in name and not value.strip("="):
                self.add("", name)  # No field, but one opaque value, as in a URL that joins many scripts.
            elif pair:
                self.add(name, value)


def parse_json(text: str) -> Any:
    """The object or array that the text spells, else None. Numbers stay strings."""
    if text.lstrip()[:1] not in ("{", "["):
        return None
    try:
        return _DECODER.decode(text)
    except (ValueError, RecursionError):
        return None


def read_query(query: str) -> Body:
    """Some origins also split at semicolons, so those parameters are listed as well."""
    body = Body(FORM)
    try:
        body.add_form(query)
        if ";" in query:
            body.add_form("&".join(part for pair in query.split("&") for part in pair.split(";")[1:] if "=" in part))
    except _UnreadableError as error:
        body.unreadable = str(error)
    return body


def read_body(request: Request, limit: int = MAX_TEXT_BYTES) -> Body:
    content_type = "" if request.is_message else request.headers.get("content-type", "")
    body = Body(content_type.partition(";")[0].strip().lower())
    if not request.body:
        return body
    try:
        if not request.is_message and request.headers.get("content-encoding", "").lower() not in ("", "identity"):
            raise _UnreadableError("it is compressed")
        if "," in content_type:
            raise _UnreadableError("it has more than one type")
        if body.media_type == "multipart/form-data":
            _read_multipart(body, request.body, content_type, limit)
        else:
            _read_text(body, _text(request.body, content_type, limit), request.is_message)
    except _UnreadableError as error:
        body.unreadable = str(error)
    return body


def multipart_pieces(request: Request) -> list[bytes] | None:
    """All that stands between the boundaries of a multipart form, or None unless no origin could cut it elsewhere."""
    plain = _PLAIN_MULTIPART.fullmatch(request.headers.get("content-type", ""))
    if not plain or request.is_message or "content-encoding" in request.headers:
        return None
    boundary = plain[1].encode()
    before, *pieces = request.body.split(b"--" + boundary, MAX_FIELDS)
    if before or not pieces or pieces[-1] not in (b"--", b"--\r\n"):
        return None
    is_plain = all(piece.startswith(b"\r\n") and piece.endswith(b"\r\n") for piece in pieces[:-1])
    # Some parsers look for the boundary without its dashes.
    return pieces if is_plain and not any(boundary in piece for piece in pieces) else None


def _text(data: bytes, content_type: str, limit: int) -> str:
    if len(data) > limit:
        raise _UnreadableError("it is too large")
    if not all(map(_ASCII_CHARSET.fullmatch, _CHARSET.findall(content_type))):
        raise _UnreadableError("it is in an unusual charset")
    try:
        text = data.decode("utf-8-sig")
    except UnicodeDecodeError:
        raise _UnreadableError("it is not UTF-8 text") from None
    if _BINARY.search(text):
        raise _UnreadableError("it is not text")
    return text


def _read_text(body: Body, text: str, is_message: bool) -> None:
    """Many origins ignore the declared type, so JSON is read as JSON under any."""
    media_type = body.media_type
    if is_message:
        prefix = _PACKET_PREFIX.match(text)
        text = text[prefix.end() if prefix else 0 :].removesuffix("\x1e")
    body.json = parse_json(text)
    if body.json is not None:
        body.add("", body.json)
        if media_type == FORM and "=" in text:
            body.add_form(text)
    elif media_type == FORM and not text.lstrip().startswith(('{"', "[{")):
        body.add_form(text)
    elif media_type == "application/graphql":
        body.add("query", text)
    elif "json" in media_type or text.lstrip().startswith(('{"', "[{")):
        _read_json_lines(body, text)
    elif media_type.endswith(("/xml", "+xml")) or text.startswith("<?xml"):
        _read_xml(body, text)
    elif not media_type or media_type.startswith("text/"):
        _read_plain(body, text)
    else:
        raise _UnreadableError("its type is not a form, JSON, XML or text")


def _read_json_lines(body: Body, text: str) -> None:
    for line in filter(str.strip, text.split("\n")):
        try:
            body.add("", _DECODER.decode(line))
        except (ValueError, RecursionError):
            raise _UnreadableError("it is not valid JSON") from None


def _read_plain(body: Body, text: str) -> None:
    if re.match(r"[\w.%\[\]-]{1,100}=", text):  # A form that is sent as text, or with no type.
        body.add_form("&".join(text.splitlines()))
    else:
        body.add("", text)


def _read_xml(body: Body, text: str) -> None:
    if "<!ENTITY" in text:
        raise _UnreadableError("it declares XML entities")
    body.add("", text)
    element = ""
    for match in _XML_FIELD.finditer(text):
        if match[1]:
            body.add("<>", element := match[1])
        else:
            body.add(match[2] or element, match[3][1:-1] if match[2] else match[4])


def _read_multipart(body: Body, data: bytes, content_type: str, limit: int) -> None:
    boundary = _BOUNDARY.search(content_type)
    if not boundary or len(re.findall(r"boundary\S{0,4}\s*=", content_type, re.IGNORECASE)) > 1:
        raise _UnreadableError("its parts have no clear boundary")
    if len(data) > MAX_MULTIPART_BYTES:
        raise _UnreadableError("it is too large")
    before, *parts = data.split(b"--" + (boundary[1] or boundary[2]).encode(errors="replace"), MAX_FIELDS)
    if before.strip() or not parts or parts.pop().rstrip() != b"--":
        raise _UnreadableError("its parts are malformed")
    for part in parts:
        head, separator, content = part.partition(b"\r\n\r\n")
        match = len(head) < 2000 and _PART_HEAD.fullmatch(head.decode(errors="replace"))
        if not (match and separator and content.endswith(b"\r\n")):
            raise _UnreadableError("its parts are malformed")
        name, file, part_type = match["quoted"] or match["bare"] or "", (match["file"] or "").strip('"'), match["type"]
        limit -= len(head)
        # Scripts send fields as nameless blobs, and origins may read those as fields.
        if file and (file != "blob" or not re.search("json|text", part_type or "")):
            body.add(name, f"(the file {file}, {len(content) - 2:,} bytes)")
        else:
            body.add(name, _text(content[:-2], part_type or "", limit))
            limit -= len(content)
