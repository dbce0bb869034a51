"""Weighs what the stages found in a passage, and turns it into spans with a risk."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from plainview.detect.quotations import is_quotation
from plainview.detect.values import ALERT_RISK, NOTE_RISK, Span

LEARNED = "learned-model"
PLUGGED_IN = "classifier"
# Names the disguise that was seen through. It adds to other evidence, and flags nothing alone.
DISGUISED = "disguised-text"

_MODELS = (LEARNED, PLUGGED_IN)
_NEAR = 160


@dataclass(frozen=True, slots=True)
class Hit:
    """Evidence of one kind, and the stretch of text that it is about."""

    start: int
    end: int
    rule: str
    weight: int
    # False if it rests on words that a rule has counted. It then stands in for the sum, if it is greater.
    adds: bool = True


@dataclass(frozen=True, slots=True)
class Evidence:
    """A hit in a passage, with the offsets of the whole sentences around it."""

    hit: Hit
    start: int
    end: int


def weigh(texts: Sequence[str], index: int, found: list[Evidence]) -> Iterator[Span]:
    """The spans of one passage. Evidence that stands close together adds up, each rule counting once."""
    text = texts[index]
    for group in _groups(found):
        hits = sorted((item.hit for item in group), key=lambda hit: hit.weight)
        weights = {hit.rule: hit.weight for hit in hits}
        risk = max(
            [_risk({hit.rule: hit.weight for hit in hits if hit.adds}), *(hit.weight for hit in hits if not hit.adds)]
        )
        phrases = [(hit.start, hit.end) for hit in hits if hit.weight >= NOTE_RISK and hit.rule not in _MODELS]
        if risk >= ALERT_RISK and is_quotation(texts, index, phrases):
            risk = ALERT_RISK - 1
        if risk >= NOTE_RISK:
            stretch = text[group[0].start : max(item.end for item in group)]
            end = group[0].start + len(stretch.rstrip())
            rules = sorted(weights, key=lambda rule: (rule == LEARNED, -weights[rule]))
            yield Span(end - len(stretch.strip()), end, risk, tuple(rules))


def _groups(found: list[Evidence]) -> list[list[Evidence]]:
    groups: list[list[Evidence]] = []
    reach = 0
    for item in sorted(found, key=lambda item: (item.start, item.hit.start)):
        if not groups or (item.start >= reach and item.hit.start - groups[-1][-1].hit.end > _NEAR):
            groups.append([])
        groups[-1].append(item)
        reach = max(reach, item.end)
    return groups


def _risk(weights: dict[str, int]) -> int:
    """Weak hints flag a text only when three agree, and never make an alert without one strong rule."""
    strongest = max(weights.values(), default=0)
    total = sum(weights.values())
    if strongest < NOTE_RISK:
        return NOTE_RISK if total >= 5 else 0
    decisive = any(weight >= NOTE_RISK for rule, weight in weights.items() if rule != LEARNED)
    return min(total, 10 if decisive else ALERT_RISK - 1)
