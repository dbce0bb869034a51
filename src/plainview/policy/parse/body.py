"""A request's body as named fields. What an origin could read otherwise than we do counts as unreadable."""

import json
import re
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import unquote_plus

from plainview.content.decode.codings import decompress
from plainview.policy.parse.git_push import read_push
from plainview.policy.parse.multipart import UnreadableBodyError, read_parts
from plainview.policy.request import Request

type Field = tuple[str, str]

# Files in a multipart body are only stepped over, so they may be larger.
MAX_TEXT_BYTES = 1 << 20
MAX_FIELDS = 4000
MAX_NAME = 300
_MAX_DEPTH = 32
# Of all names together, each of which repeats those of its parents.
_MAX_NAME_CHARACTERS = 150_000
FORM = "application/x-www-form-urlencoded"

_GZIP = b"\x1f\x8b\x08"
_CHARSET = re.compile(r"charset\s*=\s*\"?([^\s\";]*)", re.IGNORECASE)
_ASCII_CHARSET = re.compile(r"utf-?8|(?:us-)?ascii|iso-8859-\d+|latin-?1|windows-125\d", re.IGNORECASE)
_BINARY = re.compile(r"[\x00-\x08]")
_XML_FIELD = re.compile(
    r"<(?:[\w.-]++:)?([\w.-]++)|(?<![\w.-])([\w.-]++)\s*+=\s*+(\"[^\"<]*+\"|'[^'<]*+')|>\s*+(?:<!\[CDATA\[)?([^<>]++)"
)
# Socket.IO puts a packet type and a namespace before its JSON.
_PACKET_PREFIX = re.compile(r"\d{1,2}(?:/[\w/-]{0,100},)?\d{0,9}(?=[\[{])")


class JsonObject(list[tuple[str, Any]]):
    """Its members in order, with those that repeat a key, since parsers differ on which one wins."""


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
            raise UnreadableBodyError("it has too many fields, or names too long or too deeply nested")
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


def members_of(value: Any) -> dict[str, Any]:
    """Empty unless it is an object with no repeated key."""
    members = dict(value) if isinstance(value, JsonObject) else {}
    return members if members and len(members) == len(value) else {}


def read_query(query: str) -> Body:
    """Some origins also split at semicolons, so those parameters are listed as well."""
    body = Body(FORM)
    try:
        body.add_form(query)
        if ";" in query:
            body.add_form("&".join(part for pair in query.split("&") for part in pair.split(";")[1:] if "=" in part))
    except UnreadableBodyError as error:
        body.unreadable = str(error)
    return body


def read_body(request: Request, limit: int = MAX_TEXT_BYTES) -> Body:
    content_type = "" if request.is_message else request.headers.get("content-type", "")
    body = Body(content_type.partition(";")[0].strip().lower())
    if not request.body:
        return body
    if (push := read_push(request)) and not push.unreadable:
        return Body(body.media_type, push.fields, unreadable="" if push.pack_at is None else "it holds git objects")
    try:
        if not request.is_message and request.headers.get("content-encoding", "").lower() not in ("", "identity"):
            raise UnreadableBodyError("it is compressed")
        if "," in content_type:
            raise UnreadableBodyError("it has more than one type")
        if body.media_type == "multipart/form-data":
            _read_multipart(body, request, limit)
        else:
            _read_text(body, _text(request.body, content_type, limit), request.is_message)
    except UnreadableBodyError as error:
        body.unreadable = str(error)
    return body


def is_compressed(request: Request) -> bool:
    return bool(request.body) and ("content-encoding" in request.headers or request.body.startswith(_GZIP))


def plain_body(request: Request) -> bytes:
    """Scripts often compress what they send without saying so. Raises UnreadableError."""
    coding = "" if request.is_message else request.headers.get("content-encoding", "")
    body = decompress(request.body, coding) if coding else request.body
    return decompress(body, "gzip") if body.startswith(_GZIP) else body


def is_ascii_compatible(content_type: str) -> bool:
    return all(map(_ASCII_CHARSET.fullmatch, _CHARSET.findall(content_type)))


def _text(data: bytes, content_type: str, limit: int) -> str:
    if len(data) > limit:
        raise UnreadableBodyError("it is too large")
    if not is_ascii_compatible(content_type):
        raise UnreadableBodyError("it is in an unusual charset")
    try:
        text = data.decode("utf-8-sig")
    except UnicodeDecodeError:
        raise UnreadableBodyError("it is not UTF-8 text") from None
    if _BINARY.search(text):
        raise UnreadableBodyError("it is not text")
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
        raise UnreadableBodyError("its type is not a form, JSON, XML or text")


def _read_json_lines(body: Body, text: str) -> None:
    for line in filter(str.strip, text.split("\n")):
        try:
            body.add("", _DECODER.decode(line))
        except (ValueError, RecursionError):
            raise UnreadableBodyError("it is not valid JSON") from None


def _read_plain(body: Body, text: str) -> None:
    if re.match(r"[\w.%\[\]-]{1,100}=", text):  # A form that is sent as text, or with no type.
        body.add_form("&".join(text.splitlines()))
    else:
        body.add("", text)


def _read_xml(body: Body, text: str) -> None:
    if "<!ENTITY" in text:
        raise UnreadableBodyError("it declares XML entities")
    body.add("", text)
    element = ""
    for match in _XML_FIELD.finditer(text):
        if match[1]:
            body.add("<>", element := match[1])
        else:
            body.add(match[2] or element, match[3][1:-1] if match[2] else match[4])


def _read_multipart(body: Body, request: Request, limit: int) -> None:
    for part in read_parts(request):
        limit -= len(part.head)
        size = part.end - part.start
        # Scripts send fields as nameless blobs, and origins may read those as fields.
        if part.file and (part.file != "blob" or not re.search("json|text", part.content_type)):
            body.add(part.name, f"(the file {part.file}, {size:,} bytes)")
        else:
            body.add(part.name, _text(request.body[part.start : part.end], part.content_type, limit))
            limit -= size
