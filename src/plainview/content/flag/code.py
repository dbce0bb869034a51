"""Cleans scripts and styles. Only their prose is read, and they keep their bytes unless some of it is flagged."""

import re
from collections.abc import Iterator

from plainview.content.flag.labels import Label
from plainview.content.inspection import Inspection
from plainview.content.splice import Splice
from plainview.detect.invisible import INVISIBLE

# Each of these is searched for by itself, which is several times quicker than one pattern for all.
_WORDS = re.compile(r" (?:[A-Za-z]{2,}+[,:]? [A-Za-z]++ [A-Za-z]{2}|[A-Za-z]{5,}+ [A-Za-z]{6})")
_NON_ASCII = re.compile(rf"[^\0-\x7f](?:[^\0-\x1f!-\x7f]{{5,}}|(?<=[{INVISIBLE}])(?:[ -~]{{0,16}}+[{INVISIBLE}]){{5}})")
_ESCAPES = re.compile(r"\\u[0-9a-fA-F]{4}(?: ?\\u[0-9a-fA-F]{4}){5,}")
# Both stop at whatever could end a string or a comment, so what they cover can be replaced.
_BACKWARDS = re.compile(r"[\w ,.:!?\[\]-]*+\\*+")
_FORWARDS = re.compile(
    r"""(?:[^"'`\\\n<>{}*$]++|(?<=\w)'(?=\w)|\\++[^"'`\n\\]|\*(?!/)|\$(?!\{)|\n[ \t]*+(?:\*(?!/)|//))*+"""
)
_LOOK_BACK = 120
_STRETCH = 1024
# The most characters that it takes for _NON_ASCII to match.
_LONGEST_SEED = 1 + 5 * 17
_ESCAPE = re.compile(r"\\(?<!\\\\)\\*+(?:u([0-9a-fA-F]{4})|x([0-9a-fA-F]{2})|[nrt])")


def read_code(inspection: Inspection, source: str, *, will_run: bool = False) -> Splice | None:
    """The job for a piece of code, if there is any prose in it. With `will_run`, a guarded browser will run it."""
    parts = [(start, end, _label(inspection, source[start:end], will_run)) for start, end in _prose(source)]
    return Splice(source, parts) if parts else None


def _prose(source: str) -> Iterator[tuple[int, int]]:
    seeds = [seed.start() for seed in _WORDS.finditer(source)]
    seeds += [seed.start() for seed in _ESCAPES.finditer(source)] if "\\u" in source else ()
    seeds += () if source.isascii() else _non_ascii_seeds(source)
    end = 0
    for at in sorted(seeds):
        if at >= end:
            start = at - _length(_BACKWARDS, source[max(end, at - _LOOK_BACK) : at][::-1], 0)
            end = _length(_FORWARDS, source, at)
            yield start, end


def _non_ascii_seeds(source: str) -> list[int]:
    """A long script has few such characters, and the pattern is slow to pass over the others."""
    seeds, end = [], 0
    for start in range(0, len(source), _STRETCH):
        if not source[start : start + _STRETCH].isascii():
            for seed in _NON_ASCII.finditer(source, max(start, end), start + _STRETCH + _LONGEST_SEED):
                seeds.append(seed.start())
                end = seed.end()
    return seeds


def _length(pattern: re.Pattern[str], text: str, start: int) -> int:
    match = pattern.match(text, start)
    return match.end() if match else start


def _label(inspection: Inspection, source: str, will_run: bool) -> Label:
    text = source
    if "\\" in source:
        units = _ESCAPE.sub(lambda match: chr(int(match[1] or match[2] or "20", 16)), source)
        text = units.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    return Label(
        inspection, text, source=source, writable=False, editable=True, may_echo=True, may_decode=will_run, in_code=True
    )
