"""Chooses the reader for a body, by what it is as much as by its label, and writes the result back as bytes."""

import json
import re
from dataclasses import replace
from urllib.parse import urlsplit

from plainview.content import sniff
from plainview.content.charset import UTF8, Decoded, decode_text, decode_xml
from plainview.content.formats.events import read_events
from plainview.content.formats.markdown import read_markdown
from plainview.content.formats.mime import Mime
from plainview.content.formats.strings import read_broken_json, read_json
from plainview.content.formats.web_page import WebPage
from plainview.content.formats.xml import read_xml
from plainview.content.html.context import Context
from plainview.content.html.page import read_page
from plainview.content.html.source import is_page
from plainview.content.inspection import Inspection, Job
from plainview.content.jsontext import split_json
from plainview.content.media import MediaType, in_utf8, media_type
from plainview.content.page_secrets import seal_text_secrets
from plainview.content.passages import Passage
from plainview.content.routing import PDF, Route, route
from plainview.content.splice import Marked
from plainview.content.values import Document
from plainview.detect.invisible import has_invisible

_UNLABELLED = ("", "unknown/unknown", "application/unknown")
_GENERIC = (*_UNLABELLED, "text/plain", "application/octet-stream")
_MARKDOWN_NAMES = (".md", ".markdown", ".mdown", ".mdx", ".mkd")
# Downloads that are run or checked against a hash, and so must keep their bytes unless they are flagged.
_SOURCE_NAME = re.compile(r"\.(?:metadata|py|sh|rb|pl|go|rs|[cm]?[jt]sx?|c|h|java|patch|diff|ya?ml|toml|lock)\Z")
# With no label, a browser takes a body for HTML only if it opens with one of these.
_SNIFFED_AS_HTML = re.compile(
    rb"\s*<(?:!doctype html|html|head|script|iframe|h1|div|font|table|a|style|title|b|p|!--)", re.IGNORECASE
)
_ASCII_PHRASE = re.compile(rb"[a-z] [a-z]++ [a-z]", re.IGNORECASE)
_XML_ENCODING = re.compile(r"""\A(<\?xml[^>]*?encoding\s*=\s*["'])[^"']*""")


def clean_document(inspection: Inspection, document: Document) -> Document:
    """For a whole response with no content coding."""
    if inspection.settings.images and sniff.is_picture(document.body):
        from plainview.content.image.notice import clean_image

        document = clean_image(inspection, document)
    return _clean(inspection, document, "")


def is_plain_html(document: Document) -> bool:
    """Whether `clean_document` would do nothing but read the body as a WebPage."""
    media = media_type(document.content_type)
    is_html = media.is_html and document.destination != "resource"
    return is_html and not sniff.is_picture(document.body) and not _is_pdf(document.body, media)


def _clean(inspection: Inspection, document: Document, where: str) -> Document:
    """Clean a body that has no content coding: a whole response, or a part of one."""
    body = document.body
    media = media_type(document.content_type)
    if route(document.content_type, "", document.destination, body, complete=True) is Route.PASS:
        return document
    if _is_pdf(body, media):
        return _clean_pdf(inspection, document, media, where)
    name = _file_name(document.url) if media.essence in _GENERIC else ""
    if media.essence.startswith("multipart/") and media.boundary:
        return replace(document, body=Mime(inspection, _clean).parts(body, media.boundary, where))
    if media.essence in ("message/rfc822", "message/global") or name.endswith(".eml"):
        return replace(document, body=Mime(inspection, _clean).message(body, where))
    if media.is_html or (media.essence in _UNLABELLED and _SNIFFED_AS_HTML.match(body)):
        return _clean_html(inspection, WebPage.of(document, inspection.settings), where)
    decoded = _decode(body, media)
    text = decoded.text
    if inspection.settings.seal_secrets == "all" and not _is_source_or_markup(document, media):
        text = seal_text_secrets(inspection, text, is_json=media.is_json)
    if media.is_json and not split_json(text) and not sniff.starts_with_markup(body[:1024]):
        text = _run(inspection, read_broken_json(inspection, text), text, where)
    text = _run(inspection, _read(inspection, document, text, name), text, where)
    if text == decoded.text and not _reads_otherwise(body, decoded):
        return document
    content_type = "text/plain" if media.essence in _UNLABELLED else document.content_type
    return replace(document, body=_XML_ENCODING.sub(r"\1UTF-8", text).encode(), content_type=in_utf8(content_type))


def _is_pdf(body: bytes, media: MediaType) -> bool:
    # Some readers find a header however far in it is.
    is_labelled = media.essence == PDF and (b"%PDF-" in body or sniff.is_binary(body[:1024]))
    return is_labelled or (sniff.is_pdf(body) and not media.essence.startswith(("multipart/", "message/")))


def _clean_pdf(inspection: Inspection, document: Document, media: MediaType, where: str) -> Document:
    from plainview.content.pdf import clean_pdf

    # Under its false label a browser would run whatever markup the file holds.
    is_markup = media.is_html or media.is_xml or sniff.starts_with_markup(document.body[:1024])
    body = clean_pdf(inspection, document.body, _clean, where)
    return replace(document, body=body, content_type=PDF if is_markup else document.content_type)


def _clean_html(inspection: Inspection, page: WebPage, where: str) -> Document:
    job = read_json(inspection, page.source) if page.may_be_json else None
    return page.written(_run(inspection, job or read_page(inspection, page.source, page.context), page.source, where))


def _read(inspection: Inspection, document: Document, text: str, name: str) -> Job:
    media = media_type(document.content_type)
    start = text[:1024].encode()
    if media.essence == "text/event-stream":
        return read_events(inspection, text)
    if media.essence.endswith("markdown") or name.endswith(_MARKDOWN_NAMES):
        return read_markdown(inspection, text)
    if data := read_json(inspection, text):
        return data
    is_markup = sniff.starts_with_markup(start)
    is_html = is_markup and sniff.starts_with_html(start)
    if media.is_xml or (is_markup and not is_html and ("</" in text or "/>" in text)):
        is_guarded = document.destination == "document" and media.essence == "application/xhtml+xml"
        return read_xml(inspection, text, inspection.settings.prelude if is_guarded else "")
    if is_html:
        return read_page(inspection, text, Context(fragment=not is_page(text)))
    is_source = bool(_SOURCE_NAME.search(name)) or sniff.starts_with_code(start) or sniff.is_binary(start)
    if not is_source and (media.is_code or media.is_json or not media.is_text) and sniff.has_html_element(text):
        return read_markdown(inspection, text, may_be_html=True)
    is_download = is_source or media.is_code or not media.is_text
    return Marked(inspection, Passage(inspection, [text], editable=is_download), "text")


def _is_source_or_markup(document: Document, media: MediaType) -> bool:
    is_source = media.is_code or _SOURCE_NAME.search(_file_name(document.url)) is not None
    return is_source or sniff.starts_with_markup(document.body[:1024])


def _run(inspection: Inspection, job: Job, source: str, where: str) -> str:
    inspection.scan()
    return source if job.is_quiet else job.finish(where)


def _decode(body: bytes, media: MediaType) -> Decoded:
    # JSON libraries know UTF-16 by its zero bytes.
    if media.is_json and (encoding := json.detect_encoding(body)).startswith(("utf-16", "utf-32")):
        return Decoded(body.decode(encoding, "replace"), encoding)
    # Browsers read these two as UTF-8 whatever the label says.
    if media.is_json or media.essence == "text/event-stream":
        return decode_text(body)
    return decode_xml(body, media.charset)


def _reads_otherwise(body: bytes, decoded: Decoded) -> bool:
    """Whether a client that ignores the charset would find text in these bytes that was not inspected."""
    if decoded.encoding.startswith(("utf-16", "utf-32", "replacement")):
        return _ASCII_PHRASE.search(body) is not None
    return decoded.encoding != UTF8 and has_invisible(body.decode(errors="ignore"))


def _file_name(url: str) -> str:
    try:
        return urlsplit(url).path.lower()
    except ValueError:
        return ""
