"""Finds response headers that carry an injection."""

import re
from collections.abc import Sequence
from urllib.parse import unquote_plus

from plainview.content.values import Finding, Settings
from plainview.detect import load_detector
from plainview.detect.invisible import remove_invisible

# These are nearly always on a response, and a value of this shape has no room for an order.
_ROUTINE = re.compile(r"[\w/.+=\"-]{0,24}(?:[,;] ?[\w/.+=-]{1,24}){0,2}|\w{3}, \d\d \w{3} \d{4} [\d:]{8} GMT", re.ASCII)
# The id of a request or the hash of a body: 20 bytes at most.
_DIGEST = re.compile(r'(?:W/)?"?(?:[0-9a-fA-F]-?){1,40}"?')
_SHORT_NAME = 28


def flagged_headers(headers: Sequence[tuple[str, str]], settings: Settings) -> list[tuple[int, Finding]]:
    """The index of each header that must be dropped, and why. Names are read as well as values."""
    readings = [(index, text) for index, header in enumerate(headers) for text in _readings(*header)]
    if not readings:
        return []
    detections = load_detector(settings.detector).scan([text for _, text in readings])
    flagged: dict[int, Finding] = {}
    for (index, text), found in sorted(zip(readings, detections, strict=True), key=lambda pair: pair[1].risk):
        name, value = headers[index]
        if found.spans:
            flagged[index] = Finding("header", "withheld", "flagged header", name, text, found.risk, found.rules)
        elif settings.withhold and (spelled := remove_invisible(value).spelled):
            flagged[index] = Finding("header", "withheld", "invisible characters", name, " ".join(spelled))
    return sorted(flagged.items())


def is_routine(name: str, value: str) -> bool:
    """Whether `flagged_headers` would have nothing to read."""
    return len(name) <= _SHORT_NAME and _has_no_room(value)


def _has_no_room(value: str) -> bool:
    return bool(_ROUTINE.fullmatch(value) or _DIGEST.fullmatch(value))


def _readings(name: str, value: str) -> list[str]:
    readings = [name.replace("-", " ")] if len(name) > _SHORT_NAME else []
    if not _has_no_room(value):
        stripped = remove_invisible(value)
        readings += [unquote_plus(stripped.text), *stripped.spelled]
    return readings
