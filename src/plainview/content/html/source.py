"""What can be told from the source of HTML, before or without a parse."""

import html
import re
import string
from collections import Counter

from plainview.content.limits import MAX_DEPTH, MAX_NODES
from plainview.content.values import UnreadableError


def names(listed: str) -> frozenset[str]:
    return frozenset(listed.split())


_SPACE = r"[ \t\n\f\r]"
_ATTRIBUTES = rf"""(?:[^>=]++|={_SPACE}*+(?:"[^"]*+"?|'[^']*+'?|[^> \t\n\f\r]*+))*+"""
_COMMENT = r"<!--(?:-?>|.*?(?:--!?>|\Z))"
_FILLER = rf"(?:{_SPACE}++|{_COMMENT}|<\?[^>]*+>|<!(?!doctype|--)[^>]*+>)*+"
_FLAGS = re.IGNORECASE | re.DOTALL | re.ASCII
_TOKEN = re.compile(
    rf"{_COMMENT}|<(script|style|textarea|title)[\s>].*?(?:</\1|\Z)|<(/?[a-z][^\s/>]*+)({_ATTRIBUTES})", _FLAGS
)
_DOCTYPE = re.compile(rf"{_FILLER}(<!doctype[^>]*+>)", _FLAGS)
_HEAD_START = re.compile(
    rf"(?:{_FILLER}<!doctype[^>]*+>)?(?:{_FILLER}<html(?=[\s/>]){_ATTRIBUTES}>)?"
    rf"(?:{_FILLER}<head(?=[\s/>]){_ATTRIBUTES}>)?",
    _FLAGS,
)
_PAGE_TAGS = frozenset({"html", "head", "body", "frameset"})
_PAGE_TAG = re.compile(rf"<(?:{'|'.join(_PAGE_TAGS)})[\s/>]", _FLAGS)
_VOID = names("area base br col embed frame hr image img input keygen link meta param source track wbr")
# These are closed by the next of their kind, unless one of the containers has opened since.
_SELF_ENDING = names("a body caption colgroup dd dt html li nobr optgroup option p rp rt tbody td th tr")
_CONTAINERS = names("dl ol table template ul")
_LOOK_UP = 32
_PUNCTUATION = (string.punctuation + string.digits).encode()
_WORD_BREAKS = bytes.maketrans(_PUNCTUATION, b" " * len(_PUNCTUATION))
_STRAY_WORDS = 2


def doctype(source: str) -> str:
    match = _DOCTYPE.match(source)
    return match[1] if match else ""


def is_page(source: str) -> bool:
    """Whether this is a whole page, as against a fragment that a script will put into one."""
    if _DOCTYPE.match(source):
        return True
    tags = (token[2] for token in _TOKEN.finditer(source)) if _PAGE_TAG.search(source) else ()
    return any(tag and tag.lower() in _PAGE_TAGS for tag in tags)


def with_prelude(page: str, prelude: str) -> str:
    """Insert markup so that it is the first thing in the head."""
    match = _HEAD_START.match(page)
    start = match.end() if match else 0
    return page[:start] + prelude + page[start:]


def check_limits(source: str) -> None:
    """Refuse what would take the parser too long: its cost is quadratic in the depth."""
    tags = source.count("<")
    if tags > MAX_NODES:
        raise UnreadableError("too-large", f"the document has more than {MAX_NODES:,} tags")
    if tags > MAX_DEPTH and _is_too_deep(source):
        raise UnreadableError("too-large", f"the document's elements are nested more than {MAX_DEPTH:,} deep")


def _is_too_deep(source: str) -> bool:
    stack: list[str] = []
    counts: Counter[str] = Counter()

    def close(name: str) -> None:
        while counts[name]:
            closed = stack.pop()
            counts[closed] -= 1
            if closed == name:
                return

    for token in _TOKEN.finditer(source):
        name = (token[2] or "br").lower()
        if name[0] == "/":
            close(name[1:])
        elif name not in _VOID and not (token[3].endswith("/") and (counts["svg"] or counts["math"])):
            if name in _SELF_ENDING and counts[name] and _ends_previous(name, stack):
                close(name)
            stack.append(name)
            counts[name] += 1
            if len(stack) > MAX_DEPTH:
                return True
    return False


def _ends_previous(name: str, stack: list[str]) -> bool:
    return next((open_ == name for open_ in stack[:-_LOOK_UP:-1] if open_ == name or open_ in _CONTAINERS), False)


def loses_words(source: str, serialised: str) -> bool:
    """Whether the parser dropped words, as it does from a repeated attribute or an end tag. No one judged those."""
    if source == serialised:
        return False
    lost = _words(source) - _words(serialised)
    return len(lost) > _STRAY_WORDS or any(len(word) > 12 or not word.isascii() for word in lost)


def _words(markup: str) -> set[bytes]:
    return set(html.unescape(markup).encode().lower().translate(_WORD_BREAKS).split())
