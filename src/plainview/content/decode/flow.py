"""Decides whether a body that has to be read is gathered whole, or handled as it flows."""

import re
from dataclasses import replace

from plainview.content.decode import sniff
from plainview.content.decode.codings import Decompressor
from plainview.content.decode.kinds import GENERIC, UNLABELLED, Format, file_name, format_of
from plainview.content.decode.media import media_type
from plainview.content.decode.routing import PDF, Route, is_picture, route
from plainview.content.limits import MAX_BODY_BYTES
from plainview.content.values import Document, Settings, UnreadableError

# A body of unknown length that ends this soon and this small is judged whole, so that its head can carry the verdict.
GATHER_SECONDS = 0.3
_OPENING_BYTES = 1 << 16
_GATHERED_BYTES = 1 << 20
_GATHERED_INFLATED_BYTES = 4 << 20
_DIVISIBLE: tuple[Format, ...] = ("json", "source", "multipart")
_OFFICE_NAME = re.compile(r"\.(?:(?:do[ct]|xl[st]|p[op]t|pps)[xm]|o[dt][tspg]|epub)\Z", re.IGNORECASE)
_ARCHIVE_NAME = re.compile(r"\.(?:zip|whl|egg|conda|[jwea]ar|apk|ipa|nupkg|vsix|xpi|npz|pth?)\Z", re.IGNORECASE)


def route_response(start: Document, settings: Settings, length: int | None, *, complete: bool, waited: bool) -> Route:
    """`start` has the bytes that have arrived. `waited` says that GATHER_SECONDS have passed since the head."""
    media, body, coding = media_type(start.content_type), start.body, start.content_encoding
    complete = complete or (length is not None and len(body) >= length)
    found = route(start.content_type, coding, start.destination, body, complete, images=settings.images)
    if settings.images and (is_picture(coding, body) or (found is Route.UNDECIDED and _may_be_picture(start))):
        return found
    is_impatient = waited or start.reader == "script" or (media.is_json_lines and length is None)
    if found is Route.UNDECIDED and is_impatient and (body or media.is_json):
        found = route(start.content_type, coding, start.destination, body, True)
    if found is Route.PASS and start.reader == "client" and start.destination != "resource":
        return _route_binary(start, length, complete)
    if found is not Route.CLEAN or (media.is_html and start.reader != "program"):
        return found
    if start.reader != "client" and (media.essence == PDF or media.is_office):
        return Route.PASS
    if length is not None and length <= MAX_BODY_BYTES and not coding and (complete or start.reader != "script"):
        return Route.CLEAN
    if complete and not _inflates_far(start):
        return Route.CLEAN
    if waited and length is None and not complete and _is_markdown(start, settings):
        return Route.STREAM
    if complete or is_impatient or len(body) > _GATHERED_BYTES:
        return Route.STREAM if start.reader != "client" or _can_be_divided(start, settings) else Route.CLEAN
    return Route.UNDECIDED


def _route_binary(start: Document, length: int | None, complete: bool) -> Route:
    """Only its end tells an Office file from another ZIP archive, so one waits unless its type or name says which."""
    try:
        if Decompressor(start.content_encoding).peek(start.body, len(sniff.ZIP)) != sniff.ZIP:
            return Route.PASS
    except UnreadableError:
        return Route.CLEAN
    name, essence = file_name(start.url), media_type(start.content_type).essence
    if _OFFICE_NAME.search(name):
        return Route.CLEAN
    is_unnamed = (essence in GENERIC or essence.endswith("download")) and not _ARCHIVE_NAME.search(name)
    if not is_unnamed or (length or len(start.body)) > MAX_BODY_BYTES:
        return Route.PASS
    return Route.CLEAN if complete or length else Route.UNDECIDED


def _is_markdown(start: Document, settings: Settings) -> bool:
    """Only an open stream of it is divided, since a part is judged less well than the whole."""
    is_labelled = media_type(start.content_type).essence.endswith("markdown")
    return is_labelled and _can_be_divided(start, settings, ("markdown",))


def _may_be_picture(start: Document) -> bool:
    return start.destination == "resource" or media_type(start.content_type).essence.startswith("image/")


def _inflates_far(start: Document) -> bool:
    try:
        inflated = Decompressor(start.content_encoding).peek(start.body, _GATHERED_INFLATED_BYTES + 1)
    except UnreadableError:  # Cleaning refuses it, and says why.
        return False
    return len(inflated) > _GATHERED_INFLATED_BYTES


def _can_be_divided(start: Document, settings: Settings, formats: tuple[Format, ...] = _DIVISIBLE) -> bool:
    """Whether the format need not be parsed whole. A browser may render XML for what stands anywhere in it."""
    try:
        opening = Decompressor(start.content_encoding).peek(start.body, _OPENING_BYTES)
    except UnreadableError:
        return False
    media = media_type(start.content_type)
    is_page = start.destination != "data" and (media.is_xml or media.essence in UNLABELLED)
    is_divisible = format_of(replace(start, body=opening), settings) in formats
    return is_divisible and not is_page and not sniff.has_pdf_header(opening)
