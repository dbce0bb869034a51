"""Cleans a whole response, in one go or in two halves.

Half the work for a web page is the static pass, and half is reading and scanning it. Neither needs the other, so two
processes can share it: one calls `locate_hidden`, while the other calls `prepare` and then `clean` with what the first
found. The result is that of `clean` alone.
"""

import contextlib
import hashlib
from dataclasses import replace

from selectolax.lexbor import LexborHTMLParser

from plainview.content.decode.codings import decompress
from plainview.content.decode.readers import label_as_text
from plainview.content.formats.dispatch import clean_document, is_plain_html
from plainview.content.formats.html.concealed import locate_concealed
from plainview.content.formats.html.page import Page
from plainview.content.formats.html.tree import parse
from plainview.content.formats.web_page import WebPage
from plainview.content.garbage import free_later
from plainview.content.halves import Draft, Halves
from plainview.content.inspection import Inspection
from plainview.content.limits import HALVED_BYTES
from plainview.content.values import Cleaned, Concealed, Document, MissingSheetsError, Settings, Sheets, UnreadableError


def clean(
    document: Document, settings: Settings, sheets: Sheets, halves: Halves, concealed: Concealed | None
) -> Cleaned:
    if document.reader == "program":
        return _report(document, settings)
    draft = halves.drafts.pop((document, settings), None) if halves.drafts and concealed is not None else None
    if not draft:
        opened = _opened(document, settings, halves)
        if isinstance(opened, Document):
            inspection = Inspection(settings, sheets, document.url)
            return _result(clean_document(inspection, opened), opened, _sha256(opened), inspection)
        if concealed is None:
            concealed = _locate(document, sheets, halves, *opened)
        draft = _draft(*opened, sheets)
    free_later(draft)
    draft.inspection.sheets = sheets
    draft.page.hide(concealed or {})
    draft.inspection.scan()
    return _result(
        draft.web_page.written(draft.page.finish("")), draft.web_page.document, draft.sha256, draft.inspection
    )


def locate_hidden(document: Document, settings: Settings, sheets: Sheets, halves: Halves) -> Concealed | None:
    if isinstance(opened := _opened(document, settings, halves), Document):
        return None
    free_later(opened)
    return _locate(document, sheets, halves, *opened)


def prepare(document: Document, settings: Settings, halves: Halves) -> None:
    halves.drafts.clear()
    if not isinstance(opened := _opened(document, settings, halves), Document):
        with contextlib.suppress(MissingSheetsError):  # For a document inside it. `clean` will ask.
            halves.drafts[document, settings] = _draft(*opened, {})


def _report(document: Document, settings: Settings) -> Cleaned:
    """A program gets the origin's bytes whatever they hold, so nothing is refused or fetched for its sake."""
    sheets: dict[str, Document | None] = {}
    label = label_as_text(document.content_type)
    while True:
        try:
            cleaned = clean(replace(document, content_type=label, reader="client"), settings, sheets, Halves(), None)
        except MissingSheetsError as missing:
            sheets |= dict.fromkeys(missing.urls)
        except UnreadableError:
            return Cleaned(b"", document.content_type, _sha256(document), is_changed=False)
        else:
            return replace(cleaned.as_report(), content_type=document.content_type)


def _opened(document: Document, settings: Settings, halves: Halves) -> Document | tuple[WebPage, LexborHTMLParser]:
    """A web page and its tree if the document has halves, and else the document with no content coding."""
    if halves.awaiting_sheets and (waiting := halves.awaiting_sheets.pop((document, settings), None)):
        return waiting
    document = replace(document, body=decompress(document.body, document.content_encoding), content_encoding="")
    if len(document.body) not in HALVED_BYTES or not is_plain_html(document):
        return document
    web_page = WebPage.of(document, settings)
    is_data = web_page.may_be_json or (document.reader == "script" and "<" not in web_page.source)
    return document if is_data else (web_page, parse(web_page.source, fragment=web_page.context.fragment))


def _locate(document: Document, sheets: Sheets, halves: Halves, web_page: WebPage, tree: LexborHTMLParser) -> Concealed:
    try:
        return locate_concealed(tree, web_page.context, document.url, sheets)
    except MissingSheetsError:
        halves.awaiting_sheets = {(document, web_page.settings): (web_page, tree)}
        raise


def _draft(web_page: WebPage, tree: LexborHTMLParser, sheets: Sheets) -> Draft:
    inspection = Inspection(web_page.settings, sheets, web_page.document.url)
    page = Page(inspection, web_page.source, web_page.context, tree)
    inspection.preview(page.passages())
    return Draft(web_page, inspection, page, _sha256(web_page.document))


def _sha256(document: Document) -> str:
    return hashlib.sha256(document.body).hexdigest()


def _result(cleaned: Document, sent: Document, sha256: str, inspection: Inspection) -> Cleaned:
    findings = tuple(dict.fromkeys(inspection.findings))
    return Cleaned(cleaned.body, cleaned.content_type, sha256, findings, cleaned.body != sent.body)
