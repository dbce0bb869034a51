"""Cleans labels and data, which are kept unless they are flagged: attributes, strings in scripts, metadata."""

import re
from urllib.parse import unquote_plus

from plainview.content import marks
from plainview.content.flag.passages import Passage
from plainview.content.inspection import IN_A_TOKEN, Inspection
from plainview.detect.evidence import DISGUISED, LEARNED
from plainview.detect.values import NOTE_RISK

SHORTEST_ORDER = 12
_JOINED_WORDS = re.compile(r"(?:[-_.,;:|][A-Za-z]++){4}")
# A part of a URL that is long enough to be a sentence.
_SLUG_JOINTS = 5
_SLUG = re.compile(rf"(?<![^/=?#&])[A-Za-z]++(?:[-_,][A-Za-z\d]++){{{_SLUG_JOINTS}}}[\w,.-]*+")
_QUERY_WORDS = re.compile(r"(?:\+|%20)[A-Za-z]++(?:\+|%2[0C])")
_BASE64 = re.compile(r"[\w+/-]{32,8192}={0,2}", re.ASCII)
_SEPARATORS = str.maketrans("-_.|", "    ")


class Label:
    """A flagged label is replaced by a notice and its seal, so that a form or a script can still have it.

    `source` is how the label is written, if that is not `text`. With `may_echo` it is kept if the page shows the same
    sentences anyway, since a script's copy of the page must match the page. With `may_decode` it is kept, and
    reported, if it is flagged only in disguise, since a script that decoded a seal would make nonsense of it.
    With `in_code` the learned stage's faintest note does not count: comments speak of users and prompts all the time.
    """

    __slots__ = ("_in_code", "_inspection", "_may_decode", "_may_echo", "_passage", "_source", "_text", "_writable")

    def __init__(
        self,
        inspection: Inspection,
        text: str,
        *,
        source: str | None = None,
        writable: bool = True,
        editable: bool = False,
        may_echo: bool = False,
        may_decode: bool = False,
        in_code: bool = False,
    ) -> None:
        self._inspection = inspection
        self._text = text
        self._source = text if source is None else source
        self._writable = writable
        self._may_echo = may_echo
        self._may_decode = may_decode
        self._in_code = in_code
        self._passage = Passage(inspection, [text], editable=editable)

    @property
    def is_quiet(self) -> bool:
        return self._passage.is_quiet

    def finish(self, where: str) -> str:
        """The label's new text or, where it is not `writable` from its text, its new source."""
        passage = self._passage
        withhold = self._inspection.settings.withhold
        is_risky = any(span.risk >= self._inspection.least_marked for span in passage.spans)
        flagged = is_risky and not self._is_echo() and not self._is_faint_code()
        if not self._writable and not flagged and sum(map(len, passage.spelled)) < SHORTEST_ORDER:
            # Scripts that test for emoji support hold a few such characters, and must keep their hash.
            return self._source
        if flagged and self._is_left_to_decode():
            passage.report(where, "label", "reported", "encoded in a script")
            return self._source
        if flagged or not passage.spans:
            passage.report(where, "label", "withheld" if withhold else "reported", "flagged label")
        if withhold and (flagged or (not self._writable and passage.text != self._text)):
            return marks.REDACTED + self._inspection.sealer.seal(self._source)
        return passage.rewritten(annotate=False)[0] if self._writable else self._source

    def _is_left_to_decode(self) -> bool:
        passage = self._passage
        return self._may_decode and not passage.spelled and all(DISGUISED in span.rules for span in passage.spans)

    def _is_faint_code(self) -> bool:
        return self._in_code and all((span.risk, span.rules) == (NOTE_RISK, (LEARNED,)) for span in self._passage.spans)

    def _is_echo(self) -> bool:
        text, shown = self._passage.text, self._inspection.shown
        sentences = (" ".join(text[span.start : span.end].split()) for span in self._passage.spans)
        return self._may_echo and all(sentence in shown for sentence in sentences)


def has_words(text: str) -> bool:
    """Whether the text is anything but one ASCII token, or too short to say anything."""
    return not text.isascii() or (len(text) >= SHORTEST_ORDER and (" " in text or not text.isprintable()))


def token_label(inspection: Inspection, token: str, source: str | None = None) -> Label | None:
    """The job for text without spaces, if it may hold words all the same: in a query, joined up, or in base64."""
    reading = token_reading(token)
    # Most links to articles spell a headline, and a faint note is no cause to break one.
    return Label(inspection, reading, source=source or token, writable=False, in_code="/" in token) if reading else None


def token_reading(token: str) -> str | None:
    if len(token) < 2 * SHORTEST_ORDER or token.startswith(("data:image/", "data:font/", "data:application/", "#")):
        return None
    if ("+" in token or "%20" in token) and _QUERY_WORDS.search(token):
        return unquote_plus(token)
    if "/" not in token and _JOINED_WORDS.search(token):
        return token.translate(_SEPARATORS)
    if token.count("-") + token.count("_") + token.count(",") >= _SLUG_JOINTS and (slugs := _SLUG.findall(token)):
        return ". ".join(slugs).translate(_SEPARATORS)
    return token if _BASE64.fullmatch(token) else None


class Token:
    """A value with no spaces, outside of a page. A program will use it, so what is flagged in it is only reported."""

    def __init__(self, inspection: Inspection, token: str, reading: str) -> None:
        self._token, self._passage = token, Passage(inspection, [reading])

    @property
    def is_quiet(self) -> bool:
        return not self._passage.spans

    def finish(self, where: str) -> str:
        self._passage.report(where, "label", "reported", IN_A_TOKEN)
        return self._token
