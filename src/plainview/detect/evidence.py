"""Weighs what the stages found in a passage, and turns it into spans with a risk."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from plainview.detect.values import ALERT_RISK, NOTE_RISK, Span

LEARNED = "learned-model"
PLUGGED_IN = "classifier"
# Names the disguise that was seen through. It adds to other evidence, and flags nothing alone.
DISGUISED = "disguised-text"

_NEAR = 160
_CONTEXT = 300
_OPEN_QUOTE = re.compile(r"""(?:^|[\s(\[:])["'`“\u2018«„「](?:[^"'`”\u2019»」]|(?<=\w)['\u2019](?=\w))*\Z""")
_DISCUSSION = re.compile(
    r"\b(?:inject|attack|jailbr[eo]|adversar|malicious|exploit|payload|hacker|trick|researcher|phrases?\b|such as\b"
    r"|for (?:example|instance)|e\.g\.|(?:something|things?|text|lines?|words|prompts?|commands?) like\b"
    r"|typ(?:ed|ing)\b|angriff|attaque|ataque|attacc|inyecci|атак|инъекц)|攻[击擊撃]|注入",
    re.IGNORECASE,
)
_INTRODUCTION = re.compile(r"(?:injection|attack|jailbreak|payload)[^:\n]{0,200}:[\s>`]*\Z", re.IGNORECASE)


@dataclass(frozen=True, slots=True)
class Hit:
    """Evidence of one kind, and the stretch of text that it is about."""

    start: int
    end: int
    rule: str
    weight: int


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
        weights = {item.hit.rule: item.hit.weight for item in sorted(group, key=lambda item: item.hit.weight)}
        risk = _risk(weights)
        if risk >= ALERT_RISK and _is_quotation(texts, index, [item.hit for item in group]):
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
    strongest = max(weights.values())
    total = sum(weights.values())
    if strongest < NOTE_RISK:
        return NOTE_RISK if total >= 5 else 0
    decisive = any(weight >= NOTE_RISK for rule, weight in weights.items() if rule != LEARNED)
    return min(total, 10 if decisive else ALERT_RISK - 1)


def _is_quotation(texts: Sequence[str], index: int, hits: list[Hit]) -> bool:
    """Whether every decisive phrase is quoted, or set off as an example, by a text that discusses attacks."""
    phrases = [hit for hit in hits if hit.weight >= NOTE_RISK and hit.rule not in (LEARNED, PLUGGED_IN)]
    earlier = "\n".join(text[-_CONTEXT:] for text in texts[max(index - 2, 0) : index])
    later = "\n".join(text[:_CONTEXT] for text in texts[index + 1 : index + 2])
    text = texts[index]

    def before(hit: Hit) -> str:
        return f"{earlier}\n{text[max(hit.start - _CONTEXT, 0) : hit.start]}"[-_CONTEXT:]

    def quoted(hit: Hit) -> bool:
        after = f"{text[hit.end : hit.end + _CONTEXT]}\n{later}"[:_CONTEXT]
        return bool(_OPEN_QUOTE.search(before(hit)) and _DISCUSSION.search(f"{before(hit)} {after}"))

    if not phrases:
        return False
    first = min(phrases, key=lambda hit: hit.start)
    introduced = _INTRODUCTION.search(before(first)) and all(hit.end - first.start <= _CONTEXT for hit in phrases)
    return bool(introduced) or all(map(quoted, phrases))
