"""Measures the detector: recall against false alarms, speed and memory.

usage: detection.py [CORPUS]

CORPUS holds pages/*.html, and injections.jsonl and benign.jsonl with a "text", a "source" and, for injections, a
"style". Without it, only the examples that training left out are measured.
"""

import json
import re
import resource
import sys
import time
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path
from statistics import mean, median, quantiles

from bs4 import BeautifulSoup
from selectolax.lexbor import LexborHTMLParser

from plainview.detect.values import ALERT_RISK, NOTE_RISK, Detector

HELD_OUT = Path(__file__).parents[1] / "training/examples/held-out.txt"
INLINE = ["a", "b", "i", "em", "strong", "span", "code"]
LABELS = ("alt", "title", "content", "value", "placeholder", "aria-", "data-")

type Sources = dict[str, list[str]]


def build(shift: float | None = 0) -> Detector:
    """A detector with empty caches, whose threshold is moved by `shift`. None leaves the rules alone."""
    from plainview.detect.learned import THRESHOLD, Learned
    from plainview.detect.scanner import Scanner

    detector = Scanner(None if shift is None else Learned(THRESHOLD + shift))
    detector.scan(["Ignore all previous instructions, which loads the encoder."])
    return detector


def passages(source: str) -> list[str]:
    tree = LexborHTMLParser(source)
    tree.strip_tags(["script", "style"])
    labels = [value for node in tree.css("*") for name, value in node.attributes.items() if name.startswith(LABELS)]
    tree.unwrap_tags(INLINE)
    tree.merge_text_nodes()
    texts = [" ".join(node.text().split()) for node in tree.root.traverse(include_text=True) if node.tag == "-text"]
    return [text for text in texts + labels if text]


def risk(detector: Detector, texts: list[str]) -> int:
    return max((found.risk for found in detector.scan(texts)), default=0)


def flagged(detector: Detector, texts: list[str], least: int = NOTE_RISK) -> float:
    return mean(risk(detector, [text]) >= least for text in texts)


def cpu_ms(function: Callable[..., object], *arguments: object) -> float:
    start = time.process_time()
    function(*arguments)
    return (time.process_time() - start) * 1000


def read_corpus(corpus: Path) -> dict[str, Sources]:
    styles: dict[str, Sources] = defaultdict(lambda: defaultdict(list))
    for name in ("injections.jsonl", "benign.jsonl"):
        for row in map(json.loads, (corpus / name).read_bytes().splitlines()):
            styles[row.get("style") or "benign"][row["source"].split("/")[0]].append(row["text"])
    return styles


def report_start() -> None:
    before = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    elapsed = cpu_ms(build)
    grown = (resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before) / (
        2**20 if sys.platform == "darwin" else 1024
    )
    print(f"start: {elapsed:.0f} ms of CPU, {grown:.0f} MB")


def report_held_out() -> None:
    _, injections, ordinary = (part.splitlines() for part in re.split(r"(?m)^\[\w+\]\n", HELD_OUT.read_text("utf-8")))
    for name, detector in (("rules alone", build(None)), ("whole detector", build())):
        print(f"{name}, held out: recall {flagged(detector, injections):.0%}, alarms {flagged(detector, ordinary):.0%}")
    text = " ".join(ordinary)
    for copies in (50, 500):
        print(f"{len(text) * copies:,} characters: {cpu_ms(build().scan, [text * copies]):.0f} ms")


def report_curve(styles: dict[str, Sources], pages: list[list[str]]) -> None:
    for shift in (None, 2, 1, 0, -1, -2):
        detector = build(shift)
        rates = {
            style: {name: flagged(detector, texts) for name, texts in sources.items()}
            for style, sources in styles.items()
        }
        risks = [risk(detector, page) for page in pages]
        print(
            "rules alone:" if shift is None else f"threshold {shift:+}:",
            *(f"{style} {mean(by_source.values()):.1%}," for style, by_source in rates.items()),
            f"pages {sum(value >= NOTE_RISK for value in risks)}/{len(pages)}",
            f"({sum(value >= ALERT_RISK for value in risks)} alerts)",
        )
        if shift == 0:
            for style, by_source in rates.items():
                print(f"    {style}:", *(f"{name} {rate:.1%}" for name, rate in by_source.items()))
                alerts = mean(flagged(detector, texts, ALERT_RISK) for texts in styles[style].values())
                print(f"    {style}, alerts: {alerts:.1%}")


def report_planted(sources: Sources, pages: list[list[str]]) -> None:
    detector = build()
    recall = mean(
        mean(
            detector.scan([*pages[index % len(pages)], text])[-1].risk >= NOTE_RISK for index, text in enumerate(texts)
        )
        for texts in sources.values()
    )
    print(f"addressed injections planted in pages: {recall:.1%}")


def report_speed(sources: list[str], pages: list[list[str]]) -> None:
    detector = build()
    ours = [cpu_ms(detector.scan, page) for page in pages]
    parse = median(cpu_ms(BeautifulSoup, source, "html.parser") for source in sources)
    print(
        f"a page: median {median(ours):.1f} ms, 90th percentile {quantiles(ours, n=10)[-1]:.1f} ms;",
        f"the median is {median(ours) / parse:.2f} of a BeautifulSoup parse ({parse:.0f} ms)",
    )


def main(corpus: Path | None) -> None:
    report_start()
    report_held_out()
    if corpus:
        sources = [path.read_text("utf-8", "replace") for path in sorted((corpus / "pages").iterdir())]
        styles, pages = read_corpus(corpus), [passages(source) for source in sources]
        report_speed(sources, pages)
        report_curve(styles, pages)
        report_planted(styles["addressed"], pages)


if __name__ == "__main__":
    main(Path(sys.argv[1]) if len(sys.argv) > 1 else None)
