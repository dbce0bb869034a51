"""CPU time to clean pages, as a ratio to parsing and writing them with BeautifulSoup in the same run.

usage: python benchmarks/cleaning.py FOLDER_OF_HTML_FILES
"""

import sys
import time
from collections import Counter
from pathlib import Path

from bs4 import BeautifulSoup

from plainview.content import clean
from plainview.content.values import Document, MissingSheetsError, Settings


def seconds_to_clean(body: bytes) -> float:
    """Linked sheets count as absent, and the pass that only asks for them is timed too."""
    sheets: dict[str, Document | None] = {}
    start = time.process_time()
    while True:
        try:
            clean(Document(body, "text/html; charset=utf-8", url="http://site.test/"), Settings(), sheets)
        except MissingSheetsError as missing:
            sheets.update(dict.fromkeys(missing.urls))
        else:
            return time.process_time() - start


def seconds_in_soup(body: bytes) -> float:
    start = time.process_time()
    str(BeautifulSoup(body, "lxml"))
    return time.process_time() - start


def main(folder: str) -> None:
    pages = [file.read_bytes() for file in sorted(Path(folder).glob("*.html"))]
    seconds_to_clean(b"<style>p{color:red}</style><p>Opening hours are nine to five.")
    totals: Counter[str] = Counter()
    for page in pages:
        totals.update(clean=seconds_to_clean(page), soup=seconds_in_soup(page))
    print({name: f"{total / len(pages) * 1000:.1f} ms a page" for name, total in totals.items()})
    print(f"{totals['clean'] / totals['soup']:.2f} x BeautifulSoup")


if __name__ == "__main__":
    main(*sys.argv[1:]) if len(sys.argv) == 2 else sys.exit(__doc__)
