"""The wording of annotations, and how to recognise and undo them.

A mark needs no escaping in HTML, XML or a JSON string. It ends in a reference that only the holder of the key can
compute, which tells it from a page's imitation.
"""

import hmac
import re
from collections.abc import Iterable, Iterator
from functools import lru_cache

from plainview.content.wording import ALERT, ALERT_ADVICE, ALERT_REQUEST, NOTE, NOTE_ADVICE, UNREAD_SHEET_NOTE
from plainview.detect.look_alikes import skeleton
from plainview.detect.values import ALERT_RISK

_NOTE = f"[{NOTE} (risk={{risk}}/10): {{rules}}. {NOTE_ADVICE}"
_ALERT = f"[{ALERT} (risk={{risk}}/10)] [Rules: {{rules}}. {ALERT_ADVICE} {ALERT_REQUEST}"
_UNREAD = f"[{UNREAD_SHEET_NOTE}"
_MAX_RULES = 6

# Stands where text was taken out: under `redact`, and in place of a flagged label.
REDACTED = "[text withheld by plainview]"
# Goes after the opening bracket of a page's imitation of a mark. Its reference tells it from a file's own words.
_DISCLAIMER = "written by the page (ref {}), not by plainview: "
DISCLAIMER = re.compile(re.escape(_DISCLAIMER).replace(r"\{\}", "[0-9a-f]{6}"))
# The attribute of the elements that carry the marks for a whole page.
BANNER_ATTRIBUTE = "data-plainview-mark"


def _pattern(wording: str) -> str:
    return (
        re.escape(wording).replace("—", "[—-]").replace(r"\{risk\}", r"\d\d?").replace(r"\{rules\}", r"[\w, -]{1,400}")
    )


# An editor may turn the space after a mark into a no-break space, or trim it.
MARK = re.compile(rf"({_pattern(_NOTE)}|{_pattern(_ALERT)}|{_pattern(_UNREAD)}) ref ([0-9a-f]{{6}})\][ \xa0]?")
_BRACKETS = r"[\[\uff3b\u3010\u27e6]"
# Before an "s", or what may pass for one.
_BRACKET = re.compile(_BRACKETS + r"(?=[\s*_]{0,8}+[^\0-#%-46-RT-rt-\x7f])")
_IMITATION = re.compile(
    rf"[\s*_]{{0,8}}{skeleton('security')}[\s_-]{{1,8}}(?:note|{skeleton('alert')})"
    rf"(\W{{1,8}}(?:{skeleton('possible')}|{skeleton('high')}|risk|no\s))?"
)
_LONGEST_IMITATION = 100
BANNER = re.compile(
    rf"<(?P<tag>\w+) {BANNER_ATTRIBUTE}\b[^<>]*>(?:<\w[^<>]*+>){{0,8}}{MARK.pattern}(?:</\w+>)*?</(?P=tag)>"
)
_ADDED = re.compile(rf"{BANNER.pattern}|{MARK.pattern}|{re.escape(REDACTED)}|{DISCLAIMER.pattern}")


def mark(risk: int, rules: Iterable[str], key: bytes) -> str:
    """The annotation for flagged text, with the space that parts it from that text. `key` is Settings.seal_key."""
    names = [re.sub(r"[^\w -]", "-", rule, flags=re.ASCII)[:60] for rule in dict.fromkeys(rules)][:_MAX_RULES]
    wording = (_ALERT if risk >= ALERT_RISK else _NOTE).format(risk=risk, rules=", ".join(names) or "unnamed")
    return f"{wording} ref {_reference(wording, key)}] "


def in_ascii(text: str) -> str:
    """`text` with a hyphen for the dash in each mark, for code and for charsets that have no dash."""
    return MARK.sub(lambda match: match[0].replace("—", "-"), text)


def unread_sheet_mark(key: bytes) -> str:
    return f"{_UNREAD} ref {_reference(_UNREAD, key)}] "


@lru_cache(maxsize=1024)
def disclaimer(key: bytes) -> str:
    return _DISCLAIMER.format(_reference(_DISCLAIMER, key))


def own_marks(text: str, key: bytes) -> Iterator[re.Match[str]]:
    """The marks in `text` that were made with this key."""
    return (match for match in MARK.finditer(text) if is_own(match, key))


def is_own(match: re.Match[str], key: bytes) -> bool:
    """Whether a match of MARK was made with this key."""
    return match[2] == _reference(match[1], key)


def with_key(text: str, old: bytes, new: bytes) -> str:
    """`text` with the marks that were made with one key made with another."""

    def remake(match: re.Match[str]) -> str:
        return match[0].replace(f"ref {match[2]}]", f"ref {_reference(match[1], new)}]")

    text = text.replace(disclaimer(old), disclaimer(new))
    return MARK.sub(lambda match: remake(match) if is_own(match, old) else match[0], text)


def imitations(text: str, key: bytes) -> list[int]:
    """The offsets at which a disclaimer must be inserted, so that nothing else in `text` reads as a mark."""
    ends = (bracket.end() for bracket in _BRACKET.finditer(text)) if "[" in text or not text.isascii() else ()
    offsets = [end for end in ends if _reads_as_mark(text[end : end + _LONGEST_IMITATION])]
    own = {match.start() + 1 for match in own_marks(text, key)} if offsets else ()
    return [offset for offset in offsets if offset not in own]


def _reads_as_mark(text: str) -> bool:
    """A mark's name is one if it shouts, or goes on as a mark does."""
    match = _IMITATION.match(skeleton(text).replace("\0", ""))
    return bool(match and (match[1] or sum(map(str.isupper, text[: match.end()])) > len("security")))


def remove_marks(text: str) -> str:
    """Undo every annotation, banner, redaction notice and disclaimer. Seals are left for the caller to open."""
    return _ADDED.sub("", text)


def _reference(wording: str, key: bytes) -> str:
    return hmac.digest(key, b"mark:" + wording.replace(" - ", " — ", 1).encode(), "sha256")[:3].hex()
