"""A first visit in Chromium over a network with delay, as a ratio to bare mitmdump in the same run.

usage: python benchmarks/network.py [--round-trip MS] [--loads N]
"""

import argparse
import asyncio
import contextlib
import sys
import tempfile
import time
from collections.abc import AsyncIterator
from pathlib import Path
from urllib.parse import urlsplit

sys.path.insert(0, str(Path(__file__).parent.parent / "tests"))

from speed_rig.bodies import Bodies
from speed_rig.browsing import chromium, fresh_tab, put_page
from speed_rig.origin import running_origin
from speed_rig.proxies import mitmdump, plainview
from support.tls import make_certificate

BAR = 1.1


@contextlib.asynccontextmanager
async def delayed(url: str, round_trip: float) -> AsyncIterator[str]:
    """The URL of a relay that holds each chunk for half a round trip, and a new connection for a whole one."""
    loop, far = asyncio.get_running_loop(), urlsplit(url)

    async def carry(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        with contextlib.suppress(OSError):
            while chunk := await reader.read(1 << 20):
                loop.call_later(round_trip / 2, lambda data=chunk: writer.is_closing() or writer.write(data))
        loop.call_later(round_trip, writer.close)

    async def join(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        with contextlib.suppress(asyncio.CancelledError):
            await asyncio.sleep(round_trip)
            far_reader, far_writer = await asyncio.open_connection(far.hostname, far.port)
            await asyncio.gather(carry(reader, far_writer), carry(far_reader, writer))

    with contextlib.closing(await asyncio.start_server(join, far.hostname, 0)) as server:
        yield f"https://{far.hostname}:{server.sockets[0].getsockname()[1]}"


async def measure(protocol: str, round_trip: float, loads: int) -> float:
    bodies, seconds = Bodies(), [0.0, 0.0]
    async with contextlib.AsyncExitStack() as stack:
        root, tls = make_certificate(Path(stack.enter_context(tempfile.TemporaryDirectory())))
        tls.set_alpn_protocols([protocol])
        origin = await stack.enter_async_context(running_origin(tls))
        origin.url = await stack.enter_async_context(delayed(origin.url, round_trip))
        proxy = await stack.enter_async_context(plainview(f"--allow={origin.url}", f"--upstream-ca={root}"))
        bare = await stack.enter_async_context(mitmdump(f"--set=ssl_verify_upstream_trusted_ca={root}"))
        browser = await stack.enter_async_context(chromium())
        for number in range(1 + loads):  # The first round warms up.
            url = put_page(origin, bodies)
            for side, each in enumerate((proxy, bare)):
                async with fresh_tab(browser, each.port) as tab:
                    start = time.perf_counter()
                    await tab.goto(url)
                    seconds[side] += (time.perf_counter() - start) * bool(number)
    ours, theirs = (total / loads * 1000 for total in seconds)
    print(f"{protocol} origin: {ours / theirs:.2f} x bare mitmdump ({ours:.0f} against {theirs:.0f} ms)")
    return ours / theirs


async def main() -> bool:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--round-trip", type=float, default=60, metavar="MS")
    parser.add_argument("--loads", type=int, default=10, metavar="N")
    options = parser.parse_args()
    ratios = [await measure(protocol, options.round_trip / 1000, options.loads) for protocol in ("h2", "http/1.1")]
    return max(ratios) > BAR


if __name__ == "__main__":
    sys.exit(asyncio.run(main()))
