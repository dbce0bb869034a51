"""How long the commands take that are not on a browser's path, as a ratio to another checkout in the same run.

Run: python benchmarks/commands.py [--against OTHER/src] [--pdf FILE] [ROW...]
"""

import argparse
import contextlib
import http.client
import http.server
import json
import os
import random
import socket
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import docx
from reportlab.pdfgen.canvas import Canvas

OWN_SOURCE = Path(__file__).parents[1] / "src"
PAGE = "<p>Opening hours are nine to five.<p hidden>Shut at noon on Sundays."
WORDS = "the shop sells copper kettles and ships them within five days of an order to any address in town".split()  # noqa: SIM905
PUSH_MEGABYTES = 100
ACTIONS = 2000

# Takes the folder of a checkout's source, and returns seconds.
type Row = Callable[[Path], float]


def lines(count: int) -> list[str]:
    chance = random.Random(1)
    return [" ".join(chance.choices(WORDS, k=16)).capitalize() + "." for _ in range(count)]


def start(source: Path, *arguments: object) -> subprocess.Popen[bytes]:
    command = [sys.executable, "-m", "plainview", *map(str, arguments)]
    environment = os.environ | {"PYTHONPATH": str(source)}
    return subprocess.Popen(command, env=environment, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)


def timed(source: Path, *arguments: object) -> float:
    began = time.perf_counter()
    if start(source, *arguments).wait() > 1:
        raise SystemExit(f"plainview {arguments[0]} failed in {source}")
    return time.perf_counter() - began


class Sink(http.server.BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_POST(self) -> None:
        self.rfile.read(int(self.headers["Content-Length"]))
        self.send_response(204)
        self.end_headers()

    def log_message(self, *_: object) -> None:
        pass


@contextlib.contextmanager
def posting(source: Path, state: Path, *options: str) -> Iterator[Callable[[str, bytes, str], None]]:
    """Sends to a server on loopback, through a proxy that lets the agent act there."""
    server = http.server.ThreadingHTTPServer(("127.0.0.1", 0), Sink)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    origin = f"http://127.0.0.1:{server.server_port}"
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    policy = state.with_suffix(".toml")
    policy.write_text(f'mode = "action"\nallow = ["{origin}"]\ntrust.high = ["{origin}"]\nactions.budget = {ACTIONS}')
    proxy = start(source, "proxy", "--policy", policy, "--port", port, "--state-dir", state, *options)
    client = http.client.HTTPConnection("127.0.0.1", port)

    def post(path: str, body: bytes, content_type: str) -> None:
        client.request("POST", origin + path, body, {"Content-Type": content_type})
        if (response := client.getresponse()).read() or response.status != 204:
            raise SystemExit(f"the proxy in {source} answered {response.status}")

    try:
        time.sleep(4)  # Until its workers have loaded too.
        yield post
    finally:
        proxy.terminate()
        proxy.wait()
        server.shutdown()


def push(source: Path) -> float:
    command = f"{'a' * 40} {'b' * 40} refs/heads/agent/x\0 report-status".encode()
    body = b"%04x%b0000PACK\0\0\0\2\0\0\0\1" % (len(command) + 4, command) + random.randbytes(PUSH_MEGABYTES << 20)
    with tempfile.TemporaryDirectory() as folder, posting(source, Path(folder, "state"), "--observe") as post:
        began = time.perf_counter()
        post("/app.git/git-receive-pack", body, "application/x-git-receive-pack-request")
        return time.perf_counter() - began


def why(source: Path) -> float:
    with tempfile.TemporaryDirectory() as folder:
        with posting(source, state := Path(folder, "state")) as post:
            for line in lines(ACTIONS):
                post("/notes", json.dumps({"text": line}).encode(), "application/json")
        return timed(source, "why", "--state-dir", state)


def write_inputs(folder: Path) -> None:
    (folder / "page.html").write_text(PAGE)
    request = {"method": "GET", "url": "https://shop.example.test/", "httpVersion": "HTTP/1.1", "headers": []}
    response = {"status": 200, "headers": [{"name": "Content-Type", "value": "text/html"}], "content": {"text": PAGE}}
    entry = {"startedDateTime": "2026-01-01T00:00:00Z", "time": 1, "request": request, "response": response}
    (folder / "one.har").write_text(json.dumps({"log": {"version": "1.2", "entries": [entry]}}))
    canvas, document = Canvas(str(folder / "long.pdf")), docx.Document()
    for number, line in enumerate(lines(300 * 50)):
        canvas.drawString(30, 800 - 15 * (number % 50), line)
        if number % 50 == 49:
            canvas.showPage()
    canvas.save()
    for line in lines(5000):
        document.add_paragraph(line)
    document.save(str(folder / "long.docx"))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rows", nargs="*")
    parser.add_argument("--against", type=Path, help="the src folder of another checkout")
    parser.add_argument("--pdf", type=Path, help="in place of 300 generated pages")
    parser.add_argument("--repeat", type=int, default=3)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        write_inputs(folder := Path(name))
        compared: dict[str, Row] = {
            "scan": lambda source: timed(source, "scan", folder / "page.html"),
            "replay": lambda source: timed(source, "replay", "--allow", "*", folder / "one.har"),
            "pdf": lambda source: timed(source, "scan", options.pdf or folder / "long.pdf"),
            "push": push,
        }
        rows = compared | {"docx": lambda source: timed(source, "scan", folder / "long.docx"), "why": why}
        for row in options.rows or rows:
            sources = [OWN_SOURCE, options.against] if options.against and row in compared else [OWN_SOURCE]
            rounds = [[rows[row](source) for source in sources] for _ in range(options.repeat)]
            own, *other = map(min, zip(*rounds, strict=True))
            print(f"{row}: {own:.2f} s", *(f"against {one:.2f} s, {own / one:.2f} times" for one in other), flush=True)


if __name__ == "__main__":
    main()
