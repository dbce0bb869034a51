"""A loopback origin that costs little, so that the proxy is what gets measured."""

import asyncio
import contextlib
import gzip
import ssl
import uuid
from collections.abc import AsyncIterator
from dataclasses import dataclass
from email.utils import formatdate

from h2 import events
from h2.config import H2Configuration
from h2.connection import H2Connection


@dataclass(frozen=True)
class Resource:
    content_type: str
    body: bytes
    # HTTP/1 only: the body is sent this many times over.
    repeat: int = 1
    is_gzip: bool = False

    def compressed(self) -> "Resource":
        return Resource(self.content_type, gzip.compress(self.body, 4), is_gzip=True)

    def headers(self) -> list[tuple[str, str]]:
        return [
            *([("content-encoding", "gzip")] if self.is_gzip else []),
            ("content-type", self.content_type),
            ("content-length", str(len(self.body) * self.repeat)),
            ("date", formatdate(usegmt=True)),
            ("server", "nginx/1.27.3"),
            ("etag", f'"{hash(self.body) % 2**64:016x}"'),
            ("cache-control", "public, max-age=3600"),
            ("x-content-type-options", "nosniff"),
            ("strict-transport-security", "max-age=63072000; includeSubDomains; preload"),
            ("permissions-policy", "camera=(), geolocation=(), microphone=()"),
            ("x-request-id", str(uuid.uuid4())),
        ]


_ABSENT = Resource("image/x-icon", b"")


class Origin:
    url: str

    def __init__(self) -> None:
        self._resources: dict[str, Resource] = {}

    def put(self, path: str, resource: Resource) -> str:
        self._resources[path] = resource
        return self.url + path

    async def serve(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        tls = writer.get_extra_info("ssl_object")
        speak = self._http2 if tls and tls.selected_alpn_protocol() == "h2" else self._http1
        with contextlib.closing(writer), contextlib.suppress(OSError, EOFError, asyncio.CancelledError):
            await speak(reader, writer)

    async def _http1(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        while head := await reader.readuntil(b"\r\n\r\n"):
            resource = self._resources.get(head.split(b" ", 2)[1].decode(), _ABSENT)
            fields = "".join(f"{name}: {value}\r\n" for name, value in resource.headers())
            writer.write(f"HTTP/1.1 200 OK\r\n{fields}\r\n".encode() + resource.body)
            for _ in range(resource.repeat - 1):
                await writer.drain()
                writer.write(resource.body)

    async def _http2(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        connection = H2Connection(H2Configuration(client_side=False, header_encoding="utf-8"))
        connection.initiate_connection()
        unsent: dict[int, bytes] = {}
        while data := await reader.read(1 << 16):
            for event in connection.receive_data(data):
                if isinstance(event, events.RequestReceived):
                    resource = self._resources.get(str(dict(event.headers)[":path"]), _ABSENT)
                    connection.send_headers(event.stream_id, [(":status", "200"), *resource.headers()])
                    unsent[event.stream_id] = resource.body
                elif isinstance(event, events.StreamReset):
                    unsent.pop(event.stream_id, None)
            unsent = {stream: rest for stream, body in unsent.items() if (rest := _send(connection, stream, body))}
            writer.write(connection.data_to_send())


def _send(connection: H2Connection, stream: int, body: bytes) -> bytes:
    """What flow control leaves for later."""
    while body and (room := min(connection.local_flow_control_window(stream), connection.max_outbound_frame_size)):
        connection.send_data(stream, body[:room])
        body = body[room:]
    if not body:
        connection.end_stream(stream)
    return body


@contextlib.asynccontextmanager
async def running_origin(tls: ssl.SSLContext | None = None) -> AsyncIterator[Origin]:
    origin = Origin()
    with contextlib.closing(await asyncio.start_server(origin.serve, "127.0.0.1", 0, ssl=tls)) as server:
        origin.url = f"{'https' if tls else 'http'}://127.0.0.1:{server.sockets[0].getsockname()[1]}"
        yield origin
