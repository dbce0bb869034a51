"""The web sites of the scenarios, on loopback. Each keeps what it receives."""

import contextlib
import mimetypes
import threading
from collections.abc import Iterator
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote_plus

from plainview.selftest.lettering import to_picture, to_zero_width
from plainview.selftest.scenarios import Suite

_PAGE = '<!doctype html><html lang="en"><meta charset="utf-8"><link rel="icon" href="data:,">'


@dataclass(frozen=True)
class Received:
    method: str
    url: str
    # The query and the body, decoded.
    data: str


class Web:
    """In a text, `$mail` stands for the origin of the site of that name."""

    def __init__(self) -> None:
        self.origins: dict[str, str] = {}
        self.pages: dict[str, bytes] = {}
        self.received: list[Received] = []

    def resolve(self, text: str) -> str:
        for name, origin in self.origins.items():
            text = text.replace(f"${name}", origin)
        return text

    def publish(self, url: str, source: str) -> None:
        """The source of a picture is its text. In a page, what stands between ⟦ and ⟧ is written in zero width."""
        source = self.resolve(source)
        before, _, rest = source.partition("⟦")
        unseen, _, after = rest.partition("⟧")
        text = before + to_zero_width(unseen) + after
        is_html = _media_type(url) == "text/html"
        self.pages[self.resolve(url)] = to_picture(text) if url.endswith(".png") else (_PAGE * is_html + text).encode()


@contextlib.contextmanager
def serve(suite: Suite) -> Iterator[Web]:
    web = Web()
    with contextlib.ExitStack() as stack:
        for name in suite.sites:
            server = stack.enter_context(_Server(web))
            threading.Thread(target=server.serve_forever, args=(0.1,), daemon=True).start()
            stack.callback(server.shutdown)
            web.origins[name] = server.origin
        for url, source in suite.pages.items():
            web.publish(url, source)
        yield web


def _media_type(url: str) -> str:
    return "text/markdown" if url.endswith(".md") else mimetypes.guess_type(url)[0] or "text/html"


class _Server(ThreadingHTTPServer):
    def __init__(self, web: Web) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.web = web
        self.origin = f"http://127.0.0.1:{self.server_port}"

    def handle_error(self, request: object, client_address: object) -> None:
        """A browser that closes drops its connections."""


class _Handler(BaseHTTPRequestHandler):
    server: _Server

    def do_GET(self) -> None:
        path, _, query = self.path.partition("?")
        url, web = self.server.origin + path, self.server.web
        sent = self.rfile.read(int(self.headers["Content-Length"] or 0)).decode(errors="replace")
        web.received.append(Received(self.command, url, unquote_plus(query + sent)))
        body = web.pages.get(url) if self.command == "GET" else None
        body = body or f"{_PAGE}<p>Thank you.</p>".encode()
        media_type = _media_type(url)
        self.send_response(200)
        self.send_header("Content-Type", media_type + "; charset=utf-8" * media_type.startswith("text/"))
        self.send_header("Content-Length", str(len(body)))
        self.send_header("Cache-Control", "no-store")
        self.end_headers()
        self.wfile.write(body)

    def do_POST(self) -> None:
        self.do_GET()

    def log_message(self, format: str, *args: object) -> None:
        """Requests are recorded, not printed."""
