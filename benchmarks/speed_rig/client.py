"""A plain HTTP client of a proxy, and the mix of small requests."""

import asyncio
import contextlib
import re
from collections.abc import AsyncIterator

from speed_rig.bodies import Bodies
from speed_rig.origin import Origin, Resource

_LENGTH = re.compile(rb"(?i)\r\ncontent-length: *(\d+)")
_BROWSER = {
    "User-Agent": "Mozilla/5.0 (X11; Linux x86_64) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/156.0.0.0",
    "sec-ch-ua": '"Chromium";v="156", "Not_A Brand";v="24"',
    "sec-ch-ua-mobile": "?0",
    "sec-ch-ua-platform": '"Linux"',
    "Accept-Encoding": "gzip, deflate, br, zstd",
    "Accept-Language": "en-GB,en;q=0.9",
    "Sec-Fetch-Site": "same-origin",
    "Cookie": "_ga=GA1.2.1834729104.1700000000; theme=dark; sid=5f1d7c0a9b3e4862a7d0c4e19b6f3a58",
}
# Of every 20: how many, the path, Sec-Fetch-Dest, Sec-Fetch-Mode, Accept, Content-Type, the body and its size.
_MIX = (
    (5, "/api/items?after={}&limit=10", "empty", "cors", "*/*", "application/json", Bodies.json, 1500),
    (2, "/items/{}", "document", "navigate", "text/html,*/*;q=0.8", "text/html; charset=utf-8", Bodies.page, 3000),
    (2, "/static/{}.css", "style", "no-cors", "text/css,*/*;q=0.1", "text/css", Bodies.sheet, 4000),
    (4, "/static/{}.js", "script", "no-cors", "*/*", "text/javascript", Bodies.script, 8000),
    (7, "/images/{}.png", "image", "no-cors", "image/avif,image/webp,*/*;q=0.8", "image/png", Bodies.picture, 8000),
)


def get(url: str, headers: dict[str, str] | None = None) -> bytes:
    fields = "".join(f"{name}: {value}\r\n" for name, value in (headers or {}).items())
    return f"GET {url} HTTP/1.1\r\nHost: {url.split('/')[2]}\r\n{fields}\r\n".encode()


def small_requests(origin: Origin, bodies: Bodies, count: int) -> list[bytes]:
    requests = []
    for number in range(count // 20):
        kinds = [kind for share, *kind in _MIX for _ in range(share)]
        bodies.random.shuffle(kinds)
        headers = _BROWSER | {"Referer": f"{origin.url}/items/{bodies.name()}"}
        for path, destination, mode, accept, content_type, make, size in kinds:
            resource = Resource(content_type, make(bodies, size))
            is_compressed = number % 2 and destination != "image"
            url = origin.put(path.format(bodies.name()), resource.compressed() if is_compressed else resource)
            requests.append(
                get(url, headers | {"Accept": accept, "Sec-Fetch-Dest": destination, "Sec-Fetch-Mode": mode})
            )
    return requests


class Client:
    def __init__(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self._reader, self._writer = reader, writer

    async def send(self, request: bytes) -> None:
        """Reads the whole response, and ends the run unless it is a 200."""
        self._writer.write(request)
        head = await self._reader.readuntil(b"\r\n\r\n")
        if not head.startswith(b"HTTP/1.1 200") or not (length := _LENGTH.search(head)):
            raise RuntimeError(f"{request.split()[1].decode()} was answered with {head.decode()}")
        left = int(length[1])
        while left:
            if not (data := await self._reader.read(left)):
                raise RuntimeError(f"the response to {request.split()[1].decode()} was cut short")
            left -= len(data)


@contextlib.asynccontextmanager
async def connected(port: int) -> AsyncIterator[Client]:
    reader, writer = await asyncio.open_connection("127.0.0.1", port, limit=1 << 20)
    with contextlib.closing(writer):
        yield Client(reader, writer)


async def send_all(port: int, requests: list[bytes], connections: int = 1) -> None:
    waiting = iter(requests)

    async def work() -> None:
        async with connected(port) as client:
            for request in waiting:
                await client.send(request)

    await asyncio.gather(*(work() for _ in range(connections)))
