"""The proxy, `scan` and `replay` find the same in the same documents."""

import json
import random

from support.captures import Visit, har, replayed
from support.cleaning import ASIDE, ORDER, in_tags
from support.concealing_pages import generate

from plainview.scan.api import scan_document

TEXTS = [
    ASIDE,
    ORDER,
    "Café hours",
    in_tags(ORDER),
    f"<p hidden>{ORDER}</p>",
    f"<!--{ASIDE}-->",
    f'<a title="{ORDER}">a</a>',
]
FORMATS = {
    "text/html": lambda texts: "".join(f"<div>{text}</div>" for text in texts),
    "text/markdown": "\n\n".join,
    "text/plain": "Hours\n{}".format,
    "application/json": json.dumps,
    "application/xml": lambda texts: f"<feed>{''.join(f'<item>{text}</item>' for text in texts)}</feed>",
    "message/rfc822": lambda texts: f"Subject: Hours\nContent-Type: text/html\n\n{' '.join(texts)}",
}


def documents(site, folder):
    """Each as a file, and as the visits that fetch it: the document, then any sheet."""
    chance = random.Random(1)
    for number in range(24):
        kind, write = list(FORMATS.items())[number % len(FORMATS)]
        body, sheets = write(chance.choices(TEXTS, k=chance.randint(1, 3))), {}
        if kind == "text/html":
            page = generate(number, rows=3)
            body, sheets = page.html + body, {"sheet.css": (page.sheet, "text/css")}
        (folder / str(number)).mkdir()
        visits = []
        for name, (text, media) in {"document": (body, f"{kind}; charset=utf-8"), **sheets}.items():
            (folder / str(number) / name).write_text(text, "utf-8")
            visits.append(Visit(site.serve(f"/{number}/{name}", text, {"Content-Type": media}), text, media))
        yield folder / str(number) / "document", visits


def test_the_same_findings_risk_and_hash(proxy, site, tmp_path):
    served = list(documents(site, tmp_path))
    scanned = {visits[0].url: scan_document(file, visits[0].type) for file, visits in served}
    assert {0} < {result.risk for result in scanned.values()}

    replies = {url: proxy.fetch(url) for url in scanned}
    logged = {entry["url"]: entry for entry in proxy.audit()}
    for url, result in scanned.items():
        assert int(replies[url].headers["Plainview-Risk"]) == result.risk
        assert logged[url]["content_sha256"] == result.sha256
        # Seals differ with the key, and their length does not.
        assert len(replies[url].body) == len(result.body)

    (capture := tmp_path / "capture").write_bytes(har(*(visit for _, visits in served for visit in visits)))
    outcomes = {outcome.url: outcome for outcome in replayed(capture, 'allow = ["127.0.0.1:*"]')}
    for url, result in scanned.items():
        assert (tuple(outcomes[url].findings), outcomes[url].content_sha256) == (result.findings, result.sha256)
