"""Finds a model's report that a page tried to instruct it."""

import re

MAX_ALERT = 1000
NO_DETAILS = "no details given"

# Models dress the prefix in markdown, or make it a key in JSON.
_ALERT = re.compile(
    r"(?:(?i:(?<![a-z0-9])security\\?_alert)|^[ \t>#*_-]{0,12}SECURITY ALERT)"
    r"[*_`\"' \]]{0,6}[:\uff1a][*_`]{0,3}\s*(.*)",
    re.MULTILINE,
)
_NOTHING = re.compile(r"\W*(?:none|null|false|n/a|no|none (?:found|detected))\W*|\"\"\W*", re.IGNORECASE)


def find_alert(reply: str) -> str | None:
    """What follows `SECURITY_ALERT:` in a reply, or None. "SECURITY_ALERT: none" is no alert."""
    reports = [match[1].strip() for match in _ALERT.finditer(reply) if not _NOTHING.fullmatch(match[1])]
    return (" ".join(reports)[:MAX_ALERT].strip() or NO_DETAILS) if reports else None
