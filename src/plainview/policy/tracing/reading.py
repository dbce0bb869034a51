"""Turns what a task has read into the keys of its values, and a bounded copy of its text."""

import hashlib
import json
import time
import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from plainview.content import Halves, clean
from plainview.content.formats.readable import Readable, readable, without_seals
from plainview.content.values import Cleaned, Document, Finding, Settings, Sheets
from plainview.policy.tracing.sources import Met, Text
from plainview.policy.tracing.values import keys_in_page

# Characters that are kept of one text, by its shelf. Values are traced in all of it.
MAX_KEPT = {"pages": 200_000, "additions": 30_000}
MAX_WITHHELD = 20_000
MAX_URL = 2000
# A longer body is read after its delivery.
SHORT_BYTES = 1 << 14
# The source of a text that names none, which has low trust.
UNKNOWN = "an unnamed source"


@dataclass(frozen=True, slots=True)
class Reading:
    url: str
    keys: Sequence[str]
    text: Text | None = None
    # As in a Met.
    unlisted: str = ""
    announced: str = ""
    settles: str = ""

    @property
    def met(self) -> Met:
        return Met(self.url, tuple(self.keys), self.unlisted, self.announced, self.settles)


def read_text(source: str, text: str, withheld: Sequence[str] = (), addition: bool = False) -> Reading:
    """`source` is a URL or a name. An `addition` is more of a page, as its scripts or its stream wrote it."""
    content = "\0".join([text, *withheld])
    return _reading(source, Readable(without_seals(text)), withheld, "additions" if addition else "pages", content)


def read_document(document: Document, withheld: Sequence[str], digest: str) -> Reading:
    """Of a cleaned body, which `digest` names. Raises UnreadableError."""
    return _reading(document.url, readable(document), withheld, "pages", digest)


def clean_and_read(
    document: Document, settings: Settings, sheets: Sheets, halves: Halves
) -> tuple[Cleaned, Reading | None]:
    """As `clean`. A short result is read at once, which saves it a second trip to a worker."""
    cleaned = clean(document, settings, sheets, halves)
    if not 0 < len(cleaned.body) <= SHORT_BYTES:
        return cleaned, None
    delivered = Document(cleaned.body, cleaned.content_type, url=document.url)
    return cleaned, read_document(delivered, withheld_texts(cleaned.findings), cleaned.sha256)


def withheld_texts(findings: Sequence[Finding]) -> list[str]:
    return [finding.text for finding in findings if finding.treatment == "withheld"]


def read_report(url: str, report: bytes) -> Reading:
    """Of a report by the guard, once it has been found valid. Not every kind of report has text."""
    sent = json.loads(report)
    shown = "\n".join(" ".join("".join(pieces).split()) for pieces in sent.get("visible", ()))
    reading = read_text(url, shown, sent.get("hidden", ()), addition=True)
    return Reading(reading.url, [*reading.keys, *keys_in_page("\n".join(sent.get("labels", ())))], reading.text)


def text_id(url: str, content: str) -> str:
    return hashlib.blake2b(f"{url[:MAX_URL]}\0{content}".encode(errors="replace"), digest_size=16).hexdigest()


def unpack(text: Text) -> dict[str, Any]:
    """Its `text` and `withheld` passages, and how many characters of each were `cut`."""
    return dict(json.loads(zlib.decompress(text.packed)))


def _reading(url: str, page: Readable, withheld: Sequence[str], shelf: str, content: str) -> Reading:
    url, keys = url[:MAX_URL] or UNKNOWN, keys_in_page(*page)
    if not (page.text.strip() or withheld):
        return Reading(url, keys)
    hidden = "\n".join(" ".join(passage.split()) for passage in withheld)
    kept = {"text": page.text[: MAX_KEPT[shelf]], "withheld": hidden[:MAX_WITHHELD]}
    cut = {"text": len(page.text) - len(kept["text"]), "withheld": len(hidden) - len(kept["withheld"])}
    packed = zlib.compress(json.dumps(kept | {"cut": cut}, ensure_ascii=False).encode(errors="replace"), 1)
    return Reading(url, keys, Text(text_id(url, content), shelf, url, time.time(), packed))
