"""Leaks and losses, with Chromium's pixels as the truth. Run it from a checkout with the test extra installed.

generated   seeded pages through a real proxy: the static pass and the guard
show        the page and the sheet that one seed makes
cases       the verdicts in tests/content/strip/static/cases.txt
pages       saved real pages: does any text that the static pass calls hidden show?
"""

import argparse
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from PIL.Image import Image
from selectolax.lexbor import LexborHTMLParser
from support.chromium import stock_chromium
from support.concealing_pages import generate
from support.css_cases import CASES, NUMBER
from support.oracle import Oracle
from support.pixels import VIEWPORT, Camera, Sight, compare
from support.proxy import running_proxy
from support.site import Site

from plainview.content.css.page import in_quirks_mode
from plainview.content.strip.static import HiddenText, find_hidden
from plainview.content.values import MissingSheetsError

SELF_CONTAINED = {"Content-Security-Policy": "default-src data:; style-src 'unsafe-inline'"}
MARK = "\u2060\u2063\u2060"
SCREENS = 12
# Real text has no number to swap, so its words are turned round, which all but keeps their widths.
FIND_MARKED = """mark => {
    const walker = document.createTreeWalker(document, NodeFilter.SHOW_TEXT);
    window.marked = [];
    while (walker.nextNode()) if (walker.currentNode.data.includes(mark)) marked.push(walker.currentNode);
    window.originals = marked.map(node => node.data);
    document.getAnimations().forEach(animation => { try { animation.finish() } catch { animation.cancel() } });
    return [marked.length, document.documentElement.scrollHeight];
}"""
REVERSE = """([from, to]) => marked.forEach((node, index) => {
    const text = originals[index], turn = word => [...word].reverse().join("");
    node.data = index >= from && index < to ? text.replace(/[\\p{L}\\d]+/gu, turn) : text;
})"""


def generated(options: argparse.Namespace) -> bool:
    with (
        Site() as site,
        running_proxy(site.url) as proxy,
        stock_chromium() as browser,
        Oracle(browser, proxy, site) as oracle,
    ):
        for seed in range(options.first, options.first + options.count):
            oracle.judge(seed)
    for name, score in (("static pass", oracle.static), ("guard", oracle.guard)):
        print(f"{name}: {score}\n  leaks: {score.leaks}\n  losses: {score.losses}")
    return not oracle.static.losses and not oracle.guard.losses


def show(options: argparse.Namespace) -> bool:
    page = generate(options.seed, scripts=options.seed % 3 == 0)
    print(f"{page.html}\n\n/* sheet.css */\n{page.sheet}")
    return True


def cases(_: argparse.Namespace) -> bool:
    checked, wrong = [case for case in CASES if case.shows_in_pixels], []
    with Site() as site, stock_chromium() as browser:
        page = browser.new_page(viewport=VIEWPORT)
        camera = Camera(page)
        for case in checked:
            page.goto(site.serve(f"/{case.name}.html", case.page))
            if camera.sights([NUMBER])[NUMBER] is not (Sight.UNSEEN if case.hidden else Sight.SEEN):
                wrong.append(case.name)
    print(f"Chromium agrees with {len(checked) - len(wrong)} of {len(checked)} cases", *wrong)
    return not wrong


def pages(options: argparse.Namespace) -> bool:
    """The pages' scripts and remote files are kept from both sides."""
    files, total, losses = sorted(options.folder.iterdir())[:: options.every], 0, 0
    with Site() as site, stock_chromium() as browser:
        page = browser.new_page(viewport=VIEWPORT)
        page.route(lambda url: not url.startswith(site.url), lambda route: route.fulfill(status=204))
        camera = Camera(page)

        def picture(start: int, end: int) -> Image:
            page.evaluate(REVERSE, [start, end])
            return camera.picture()

        def changes(start: int, end: int) -> bool:
            """The page must also change back, or it is moving of its own accord."""
            before = picture(0, 0)
            if compare(before, after := picture(start, end)) is not Sight.SEEN:
                return False
            return compare(before, picture(0, 0)) is compare(after, picture(start, end)) is Sight.UNSEEN

        def shown(start: int, end: int, height: int) -> list[int]:
            """Those of a range of the marked texts that show, found by halving."""
            for top in range(0, min(height, SCREENS * VIEWPORT["height"]), VIEWPORT["height"]):
                page.evaluate("top => scrollTo({top, behavior: 'instant'})", top)
                if changes(start, end):
                    middle = (start + end) // 2
                    return [start] if middle == start else shown(start, middle, height) + shown(middle, end, height)
            return []

        for file in files:
            page.goto(site.serve(f"/{file.name}", marked_page(file, site.url), SELF_CONTAINED))
            count, height = page.evaluate(FIND_MARKED, MARK)
            total += count
            for index in shown(0, count, height) if count else ():
                losses += 1
                print(f"{file.name}: {page.evaluate('index => originals[index]', index).strip()[:80]!a}", flush=True)
    print(f"{losses} of {total} hidden texts show, on {len(files)} pages")
    return not losses


def marked_page(file: Path, url: str) -> str:
    """The page, with characters that take no room added to each text that the static pass calls hidden."""
    source = file.read_text("utf-8", "replace")
    tree = LexborHTMLParser(source, scripting=True)
    hidden: list[HiddenText]
    try:
        hidden = find_hidden(tree, url, {})
    except MissingSheetsError as missing:
        hidden = find_hidden(tree, url, dict.fromkeys(missing.urls))
    for item in hidden:
        if item.node.is_text_node:
            item.node.insert_after(MARK)
    return ("" if in_quirks_mode(tree) else "<!doctype html>") + tree.root.html


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    commands = parser.add_subparsers(required=True)
    parsers = {run: commands.add_parser(run.__name__) for run in (generated, show, cases, pages)}
    for run, command in parsers.items():
        command.set_defaults(run=run)
    parsers[generated].add_argument("--first", type=int, default=1000, help="the first seed")
    parsers[generated].add_argument("--count", type=int, default=300)
    parsers[show].add_argument("seed", type=int)
    parsers[pages].add_argument("folder", type=Path)
    parsers[pages].add_argument("--every", type=int, default=1)
    options = parser.parse_args()
    return not options.run(options)


if __name__ == "__main__":
    sys.exit(main())
