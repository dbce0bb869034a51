"""A web site on loopback that remembers what reached it."""

import contextlib
import mimetypes
import threading
from dataclasses import dataclass
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@dataclass
class Received:
    method: str
    target: str
    headers: Message
    body: bytes


class Site:
    """Use as a context manager. `serve` publishes a fixed body; `handle` gives a path to a function."""

    def __init__(self, address="127.0.0.1", tls=None, port=0):
        self.received: list[Received] = []
        self.connections = 0
        self._handlers = {}
        # A function that answers for every other path.
        self.otherwise = None
        self._server = _Server((address, port), _handler_for(self))
        if tls:
            self._server.socket = tls.wrap_socket(self._server.socket, server_side=True)
        self.port = self._server.server_port
        self.url = f"{'https' if tls else 'http'}://{address}:{self.port}"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()

    def serve(self, path, body, headers=None, status=200):
        """Publish a body and return its URL. A header set to None is left out."""
        media_type = mimetypes.guess_type(path)[0] or "text/html"
        if isinstance(body, str):
            media_type += "; charset=utf-8"
            body = body.encode()
        fields = {"Content-Type": media_type, "Content-Length": len(body), **(headers or {})}

        def reply(handler):
            handler.send_response(status)
            for name, value in fields.items():
                if value is not None:
                    handler.send_header(name, str(value))
            handler.end_headers()
            if handler.command != "HEAD":
                handler.wfile.write(body)

        return self.handle(path, reply)

    def handle(self, path, reply):
        """Have `reply(handler)` write the whole response, and return the URL."""
        self._handlers[path] = reply
        return self.url + path

    @property
    def targets(self):
        return [request.target for request in self.received]


class _Server(ThreadingHTTPServer):
    request_queue_size = 256

    def finish_request(self, request, client_address):
        with contextlib.suppress(OSError):  # Clients hang up whenever they like.
            super().finish_request(request, client_address)


def _handler_for(site):
    class Handler(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"
        disable_nagle_algorithm = True

        def setup(self):
            site.connections += 1
            super().setup()

        def __getattr__(self, name):
            if name.startswith("do_"):
                return self.dispatch
            raise AttributeError(name)

        def dispatch(self):
            self.body = body = self.rfile.read(int(self.headers["Content-Length"] or 0))
            site.received.append(Received(self.command, self.path, self.headers, body))
            if reply := site._handlers.get(self.path.partition("?")[0], site.otherwise):
                reply(self)
            else:
                self.send_response(404)
                self.send_header("Content-Length", "0")
                self.end_headers()

        def log_message(self, *_):
            pass

    return Handler
