"""What can be told from the source of HTML, before or without a parse."""

import re
import string
from collections import Counter

from plainview.content.decode.entities import unescape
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
_FORMATTING = names("b big code em font i s small strike strong tt u")
_FORMATTING_TAG = re.compile(rf"<(?:{'|'.join(sorted(_FORMATTING))})[\s/]", _FLAGS)
_USUAL_UNCLOSED = 32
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
    match = _HEAD_START.match(page) if prelude else None
    start = match.end() if match else 0
    return page[:start] + prelude + page[start:]


def check_limits(source: str) -> None:
    """Refuse what would take the parser too long: its cost is quadratic in the depth."""
    tags = source.count("<")
    if tags > MAX_NODES:
        raise UnreadableError("too-large", f"the document has more than {MAX_NODES:,} tags")
    # Each block may copy each formatting element that is left open, so at worst half the tags copy the other half.
    if tags > MAX_DEPTH or (tags * tags // 4 > MAX_NODES and tags * len(_FORMATTING_TAG.findall(source)) > MAX_NODES):
        nesting = _Nesting()
        for token in _TOKEN.finditer(source):
            if token[2]:
                nesting.follow(token[2].lower(), token[3])


class _Nesting:
    """A rough model of the parser, for its depth and for the formatting elements that it would copy."""

    def __init__(self) -> None:
        self._stack: list[str] = []
        self._counts: Counter[str] = Counter()
        # The attributes of the formatting elements that are still open, by name. Each new block may copy them all.
        self._formatting: dict[str, dict[str, None]] = {name: {} for name in _FORMATTING}
        self._unclosed = 0
        self._copies = 0

    def follow(self, name: str, attributes: str) -> None:
        if name[0] == "/":
            self._close(name[1:])
            if unclosed := self._formatting.get(name[1:]):
                unclosed.popitem()
                self._unclosed -= 1
        elif name not in _VOID and not (attributes.endswith("/") and (self._counts["svg"] or self._counts["math"])):
            self._open(name, attributes)

    def _open(self, name: str, attributes: str) -> None:
        if name in _SELF_ENDING and self._counts[name] and _ends_previous(name, self._stack):
            self._close(name)
        self._stack.append(name)
        self._counts[name] += 1
        if name not in _FORMATTING:
            self._copies += self._unclosed * (self._unclosed > _USUAL_UNCLOSED)
        elif attributes not in self._formatting[name]:
            self._formatting[name][attributes] = None
            self._unclosed += 1
        if len(self._stack) > MAX_DEPTH:
            raise UnreadableError("too-large", f"the document's elements are nested more than {MAX_DEPTH:,} deep")
        if self._copies > MAX_NODES:
            raise UnreadableError("too-large", f"unclosed tags would grow the document past {MAX_NODES:,} elements")

    def _close(self, name: str) -> None:
        while self._counts[name]:
            closed = self._stack.pop()
            self._counts[closed] -= 1
            if closed == name:
                return


def _ends_previous(name: str, stack: list[str]) -> bool:
    return next((open_ == name for open_ in stack[:-_LOOK_UP:-1] if open_ == name or open_ in _CONTAINERS), False)


def loses_words(source: str, serialised: str) -> bool:
    """Whether the parser dropped words, as it does from a repeated attribute or an end tag. No one judged those."""
    if source == serialised:
        return False
    lost = _words(source) - _words(serialised)
    return len(lost) > _STRAY_WORDS or any(len(word) > 12 or not word.isascii() for word in lost)


def _words(markup: str) -> set[bytes]:
    return set(unescape(markup).encode().lower().translate(_WORD_BREAKS).split())
