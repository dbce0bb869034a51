"""Gives a body to the reader for its format, and writes the result back as bytes.

To add a format, name it in `decode/kinds.py`, and list its reader in `_BODIES` or `_TEXTS` below.
"""

import json
import re
from collections.abc import Callable
from dataclasses import replace
from functools import partial

from plainview.content import marks, seal
from plainview.content.decode import sniff
from plainview.content.decode.charset import UTF8, Decoded, decode_html, decode_text, decode_xml
from plainview.content.decode.kinds import GENERIC, UNLABELLED, Format, file_name, format_of, is_pdf
from plainview.content.decode.media import in_utf8, media_type
from plainview.content.decode.readers import label_as_text
from plainview.content.decode.routing import PDF, Route, route
from plainview.content.decode.windows import Window
from plainview.content.decode.writing import encode_like
from plainview.content.edits import unrestorable
from plainview.content.escapes import HARMLESS_REFERENCES
from plainview.content.flag.jsontext import split_json
from plainview.content.flag.run_on import mark_run_ons
from plainview.content.flag.source import Source, SourceFile
from plainview.content.formats.events import read_events
from plainview.content.formats.html.page import read_page
from plainview.content.formats.markdown import read_markdown, read_markdown_window
from plainview.content.formats.mime import Mime
from plainview.content.formats.page_secrets import seal_text_secrets
from plainview.content.formats.strings import read_broken_json, read_html, read_json, read_raw_json, read_string
from plainview.content.formats.web_page import WebPage
from plainview.content.formats.xml import is_laid_out, read_xml
from plainview.content.inspection import Inspection, Job
from plainview.content.splice import Spelled
from plainview.content.strip.restore import Restorer
from plainview.content.values import Document, Trail, UnreadableError
from plainview.detect.invisible import remove_invisible
from plainview.detect.values import ALERT_RISK, NOTE_RISK

_ASCII_PHRASE = re.compile(rb"[a-z] [a-z]++ [a-z]", re.IGNORECASE)
_XML_ENCODING = re.compile(r"""\A(<\?xml[^>]*?encoding\s*=\s*["'])[^"']*""")
_JSON_VALUES = re.compile(r"\}\s*\{")
_OPENING = 4096
_BROWSER_XML = ("application/xhtml+xml", "image/svg+xml", "application/xml", "text/xml")
# A key in these is an example or a fixture, and the file is run or checked against a hash.
_SOURCE_NAME = re.compile(r"\.(?:metadata|py|sh|rb|pl|go|rs|[cm]?[jt]sx?|c|h|java|patch|diff|ya?ml|toml|lock)\Z")


def clean_document(inspection: Inspection, document: Document) -> Document:
    """For a whole response with no content coding."""
    if inspection.settings.images and sniff.is_picture(document.body):
        from plainview.content.formats.image.notice import clean_image

        document = clean_image(inspection, document)
    return _clean(inspection, document, "")


def clean_part_of_stream(inspection: Inspection, window: Window, trail: Trail) -> bytes:
    document = window.document
    if window.format == "multipart":
        return _multipart(inspection, document, "").body
    if window.format == "source" and sniff.is_binary(window.opening):
        return document.body
    media, decoded = media_type(document.content_type), _decode(document, window.format)
    file = _source_file(document, decode_text(window.opening, media.charset).text, is_whole=False)
    text = _edit(inspection, document, window.format, decoded.text, file, "", trail)
    if text == decoded.text and not _reads_otherwise(document.body, decoded):
        return document.body
    if (body := _encode(document, decoded, marks.in_ascii(text) if not media.charset else text)) is None:
        raise UnreadableError("unreadable", "the stream is not valid in its charset where it has to be cleaned")
    return body


def is_plain_html(document: Document) -> bool:
    """Whether `clean_document` would do nothing but read the body as a WebPage."""
    media = media_type(document.content_type)
    is_html = media.is_html and document.destination != "resource"
    return is_html and not sniff.is_picture(document.body) and not is_pdf(document.body, media)


def _clean(inspection: Inspection, document: Document, where: str) -> Document:
    """Clean a body that has no content coding: a whole response, or a part of one."""
    passes = route(document.content_type, "", document.destination, document.body, complete=True) is Route.PASS
    if passes and (document.destination == "resource" or not sniff.is_office(document.body)):
        return document
    kind = format_of(document, inspection.settings)
    return _BODIES[kind](inspection, document, where) if kind in _BODIES else _text(inspection, document, where, kind)


def _pdf(inspection: Inspection, document: Document, where: str) -> Document:
    from plainview.content.formats.pdf import clean_pdf

    # Under its false label a browser would run whatever markup the file holds.
    media = media_type(document.content_type)
    is_markup = media.is_html or media.is_xml or sniff.starts_with_markup(document.body[:1024])
    with inspection.splicing(None):
        body = clean_pdf(inspection, document.body, _clean, where)
    if body != document.body:  # A comment at the end, so that this copy is never saved in the original's place.
        head, keyword, tail = body.rpartition(b"startxref")
        body = b"%b%%%b\n%b%b" % (head, seal.UNRESTORABLE.encode(), keyword, tail)
    return replace(document, body=body, content_type=PDF if is_markup else document.content_type)


def _office(inspection: Inspection, document: Document, where: str) -> Document:
    from plainview.content.formats.office import clean_office

    # Under its false label a browser would run whatever markup the file holds.
    content_type = "application/zip" if media_type(document.content_type).is_xml else document.content_type
    with inspection.splicing(None):
        return replace(document, body=clean_office(inspection, document.body, _clean, where), content_type=content_type)


def _multipart(inspection: Inspection, document: Document, where: str) -> Document:
    with inspection.splicing(NOTE_RISK):
        body = Mime(inspection, _clean).parts(document.body, media_type(document.content_type).boundary, where)
    return replace(document, body=body)


def _mail(inspection: Inspection, document: Document, where: str) -> Document:
    with inspection.splicing(NOTE_RISK):
        mime = Mime(inspection, _clean)
        body = mime.message(document.body, where)
    if not _restores(inspection, replace(document, content_type="message/rfc822"), body):
        body = mime.unrestorable(body)
    return replace(document, body=body)


def _html(inspection: Inspection, document: Document, where: str) -> Document:
    page = WebPage.of(document, inspection.settings)
    is_json = page.may_be_json and split_json(page.source)
    if document.reader == "script" and (is_json or "<" not in page.source):
        return document
    if is_json or inspection.splices:
        return _text(inspection, document, where, "json" if is_json else "html")
    return page.written(inspection.run(read_page(inspection, page.source, page.context), page.source, where))


def _text(inspection: Inspection, document: Document, where: str, kind: Format) -> Document:
    media, decoded = media_type(document.content_type), _decode(document, kind)
    file = _source_file(document, decoded.text[:_OPENING], is_whole=True)
    before, is_inner = len(inspection.findings), inspection.splices
    text = _edit(inspection, document, kind, decoded.text, file, where, None)
    if text == decoded.text and not _reads_otherwise(document.body, decoded):
        return document
    # The head of a part keeps its bytes, so it may name no charset that has a mark's dash.
    text = marks.in_ascii(text) if is_inner else text
    body = _encode(document, decoded, text)
    content_type = document.content_type
    if body is None or (decoded.encoding == UTF8 and not is_inner):
        content_type = in_utf8("text/plain" if media.essence in UNLABELLED else content_type)
    if body is None or not (is_inner or _prelude(inspection, document) or _restores(inspection, document, body)):
        found = inspection.findings[before:]
        if kind == "source" and found and all(finding.treatment in ("annotated", "reported") for finding in found):
            inspection.findings[before:] = [replace(finding, treatment="reported") for finding in found]
            return document
        text = unrestorable(text) or text
        body = (body and _encode(document, decoded, text)) or _XML_ENCODING.sub(r"\1UTF-8", text).encode()
    return replace(document, body=body, content_type=content_type)


def _edit(
    inspection: Inspection,
    document: Document,
    kind: Format,
    text: str,
    file: SourceFile,
    where: str,
    trail: Trail | None,
) -> str:
    """`trail` is None unless the text is a window of a stream."""
    media = media_type(document.content_type)
    is_json = kind == "json" or (kind == "source" and '"' in text and bool(split_json(text)) and file.kind != "table")
    least_marked = ALERT_RISK if is_json or kind == "events" else NOTE_RISK
    prelude = _prelude(inspection, document)
    with inspection.splicing(None if prelude else least_marked):
        is_code = media.is_code or _SOURCE_NAME.search(file.name.lower()) or file.opening.lstrip().startswith("<")
        if inspection.settings.seal_secrets == "all" and not is_code:
            text = seal_text_secrets(inspection, text, is_json=is_json)
        if kind == "json" and not split_json(text):
            text = inspection.run(read_broken_json(inspection, text), text, where)
        job: Job | None
        if kind == "source":
            job = read_raw_json(inspection, text) if is_json else _read_source(inspection, text, file)
        elif kind == "markdown" and trail is not None:
            job = read_markdown_window(inspection, text)
        else:
            job = _TEXTS[kind](inspection, text) if kind in _TEXTS else read_xml(inspection, text, prelude)
        text = inspection.run(job, text, where or ("text" if kind == "source" and not is_json else "")) if job else text
        is_prose = trail is not None and kind == "source" and not is_json and file.kind == "prose"
        is_plain = is_prose or (trail is not None and kind == "markdown")
        has_values = is_json and (_JSON_VALUES.search(text) or (trail is not None and len(text) < _OPENING))
        if is_plain or has_values or kind == "events":
            text = mark_run_ons(inspection, text, {} if trail is None else trail, is_plain=is_plain)
    return text


def _read_source(inspection: Inspection, text: str, file: SourceFile) -> Job:
    if file.essence.endswith("xml") and "&#" in text:
        return Spelled(inspection, text, HARMLESS_REFERENCES, partial(Source, inspection, file=file))
    return Source(inspection, text, file)


def _read_json(inspection: Inspection, text: str) -> Job | None:
    return read_json(inspection, text) or read_string(inspection, text)


def _source_file(document: Document, opening: str, *, is_whole: bool) -> SourceFile:
    essence = media_type(document.content_type).essence
    return SourceFile(file_name(document.url), "" if essence in GENERIC else essence, opening, is_whole)


def _prelude(inspection: Inspection, document: Document) -> str:
    prelude, media = inspection.settings.prelude, media_type(document.content_type)
    if not prelude or document.destination != "document" or media.essence not in _BROWSER_XML:
        return ""
    is_page = media.essence == "application/xhtml+xml" or is_laid_out(decode_xml(document.body, media.charset).text)
    return prelude if is_page else ""


def _restores(inspection: Inspection, document: Document, cleaned: bytes) -> bool:
    """Events are exempt, since no client sends them back as they are."""
    if cleaned == document.body or media_type(document.content_type).essence == "text/event-stream":
        return True
    restore = partial(Restorer(inspection.settings.seal_key).body, content_type=label_as_text(document.content_type))
    return (restored := restore(cleaned)) == document.body or restored == restore(document.body)


def _decode(document: Document, kind: Format) -> Decoded:
    body, media = document.body, media_type(document.content_type)
    # JSON libraries know UTF-16 by its zero bytes.
    if media.is_json and (encoding := json.detect_encoding(body)).startswith(("utf-16", "utf-32")):
        return Decoded(body.decode(encoding, "replace"), encoding)
    # Browsers read these two as UTF-8 whatever the label says.
    if media.is_json or kind == "events":
        return decode_text(body)
    return decode_html(body, media.charset) if kind == "html" else decode_xml(body, media.charset)


def _encode(document: Document, decoded: Decoded, text: str) -> bytes | None:
    """None if the text can't stay in its charset."""
    if _reads_otherwise(document.body, decoded):
        return None
    return encode_like(document.body, decoded, text if decoded.encoding.startswith("utf") else marks.in_ascii(text))


def _reads_otherwise(body: bytes, decoded: Decoded) -> bool:
    """Whether a client that ignores the charset would find text in these bytes that was not inspected."""
    if decoded.encoding.startswith(("utf-16", "utf-32", "replacement")):
        return _ASCII_PHRASE.search(body) is not None
    return decoded.encoding != UTF8 and bool(remove_invisible(body.decode(errors="ignore")).spelled)


# Readers that take a body, and those that take its text.
_BODIES: dict[Format, Callable[[Inspection, Document, str], Document]] = {
    "pdf": _pdf,
    "office": _office,
    "multipart": _multipart,
    "mail": _mail,
    "html": _html,
}
_TEXTS: dict[Format, Callable[[Inspection, str], Job | None]] = {
    "html": read_html,
    "events": read_events,
    "markdown": read_markdown,
    "json": _read_json,
}
