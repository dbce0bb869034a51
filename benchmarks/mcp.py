"""What an agent waits for, with plainview and without it in the same run.

usage: python benchmarks/mcp.py [PAGES] [--every N]

PAGES is a folder of saved HTML pages. They may load nothing, and their own scripts don't run. Without it, only the time
that the wrapper adds to a text result is measured. Exits with 1 if a row misses its target.
"""

import argparse
import contextlib
import json
import os
import random
import re
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from playwright.sync_api import sync_playwright

import plainview
from plainview.browser import find_chromium
from plainview.browser.lockdown import HEIGHT, WIDTH

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from support.mcp_client import installed, speaking_to
from support.site import Site

TARGETS = {"greeting": 1.5, "first page": 1.5, "read a page": 1.25, "screenshot": 3}
PLAINVIEW = [sys.executable, "-P", "-m", "plainview"]
OFFLINE = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.*"
HEADERS = {
    "Content-Type": "text/html; charset=utf-8",
    "Content-Security-Policy": "default-src data:; style-src 'unsafe-inline'",
}
REMOTE = re.compile(rb"<meta[^>]*refresh[^>]*>|<link[^>]*>", re.IGNORECASE)
ROUNDS = 40
SIZES = (1_000, 10_000, 50_000, 200_000)
SERVER = [sys.executable, str(Path(__file__).parents[1] / "tests/support/mcp_server.py")]
WORDS = """copper kettle steel handle lid whistle litre delivery basket price review stock colour kitchen water heat
the a of with for and in keeps holds boils pours ships costs is has new small large"""


def snapshot(size: int, chance: random.Random) -> str:
    """An accessibility tree that differs on every call, so that no cache helps."""
    lines, words = [], WORDS.split()
    while sum(map(len, lines)) < size:
        label, sentence = (" ".join(chance.choices(words, k=count)).capitalize() for count in (3, 14))
        number = len(lines)
        lines.append(
            f'- listitem [ref=e{number}0]:\n  - link "{label}" [ref=e{number}1] [cursor=pointer]:\n'
            f"    - /url: /items/{chance.randrange(10**6)}\n  - paragraph [ref=e{number}2]: {sentence}.\n"
        )
    return "".join(lines)


def round_trip(process: subprocess.Popen[str], text: str) -> float:
    assert process.stdin and process.stdout
    call = {"name": "say", "arguments": {"result": {"content": [{"type": "text", "text": text}]}}}
    line = json.dumps({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": call})
    start = time.perf_counter()
    print(line, file=process.stdin, flush=True)
    reply = process.stdout.readline()
    elapsed = time.perf_counter() - start
    assert len(reply) > len(text), reply
    return elapsed * 1000


def cpu_milliseconds(pid: int) -> float:
    """On Linux. Unlike the time that passes, it hardly depends on what else the machine is doing."""
    user, system = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[11:13]
    return (int(user) + int(system)) * 1000 / os.sysconf("SC_CLK_TCK")


def measure_results() -> None:
    chance = random.Random(0)
    with tempfile.TemporaryDirectory() as state_dir:
        wrapper = [sys.executable, "-m", "plainview", "mcp", f"--state-dir={state_dir}", "--read-tool=say", "--"]
        direct, wrapped = (
            subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
            for command in (SERVER, wrapper + SERVER)
        )
        with direct, wrapped:
            round_trip(wrapped, snapshot(100, chance))
            print("result   direct, ms   wrapped, ms   added, ms   the wrapper's CPU, ms")
            for size in SIZES:
                texts, used = [snapshot(size, chance) for _ in range(ROUNDS)], cpu_milliseconds(wrapped.pid)
                times = [(round_trip(direct, text), round_trip(wrapped, text)) for text in texts]
                before, after = map(statistics.median, zip(*times, strict=True))
                cpu = (cpu_milliseconds(wrapped.pid) - used) / ROUNDS
                print(f"{size // 1000:3} kB {before:12.1f} {after:13.1f} {after - before:11.1f} {cpu:23.1f}")


type Seconds = dict[str, float]


@contextlib.contextmanager
def timing(totals: Seconds, row: str, start: float = 0) -> Iterator[None]:
    start = start or time.perf_counter()
    yield
    totals[row] = totals.get(row, 0) + time.perf_counter() - start


def browse_by_mcp(command: list[str], folder: Path, urls: list[str], totals: Seconds) -> None:
    start = time.perf_counter()
    with speaking_to(command, folder) as agent:
        with timing(totals, "greeting", start):
            agent.tools()
        with timing(totals, "first page", start):
            agent.call("browser_navigate", url=urls[0])
        for url in urls[1:]:
            with timing(totals, "read a page"):
                agent.call("browser_navigate", url=url)
                assert "[ref=" in agent.call("browser_snapshot").text
            with timing(totals, "screenshot"):
                assert agent.call("browser_take_screenshot", type="png").pictures


def browse_by_python(folder: Path | None, urls: list[str], totals: Seconds) -> None:
    """Through the gate, if it is given a state folder. This process has loaded both libraries by then."""
    with contextlib.ExitStack() as stack:
        with timing(totals, "first page"):
            if folder:
                session = stack.enter_context(plainview.launch(allow=["127.0.0.1:*"], state_dir=folder, headless=True))
                page = plainview.GatedPage(session.page, stack.enter_context(plainview.Gate(folder)))
                read = page.read
            else:
                chromium = stack.enter_context(sync_playwright()).chromium
                browser = stack.enter_context(chromium.launch(executable_path=find_chromium(), args=[OFFLINE]))
                page = browser.new_page(viewport={"width": WIDTH, "height": HEIGHT})
                read = partial(page.inner_text, "html")
            page.goto(urls[0])
        for url in urls[1:]:
            with timing(totals, "read a page"):
                page.goto(url)
                read()
            with timing(totals, "screenshot"):
                page.screenshot()


def start_browser(command: list[str], ready: str, _: list[str], totals: Seconds) -> None:
    start = time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True) as process:
        with timing(totals, "start", start):
            assert any(ready in line for line in process.stdout or ())
        process.terminate()


def compare(title: str, urls: list[str], *ways: Callable[[list[str], Seconds], None]) -> Seconds:
    """Each way has two turns with half of the pages, so plainview starts once in a new state folder and once again."""
    plain, protected = totals = [{} for _ in ways]
    for half in (urls[1::2], urls[2::2]):
        for way, total in zip(ways, totals, strict=True):
            way([urls[0], *half], total)
    print(f"\n{title:20} alone, s   with plainview, s   ratio")
    for row in plain:
        count = len(urls) - 1 if row in ("read a page", "screenshot") else 2
        print(f"{row:20} {plain[row] / count:8.2f} {protected[row] / count:19.2f} {protected[row] / plain[row]:7.2f}")
    return {row: protected[row] / plain[row] for row in plain}


def measure_browsing(files: list[Path], site: Site, folder: Path) -> bool:
    pages = [b"<p>Opening hours", *(REMOTE.sub(b"", file.read_bytes()) for file in files)]
    urls = [site.serve(f"/{number}.html", page, HEADERS) for number, page in enumerate(pages)]
    (folder / "offline.json").write_text(json.dumps({"browser": {"launchOptions": {"args": [OFFLINE]}}}))
    server = ["node", installed("node_modules/@playwright/mcp/cli.js")]
    headless = ["--headless", *["--no-sandbox"] * (os.geteuid() == 0)]
    alone = [*server, *headless, "--isolated", "--config=offline.json", f"--executable-path={find_chromium()}"]
    wrapped = [*PLAINVIEW, "mcp", "--state-dir=mcp", "--allow=127.0.0.1:*", "--headless", "--", *server]
    ratios = compare("Playwright MCP", urls, *(partial(browse_by_mcp, each, folder) for each in (alone, wrapped)))
    compare("The Python gate", urls, partial(browse_by_python, None), partial(browse_by_python, folder / "python"))
    bare = [str(find_chromium()), *headless, OFFLINE, f"--user-data-dir={folder}/profile", "--remote-debugging-port=0"]
    protected = [*PLAINVIEW, "browser", f"--state-dir={folder}/browser", "--cdp-port=0", "--headless"]
    starts = partial(start_browser, bare, "DevTools listening"), partial(start_browser, protected, "cdp_url")
    compare("plainview browser", urls, *starts)
    return all(ratios[row] <= target for row, target in TARGETS.items())


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pages", nargs="?", type=Path)
    parser.add_argument("--every", type=int, default=10, help="take every Nth page")
    options = parser.parse_args()
    measure_results()
    if not options.pages:
        return 0
    with Site() as site, tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        return 0 if measure_browsing(sorted(options.pages.glob("*.html"))[:: options.every], site, Path(folder)) else 1


if __name__ == "__main__":
    sys.exit(main())
