"""The small HTTP server behind the admin and status ports. It has its own threads, and never holds up the proxy."""

import contextlib
import json
import socket
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from http import HTTPStatus
from urllib.parse import unquote

import structlog

from plainview.http_server import ListeningServer, QuietHandler, in_background

# On every answer. A gateway refuses to deliver a response that has it.
SERVICE_HEADER = "Plainview-Service"
MAX_BODY_BYTES = 256 << 10

log = structlog.get_logger()


@dataclass(frozen=True)
class Call:
    method: str
    path: tuple[str, ...]
    authorization: str
    body: bytes
    peer: str


@dataclass(frozen=True)
class Reply:
    status: int
    body: bytes
    media_type: str = "text/plain; charset=utf-8"


def json_reply(value: object, status: int = HTTPStatus.OK) -> Reply:
    return Reply(status, json.dumps(value).encode() + b"\n", "application/json")


def error_reply(status: int, reason: str) -> Reply:
    return json_reply({"error": reason}, status)


@contextlib.contextmanager
def serving(listener: socket.socket, answer: Callable[[Call], Reply]) -> Iterator[None]:
    with in_background(_Server(listener, answer)):
        yield


class _Server(ListeningServer):
    def __init__(self, listener: socket.socket, answer: Callable[[Call], Reply]) -> None:
        super().__init__(listener, _Handler)
        self.answer = answer


class _Handler(QuietHandler):
    server: _Server

    def do_GET(self) -> None:
        reply = self._reply()
        challenge = {"WWW-Authenticate": "Bearer"} if reply.status == HTTPStatus.UNAUTHORIZED else {}
        self.reply(reply.status, reply.media_type, reply.body, challenge)

    def do_POST(self) -> None:
        self.do_GET()

    def do_DELETE(self) -> None:
        self.do_GET()

    def end_headers(self) -> None:
        self.send_header(SERVICE_HEADER, "1")
        self.send_header("Cache-Control", "no-store")
        super().end_headers()

    def _reply(self) -> Reply:
        length = self.headers.get("Content-Length", "0").strip()
        if not length.isdecimal() or "Transfer-Encoding" in self.headers:
            return error_reply(HTTPStatus.LENGTH_REQUIRED, "send the body with a Content-Length")
        if float(length) > MAX_BODY_BYTES:
            return error_reply(HTTPStatus.REQUEST_ENTITY_TOO_LARGE, f"a body may have {MAX_BODY_BYTES >> 10} KiB")
        path = tuple(map(unquote, self.path.partition("?")[0].strip("/").split("/")))
        body = self.rfile.read(int(length))
        if len(body) < int(length):  # No body at all would mean every default.
            return error_reply(HTTPStatus.BAD_REQUEST, "the body was cut short")
        call = Call(self.command, path, self.headers.get("Authorization", ""), body, self.client_address[0])
        try:
            return self.server.answer(call)
        except Exception as error:
            log.error("internal error", reason=repr(error), exc_info=error)
            return error_reply(HTTPStatus.INTERNAL_SERVER_ERROR, "plainview failed; see its log")
