"""Cleans the markup that a page's script gives a frame in which no script may run, and so no guard."""

import json

from plainview.content.formats.html.context import Context
from plainview.content.inspection import Inspection
from plainview.content.strip.guard.rendered import Frame
from plainview.content.values import Document, Finding, MissingSheetsError, Settings


def clean_frame(report: bytes, settings: Settings, _run: str) -> tuple[bytes, str, list[Finding]]:
    """Like `scan_rendered`. The frame's linked sheets are not fetched."""
    from plainview.content.formats.html.page import read_page  # The proxy names this function, and only workers run it.

    frame = Frame.read(report, settings.seal_key)
    sheets: dict[str, Document | None] = {}
    while True:
        inspection = Inspection(settings, sheets, frame.url)
        try:
            page = read_page(inspection, frame.markup, Context())
            inspection.scan()
            markup = page.finish("frame in live page")
        except MissingSheetsError as missing:
            sheets |= dict.fromkeys(missing.urls)
        else:
            return json.dumps({"markup": markup}).encode(), frame.url, inspection.findings
