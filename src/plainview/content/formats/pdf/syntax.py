"""Splits a content stream into operations. It keeps their offsets, so that the stream is edited and not rewritten."""

import io
from collections.abc import Iterator

import regex
from pypdf.generic import ByteStringObject, DictionaryObject, NameObject, PdfObject, TextStringObject, read_object

_REGULAR = rb"[^\s\0()<>\[\]{}/%]"
_SPACE = rb"[\s\0]++|%[^\r\n]*+"
_OPERAND = (
    rb"[-+.\d]++|/" + _REGULAR + rb"*+|<<|>>|<[^<>]*+>?|(?P<string>\((?:[^()\\]++|\\.?|(?&string))*+(?:\)|\Z))"
    rb"|[\[\]{})>]|true|false|null"
)
_OPERATION = regex.compile(rb"(?:%b|%b)*+(?P<operator>%b++|\Z)" % (_SPACE, _OPERAND, _REGULAR), regex.DOTALL)
_TOKEN = regex.compile(rb"%b|(?P<token>%b)" % (_SPACE, _OPERAND), regex.DOTALL)
# An inline image has no length, so its end is the first EI that is followed by something like text.
_IMAGE_END = regex.compile(rb"[\s\0>]EI(?=[\s\0][\s\0 -~]{8}|[\s\0][\s\0 -~]*+\Z|\Z)|\Z")


def operations(source: bytes) -> Iterator[tuple[bytes, int, int]]:
    """Each operator, with the offsets at which its operands start and it ends."""
    position = 0
    while (match := _OPERATION.match(source, position)) and (operator := match["operator"]):
        yield operator, position, match.end()
        position = match.end()
        if operator == b"ID" and (end := _IMAGE_END.search(source, position)):
            position = end.end()


def tokens(operands: bytes) -> list[bytes]:
    return [token for token, _ in _TOKEN.findall(operands) if token]


def is_string(token: bytes) -> bool:
    return token.startswith((b"(", b"<")) and token != b"<<"


def number(token: bytes) -> float:
    try:
        return float(token)
    except ValueError:
        return 0


def value(source: bytes) -> object:
    return read_object(io.BytesIO(source + b" "), None)


def string_bytes(token: bytes) -> bytes:
    string = value(token)
    return bytes(string.original_bytes) if isinstance(string, TextStringObject | ByteStringObject) else b""


def written(item: PdfObject) -> bytes:
    item.write_to_stream(output := io.BytesIO())
    return output.getvalue()


def entry(holder: object, *keys: str) -> object:
    """The value at this path of keys, or None. Any object in a PDF may be missing or of the wrong type."""
    for key in keys:
        holder = holder[key] if isinstance(holder, DictionaryObject) and key in holder else None
    return holder


def dictionary(**entries: PdfObject) -> DictionaryObject:
    return DictionaryObject({NameObject(f"/{key}"): item for key, item in entries.items()})


def text_of(item: object) -> str:
    """What a string object says; nothing for any other object."""
    return item.decode(errors="replace") if isinstance(item, bytes) else str(item) * isinstance(item, TextStringObject)
