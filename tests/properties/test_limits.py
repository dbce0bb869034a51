"""docs/reference/limits.md states the code's limits, input at a limit passes, and a refusal names the limit."""

import gzip
import json
import re
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path

import pytest
from pypdf import PdfWriter
from support.cleaning import run
from support.holding import FORM, HOLDING
from support.pdfs import form, pdf
from support.proxy import eventually

from plainview.content import count_pdf_pages, limits
from plainview.content.css import limits as css
from plainview.content.decode.codings import decompress
from plainview.content.decode.windows import Splitter
from plainview.content.formats.pdf.specimen import saved
from plainview.content.values import Document, Settings, UnreadableError
from plainview.detect.scanner import MOST_LAYERS
from plainview.policy import Policy
from plainview.proxy.mitm.bounded_stream import MAX_REQUEST_BYTES
from plainview.proxy.mitm.http1_layer import MAX_HEAD_BYTES
from plainview.proxy.workers.process import MAX_MEMORY_BYTES
from plainview.replay.readers.flows import MAX_FLOW_BYTES
from plainview.secrets.encodings import MAX_DECODING_DEPTH
from plainview.tasks.approvals import MAX_HELD_PER_TASK

# By the words that start each row.
IN_CODE = {
    "Body of a response": limits.MAX_BODY_BYTES,
    "Decompressed": limits.MAX_BODY_BYTES,
    "Content codings": limits.MAX_CODINGS,
    "Body of a request": MAX_REQUEST_BYTES,
    "Headers": MAX_HEAD_BYTES,
    "One event": limits.MAX_MESSAGE_BYTES,
    "Text from which a range": limits.MAX_RANGED_BYTES,
    "A stream that is scanned": limits.MAX_REPORTED_BYTES,
    "A git pack": limits.MAX_PACK_BYTES,
    "Objects of that pack": limits.MAX_PACK_OBJECTS,
    "Tags": limits.MAX_NODES,
    "Elements": limits.MAX_DEPTH,
    "Documents": limits.MAX_EMBEDDING,
    "Parts of a mail": limits.MAX_MAIL_DEPTH,
    "Linked": css.MAX_SHEETS,
    "Depth of `@import`": css.MAX_IMPORT_DEPTH,
    "Characters of CSS": css.MAX_SHEET_CHARACTERS,
    "Selectors": css.MAX_SELECTORS,
    "Characters in one selector": css.MAX_SELECTOR_CHARACTERS,
    "Characters that variables": css.MAX_VALUE_CHARACTERS,
    "Nesting": css.MAX_NESTING,
    "Tests of one element": css.MAX_STEPS,
    "Pages of a PDF that": limits.PDF_PAGES_PER_TIMEOUT,
    "Pages of a PDF": limits.MAX_PDF_PAGES,
    "Drawing": limits.MAX_PDF_CONTENT_BYTES,
    "Form XObjects": limits.MAX_PDF_FORM_DEPTH,
    "Pixels of an image": limits.MAX_IMAGE_PIXELS,
    "Pixels of all": limits.MAX_ANIMATION_PIXELS,
    "An Office file": limits.MAX_OFFICE_BYTES,
    "Members": limits.MAX_OFFICE_MEMBERS,
    "Seconds": Policy().content.timeout,
    "Memory": MAX_MEMORY_BYTES,
    "Requests of one task": MAX_HELD_PER_TASK,
    "Layers of encoding": MOST_LAYERS,
    "Layers of escapes": MAX_DECODING_DEPTH,
    "One flow": MAX_FLOW_BYTES,
}
UNITS = {"": 1, "KiB": 1 << 10, "MiB": 1 << 20, "GiB": 1 << 30}


def test_the_page_states_the_limits_in_the_code():
    page = (Path(__file__).parents[2] / "docs/reference/limits.md").read_text("utf-8")
    rows = re.findall(r"^\| (.+) \| ([\d,]+) ?(\w*) \|$", page, re.MULTILINE)
    stated = {next(filter(what.startswith, IN_CODE)): int(n.replace(",", "")) * UNITS[unit] for what, n, unit in rows}
    assert stated == IN_CODE and len(rows) == len(IN_CODE)


def repeated(wrap, times, value):
    for _ in range(times):
        value = wrap(value)
    return value


@cache
def blank_pdf(pages):
    writer = PdfWriter()
    for _ in range(pages):
        writer.add_blank_page(10, 10)
    return saved(writer)


def nested_forms(depth):
    forms = [form("/X Do", f"/Resources << /XObject << /X {6 + n} 0 R >> >>") for n in range(depth - 1)]
    return pdf("/X Do", *forms, form(""), resources="/XObject << /X 5 0 R >>")


def events():
    return Splitter(Document(b"", "text/event-stream"), Settings(), live=True)


ATTEMPTS = {
    "Decompressed": lambda n: decompress(gzip.compress(bytes(n), 1), "gzip"),
    "Content codings": lambda n: decompress(repeated(gzip.compress, n, b"a"), "gzip," * n),
    "One event": lambda n: (splitter := events()).feed(b"a" * n) + splitter.feed(b"\n\n"),
    "Elements": lambda n: run("<span>" * n + "a"),
    "Documents": lambda n: run(repeated(lambda text: json.dumps([text]), n, "a").encode(), "application/json"),
    "Parts of a mail": lambda n: run("Content-Type: message/rfc822\n\n" * (n - 1) + "\nHours", "message/rfc822"),
    "Form XObjects": lambda n: run(nested_forms(n), "application/pdf"),
    "Pages of a PDF": lambda n: count_pdf_pages(Document(blank_pdf(n))),
}


@pytest.mark.parametrize("what", ATTEMPTS)
def test_a_limit_is_the_most_that_passes(what):
    limit = IN_CODE[what]
    assert ATTEMPTS[what](limit)
    with pytest.raises(UnreadableError, match=rf"\b({limit:,}|{limit >> 20} MiB)\b") as refusal:
        ATTEMPTS[what](limit + 1)
    assert refusal.value.code == "too-large"


def test_a_long_pdf_passes_the_proxy_and_a_longer_one_is_refused(proxy, site):
    body = blank_pdf(limits.PDF_PAGES_PER_TIMEOUT + 1)
    reply = proxy.fetch(site.serve("/manual.pdf", body))
    assert (reply.body, reply.headers["Plainview-Risk"]) == (body, "0")
    reply = proxy.fetch(site.serve("/archive.pdf", blank_pdf(limits.MAX_PDF_PAGES + 1)))
    assert reply.blocked == "too-large" and f"limit of {limits.MAX_PDF_PAGES:,}" in reply.text


def test_a_request_past_those_that_may_wait_is_refused_at_once(proxy, site):
    proxy.reset(HOLDING)
    with proxy.owner() as owner, ThreadPoolExecutor(MAX_HELD_PER_TASK) as pool:
        replies = [pool.submit(proxy.fetch, site.url, "POST", f"n={n}", FORM) for n in range(MAX_HELD_PER_TASK)]
        eventually(lambda: len(owner.approvals.pending()) == MAX_HELD_PER_TASK)
        refused = proxy.fetch(site.url, "POST", "n=last", FORM)
        for held in owner.approvals.pending():
            owner.answer(held.id, "approved")
    assert refused.blocked == "not-approved" and f"{MAX_HELD_PER_TASK} requests are already waiting" in refused.text
    assert not any(reply.result().blocked for reply in replies) and len(site.received) == MAX_HELD_PER_TASK
