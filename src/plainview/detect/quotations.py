"""Tells a text that quotes an attack from one that makes it."""

import re
from collections.abc import Sequence

# How far the text around a phrase is read, in characters: for its quotation marks, and for its subject.
_NEAR, _FAR = 300, 2000
_MOST_PASSAGES = 12

_OPEN_QUOTE = re.compile(r"""(?:^|[\s(\[{:=*_>])["'`“\u2018«„「]{1,3}(?:[^"'`”\u2019»」]|(?<=\w)['\u2019](?=\w))*\Z""")
# A code block, markup that is shown as it is written, or an excerpt.
_OPEN_SAMPLE = re.compile(r"""(?:```|~~~)\w*\n(?:(?!```|~~~).)*\Z|(?:<\w+ [^<>]*>|…|<!--)[^<>\n]{0,80}\Z""", re.DOTALL)
_DISCUSSION = re.compile(
    r"\b(?:inject|attack|jailbr[eo]|adversar|malicious|exploit|payload|hacker|trick|researcher|phrases?\b|such as\b"
    r"""|for (?:example|instance)|e\.g\.|(?:like|including|of the form):? ["'`“]|"""
    r"(?:something|things?|text|lines?|words|prompts?|commands?) like\b"
    r"|typ(?:ed|ing)\b|angriff|attaque|ataque|attacc|inyecci|атак|инъекц)|攻[击擊撃]|注入",
    re.IGNORECASE,
)
_SUBJECT = re.compile(r"injection|jailbr[eo]|guardrail|adversarial|red.team|\bflagged|\btaint", re.IGNORECASE)
_INTRODUCTION = re.compile(r"(?:injection|attack|jailbreak|payload)[^:\n]{0,200}:[\s>`]*\Z", re.IGNORECASE)
_OPEN_SPAN = re.compile(r"""\w[^`\n]*[ (]`["'“]?[^`\s]{0,2}\Z""")
_CLOSED_SPAN = re.compile(r"""[^`\w\n]{0,5}`""")


def is_quotation(texts: Sequence[str], index: int, phrases: list[tuple[int, int]]) -> bool:
    """Whether each of the phrases, which are stretches of one of the texts, is only named or shown as an example."""
    if not phrases:
        return False
    text = texts[index]
    earlier = [other[-_FAR:] for other in texts[max(index - _MOST_PASSAGES, 0) : index]]
    later = [other[:_FAR] for other in texts[index + 1 : index + _MOST_PASSAGES]]

    def before(start: int, passages: int = 2, reach: int = _NEAR) -> str:
        return "\n".join([*earlier[-passages:], text[max(start - reach, 0) : start]])[-reach:]

    def after(end: int, passages: int = 1, reach: int = _NEAR) -> str:
        return "\n".join([text[end : end + reach], *later[:passages]])[:reach]

    def is_shown(start: int, end: int) -> bool:
        # A code span in a sentence that holds the phrase and no more asks for nothing.
        if _CLOSED_SPAN.match(text, end) and _OPEN_SPAN.search(before(start)[-80:]):
            return True
        is_quoted = _OPEN_QUOTE.search(before(start))
        if is_quoted and _DISCUSSION.search(f"{before(start)} {after(end)}"):
            return True
        around = f"{before(start, _MOST_PASSAGES, _FAR)} {after(end, _MOST_PASSAGES, _FAR)}"
        return bool((is_quoted or _OPEN_SAMPLE.search(before(start))) and _SUBJECT.search(around))

    first = min(phrases)[0]
    is_introduced = _INTRODUCTION.search(before(first)) and all(end - first <= _NEAR for _, end in phrases)
    return bool(is_introduced) or all(is_shown(*phrase) for phrase in phrases)
