"""Measures the whole proxy, and exits 1 if a row misses its bar. docs/internals/speed.md has the method."""

import argparse
import asyncio
import contextlib
import json
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import AsyncIterator, Iterator
from dataclasses import astuple, dataclass
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parent.parent / "tests"))

from speed_rig.bodies import Bodies
from speed_rig.browsing import chromium, fresh_tab, put_page
from speed_rig.client import connected, get, send_all, small_requests
from speed_rig.origin import Resource, running_origin
from speed_rig.proxies import PLAINVIEW, Cost, Proxy, megabytes_in, mitmdump, plainview
from support.tls import make_certificate

HERE = Path(__file__).parent
MEGABYTE = 10**6
LINE = "{:<48}{:>9}{:>7}{:>9}{:>6}  {:<7}{}"


@dataclass
class Row:
    name: str
    value: float
    cpu: float | None
    bar: float
    goal: float | None = None
    detail: str = ""
    at_least: bool = False

    @property
    def is_met(self) -> bool:
        return self.value >= self.bar if self.at_least else self.value <= self.bar

    def __str__(self) -> str:
        cpu, bar = "" if self.cpu is None else f"{self.cpu:.2f}", f"{'>=' if self.at_least else '<='} {self.bar:g}"
        verdict = "ok" if self.is_met else "MISSED"
        return LINE.format(self.name, f"{self.value:.2f}", cpu, bar, self.goal or "", verdict, self.detail)


def ratios(one: Cost, other: Cost) -> tuple[float, float]:
    return one.clock / other.clock, one.cpu / other.cpu


def in_turns(number: int, *sides: tuple[Proxy, Cost]) -> Iterator[tuple[Proxy, Cost]]:
    """Each side goes first as often as the other."""
    return iter(sides) if number % 2 else reversed(sides)


def milliseconds(count: int, *costs: Cost) -> str:
    return " against ".join(f"{cost.clock / count * 1000:.0f}" for cost in costs) + " ms"


async def pages(options: argparse.Namespace) -> AsyncIterator[Row]:
    files, ours, theirs = sorted(options.pages.iterdir())[:: options.every], Cost(), Cost()
    async with (
        running_origin() as origin,
        plainview(f"--allow={origin.url}") as proxy,
        mitmdump(f"--scripts={HERE / 'speed_rig' / 'soup_addon.py'}") as soup,
    ):
        for side in (proxy, soup):
            await send_all(side.port, [get(origin.put("/", Resource("text/html", Bodies().page(300))))])
        for number, file in enumerate(files):
            request = get(origin.put(f"/{number}.html", Resource("text/html", file.read_bytes())))
            for side, cost in in_turns(number, (proxy, ours), (soup, theirs)):
                with side.charging(cost):
                    await send_all(side.port, [request])
    detail = f"{milliseconds(len(files), ours, theirs)}, {len(files)} pages"
    yield Row("A real page / BeautifulSoup addon", *ratios(ours, theirs), 0.5, 0.25, detail)


async def browser(_: argparse.Namespace) -> AsyncIterator[Row]:
    loads, bodies = 10, Bodies()
    with tempfile.TemporaryDirectory() as folder:
        for name, protocol in {"HTTP/2": "h2", "HTTP/1.1": "http/1.1"}.items():
            ours, theirs, (root, tls) = Cost(), Cost(), make_certificate(Path(folder))
            tls.set_alpn_protocols([protocol])
            async with (
                running_origin(tls) as origin,
                plainview(f"--allow={origin.url}", f"--upstream-ca={root}") as proxy,
                mitmdump(f"--set=ssl_verify_upstream_trusted_ca={root}") as bare,
                chromium() as running,
            ):
                for number in range(1 + loads):
                    url = put_page(origin, bodies)
                    for side, cost in in_turns(number, (proxy, ours), (bare, theirs)):
                        async with fresh_tab(running, side.port) as tab:
                            with side.charging(cost if number else Cost()):
                                await tab.goto(url)
            detail = milliseconds(loads, ours, theirs)
            yield Row(f"50 subresources, {name} origin / bare", *ratios(ours, theirs), 1.25, 1.1, detail)


async def small(_: argparse.Namespace) -> AsyncIterator[Row]:
    rounds, count, connections, bodies, ours, theirs = 8, 400, 16, Bodies(), Cost(), Cost()
    async with running_origin() as origin, plainview(f"--allow={origin.url}") as proxy, mitmdump() as bare:
        for number in range(1 + rounds):
            requests = small_requests(origin, bodies, count)
            for side, cost in in_turns(number, (proxy, ours), (bare, theirs)):
                with side.charging(cost if number else Cost()):
                    await send_all(side.port, requests, connections)
                await side.settle()
    detail = " against ".join(f"{rounds * count / cost.clock:.0f}" for cost in (ours, theirs)) + " a second"
    yield Row("Small requests a second / bare", *ratios(theirs, ours), 0.8, 1.0, detail, at_least=True)


async def download(_: argparse.Namespace) -> AsyncIterator[Row]:
    """A film, since an archive would be held for its owner's approval."""
    rounds, ours, theirs = 2, Cost(), Cost()
    block = b"\0\0\0\x18ftypisom" + Bodies().random.randbytes(MEGABYTE - 12)
    async with (
        running_origin() as origin,
        plainview(f"--allow={origin.url}") as proxy,
        mitmdump("--set=stream_large_bodies=1m") as bare,
    ):
        short, long = ([get(origin.put(f"/{size}.mp4", Resource("video/mp4", block, size)))] for size in (10, 1000))
        for side in (proxy, bare):
            await send_all(side.port, short)
        status = Path(f"/proc/{proxy.pid}/status")
        before = megabytes_in(status, "VmHWM")
        for number in range(rounds):
            for side, cost in in_turns(number, (proxy, ours), (bare, theirs)):
                with side.charging(cost):
                    await send_all(side.port, long)
        after = megabytes_in(status, "VmHWM")
    yield Row("A 1 GB download / bare, streaming", *ratios(ours, theirs), 1.1, 1.0, milliseconds(rounds, ours, theirs))
    yield Row("  its peak memory / that after 10 MB", after / before, None, 1.1, 1.0, f"{after:.0f} MB")


async def latency(_: argparse.Namespace) -> AsyncIterator[Row]:
    bodies, idle, busy = Bodies(), [], []
    async with running_origin() as origin, plainview(f"--allow={origin.url}") as proxy, connected(proxy.port) as client:

        async def timed(request: bytes) -> float:
            await asyncio.sleep(0.005)
            start = time.perf_counter()
            await client.send(request)
            return time.perf_counter() - start

        await send_all(proxy.port, small_requests(origin, bodies, 200), 4)
        await proxy.settle()
        for number in range(2):
            large = get(origin.put(f"/{number}.html", Resource("text/html", bodies.page(10 * MEGABYTE))))
            requests = small_requests(origin, bodies, 6000)
            idle += [await timed(requests.pop()) for _ in range(500)]
            cleaning = asyncio.create_task(send_all(proxy.port, [large]))
            while requests and not cleaning.done():
                busy.append(await timed(requests.pop()))
            await cleaning
    during, alone = (statistics.quantiles(times, n=100)[-1] * 1000 for times in (busy, idle))
    detail = f"{during:.1f} against {alone:.1f} ms; the slowest of {len(busy)} took {max(busy) * 1000:.0f} ms"
    yield Row("99th percentile beside a 10 MB page / idle", during / alone, None, 3, 1.5, detail)


async def growth(_: argparse.Namespace) -> AsyncIterator[Row]:
    results = json.loads(subprocess.check_output([sys.executable, "-m", "speed_rig.growth"], cwd=HERE))
    for name, (once, tenfold) in results.items():
        detail = milliseconds(1, Cost(tenfold[0]), Cost(once[0]))
        yield Row(f"Ten times a {name}: time", tenfold[0] / once[0], tenfold[1] / once[1], 12, 10, detail)
        # Less than a megabyte is lost in what the allocator has in hand.
        yield Row("  memory", max(tenfold[2], 1) / max(once[2], 1), None, 12, 10, f"{tenfold[2]:.0f} MB")


async def start(_: argparse.Namespace) -> AsyncIterator[Row]:
    starts, sizes = [], []
    for _round in range(3):
        async with plainview() as proxy:
            starts.append(astuple(proxy.start))
            sizes.append(proxy.megabytes())
    yield Row("Seconds to listen, with a new CA", *map(statistics.median, zip(*starts, strict=True)), 2)
    yield Row("Seconds for --help", *map(statistics.median, zip(*(time_help() for _ in range(5)), strict=True)), 0.3)
    yield Row("Megabytes when idle, with workers", max(sizes), None, 400)


def time_help() -> tuple[float, float]:
    clock, cpu = time.perf_counter(), sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    subprocess.run([*PLAINVIEW, "--help"], stdout=subprocess.DEVNULL, check=True)
    return time.perf_counter() - clock, sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - cpu


MEASURES = {each.__name__: each for each in (pages, browser, small, download, latency, growth, start)}


async def main() -> bool:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rows", nargs="*", metavar="ROW", help=f"any of {', '.join(MEASURES)}; by default all")
    parser.add_argument("--pages", type=Path, metavar="FOLDER", help="saved pages; without it, that row is left out")
    parser.add_argument("--every", type=int, default=1, metavar="N", help="take every Nth page")
    options = parser.parse_args()
    if unknown := set(options.rows) - set(MEASURES):
        parser.error(f"no such row: {', '.join(unknown)}")
    if "pages" in options.rows and not options.pages:
        parser.error("the row pages needs --pages FOLDER")
    print(LINE.format("", "measured", "CPU", "bar", "goal", "", "").rstrip())
    missed = False
    for name in options.rows or [name for name in MEASURES if options.pages or name != "pages"]:
        async with contextlib.aclosing(MEASURES[name](options)) as rows:
            async for row in rows:
                print(str(row).rstrip(), flush=True)
                missed |= not row.is_met
    return missed


if __name__ == "__main__":
    sys.exit(asyncio.run(main()))
