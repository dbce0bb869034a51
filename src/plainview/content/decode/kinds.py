"""Tells a body's format, by its label before its bytes. `formats/dispatch.py` has a reader for each."""

import re
from typing import Literal
from urllib.parse import unquote, urlsplit

from plainview.content.decode import sniff
from plainview.content.decode.charset import decode_xml
from plainview.content.decode.media import MediaType, media_type
from plainview.content.decode.routing import PDF
from plainview.content.values import Document, Settings

# "xml" is XML that is rendered. "source" is whatever a browser would show whole or save.
type Format = Literal["pdf", "office", "multipart", "mail", "html", "events", "markdown", "xml", "json", "source"]

UNLABELLED = ("", "unknown/unknown", "application/unknown")
GENERIC = (*UNLABELLED, "text/plain", "application/octet-stream", "binary/octet-stream")
_MARKDOWN_NAME = re.compile(r"\.(?:md|markdown|mdown|mdx|mkd)\Z|\Areadme\Z", re.IGNORECASE)
# With no label, a browser takes a body for HTML only if it opens with one of these.
_SNIFFED_AS_HTML = re.compile(
    rb"\s*<(?:!doctype html|html|head|script|iframe|h1|div|font|table|a|style|title|b|p|!--)", re.IGNORECASE
)
_RENDERED_TYPES = ("rss+xml", "atom+xml", "svg+xml", "xhtml+xml")
_RENDERED_ROOTS = ("rss", "feed", "entry", "svg", "html")
_ROOT = re.compile(
    r"(?:[^<]++|<!--.*?-->|<\?.*?\?>|<!DOCTYPE[^\[>]*+(?:\[.*?\]\s*)?>)*+<(?:[\w.-]+:)?([\w.-]+)[\s/>]", re.DOTALL
)
# What makes a browser render XML of any root, or could spell it.
_RENDERED_BY_BROWSERS = re.compile(r"www\.w3\.org/(?:1999/xhtml|2000/svg)|<\?xml-stylesheet|<!ENTITY|xmlns[^<>]*&#")
_PROLOG_BYTES = 1 << 16


def format_of(document: Document, settings: Settings) -> Format:
    """The body has no content coding, and may be only the start of one."""
    media, body = media_type(document.content_type), document.body
    essence = media.essence
    name = file_name(document.url) if essence in GENERIC else ""
    if is_pdf(body, media):
        return "pdf"
    if is_office(body, media):
        return "office"
    if essence.startswith("multipart/") and media.boundary:
        return "multipart"
    if essence in ("message/rfc822", "message/global") or name.lower().endswith(".eml"):
        return "mail"
    if media.is_html or (essence in UNLABELLED and _SNIFFED_AS_HTML.match(body)):
        return "html"
    if essence == "text/event-stream":
        return "events"
    if essence.endswith("markdown") or (settings.raw_markdown and _MARKDOWN_NAME.search(name)):
        return "markdown"
    if media.is_xml:
        return "xml" if _is_rendered(document, media) else "source"
    # A browser would not show such a body as source.
    if media.is_media or essence.startswith(PDF) or media.is_json:
        if sniff.starts_with_markup(body[:1024]):
            return "html" if sniff.starts_with_html(body[:1024]) else "xml"
        return "json" if media.is_json else "markdown"
    return "source"


def is_pdf(body: bytes, media: MediaType) -> bool:
    # Some readers find a header however far in it is.
    is_labelled = media.essence == PDF and (b"%PDF-" in body or sniff.is_binary(body[:1024]))
    return is_labelled or (sniff.is_pdf(body) and not media.essence.startswith(("multipart/", "message/")))


def is_office(body: bytes, media: MediaType) -> bool:
    """Text under such a label, as many exports to Excel are, is read as text."""
    is_packed = body.startswith((b"PK", sniff.COMPOUND_FILE)) or sniff.is_binary(body[:1024])
    return (media.is_office and is_packed) or (sniff.is_office(body) and not media.is_html)


def file_name(url: str) -> str:
    try:
        return unquote(urlsplit(url).path).rpartition("/")[2]
    except ValueError:
        return ""


def _is_rendered(document: Document, media: MediaType) -> bool:
    """True also while the root is not known."""
    if media.essence.endswith(_RENDERED_TYPES):
        return True
    is_in_browser = document.destination != "data"
    text = decode_xml(document.body if is_in_browser else document.body[:_PROLOG_BYTES], media.charset).text
    if not (root := _ROOT.match(text, 0, _PROLOG_BYTES)) or root[1] in _RENDERED_ROOTS:
        return True
    is_old_feed = root[1] == "RDF" and "purl.org/rss" in text
    return is_old_feed or (is_in_browser and _RENDERED_BY_BROWSERS.search(text) is not None)
