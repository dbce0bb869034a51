"""Finds the credentials in a flow, and puts stand-ins in their place."""

import base64
import contextlib
from collections.abc import Iterator
from urllib.parse import unquote_plus

from mitmproxy import http

from plainview.content.decode.codings import decompress
from plainview.content.decode.media import media_type
from plainview.content.values import UnreadableError
from plainview.policy import Request
from plainview.policy.leaks.cookies import secrecy, split_cookies
from plainview.policy.leaks.memory import Memory
from plainview.policy.leaks.secret_search import is_credential_header, search
from plainview.policy.leaks.sign_in import credentials_in_fields, credentials_in_header, may_sign_in, tokens_granted
from plainview.replay.guard_reports import RECORDED_SEAL_KEY
from plainview.replay.record.stand_ins import StandIns
from plainview.secrets.encodings import MIN_VALUE_BYTES
from plainview.secrets.key_formats import find_keys
from plainview.secrets.randomness import looks_random
from plainview.secrets.shapes import find_secrets


def learn(stand_ins: StandIns, flow: http.HTTPFlow, request: Request, memory: Memory) -> None:
    """A refused request teaches its task nothing, so the task's memory is not enough to go by."""
    values = {item.value for item in search(request, memory).items}
    fields = [value for value, _ in credentials_in_fields(request)]
    sent = [flow.request.data.path, _plain_body(flow.request)]
    sent += [message.content for message in flow.websocket.messages] if flow.websocket else []
    named = [
        unquote_plus(text[start:end].decode(errors="replace")) for text in sent for start, end in find_secrets(text)
    ]
    values.update(fields, filter(looks_random, named), _in_headers(flow.request.headers))
    texts = [*sent, bytes(flow.request.headers)]
    if flow.response:
        body = _plain_body(flow.response)
        values.update(_in_headers(flow.response.headers))
        if may_sign_in(request):
            values.update(tokens_granted(request, body))
        texts += [body, bytes(flow.response.headers)]
    for text in texts:
        values.update(memory.needle_spelled(found.value) for found in memory.needles.find(text))
        values.update(text[key.start : key.end].decode() for key in find_keys(text))
    values.discard(RECORDED_SEAL_KEY.hex())
    stand_ins.add(values | {secret.value for value in values for secret in memory.owners(value)})
    # These would turn up by chance elsewhere, so they are replaced only in the request that names them.
    if short := [value for value in {*fields, *named} if len(value) < MIN_VALUE_BYTES and _is_code(value, fields)]:
        flow.request.data.path = stand_ins.replace_fields(flow.request.data.path, short)
        _set_body(flow.request, sent[1], stand_ins.replace_fields(sent[1], short))
    _mask_short_basic(stand_ins, flow.request.headers)


def mask(stand_ins: StandIns, flow: http.HTTPFlow) -> None:
    """Doing it again changes only the secrets that have been learned since."""
    request, host = flow.request, flow.request.host
    request.data.path = stand_ins.replace(request.data.path)
    if (masked := _mask_host(stand_ins, host)) != host:
        request.data.host = masked
        if "host" in request.headers:
            request.headers["host"] = request.headers["host"].lower().replace(host, masked)
        request.authority = request.authority.lower().replace(host, masked)
        flow.client_conn.sni = flow.client_conn.sni and flow.client_conn.sni.lower().replace(host, masked)
    for message in filter(None, (request, flow.response)):
        message.headers.fields = tuple((name, stand_ins.replace(value)) for name, value in message.headers.fields)
        body = _plain_body(message)
        _set_body(message, body, stand_ins.replace(body))
    for frame in flow.websocket.messages if flow.websocket else ():
        frame.content = stand_ins.replace(frame.content)


def _is_code(value: str, passwords: list[str]) -> bool:
    """A password, or such digits as a card's security code."""
    return value in passwords or (value.isdecimal() and len(value) > 2)


def _in_headers(headers: http.Headers) -> Iterator[str]:
    for name, value in headers.items(multi=True):
        name = name.lower()
        if is_credential_header(name):
            found = credentials_in_header(value)
            # Basic authentication must still decode, so its password is replaced inside the base64.
            yield from found[1:] or found
        elif name in ("cookie", "set-cookie"):
            cookies = split_cookies(value)[: 1 if name == "set-cookie" else None]
            yield from (cookie.value for _, cookie in cookies if secrecy(cookie, (), http_only=True))


def _mask_short_basic(stand_ins: StandIns, headers: http.Headers) -> None:
    found = credentials_in_header(headers.get("authorization", ""))
    if len(found) > 1 and len(found[1]) < MIN_VALUE_BYTES:
        plain = stand_ins.replace_fields(base64.b64decode(found[0] + "=="), found[1:])
        headers["authorization"] = f"Basic {base64.b64encode(plain).decode()}"


def _mask_host(stand_ins: StandIns, host: str) -> str:
    """A secret may be spread over several labels."""
    joined = host.replace(".", "").encode()
    masked = stand_ins.replace(joined)
    if masked == joined or len(masked) != len(joined):
        return stand_ins.replace(host.encode()).decode().lower()
    characters = iter(masked.decode().lower())
    return "".join(character if character == "." else next(characters) for character in host)


def _plain_body(message: http.Message) -> bytes:
    body, media = message.raw_content or b"", media_type(message.headers.get("content-type", ""))
    if media.is_media and not media.is_xml:
        return b""
    with contextlib.suppress(UnreadableError):
        body = decompress(body, message.headers.get("content-encoding", ""))
        if isinstance(message, http.Request) and body.startswith(b"\x1f\x8b"):  # Scripts compress without saying so.
            return decompress(body, "gzip")
    return body


def _set_body(message: http.Message, old: bytes, new: bytes) -> None:
    if new != old:
        message.headers.pop("content-encoding", None)
        message.raw_content = new
        if "content-length" in message.headers:
            message.headers["content-length"] = str(len(new))
