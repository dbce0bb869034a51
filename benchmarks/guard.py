"""What the guard costs a browser. Each figure compares a load through the proxy with a direct one in the same run.

usage: python benchmarks/guard.py [PAGES] [--every N] [--repeat N]

PAGES is a folder of saved HTML pages. They may load nothing, and their own scripts don't run. Without it, only
the table and the frame rate are measured.

Loads are timed in CPU time of the main thread. The frame rate is by the clock, so it needs an idle machine.
"""

import argparse
import re
import statistics
import sys
from pathlib import Path

from playwright.sync_api import Page

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from support.chromium import stock_chromium
from support.proxy import running_proxy
from support.site import Site

MAX_MS, MAX_SHARE, MIN_FRAME_RATE, MAX_TABLE_RATIO = 20, 0.1, 0.9, 1.5
TABLE_ROWS = 20_000
SAMPLE = 13
SETTLE_MS = 350
BUSY_SECONDS = 5
SELF_CONTAINED = {"Content-Security-Policy": "default-src data:; style-src 'unsafe-inline'"}
REFRESH = re.compile(rb"<meta[^>]*refresh[^>]*>", re.IGNORECASE)
BUSY_PAGE = """<!doctype html><style>li:nth-child(odd){background:#eee}.off{visibility:hidden}</style><ul id=list></ul>
<script>
const row = (n) => Object.assign(document.createElement("li"), {textContent: `Order ${n} left the warehouse today`});
for (let n = 0; n < 1000; n++) list.append(row(n));
function run(seconds) {
  return new Promise((done) => {
    const start = performance.now();
    let [frames, changed] = [0, 0];
    requestAnimationFrame(function frame() {
      const elapsed = performance.now() - start;
      for (; changed < elapsed; changed++) {
        const item = list.children[(changed * 37) % 1000];
        if (changed % 10 === 0) item.classList.toggle("off");
        else if (changed % 2) item.firstChild.data = `Order ${changed} was delivered`;
        else item.replaceWith(row(changed));
      }
      frames++;
      elapsed < seconds * 1000 ? requestAnimationFrame(frame) : done((frames * 1000) / elapsed);
    });
  });
}
</script>"""


class Tab:
    """A page, with a clock that runs only while its main thread works."""

    def __init__(self, page: Page) -> None:
        self.page = page
        self._devtools = page.context.new_cdp_session(page)
        self._devtools.send("Performance.enable", {"timeDomain": "threadTicks"})

    def busy_ms(self) -> float:
        metrics = self._devtools.send("Performance.getMetrics")["metrics"]
        return 1000 * next(metric["value"] for metric in metrics if metric["name"] == "TaskDuration")

    def load_ms(self, url: str) -> float:
        """The counter starts again with each document."""
        self.page.goto(url, timeout=0)
        self.page.wait_for_timeout(SETTLE_MS)
        return self.busy_ms()

    def frame_rate(self, url: str) -> tuple[float, float]:
        """Frames a second, and the share of the time for which the main thread worked."""
        before = self.load_ms(url)
        rate = self.page.evaluate("run", BUSY_SECONDS)
        return rate, (self.busy_ms() - before) / BUSY_SECONDS / 1000


def visit_site(tab: Tab, site: Site, page: bytes, loads: int) -> tuple[float, float]:
    """The first page from a site, and the quickest of the later ones, each at an address of its own."""
    page = REFRESH.sub(b"", page)
    first, *later = (tab.load_ms(site.serve(f"/{number}.html", page, SELF_CONTAINED)) for number in range(loads))
    return first, min(later)


def measure_loads(guarded: Tab, direct: Tab, files: list[Path], repeat: int) -> bool:
    rows = []
    for file in files:
        with Site() as site:
            first, later = visit_site(guarded, site, file.read_bytes(), 1 + repeat)
            plain_first, plain = visit_site(direct, site, file.read_bytes(), 1 + repeat)
        rows.append((plain, later - plain, first - plain_first))
    load, cost, first_cost = map(statistics.median, zip(*rows, strict=True))
    print(f"{len(files)} pages: the median load takes {load:.0f} ms of the main thread without the guard")
    print(f"  the guard adds {cost:.0f} ms (at worst {max(row[1] for row in rows):.0f}),", end=" ")
    print(f"and {first_cost:.0f} ms to the first page from a site")
    return cost <= max(MAX_MS, MAX_SHARE * load)


def long_table() -> str:
    rows = (
        f"<tr><td>{n}<td>Order {n * 7919 % 100_000} left the warehouse<td><a href=/{n}>Details</a><td>{n % 997}.50"
        for n in range(TABLE_ROWS)
    )
    style = "td{padding:2px 8px;border-bottom:1px solid #ddd}tr:nth-child(odd){background:#f6f6f6}"
    return f"<!doctype html><title>Orders</title><style>{style}</style><table>{''.join(rows)}</table>"


def measure_table(guarded: Tab, direct: Tab, url: str, repeat: int) -> bool:
    pairs = [(guarded.load_ms(url), direct.load_ms(url)) for _ in range(repeat)]
    ours, plain = map(min, zip(*pairs, strict=True))
    print(f"A table of {TABLE_ROWS:,} rows: {ours / plain:.2f} x no proxy ({ours:.0f} against {plain:.0f} ms)")
    return ours <= MAX_TABLE_RATIO * plain


def measure_frames(guarded: Tab, direct: Tab, url: str, repeat: int) -> bool:
    pairs = [(*guarded.frame_rate(url), *direct.frame_rate(url)) for _ in range(repeat)]
    rate, busy, plain_rate, plain_busy = map(statistics.median, zip(*pairs, strict=True))
    print(f"1,000 changes a second: {rate:.1f} frames a second against {plain_rate:.1f} ({rate / plain_rate:.0%});")
    print(f"  main thread {busy:.0%} busy against {plain_busy:.0%}")
    return rate >= MIN_FRAME_RATE * plain_rate


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pages", type=Path, nargs="?")
    parser.add_argument("--every", type=int, help=f"take every Nth page (default: about {SAMPLE} pages in all)")
    parser.add_argument("--repeat", type=int, default=3)
    options = parser.parse_args()
    files = sorted(options.pages.glob("*.html")) if options.pages else []
    files = files[:: options.every or max(1, round(len(files) / SAMPLE))]
    with Site() as site, running_proxy("127.0.0.1:*") as proxy, stock_chromium() as browser:
        guarded, direct = Tab(browser.new_page(proxy=proxy.playwright)), Tab(browser.new_page())
        is_quick = not files or measure_loads(guarded, direct, files, options.repeat)
        is_quick &= measure_table(guarded, direct, site.serve("/table.html", long_table()), options.repeat)
        is_smooth = measure_frames(guarded, direct, site.serve("/busy.html", BUSY_PAGE), options.repeat)
    return 0 if is_quick and is_smooth else 1


if __name__ == "__main__":
    sys.exit(main())
