"""Cleans a whole response, in one go or in two halves.

Half the work for a web page is the static pass, and half is reading and scanning it. Neither needs the other, so two
processes can share it: one calls `locate_hidden`, while the other calls `prepare` and then `clean` with what the first
found. The result is that of `clean` alone.
"""

import contextlib
import hashlib
from dataclasses import dataclass, replace
from functools import lru_cache

from selectolax.lexbor import LexborHTMLParser

from plainview.content import HALVED_BYTES
from plainview.content.codings import decompress
from plainview.content.formats import clean_document, is_plain_html
from plainview.content.formats.web_page import WebPage
from plainview.content.garbage import free_later
from plainview.content.html.concealed import parse_and_locate
from plainview.content.html.page import Page
from plainview.content.html.tree import parse
from plainview.content.inspection import Inspection
from plainview.content.values import Cleaned, Concealed, Document, MissingSheetsError, Settings, Sheets


@dataclass(frozen=True, slots=True)
class _Draft:
    """A page that has been read and scanned, and waits to be told what is hidden in it."""

    web_page: WebPage
    inspection: Inspection
    page: Page
    sha256: str


_prepared: dict[tuple[Document, Settings], _Draft] = {}


def clean(document: Document, settings: Settings, sheets: Sheets, concealed: Concealed | None = None) -> Cleaned:
    draft = _prepared.pop((document, settings), None) if _prepared and concealed is not None else None
    if not draft:
        document, web_page = _opened(document, settings)
        if not web_page:
            inspection = Inspection(settings, sheets, document.url)
            return _result(clean_document(inspection, document), _sha256(document), inspection)
        tree = None
        if concealed is None:
            tree, concealed = parse_and_locate(web_page.source, web_page.context, document.url, sheets)
        draft = _draft(web_page, sheets, tree)
    free_later(draft)
    draft.inspection.sheets = sheets
    draft.page.hide(concealed or {})
    draft.inspection.scan()
    return _result(draft.web_page.written(draft.page.finish("")), draft.sha256, draft.inspection)


def locate_hidden(document: Document, settings: Settings, sheets: Sheets) -> Concealed | None:
    if not (web_page := _opened_once(document, settings)[1]):
        return None
    tree, concealed = parse_and_locate(web_page.source, web_page.context, document.url, sheets)
    free_later(tree)
    return concealed


def prepare(document: Document, settings: Settings) -> None:
    _prepared.clear()
    if web_page := _opened(document, settings)[1]:
        with contextlib.suppress(MissingSheetsError):  # For a document inside it. `clean` will ask.
            _prepared[document, settings] = _draft(web_page, {})


def _opened(document: Document, settings: Settings) -> tuple[Document, WebPage | None]:
    """The document with no content coding, and as a web page if it has halves."""
    document = replace(document, body=decompress(document.body, document.content_encoding), content_encoding="")
    if len(document.body) not in HALVED_BYTES or not is_plain_html(document):
        return document, None
    web_page = WebPage.of(document, settings)
    return document, None if web_page.may_be_json else web_page


# For the call that asks for sheets, and the one that brings them.
_opened_once = lru_cache(maxsize=1)(_opened)


def _draft(web_page: WebPage, sheets: Sheets, tree: LexborHTMLParser | None = None) -> _Draft:
    source, context = web_page.source, web_page.context
    inspection = Inspection(web_page.settings, sheets, web_page.document.url)
    page = Page(inspection, source, context, tree or parse(source, fragment=context.fragment))
    inspection.preview(page.passages())
    return _Draft(web_page, inspection, page, _sha256(web_page.document))


def _sha256(document: Document) -> str:
    return hashlib.sha256(document.body).hexdigest()


def _result(cleaned: Document, sha256: str, inspection: Inspection) -> Cleaned:
    return Cleaned(cleaned.body, cleaned.content_type, sha256, tuple(dict.fromkeys(inspection.findings)))
