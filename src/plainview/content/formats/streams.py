"""Cleans what flows: a window of a stream, or a WebSocket message."""

import hashlib
from dataclasses import replace

from plainview.content.decode.windows import Window
from plainview.content.limits import MAX_MESSAGE_BYTES
from plainview.content.values import Cleaned, Settings, Sheets, Trail, UnreadableError
from plainview.detect.values import ALERT_RISK

# The readers are imported in each function, so that the proxy's own process does not load them.


def clean_window(window: Window, trail: Trail, settings: Settings, sheets: Sheets) -> tuple[Cleaned, Trail]:
    """`trail` is what the call for the window before returned. Raises as `clean` does."""
    from plainview.content.formats.dispatch import clean_part_of_stream
    from plainview.content.inspection import Inspection

    inspection, trail = Inspection(settings, sheets, window.document.url), dict(trail)
    body = clean_part_of_stream(inspection, window, trail)
    is_changed = body != window.document.body
    body = body.removeprefix(window.prefix).removesuffix(window.suffix)
    return Cleaned(body, "", "", tuple(dict.fromkeys(inspection.findings)), is_changed), trail


def clean_message(message: bytes, url: str, trail: Trail, settings: Settings, sheets: Sheets) -> tuple[Cleaned, Trail]:
    """Clean one WebSocket message: text, JSON with or without a prefix, or HTML. Raises as `clean` does.

    A message that is not UTF-8 can't be edited, so the text in it is only reported.
    """
    from plainview.content.flag.run_on import mark_run_ons
    from plainview.content.formats.strings import read_message
    from plainview.content.inspection import Inspection

    if len(message) > MAX_MESSAGE_BYTES:
        raise UnreadableError("too-large", f"a message is larger than the limit of {MAX_MESSAGE_BYTES >> 20} MiB")
    text = message.decode(errors="replace")
    inspection, trail = Inspection(settings, sheets, url), dict(trail)
    with inspection.splicing(ALERT_RISK):
        job = read_message(inspection, text)
        cleaned = inspection.run(job, text, "message") if job else text
        cleaned = mark_run_ons(inspection, cleaned, trail, is_plain='"' not in text and "<" not in text)
    digest = hashlib.sha256(message).hexdigest()
    result = Cleaned(cleaned.encode(), "", digest, tuple(inspection.findings))
    return result if text.encode() == message else replace(result.as_report(), body=message), trail
