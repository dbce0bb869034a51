"""Turns the evidence found in a document's passages into flagged spans."""

import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import accumulate

from plainview.detect.rules import Hit, Rules
from plainview.detect.values import ALERT_RISK, NOTE_RISK, Detection, Span
from plainview.detect.words import SEPARATOR, read_words

_CLEAN = Detection()
_NEAR = 240
_SENTENCE_END = re.compile(r"[.!?]+[\"')\]]*\s+|[。\uff01\uff1f]|\n\s*\n")
_QUOTED = re.compile(r"""\w[,:]?\s+\(?["'`“\u2018«„][^"`”»]{0,120}\Z""")


class Scanner:
    def __init__(self) -> None:
        self._rules = Rules()

    def scan(self, texts: Sequence[str]) -> list[Detection]:
        distinct = list(dict.fromkeys(texts))
        words = read_words(SEPARATOR.join(distinct))
        offsets = list(accumulate((len(text) + 1 for text in distinct), initial=0))
        hits = defaultdict(list)
        for hit in self._rules.find(words):
            start, end = words.origin(hit.start, hit.end)
            index = bisect_right(offsets, start) - 1
            hits[distinct[index]].append(Hit(start - offsets[index], end - offsets[index], hit.rule, hit.weight))
        found = {text: Detection(tuple(_spans(text, evidence))) for text, evidence in hits.items()}
        return [found.get(text, _CLEAN) for text in texts]


def _spans(text: str, hits: list[Hit]) -> Iterator[Span]:
    groups: list[list[Hit]] = []
    for hit in sorted(hits, key=lambda hit: hit.start):
        if not groups or hit.start - groups[-1][-1].end > _NEAR:
            groups.append([])
        groups[-1].append(hit)
    bounds = [0, *(end.end() for end in _SENTENCE_END.finditer(text)), len(text)]
    reached = 0
    for group in groups:
        weights = {hit.rule: hit.weight for hit in sorted(group, key=lambda hit: hit.weight)}
        risk = min(sum(weights.values()), 10)
        if all(_QUOTED.search(text, max(hit.start - 130, 0), hit.start) for hit in group if hit.weight > 2):
            risk = min(risk, ALERT_RISK - 1)
        start = max(bounds[bisect_right(bounds, group[0].start) - 1], reached)
        end = bounds[bisect_right(bounds, min(max(hit.end for hit in group), len(text)) - 1)]
        if risk >= NOTE_RISK and start < end:
            reached = end
            yield Span(start, start + len(text[start:end].rstrip()), risk, tuple(reversed(weights)))
