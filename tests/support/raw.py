"""Clients and origins that misbehave below the level of http.client."""

import contextlib
import http.client
import socket
import ssl
import time

from h2.connection import H2Connection

from support.proxy import Reply

FILM_START = b"\0\0\0\x18ftypmp42"


def connect(port, sent=b""):
    client = socket.create_connection(("127.0.0.1", port), 60)
    client.sendall(sent)
    return client


def head(url, method="GET", *fields):
    return "\r\n".join([f"{method} {url} HTTP/1.1", f"Host: {url.split('/')[2]}", *fields, "", ""]).encode()


def reply_on(client):
    response = http.client.HTTPResponse(client)
    response.begin()
    return Reply(response.status, response.headers, response.read())


def is_hung_up(client):
    """Reads to the end. False if the connection stays open for as long as its time-out."""
    try:
        with contextlib.suppress(ConnectionError):
            while client.recv(1 << 20):
                pass
    except TimeoutError:
        return False
    return True


def http2_client(proxy, url, method):
    """A socket in a tunnel, the state of its connection, and the head of a request for the URL."""
    _, _, authority, path = url.split("/", 3)
    client = connect(proxy.port, f"CONNECT {authority} HTTP/1.1\r\n\r\n".encode())
    client.recv(1024)
    context = ssl.create_default_context(cafile=proxy.ca)
    context.set_alpn_protocols(["h2"])
    client, state = context.wrap_socket(client, server_hostname="127.0.0.1"), H2Connection()
    state.initiate_connection()
    fields = {":method": method, ":scheme": "https", ":authority": authority, ":path": f"/{path}"}
    return client, state, list(fields.items())


def unread_http2_get(proxy, url, count=1):
    """A client that asks over HTTP/2 and never opens its window, as a browser does with a paused film."""
    client, state, fields = http2_client(proxy, url, "GET")
    for stream in range(1, 2 * count, 2):
        state.send_headers(stream, [*fields, ("sec-fetch-dest", "video")], end_stream=True)
    client.sendall(state.data_to_send())
    return client


class Flood:
    """A Site's handler that sends `start`, then `piece` until `limit` bytes have gone or its client has."""

    def __init__(self, start, piece, limit=float("inf"), pause=0):
        self.start, self.piece, self.limit, self.pause = start, piece, limit, pause
        self.sent = self.ended = 0

    @classmethod
    def of(cls, media_type, piece, first=b"", **options):
        return cls(f"HTTP/1.1 200 OK\r\nContent-Type: {media_type}\r\n\r\n".encode() + first, piece, **options)

    def __call__(self, handler):
        handler.close_connection = True
        try:
            handler.wfile.write(self.start)
            while self.sent < self.limit:
                handler.wfile.write(self.piece)
                self.sent += len(self.piece)
                time.sleep(self.pause)
        finally:
            self.ended += 1

    def sent_when_still(self, seconds=0.5):
        before = 0
        while not before or before != self.sent:
            before = self.sent
            time.sleep(seconds)
        return before
