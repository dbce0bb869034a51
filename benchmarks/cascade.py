"""CPU time of the static pass on saved pages, as a share of a BeautifulSoup parse-and-serialise in the same run.

Each page is judged once, as on a first visit. Its remote sheets count as unreachable.
"""

import argparse
import gc
import statistics
import time
from collections.abc import Callable
from pathlib import Path

from bs4 import BeautifulSoup
from selectolax.lexbor import LexborHTMLParser

from plainview.content.strip.static import find_hidden
from plainview.content.values import MissingSheetsError

URL = "https://example.test/"


def judge(tree: LexborHTMLParser) -> None:
    try:
        find_hidden(tree, URL, {})
    except MissingSheetsError as missing:
        find_hidden(tree, URL, dict.fromkeys(missing.urls))


def milliseconds[T](job: Callable[[T], object], subject: T) -> float:
    gc.collect()  # Neither side pays for the other's garbage.
    gc.freeze()
    start = time.process_time()
    job(subject)
    return (time.process_time() - start) * 1000


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    ours, soup = [], []
    for file in sorted(parser.parse_args().folder.iterdir()):
        body = file.read_bytes()
        ours.append(milliseconds(judge, LexborHTMLParser(body, scripting=True)))
        soup.append(milliseconds(lambda markup: str(BeautifulSoup(markup, "lxml")), body))
    for name, times in (("static pass", ours), ("BeautifulSoup", soup)):
        print(f"{name}: mean {statistics.mean(times):.1f} ms, median {statistics.median(times):.1f} ms")
    print(f"{sum(ours) / sum(soup):.2f} x BeautifulSoup, on {len(ours)} pages")


if __name__ == "__main__":
    main()
