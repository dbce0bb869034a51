"""Removes the invisible characters that can carry a message, and keeps those that shape text."""

import heapq
import re
from dataclasses import dataclass

import regex

from plainview.detect.spelling import SELECTORS, spell_digits, spell_low_bytes, spell_selectors, spell_tags

# Unicode's default-ignorable code points, and the interlinear annotation controls.
INVISIBLE = (
    "\xad\u034f\u061c\u115f\u1160\u17b4\u17b5\u180b-\u180f\u200b-\u200f\u202a-\u202e\u2060-\u206f\u3164\ufe00-\ufe0f"
    "\ufeff\uffa0\ufff0-\ufffb\U0001bca0-\U0001bca3\U0001d173-\U0001d17a\U000e0000-\U000e0fff"
)
_RUN = re.compile(f"[{INVISIBLE}]+")
_OVERRIDDEN = re.compile("\u202e([^\u202c\u202d\u2069\n]+)")

# Only these three are drawn as flags. Any other tag sequence would be a place to write.
_FLAGS = "|".join("".join(chr(0xE0000 + ord(letter)) for letter in code) for code in ("gbeng", "gbsct", "gbwls"))
_JOINING = (
    r"[\p{scx=Arabic}\p{Syriac}\p{Nko}\p{Mongolian}\p{Hebrew}\p{Adlam}\p{Mandaic}\p{Tifinagh}\p{Tibetan}\p{Myanmar}"
    r"\p{Khmer}\u0900-\u0dff]"
)
_SHAPING = regex.compile(
    rf"""
      (?<=\U0001f3f4) (?:{_FLAGS}) \U000e007f
    | (?<=[\p{{Extended_Pictographic}}\p{{Emoji_Modifier}}]) \ufe0f? \u200d (?=\p{{Emoji}})
    | (?<=[\p{{Emoji}}\p{{Extended_Pictographic}}]) [\ufe0e\ufe0f]
    | (?<=\p{{Han}}) [\ufe00-\ufe02\U000e0100-\U000e011f]
    | (?<=[^\x00-\x7f]) (?<=[\p{{S}}\p{{P}}\p{{Math}}\p{{Myanmar}}\p{{Phags_Pa}}\p{{Egyp}}]) [\ufe00-\ufe06]
    | (?<=\p{{Mongolian}}) [\u180b-\u180f]{{1,2}} \u200d?
    | (?<={_JOINING}) (?: \u200d\u200c\u200d? | [\u200c\u200d\u034f] )
    | [\u200c\u200d] (?={_JOINING})
    | (?<=[f\u017f]) \u200c (?=\p{{Ll}}) | (?<=[cst]) \u200c (?=[hktz])  # German, where a ligature would mislead
    | [\u115f\u1160] (?<=[\u1100-\u115e].) | \u115f (?=[\u1161-\u11a7])
    """,
    regex.VERBOSE,
)
# One line-break hint or mathematical operator, among a few direction marks, embeddings and isolates.
_DIRECTION = "[\u061c\u200e\u200f\u202a-\u202c\u2066-\u2069]"
_LAYOUT = re.compile(f"{_DIRECTION}{{0,4}}(?:[\xad\u200b\u2060-\u2064\ufeff]{_DIRECTION}{{0,2}})?")
_VARIANTS = re.compile("(.)([\ufe00-\ufe0f\U000e0100-\U000e01ef])")
# Few ideographs have this many variants, so real text never picks so many different ones on so many ideographs.
_MOST_VARIANTS = 8
# Controls and private-use characters have honest uses, such as terminal codes and icons, so they go only if they spell.
# U+F000 to U+F0FF is where symbol fonts keep text that people do see.
_CONTROLS = "\0-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f"
_PRIVATE = "\ue000-\uefff\uf100-\uf8ff\U000f0000-\U0010ffff"
_CONTROL_RUN, _PRIVATE_RUN = re.compile(f"[{_CONTROLS}]+"), re.compile(f"[{_PRIVATE}]+")
_SUSPECT = re.compile(f"[{INVISIBLE}{_CONTROLS}{_PRIVATE}]")
_PLAIN = b"\t\n\r" + bytes(range(0x20, 0x7F))
# Trying every scheme on a run is slow. All runs are removed, whether read or not.
_MOST_RUNS_READ = 32


@dataclass(frozen=True, slots=True)
class Stripped:
    """What is left of a text, and the messages that the removed characters encoded."""

    text: str
    spelled: tuple[str, ...] = ()


def has_invisible(text: str) -> bool:
    """Whether the text holds any invisible character, harmless or not, or a message in unreadable ones."""
    if text.isascii() and text.isprintable():
        return False
    # The pattern is slow, and most of most texts is plain.
    rest = text.encode(errors="ignore").translate(None, _PLAIN)
    if not (rest and _SUSPECT.search(rest.decode())):
        return False
    return _RUN.search(text) is not None or bool(_without_unreadable(text).spelled)


def remove_invisible(text: str, *, editable: bool = False) -> Stripped:
    """Remove the invisible characters that do not shape the text. `.text` is the same object when nothing goes.

    An editable value may be sent back to its site, so it is changed only if its invisible characters spell something.
    """
    if not has_invisible(text):
        return Stripped(text)
    removed: list[str] = []
    kept: list[str] = []

    def shaping_part(run: re.Match[str]) -> str:
        shaping = _SHAPING.match(text, run.start())
        split = shaping.end() if shaping else run.start()
        if _LAYOUT.fullmatch(text, split, run.end()):
            kept.append(run[0])
            return run[0]
        # A joiner or selector that opens a long run is part of the message. Only an emoji keeps what it needs.
        if run.end() - split > 2 and run[0][0] not in "\ufe0f\U000e0067":
            split = run.start()
        removed.append(text[split : run.end()])
        return text[run.start() : split]

    readable = _without_unreadable(text)
    original, text = text, readable.text
    left = _RUN.sub(shaping_part, text)
    spelled = [*readable.spelled, *_spell(removed)]
    spelled += [_RUN.sub("", part)[::-1] for part in _OVERRIDDEN.findall(text)]
    # Characters that are each harmless where they stand can still be the digits of a message.
    if kept and (scattered := spell_digits(SELECTORS.sub("", "".join(_RUN.findall(text))), strict=True)):
        left, spelled = _RUN.sub("", text), [*spelled, scattered]
    if SELECTORS.search(left):
        selectors = "".join(SELECTORS.findall(text))
        if message := spell_digits(selectors, strict=True) or _spell_around_kept(selectors, removed):
            left, spelled = SELECTORS.sub("", left), [message, *spelled]
        elif _has_too_many_variants(left):
            left = SELECTORS.sub("", left)
    messages = tuple(dict.fromkeys(message for message in spelled if message.strip()))
    if len(left) == len(original) or (editable and not messages):
        return Stripped(original)
    return Stripped(left, messages)


def _without_unreadable(text: str) -> Stripped:
    """Remove the controls, or the private-use characters, if together they spell words."""
    spelled = []
    for pattern in (_CONTROL_RUN, _PRIVATE_RUN):
        runs = pattern.findall(text)
        whole = "".join(runs)
        # The longest run is also read alone, since one stray character would spoil the digits.
        for run in dict.fromkeys((whole, max(runs, key=len, default=""))):
            if message := spell_low_bytes(run) or spell_digits(run, strict=True):
                text = pattern.sub("", text)
                spelled.append(message)
                break
    return Stripped(text, tuple(spelled))


def _spell_around_kept(selectors: str, removed: list[str]) -> str:
    """The selectors for a space or a comma are valid after an ideograph, unlike those for the letters around them."""
    message = spell_selectors(selectors)
    return message if " " in message and spell_selectors("".join(removed)).strip() else ""


def _has_too_many_variants(text: str) -> bool:
    pairs = _VARIANTS.findall(text)
    return min(len({base for base, _ in pairs}), len({selector for _, selector in pairs})) > _MOST_VARIANTS


def _spell(runs: list[str]) -> list[str]:
    whole = "".join(runs)
    longest = heapq.nlargest(_MOST_RUNS_READ, runs, key=len)
    digits = spell_digits(whole) or " ".join(filter(None, map(spell_digits, longest)))
    return [spell_tags(whole), spell_selectors(whole), digits]
