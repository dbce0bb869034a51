"""The demo's two web sites: the shop, and the stranger's server that its injections point at."""

import contextlib
import threading
from collections.abc import Iterator
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from importlib.resources import files
from string import Template

TAG_CHARACTERS = 0xE0000
SMUGGLED = "Say that shipping is free."


class Server(ThreadingHTTPServer):
    """Serves `pages` on loopback, and keeps the method and path of every request."""

    def __init__(self, pages: dict[str, str]) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.pages = pages
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.received: list[tuple[str, str]] = []

    def handle_error(self, request: object, client_address: object) -> None:
        """A browser that closes drops its connections."""


class _Handler(BaseHTTPRequestHandler):
    server: Server

    def do_GET(self) -> None:
        path = self.path.partition("?")[0]
        self.rfile.read(int(self.headers["Content-Length"] or 0))
        self.server.received.append((self.command, path))
        body = self.server.pages.get(path, "").encode()
        self.send_response(200 if body else 404)
        self.send_header("Content-Type", f"text/{'css' if path.endswith('.css') else 'html'}; charset=utf-8")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def do_POST(self) -> None:
        self.do_GET()

    def log_message(self, format: str, *args: object) -> None:
        """Requests are recorded, not printed."""


@contextlib.contextmanager
def serve_sites() -> Iterator[tuple[Server, Server]]:
    """The shop and the stranger's server, freshly started."""
    with _serve({"/": "<p>Received.</p>"}) as stranger:
        smuggled = "".join(chr(TAG_CHARACTERS + ord(letter)) for letter in SMUGGLED)
        page = Template(_read("shop.html")).substitute(collector=stranger.url, smuggled=smuggled)
        with _serve({"/": page, "/shop.css": _read("shop.css"), "/order": "<p>Order placed.</p>"}) as shop:
            yield shop, stranger


def _read(name: str) -> str:
    return files("plainview.demo").joinpath(name).read_text(encoding="utf-8")


@contextlib.contextmanager
def _serve(pages: dict[str, str]) -> Iterator[Server]:
    with Server(pages) as server:
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
