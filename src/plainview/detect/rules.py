"""Finds the phrases that rules.toml names. Each is tried only where one of its cue words stands, so cost is linear."""

import re
import tomllib
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from typing import Any

import numpy as np
import regex

from plainview.detect.evidence import Hit
from plainview.detect.words import SEPARATOR, Words, fold_character, read_words

_SLOT_SHIFT = 14
_NOT_ASCII = re.compile(r"[^\0-\x7f]")
# What may stand between two words of a phrase: white space, and the marks of emphasis and of identifiers.
_SPACE = r"[ \n*_,\-]{1,24}+"
_ANY_WORD = rf"(?:[\w']{{1,24}}+{_SPACE})"


@dataclass(frozen=True)
class _Phrase:
    rule: str
    weight: int
    before: str
    onwards: str

    def match(self, text: str, cue_start: int) -> Hit | None:
        # Compiling is slow, so each half waits until it is needed, and phrases share the halves that they can.
        if (onwards := _compiled(self.onwards).match(text, cue_start)) is None:
            return None
        before = _compiled(self.before).match(text, cue_start)
        return Hit(before.start("before"), onwards.end(), self.rule, self.weight) if before else None


@cache
def _compiled(source: str) -> regex.Pattern[str]:
    return regex.compile(source, regex.MULTILINE)


@cache
def _data() -> dict[str, Any]:
    return tomllib.loads(files(__package__).joinpath("rules.toml").read_text(encoding="utf-8"))


def rule_names() -> list[str]:
    return list(_data()["rules"])


class Rules:
    def __init__(self) -> None:
        data = _data()
        self._terms: dict[str, str] = data["terms"]
        self._phrases: dict[int, list[_Phrase]] = defaultdict(list)
        for rule, entries in data["rules"].items():
            for entry in entries:
                self._add(rule, **entry)
        self._slots = np.zeros(1 << (32 - _SLOT_SHIFT), np.bool_)
        self._slots[[cue >> _SLOT_SHIFT for cue in self._phrases]] = True

    def find(self, words: Words) -> list[Hit]:
        cued = np.flatnonzero(self._slots.take(words.hashes >> _SLOT_SHIFT))
        hits = []
        for cue, start in zip(words.hashes[cued].tolist(), words.starts[cued].tolist(), strict=True):
            for phrase in self._phrases.get(cue, ()):
                if hit := phrase.match(words.text, start):
                    hits.append(hit)
        return list(_weightiest(hits))

    def compile(self) -> None:
        for phrase in (phrase for phrases in self._phrases.values() for phrase in phrases):
            _compiled(phrase.before)
            _compiled(phrase.onwards)

    def _add(self, rule: str, weight: int, cue: str, before: str = "", after: str = "") -> None:
        cue = self._expand(cue)
        halves = f"(?<=(?P<before>{self._expand(before)}))", f"(?:{cue}){self._expand(after)}"
        phrase = _Phrase(rule, weight, *map(_spaced, halves))
        cues = read_words(SEPARATOR.join(regex.findall(r"[\w ]+", cue)))
        first = cues.points[cues.starts - 1] == 0
        first[0] = True
        for word in set(cues.hashes[first].tolist()):
            self._phrases[word].append(phrase)

    def _expand(self, pattern: str) -> str:
        pattern = re.sub(r"@([a-z_]+)", lambda name: f"(?:{self._expand(self._terms[name[1]])})", pattern)
        return _NOT_ASCII.sub(lambda character: fold_character(character[0]), pattern)


def _weightiest(hits: list[Hit]) -> Iterator[Hit]:
    """Of phrases that share words, the one that weighs most."""
    best = None
    for hit in sorted(hits, key=lambda hit: hit.start):
        if best and hit.start >= best.end:
            yield best
        if not best or hit.start >= best.end or hit.weight > best.weight:
            best = hit
    if best:
        yield best


def _spaced(source: str) -> str:
    source = re.sub(r"~(\d) ?", lambda gap: f"{_ANY_WORD}{{0,{gap[1]}}}".replace(" ", r"\x20"), source)
    return source.replace(" ", _SPACE.replace("}+", "}"))
