"""Withholds a comment, unless it is a marker that a framework finds its way by, or data."""

import re
from collections.abc import Iterable

from plainview.content.flag.passages import Passage
from plainview.content.inspection import Inspection
from plainview.content.strip.prose import SENTENCE_WORDS, count_words, seal_json_prose
from plainview.content.values import Finding

# React, Vue, Svelte, Angular, Lit, Knockout, Ember, Qwik, Astro, Livewire, Blazor and the WordPress editor.
_MARKER = re.compile(
    r"""\s*+(?:[\W\d]{0,8}|\[?[!\d]|\$[A-Za-z!?~]?|F!?|html|head|body|/?react-(?:text|empty)(?::\ \d+)?
    |v-if|teleport\ (?:start|end)(?:\ anchor)?|(?:ng-)?container|ng(?:etn|tns|h)|nghm|(?:end\ )?ng[A-Z]\w{1,12}:.{0,120}
    |/?lit-(?:part|node)(?:\ [\w+/=]{1,24})?|\??lit\$\d+\$|/?ko(?:\ \w{1,20}\s*:.{0,120})?|%[^%\s]{0,20}%
    |/?q[v:].{0,120}|t=\w{1,8}|astro:end|\[if\ (?:END)?BLOCK\]><!\[endif\]|Blazor[\w-]{0,40}:\S+
    |/?wp:[\w/-]{1,60}(?:\ \{.*\})?(?:\ /)?|more|nextpage)\s*+""",
    re.VERBOSE | re.DOTALL,
)
_PHRASE = re.compile(r"(?: [^\W\d_]++){4}|[^\0-\x7f]{8}")
_LOOSE_WORDS = 3


class Comment:
    def __init__(self, inspection: Inspection, text: str) -> None:
        self._inspection = inspection
        self._text = text
        self._passage = Passage(inspection, [text])
        is_marker = _MARKER.fullmatch(text) and not _PHRASE.search(text)
        self.words = 0 if is_marker else count_words(inspection.without_own_work(text))
        self.is_prose = self.words > 1

    @property
    def is_quiet(self) -> bool:
        return not self.is_prose and self._passage.is_quiet

    def finish(self, where: str) -> str:
        passage, inspection = self._passage, self._inspection
        withhold = inspection.settings.withhold
        passage.report(where, "hidden", "withheld" if withhold else "reported", "comment")
        if not withhold or self.is_quiet:
            return self._text
        data = seal_json_prose(inspection, self._text) if passage.is_quiet and self.words >= SENTENCE_WORDS else None
        sealed = data or inspection.sealer.seal(self._text if inspection.splices else passage.text)
        if sealed != self._text and not passage.spans:
            inspection.findings.append(Finding("hidden", "withheld", "comment", where, passage.text.strip()))
        return sealed


def withhold_loose_words(comments: Iterable[Comment]) -> None:
    """A comment of one word is a marker, but many different ones could be a sentence."""
    loose = [comment for comment in comments if comment.words == 1]
    for comment in loose:
        comment.is_prose = len(loose) > _LOOSE_WORDS
